/* What an x86-64 instruction does, from its text in Intel's syntax. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "binary/code/syntax.h"

enum {
	RAX = REGISTER_GENERAL,
	RDX = REGISTER_GENERAL + 2,
	RIP = REGISTER_COUNT,
	SETS_ALL = SETS_FLAGS | SETS_CARRY,
};

/* The "v" that begins an AVX mnemonic is left out. */
static const struct rule rules[] = {
	{ "jmp|ljmp", FORM_READ, .branch = BRANCH_JUMP },
	{ "j*|loop*|xbegin", FORM_READ, .effects = READS_FLAGS, .branch = BRANCH_CONDITIONAL },
	{ "call|lcall", FORM_READ, .branch = BRANCH_CALL },
	{ "ret*|iret*|sysret*|sysexit*", FORM_IDLE, .branch = BRANCH_RETURN },
	{ "syscall|sysenter|int", FORM_IDLE, .traits = TRAIT_OPAQUE, .branch = BRANCH_SYSTEM_CALL },
	{ "ud[012]*", FORM_IDLE, .branch = BRANCH_TRAP },
	{ "nop|int3", FORM_IDLE, .traits = TRAIT_PADDING },
	{ "endbr*|zeroupper", FORM_IDLE },
	{ "prefetch*", FORM_IDLE, .traits = TRAIT_PREFETCH },
	{ "[lms]fence", FORM_IDLE, .traits = TRAIT_LOCK },
	{ "push", FORM_READ, OPERATION_MOVE, .traits = TRAIT_STORE },
	{ "pop|leave", FORM_WRITE, OPERATION_MOVE, .traits = TRAIT_LOAD | TRAIT_UNWINDS },
	{ "fst*|fist*|fnst*|f?save*|xsave*|stos?|stmxcsr", FORM_WRITE, .traits = TRAIT_OPAQUE },

	{ "mov|movabs|movzx|mov[au]p[sd]|movdq[au]*|movnt*|lddqu", FORM_WRITE, OPERATION_MOVE },
	{ "movsx|movsxd", FORM_WRITE, .traits = TRAIT_SIGNED },
	{ "lea|movbe|rorx|s[ah][lr]x|mov*dup|pshuf[dw]|pshuf[hl]w|pabs?|permilp?", FORM_WRITE },
	{ "cmp|test", FORM_READ, .effects = SETS_ALL, .traits = TRAIT_FUSES },
	{ "bt|?(u)comis[sd]|ptest|testp[sd]|kortest?|ktest?", FORM_READ, .effects = SETS_ALL },
	{ "add|and", FORM_UPDATE, .effects = SETS_ALL, .traits = TRAIT_FUSES },
	{ "sub", FORM_UPDATE, .effects = SETS_ALL | CANCELS, .traits = TRAIT_FUSES },
	{ "xor", FORM_UPDATE, .effects = SETS_ALL | CANCELS },
	{ "inc|dec", FORM_UPDATE, .effects = SETS_FLAGS, .traits = TRAIT_FUSES },
	{ "or|neg|s[ah][lr]|ro[lr]|bt[crs]", FORM_UPDATE, .effects = SETS_ALL },
	{ "not|bswap", FORM_UPDATE },
	{ "adc|sbb|rc[lr]", FORM_UPDATE, .effects = READS_CARRY | SETS_ALL },
	{ "adcx", FORM_UPDATE, .effects = READS_CARRY | SETS_CARRY },
	{ "adox", FORM_UPDATE, .effects = READS_FLAGS | SETS_FLAGS },
	{ "cmovb|cmovae", FORM_UPDATE, .effects = READS_CARRY },
	{ "cmova|cmovbe", FORM_UPDATE, .effects = READS_CARRY | READS_FLAGS },
	{ "cmov*", FORM_UPDATE, .effects = READS_FLAGS },
	{ "setb|setae", FORM_WRITE, .effects = READS_CARRY },
	{ "seta|setbe", FORM_WRITE, .effects = READS_CARRY | READS_FLAGS },
	{ "set*", FORM_WRITE, .effects = READS_FLAGS },
	{ "andn|bls[ir]|blsmsk|bzhi|bextr", FORM_WRITE, .effects = SETS_ALL },
	{ "popcnt|[lt]zcnt", FORM_WRITE, OPERATION_BITS, SETS_ALL },
	{ "bs[fr]|sh[lr]d", FORM_UPDATE, OPERATION_BITS, SETS_ALL },
	{ "pdep|pext", FORM_WRITE, OPERATION_BITS },
	{ "crc32", FORM_UPDATE, OPERATION_BITS },
	{ "imul|mul", FORM_UPDATE, OPERATION_MULTIPLY, SETS_ALL },
	{ "mulx", FORM_WRITE, OPERATION_MULTIPLY, READS_RDX },
	{ "div|idiv", FORM_READ, OPERATION_DIVIDE,
	  SETS_ALL | READS_RAX | READS_RDX | SETS_RAX | SETS_RDX },
	{ "cbw|cwde|cdqe", FORM_IDLE, .effects = READS_RAX | SETS_RAX },
	{ "cwd|cdq|cqo", FORM_IDLE, .effects = READS_RAX | SETS_RDX },
	{ "xchg", FORM_EXCHANGE },
	{ "xadd", FORM_EXCHANGE, .effects = SETS_ALL },
	{ "cmpxchg*", FORM_UPDATE, .effects = SETS_ALL | READS_RAX | SETS_RAX },

	{ "movs[sd]|mov[hl]p[sd]", FORM_UPDATE, OPERATION_MOVE },
	{ "mov[dq]|kmov?|*movmsk*|pextr?|*extract*|*broadcast*|pmov*", FORM_WRITE,
	  OPERATION_CROSSING },
	{ "pxor*|xorp[sd]|psub[bwdq]|pcmpgt?|pcmpeq?|kxor?|kxnor?", FORM_UPDATE, OPERATION_VECTOR,
	  CANCELS },
	{ "f?(n)m@(add|sub)*[123][sp][sdh]", FORM_ACCUMULATE, OPERATION_FLOAT_MULTIPLY },
	{ "?(h)@(add|sub|addsub)[sp][sd]|@(min|max)[sp][sd]|cmp*[sp][sd]", FORM_UPDATE,
	  OPERATION_FLOAT_ADD },
	{ "mul[sp][sd]|dpp[sd]|@(rcp|rsqrt)*s[sd]", FORM_UPDATE, OPERATION_FLOAT_MULTIPLY },
	{ "@(rcp|rsqrt)*p[sd]", FORM_WRITE, OPERATION_FLOAT_MULTIPLY },
	{ "div[sp][sd]|sqrts[sd]", FORM_UPDATE, OPERATION_FLOAT_DIVIDE },
	{ "sqrtp[sd]", FORM_WRITE, OPERATION_FLOAT_DIVIDE },
	{ "cvt*2s[sd]|rounds[sd]", FORM_UPDATE, OPERATION_CONVERT },
	{ "cvt*|roundp[sd]", FORM_WRITE, OPERATION_CONVERT },
	{ "pdp*|pmadd52*", FORM_ACCUMULATE, OPERATION_VECTOR_MULTIPLY },
	{ "pmul*|pmadd*", FORM_UPDATE, OPERATION_VECTOR_MULTIPLY },
	{ "aes*|sha*|pclmul*|gf2p8*", FORM_UPDATE, OPERATION_CRYPTO },
	{ "pternlog?", FORM_ACCUMULATE, OPERATION_VECTOR },
	{ "perm[it]2*|?(p)gather*", FORM_ACCUMULATE, OPERATION_CROSSING },
	{ "perm*|pinsr?|insert[fi]*|psadbw|phadd*|phsub*", FORM_UPDATE, OPERATION_CROSSING },
	{ "k*", FORM_WRITE, OPERATION_VECTOR },
	{ "pause|pushf*|popf*|ptwrite|pcmp[ei]str[im]", FORM_READ, .traits = TRAIT_OPAQUE },
	{ "p*|[!f]*p[sd]|align?|shuf*", FORM_UPDATE, OPERATION_VECTOR },
	{ "*", FORM_READ, .traits = TRAIT_OPAQUE },
};

