/* How the drivers give out counters. Both ways are greedy, so they miss some seatings that exist.
 */
#include "chips.h"

static uint64_t lowest(uint64_t bits)
{
	return bits & -bits;
}

/* A fixed counter if one is vacant, or else the lowest general one, or an aligned pair. */
static uint64_t choose(const struct encoding *encoding, uint64_t taken)
{
	uint64_t vacant = encoding->counters & ~taken;
	if (vacant >> FIRST_FIXED)
		return lowest(vacant >> FIRST_FIXED << FIRST_FIXED);
	if (!encoding->pair)
		return lowest(vacant);
	return 3 * lowest(vacant & ~taken >> 1 & EVEN_COUNTERS);
}

/* Equal values share a register, and an offcore event that finds its own in use tries the twin. */
static bool registers_suffice(struct sim_event *const *events, size_t count)
{
	const struct encoding *users[REGISTER_KINDS] = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct encoding *encoding = &events[i]->encoding;
		int at = encoding->extra;
		if (!at)
			continue;
		if (users[at] && users[at]->extra_value != encoding->extra_value &&
		    at <= REGISTER_OFFCORE_1)
			at = REGISTER_OFFCORE_0 + REGISTER_OFFCORE_1 - at;
		if (users[at] && users[at]->extra_value != encoding->extra_value)
			return false;
		users[at] = encoding;
	}
	return true;
}

/* x86 seats everybody again, those with the fewest choices first. */
static bool seat_afresh(struct sim_event *const *events, size_t count, uint64_t *seats)
{
	int choices[SIM_SEATS];
	for (size_t i = 0; i < count; i++)
		choices[i] = __builtin_popcountll(events[i]->encoding.counters);
	uint64_t taken = 0;
	size_t done = 0;
	for (int weight = 0; done < count; weight++) {
		for (size_t i = 0; i < count; i++) {
			if (choices[i] != weight)
				continue;
			seats[i] = choose(&events[i]->encoding, taken);
			if (!seats[i])
				return false;
			taken |= seats[i];
			done++;
		}
	}
	return true;
}

/* Arm never moves an event that has a counter. */
static bool seat_in_order(struct sim_event *const *events, size_t count, size_t seated,
			  uint64_t *seats)
{
	uint64_t taken = 0;
	for (size_t i = 0; i < count; i++) {
		seats[i] = i < seated ? events[i]->seat : choose(&events[i]->encoding, taken);
		if (!seats[i])
			return false;
		taken |= seats[i];
	}
	return true;
}

bool seating_find(const struct sim_pmu *pmu, struct sim_event *const *events, size_t count,
		  size_t seated, uint64_t *seats)
{
	if (pmu->kind == KIND_CORE && chip_is_arm(pmu))
		return seat_in_order(events, count, seated, seats);
	return registers_suffice(events, count) && seat_afresh(events, count, seats);
}
