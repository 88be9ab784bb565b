/* Runs commands against each other, in rounds of random order, until there is a verdict. */
#pragma once

#include "tools/bench/gauges.h"
#include "tools/bench/lineup.h"
#include "tools/bench/verdict.h"

struct contest {
	const struct bench_request *request;
	struct trials *trials; /* has its metrics and contenders, and gets the rounds */
	const struct supervisor *supervisor;
	struct lineup lineup;
	struct gauges gauges;

	/* From contest_run(). */
	const struct baseline *baseline; /* or NULL */
	double risk_share;		 /* of the look at which it ended, for verdicts_find() */
	int interrupted_by;
	bool command_failed; /* the error is a command's or a hook's */
	bool many_processes;
	size_t failures; /* that were ignored */

	/* While it runs. */
	const struct plan *plan;
	struct series series;
	struct tap_reader *readers;   /* for each phase */
	struct reading *counts;	      /* in this turn, for each event */
	double least_work, most_work; /* of its passes */
	struct work_by_kind *by_kind; /* for each of them */
	struct trial *round;	      /* that is under way */
	struct looks looks;
	bool counting; /* the warm-up is over, and the cleanup has not begun */
	size_t set_up; /* the contender whose setup is in force, or SIZE_MAX */
};

/* After an error, the trials still have every round that was completed. */
FALLIBLE contest_run(struct contest *contest);