struct operands {
	struct operand at[MOST_OPERANDS];
	size_t count, addresses;
	uint8_t mask;
	bool zeroes; /* the lanes that the mask leaves out */
};

static struct operand register_operand(unsigned number, unsigned size)
{
	return (struct operand){ OPERAND_REGISTER, number, size, .partial = size < 4 };
}

static struct operand numbered_register(const char *name, size_t letters)
{
	char *end;
	unsigned number = strtoul(name + letters, &end, 10) % 32;
	if (letters == 3 && name[1] == 'm')
		return register_operand(REGISTER_VECTOR + number, 16 << (*name - 'x') % 3);
	if (letters == 2 && *name == 'm')
		return register_operand(REGISTER_MMX + number % 8, 8);
	if (letters == 1 && *name == 'k')
		return register_operand(REGISTER_MASK + number % 8, 8);
	if (letters == 1 && *name == 'r')
		return register_operand(REGISTER_GENERAL + number % 16, *end == 'b'   ? 1
									: *end == 'w' ? 2
									: *end == 'd' ? 4
										      : 8);
	return (struct operand){ 0 };
}

static struct operand read_register(const char *name)
{
	static const char stems[][3] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "ip" };
	size_t letters = 0;
	while (islower(name[letters]))
		letters++;
	if (isdigit(name[letters]))
		return numbered_register(name, letters);
	if (letters < 2 || letters > 3)
		return (struct operand){ 0 };

	bool wide = letters == 3 && (*name == 'r' || *name == 'e');
	bool byte = name[letters - 1] == 'l' || name[letters - 1] == 'h';
	const char *stem = name + wide;
	char second = byte && letters == 2 ? 'x' : stem[1];
	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (stems[i][0] == *stem && stems[i][1] == second)
			return register_operand(i == 4	 ? REGISTER_STACK
						: i == 8 ? RIP
							 : REGISTER_GENERAL + i,
						wide ? (*name == 'r' ? 8 : 4) : 2 - byte);
	return (struct operand){ 0 };
}

