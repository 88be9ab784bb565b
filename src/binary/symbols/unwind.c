#include "binary/symbols/unwind.h"

#include <dwarf.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "binary/symbols/frames.h"

enum {
	EXPRESSION_DEPTH = 16,
	/* As perf numbers the registers. */
	X86_PC = 8,
	ARM64_PC = 32,
	/* From a signal frame on arm64 to x0: past siginfo, to uc_mcontext, past fault_address. */
	ARM64_SIGNAL_REGISTERS = 128 + 176 + 8,
};

struct registers {
	uint64_t values[FRAME_REGISTERS];
	uint32_t known;
};

struct walk {
	const struct unwind_request *request;
	const struct frame_layout *layout;
	uint64_t stack_start;
	struct registers registers;
	uint64_t pc;
	bool interrupted;      /* pc is an instruction that was to run, and no return address */
	bool guessed_sp;       /* on arm64, a frame record does not tell where its frame ends */
	struct module *module; /* of pc, and the address there */
	uint64_t address;
};

enum step {
	STEP_MADE,
	STEP_AT_END,
	STEP_FAILED,
};

unsigned unwind_machine(const char *architecture)
{
	struct utsname system;
	if (!architecture && !uname(&system))
		architecture = system.machine;
	if (text_equal(architecture, "x86_64"))
		return EM_X86_64;
	return text_equal(architecture, "aarch64") || text_equal(architecture, "arm64") ? EM_AARCH64
											: EM_NONE;
}

static bool get(const struct registers *registers, uint64_t number, uint64_t *value)
{
	if (number >= FRAME_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static void set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT32_C(1) << number;
}

static bool load(const struct walk *walk, uint64_t address, uint64_t *value)
{
	const struct sample *sample = walk->request->sample;
	uint64_t offset = address - walk->stack_start;
	if (offset >= sample->stack_size || sample->stack_size - offset < sizeof(*value))
		return false;
	memcpy(value, sample->stack + offset, sizeof(*value));
	return true;
}

static bool combine(unsigned operation, uint64_t *left, uint64_t right)
{
	switch (operation) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

/* The value of an operation that takes no operands. */
static bool produce(const struct walk *walk, const Dwarf_Op *operation, uint64_t cfa,
		    uint64_t *value)
{
	unsigned code = operation->atom;
	uint64_t base = 0;
	bool known = true;
	if (code == DW_OP_bregx || code == DW_OP_regx) {
		known = get(&walk->registers, operation->number, &base);
		base += code == DW_OP_bregx ? operation->number2 : 0;
	} else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
		known = get(&walk->registers, code - DW_OP_breg0, &base);
		base += operation->number;
	} else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		base = code - DW_OP_lit0;
	} else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
		base = operation->number;
	} else {
		known = code == DW_OP_call_frame_cfa;
		base = cfa;
	}
	*value = base;
	return known;
}

/* Knows what compilers, linkers and assembly use for PLTs, signal frames and aligned stacks. */
static bool evaluate(const struct walk *walk, struct frame_expression expression, uint64_t cfa,
		     uint64_t *result)
{
	uint64_t stack[EXPRESSION_DEPTH];
	size_t depth = 0;
	for (size_t i = 0; i < expression.count; i++) {
		const Dwarf_Op *operation = &expression.operations[i];
		if (depth < COUNT_OF(stack) && produce(walk, operation, cfa, &stack[depth])) {
			depth++;
		} else if (depth && operation->atom == DW_OP_plus_uconst) {
			stack[depth - 1] += operation->number;
		} else if (depth && operation->atom == DW_OP_deref) {
			if (!load(walk, stack[depth - 1], &stack[depth - 1]))
				return false;
		} else if (depth > 1 &&
			   combine(operation->atom, &stack[depth - 2], stack[depth - 1])) {
			depth--;
		} else if (operation->atom != DW_OP_stack_value) {
			return false;
		}
	}
	if (depth)
		*result = stack[depth - 1];
	return depth;
}

