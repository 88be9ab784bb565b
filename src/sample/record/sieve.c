#include "sample/record/sieve.h"

bool sieve_follow(struct cpu_ring *ring, const struct perf_event_header *record)
{
	bool is_switch = record->type == PERF_RECORD_SWITCH;
	if (record->type == PERF_RECORD_EXIT ||
	    (is_switch && record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		ring->occupant = OCCUPANT_STRANGER;
	else if (is_switch ||
		 (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
		ring->occupant = OCCUPANT_TARGET;
	else if (record->type == PERF_RECORD_LOST)
		ring->occupant = OCCUPANT_UNTOLD;
	return !is_switch;
}

bool sieve_passes(const struct taps *taps, const struct cpu_ring *ring, const struct sample *sample)
{
	if (ring->occupant != OCCUPANT_UNTOLD)
		return ring->occupant == OCCUPANT_TARGET;
	/* Until the next switch, only the threads that we attached to are known. */
	VEC_EACH(tap, &taps->all)
		if (tap->kind == TAP_TRACKER && tap->tid == sample->tid)
			return true;
	return false;
}