/* "qword ptr fs:[rax + rbx*8 - 0x10]" */
static void read_address(const char *text, const char *bracket, struct instruction *instruction)
{
	static const char initials[] = "bwdqxyz";
	struct memory_operand memory = { 0 };
	const char *initial = strchr(initials, *text);
	if (initial && bracket > text)
		memory.size = 1 << (initial - initials);
	uint64_t sum = 0;
	for (const char *term = bracket + 1; *term && *term != ']';) {
		size_t length = strcspn(term, " ]");
		const char *star = memchr(term, '*', length);
		unsigned number = read_register(term).number;
		if (isdigit(*term) || *term == '-') {
			uint64_t value = strtoull(term, NULL, 0);
			sum += term[-1] == ' ' && term[-2] == '-' ? -value : value;
		} else if (number == RIP) {
			sum += instruction->address + instruction->size;
		} else if (!star && !memory.base) {
			memory.base = number;
		} else {
			memory.index = number;
			memory.scale = star ? star[1] - '0' : 1;
		}
		term += length;
		term += strspn(term, " +-");
	}
	if (bracket > text && bracket[-1] == ':' && strchr("fg", bracket[-3]) && !memory.base)
		memory.base = REGISTER_THREAD;
	memory.displacement = (int64_t)sum;
	instruction->memory = memory;
}

