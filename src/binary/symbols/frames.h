/* Call frame information: for an instruction, where its caller's registers are. */
#pragma once

#include "binary/symbols/debug_data.h"

enum {
	FRAME_REGISTERS = 32, /* by their DWARF numbers */
};

/* What DWARF calls the registers that an unwinder needs. */
struct frame_layout {
	unsigned machine;
	uint8_t count, stack_pointer, frame_pointer, return_address;
	uint8_t word; /* in bytes */
};

const struct frame_layout *frame_layout_of(unsigned machine); /* or NULL */

struct frame_expression {
	const Dwarf_Op *operations;
	size_t count;
};

struct register_rule {
	uint8_t number;
	/* It is saved at this distance from the CFA, unless there is an expression. */
	int32_t offset;
	struct frame_expression expression;
};

/* The CFA is the caller's stack pointer. Registers without a rule keep their values. */
struct frame_rule {
	struct frame_expression cfa;
	const struct register_rule *registers;
	uint8_t count;
	bool outermost; /* the thread's first function */
	bool signal;	/* the caller was interrupted, and made no call */
};

/* From .eh_frame, or from @table. *@rule is NULL if it has none, and lives as long as @data. */
FALLIBLE frames_from_image(struct debug_data *data, const struct image *image, uint64_t address,
			   const struct frame_rule **rule);
FALLIBLE frames_from_table(struct debug_data *data, Dwarf_CFI *table, unsigned machine,
			   uint64_t address, const struct frame_rule **rule);

const struct register_rule *frame_rule_for(const struct frame_rule *rule, unsigned number);
