/* arm64, in GNU syntax. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "tools/microbench/dialect.h"

enum {
	LINK_REGISTER = 30,
	SAVED_BYTES = 176, /* x18 to x30, a gap, and d8 to d15 */
};

static int general(const char *name)
{
	uint64_t number;
	if (is_among(name, "fp lr "))
		return LINK_REGISTER - (*name == 'f');
	bool numbered = (*name == 'x' || *name == 'w') && text_to_u64(name + 1, 10, &number);
	return numbered && number <= LINK_REGISTER ? (int)number : -1;
}

static const char *alias(const char *name)
{
	return text_equal(name, "PAUSE") ? "yield" : NULL;
}

static const char *nop(struct arena *arena, unsigned bytes)
{
	(void)arena, (void)bytes;
	return "nop";
}

/* @after is what follows the name, such as ".4s". */
static void study_register(const char *name, const char *after, unsigned use,
			   struct registers *registers)
{
	uint64_t number;
	int found = general(name);
	if (found >= 0)
		registers->general[found] |= use;
	if (found >= 0 || !text_to_u64(name + 1, 10, &number) ||
	    number >= MICROBENCH_MOST_REGISTERS)
		return;
	bool single = *name == 's' || (*after == '.' && after[strspn(after, ".0123456789")] == 's');
	if (strchr("vqdshbz", *name))
		registers->vector[number] |=
			use | (single ? USE_SINGLE : 0) | (*name == 'z' ? USE_WIDE : 0);
	else if (*name == 'p' && number < 16)
		registers->masks |= 1u << number;
}

static enum effect study(const char *mnemonic, const char *operands, struct registers *registers)
{
	/* The register of "dc zva, x0" holds an address. */
	unsigned outside = is_among(mnemonic, "dc ic ") ? USE_BASE : 0, use = outside;
	for (const char *at = operands; *at;) {
		char name[8] = "";
		size_t length = 0;
		while (isalnum((unsigned char)at[length]) || at[length] == '_')
			length++;
		if (length && length < sizeof(name))
			study_register(memcpy(name, at, length), at + length, use | USE_NAMED,
				       registers);
		else if (*at == '[' || *at == ']')
			use = *at == '[' ? USE_BASE : outside;
		else if (*at == ',' && use != outside)
			use = USE_ZERO;
		at += length ?: 1;
	}
	if (is_among(mnemonic, "b bl br blr ret ") || text_after(mnemonic, "bra") ||
	    text_after(mnemonic, "blra") || text_after(mnemonic, "reta"))
		return EFFECT_UNKNOWN;
	if (is_among(mnemonic, "cbz cbnz tbz tbnz ") || text_after(mnemonic, "b.") ||
	    (*mnemonic == 'b' &&
	     is_among(mnemonic + 1, "eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le ")))
		return EFFECT_CONDITIONAL;
	return is_among(mnemonic, "nop yield ") ? EFFECT_NOP : EFFECT_PLAIN;
}

/* @verb is "st" or "ld". */
static void move_preserved(struct microbench *microbench, const char *verb)
{
	for (int i = 0; i < 12; i += 2)
		emit(microbench, "%sp x%d, x%d, [sp, #%d]", verb, 18 + i, 19 + i, 8 * i);
	emit(microbench, "%sr x30, [sp, #96]", verb);
	for (int i = 0; i < 8; i += 2)
		emit(microbench, "%sp d%d, d%d, [sp, #%d]", verb, 8 + i, 9 + i, 112 + 8 * i);
}

static void point_at_state(struct microbench *microbench, const struct frame *frame, int number)
{
	emit(microbench, "adrp x%d, %s", number, frame->state);
	emit(microbench, "add x%d, x%d, :lo12:%s", number, number, frame->state);
}

static void set_general(struct microbench *microbench, const struct frame *frame, int number)
{
	uint64_t value;
	int slot = frame_first_value(frame, number, &value);
	if (slot) {
		point_at_state(microbench, frame, number);
		emit(microbench, "ldr x%d, [x%d, #%d]", number, number, slot);
		int place = frame_bases_before(frame, number);
		emit(microbench, "add x%d, x%d, #%d, lsl #12", number, number, place);
		emit(microbench, "add x%d, x%d, #%d", number, number, 64 * place);
		return;
	}
	emit(microbench, "mov x%d, #%" PRIu64, number, value & 0xffff);
	for (int shift = 16; shift < 64 && value >> shift; shift += 16)
		emit(microbench, "movk x%d, #%" PRIu64 ", lsl #%d", number, value >> shift & 0xffff,
		     shift);
}