static void read_operands(const char *text, struct operands *operands,
			  struct instruction *instruction)
{
	while (*text && operands->count < MOST_OPERANDS) {
		size_t length = strcspn(text, ",");
		const char *bracket = memchr(text, '[', length);
		const char *mask = memmem(text, length, "{k", 2);
		struct operand *operand = &operands->at[operands->count++];
		if (bracket) {
			read_address(text, bracket, instruction);
			*operand = (struct operand){ OPERAND_MEMORY };
			operands->addresses++;
		} else if (isdigit(*text) || *text == '-') {
			*operand = (struct operand){ OPERAND_NUMBER,
						     .value = (int64_t)strtoull(text, NULL, 0) };
		} else {
			*operand = read_register(text);
		}
		if (mask) {
			operands->mask = read_register(mask + 1).number;
			operands->zeroes = memmem(text, length, "{z}", 3);
		}
		text += length;
		text += strspn(text, ", ");
	}
}

static void use(const struct operand *operand, bool reads, bool writes,
		struct instruction *instruction)
{
	if (operand->kind == OPERAND_MEMORY)
		instruction->traits |= (reads ? TRAIT_LOAD : 0) | (writes ? TRAIT_STORE : 0);
	if (reads || (writes && operand->partial))
		instruction->reads |= register_bit(operand->number);
	if (writes)
		instruction->writes |= register_bit(operand->number);
}

/* The rule's form, or another where the operands decide. */
static enum form form_of(const struct rule *rule, const char *name, bool avx,
			 const struct operands *operands)
{
	const struct operand *first = operands->at;
	if (rule->form != FORM_UPDATE && rule->form != FORM_WRITE)
		return rule->form;
	if (operands->mask && !operands->zeroes && first->kind == OPERAND_REGISTER &&
	    first->number < REGISTER_MASK)
		return FORM_UPDATE;
	if (rule->operation == OPERATION_MULTIPLY && operands->count != 2)
		return operands->count == 1 ? FORM_READ : FORM_WRITE;
	/* A scalar move merges with its target only if it comes from a register. */
	if (rule->operation == OPERATION_MOVE &&
	    (first->kind == OPERAND_MEMORY || (operands->addresses && !strncmp(name, "movs", 4))))
		return FORM_WRITE;
	return avx ? FORM_WRITE : rule->form;
}

static bool cancels(const struct rule *rule, const struct operands *operands)
{
	if (!(rule->effects & CANCELS) || operands->count < 2 || operands->mask)
		return false;
	const struct operand *last = &operands->at[operands->count - 1];
	return last->number && last->number == last[-1].number && !last->partial;
}

static void use_operands(const struct rule *rule, enum form form, const struct operands *operands,
			 struct instruction *instruction)
{
	for (size_t i = 0; form != FORM_IDLE && i < operands->count; i++)
		use(&operands->at[i], i || form != FORM_WRITE,
		    i ? form == FORM_EXCHANGE : form != FORM_READ, instruction);
	unsigned effects = rule->effects;
	if (rule->operation == OPERATION_MULTIPLY && operands->count == 1)
		effects |= READS_RAX | SETS_RAX | SETS_RDX;
	/* Multiplying or dividing by a byte has all its work in ax. */
	if ((operands->addresses ? instruction->memory.size : operands->at->size) == 1)
		effects &= ~(READS_RDX | SETS_RDX);
	instruction->reads |= register_bit(effects & READS_RAX ? RAX : 0) |
			      register_bit(effects & READS_RDX ? RDX : 0) |
			      register_bit(operands->mask);
	instruction->writes |= register_bit(effects & SETS_RAX ? RAX : 0) |
			       register_bit(effects & SETS_RDX ? RDX : 0);
	if (cancels(rule, operands))
		instruction->reads = 0;
}

static void describe_lea(struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;
	instruction->traits &= ~TRAIT_LOAD;
	instruction->reads |= register_bit(memory->base) | register_bit(memory->index);
	instruction->constant = memory->displacement;
	if (!memory->index)
		instruction->traits |= TRAIT_OFFSET;
}

/* It has two results. */
static void describe_mulx(const struct operands *operands, struct instruction *instruction)
{
	instruction->writes |= register_bit(operands->at[1].number);
	instruction->reads = register_bit(RDX) | register_bit(operands->at[2].number);
}

