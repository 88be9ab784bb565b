/* What a rotation has seen of one row, and the estimates that follow. It makes no system call. */
#pragma once

#include "base/stats/slices.h"
#include "count/engine/interference.h"

/* How our turns met the threads that are counted: one turn, or the sum of many. */
struct disturbance {
	double interruptions[PLACEMENTS];
	double guessed;	    /* those of them in slices that a thread ran for only a part of */
	double switch_time; /* that threads on other CPUs were on during the turns */
	double stolen_time, stolen_wall_time; /* at most */
};

void disturbance_add(struct disturbance *sum, const struct disturbance *more, double share);

/* Takes what the turns added off a clock or a count of switches. */
void disturbance_correct(const struct disturbance *disturbance,
			 const struct interference *interference, enum usage_field field,
			 struct reading *reading);

/* A kind of core whose events take turns. Time on another says nothing of their rates on this. */
struct ledger_kind {
	const struct pmu *pmu;
	struct slice_log log;
	/*
	 * The slice that is being entered. The residents are read apart from it, by their own time.
	 */
	double time, resident_time;
	double *counts;
	double *resident_rates; /* the latest that are known */
	double skewed_time; /* by which their slices were clearly longer or shorter than the passes'
			     */
	size_t residents;   /* the first so many anchors */
};

struct ledger {
	const struct plan *plan;
	const struct interference *interference;
	struct ledger_kind kinds[PACKING_PMU_MAX];
	size_t kind_count;
	size_t *columns;     /* for each member: the place of its count in a slice */
	double time;	     /* of the slice that is being entered, on all kinds of core */
	double held_time;    /* beside that: the pass was on, and others had the counters */
	double spoiled_time; /* of the slices that had any, with it */
	double all_time, steady_time; /* of all slices; the part on kinds that take no turns */
	int only_pass; /* that has had a slice; PASS_NONE at first, PASS_EVERY after a second */
	struct disturbance disturbance;
};

FALLIBLE ledger_new(struct arena *arena, const struct plan *plan,
		    const struct interference *interference, struct ledger **ledger);
void ledger_clear(struct ledger *ledger);

/*
 * A slice is entered bank by bank, with what has been counted during @pass since the snapshot
 * @from. Gives the bank's time in it.
 */
double ledger_enter(struct ledger *ledger, const struct bank *bank, int pass,
		    const struct tally *from);
FALLIBLE ledger_close_slice(struct ledger *ledger, int pass);

/* What the slices say of one event, on all kinds of core where it took turns. */
struct ledger_entry {
	struct slice_estimate sampled; /* its times are those on the kinds where it had a slice */
	double blind_time;	       /* on the others */
	double skewed_time;	       /* of its kinds */
	double added;		       /* by the turns, had it counted on every kind */
	bool has_steady_part;
};

/* Gives an entry for each event. */
FALLIBLE ledger_estimate(const struct ledger *ledger, struct arena *arena,
			 struct ledger_entry **entries);

/* Puts an estimate in the place of a count that took turns, or corrects one that they disturbed. */
void ledger_correct(const struct ledger *ledger, size_t index, const struct ledger_entry *entry,
		    const struct account *account, uint64_t watched, struct reading *reading);
