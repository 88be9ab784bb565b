/* What a rotation has seen of one row, and the estimates that follow. It makes no system call. */
#pragma once

#include "engine/interference.h"
#include "stats/slices.h"

/* How our turns met the threads that are counted: one turn, or the sum of many. */
struct disturbance {
	double interruptions[PLACEMENTS];
	double guessed; /* those of them in slices that a thread ran for only a part of */
	double stolen_time, stolen_wall_time; /* at most */
};

void disturbance_add(struct disturbance *sum, const struct disturbance *more, double share);

/* Takes what the turns added off a clock or a count of switches. */
void disturbance_correct(const struct disturbance *disturbance,
			 const struct interference *interference, enum usage_field field,
			 struct reading *reading);

struct ledger_entry {
	struct slice_series series;
	double count;	/* in the slice that is being entered */
	size_t member;	/* one of the plan's that counts it */
	unsigned kinds; /* of core: a bit for each that can count it */
	bool had_gaps;
};

/* What one kind of core has done in the slice that is being entered. */
struct ledger_kind {
	const struct pmu *pmu;
	double time, work;
};

struct ledger {
	const struct plan *plan;
	const struct interference *interference;
	struct ledger_entry *entries; /* for each event */
	struct ledger_kind kinds[PACKING_PMU_MAX];
	size_t kind_count;
	double time;	 /* of the slice that is being entered */
	double all_time; /* of all slices */
	struct disturbance disturbance;
};

FALLIBLE ledger_new(struct arena *arena, const struct plan *plan,
		    const struct interference *interference, struct ledger **ledger);
void ledger_clear(struct ledger *ledger);

/* A slice is entered bank by bank, with what @pass has counted since the snapshot @from. */
void ledger_enter(struct ledger *ledger, const struct bank *bank, int pass,
		  const struct tally *from);
void ledger_close_slice(struct ledger *ledger, int pass);

/* Puts an estimate in the place of a count that took turns, and corrects one that they disturbed.
 */
void ledger_correct(const struct ledger *ledger, size_t index, const struct account *account,
		    uint64_t watched, struct reading *reading);
