/* The expressions of DWARF that unwind tables use. */
#pragma once

#include "binary/symbols/frames.h"

struct registers {
	uint64_t values[FRAME_REGISTERS];
	uint32_t known;
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
				 uint64_t *value)
{
	if (number >= FRAME_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT32_C(1) << number;
}

struct operands_at_hand {
	const struct registers *registers;
	uint64_t cfa;
	bool (*load)(void *context, uint64_t address, uint64_t *word);
	void *context;
};

/* Knows what compilers, linkers and assembly use for PLTs, signal frames and aligned stacks. */
bool expression_evaluate(struct frame_expression expression, const struct operands_at_hand *given,
			 uint64_t *result);
