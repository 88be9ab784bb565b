#include "tools/profile/budget.h"

#include <sys/param.h>

/* In nanoseconds. */
#define TICKS_MEAN_SOMETHING 20e6
#define DEAREST_FAULT 3e3 /* of a small page, in a virtual machine */
#define USUAL_FAULT 1e3
#define WORK_THAT_MATTERS 10e6

double value_or_zero(struct reading reading)
{
	return reading_has_value(&reading) && reading.value > 0 ? (double)reading.value : 0;
}

bool sleeps_have_stacks(const struct saved_profile *saved)
{
	VEC_EACH(stack, &saved->asleep.stacks.all)
		if (stack->culprit)
			return true;
	return false;
}

static void split_run(struct budget *budget, const struct saved_profile *saved)
{
	const struct saved_waits *waits = &saved->waits;
	budget->queued = waits->queued;
	budget->asleep = waits->stalled;
	budget->own = waits->working + waits->stalled;
	budget->working = budget->own ? waits->working / budget->own : 1;
	if (!budget->own && budget->cpu && saved->manifest.target != TARGET_CPUS)
		budget->absent = MAX(budget->wall - budget->cpu, 0);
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
		.sleeps = value_or_zero(figure_named(counts, "voluntary-switches")),
		.faults = value_or_zero(figure_named(counts, "page-faults")),
		.sampled = 1,
	};
	budget.cpu = budget.cpu ?: user + budget.kernel;
	split_run(&budget, saved);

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
