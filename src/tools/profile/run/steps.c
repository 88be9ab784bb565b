#include "tools/profile/run/steps.h"

#include <sys/param.h>

#include "host/sched.h"
#include "tools/doctor/doctor.h"
#include "tools/profile/run/counting.h"
#include "tools/profile/run/sampling.h"

/* Below these, an event cannot be what makes a program slow. Rates are a second of CPU time. */
enum {
	FEWEST_FAULTS = 2000,
	LOWEST_FAULT_RATE = 10000,
	SHORTEST_TIMELINE = 20, /* milliseconds */
};

/* What the user names is done whatever the counts say. */
static bool goes_by_counts(const struct profiler *profiler)
{
	return profiler->counts.known && !(profiler->request->named & STEP_BIT(profiler->current));
}

static const char *excuse_faults(const struct profiler *profiler)
{
	const struct run_cost *counts = &profiler->counts;
	return goes_by_counts(profiler) &&
			       counts->faults < MAX(FEWEST_FAULTS,
						    LOWEST_FAULT_RATE * counts->cpu_time / SECOND)
		       ? "there are too few page faults to matter"
		       : NULL;
}

static const char *excuse_timeline(const struct profiler *profiler)
{
	return goes_by_counts(profiler) &&
			       profiler->counts.wall_time < SHORTEST_TIMELINE * MILLISECOND
		       ? "the command is too short to have phases"
		       : NULL;
}

static const char *excuse_bottleneck(const struct profiler *profiler)
{
	return !profiler->bottleneck_event ? "the top-down tree names no event to sample"
	       : text_equal(profiler->bottleneck_event, "cycles") &&
			       profiler->yielded & STEP_BIT(STEP_SAMPLES)
		       ? "the bottleneck's event is cycles, which have been sampled"
		       : NULL;
}

static const char *excuse_code(const struct profiler *profiler)
{
	return profiler->samples.folder ? NULL : "the samples could not be read";
}

static struct tally_error *step_setup(struct profiler *profiler)
{
	AUTO(doctor_result_free) struct doctor_result result = { 0 };
	AUTO(report_free) struct report report = { 0 };
	TRY(doctor_examine(&result));
	doctor_add_findings(&report, &result.checkup, FORMAT_JSON);
	TRY(folder_save(profiler->folder->path, FOLDER_SETUP, &report, FORMAT_JSON));
	return profiler_take_results(profiler, FOLDER_SETUP, 0, 0);
}

const struct profile_step profile_steps[STEP_COUNT] = {
	[STEP_SAMPLES] = { "samples", "where the time goes, on the CPU and off it", .runs = 1,
			   check_sampling, .carry_out = step_samples },
	[STEP_BRANCHES] = { "branches", "branch records with those samples",
			    STEP_BIT(STEP_SAMPLES) | STEP_BIT(STEP_LOOPS),
			    .check = check_sampling },
	[STEP_ANNOTATE] = { "annotate", "the hottest functions, line by line",
			    STEP_BIT(STEP_SAMPLES), .excuse = excuse_code, step_annotate },
	[STEP_LOOPS] = { "loops", "the hottest loops", STEP_BIT(STEP_SAMPLES),
			 .excuse = excuse_code, step_loops },
	[STEP_COUNTS] = { "counts", "repeated counts", .runs = 1, .carry_out = step_counts },
	[STEP_TOPDOWN] = { "topdown", "the top-down drill", .runs = DRILL_RUNS, check_topdown,
			   .carry_out = step_topdown },
	[STEP_BOTTLENECK] = { "bottleneck", "samples of the bottleneck's own event",
			      STEP_BIT(STEP_TOPDOWN), 1, check_sampling, excuse_bottleneck,
			      step_sampling },
	[STEP_FAULTS] = { "faults", "where page faults happen", 0, 1, check_sampling, excuse_faults,
			  step_sampling },
	[STEP_SWITCHES] = { "switches", "where threads give up the CPU most often", 0, 1,
			    check_sampling, .carry_out = step_sampling },
	[STEP_LOADS] = { "loads", "the latency of loads", .runs = 1, check_sampling,
			 .carry_out = step_sampling },
	[STEP_TIMELINE] = { "timeline", "counts over time", .runs = 1, .excuse = excuse_timeline,
			    step_timeline },
	[STEP_SYSTEM] = { "system", "counts of the whole system", .runs = 1, check_system,
			  .carry_out = step_system },
	[STEP_SETUP] = { "setup", "the machine's set-up", .carry_out = step_setup },
};
