/* Lays out a kernel's loops and blocks, and counts what they execute. */
#include "tools/microbench/kernel.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/stats/random.h"
#include "base/text.h"
#include "tools/microbench/language.h"

struct maker {
	struct kernel *kernel;
	const struct recipe *recipe;
	struct dialect dialect;
	struct frame frame;
	struct passage prologue, body, epilogue;
	const char *label_prefix; /* of blocks; "" if they are numbered */
	size_t *next;		  /* for each block; the last leads to one past them all */
	size_t *ahead;		  /* the block that each prefetches */
};

struct recipe recipe_default(enum arch arch)
{
	return (struct recipe){ arch,
				.unroll = 3,
				.loops = 1,
				.seed = 1,
				.label_prefix = "Lbl",
				.rotation_modulus = 16,
				.symbol = "kernel" };
}

void kernel_free(struct kernel *kernel)
{
	arena_free(&kernel->arena);
}

static void emit_line(struct kernel *kernel, struct line line, uint64_t repeats)
{
	while (repeats-- && !kernel->out_of_memory)
		kernel->out_of_memory =
			!line.text || !VEC_PUSH(&kernel->arena, &kernel->lines, line);
}

void emit(struct kernel *kernel, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	emit_line(kernel, (struct line){ arena_vprintf(&kernel->arena, format, arguments) }, 1);
	va_end(arguments);
}

int frame_first_value(const struct frame *frame, int number, uint64_t *value)
{
	unsigned use = frame->registers.general[number];
	*value = use & USE_GIVEN ? frame->registers.given[number]
				 : !(use & USE_ZERO) && number != frame->counters[0];
	return number == frame->limit ? 16 : (use & (USE_BASE | USE_GIVEN)) == USE_BASE ? 24 : 0;
}

int frame_bases_before(const struct frame *frame, int number)
{
	int count = 0;
	for (int i = 0; i < number && number != frame->limit; i++)
		count += (frame->registers.general[i] & (USE_BASE | USE_GIVEN)) == USE_BASE;
	return count;
}

static struct tally_error *name_labels(struct maker *maker)
{
	const struct recipe *recipe = maker->recipe;
	struct arena *arena = &maker->kernel->arena;
	bool local = *recipe->label_prefix == '@';
	const char *stem = recipe->label_prefix + local, *end = stem;
	while (isalpha((unsigned char)*end) || *end == '_' ||
	       (end > stem && isdigit((unsigned char)*end)))
		end++;
	if (*end || end - stem > 40)
		return error_advise(error_new(TALLY_ERROR_INVALID, "'%.80s' cannot begin a label",
					      recipe->label_prefix),
				    "use up to 40 letters, digits and underscores");
	bool numbered = recipe->numbered_labels || !*recipe->label_prefix;
	stem = *stem ? stem : "Lbl";
	TRY_ALLOC(maker->label_prefix =
			  numbered ? "" : arena_printf(arena, "%s%s", local ? ".L" : "", stem));
	TRY_ALLOC(maker->frame.end = arena_printf(arena, "%s_end", stem));
	TRY_ALLOC(maker->frame.state = arena_printf(arena, ".L%s_state", recipe->symbol));
	return NULL;
}

static struct tally_error *take_values(struct maker *maker)
{
	struct registers *registers = &maker->frame.registers;
	VEC_EACH(word, &maker->recipe->values) {
		char *value = arena_copy(&maker->kernel->arena, *word + (**word == '%'));
		TRY_ALLOC(value);
		int number = maker->dialect.general(strsep(&value, "="));
		bool negative = value && *value == '-';
		uint64_t given = 0;
		if (number < 0 || (value && !text_to_u64(value + negative, 0, &given)))
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "--init-regs takes general registers of %s, not '%.80s'",
					  maker->dialect.name, *word),
				"write it as rax, rax=5 or x0=0x10; the stack pointer and vector "
				"registers are always set");
		registers->general[number] |= USE_NAMED | (value ? USE_GIVEN : 0);
		registers->given[number] = negative ? -given : given;
	}
	return NULL;
}

/* The loops get registers that no word touches. */
static struct tally_error *choose_counters(struct maker *maker)
{
	struct frame *frame = &maker->frame;
	const int *spare = maker->dialect.spare;
	for (uint64_t i = 0; i <= maker->recipe->loops; i++) {
		bool shared = maker->recipe->shares_counter && i < 2;
		while (!shared && *spare >= 0 && frame->registers.general[*spare])
			spare++;
		if (*spare < 0)
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "the loops need %" PRIu64
						      " general registers of their own, "
						      "and the instructions leave %" PRIu64,
						      maker->recipe->loops + 1, i),
					    "use fewer registers, or fewer loops");
		*(i == 1 ? &frame->limit : &frame->counters[i ? i - 1 : 0]) = *spare++;
	}
	return NULL;
}

