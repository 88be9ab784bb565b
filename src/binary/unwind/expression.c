#include "binary/unwind/expression.h"

#include <dwarf.h>

enum {
	EXPRESSION_DEPTH = 16,
};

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
static bool produce(const struct operands_at_hand *given, const Dwarf_Op *operation,
		    uint64_t *value)
{
	unsigned code = operation->atom;
	uint64_t base = 0;
	bool known = true;
	if (code == DW_OP_bregx || code == DW_OP_regx) {
		known = registers_get(given->registers, operation->number, &base);
		base += code == DW_OP_bregx ? operation->number2 : 0;
	} else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
		known = registers_get(given->registers, code - DW_OP_breg0, &base);
		base += operation->number;
	} else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		base = code - DW_OP_lit0;
	} else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
		base = operation->number;
	} else {
		known = code == DW_OP_call_frame_cfa;
		base = given->cfa;
	}
	*value = base;
	return known;
}

bool expression_evaluate(struct frame_expression expression, const struct operands_at_hand *given,
			 uint64_t *result)
{
	uint64_t stack[EXPRESSION_DEPTH];
	size_t depth = 0;
	for (size_t i = 0; i < expression.count; i++) {
		const Dwarf_Op *operation = &expression.operations[i];
		if (depth < COUNT_OF(stack) && produce(given, operation, &stack[depth])) {
			depth++;
		} else if (depth && operation->atom == DW_OP_plus_uconst) {
			stack[depth - 1] += operation->number;
		} else if (depth && operation->atom == DW_OP_deref) {
			if (!given->load(given->context, stack[depth - 1], &stack[depth - 1]))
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
