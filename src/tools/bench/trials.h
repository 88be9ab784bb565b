/* The measurements of a comparison: a value for each round, command and metric. */
#pragma once

#include "base/reading.h"
#include "host/machine/machine.h"

enum {
	METRICS_MAX = 256,
};

enum metric_kind {
	METRIC_TIME,	   /* of a clock */
	METRIC_VARIABLE,   /* follows the machine's mood as time does: cycles, misses, switches */
	METRIC_REPEATABLE, /* follows the work alone: instructions, faults, sizes */
};

/* Which way is better. */
enum direction {
	DIRECTION_LOWER,
	DIRECTION_HIGHER,
	DIRECTION_UNKNOWN,
};

/* In the top-down tree. */
struct tree_place {
	const char *name, *parent, *pmu; /* the last two may be NULL */
	unsigned level;
};

struct measure {
	const char *name, *unit;
	const char *scope; /* how it was measured; results of different scopes do not compare */
	enum metric_kind kind;
	double resolution; /* the least step in its values */
	double margin;	   /* in percent: a change inside it is none to speak of */
	double gate;	   /* in percent, if gated */
	bool gated;
	bool by_ticks;	/* estimated at best, from timer ticks that are its resolution apart */
	bool in_points; /* a share: its changes, margin and gate are in percentage points */
	enum direction direction;
	bool is_custom;		/* a file's size, or from the output */
	const char *aliases[2]; /* by which it may have been asked for, or NULL */
	struct tree_place node; /* if it is in points */

	enum tally_status status; /* the worst of its values' */
	struct reason reason;
	bool only_approximate; /* as all of its values are that are not exact */
};

struct contender {
	const char *name;
	const char *line; /* the command, as typed but for its parameters */
	string_vec parameter_values;
	size_t typed; /* which of the typed commands it was made from */
};

/* One command's part of a round. */
struct trial {
	double *values;	 /* for each metric; NaN where there is none */
	size_t position; /* in the round's order */
	int exit_status; /* 128 + n for a signal */
	bool signalled;
	double started; /* seconds from the first round's start */
};

/* What must be the same for results to compare. */
struct machine_identity {
	const char *architecture, *cpu, *kernel;
	unsigned cpu_count;
};

/* A zeroed one is empty. */
struct trials {
	struct arena arena;
	VEC(struct measure) metrics;
	VEC(struct contender) contenders; /* without a baseline, the first is the reference */
	string_vec parameter_names;
	VEC(struct trial *) rounds; /* each has a trial for each contender */
	size_t primary;		    /* a metric */
	double seconds;		    /* that the rounds took */
	uint64_t seed;
	struct machine_identity machine;
	const char *tuned; /* the settings of --tune; may be empty */
};

/* What a saved run has beside the values of its metrics, whose names must differ from these. */
#define TRIAL_KEYS                                                                                 \
	{                                                                                          \
		"round", "command", "position", "started", "exit_status"                           \
	}

/* Whether its values are as good as they come, so that verdicts can rest on them. */
static inline bool metric_is_sound(const struct measure *metric)
{
	return metric->status == TALLY_SIMULATED ||
	       metric->status <= (metric->by_ticks || metric->only_approximate ? TALLY_ESTIMATED
									       : TALLY_EXACT);
}

FALLIBLE trials_identify_machine(struct trials *trials, struct machine *machine);
void trials_free(struct trials *trials);

/* The index of the metric of that name, or SIZE_MAX. */
size_t trials_find_metric(const struct trials *trials, const char *name);

/* Fills @values, which has room for every round, with those that are there. Gives their number. */
size_t trials_values(const struct trials *trials, size_t contender, size_t metric, double *values);