static void note_constant(const char *name, const struct operands *operands,
			  struct instruction *instruction)
{
	const struct operand *first = operands->at;
	bool subtracts = !strcmp(name, "sub"), adds = !strcmp(name, "add");
	instruction->constant = subtracts ? (int64_t) - (uint64_t)first[1].value : first[1].value;
	if (subtracts || !strcmp(name, "cmp"))
		instruction->traits |= TRAIT_COMPARES;
	if (first->number && !first->partial &&
	    (adds || subtracts || instruction->operation == OPERATION_MOVE))
		instruction->traits |= TRAIT_OFFSET;
	if (adds && first->number == REGISTER_STACK)
		instruction->traits |= TRAIT_UNWINDS;
	if (operands->addresses)
		instruction->traits &= ~TRAIT_FUSES;
}

static bool is_narrow(const char *name, const struct operands *operands,
		      const struct instruction *instruction)
{
	const struct operand *source = &operands->at[1];
	if (!strcmp(name, "movzx"))
		return (operands->addresses ? instruction->memory.size : source->size) == 1;
	return !strcmp(name, "and") && !operands->at->partial && source->kind == OPERAND_NUMBER &&
	       (uint64_t)source->value <= UINT8_MAX;
}

/* Scalar work in vector registers is not vector work. */
static unsigned vector_bits(const struct rule *rule, const char *name,
			    const struct operands *operands)
{
	size_t length = strlen(name), widest = 0;
	for (size_t i = 0; i < operands->count; i++)
		widest = MAX(widest, operands->at[i].size);
	if (widest < 16 || cancels(rule, operands))
		return 0;
	bool scalar = *name != 'p' && *name != 'b' && name[length - 2] == 's';
	bool copies = rule->operation == OPERATION_MOVE && !operands->addresses;
	if (widest == 16 && (scalar || copies || !strcmp(name, "movd") || !strcmp(name, "movq")))
		return 0;
	return 8 * widest;
}

static void describe_branch(const struct operands *operands, struct instruction *instruction)
{
	if (operands->at->kind == OPERAND_NUMBER)
		instruction->target = operands->at->value;
	else
		instruction->branch = instruction->branch == BRANCH_CALL ? BRANCH_INDIRECT_CALL
									 : BRANCH_INDIRECT_JUMP;
}

bool x86_describe(struct rule_cache *cache, const char *mnemonic, const char *text,
		  struct instruction *instruction)
{
	const char *space = strrchr(mnemonic, ' '), *name = space ? space + 1 : mnemonic;
	bool avx = *name == 'v';
	name += avx;
	const struct rule *rule = rule_find(cache, rules, name);
	if (!rule)
		return false;
	struct operands operands = { 0 };
	read_operands(text, &operands, instruction);
	rule_apply(rule, instruction);
	use_operands(rule, form_of(rule, name, avx || *name == 'k', &operands), &operands,
		     instruction);
	instruction->vector_bits = vector_bits(rule, name, &operands);

	if (instruction_has_target(instruction))
		describe_branch(&operands, instruction);
	else if (!strcmp(name, "lea"))
		describe_lea(instruction);
	else if (!strcmp(name, "mulx"))
		describe_mulx(&operands, instruction);
	else if (operands.count == 2 && operands.at[1].kind == OPERAND_NUMBER)
		note_constant(name, &operands, instruction);

	if (is_narrow(name, &operands, instruction))
		instruction->traits |= TRAIT_NARROW;
	if (operands.addresses > 1) /* movs or cmps */
		instruction->traits |= TRAIT_OPAQUE | (*name == 'm' ? TRAIT_STORE : 0);
	if (strstr(mnemonic, "lock") || (operands.addresses && !strcmp(name, "xchg")))
		instruction->traits |= TRAIT_LOCK;
	if (instruction->traits & TRAIT_STORE)
		instruction->traits &= ~TRAIT_FUSES;
	/* Loads widen and spread their value for nothing. */
	if (instruction->traits & TRAIT_LOAD && !instruction->reads &&
	    (strstr(name, "mov") || strstr(name, "broadcast")))
		instruction->operation = OPERATION_MOVE;
	return true;
}
