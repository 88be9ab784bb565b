/* Which commands to compare, in what, and for how long. docs/bench.md has the texts' syntax. */
#pragma once

#include "count/engine/series.h"
#include "count/metrics/request.h"
#include "count/tune/tuner.h"
#include "tools/bench/schedule.h"

enum hook {
	HOOK_SETUP,
	HOOK_PREPARE,
	HOOK_CONCLUDE,
	HOOK_CLEANUP,
	HOOKS
};

struct parameter {
	const char *name, *list; /* of values, between commas */
};

struct parameter_scan {
	const char *name; /* NULL for none */
	const char *least, *most, *step;
};

/* A metric of the user's own. */
struct custom_metric {
	enum {
		CUSTOM_FILE_SIZE,
		CUSTOM_SUM,
		CUSTOM_COUNT,
	} kind;
	const char *name, *source; /* a path, or a pattern */
	size_t phase;		   /* 0, or the further run that has it, from 1 */
};

struct bench_request {
	string_vec lines, names;
	const char *reference, *reference_name; /* a further line, which has no parameters */
	const char *baseline;			/* or else a file of saved results */
	VEC(struct parameter) parameters;
	struct parameter_scan scan;
	string_vec hooks[HOOKS]; /* none, one for all commands, or one for each */
	string_vec phases;	 /* the arguments of further runs */
	const char *shell;	 /* as for words_of_command() */

	string_vec events; /* lists of them; none for the usual ones */
	struct metric_request formulas;
	VEC(struct custom_metric) customs;
	bool cache, simulate;
	const char *primary; /* NULL for the first metric */
	string_vec margins, gates, directions;

	struct schedule schedule;   /* with a fixed number of rounds, there is one look */
	struct series_setup series; /* only its CPUs, input and output */
	const struct tuner *tuner;  /* that has been started */
	bool ignores_failure;
};

/* For a request that makes no sense. */
#define BENCH_MISUSE(...)                                                                          \
	error_advise(error_new(TALLY_ERROR_INVALID, __VA_ARGS__), "perftally bench --help")