static bool restore(const struct walk *walk, const struct register_rule *rule, uint64_t cfa,
		    uint64_t *value)
{
	uint64_t place = cfa + (uint64_t)(int64_t)rule->offset;
	if (rule->expression.count) {
		unsigned last = rule->expression.operations[rule->expression.count - 1].atom;
		if (last == DW_OP_stack_value || last == DW_OP_regx)
			return evaluate(walk, rule->expression, cfa, value);
		if (!evaluate(walk, rule->expression, cfa, &place))
			return false;
	}
	/* In an epilogue, rules still name the places of registers that have been popped. */
	if (place < walk->stack_start && rule->number != walk->layout->return_address)
		return get(&walk->registers, rule->number, value);
	return load(walk, place, value);
}

static bool find_cfa(const struct walk *walk, const struct frame_rule *rule, uint64_t *cfa)
{
	if (!walk->guessed_sp)
		return evaluate(walk, rule->cfa, 0, cfa);
	const struct register_rule *record = frame_rule_for(rule, walk->layout->frame_pointer);
	if (!record || !get(&walk->registers, record->number, cfa))
		return false;
	*cfa -= (uint64_t)(int64_t)record->offset;
	return true;
}

static enum step step_by_rule(struct walk *walk, const struct frame_rule *rule)
{
	const struct frame_layout *layout = walk->layout;
	uint64_t cfa, values[FRAME_REGISTERS], sp = walk->registers.values[layout->stack_pointer];
	if (rule->outermost)
		return STEP_AT_END;
	/* Only a function that was interrupted can be without a frame. */
	if (!find_cfa(walk, rule, &cfa) || (!rule->signal && cfa < sp + !walk->interrupted))
		return STEP_FAILED;
	uint32_t lost = 0;
	for (size_t i = 0; i < rule->count; i++) {
		values[i] = 0;
		if (!restore(walk, &rule->registers[i], cfa, &values[i]))
			lost |= UINT32_C(1) << rule->registers[i].number;
	}
	set(&walk->registers, layout->stack_pointer, cfa);
	for (size_t i = 0; i < rule->count; i++)
		set(&walk->registers, rule->registers[i].number, values[i]);
	walk->registers.known &= ~lost;
	walk->interrupted = rule->signal;
	walk->guessed_sp = false;
	return get(&walk->registers, layout->return_address, &walk->pc) ? STEP_MADE : STEP_FAILED;
}

/* For code without tables, such as a JIT's. */
static enum step step_by_frame_pointer(struct walk *walk)
{
	const struct frame_layout *layout = walk->layout;
	uint64_t record, outer;
	if (!get(&walk->registers, layout->frame_pointer, &record))
		return STEP_FAILED;
	if (!record && !walk->interrupted)
		return STEP_AT_END;
	if (record % 8 || record < walk->registers.values[layout->stack_pointer] ||
	    !load(walk, record, &outer) || !load(walk, record + 8, &walk->pc))
		return STEP_FAILED;
	walk->registers.known = 0;
	set(&walk->registers, layout->frame_pointer, outer);
	set(&walk->registers, layout->stack_pointer, record + 16);
	set(&walk->registers, layout->return_address, walk->pc);
	walk->interrupted = false;
	walk->guessed_sp = layout->machine == EM_AARCH64;
	return STEP_MADE;
}

static bool arm64_returns_from_signal(const struct walk *walk)
{
	size_t size;
	uint64_t found;
	const uint8_t *code = module_bytes(walk->module, walk->address + !walk->interrupted, &size);
	if (!code || size < sizeof(found))
		return false;
	memcpy(&found, code, sizeof(found));
	return found == 0xd4000001d2801168; /* mov x8, 139; svc 0 */
}

