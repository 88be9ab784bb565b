#include "tools/profile/budget.h"

#include <sys/param.h>

/* In nanoseconds. */
#define LONGEST_QUEUEING 15e6 /* a few time slices */
#define TICKS_MEAN_SOMETHING 20e6
#define DEAREST_FAULT 3e3 /* of a small page, in a virtual machine */
#define USUAL_FAULT 1e3
#define WORK_THAT_MATTERS 10e6

#define SATURATED 0.9

enum {
	MOST_RIVALS = 10,	  /* for one CPU */
	CROWDED_PREEMPTIONS = 50, /* in a second of CPU time */
};

double value_or_zero(struct reading reading)
{
	return reading_has_value(&reading) && reading.value > 0 ? (double)reading.value : 0;
}

static void split_switches(struct budget *budget, const struct saved_profile *saved)
{
	struct reading voluntary = figure_named(&saved->counts, "voluntary-switches");
	double all = value_or_zero(figure_named(&saved->counts, "context-switches"));
	const struct stacks *sampled = &saved->switches.stacks;
	budget->split_is_known = reading_has_value(&voluntary) || sampled->weight;
	budget->sleeps = reading_has_value(&voluntary)
				 ? value_or_zero(voluntary)
				 : all * stacks_share(sampled, STACKS_WITH(ASLEEP));
	budget->preemptions = MAX(all - budget->sleeps, 0);
}

/* No count says how long a thread waited for a CPU, so queueing gets the most that is plausible. */
static double most_queueing(const struct budget *budget, const struct stacks *stacks)
{
	/*
	 * Where threads are preempted often, one that wakes up has to wait too. Processes that do
	 * little but start are never preempted, so they cannot tell.
	 */
	bool crowded = budget->preemptions >= budget->cpu / 1e9 * CROWDED_PREEMPTIONS ||
		       stacks_share(stacks, STACKS_OF(CAUSE_STARTUP)) > 0.5;
	double waits = 1 + budget->preemptions + (crowded ? budget->sleeps : 0);
	return waits * LONGEST_QUEUEING;
}

/* The kernel's figure is of all tasks, so it can rule queueing out, but only make it likely. */
static double heed_pressure(const struct budget *budget, const struct saved_profile *saved,
			    double queued, double idle)
{
	const struct manifest *manifest = &saved->manifest;
	double among_few = MIN(queued, budget->cpu * MOST_RIVALS);
	if (!manifest->has_pressure || !manifest->cpus || !saved->runs)
		return among_few;
	double pressure = (double)manifest->cpu_pressure / saved->runs;
	if (pressure < idle * SATURATED)
		return MIN(among_few, pressure * (double)manifest->cpus);
	return budget->preemptions >= budget->sleeps && queued >= idle / 3 ? idle : queued;
}

static void split_idling(struct budget *budget, const struct saved_profile *saved)
{
	double idle = budget->cpu ? MAX(budget->wall - budget->cpu, 0) : 0;
	/* Ending is a voluntary switch too, so one of them is no sleep. */
	bool sleepless = budget->split_is_known && budget->sleeps < 1.5 && budget->preemptions >= 3;
	double plausible = MIN(idle, most_queueing(budget, &saved->time.stacks));
	budget->queued = sleepless ? idle : heed_pressure(budget, saved, plausible, idle);
	budget->asleep = idle - budget->queued;
	budget->idling_is_plain = sleepless || budget->queued < idle / 4;
	budget->own = MAX(budget->wall - budget->queued, budget->cpu);
	budget->working = budget->cpu ? budget->cpu / budget->own : 1;
}

/* Samples just outside the kernel show which calls went in, and the count shows the faults. */
static void share_out_kernel(struct budget *budget, const struct stacks *stacks, double unexplained)
{
	/* As shares of the samples: by its ticks, a short run may have no user time at all. */
	double calls = stacks_share(stacks, STACKS_OF(CAUSE_CALLS)),
	       locks = stacks_share(stacks, STACKS_WITH(CONTENDED)),
	       each = calls + locks > 0.25 ? USUAL_FAULT : DEAREST_FAULT;
	if (!budget->seen[CAUSE_FAULTS])
		budget->inferred[CAUSE_FAULTS] =
			MIN(unexplained, budget->faults * each / budget->cpu);
	double rest = unexplained - budget->inferred[CAUSE_FAULTS];
	budget->inferred[CAUSE_LOCKS] = locks ? rest * locks / (calls + locks) : 0;
	budget->inferred[CAUSE_CALLS] = rest - budget->inferred[CAUSE_LOCKS];
}

struct budget budget_of(const struct saved_profile *saved)
{
	const figure_vec *counts = &saved->counts;
	const struct stacks *stacks = &saved->time.stacks;
	double user = value_or_zero(figure_named(counts, "user-time"));
	struct budget budget = {
		.wall = value_or_zero(figure_named(counts, "wall-time")),
		.cpu = value_or_zero(figure_named(counts, "task-clock")),
		.kernel = value_or_zero(figure_named(counts, "system-time")),
		.faults = value_or_zero(figure_named(counts, "page-faults")),
		.sampled = 1,
	};
	budget.cpu = budget.cpu ?: user + budget.kernel;
	split_switches(&budget, saved);
	split_idling(&budget, saved);

	bool has_ticks = user + budget.kernel >= TICKS_MEAN_SOMETHING;
	double in_kernel = has_ticks ? budget.kernel / (user + budget.kernel) : 0;
	/* A stray sample can land in the kernel even where that is excluded. */
	if (stacks_share(stacks, STACKS_WITH(IN_KERNEL)) < in_kernel / 10)
		budget.sampled = 1 - in_kernel;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		budget.seen[cause] = budget.sampled * stacks_share(stacks, STACKS_OF(cause));
	if (has_ticks)
		share_out_kernel(&budget, stacks, 1 - budget.sampled + budget.seen[CAUSE_KERNEL]);
	return budget;
}

/* Noise can double the CPU time, and sampling adds to it. */
bool runs_differ_in_work(const struct saved_profile *saved)
{
	struct reading counted = figure_named(&saved->counts, "task-clock");
	double mean = value_or_zero(counted), sampled = saved->time.cpu_time;
	if (!mean)
		return false;
	if (counted.has_interval && saved->runs >= 3 && counted.high > 3 * mean + WORK_THAT_MATTERS)
		return true;
	return sampled &&
	       (mean > 3 * sampled + WORK_THAT_MATTERS || sampled > 5 * (mean + WORK_THAT_MATTERS));
}
