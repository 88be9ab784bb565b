/* Counts every CPU and some cgroups, round after round, whatever happens to them. */
#pragma once

#include "tools/export/roster.h"

struct watch_request {
	string_vec events;	 /* lists of them, in perf's syntax */
	string_vec cgroups;	 /* with wildcards */
	const struct cpus *cpus; /* NULL for all; they need not be online */
	uint64_t interval;	 /* between rounds, in nanoseconds */
	uint64_t most_cgroups;
	uint64_t ration; /* of general counters, for a CPU and for each cgroup on it */
	bool pinned;

	/* Gets, and frees, what has gone wrong without ending the watch. */
	void (*complain)(struct tally_error *error);
};

/* What is kept of an event from one plan to the next. */
struct watched_event {
	const char *name, *unit;
	bool level;
};

/* A zeroed one can be freed. */
struct watch {
	struct arena arena;
	const struct watch_request *request;
	const struct supervisor *supervisor;
	VEC(struct watched_event) events;
	VEC(struct totals) cpus; /* by their numbers */
	struct roster roster;
	uint64_t rounds, replans;
	uint64_t round_length; /* of the latest */

	struct deployment *deployment; /* NULL while counting cannot be started again */
	struct monitor *monitor;       /* of the CPUs; likewise */
	uint64_t round_began, turn_at, random;
	unsigned starved_rounds, patience;
	bool scan_failed, was_full;
};

FALLIBLE watch_start(struct watch *watch, const struct watch_request *request,
		     const struct supervisor *supervisor);
void watch_free(struct watch *watch);

/* Gives the counters to the next pass. It is due at @watch->turn_at, which may be NEVER. */
FALLIBLE watch_turn(struct watch *watch);

/* Brings the totals up to now. Unless it is the @last, it catches up with CPUs and cgroups. */
FALLIBLE watch_end_round(struct watch *watch, bool last);

/* For what may fail in every round for days: only the first of a run of failures is told. */
void watch_complain_once(const struct watch *watch, struct tally_error *error, bool *failed_before);
