/* One PMU during one pass: which events it can hold at once. */
#pragma once

#include "count/plan/problem.h"

struct bin {
	uint64_t usable, taken;
	uint64_t saturated; /* counters that no reshuffle can free */
	uint64_t extra_values[EXTRA_KINDS][2];
	uint8_t extras_used[EXTRA_KINDS], extras_usable[EXTRA_KINDS];
	uint8_t unheld;	     /* general counters */
	uint64_t wanted[64]; /* by the event that has each taken counter */
};

unsigned extra_register_count(enum extra_register extra);

void bin_start(struct bin *bin, const struct supply *supply);

/* After a refusal, @bin may hold a part of @demand. */
bool bin_add(struct bin *bin, const struct demand *demand);

/* True only if bin_add() would refuse. Quick, and changes nothing. */
static inline bool bin_surely_refuses(const struct bin *bin, const struct demand *demand)
{
	enum extra_register extra = demand->extra;
	if (!demand->counters)
		return false;
	return !(demand->counters & bin->usable & ~bin->saturated) ||
	       (extra && bin->extras_used[extra] == bin->extras_usable[extra] &&
		bin->extra_values[extra][0] != demand->extra_value &&
		bin->extra_values[extra][1] != demand->extra_value);
}

/* Notes which counters are out of reach, for bin_surely_refuses(). */
void bin_settle(struct bin *bin);
