#include "engine/ledger.h"

#include <math.h>
#include <sys/param.h>

/*
 * Nanoseconds of counting that may be unlike anything a pass has seen: only one of them sees the
 * start, the end, or a lone interruption by another task.
 */
#define EDGE_TIME 35e3

/* With more of the run than this in no slice, the slices are no sample of it. */
#define MOST_UNSLICED 0.25

static const struct reason rotated = {
	.cause = "it took turns on the counters, and is estimated from its share of the run"
};
static const struct reason unsampled = {
	"it took turns, and for much of the run no pass had the counters, so it has no interval",
	"'perftally holders' shows who has the counters"
};
static const struct reason disturbed = {
	.cause = "switching the counters added to it, and what that added is taken off"
};

static size_t kind_of(struct ledger *ledger, const struct pmu *pmu)
{
	size_t kind = 0;
	while (kind < ledger->kind_count && ledger->kinds[kind].pmu != pmu)
		kind++;
	if (kind == ledger->kind_count)
		ledger->kinds[ledger->kind_count++].pmu = pmu;
	return kind;
}

struct tally_error *ledger_new(struct arena *arena, const struct plan *plan,
			       const struct interference *interference, struct ledger **result)
{
	struct ledger *ledger;
	TRY_ALLOC(ARENA_NEW(arena, ledger, 1));
	*ledger = (struct ledger){ .plan = plan, .interference = interference };
	TRY_ALLOC(ARENA_NEW(arena, ledger->entries, plan->events->events.count));
	for (size_t i = 0; i < plan->members.count; i++) {
		const struct member *member = &plan->members.items[i];
		const struct group *group = &plan->groups.items[member->group];
		if (member->role != ROLE_ASKED)
			continue;
		ledger->entries[member->index].member = i;
		if (group->source == SOURCE_CORE)
			ledger->entries[member->index].kinds |= 1U << kind_of(ledger, group->pmu);
	}
	*result = ledger;
	return NULL;
}

void ledger_clear(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->plan->events->events.count; i++) {
		ledger->entries[i].series = (struct slice_series){ 0 };
		ledger->entries[i].had_gaps = false;
	}
	ledger->all_time = 0;
	ledger->disturbance = (struct disturbance){ 0 };
}

void ledger_enter(struct ledger *ledger, const struct bank *bank, int pass,
		  const struct tally *from)
{
	VEC_EACH(group, &ledger->plan->groups) {
		if (group->pass != pass)
			continue;
		struct ledger_kind *kind = &ledger->kinds[kind_of(ledger, group->pmu)];
		double time =
			(double)(bank->now[group->first].running - from[group->first].running);
		kind->time += time;
		ledger->time += time;
		for (size_t i = group->first; i < group->first + group->count; i++) {
			const struct member *member = &ledger->plan->members.items[i];
			double count = (double)(bank->now[i].count - from[i].count);
			if (member->role == ROLE_ANCHOR)
				kind->work += count;
			else if (member->role == ROLE_ASKED && bank_wants(bank, member->event))
				ledger->entries[member->index].count += count;
		}
	}
}

void ledger_close_slice(struct ledger *ledger, int pass)
{
	for (size_t i = 0; ledger->time > 0 && i < ledger->plan->events->events.count; i++) {
		struct ledger_entry *entry = &ledger->entries[i];
		/* Time on another kind of core says nothing of an event's rate on its own. */
		double time = 0, work = 0;
		for (size_t kind = 0; kind < ledger->kind_count; kind++) {
			if (entry->kinds & 1U << kind) {
				time += ledger->kinds[kind].time;
				work += ledger->kinds[kind].work;
			}
		}
		bool own = ledger->plan->pass_of[i] == pass;
		if (time > 0 && own)
			slices_add_own(&entry->series, time, entry->count, work);
		else if (time > 0)
			slices_add_other(&entry->series, time, work);
		entry->had_gaps |= !own;
		entry->count = 0;
	}
	ledger->all_time += ledger->time;
	ledger->time = 0;
	for (size_t kind = 0; kind < ledger->kind_count; kind++)
		ledger->kinds[kind].time = ledger->kinds[kind].work = 0;
}

void disturbance_add(struct disturbance *sum, const struct disturbance *more, double share)
{
	for (enum placement placement = 0; placement < PLACEMENTS; placement++)
		sum->interruptions[placement] += share * more->interruptions[placement];
	sum->guessed += share * more->guessed;
	sum->stolen_time += share * more->stolen_time;
	sum->stolen_wall_time += share * more->stolen_wall_time;
}

