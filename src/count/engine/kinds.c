#include "count/engine/kinds.h"

#include <math.h>
#include <sys/param.h>

struct kinds {
	const struct pmu *pmus[PACKING_PMU_MAX];
	size_t count;
};

/* @kinds->count if it is none of them. */
static size_t place_of(const struct kinds *kinds, const struct pmu *pmu)
{
	size_t place = 0;
	while (place < kinds->count && kinds->pmus[place] != pmu)
		place++;
	return place;
}

static struct kinds kinds_of(const struct plan *plan)
{
	struct kinds kinds = { 0 };
	VEC_EACH(member, &plan->members)
		if (member->role == ROLE_ANCHOR && kinds.count < PACKING_PMU_MAX &&
		    place_of(&kinds, member->code.pmu) == kinds.count)
			kinds.pmus[kinds.count++] = member->code.pmu;
	return kinds;
}

struct work_by_kind kinds_harvest(const struct meter *meter, enum period period)
{
	const struct plan *plan = meter->plan;
	struct kinds kinds = kinds_of(plan);
	struct work_by_kind work = { 0 };
	for (size_t i = 0; i < plan->members.count; i++) {
		size_t kind = place_of(&kinds, plan->members.items[i].code.pmu);
		if (plan->members.items[i].role != ROLE_ANCHOR || kind == kinds.count)
			continue;
		VEC_EACH(metered, &meter->banks)
			work.counts[kind] +=
				(double)(metered->bank.now[i].count -
					 metered_start(meter, metered, period)[i].count);
	}
	return work;
}

void kinds_add(struct work_by_kind *sum, const struct work_by_kind *run)
{
	for (size_t kind = 0; kind < PACKING_PMU_MAX; kind++)
		sum->counts[kind] += run->counts[kind];
}

/* NaN for a pass that did not run. */
static double share_of_kind(const struct work_by_kind *work, size_t kind)
{
	double total = 0;
	for (size_t i = 0; i < PACKING_PMU_MAX; i++)
		total += work->counts[i];
	return total > 0 ? work->counts[kind] / total : NAN;
}

/* What the passes that ran did on one kind. */
struct spread {
	double least_share, most_share, most_work;
};

static struct spread spread_of(const struct plan *plan, const struct work_by_kind *passes,
			       size_t kind)
{
	struct spread spread = { .least_share = 1 };
	for (size_t pass = 0; pass < plan->passes; pass++) {
		double share = share_of_kind(&passes[pass], kind);
		if (isnan(share))
			continue;
		spread.least_share = MIN(spread.least_share, share);
		spread.most_share = MAX(spread.most_share, share);
		spread.most_work = MAX(spread.most_work, passes[pass].counts[kind]);
	}
	return spread;
}

/*
 * Takes the count of @event from its own pass's share to a common one. It is 1 unless the event is
 * counted on just one kind, and NaN if nothing ran there in its pass.
 */
static double factor_of(const struct plan *plan, const struct kinds *kinds,
			const struct work_by_kind *passes, size_t event, double tolerance)
{
	const struct event *counted = &plan->events->events.items[event];
	if (counted->source != SOURCE_CORE || counted->codes.count != 1)
		return 1;
	size_t kind = place_of(kinds, counted->codes.items[0].pmu);
	if (kind == kinds->count)
		return 1;
	struct spread spread = spread_of(plan, passes, kind);
	if (spread.most_share - spread.least_share <=
	    tolerance * (spread.most_share + spread.least_share) / 2)
		return 1;
	/* What needs no pass of its own, such as the duration, is taken from the first. */
	double own = passes[MAX(plan->pass_of[event], 0)].counts[kind],
	       common = passes[0].counts[kind] > 0 ? passes[0].counts[kind] : spread.most_work;
	return own > 0 ? common / own : NAN;
}

struct tally_error *kinds_compare(const struct plan *plan, const struct work_by_kind *passes,
				  double tolerance, struct arena *arena,
				  struct binding_inputs *inputs)
{
	struct kinds kinds = kinds_of(plan);
	if (kinds.count < 2)
		return NULL;
	double *factors;
	TRY_ALLOC(inputs->factors = ARENA_NEW(arena, factors, plan->events->events.count));
	for (size_t i = 0; i < plan->events->events.count; i++)
		factors[i] = factor_of(plan, &kinds, passes, i, tolerance);
	/* No factor mends an event that adds up several kinds. */
	for (size_t kind = 0; kind < kinds.count && inputs->passes == PASSES_ALIKE; kind++) {
		struct spread spread = spread_of(plan, passes, kind);
		if (spread.most_share - spread.least_share > tolerance)
			inputs->passes = PASSES_MOVED;
	}
	return NULL;
}
