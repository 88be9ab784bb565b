/* x86-64, in AT&T syntax. */
#include <inttypes.h>

#include "base/text.h"
#include "tools/microbench/dialect.h"

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R11 = 11,
	GENERALS = 16,
};

static const char names[GENERALS][5] = { "%rax", "%rcx", "%rdx", "%rbx", "%rsp", "%rbp",
					 "%rsi", "%rdi", "%r8",	 "%r9",	 "%r10", "%r11",
					 "%r12", "%r13", "%r14", "%r15" };
static const char parts[GENERALS][16] = {
	"eax ax al ah",	  "ecx cx cl ch",   "edx dx dl dh",   "ebx bx bl bh",
	"esp sp spl",	  "ebp bp bpl",	    "esi si sil",     "edi di dil",
	"r8d r8w r8b",	  "r9d r9w r9b",    "r10d r10w r10b", "r11d r11w r11b",
	"r12d r12w r12b", "r13d r13w r13b", "r14d r14w r14b", "r15d r15w r15b",
};

static int general(const char *name)
{
	for (int number = 0; number < GENERALS; number++)
		if (number != RSP &&
		    (text_equal(names[number] + 1, name) || word_is_listed(parts[number], name)))
			return number;
	return -1;
}

static const char *alias(const char *name)
{
	return text_equal(name, "LCP")	   ? "add $0x1234,%cx"
	       : text_equal(name, "RMW")   ? "addl $1,(%rsp)"
	       : text_equal(name, "MOVLG") ? "movabs $0x0123456789abcdef,%r15"
					   : NULL;
}

/* The forms that Intel's manual recommends, up to nine bytes; beyond that, prefixes are added. */
static const char *nop(struct arena *arena, unsigned bytes)
{
	static const char forms[][32] = {
		"0x90",
		"0x66,0x90",
		"0x0f,0x1f,0",
		"0x0f,0x1f,0x40,0",
		"0x0f,0x1f,0x44,0,0",
		"0x66,0x0f,0x1f,0x44,0,0",
		"0x0f,0x1f,0x80,0,0,0,0",
		"0x0f,0x1f,0x84,0,0,0,0,0",
		"0x66,0x0f,0x1f,0x84,0,0,0,0,0",
	};
	if (bytes <= COUNT_OF(forms))
		return arena_printf(arena, ".byte %s", forms[bytes - 1]);
	return arena_printf(arena, ".byte %.*s0x2e,%s", 5 * (int)(bytes - 9),
			    "0x66,0x66,0x66,0x66,0x66,0x66,", forms[7]);
}

static bool has_stem(const char *mnemonic, const char *stems)
{
	char stem[16] = { 0 };
	size_t length = strlen(mnemonic);
	if (length && length <= sizeof(stem))
		memcpy(stem, mnemonic, length - 1);
	return word_is_listed(stems, mnemonic) ||
	       (*stem && strchr("bwldq", mnemonic[length - 1]) && word_is_listed(stems, stem));
}

/* The loops never get rax, rcx or rdx, so only their first values matter here. */
static void study_hidden(const char *mnemonic, const char *operands, struct registers *registers)
{
	uint8_t *uses = registers->general;
	if ((has_stem(mnemonic, "movs cmps lods stos scas") && !strstr(operands, "mm")) ||
	    word_is_listed("maskmovq maskmovdqu vmaskmovdqu", mnemonic)) {
		uses[RSI] |= USE_BASE;
		uses[RDI] |= USE_BASE;
	}
	uses[RAX] |= word_is_listed("clzero monitorx", mnemonic) ? USE_BASE : 0;
	uses[RCX] |= text_equal(mnemonic, "xgetbv") ? USE_ZERO : 0;
	uses[RDX] |= has_stem(mnemonic, "div idiv") ? USE_ZERO : 0;
	uses[RBX] |= word_is_listed("cpuid cmpxchg8b cmpxchg16b", mnemonic) ? USE_NAMED : 0;
	uses[RBX] |= has_stem(mnemonic, "xlat") ? USE_BASE : 0;
	uses[RBP] |= has_stem(mnemonic, "enter leave") ? USE_BASE : 0;
	uses[R11] |= text_equal(mnemonic, "syscall") ? USE_NAMED : 0;
	registers->x87 |= *mnemonic == 'f';
}

static void study_register(const char *name, unsigned use, bool single, struct registers *registers)
{
	uint64_t number;
	int found = general(name);
	if (found >= 0)
		registers->general[found] |= use;
	else if (*name && strchr("xyz", *name) &&
		 text_to_u64(text_after(name + 1, "mm") ?: "", 10, &number) &&
		 number < MICROBENCH_MOST_REGISTERS)
		registers->vector[number] |= use | (single ? USE_SINGLE : 0) |
					     (*name == 'y' ? USE_WIDE : 0) |
					     (*name == 'z' ? USE_WIDEST : 0);
	else if (text_to_u64(text_after(name, "k") ?: "", 10, &number) && number < 8)
		registers->masks |= 1u << number;
	else if (text_to_u64(text_after(name, "mm") ?: "", 10, &number) && number < 8)
		registers->mmx |= 1u << number;
}

/* A conversion names its source before the "2"; other instructions end with their type. */
static bool reads_floats(const char *mnemonic)
{
	const char *end = strstr(mnemonic, "cvt") ? strchrnul(mnemonic, '2') : strchr(mnemonic, 0);
	return end - mnemonic > 2 && end[-1] == 's' && strchr("ps", end[-2]);
}

