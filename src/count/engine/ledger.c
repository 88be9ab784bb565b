#include "count/engine/ledger.h"

#include <math.h>
#include <sys/param.h>

/*
 * Nanoseconds of counting that may be unlike anything a pass has seen: only one of them sees the
 * start, the end, or a lone interruption by another task.
 */
#define EDGE_TIME 35e3

/* By how much an event's rate on one kind of core may be off that on another. */
#define OTHER_KIND_FACTOR 2.0

/* With more of the run than this in no slice, the slices are no sample of it. */
#define MOST_UNSLICED 0.25

static const struct reason rotated = {
	.cause = "it took turns on the counters, and is estimated from its share of the run"
};
static const struct reason unsampled = {
	"it took turns, and for much of the run no pass had the counters, so it has no interval",
	"'perftally holders' shows who has the counters"
};
static const struct reason held_up = {
	.cause = "it took turns, and those were held up for much of the run, so it has no interval"
};
static const struct reason disturbed = {
	.cause = "switching the counters added to it, and what that added is taken off"
};

/* NULL for a group that has no part in the slices. */
static struct ledger_kind *kind_of(const struct ledger *ledger, const struct group *group)
{
	for (size_t i = 0; group->source == SOURCE_CORE && i < ledger->kind_count; i++)
		if (ledger->kinds[i].pmu == group->pmu)
			return (struct ledger_kind *)&ledger->kinds[i];
	return NULL;
}

/* Whatever counts in every pass is an anchor, asked for or not. */
static bool is_anchor(const struct group *group, const struct member *member)
{
	return group->pass == PASS_EVERY || member->role == ROLE_ANCHOR;
}

/* Of several, the first is taken. */
static void note_work(struct slice_layout *layout, const struct member *anchor, size_t column)
{
	if (layout->knows_work || !plan_counts_work(anchor->event))
		return;
	layout->knows_work = true;
	layout->work = column;
}

static struct tally_error *add_kind(struct ledger *ledger, struct arena *arena,
				    const struct pmu *pmu)
{
	const struct plan *plan = ledger->plan;
	struct ledger_kind *kind = &ledger->kinds[ledger->kind_count++];
	size_t *widths, residents = 0;
	kind->pmu = pmu;
	TRY_ALLOC(ARENA_NEW(arena, widths, plan->passes));
	struct slice_layout layout = { plan->passes, .widths = widths };
	VEC_EACH(group, &plan->groups) {
		if (kind_of(ledger, group) != kind)
			continue;
		size_t anchors = residents, end = group->first + group->count;
		for (size_t i = group->first; i < end; i++) {
			if (!is_anchor(group, &plan->members.items[i]))
				continue;
			note_work(&layout, &plan->members.items[i], anchors);
			ledger->columns[i] = anchors++;
		}
		for (size_t i = group->first; i < end; i++)
			if (!is_anchor(group, &plan->members.items[i]))
				ledger->columns[i] = anchors + widths[group->pass]++;
		residents = group->pass == PASS_EVERY ? anchors : residents;
		layout.anchors = anchors;
	}
	TRY(slices_start(&kind->log, arena, layout));
	TRY_ALLOC(ARENA_NEW(arena, kind->counts, layout.anchors + kind->log.widest) &&
		  ARENA_NEW(arena, kind->resident_rates, residents));
	kind->residents = residents;
	return NULL;
}

struct tally_error *ledger_new(struct arena *arena, const struct plan *plan,
			       const struct interference *interference, struct ledger **result)
{
	struct ledger *ledger;
	TRY_ALLOC(ARENA_NEW(arena, ledger, 1));
	*ledger = (struct ledger){ plan, interference, .only_pass = PASS_NONE };
	TRY_ALLOC(ARENA_NEW(arena, ledger->columns, plan->members.count));
	VEC_EACH(group, &plan->groups)
		if (group->pass >= 0 && !kind_of(ledger, group))
			TRY(add_kind(ledger, arena, group->pmu));
	*result = ledger;
	return NULL;
}

void ledger_clear(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->kind_count; i++) {
		slices_clear(&ledger->kinds[i].log);
		ledger->kinds[i].skewed_time = 0;
	}
	ledger->all_time = ledger->steady_time = ledger->spoiled_time = 0;
	ledger->only_pass = PASS_NONE;
	ledger->disturbance = (struct disturbance){ 0 };
}

