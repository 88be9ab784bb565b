/* What an arm64 instruction does, from its text. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "binary/code/syntax.h"

static const struct rule rules[] = {
	{ "b|b.al", FORM_READ, .branch = BRANCH_JUMP },
	{ "b.*|bc.*", FORM_READ, .effects = READS_FLAGS, .branch = BRANCH_CONDITIONAL },
	{ "[ct]bz|[ct]bnz", FORM_READ, .branch = BRANCH_CONDITIONAL },
	{ "bl", FORM_READ, .branch = BRANCH_CALL },
	{ "blr*", FORM_READ, .branch = BRANCH_INDIRECT_CALL },
	{ "br|bra[ab]*", FORM_READ, .branch = BRANCH_INDIRECT_JUMP },
	{ "ret*|eret*", FORM_IDLE, .branch = BRANCH_RETURN },
	{ "svc|hvc|smc", FORM_IDLE, .traits = TRAIT_OPAQUE, .branch = BRANCH_SYSTEM_CALL },
	{ "brk|udf|hlt", FORM_IDLE, .branch = BRANCH_TRAP },
	{ "nop", FORM_IDLE, .traits = TRAIT_PADDING },
	{ "hint|bti|yield|pac*|aut*|xpac*", FORM_IDLE },
	{ "prf*", FORM_IDLE, .traits = TRAIT_PREFETCH },
	{ "dmb|dsb|isb", FORM_IDLE, .traits = TRAIT_LOCK },
	{ "msr|sys*|dc|ic|at|tlbi|wf[ei]|sev*|clrex", FORM_READ, .traits = TRAIT_OPAQUE },

	{ "cas*|swp*|@(ld|st)@(add|clr|eor|set|[su]max|[su]min)*", FORM_IDLE,
	  .traits = TRAIT_LOAD | TRAIT_STORE | TRAIT_LOCK | TRAIT_OPAQUE },
	{ "st?(l)x[rp]*", FORM_WRITE, .traits = TRAIT_STORE | TRAIT_LOCK },
	{ "ld?(n)p|ldpsw", FORM_LOAD, OPERATION_MOVE, .traits = TRAIT_LOAD | TRAIT_PAIR },
	{ "st?(n)p", FORM_STORE, OPERATION_MOVE, .traits = TRAIT_STORE | TRAIT_PAIR },
	{ "ld*rs[bhw]", FORM_LOAD, OPERATION_MOVE, .traits = TRAIT_LOAD | TRAIT_SIGNED },
	{ "ld*", FORM_LOAD, OPERATION_MOVE, .traits = TRAIT_LOAD },
	{ "st*", FORM_STORE, OPERATION_MOVE, .traits = TRAIT_STORE },

	{ "mov|fmov|movz|movi|mvni|adr|adrp|mrs", FORM_WRITE, OPERATION_MOVE },
	{ "movk|bfi|bfxil|bfm|bfc", FORM_UPDATE },
	{ "cmp|cmn|tst", FORM_READ, .effects = SETS_FLAGS, .traits = TRAIT_FUSES },
	{ "fcmp?(e)", FORM_READ, OPERATION_FLOAT_ADD, SETS_FLAGS },
	{ "ccm[pn]|fccmp?(e)", FORM_READ, .effects = READS_FLAGS | SETS_FLAGS },
	{ "adds|subs|ands|bics|negs", FORM_WRITE, .effects = SETS_FLAGS, .traits = TRAIT_FUSES },
	{ "adcs|sbcs|ngcs", FORM_WRITE, .effects = READS_FLAGS | SETS_FLAGS },
	{ "adc|sbc|ngc|cs@(el|et|etm|inc|inv|neg)|cinc|cinv|cneg|fcsel", FORM_WRITE,
	  .effects = READS_FLAGS },
	{ "?([su])m@(ul|add|sub|neg)?([lh])?(2)|sq?(r)dmul*", FORM_WRITE, OPERATION_MULTIPLY },
	{ "[su]div", FORM_WRITE, OPERATION_DIVIDE },
	{ "crc32*", FORM_WRITE, OPERATION_BITS },

	{ "fml[as]*", FORM_ACCUMULATE, OPERATION_FLOAT_MULTIPLY },
	{ "ml[as]|[su]ml[as]l*|sqdml[as]l*|[su]dot", FORM_ACCUMULATE, OPERATION_VECTOR_MULTIPLY },
	{ "f?(n)m@(ul|add|sub)*|frecp*|frsqrt*", FORM_WRITE, OPERATION_FLOAT_MULTIPLY },
	{ "fdiv|fsqrt", FORM_WRITE, OPERATION_FLOAT_DIVIDE },
	{ "fcvt*|[su]cvtf|frint*", FORM_WRITE, OPERATION_CONVERT },
	{ "f*", FORM_WRITE, OPERATION_FLOAT_ADD },
	{ "aes[de]|sha1[cmp]|sha*su[01]|sha256h*|sha512h*", FORM_UPDATE, OPERATION_CRYPTO },
	{ "aes*|sha1h|pmul*", FORM_WRITE, OPERATION_CRYPTO },
	{ "bsl|bi[tf]|tbx|s[lr]i|[su]?(r)sra|[su]aba*|[su]adalp|*n2|suqadd|usqadd", FORM_UPDATE },
	{ "*@(add|addl|max|min)v", FORM_WRITE, OPERATION_CROSSING },
	{ "*", FORM_WRITE },
};

struct operands {
	struct operand at[MOST_OPERANDS];
	size_t count;
	bool has_address, shifted, signs;
	unsigned shift, vector_bits;
};

/* "v0.4s" or "v0.s[1]"; a lane of a list is written "{v0.s, v1.s}[1]". */
static struct operand vector_register(unsigned number, const char *arrangement,
				      struct operands *operands)
{
	static const char letters[] = "bhsdq";
	char *letter;
	unsigned lanes = strtoul(arrangement, &letter, 10);
	const char *found = *letter ? strchr(letters, *letter) : NULL;
	unsigned size = found ? MAX(lanes, 1) << (found - letters) : 0;
	if (lanes)
		operands->vector_bits = MAX(operands->vector_bits, 8 * size);
	return (struct operand){ OPERAND_REGISTER, REGISTER_VECTOR + number, size, !lanes };
}