static void set_vector(struct microbench *microbench, unsigned use, int number)
{
	bool single = use & USE_SINGLE;
	if (use & USE_ZERO)
		emit(microbench, "movi v%d.2d, #0", number);
	else if (use & USE_WIDE)
		emit(microbench, "fmov z%d.%c, #1.0", number, single ? 's' : 'd');
	else
		emit(microbench, "fmov v%d.%s, #1.0", number, single ? "4s" : "2d");
}

static void begin(struct microbench *microbench, const struct frame *frame)
{
	emit(microbench, "hint #34"); /* bti c, in a form that every assembler takes */
	emit(microbench, "sub sp, sp, #%d", SAVED_BYTES);
	move_preserved(microbench, "st");
	point_at_state(microbench, frame, 3);
	emit(microbench, "mov x4, sp");
	emit(microbench, "mov x5, #-1");
	emit(microbench, "stp x4, x5, [x3]");
	emit(microbench, "stp x0, x1, [x3, #16]");
	emit(microbench, "mov sp, x2");
	emit(microbench, "cmp x0, #0");
	for (int i = 0; i < MICROBENCH_MOST_REGISTERS; i++) {
		set_vector(microbench, frame->registers.vector[i], i);
		if (frame->registers.masks >> i & 1)
			emit(microbench, "ptrue p%d.b", i);
	}
	for (int i = 0; i <= LINK_REGISTER; i++)
		set_general(microbench, frame, i);
}

static void compare(struct microbench *microbench, const struct frame *frame, size_t depth)
{
	int counter = frame->counters[depth];
	emit(microbench, "cmp x%d, x%d", frame->less ? counter : frame->limit,
	     frame->less ? frame->limit : counter);
}

static void enter_loop(struct microbench *microbench, const struct frame *frame, size_t depth,
		       const char *top)
{
	emit(microbench, "mov x%d, #0", frame->counters[depth]);
	compare(microbench, frame, depth);
	emit(microbench, "b %s", top);
}

static void close_loop(struct microbench *microbench, const struct frame *frame, size_t depth,
		       const char *top)
{
	emit(microbench, "add x%d, x%d, #1", frame->counters[depth], frame->counters[depth]);
	compare(microbench, frame, depth);
	if (frame->far)
		emit(microbench, "b.%s . + 8", frame->less ? "ge" : "le");
	emit(microbench, "%s %s", frame->far ? "b" : frame->less ? "b.lt" : "b.gt", top);
}

static void mark_done(struct microbench *microbench, const struct frame *frame)
{
	point_at_state(microbench, frame, frame->counters[0]);
	emit(microbench, "str x%d, [x%d, #8]", frame->limit, frame->counters[0]);
}

static void end(struct microbench *microbench, const struct frame *frame)
{
	emit(microbench, "mov x1, x%d", frame->counters[0]);
	point_at_state(microbench, frame, 3);
	emit(microbench, "ldp x4, x0, [x3]");
	emit(microbench, "mov sp, x4");
	move_preserved(microbench, "ld");
	emit(microbench, "add sp, sp, #%d", SAVED_BYTES);
	emit(microbench, "ret");
}

struct dialect dialect_arm64(void)
{
	return (struct dialect){
		.name = "arm64",
		.macro = "__aarch64__",
		.least_bytes = 4,
		.most_bytes = 4,
		.reach = 1 << 20,
		.jumps = { [JUMP_ALWAYS] = "b", "b.gt", "b.lt" },
		.prefetch = "prfm plil2keep,",
		.prefetch_suffix = "",
		.spare = { 9,  10, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 15,
			   14, 13, 12, 11, 7,  6,  5,  4,  3,  2,  1,  -1 },
		.alias = alias,
		.nop = nop,
		.general = general,
		.study = study,
		.begin = begin,
		.enter_loop = enter_loop,
		.close_loop = close_loop,
		.mark_done = mark_done,
		.end = end,
	};
}