/* The share of the interference that may be wrong. A guessed interruption may not have happened. */
static double uncertainty_of(const struct disturbance *disturbance,
			     const struct interference *interference)
{
	double all = disturbance->interruptions[PLACED_APART] +
		     disturbance->interruptions[PLACED_TOGETHER];
	return MAX(interference->uncertainty, all > 0 ? disturbance->guessed / all : 0);
}

static void set_estimate(struct reading *reading, double value, double margin, double least,
			 struct reason reason)
{
	least = MAX(least, 0);
	reading->value = (uint64_t)(MAX(value, least) + 0.5);
	reading->low = (double)(uint64_t)MAX(value - margin, least);
	reading->high = (double)(uint64_t)(MAX(value, least) + margin + 1);
	reading->has_interval = true;
	reading_demote(reading, TALLY_ESTIMATED, reason);
}

/* Takes @added, give or take @margin, off a value that was counted throughout. */
static void take_off(struct reading *reading, double added, double margin)
{
	if (reading->status == TALLY_EXACT && added + margin > 0)
		set_estimate(reading, (double)reading->value - added, margin, 0, disturbed);
}

void disturbance_correct(const struct disturbance *disturbance,
			 const struct interference *interference, enum usage_field field,
			 struct reading *reading)
{
	double displaced = disturbance->interruptions[PLACED_TOGETHER];
	double stolen =
		field == USAGE_WALL_TIME ? disturbance->stolen_wall_time : disturbance->stolen_time;
	if (field == USAGE_SWITCHES)
		take_off(reading, displaced,
			 displaced > 0 ? 2 + displaced * uncertainty_of(disturbance, interference) +
						 2 * sqrt(displaced)
				       : 0);
	else if (field == USAGE_WALL_TIME || field == USAGE_CPU_TIME)
		take_off(reading, stolen / 2, stolen / 2);
}

static struct reading estimate(const struct ledger *ledger, const struct slice_series *series,
			       uint64_t watched, double added)
{
	double own_time = series->seen.time + series->unseen.time;
	if (!series->slices && own_time > 0)
		return reading_missing(
			TALLY_NOT_COUNTED,
			(struct reason){ .cause = "its turn on the counters never came" });
	struct slice_estimate sampled =
		series->slices ? slices_estimate(series) : (struct slice_estimate){ 0 };
	added *= own_time / ledger->all_time;

	/* Between two turns no pass is on. That time may be all ours, or busier than the rest. */
	double between =
		MAX((double)watched - ledger->all_time, 0) / ledger->all_time * sampled.total;
	double doubt = uncertainty_of(&ledger->disturbance, ledger->interference) * added;
	double edges = own_time > 0 ? EDGE_TIME / own_time * sampled.total : 0;
	double margin = sqrt(sampled.margin * sampled.margin + doubt * doubt + edges * edges) +
			fabs(between);
	double sliced = ledger->all_time / MAX((double)watched, ledger->all_time);
	bool is_sample = sliced >= 1 - MOST_UNSLICED;
	struct reading reading = { .coverage = sliced *
					       (own_time > 0 ? series->seen.time / own_time : 1) };
	set_estimate(&reading, sampled.total + between - added, margin,
		     series->seen.of[QUANTITY_COUNT] - added - doubt,
		     is_sample ? rotated : unsampled);
	reading.has_interval = is_sample;
	return reading;
}

void ledger_correct(const struct ledger *ledger, size_t index, const struct account *account,
		    uint64_t watched, struct reading *reading)
{
	const struct event *event = &ledger->plan->events->events.items[index];
	const struct ledger_entry *entry = &ledger->entries[index];
	const struct interference *interference = ledger->interference;
	const double *interruptions = ledger->disturbance.interruptions;
	double added = 0;
	for (enum placement placement = 0; placement < PLACEMENTS; placement++)
		added +=
			interruptions[placement] * interference->per_turn[placement][entry->member];

	if (ledger->plan->pass_of[index] >= 0 && (entry->had_gaps || added > 0)) {
		*reading = estimate(ledger, &entry->series, watched, added);
		account_finish(account, event, reading);
	} else if (event->usage) {
		disturbance_correct(&ledger->disturbance, interference, event->usage, reading);
	} else if (text_equal(event->meaning, "cpu-migrations") && interference->several_cpus) {
		/* A thread that we displace may be moved to another CPU. */
		take_off(reading, 0, MIN(interruptions[PLACED_TOGETHER], (double)reading->value));
	} else {
		take_off(reading, added,
			 added * MAX(uncertainty_of(&ledger->disturbance, interference), 0.2));
	}
}
