#include "binary/code/tables.h"

#include "binary/symbols/module.h"

/* How many instructions back something is looked for. Addresses are hoisted out of loops. */
enum {
	NEAR = 12,
	FAR = 400,
};

static bool is_single(register_set set)
{
	return set && !(set & (set - 1));
}

/* The last instruction before @at, in the order of addresses, that writes @number; or NULL. */
static const struct instruction *writer(const struct body *body, const struct instruction *at,
					unsigned number, unsigned reach)
{
	while (at > body->instructions && reach--) {
		at--;
		/* What an epilogue restores is not what the code after it sees. */
		bool restores = at->traits & TRAIT_UNWINDS ||
				(at->traits & TRAIT_PAIR && at->memory.base == REGISTER_STACK);
		if (at->writes & register_bit(number) && !restores)
			return at;
	}
	return NULL;
}

static bool constant_in(const struct body *body, const struct instruction *at, unsigned number,
			uint64_t *value)
{
	*value = 0;
	for (int steps = 0; number && steps < 3; steps++) {
		at = writer(body, at, number, FAR);
		if (!at || !(at->traits & TRAIT_OFFSET))
			return false;
		*value += (uint64_t)at->constant;
		register_set reads = at->reads;
		number = register_take(&reads);
	}
	return !number;
}

static uint32_t bound_before(const struct body *body, const struct instruction *at)
{
	bool guarded = false;
	for (int reach = NEAR; at > body->instructions && reach--;) {
		at--;
		if (at->branch == BRANCH_CONDITIONAL && !guarded)
			guarded = true;
		else if (at->branch)
			return 0;
		else if (guarded && at->writes & register_bit(REGISTER_FLAGS))
			return at->traits & TRAIT_COMPARES && at->constant > -0x10000 &&
					       at->constant < 0x10000
				       ? (uint32_t)llabs(at->constant) + 1
				       : 0;
	}
	return 0;
}

static bool read_by(const struct body *body, const struct instruction *load,
		    struct jump_table *table)
{
	if (!load || !(load->traits & TRAIT_LOAD) || !load->memory.index || !load->memory.size ||
	    load->memory.size > 8)
		return false;
	/* Unoptimised code scales the index itself, and has it where the base would be. */
	if (!constant_in(body, load, load->memory.base, &table->address) &&
	    (load->memory.scale != 1 ||
	     !constant_in(body, load, load->memory.index, &table->address)))
		return false;
	table->address += (uint64_t)load->memory.displacement;
	table->entry_size = load->memory.size;
	table->is_signed |= load->traits & TRAIT_SIGNED || load->memory.size == 4;
	table->count = bound_before(body, load);
	return true;
}

/* The load that gives @number its value, which may be widened on the way. */
static const struct instruction *loader(const struct body *body, const struct instruction *at,
					unsigned number)
{
	at = writer(body, at, number, NEAR);
	if (!at || at->traits & (TRAIT_LOAD | TRAIT_OFFSET) || !is_single(at->reads))
		return at;
	register_set reads = at->reads;
	return writer(body, at, register_take(&reads), NEAR);
}

static bool added_by(const struct body *body, const struct instruction *sum,
		     struct jump_table *table)
{
	register_set reads = sum->reads;
	unsigned terms[] = { register_take(&reads), register_take(&reads) };
	for (size_t i = 0; terms[1] && i < COUNT_OF(terms); i++) {
		*table = (struct jump_table){ .shift = sum->constant & 7,
					      .is_signed = sum->traits & TRAIT_SIGNED };
		if (constant_in(body, sum, terms[i], &table->origin) &&
		    read_by(body, loader(body, sum, terms[!i]), table))
			return true;
	}
	return false;
}

bool table_of_jump(const struct body *body, uint32_t jump, struct jump_table *table)
{
	const struct instruction *at = &body->instructions[jump];
	register_set reads = at->reads;
	if (!(at->traits & TRAIT_LOAD))
		at = writer(body, at, register_take(&reads), NEAR);
	*table = (struct jump_table){ 0 };
	return at && (at->traits & TRAIT_LOAD ? read_by : added_by)(body, at, table);
}

uint32_t table_target(const struct jump_table *table, uint32_t entry, const struct body *body,
		      const struct module *module)
{
	size_t size;
	const uint8_t *bytes =
		module_bytes(module, table->address + (uint64_t)entry * table->entry_size, &size);
	if (size < table->entry_size)
		return NOWHERE;
	uint64_t value = table->is_signed && bytes[table->entry_size - 1] & 0x80 ? UINT64_MAX : 0;
	for (size_t i = table->entry_size; i--;)
		value = value << 8 | bytes[i];
	return body_index(body, table->origin + (value << table->shift));
}

bool jump_leaves(const struct body *body, uint32_t jump)
{
	const struct instruction *at = &body->instructions[jump];
	if (at->traits & TRAIT_LOAD && !at->memory.index)
		return true;
	for (int reach = NEAR; at > body->instructions && reach-- && !at[-1].branch;)
		if ((--at)->traits & TRAIT_UNWINDS)
			return true;
	return false;
}