static uint64_t offset_of(const struct recipe *recipe, uint64_t block)
{
	return recipe->offset ? recipe->offset + block - 1 : 0;
}

static struct tally_error *check_size(struct maker *maker)
{
	const struct recipe *recipe = maker->recipe;
	uint64_t blocks = recipe->unroll, unit = UINT64_C(1) << recipe->alignment,
		 nops = blocks * (offset_of(recipe, 0) + offset_of(recipe, blocks - 1)) / 2,
		 lines = nops + blocks * (maker->body.lines + (recipe->layout ? 4 : 0)),
		 block = maker->body.bytes + (recipe->layout ? 2 * maker->dialect.most_bytes : 0);
	if (recipe->layout)
		block = (block + unit - 1) / unit * unit + (recipe->offset ? unit : 0);
	uint64_t bytes = blocks * block + nops * maker->dialect.least_bytes + 2 * unit;
	maker->frame.far = bytes + 256 > maker->dialect.reach;
	return lines + maker->prologue.lines + maker->epilogue.lines > KERNEL_MOST_LINES ||
			       bytes > KERNEL_MOST_CODE
		       ? error_too_large()
		       : NULL;
}

/* The first block comes first, and each of the others once. */
static struct tally_error *order_blocks(struct maker *maker)
{
	const struct recipe *recipe = maker->recipe;
	struct arena *arena = &maker->kernel->arena;
	size_t count = recipe->unroll, *order;
	uint64_t random = recipe->seed;
	TRY_ALLOC(ARENA_NEW(arena, order, count) && ARENA_NEW(arena, maker->next, count) &&
		  ARENA_NEW(arena, maker->ahead, count));
	for (size_t i = 1; i < count; i++) {
		size_t other =
			recipe->layout == LAYOUT_RANDOM_JUMPS ? 1 + random_below(&random, i) : i;
		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < count; i++) {
		maker->next[order[i]] = i + 1 < count ? order[i + 1] : count;
		maker->ahead[order[i]] = order[(i + 1 + recipe->prefetch_distance) % count];
	}
	return NULL;
}

static void emit_label(struct maker *maker, size_t block)
{
	emit(maker->kernel, "%s%0*zu:", maker->label_prefix, *maker->label_prefix ? 5 : 1, block);
}

static void emit_reference(struct maker *maker, const char *word, const char *instruction,
			   size_t from, size_t to, const char *suffix)
{
	bool named = *maker->label_prefix;
	const char *text = arena_printf(&maker->kernel->arena, "%s %s%0*zu%s%s", instruction,
					maker->label_prefix, named ? 5 : 1, to,
					named	    ? ""
					: to > from ? "f"
						    : "b",
					suffix);
	emit_line(maker->kernel, (struct line){ text, word }, 1);
}

static bool prefetches_in(const struct recipe *recipe, size_t block)
{
	return !recipe->prefetch_rate || block % recipe->prefetch_rate == 0;
}

static void emit_passage(struct maker *maker, const struct passage *passage, size_t block)
{
	VEC_EACH(statement, &passage->statements) {
		if (statement->line.text)
			emit_line(maker->kernel, statement->line, statement->repeats);
		else if (prefetches_in(maker->recipe, block))
			emit_reference(maker, statement->line.word,
				       maker->recipe->prefetch ?: maker->dialect.prefetch, block,
				       maker->ahead[block], maker->dialect.prefetch_suffix);
	}
}

static void emit_alignment(struct maker *maker)
{
	if (maker->recipe->alignment)
		emit(maker->kernel, ".p2align %" PRIu64, maker->recipe->alignment);
}

/* Whether a conditional jump that is not taken would miss its block. */
static bool needs_second_jump(const struct maker *maker)
{
	const struct recipe *recipe = maker->recipe;
	return maker->body.jump > JUMP_ALWAYS && maker->body.touches_flags &&
	       (recipe->layout == LAYOUT_RANDOM_JUMPS || recipe->alignment || recipe->offset);
}

static void emit_blocks(struct maker *maker)
{
	const struct recipe *recipe = maker->recipe;
	const struct passage *body = &maker->body;
	struct reckoning *reckoning = &maker->kernel->reckoning;
	bool chain = recipe->layout;
	for (size_t block = 0; block < recipe->unroll; block++) {
		uint64_t nops = offset_of(recipe, block);
		emit_line(maker->kernel, (struct line){ "nop" }, nops);
		if (chain)
			emit_label(maker, block);
		emit_passage(maker, body, block);
		reckoning->instructions += (chain && block ? 0 : nops) + body->instructions +
					   chain +
					   (prefetches_in(recipe, block) ? body->prefetches : 0);
		reckoning->branches += body->branches + chain;
		if (!chain)
			continue;
		emit_reference(maker, body->jump_word,
			       maker->dialect.jumps[body->jump ?: JUMP_ALWAYS], block,
			       maker->next[block], "");
		if (needs_second_jump(maker))
			emit_reference(maker, NULL, maker->dialect.jumps[JUMP_ALWAYS], block,
				       maker->next[block], "");
		emit_alignment(maker);
	}
	if (chain)
		emit_label(maker, recipe->unroll);
}

