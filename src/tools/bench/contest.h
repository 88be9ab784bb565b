/* Runs commands against each other, in rounds of random order, until there is a verdict. */
#pragma once

#include "count/engine/series.h"
#include "count/engine/simulation.h"
#include "tools/bench/schedule.h"
#include "tools/bench/tap.h"
#include "tools/bench/verdict.h"

enum hook {
	HOOK_SETUP,
	HOOK_PREPARE,
	HOOK_CONCLUDE,
	HOOK_CLEANUP,
	HOOKS
};

/* How a contender is run. */
struct entry {
	char *const **argv;	   /* for each phase */
	char *const *hooks[HOOKS]; /* or NULL */
	const char **files;	   /* for each metric that is a file's size */
};

/* Where a metric's values come from. */
struct gauge {
	enum {
		GAUGE_EVENT,
		GAUGE_FILE,
		GAUGE_OUTPUT,
		GAUGE_FORMULA,
	} kind;
	size_t event;
	size_t phase; /* 0, or a further run of the command with other arguments */
	struct tap *tap;
	size_t formula;
};

struct contest {
	struct trials *trials; /* has its metrics and contenders, and gets the rounds */
	const struct baseline *baseline;
	const struct entry *entries;
	const struct gauge *gauges;
	size_t phases;
	const struct event_list *events;
	struct series_setup series;    /* but for its commands */
	struct simulation *simulation; /* in place of the plan's counters, or NULL */

	struct schedule schedule; /* with a fixed number of rounds, there is one look */
	bool ignores_failure;

	/* Or NULL. Memory that is taken before this would show in the commands' peaks. */
	struct tally_error *(*on_ready)(void *owner);
	/* Gives each formula's value from a reading for each event, once all passes have run. */
	struct tally_error *(*compute)(void *owner, const struct binding_inputs *inputs,
				       struct reading *values);
	size_t formula_count;
	void *owner;
};

struct contest_outcome {
	double risk_share; /* of the look at which it ended, for verdicts_find() */
	int interrupted_by;
	bool command_failed; /* the error is a command's or a hook's */
	bool many_processes;
	size_t failures; /* that were ignored */
};

/* After an error, the trials still have every round that was completed. */
FALLIBLE contest_run(const struct contest *contest, const struct supervisor *supervisor,
		     struct contest_outcome *outcome);

/* Whether the contenders' setups differ, so that each is done again before every turn. */
bool contest_sets_up_each_turn(const struct contest *contest);
