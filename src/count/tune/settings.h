/* What can be tuned, and which files that takes on this machine. Nothing here writes. */
#pragma once

#include "count/tune/knob.h"

/* A zeroed one is ready once it has the first two. */
struct tweaks {
	struct arena *arena;
	struct misread *misread;
	bool for_command;    /* so a means that affects only our children will do */
	struct cpus leaving; /* CPUs that go offline, and so need not fit other settings */

	VEC(struct knob_change) changes; /* in the order in which to make them */
};

/* Adds the changes for @value. TALLY_ERROR_UNSUPPORTED says that the machine lacks the setting. */
typedef struct tally_error *setting_planner(struct tweaks *tweaks, const char *value);
typedef struct tally_error *setting_reader(struct tweaks *tweaks, const char **value);

struct setting {
	char name[16];
	char values[24];    /* between bars; only examples, if it has a reader */
	char otherwise[12]; /* what it is when it is none of these */
	char subject[8];    /* for its claims, if that is not its name */
	setting_planner *plan;
	setting_reader *read; /* or NULL */
	bool gates; /* "off" hides or narrows other settings, so it is last, and "on" first */
};

/* In the order in which they are made. */
extern const struct setting tune_settings[];
extern const size_t tune_setting_count;

FALLIBLE setting_find(const char *name, const struct setting **setting);
FALLIBLE setting_check_value(const struct setting *setting, const char *value);

/* An error says why the setting cannot be shown, unless @misread has a failure. */
FALLIBLE setting_read(struct misread *misread, const struct setting *setting, struct arena *arena,
		      const char **value);

bool tweaks_change_something(const struct tweaks *tweaks);

/* For the planners. With no @value, the file is only put back at the end, if it is there. */
PRINTF_LIKE(3, 4)
FALLIBLE tweaks_add(struct tweaks *tweaks, const char *value, const char *format, ...);

setting_planner plan_smt, plan_e_cores, plan_other_sockets; /* cores.c */
setting_planner plan_turbo, plan_governor, plan_frequency;  /* frequency.c */
setting_reader read_governor, read_frequency;
setting_planner plan_prefetchers; /* prefetchers.c */