/* On arm64, neither the return from a signal nor the PLT has a table. @symbol may be NULL. */
static enum step step_without_rule(struct walk *walk, const struct symbol *symbol)
{
	if (walk->layout->machine != EM_AARCH64 || !walk->module)
		return step_by_frame_pointer(walk);
	if (arm64_returns_from_signal(walk)) {
		uint64_t saved = walk->registers.values[walk->layout->stack_pointer] +
				 ARM64_SIGNAL_REGISTERS;
		for (unsigned i = 0; i < FRAME_REGISTERS; i++)
			if (!load(walk, saved + 8 * i, &walk->registers.values[i]))
				return STEP_FAILED;
		walk->registers.known = UINT32_MAX;
		walk->interrupted = true;
		return load(walk, saved + 8 * ARM64_PC, &walk->pc) ? STEP_MADE : STEP_FAILED;
	}
	if (!symbol || !text_equal(strrchr(symbol->linker_name, '@'), "@plt"))
		return step_by_frame_pointer(walk);
	walk->interrupted = false;
	return get(&walk->registers, walk->layout->return_address, &walk->pc) ? STEP_MADE
									      : STEP_FAILED;
}

static bool locate(struct walk *walk, uint64_t pc)
{
	const struct unwind_request *request = walk->request;
	walk->module = request->locate(request->context, pc - !walk->interrupted, &walk->address);
	if (walk->module)
		walk->pc = pc;
	return walk->module;
}

/* Pointer authentication signs the bits above an address, and kernels differ in their number. */
static bool locate_caller(struct walk *walk)
{
	static const uint8_t address_bits[] = { 48, 47, 42, 39 };
	if (walk->layout->machine != EM_AARCH64)
		return locate(walk, walk->pc);
	for (size_t i = 0; i < COUNT_OF(address_bits); i++)
		if (locate(walk, walk->pc & ((UINT64_C(1) << address_bits[i]) - 1)))
			return true;
	return false;
}

static bool recorded_register(const struct unwind_request *request, unsigned bit, uint64_t *value)
{
	uint64_t below = request->register_mask & ((UINT64_C(1) << bit) - 1);
	if (!(request->register_mask >> bit & 1))
		return false;
	*value = request->sample->registers[__builtin_popcountll(below)];
	return true;
}

static bool start_walk(struct walk *walk)
{
	static const uint8_t x86_bits[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, X86_PC,
	};
	bool x86 = walk->layout->machine == EM_X86_64;
	for (unsigned number = 0; number < walk->layout->count; number++) {
		uint64_t value;
		if (recorded_register(walk->request, x86 ? x86_bits[number] : number, &value))
			set(&walk->registers, number, value);
	}
	return recorded_register(walk->request, x86 ? X86_PC : ARM64_PC, &walk->pc) &&
	       get(&walk->registers, walk->layout->stack_pointer, &walk->stack_start);
}

struct tally_error *unwind_sample(const struct unwind_request *request, struct unwound_stack *stack)
{
	struct walk walk = { request, frame_layout_of(request->machine), .interrupted = true };
	stack->depth = 0;
	stack->complete = !request->sample->registers;
	if (stack->complete || !walk.layout || !start_walk(&walk))
		return NULL;
	stack->addresses[stack->depth++] = walk.pc;
	locate(&walk, walk.pc);
	while (stack->depth < UNWIND_DEPTH_LIMIT) {
		const struct frame_rule *rule = NULL;
		const struct symbol *symbol = NULL;
		if (walk.module)
			TRY(module_frame_rule(walk.module, walk.address, &rule));
		if (walk.module && !rule && walk.interrupted)
			TRY(module_symbol(walk.module, walk.address, &symbol));
		enum step step =
			rule ? step_by_rule(&walk, rule) : step_without_rule(&walk, symbol);
		stack->complete = step == STEP_AT_END || (rule && step == STEP_MADE && !walk.pc);
		if (step != STEP_MADE || !walk.pc || !locate_caller(&walk))
			break;
		stack->addresses[stack->depth++] = walk.pc + walk.interrupted;
	}
	return NULL;
}
