/* Building kernels, and counting an iteration of one. */
#pragma once

#include "cli/common/command.h"
#include "count/engine/experiment.h"
#include "host/storage/scratch.h"
#include "report/report.h"
#include "tools/microbench/builtin.h"

/* A program that takes a number of iterations. */
struct loop_program {
	const char *name; /* for people */
	string_vec command;
	struct reckoning reckoning;
	const char *doubt; /* as in struct kernel */
	uint64_t memory;   /* if not 0, its second argument */
	const struct builtin *builtin;
	bool is_foreign; /* perftally did not write it */
};

/* A zeroed microbenchmark can be freed. */
struct microbench {
	struct machine *machine;
	int cpu;
	bool simulates;
	uint64_t iterations; /* of the longer run; 0 for as many as take @duration */
	uint64_t duration, rounds;
	struct ending *ending; /* gets an interrupt, or the status of a program that fails */

	struct arena arena;
	struct supervisor supervisor;
	struct cpus allowed;	      /* before the microbenchmark, once it has begun */
	struct scratch_folder folder; /* in which a kernel was built */
};

/* The difference between two runs, for each innermost iteration. A zeroed one can be freed. */
struct yield {
	struct arena arena;
	struct event_list events; /* the caller's choice */
	struct reading *counts, time;
	uint64_t shorter, longer;
	struct computed computed;
};

/* Moves this process to the CPU, until microbench_free(). */
FALLIBLE microbench_begin(struct microbench *microbench);
void microbench_free(struct microbench *microbench);

/* Runs @argv uncounted, or @experiment if that is not NULL, and keeps what it says if it fails. */
FALLIBLE microbench_run(struct microbench *microbench, char *const *argv,
			const struct experiment *experiment, struct outcome *outcome,
			const char **said);

/* Runs nothing, and leaves @yield->longer 0, if it @needs_events and none can be counted. */
FALLIBLE microbench_measure(struct microbench *microbench, const struct loop_program *loop,
			    bool needs_events, struct yield *yield);
void yield_free(struct yield *yield);

FALLIBLE loop_program_build(struct microbench *microbench, const struct kernel *kernel,
			    struct loop_program *loop);
FALLIBLE loop_program_of_program(struct microbench *microbench, const char *name,
				 struct loop_program *loop);

/* With a @memory of 0, that is sized by the caches; TALLY_ERROR_UNSUPPORTED if it cannot be. */
FALLIBLE loop_program_of_builtin(struct microbench *microbench, const struct builtin *builtin,
				 uint64_t memory, struct loop_program *loop);
FALLIBLE builtin_memory(const struct builtin *builtin, int cpu, uint64_t *bytes);

/* Is a built-in kernel's program. @argv starts with its name. */
FALLIBLE builtin_execute(int argc, char **argv, struct ending *ending);

struct expected {
	long double computed; /* or 0 */
	double low, high;     /* @high is 0 if nothing is expected */
};

/* Of the event with this generic name. */
struct expected yield_expected(const struct yield *yield, const struct loop_program *loop,
			       const char *meaning);
bool expected_holds(const struct expected *expected, const struct reading *reading);
struct cell cell_expected(struct report *report, const struct expected *expected);
struct cell cell_reading(const struct reading *reading);

/* A note on why @reading is not exact, unless the report has it. */
void note_reason(struct report *report, const struct reading *reading);

void yield_report(struct report *report, const struct microbench *microbench,
		  const struct loop_program *loop, const struct yield *yield);
void builtins_report(struct report *report, int cpu);
