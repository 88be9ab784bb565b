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
	if (word_is_listed("fp lr", name))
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
	unsigned outside = word_is_listed("dc ic", mnemonic) ? USE_BASE : 0, use = outside;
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
	if (word_is_listed("b bl br blr ret", mnemonic) || text_after(mnemonic, "bra") ||
	    text_after(mnemonic, "blra") || text_after(mnemonic, "reta"))
		return EFFECT_UNKNOWN;
	if (word_is_listed("cbz cbnz tbz tbnz", mnemonic) || text_after(mnemonic, "b.") ||
	    (*mnemonic == 'b' &&
	     word_is_listed("eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le", mnemonic + 1)))
		return EFFECT_CONDITIONAL;
	return word_is_listed("nop yield", mnemonic) ? EFFECT_NOP : EFFECT_PLAIN;
}

/* @verb is "st" or "ld". */
static void move_preserved(const struct frame *frame, const char *verb)
{
	for (int i = 0; i < 12; i += 2)
		emit(frame, "%sp x%d, x%d, [sp, #%d]", verb, 18 + i, 19 + i, 8 * i);
	emit(frame, "%sr x30, [sp, #96]", verb);
	for (int i = 0; i < 8; i += 2)
		emit(frame, "%sp d%d, d%d, [sp, #%d]", verb, 8 + i, 9 + i, 112 + 8 * i);
}

static void point_at_state(const struct frame *frame, int number)
{
	emit(frame, "adrp x%d, %s", number, frame->state);
	emit(frame, "add x%d, x%d, :lo12:%s", number, number, frame->state);
}

static void set_general(const struct frame *frame, int number)
{
	uint64_t value;
	int slot = frame_first_value(frame, number, &value);
	if (slot) {
		point_at_state(frame, number);
		emit(frame, "ldr x%d, [x%d, #%d]", number, number, slot);
		int place = frame_bases_before(frame, number);
		emit(frame, "add x%d, x%d, #%d, lsl #12", number, number, place);
		emit(frame, "add x%d, x%d, #%d", number, number, 64 * place);
		return;
	}
	emit(frame, "mov x%d, #%" PRIu64, number, value & 0xffff);
	for (int shift = 16; shift < 64 && value >> shift; shift += 16)
		emit(frame, "movk x%d, #%" PRIu64 ", lsl #%d", number, value >> shift & 0xffff,
		     shift);
}

static void set_vector(const struct frame *frame, unsigned use, int number)
{
	bool single = use & USE_SINGLE;
	if (use & USE_ZERO)
		emit(frame, "movi v%d.2d, #0", number);
	else if (use & USE_WIDE)
		emit(frame, "fmov z%d.%c, #1.0", number, single ? 's' : 'd');
	else
		emit(frame, "fmov v%d.%s, #1.0", number, single ? "4s" : "2d");
}

static void begin(const struct frame *frame)
{
	emit(frame, "hint #34"); /* bti c, in a form that every assembler takes */
	emit(frame, "sub sp, sp, #%d", SAVED_BYTES);
	move_preserved(frame, "st");
	point_at_state(frame, 3);
	emit(frame, "mov x4, sp");
	emit(frame, "mov x5, #-1");
	emit(frame, "stp x4, x5, [x3]");
	emit(frame, "stp x0, x1, [x3, #16]");
	emit(frame, "mov sp, x2");
	emit(frame, "cmp x0, #0");
	for (int i = 0; i < MICROBENCH_MOST_REGISTERS; i++) {
		set_vector(frame, frame->registers.vector[i], i);
		if (frame->registers.masks >> i & 1)
			emit(frame, "ptrue p%d.b", i);
	}
	for (int i = 0; i <= LINK_REGISTER; i++)
		set_general(frame, i);
}

static void compare(const struct frame *frame, int counter)
{
	emit(frame, "cmp x%d, x%d", frame->less ? counter : frame->limit,
	     frame->less ? frame->limit : counter);
}

static void enter_loop(const struct frame *frame, int counter, const char *top)
{
	emit(frame, "mov x%d, #0", counter);
	compare(frame, counter);
	emit(frame, "b %s", top);
}

static void close_loop(const struct frame *frame, int counter, const char *top)
{
	emit(frame, "add x%d, x%d, #1", counter, counter);
	compare(frame, counter);
	if (frame->far)
		emit(frame, "b.%s . + 8", frame->less ? "ge" : "le");
	emit(frame, "%s %s", frame->far ? "b" : frame->less ? "b.lt" : "b.gt", top);
}

static void mark_done(const struct frame *frame)
{
	point_at_state(frame, frame->counters[0]);
	emit(frame, "str x%d, [x%d, #8]", frame->limit, frame->counters[0]);
}

static void end(const struct frame *frame)
{
	emit(frame, "mov x1, x%d", frame->counters[0]);
	point_at_state(frame, 3);
	emit(frame, "ldp x4, x0, [x3]");
	emit(frame, "mov sp, x4");
	move_preserved(frame, "ld");
	emit(frame, "add sp, sp, #%d", SAVED_BYTES);
	emit(frame, "ret");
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
