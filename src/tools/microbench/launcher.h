/* Runs compilers and micro-benchmarks on one CPU, and keeps what they print. */
#pragma once

#include "count/engine/experiment.h"
#include "host/storage/scratch.h"
#include "tools/common/endings.h"

/* One that is zeroed but for @ending can be moved, or freed. */
struct launcher {
	struct ending *ending; /* gets an interrupt, or the status of a program that fails */
	struct arena arena;
	struct supervisor supervisor;
	struct cpus allowed;	      /* before the first move */
	struct scratch_folder folder; /* in which a program was built */
};

/* Moves this process to @cpu, until launcher_free(). */
FALLIBLE launcher_move(struct launcher *launcher, int cpu);
void launcher_free(struct launcher *launcher);

/*
 * Runs @experiment, whose command goes uncounted if it has no plan. *@complaint is what the command
 * printed if it failed, and otherwise NULL. An interrupt is an error.
 */
FALLIBLE launcher_run(struct launcher *launcher, const struct experiment *experiment,
		      struct outcome *outcome, const char **complaint);