static struct tally_error *emit_function(struct maker *maker)
{
	struct kernel *kernel = maker->kernel;
	const struct frame *frame = &maker->frame;
	const char *symbol = kernel->symbol, *tops[KERNEL_MOST_LOOPS];
	size_t loops = maker->recipe->loops;
	emit(kernel, ".local %s", frame->state);
	emit(kernel, ".comm %s, 32, 8", frame->state);
	emit(kernel, ".pushsection .text");
	emit(kernel, ".p2align 4");
	emit(kernel, ".globl %s", symbol);
	emit(kernel, ".hidden %s", symbol);
	emit(kernel, ".type %s, %%function", symbol);
	emit(kernel, "%s:", symbol);
	maker->dialect.begin(kernel, frame);
	emit_passage(maker, &maker->prologue, 0);
	for (size_t depth = 0; depth < loops; depth++) {
		TRY_ALLOC(tops[depth] =
				  arena_printf(&kernel->arena, ".L%s_loop%zu", symbol, depth));
		maker->dialect.enter_loop(kernel, frame, depth, tops[depth]);
		if (depth + 1 == loops)
			emit_alignment(maker);
		emit(kernel, "%s:", tops[depth]);
	}
	emit_blocks(maker);
	for (size_t depth = loops; depth--;)
		maker->dialect.close_loop(kernel, frame, depth, tops[depth]);
	maker->dialect.mark_done(kernel, frame);
	emit_passage(maker, &maker->epilogue, 0);
	emit(kernel, "%s:", frame->end);
	maker->dialect.end(kernel, frame);
	emit(kernel, ".size %s, . - %s", symbol, symbol);
	emit(kernel, ".popsection");
	return kernel->out_of_memory ? error_no_memory() : NULL;
}

static void settle_reckoning(struct maker *maker)
{
	struct kernel *kernel = maker->kernel;
	const struct recipe *recipe = maker->recipe;
	struct reckoning *reckoning = &kernel->reckoning;
	reckoning->loops = recipe->loops;
	reckoning->instructions += LOOP_INSTRUCTIONS + maker->frame.far - recipe->skipped;
	reckoning->branches += 1 + maker->frame.far;
	kernel->doubt = recipe->shares_counter	   ? "--modify-regs"
			: needs_second_jump(maker) ? maker->body.jump_word
						   : maker->body.doubt;
	if (kernel->doubt)
		reckoning->branches = 0;
	if (kernel->doubt && !recipe->skipped)
		reckoning->instructions = 0;
}

struct tally_error *kernel_make(struct kernel *kernel, const struct recipe *recipe)
{
	struct maker maker = { kernel, recipe,
			       recipe->arch == ARCH_ARM64 ? dialect_arm64() : dialect_x86_64() };
	struct translator translator = { &kernel->arena, recipe, &maker.dialect, &maker.frame };
	kernel->symbol = recipe->symbol;
	kernel->macro = maker.dialect.macro;
	kernel->memory = recipe->memory;
	if (recipe->rotation > recipe->rotation_modulus)
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "--registers is above --registers-max, which is %" PRIu64,
				  recipe->rotation_modulus),
			"raise that, if the CPU has so many");
	TRY(name_labels(&maker));
	TRY(take_values(&maker));
	TRY(translate(&translator, &recipe->prologue, false, &maker.prologue));
	TRY(translate(&translator, &recipe->body, true, &maker.body));
	TRY(translate(&translator, &recipe->epilogue, false, &maker.epilogue));
	maker.frame.less = maker.body.jump == JUMP_LESS;
	TRY(choose_counters(&maker));
	TRY(check_size(&maker));
	if (recipe->layout)
		TRY(order_blocks(&maker));
	TRY(emit_function(&maker));
	settle_reckoning(&maker);
	return NULL;
}

struct computed reckoning_between(const struct reckoning *reckoning, uint64_t shorter,
				  uint64_t longer)
{
	/* An outer iteration enters one loop and closes another. */
	long double few = 1, many = 1, outer = 0;
	for (uint64_t depth = 0; depth < reckoning->loops; depth++) {
		outer += many - few;
		few *= shorter;
		many *= longer;
	}
	outer /= many - few;
	return (struct computed){
		many - few,
		reckoning->instructions ? reckoning->instructions + 2 * LOOP_INSTRUCTIONS * outer
					: 0,
		reckoning->branches ? reckoning->branches + 2 * outer : 0,
	};
}