double ledger_enter(struct ledger *ledger, const struct bank *bank, int pass,
		    const struct tally *from)
{
	double all_time = (double)account_steady_running(bank, from, bank->now);
	double enabled = 0;
	ledger->steady_time += all_time;
	VEC_EACH(group, &ledger->plan->groups) {
		struct ledger_kind *kind =
			group_is_in_pass(group, pass) ? kind_of(ledger, group) : NULL;
		if (!kind)
			continue;
		double time =
			(double)(bank->now[group->first].running - from[group->first].running);
		*(group->pass == pass ? &kind->time : &kind->resident_time) += time;
		if (group->pass == pass) {
			all_time += time;
			enabled = MAX(enabled, (double)(bank->now[group->first].enabled -
							from[group->first].enabled));
		}
		for (size_t i = group->first; i < group->first + group->count; i++) {
			const struct member *member = &ledger->plan->members.items[i];
			if (is_anchor(group, member) || bank_wants(bank, member->event))
				kind->counts[ledger->columns[i]] +=
					(double)(bank->now[i].count - from[i].count);
		}
	}
	/* Bound to a CPU, a task's group stays enabled while the task runs elsewhere. */
	bool bound = bank->site.pid != -1 && bank->site.cpu >= 0;
	if (!bound && enabled > 2 * all_time + EDGE_TIME)
		ledger->held_time += enabled - all_time;
	ledger->time += all_time;
	return all_time;
}

struct tally_error *ledger_close_slice(struct ledger *ledger, int pass)
{
	for (struct ledger_kind *kind = ledger->kinds; kind < ledger->kinds + ledger->kind_count;
	     kind++) {
		double skew = kind->residents ? fabs(kind->resident_time - kind->time) : 0;
		kind->skewed_time += skew > EDGE_TIME + kind->time / 4 ? skew : 0;
		for (size_t i = 0; i < kind->residents; i++) {
			if (kind->resident_time > 0)
				kind->resident_rates[i] = kind->counts[i] / kind->resident_time;
			kind->counts[i] = kind->resident_rates[i] * kind->time;
		}
		TRY(slices_add(&kind->log, (struct slice){ kind->time, (size_t)pass },
			       kind->counts));
		if (kind->time > 0 && ledger->only_pass != pass)
			ledger->only_pass = ledger->only_pass == PASS_NONE ? pass : PASS_EVERY;
		kind->time = kind->resident_time = 0;
		memset(kind->counts, 0,
		       (kind->log.layout.anchors + kind->log.widest) * sizeof(*kind->counts));
	}
	ledger->all_time += ledger->time;
	ledger->spoiled_time += ledger->held_time > 0 ? ledger->time + ledger->held_time : 0;
	ledger->time = ledger->held_time = 0;
	return NULL;
}

static void add_estimate(struct ledger_entry *entry, const struct slice_estimate *more)
{
	struct slice_estimate *sum = &entry->sampled;
	if (more->seen_time <= 0) {
		entry->blind_time += more->unseen_time;
		return;
	}
	sum->total += more->total;
	sum->margin = sqrt(sum->margin * sum->margin + more->margin * more->margin);
	sum->seen += more->seen;
	sum->seen_time += more->seen_time;
	sum->unseen_time += more->unseen_time;
}

struct tally_error *ledger_estimate(const struct ledger *ledger, struct arena *arena,
				    struct ledger_entry **entries)
{
	const struct plan *plan = ledger->plan;
	struct slice_estimate *estimates[PACKING_PMU_MAX];
	TRY_ALLOC(ARENA_NEW(arena, *entries, plan->events->events.count));
	for (size_t i = 0; i < ledger->kind_count; i++)
		TRY(slices_estimate(&ledger->kinds[i].log, arena, &estimates[i]));
	for (size_t i = 0; i < plan->members.count; i++) {
		const struct member *member = &plan->members.items[i];
		const struct group *group = &plan->groups.items[member->group];
		if (member->role != ROLE_ASKED)
			continue;
		struct ledger_entry *entry = &(*entries)[member->index];
		double added = 0;
		for (enum placement placement = 0; placement < PLACEMENTS; placement++)
			added += ledger->disturbance.interruptions[placement] *
				 ledger->interference->per_turn[placement][i];
		entry->added = MAX(entry->added, added);
		entry->has_steady_part |= group->steady;
		if (group->pass < 0)
			continue;
		const struct ledger_kind *kind = kind_of(ledger, group);
		entry->skewed_time += kind->skewed_time;
		add_estimate(entry, &estimates[kind - ledger->kinds][slices_place(
					    &kind->log, (size_t)group->pass,
					    ledger->columns[i] - kind->log.layout.anchors)]);
	}
	return NULL;
}

