#include "count/plan/bin.h"

unsigned extra_register_count(enum extra_register extra)
{
	return extra == EXTRA_OFFCORE ? 2 : 1;
}

/* Bipartite matching: takes a free counter, or moves an event that has another choice. */
static bool seat(struct bin *bin, uint64_t wanted, uint64_t *visited)
{
	uint64_t vacant = wanted & ~bin->taken;
	int counter = -1;
	if (vacant) {
		/* The highest: fixed counters first, and the low ones are the most sought. */
		counter = 63 - __builtin_clzll(vacant);
		bin->taken |= UINT64_C(1) << counter;
	}
	while (counter < 0) {
		uint64_t untried = wanted & ~*visited;
		if (!untried)
			return false;
		int candidate = __builtin_ctzll(untried);
		*visited |= UINT64_C(1) << candidate;
		if (seat(bin, bin->wanted[candidate], visited))
			counter = candidate;
	}
	bin->wanted[counter] = wanted;
	return true;
}

static bool take_counter(struct bin *bin, uint64_t counters)
{
	uint64_t visited = bin->saturated;
	return seat(bin, counters & bin->usable, &visited);
}

void bin_start(struct bin *bin, const struct supply *supply)
{
	*bin = (struct bin){ .usable = supply->counters };
	for (enum extra_register extra = 0; extra < EXTRA_KINDS; extra++)
		bin->extras_usable[extra] = (uint8_t)extra_register_count(extra);
	bin->extras_usable[EXTRA_OFFCORE] -= supply->held_offcore;
	for (unsigned i = 0; i < supply->held; i++)
		take_counter(bin, GENERAL_COUNTERS);
	bin->unheld = (uint8_t)__builtin_popcountll(bin->usable & ~bin->taken & GENERAL_COUNTERS);
}

static bool take_extra(struct bin *bin, enum extra_register extra, uint64_t value)
{
	uint8_t *used = &bin->extras_used[extra];
	for (unsigned i = 0; i < *used; i++)
		if (bin->extra_values[extra][i] == value)
			return true;
	if (*used == bin->extras_usable[extra])
		return false;
	bin->extra_values[extra][(*used)++] = value;
	return true;
}

bool bin_add(struct bin *bin, const struct demand *demand)
{
	if (!demand->counters)
		return true;
	for (unsigned i = 1 + demand->pair; demand->sole && i < bin->unheld; i++)
		if (!take_counter(bin, GENERAL_COUNTERS))
			return false;
	return (!demand->extra || take_extra(bin, demand->extra, demand->extra_value)) &&
	       take_counter(bin, demand->counters) &&
	       (!demand->pair || take_counter(bin, demand->counters));
}

void bin_settle(struct bin *bin)
{
	uint64_t reachable = bin->usable & ~bin->taken;
	for (uint64_t before = 0; reachable != before;) {
		before = reachable;
		for (uint64_t rest = bin->taken & ~reachable; rest; rest &= rest - 1)
			if (bin->wanted[__builtin_ctzll(rest)] & reachable)
				reachable |= rest & -rest;
	}
	bin->saturated = bin->usable & ~reachable;
}
