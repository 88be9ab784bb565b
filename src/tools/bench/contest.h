/* Runs commands against each other, in rounds of random order, until there is a verdict. */
#pragma once

#include "tools/bench/gauges.h"
#include "tools/bench/lineup.h"
#include "tools/bench/saved.h"

struct contest {
	const struct bench_request *request;
	struct trials *trials; /* has its metrics and contenders, and gets the rounds */
	struct lineup lineup;
	struct gauges gauges;

	/* From contest_run(). */
	struct saved saved;
	const struct baseline *baseline; /* of those, or NULL */
	double risk_share;		 /* of the look at which it ended, for verdicts_find() */
	int interrupted_by;
	bool command_failed; /* the error is a command's or a hook's */
	bool many_processes;
	size_t failures; /* that were ignored */
};

/* After an error, the trials still have every round that was completed. */
FALLIBLE contest_run(struct contest *contest, const struct supervisor *supervisor);
