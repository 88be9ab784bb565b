/* The steps of a profile: what each needs, and when it is worth a run. */
#include "cli/profile/profile.h"
#include "host/sched.h"

/* Below these, an event cannot be what makes a program slow. Rates are a second of CPU time. */
enum {
	FEWEST_FAULTS = 2000,
	LOWEST_FAULT_RATE = 10000,
	FEWEST_SWITCHES = 50,
	LOWEST_SWITCH_RATE = 1000,
	SHORTEST_TIMELINE = 20, /* milliseconds */
	SHORTEST_DOZE = 20,	/* the same */
};

/* What the user names is done whatever the counts say. */
static bool goes_by_counts(const struct profile_job *job)
{
	return job->counts.known && !(job->named & STEP_BIT(job->current));
}

static bool are_few(const struct profile_job *job, double count, double fewest, double rate)
{
	return goes_by_counts(job) &&
	       (count < fewest || count < rate * job->counts.cpu_time / SECOND);
}

static const char *excuse_faults(const struct profile_job *job)
{
	return are_few(job, job->counts.faults, FEWEST_FAULTS, LOWEST_FAULT_RATE)
		       ? "there are too few page faults to matter"
		       : NULL;
}

static const char *excuse_switches(const struct profile_job *job)
{
	const struct first_counts *counts = &job->counts;
	/* One long sleep is enough. Ending is a voluntary switch too. */
	bool dozes = counts->sleeps >= 1.5 && counts->switches < 2 * counts->sleeps &&
		     counts->wall_time > 2 * counts->cpu_time + SHORTEST_DOZE * MILLISECOND;
	return !dozes && are_few(job, counts->sleeps, FEWEST_SWITCHES, LOWEST_SWITCH_RATE)
		       ? "the command sleeps too seldom for that to matter"
		       : NULL;
}

static const char *excuse_timeline(const struct profile_job *job)
{
	return goes_by_counts(job) && job->counts.wall_time < SHORTEST_TIMELINE * MILLISECOND
		       ? "the command is too short to have phases"
		       : NULL;
}

static const char *excuse_bottleneck(const struct profile_job *job)
{
	return !job->bottleneck_event ? "the top-down tree names no event to sample"
	       : text_equal(job->bottleneck_event, "cycles") &&
			       job->yielded & STEP_BIT(STEP_SAMPLES)
		       ? "the bottleneck's event is cycles, which have been sampled"
		       : NULL;
}

static struct tally_error *read_samples(struct profile_job *job, const struct command *command,
					const char *name)
{
	const char *path;
	TRY(profile_path(job, FOLDER_SAMPLES, &path));
	return profile_call(job, command, name,
			    WORDS("--format=json", "--no-launcher", "-i", path, job->event_option));
}

static struct tally_error *step_annotate(struct profile_job *job)
{
	return read_samples(job, &annotate_command, FOLDER_ANNOTATION);
}

static struct tally_error *step_loops(struct profile_job *job)
{
	return read_samples(job, &loops_command, FOLDER_LOOPS);
}

static struct tally_error *step_setup(struct profile_job *job)
{
	TRY(profile_call(job, &doctor_command, FOLDER_SETUP, WORDS("--format=json")));
	return profile_take_results(job, FOLDER_SETUP, 0, 0);
}

const struct profile_step profile_steps[STEP_COUNT] = {
	[STEP_COUNTS] = { "counts", "repeated counts", .runs = 1, .carry_out = step_counts },
	[STEP_SAMPLES] = { "samples", "where the time goes, with stacks", .runs = 1, check_sampling,
			   .carry_out = step_sampling },
	[STEP_BRANCHES] = { "branches", "branch records with those samples",
			    STEP_BIT(STEP_SAMPLES) | STEP_BIT(STEP_LOOPS),
			    .check = check_sampling },
	[STEP_ANNOTATE] = { "annotate", "the hottest functions, line by line",
			    STEP_BIT(STEP_SAMPLES), .carry_out = step_annotate },
	[STEP_LOOPS] = { "loops", "the hottest loops", STEP_BIT(STEP_SAMPLES),
			 .carry_out = step_loops },
	[STEP_TOPDOWN] = { "topdown", "the top-down drill", .runs = DRILL_RUNS, check_topdown,
			   .carry_out = step_topdown },
	[STEP_BOTTLENECK] = { "bottleneck", "samples of the bottleneck's own event",
			      STEP_BIT(STEP_TOPDOWN), 1, check_sampling, excuse_bottleneck,
			      step_sampling },
	[STEP_FAULTS] = { "faults", "where page faults happen", 0, 1, check_sampling, excuse_faults,
			  step_sampling },
	[STEP_SWITCHES] = { "switches", "where threads give up the CPU", 0, 1, check_sampling,
			    excuse_switches, step_sampling },
	[STEP_LOADS] = { "loads", "the latency of loads", .runs = 1, check_sampling,
			 .carry_out = step_sampling },
	[STEP_TIMELINE] = { "timeline", "counts over time", .runs = 1, .excuse = excuse_timeline,
			    step_timeline },
	[STEP_SYSTEM] = { "system", "counts of the whole system", .runs = 1, check_system,
			  .carry_out = step_system },
	[STEP_SETUP] = { "setup", "the machine's set-up", .carry_out = step_setup },
};
