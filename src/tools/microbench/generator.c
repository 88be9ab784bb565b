#include "tools/microbench/generator.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/stats/random.h"
#include "base/text.h"
#include "tools/microbench/language.h"

struct maker {
	struct microbench *microbench;
	const struct recipe *recipe;
	struct dialect dialect;
	struct frame frame;
	struct passage prologue, body, epilogue;
	const char *label_prefix; /* of blocks; "" if they are numbered */
	size_t *next;		  /* for each block; the last leads to one past them all */
	size_t *ahead;		  /* the block that each prefetches */
};

static struct tally_error *name_labels(struct maker *maker)
{
	const struct recipe *recipe = maker->recipe;
	struct arena *arena = &maker->microbench->arena;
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
		char *value = arena_copy(&maker->microbench->arena, *word + (**word == '%'));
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
	return lines + maker->prologue.lines + maker->epilogue.lines > MICROBENCH_MOST_LINES ||
			       bytes > MICROBENCH_MOST_CODE
		       ? error_too_large()
		       : NULL;
}

/* The first block comes first, and each of the others once. */
static struct tally_error *order_blocks(struct maker *maker)
{
	const struct recipe *recipe = maker->recipe;
	struct arena *arena = &maker->microbench->arena;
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
	emit(&maker->frame, "%s%0*zu:", maker->label_prefix, *maker->label_prefix ? 5 : 1, block);
}

static void emit_reference(struct maker *maker, const char *word, const char *instruction,
			   size_t from, size_t to, const char *suffix)
{
	bool named = *maker->label_prefix;
	const char *text = arena_printf(&maker->microbench->arena, "%s %s%0*zu%s%s", instruction,
					maker->label_prefix, named ? 5 : 1, to,
					named	    ? ""
					: to > from ? "f"
						    : "b",
					suffix);
	emit_line(&maker->frame, (struct line){ text, word }, 1);
}

static bool prefetches_in(const struct recipe *recipe, size_t block)
{
	return !recipe->prefetch_rate || block % recipe->prefetch_rate == 0;
}

static void emit_passage(struct maker *maker, const struct passage *passage, size_t block)
{
	VEC_EACH(statement, &passage->statements) {
		if (statement->line.text)
			emit_line(&maker->frame, statement->line, statement->repeats);
		else if (prefetches_in(maker->recipe, block))
			emit_reference(maker, statement->line.word,
				       maker->recipe->prefetch ?: maker->dialect.prefetch, block,
				       maker->ahead[block], maker->dialect.prefetch_suffix);
	}
}

static void emit_alignment(struct maker *maker)
{
	if (maker->recipe->alignment)
		emit(&maker->frame, ".p2align %" PRIu64, maker->recipe->alignment);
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
	struct reckoning *reckoning = &maker->microbench->reckoning;
	bool chain = recipe->layout;
	for (size_t block = 0; block < recipe->unroll; block++) {
		uint64_t nops = offset_of(recipe, block);
		emit_line(&maker->frame, (struct line){ "nop" }, nops);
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
	struct microbench *microbench = maker->microbench;
	const struct frame *frame = &maker->frame;
	const char *symbol = microbench->symbol, *tops[MICROBENCH_MOST_LOOPS];
	size_t loops = maker->recipe->loops;
	emit(frame, ".local %s", frame->state);
	emit(frame, ".comm %s, 32, 8", frame->state);
	emit(frame, ".pushsection .text");
	emit(frame, ".p2align 4");
	emit(frame, ".globl %s", symbol);
	emit(frame, ".hidden %s", symbol);
	emit(frame, ".type %s, %%function", symbol);
	emit(frame, "%s:", symbol);
	maker->dialect.begin(frame);
	emit_passage(maker, &maker->prologue, 0);
	for (size_t depth = 0; depth < loops; depth++) {
		TRY_ALLOC(tops[depth] =
				  arena_printf(&microbench->arena, ".L%s_loop%zu", symbol, depth));
		maker->dialect.enter_loop(frame, frame->counters[depth], tops[depth]);
		if (depth + 1 == loops)
			emit_alignment(maker);
		emit(frame, "%s:", tops[depth]);
	}
	emit_blocks(maker);
	for (size_t depth = loops; depth--;)
		maker->dialect.close_loop(frame, frame->counters[depth], tops[depth]);
	maker->dialect.mark_done(frame);
	emit_passage(maker, &maker->epilogue, 0);
	emit(frame, "%s:", frame->end);
	maker->dialect.end(frame);
	emit(frame, ".size %s, . - %s", symbol, symbol);
	emit(frame, ".popsection");
	return microbench->out_of_memory ? error_no_memory() : NULL;
}

static void settle_reckoning(struct maker *maker)
{
	struct microbench *microbench = maker->microbench;
	const struct recipe *recipe = maker->recipe;
	struct reckoning *reckoning = &microbench->reckoning;
	reckoning->loops = recipe->loops;
	reckoning->instructions += LOOP_INSTRUCTIONS + maker->frame.far - recipe->skipped;
	reckoning->branches += 1 + maker->frame.far;
	microbench->doubt = recipe->shares_counter     ? "--modify-regs"
			    : needs_second_jump(maker) ? maker->body.jump_word
						       : maker->body.doubt;
	if (microbench->doubt)
		reckoning->branches = 0;
	if (microbench->doubt && !recipe->skipped)
		reckoning->instructions = 0;
}

struct tally_error *microbench_make(struct microbench *microbench, const struct recipe *recipe)
{
	struct dialect dialect = recipe->arch == ARCH_ARM64 ? dialect_arm64() : dialect_x86_64();
	struct maker maker = { microbench, recipe, dialect, { microbench } };
	struct translator translator = { &microbench->arena, recipe, &maker.dialect, &maker.frame };
	microbench->symbol = recipe->symbol;
	microbench->macro = maker.dialect.macro;
	microbench->memory = recipe->memory;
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