static struct operand read_register(const char *name, struct operands *operands)
{
	static const char letters[] = "bhsdq";
	if (!strncmp(name + (*name == 'w'), "sp", 2))
		return (struct operand){ OPERAND_REGISTER, REGISTER_STACK, 8 };
	bool general = *name == 'x' || *name == 'w';
	if (general && !strncmp(name + 1, "zr", 2))
		return (struct operand){ OPERAND_REGISTER, REGISTER_NONE, *name == 'x' ? 8 : 4 };
	if (!*name || !isdigit(name[1]))
		return (struct operand){ 0 };

	char *end;
	unsigned number = strtoul(name + 1, &end, 10) % 32;
	const char *letter = strchr(letters, *name);
	if (general)
		return (struct operand){ OPERAND_REGISTER, REGISTER_GENERAL + number,
					 *name == 'x' ? 8 : 4 };
	if (letter && *end != '_')
		return (struct operand){ OPERAND_REGISTER, REGISTER_VECTOR + number,
					 1 << (letter - letters) };
	if (*name != 'v' && *name != 'z' && *name != 'p')
		return (struct operand){ 0 };
	if (*name == 'v')
		return vector_register(number, end + (*end == '.'), operands);
	operands->vector_bits = VECTOR_SCALABLE;
	return (struct operand){ 0 };
}

static int64_t read_number(const char *text)
{
	return (int64_t)strtoull(text + (*text == '#'), NULL, 0);
}

/* "lsl #3" or "sxtw". False if it is neither. */
static bool read_shift(const char *text, size_t length, struct operands *operands)
{
	static const char names[] = "lsl lsr asr ror msl uxt sxt ";
	char name[5] = { [3] = ' ' };
	if (length < 3 || !strstr(names, memcpy(name, text, 3)))
		return false;
	const char *amount = memchr(text, '#', length);
	operands->shift = amount ? read_number(amount) & 63 : 0;
	operands->signs = *text == 's';
	operands->shifted = true;
	return true;
}

/* "[x1, w2, sxtw #3]", or "[x1, #8]!" or "[x1], #8" with a writeback. It ends the operands. */
static void read_address(const char *text, struct operands *operands,
			 struct instruction *instruction)
{
	struct memory_operand *memory = &instruction->memory;
	const char *close = strchrnul(text, ']'), *next = strchr(text, ',');
	memory->base = read_register(text + 1, operands).number;
	bool after = next && next > close;
	if (after || (*close && close[1] == '!')) {
		const char *step = strchr(text, '#');
		instruction->traits |= TRAIT_WRITEBACK;
		instruction->constant = step ? read_number(step) : 0;
	}
	if (!next || after)
		return;
	next += 1 + strspn(next + 1, " ");
	if (*next == '#') {
		memory->displacement = read_number(next);
		return;
	}
	const char *amount = strchr(next, '#');
	memory->index = read_register(next, operands).number;
	memory->scale = 1 << (amount ? read_number(amount) & 7 : 0);
}

static void read_operands(const char *text, struct operands *operands,
			  struct instruction *instruction)
{
	while (*(text += strspn(text, ", {")) && operands->count < MOST_OPERANDS) {
		size_t length = strcspn(text, ",");
		if (*text == '[') {
			operands->has_address = true;
			read_address(text, operands, instruction);
			return;
		}
		if (*text == '#' || isdigit(*text))
			operands->at[operands->count++] =
				(struct operand){ OPERAND_NUMBER, .value = read_number(text) };
		else if (!read_shift(text, length, operands))
			operands->at[operands->count++] = read_register(text, operands);
		text += length;
	}
}

