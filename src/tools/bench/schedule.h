/* Rounds in which each contender has one turn, in random order, so that drift favours none. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct progress {
	size_t rounds;			    /* that are complete */
	double seconds_spent, seconds_left; /* the latter at most; negative while unknown */
	bool warming_up;
};

/* Is told before each round, unless @tell is NULL. */
struct progress_listener {
	void (*tell)(void *state, struct progress progress);
	void *state;
};

struct schedule {
	uint64_t seed;
	uint64_t warm_ups, least_rounds, most_rounds;
	uint64_t budget; /* nanoseconds, after which no round begins but those that must; or 0 */
	struct progress_listener listener;
};

struct turn {
	size_t contender, position; /* the latter in the round's order */
	bool counts;		    /* it is no warm-up */
	double started;		    /* seconds from the start of the first round that counts */
	uint64_t seed;		    /* the round's, for whatever else is to vary by chance */
};

struct round_end {
	double seconds; /* of all the rounds that count */
	bool last;	/* by the schedule; set it to stop sooner */
};

struct contenders {
	size_t count;
	struct tally_error *(*take_turn)(void *owner, const struct turn *turn);
	/* After each round that counts and is complete. */
	struct tally_error *(*end_round)(void *owner, struct round_end *end);
	void *owner;
	const int *interrupted_by; /* once a turn has set it, nothing more is called */
};

/* An interrupt is an error only if it leaves no complete round. */
FALLIBLE schedule_run(const struct schedule *schedule, const struct contenders *contenders);
