#include "tools/profile/run/reruns.h"

#include <sys/param.h>

#include "host/sched.h"

/* Smaller differences are noise, or what sampling costs. Times are in nanoseconds. */
#define WORK_THAT_MATTERS 10e6
#define WAIT_THAT_MATTERS 50e6
#define FAULTS_THAT_MATTER 500

static struct run_cost cost_of(const struct usage *usage, double wall_time)
{
	return (struct run_cost){ true, wall_time, (double)(usage->user_time + usage->system_time),
				  (double)(usage->minor_faults + usage->major_faults),
				  (double)usage->switches };
}

struct run_cost run_cost_sampled(const struct record_outcome *outcome)
{
	double unqueued = (double)outcome->wall_time - (double)outcome->times[WALL_PART_QUEUED];
	struct run_cost cost = cost_of(&outcome->usage, MAX(unqueued, 0));
	cost.wall_time =
		MIN(cost.wall_time, cost.cpu_time + (double)outcome->times[WALL_PART_ASLEEP]);
	return cost;
}

struct run_cost run_cost_mark(void)
{
	struct usage usage = host_children_usage();
	struct run_cost mark = cost_of(&usage, (double)host_now());
	mark.known = false;
	return mark;
}

struct run_cost run_cost_since(const struct run_cost *mark)
{
	struct run_cost now = run_cost_mark();
	return (struct run_cost){ true, now.wall_time - mark->wall_time,
				  now.cpu_time - mark->cpu_time, now.faults - mark->faults,
				  now.switches - mark->switches };
}

/* Noise can double the CPU time, and sampling adds to it. Neither changes the faults much. */
struct tally_error *run_costs_compare(struct arena *arena, const struct run_cost *sampled,
				      const struct run_cost *later, bool undisturbed,
				      const char **how)
{
	if (sampled->cpu_time > 5 * (later->cpu_time + WORK_THAT_MATTERS) ||
	    (undisturbed && later->cpu_time > 3 * sampled->cpu_time + 5 * WORK_THAT_MATTERS))
		TRY_ALLOC(*how = arena_printf(arena, "%.1f ms of CPU time, and then %.1f",
					      sampled->cpu_time / 1e6, later->cpu_time / 1e6));
	else if (sampled->wall_time > 5 * (later->wall_time + WAIT_THAT_MATTERS))
		TRY_ALLOC(*how = arena_printf(arena, "%.0f ms, and then %.0f",
					      sampled->wall_time / 1e6, later->wall_time / 1e6));
	else if (sampled->faults > 4 * (later->faults + FAULTS_THAT_MATTER))
		TRY_ALLOC(*how = arena_printf(arena, "%.0f page faults, and then %.0f",
					      sampled->faults, later->faults));
	else
		*how = NULL;
	return NULL;
}