void disturbance_add(struct disturbance *sum, const struct disturbance *more, double share)
{
	for (enum placement placement = 0; placement < PLACEMENTS; placement++)
		sum->interruptions[placement] += share * more->interruptions[placement];
	sum->guessed += share * more->guessed;
	sum->switch_time += share * more->switch_time;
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
		reading_take_off(reading, (struct excess){ added, added - margin, added + margin },
				 disturbed);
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

static double turns_time(const struct ledger_entry *entry)
{
	return entry->sampled.seen_time + entry->sampled.unseen_time + entry->blind_time;
}

static struct reading estimate(const struct ledger *ledger, const struct ledger_entry *entry,
			       double steady, uint64_t watched, double added)
{
	const struct slice_estimate *sampled = &entry->sampled;
	double steady_time = entry->has_steady_part ? ledger->steady_time : 0,
	       own_time = turns_time(entry) + steady_time,
	       known_time = own_time - entry->blind_time;
	if (sampled->seen_time + steady_time <= 0 && own_time > 0)
		return reading_missing(
			TALLY_NOT_COUNTED,
			(struct reason){ .cause = "its turn on the counters never came" });
	double rate = known_time > 0 ? (sampled->total + steady) / known_time : 0;

	/* On a kind of core that the work only touched, the other kinds' rate is all there is. */
	double blind = rate * entry->blind_time, total = sampled->total + blind;

	/* Between two slices no pass is on. That time may be all ours, or busier than the rest. As
	 * far as it is the turn's own, a thread on another CPU spends about half in our interrupts.
	 */
	double unsliced = MAX((double)watched - ledger->all_time, 0),
	       between =
		       total > 0 ? unsliced / (ledger->all_time - ledger->steady_time) * total : 0;
	double ours = unsliced > 0 ? MIN(ledger->disturbance.switch_time / unsliced, 1) / 2 : 0;
	between *= 1 - ours;
	double doubt = uncertainty_of(&ledger->disturbance, ledger->interference) * added;
	double edges = total > 0 ? EDGE_TIME / turns_time(entry) * total : 0;
	/* When we are held up in a turn, the anchors speak of another time than the slice's. */
	double skewed = rate * entry->skewed_time;
	double margin = sqrt(sampled->margin * sampled->margin + doubt * doubt + edges * edges) +
			between + OTHER_KIND_FACTOR * blind + skewed;
	double sliced = ledger->all_time / (ledger->all_time + unsliced);
	/* What a holder took may be all of the event's kind of core, or the only busy CPU. */
	bool is_sample = sliced >= 1 - MOST_UNSLICED &&
			 ledger->spoiled_time * (1 - MOST_UNSLICED) <= own_time * MOST_UNSLICED;
	bool in_step = entry->skewed_time <= own_time * MOST_UNSLICED;
	struct reading reading = {
		.coverage =
			sliced * (own_time > 0 ? (sampled->seen_time + steady_time) / own_time : 1)
	};
	set_estimate(&reading, steady + total + between - added, margin,
		     steady + sampled->seen - added - doubt,
		     !is_sample ? unsampled
		     : in_step	? rotated
				: held_up);
	reading.has_interval = is_sample && in_step;
	return reading;
}

void ledger_correct(const struct ledger *ledger, size_t index, const struct ledger_entry *entry,
		    const struct account *account, uint64_t watched, struct reading *reading)
{
	const struct event *event = &ledger->plan->events->events.items[index];
	const struct interference *interference = ledger->interference;
	const double *interruptions = ledger->disturbance.interruptions;
	int pass = ledger->plan->pass_of[index];
	double added = entry->added;
	if (pass >= 0 && added > 0)
		added *= (turns_time(entry) + (entry->has_steady_part ? ledger->steady_time : 0)) /
			 ledger->all_time;

	if (pass >= 0 && ledger->only_pass != PASS_NONE &&
	    (ledger->only_pass != pass || added > 0)) {
		*reading = estimate(ledger, entry, (double)account->steady, watched, added);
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