static void use_operands(enum form form, const struct operands *operands,
			 struct instruction *instruction)
{
	for (size_t i = 0; form != FORM_IDLE && i < operands->count; i++) {
		const struct operand *operand = &operands->at[i];
		bool writes = form == FORM_LOAD || (!i && form != FORM_READ && form != FORM_STORE);
		if (writes)
			instruction->writes |= register_bit(operand->number);
		if (!writes || operand->partial || form == FORM_UPDATE || form == FORM_ACCUMULATE)
			instruction->reads |= register_bit(operand->number);
	}
}

static void describe_transfer(const char *mnemonic, const struct operands *operands,
			      struct instruction *instruction)
{
	struct memory_operand *memory = &instruction->memory;
	char last = mnemonic[strlen(mnemonic) - 1];
	memory->size = last == 'b' ? 1 : last == 'h' ? 2 : last == 'w' ? 4 : operands->at->size;
	instruction->first = operands->at[0].number;
	instruction->second = operands->at[1].number;
	if (!operands->has_address)
		memory->displacement = operands->at[1].value;
	if (memory->size == 1 && !(instruction->traits & TRAIT_SIGNED))
		instruction->traits |= TRAIT_NARROW;
	if (memory->size == 16)
		instruction->vector_bits = 128;
	if (instruction->traits & TRAIT_LOAD && instruction->traits & TRAIT_WRITEBACK &&
	    memory->base == REGISTER_STACK)
		instruction->traits |= TRAIT_UNWINDS;
}

static void note_constant(const char *mnemonic, const struct operands *operands,
			  struct instruction *instruction)
{
	uint64_t value = (uint64_t)operands->at[operands->count - 1].value << operands->shift;
	bool subtracts = !strcmp(mnemonic, "sub") || !strcmp(mnemonic, "subs");
	bool adds = !strcmp(mnemonic, "add");
	instruction->constant = (int64_t)(subtracts ? -value : value);
	if (!strcmp(mnemonic, "cmp") || !strcmp(mnemonic, "subs"))
		instruction->traits |= TRAIT_COMPARES;
	if (adds || subtracts || instruction->operation == OPERATION_MOVE)
		instruction->traits |= TRAIT_OFFSET;
	if (adds && operands->at->number == REGISTER_STACK)
		instruction->traits |= TRAIT_UNWINDS;
	if (!strcmp(mnemonic, "and") && value <= UINT8_MAX)
		instruction->traits |= TRAIT_NARROW;
	/* The vector forms of these have no other source. */
	if (operands->count == 2 && (!strcmp(mnemonic, "orr") || !strcmp(mnemonic, "bic")))
		instruction->reads |= instruction->writes;
}

/* The mnemonic alone does not tell which unit does the work. */
static enum operation refined(const struct operands *operands,
			      const struct instruction *instruction)
{
	const struct operand *first = operands->at, *second = first + 1;
	bool vector = first->number >= REGISTER_VECTOR;
	bool crosses = second->number && vector != (second->number >= REGISTER_VECTOR);
	switch (instruction->operation) {
	case OPERATION_MULTIPLY:
		return vector ? OPERATION_VECTOR_MULTIPLY : OPERATION_MULTIPLY;
	case OPERATION_MOVE:
	case OPERATION_SIMPLE:
		if (crosses || first->partial || second->partial)
			return OPERATION_CROSSING;
		if (instruction->operation == OPERATION_MOVE)
			return OPERATION_MOVE;
		return vector				      ? OPERATION_VECTOR
		       : operands->shifted && first[2].number ? OPERATION_SHIFTED
							      : OPERATION_SIMPLE;
	default:
		return instruction->operation;
	}
}

static void describe_work(const struct rule *rule, const char *mnemonic,
			  const struct operands *operands, struct instruction *instruction)
{
	const struct operand *at = operands->at, *last = &at[operands->count - 1];
	instruction->operation = refined(operands, instruction);
	instruction->first = at[1].number;
	instruction->second = at[2].number;
	if (last->kind == OPERAND_NUMBER)
		note_constant(mnemonic, operands, instruction);
	else if (operands->shifted)
		instruction->constant = operands->shift;
	if (operands->signs)
		instruction->traits |= TRAIT_SIGNED;

	unsigned added = rule->form == FORM_ACCUMULATE ? at[0].number : at[3].number;
	if (added != at[1].number && added != at[2].number)
		instruction->accumulator = added;
}

bool arm64_describe(struct rule_cache *cache, const char *mnemonic, const char *text,
		    struct instruction *instruction)
{
	const struct rule *rule = rule_find(cache, rules, mnemonic);
	if (!rule)
		return false;
	struct operands operands = { 0 };
	read_operands(text, &operands, instruction);
	rule_apply(rule, instruction);
	use_operands(rule->form, &operands, instruction);
	instruction->vector_bits = operands.vector_bits;
	if (operands.vector_bits == VECTOR_SCALABLE)
		instruction->traits |= TRAIT_OPAQUE;
	if (!operands.count)
		return true;
	if (instruction_has_target(instruction))
		instruction->target = operands.at[operands.count - 1].value;
	else if (instruction->traits & (TRAIT_LOAD | TRAIT_STORE))
		describe_transfer(mnemonic, &operands, instruction);
	else
		describe_work(rule, mnemonic, &operands, instruction);
	return true;
}
