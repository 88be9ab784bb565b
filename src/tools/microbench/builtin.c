#include "tools/microbench/builtin.h"

#include "base/text.h"

enum {
	NOPS = 125,
	ADDS = 100,
	LOADS = 16,
	BLOCKS = 4096,
};

/*
 * The ranges are wide where CPUs differ by design: some count the loads of page walks and
 * prefetchers, some fuse NOPs, and a core's other thread takes cycles and cache. Branches are only
 * checked where all are taken, since Arm's older event counts no others.
 */
#define CHASE_MISSES                                                                               \
	{                                                                                          \
		"L1-dcache-load-misses", 0.4 * LOADS, 6 * LOADS                                    \
	}

const struct builtin builtins[BUILTIN_COUNT] = {
	{ "peak",
	  "NOPs, at the core's full width",
	  "peak",
	  0,
	  { { "instructions" }, { "branches" }, { "cycles", NOPS / 24.0, 2.5 * NOPS } } },
	{ "chain",
	  "100 additions, each waiting for the last",
	  "chain",
	  0,
	  { { "instructions" },
	    { "cycles", 0.9 * ADDS, 2.5 * ADDS },
	    { "branch-misses", 0, 0.05 } } },
	{ "mispredict",
	  "a branch that goes either way at random",
	  "mispredict",
	  0,
	  { { "instructions" }, { "branch-misses", 0.35, 0.8 } } },
	{ "front-end",
	  "4096 jumps in random order, over 256 KiB of code",
	  "front_end",
	  0,
	  { { "instructions" },
	    { "branches" },
	    { "L1-icache-load-misses", 0.02 * BLOCKS, 16 * BLOCKS } } },
	{ "chase-l1",
	  "16 dependent loads, within half of the level 1 cache",
	  "chase",
	  1,
	  { { "instructions" },
	    { "L1-dcache-loads", 0.9 * LOADS, 1.5 * LOADS },
	    { "L1-dcache-load-misses", 0, 0.25 * LOADS },
	    { "cache-misses", 0, 0.25 * LOADS } } },
	{ "chase-l2", "the same, within half of level 2", "chase", 2, { CHASE_MISSES } },
	{ "chase-l3", "the same, within half of level 3", "chase", 3, { CHASE_MISSES } },
	{ "chase-memory",
	  "the same, over four times the last level",
	  "chase",
	  BEYOND_CACHES,
	  { { "cache-misses", 0.3 * LOADS, 6 * LOADS } } },
	{ "stream",
	  "a load from each of 4 lines in a row, over as much memory",
	  "stream",
	  BEYOND_CACHES,
	  { { "L1-dcache-loads", 0.9 * 4, 4 * 4 } } },
};

/* Words are separated by '|'. */
static const struct code {
	char name[16];
	uint16_t unroll, skipped;
	bool random_jumps;
	struct {
		char body[160], prologue[24], values[32];
	} on[ARCHS];
} codes[] = {
	{ "peak", NOPS, .on = { { "NOP" }, { "NOP" } } },
	/* Of two registers, since some cores add constants at no cost. */
	{ "chain", ADDS / 2,
	  .on = { { "add %rax,%rbx|add %rbx,%rax" }, { "add x0, x0, x1|add x1, x1, x0" } } },
	/* On the top bit of a linear congruential generator. Both ways are equally long. */
	{ "mispredict", 1, .skipped = 2,
	  .on = { { "imul %rbx,%rax|add $1,%rax|js 1f|NOP|jmp 2f|1:|NOP#2|2:", "",
		    "rbx=6364136223846793005" },
		  { "madd x0, x0, x1, x2|tbnz x0, #63, 1f|NOP|b 2f|1:|NOP#2|2:", "",
		    "x1=6364136223846793005" } } },
	{ "front_end", BLOCKS, .random_jumps = true, .on = { { "JMP" }, { "JMP" } } },
	{ "chase", LOADS, .on = { { "mov (%rax),%rax" }, { "ldr x0, [x0]" } } },
	{ "stream", 1,
	  .on = { { "add (%rsi,%rcx),%rax|add 64(%rsi,%rcx),%rax|add 128(%rsi,%rcx),%rax|"
		    "add 192(%rsi,%rcx),%rax|add $256,%rcx|cmp %rdx,%rcx|cmovae %rbx,%rcx",
		    "mov -8(%rsi),%rdx", "rbx=0" },
		  { "add x3, x0, x1|ldr x4, [x3]|ldr x5, [x3, #64]|ldr x6, [x3, #128]|"
		    "ldr x7, [x3, #192]|add x1, x1, #256|cmp x1, x2|csel x1, x1, xzr, lo",
		    "ldur x2, [x0, #-8]", "x1=0" } } },
};

struct tally_error *builtin_find(const char *name, const struct builtin **builtin)
{
	for (*builtin = builtins; *builtin < builtins + BUILTIN_COUNT; ++*builtin)
		if (text_equal((*builtin)->name, name))
			return NULL;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "no built-in kernel is named '%.80s'", name),
		"perftally kernel list");
}

static struct tally_error *split(struct arena *arena, const char *text, string_vec *words)
{
	char *rest = arena_copy(arena, text);
	TRY_ALLOC(rest);
	for (const char *word; (word = strtok_r(rest, "|", &rest));)
		TRY_ALLOC(VEC_PUSH(arena, words, word));
	return NULL;
}

struct tally_error *builtin_recipe(const struct builtin *builtin, enum arch arch,
				   struct arena *arena, struct recipe *recipe)
{
	const struct code *code = codes;
	while (!text_equal(code->name, builtin->code))
		code++;
	*recipe = recipe_default(arch);
	recipe->layout = code->random_jumps ? LAYOUT_RANDOM_JUMPS : LAYOUT_STRAIGHT;
	recipe->unroll = code->unroll;
	recipe->skipped = code->skipped;
	recipe->alignment = 6;
	TRY_ALLOC(recipe->symbol = arena_printf(arena, "kernel_%s", code->name));
	TRY_ALLOC(recipe->label_prefix = arena_printf(arena, "@%s", recipe->symbol));
	TRY(split(arena, code->on[arch].body, &recipe->body));
	TRY(split(arena, code->on[arch].prologue, &recipe->prologue));
	return split(arena, code->on[arch].values, &recipe->values);
}