static enum effect study(const char *mnemonic, const char *operands, struct registers *registers)
{
	bool single = reads_floats(mnemonic), reads_memory = !has_stem(mnemonic, "lea nop");
	study_hidden(mnemonic, operands, registers);
	unsigned use = 0;
	for (const char *at = operands; *at; at++) {
		char name[8];
		if (*at == '(' && reads_memory)
			use = USE_BASE;
		else if ((*at == ',' && use) || *at == ')')
			use = *at == ',' ? USE_ZERO : 0;
		else if (sscanf(at, "%%%7[a-z0-9]", name) == 1)
			study_register(name, use | USE_NAMED, single, registers);
	}
	if (has_stem(mnemonic, "jmp ljmp call lcall ret lret iret xbegin"))
		return EFFECT_UNKNOWN;
	if (*mnemonic == 'j' || text_after(mnemonic, "loop"))
		return EFFECT_CONDITIONAL;
	return has_stem(mnemonic, "nop pause") ? EFFECT_NOP : EFFECT_PLAIN;
}

static const int preserved[] = { RBX, RBP, 12, 13, 14, 15 };

static void set_vectors(const struct frame *frame)
{
	const struct registers *registers = &frame->registers;
	emit(frame, ".pushsection .rodata");
	emit(frame, "%s_values:", frame->state);
	emit(frame, ".rept 8; .double 1; .endr; .rept 16; .float 1; .endr; .zero 64");
	emit(frame, ".popsection");
	/* Those of SSE first, since to mix them with wider ones is slow. */
	for (int wide = 0; wide < 2; wide++) {
		for (int i = 0; i < MICROBENCH_MOST_REGISTERS; i++) {
			unsigned use = registers->vector[i];
			if (wide != (i >= 16 || use >= USE_WIDE) || (i >= 16 && !use))
				continue;
			emit(frame, "%smovups %s_values+%d(%%rip),%%%cmm%d", wide ? "v" : "",
			     frame->state,
			     use & USE_ZERO	? 128
			     : use & USE_SINGLE ? 64
						: 0,
			     use & USE_WIDEST ? 'z'
			     : use & USE_WIDE ? 'y'
					      : 'x',
			     i);
		}
	}
	for (int i = 0; i < 8; i++) {
		if (registers->masks >> i & 1)
			emit(frame, "kxnorw %%k0,%%k0,%%k%d", i);
		if (registers->mmx >> i & 1)
			emit(frame, "pcmpeqb %%mm%d,%%mm%d", i, i);
		if (registers->x87 && i < 6)
			emit(frame, "fld1");
	}
}

static void begin(const struct frame *frame)
{
	emit(frame, "endbr64");
	for (size_t i = 0; i < COUNT_OF(preserved); i++)
		emit(frame, "push %s", names[preserved[i]]);
	emit(frame, "mov %%rsp,%s(%%rip)", frame->state);
	emit(frame, "movq $-1,%s+8(%%rip)", frame->state);
	emit(frame, "mov %%rdi,%s+16(%%rip)", frame->state);
	emit(frame, "mov %%rsi,%s+24(%%rip)", frame->state);
	emit(frame, "mov %%rdx,%%rsp");
	emit(frame, "cmp $0,%%rdi");
	set_vectors(frame);
	for (int i = 0; i < GENERALS; i++) {
		uint64_t value;
		int slot = frame_first_value(frame, i, &value);
		if (i != RSP && slot)
			emit(frame, "mov %s+%d(%%rip),%s", frame->state, slot, names[i]);
		else if (i != RSP)
			emit(frame, "mov $%" PRId64 ",%s", (int64_t)value, names[i]);
		int place = slot ? frame_bases_before(frame, i) : 0;
		if (place)
			emit(frame, "add $%d,%s", place * (4096 + 64), names[i]);
	}
}

static void compare(const struct frame *frame, int counter)
{
	emit(frame, "cmp %s,%s", names[frame->less ? frame->limit : counter],
	     names[frame->less ? counter : frame->limit]);
}

static void enter_loop(const struct frame *frame, int counter, const char *top)
{
	emit(frame, "mov $0,%s", names[counter]);
	compare(frame, counter);
	emit(frame, "jmp %s", top);
}

static void close_loop(const struct frame *frame, int counter, const char *top)
{
	emit(frame, "add $1,%s", names[counter]);
	compare(frame, counter);
	emit(frame, "%s %s", frame->less ? "jl" : "jg", top);
}

static void mark_done(const struct frame *frame)
{
	emit(frame, "mov %s,%s+8(%%rip)", names[frame->limit], frame->state);
}

static void end(const struct frame *frame)
{
	emit(frame, "mov %s,%%rdx", names[frame->counters[0]]);
	emit(frame, "mov %s+8(%%rip),%%rax", frame->state);
	emit(frame, "mov %s(%%rip),%%rsp", frame->state);
	emit(frame, "cld");
	emit(frame, "emms");
	for (size_t i = COUNT_OF(preserved); i--;)
		emit(frame, "pop %s", names[preserved[i]]);
	emit(frame, "ret");
}

struct dialect dialect_x86_64(void)
{
	return (struct dialect){
		.name = "x86-64",
		.macro = "__x86_64__",
		.least_bytes = 1,
		.most_bytes = 15,
		.reach = INT32_MAX,
		.jumps = { [JUMP_ALWAYS] = "jmp", "jg", "jl" },
		.prefetch = "prefetcht2",
		.prefetch_suffix = "(%rip)",
		.spare = { 9, 10, 8, 12, 13, 14, 15, R11, RBP, RBX, RSI, RDI, -1 },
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
