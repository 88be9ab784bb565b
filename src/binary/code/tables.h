/* The tables that switch statements and computed gotos jump through. */
#pragma once

#include "binary/code/body.h"

/* A target is @origin plus an entry that is shifted left. */
struct jump_table {
	uint64_t address, origin;
	uint32_t count; /* of entries, or 0 if no comparison bounds them */
	uint8_t entry_size, shift;
	bool is_signed;
};

/* The table of the indirect jump with the index @jump, if the code before it shows one. */
bool table_of_jump(const struct body *body, uint32_t jump, struct jump_table *table);

/* The index of the instruction that an entry leads to, or NOWHERE. */
uint32_t table_target(const struct jump_table *table, uint32_t entry, const struct body *body,
		      const struct module *module);

/* Whether the indirect jump with the index @jump looks like a call of another function. */
bool jump_leaves(const struct body *body, uint32_t jump);
