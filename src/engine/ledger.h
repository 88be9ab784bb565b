/* What a rotation has seen, and the estimates that follow from it. It makes no system call. */
#pragma once

#include "engine/experiment.h"
#include "engine/interference.h"
#include "stats/slices.h"

struct ledger_entry {
	struct slice_series series;
	double count;	     /* in the slice that is being entered */
	double interference; /* what our turns added to it */
};

struct ledger {
	const struct plan *plan;
	const struct interference *interference;
	struct ledger_entry *entries; /* for each event */
	double time, work;	      /* of the slice that is being entered */
	double all_time;	      /* of all slices */
	double interruptions[PLACEMENTS];
	double stolen_time, stolen_wall_time; /* at most */
};

/* How the turn that ended a slice met the threads that are counted. */
struct encounter {
	double threads[PLACEMENTS]; /* how many were running, on average */
	double duration;	    /* of our work for the turn */
};

FALLIBLE ledger_start(struct ledger *ledger, struct arena *arena, const struct plan *plan,
		      const struct interference *interference);

/* A slice is entered bank by bank, with what pass @pass counted between two snapshots. */
void ledger_enter(struct ledger *ledger, const struct bank *bank, int pass,
		  const struct tally *from);
void ledger_close_slice(struct ledger *ledger, int pass, const struct encounter *encounter);

/* @uncertainty is the share of the interference that may be wrong. */
void ledger_correct(const struct ledger *ledger, const struct account *accounts, uint64_t watched,
		    double uncertainty, struct result *counts, struct result *usage);
