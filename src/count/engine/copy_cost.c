#include "count/engine/copy_cost.h"

#include <sys/param.h>

#include "base/stats/shift.h"
#include "count/counters/trial.h"
#include "host/crew.h"
#include "host/sched.h"

enum {
	BATCHES = 7, /* the median leaves out those that a timer tick fell in */
	BIRTHS = 8,  /* in each: only some copies need a new page */
};

/* A tracepoint that the copying passes fires for every copy. Any less is chance. */
#define LEAST_HITS 0.5

/* What the load added to each batch. */
struct batches {
	double added[BATCHES];
};

struct probe {
	struct arena arena;
	const struct plan *plan;
	int pass;
	int *fds; /* for each member: it counts this thread alone; or -1 */
	struct tally *before, *after;
	struct batches *counts, time;
	struct bank load;
	struct tracker tracker; /* the rest of the load */
	size_t copies;
	struct tour tour;
};

static void probe_free(struct probe *probe)
{
	if (probe->fds)
		group_close(probe->fds, probe->plan->members.count);
	tour_end(&probe->tour);
	arena_free(&probe->arena);
}

static size_t events_in(const struct bank *bank)
{
	size_t count = 0;
	VEC_EACH(group, &bank->plan->groups)
		count += bank_has(bank, group) ? group->count : 0;
	return count;
}

/* Every thread that we opened events on has the same ones, and its offspring copy only those. */
size_t copies_at_birth(const struct meter *meter)
{
	size_t count = meter->tracker ? tracker_copies(meter->tracker) : 0;
	pid_t root = 0;
	VEC_EACH(metered, &meter->banks) {
		const struct bank *bank = &metered->bank;
		if (root && bank->site.pid != root)
			break;
		if (!bank->mode.inherit)
			continue;
		root = bank->site.pid;
		count += events_in(bank);
	}
	return count;
}

static void start_gauges(struct probe *probe)
{
	const struct plan *plan = probe->plan;
	memset(probe->fds, -1, plan->members.count * sizeof(*probe->fds));
	VEC_EACH(group, &plan->groups)
		if ((group->source == SOURCE_CORE || group->source == SOURCE_TRACEPOINT) &&
		    group_is_in_pass(group, probe->pass) &&
		    !group_open(&plan->members.items[group->first], group->count, SITE_SELF,
				(struct group_mode){ .pinned = group->pinned },
				&probe->fds[group->first]))
			host_perf_switch(probe->fds[group->first], true);
}

static void read_gauges(struct probe *probe, struct tally *tallies)
{
	VEC_EACH(group, &probe->plan->groups) {
		int *fds = &probe->fds[group->first];
		if (*fds >= 0 && !group_read(*fds, group->count, &tallies[group->first]))
			group_close(fds, group->count);
	}
}

static bool take_batch(struct probe *probe, size_t batch, double sign)
{
	read_gauges(probe, probe->before);
	uint64_t began = host_cpu_time();
	bool started = crew_start_idlers(BIRTHS);
	probe->time.added[batch] += sign * (double)(host_cpu_time() - began);
	read_gauges(probe, probe->after);
	for (size_t i = 0; i < probe->plan->members.count; i++)
		probe->counts[i].added[batch] +=
			sign * (double)(probe->after[i].count - probe->before[i].count);
	return started;
}

/* The kernel copies a stopped event as it does any other, and it takes no counter. */
static struct tally_error *open_load(struct probe *probe, const struct meter *meter)
{
	TRY(bank_open(&probe->load, &probe->arena, probe->plan, SITE_SELF,
		      (struct bank_mode){ .inherit = true, .pass = probe->pass }));
	if (!meter->tracker)
		return NULL;
	struct tracker_mode mode = meter->tracker->mode;
	mode.on_exec = mode.urgent = false;
	tracker_start(&probe->tracker, mode, NULL);
	return tracker_follow(&probe->tracker, 0);
}

/* In pairs, since threads get cheaper once the kernel has freed the first ones' memory. */
static bool take_batches(struct probe *probe, const struct meter *meter)
{
	bool taken = crew_start_idlers(1);
	for (size_t batch = 0; taken && batch < BATCHES; batch++) {
		taken = take_batch(probe, batch, -1);
		struct tally_error *refusal = open_load(probe, meter);
		taken = taken && !refusal && take_batch(probe, batch, 1);
		tally_error_free(refusal);
		if (taken)
			probe->copies = events_in(&probe->load) + tracker_copies(&probe->tracker);
		bank_close(&probe->load);
		tracker_free(&probe->tracker);
	}
	return taken && probe->copies;
}

static struct copy_cost cost_in(struct batches *batches, size_t copies)
{
	double added = median_of(batches->added, BATCHES), all = (double)(BIRTHS * copies);
	double spread = batches->added[BATCHES - 1 - BATCHES / 4] - batches->added[BATCHES / 4];
	return (struct copy_cost){ MAX(added, 0) / all, spread / 4 / all, true, true };
}

static void keep_costs(struct probe *probe, struct copy_costs *costs)
{
	size_t copies = probe->copies;
	if (!costs->time.known)
		costs->time = cost_in(&probe->time, copies);
	for (size_t i = 0; i < probe->plan->members.count; i++) {
		const struct member *member = &probe->plan->members.items[i];
		struct copy_cost *cost = &costs->of_members[i];
		if (cost->known || probe->fds[i] < 0 || !probe->after[i].running ||
		    probe->after[i].running != probe->after[i].enabled)
			continue;
		*cost = cost_in(&probe->counts[i], copies);
		if (member->event->source == SOURCE_TRACEPOINT && cost->each < LEAST_HITS)
			cost->each = cost->noise = 0;
	}
}

/* On one CPU the threads take their turns in the same order every time. */
static void settle_for(struct tour *tour, const struct group *group)
{
	int cpus[TOUR_SAMPLE_MAX];
	bool chosen = group && group->source == SOURCE_CORE && tour_sample(tour, group->pmu, cpus);
	tour_visit(tour, chosen ? cpus[0] : host_current_cpu());
}

struct tally_error *copy_costs_measure(struct copy_costs *costs, const struct meter *meter,
				       const struct group *group)
{
	AUTO(probe_free)
	struct probe probe = { .plan = meter->plan,
			       .pass = group && group->pass >= 0 ? group->pass : meter->pass };
	size_t count = probe.plan->members.count;
	TRY_ALLOC(ARENA_NEW(&probe.arena, probe.before, count) &&
		  ARENA_NEW(&probe.arena, probe.after, count) &&
		  ARENA_NEW(&probe.arena, probe.counts, count) &&
		  ARENA_NEW(&probe.arena, probe.fds, count));
	costs->time.tried = true;
	for (size_t i = 0; group && i < group->count; i++)
		costs->of_members[group->first + i].tried = true;

	settle_for(&probe.tour, group);
	start_gauges(&probe);
	if (take_batches(&probe, meter))
		keep_costs(&probe, costs);
	return NULL;
}
