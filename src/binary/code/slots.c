/*
 * An iteration is run on made-up values. A register that the loop never writes gets an arbitrary
 * one, constants are added to it, and a load from a place that the loop never writes gives another.
 * Everything else varies. Addresses that come out equal are the same place.
 */
#include "binary/code/slots.h"

#include <elf.h>

#include "base/lookup.h"

struct value {
	uint64_t number;
	bool fixed;
};

struct run {
	struct value registers[REGISTER_COUNT];
	VEC(uint64_t) stored; /* addresses, ascending */
	struct value *addresses;
};

static register_set registers_from(unsigned first, unsigned count)
{
	return (((register_set)1 << count) - 1) << first;
}

register_set instruction_clobbers(const struct instruction *instruction, unsigned machine)
{
	if (!instruction_calls(instruction) && instruction->branch != BRANCH_SYSTEM_CALL)
		return instruction->writes |
		       register_bit(instruction->traits & TRAIT_WRITEBACK ? instruction->memory.base
									  : REGISTER_NONE);
	register_set kept = machine == EM_X86_64 ? register_bit(REGISTER_GENERAL + 3) |
							   register_bit(REGISTER_GENERAL + 5) |
							   registers_from(REGISTER_GENERAL + 12, 4)
						 : registers_from(REGISTER_GENERAL + 19, 11) |
							   registers_from(REGISTER_VECTOR + 8, 8);
	return registers_from(REGISTER_GENERAL, REGISTER_THREAD - REGISTER_GENERAL) & ~kept &
	       ~register_bit(REGISTER_STACK);
}

static uint64_t scrambled(uint64_t seed)
{
	seed = (seed + 1) * 0x9e3779b97f4a7c15;
	return (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9;
}

static int by_number(const void *a, const void *b)
{
	return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint32_t slot_at(const struct run *run, struct value address, unsigned offset)
{
	address.number += offset;
	if (!address.fixed || !run->stored.count)
		return NOWHERE;
	const uint64_t *found = bsearch(&address.number, run->stored.items, run->stored.count,
					sizeof(*found), by_number);
	return found ? (uint32_t)(found - run->stored.items) : NOWHERE;
}

static struct value address_of(const struct run *run, const struct instruction *at)
{
	const struct memory_operand *memory = &at->memory;
	struct value base = run->registers[memory->base], index = run->registers[memory->index];
	/* push and pop name no address. */
	bool named = memory->base || memory->index || memory->displacement;
	return (struct value){ base.number + index.number * memory->scale + memory->displacement,
			       named && base.fixed && index.fixed };
}

static struct value result_of(const struct run *run, const struct instruction *at,
			      struct value address)
{
	if (at->branch || at->traits & (TRAIT_OPAQUE | TRAIT_PAIR | TRAIT_WRITEBACK))
		return (struct value){ 0 };
	bool copies = at->operation == OPERATION_MOVE;
	if (at->traits & TRAIT_LOAD)
		return (struct value){ scrambled(address.number),
				       copies && !at->reads && address.fixed &&
					       slot_at(run, address, 0) == NOWHERE };
	register_set reads = at->reads;
	struct value value = run->registers[register_take(&reads)];
	value.number += (uint64_t)at->constant;
	value.fixed &= !reads && (copies || at->traits & TRAIT_OFFSET);
	return value;
}

static void run_iteration(struct run *run, unsigned machine, const instruction_path *path)
{
	register_set written = 0;
	VEC_EACH(at, path)
		written |= instruction_clobbers(*at, machine);
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		run->registers[i] =
			(struct value){ i ? scrambled(i) : 0,
					i == REGISTER_STACK || !(written & register_bit(i)) };
	for (size_t i = 0; i < path->count; i++) {
		const struct instruction *at = path->items[i];
		run->addresses[i] = address_of(run, at);
		struct value result = result_of(run, at, run->addresses[i]);
		register_set writes = instruction_clobbers(at, machine);
		for (unsigned number; (number = register_take(&writes));)
			run->registers[number] = result;
	}
}

/* Here every value counts as fixed: one that cannot be derived is a new arbitrary one. */
static void step_registers(struct run *run, unsigned machine, const struct instruction *at,
			   struct value address, uint64_t *seed)
{
	struct value result = result_of(run, at, address), base = run->registers[at->memory.base];
	register_set writes = instruction_clobbers(at, machine);
	for (unsigned number; (number = register_take(&writes));)
		run->registers[number] =
			result.fixed ? result : (struct value){ scrambled(++*seed), true };
	if (at->traits & TRAIT_WRITEBACK && at->constant)
		run->registers[at->memory.base].number = base.number + (uint64_t)at->constant;
}

static struct tally_error *find_feeders(struct slots *slots, struct run *run, unsigned machine,
					const instruction_path *path)
{
	AUTO(lookup_free) struct lookup stores = { 0 }; /* the latest step to write each address */
	uint64_t seed = REGISTER_COUNT;
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		run->registers[i] = (struct value){ i ? scrambled(i) : 0, true };
	for (size_t step = 0; step < 2 * path->count; step++) {
		size_t position = step % path->count;
		const struct instruction *at = path->items[position];
		struct value address = address_of(run, at);
		bool is_element = address.fixed && slots->of[position][0] == NOWHERE &&
				  !at->branch && !(at->traits & (TRAIT_PAIR | TRAIT_OPAQUE));
		uint32_t store = is_element && at->traits & TRAIT_LOAD
					 ? lookup_find(&stores, address.number, 0)
					 : NO_INDEX;
		slots->feeders[position] = store != NO_INDEX && step - store <= path->count
						   ? store % path->count
						   : NOWHERE;
		if (is_element && at->traits & TRAIT_STORE)
			TRY_ALLOC(lookup_set(&stores, address.number, 0, step));
		step_registers(run, machine, at, address, &seed);
	}
	return NULL;
}

struct tally_error *slots_find(struct slots *slots, struct arena *arena, unsigned machine,
			       const instruction_path *path)
{
	struct run run = { 0 };
	TRY_ALLOC(ARENA_NEW(arena, run.addresses, path->count) &&
		  ARENA_NEW(arena, slots->of, path->count) &&
		  ARENA_NEW(arena, slots->feeders, path->count));

	/* The first run takes every load for fixed, and finds the stores that show which are not.
	 */
	run_iteration(&run, machine, path);
	for (size_t i = 0; i < path->count; i++) {
		const struct instruction *at = path->items[i];
		if (!(at->traits & TRAIT_STORE) || !run.addresses[i].fixed)
			continue;
		TRY_ALLOC(VEC_PUSH(arena, &run.stored, run.addresses[i].number));
		if (at->traits & TRAIT_PAIR)
			TRY_ALLOC(VEC_PUSH(arena, &run.stored,
					   run.addresses[i].number + at->memory.size));
	}
	VEC_SORT(&run.stored, by_number);
	run_iteration(&run, machine, path);

	slots->count = run.stored.count;
	for (size_t i = 0; i < path->count; i++) {
		slots->of[i][0] = slot_at(&run, run.addresses[i], 0);
		slots->of[i][1] = slot_at(&run, run.addresses[i], path->items[i]->memory.size);
	}
	return find_feeders(slots, &run, machine, path);
}
