#include "engine/ledger.h"

#include <math.h>
#include <sys/param.h>

static const struct reason rotated = {
	"it took turns on the counters, and is estimated from its share of the run", NULL
};
static const struct reason disturbed = {
	"switching the counters added to it, and what that added is taken off", NULL
};

struct tally_error *ledger_start(struct ledger *ledger, struct arena *arena,
				 const struct plan *plan, const struct interference *interference)
{
	*ledger = (struct ledger){ .plan = plan, .interference = interference };
	TRY_ALLOC(ARENA_NEW(arena, ledger->entries, plan->events->events.count));
	return NULL;
}

static double added_to(const struct ledger *ledger, size_t member)
{
	double added = 0;
	for (enum placement placement = 0; placement < PLACEMENTS; placement++)
		added += ledger->interruptions[placement] *
			 ledger->interference->per_turn[placement][member];
	return added;
}

void ledger_enter(struct ledger *ledger, const struct bank *bank, int pass,
		  const struct tally *from)
{
	VEC_EACH(group, &ledger->plan->groups) {
		double time =
			(double)(bank->now[group->first].running - from[group->first].running);
		if (group->pass != pass || time <= 0)
			continue;
		ledger->time += time;
		for (size_t i = group->first; i < group->first + group->count; i++) {
			const struct member *member = &ledger->plan->members.items[i];
			double count = (double)(bank->now[i].count - from[i].count);
			if (member->role == ROLE_ANCHOR)
				ledger->work += count;
			else if (member->role == ROLE_ASKED)
				ledger->entries[member->index].count += count;
		}
	}
}

void ledger_close_slice(struct ledger *ledger, int pass, const struct encounter *encounter)
{
	for (size_t i = 0; ledger->time > 0 && i < ledger->plan->events->events.count; i++) {
		struct ledger_entry *entry = &ledger->entries[i];
		if (ledger->plan->pass_of[i] == pass)
			slices_add_own(&entry->series,
				       (struct slice){ ledger->time, entry->count, ledger->work });
		else
			slices_add_other(&entry->series, ledger->time, ledger->work);
		entry->count = 0;
	}
	double apart = encounter->threads[PLACED_APART],
	       together = encounter->threads[PLACED_TOGETHER];
	ledger->interruptions[PLACED_APART] += apart;
	ledger->interruptions[PLACED_TOGETHER] += together;
	/* A thread spends no longer on an interruption than we do; one that we displace waits too.
	 */
	ledger->stolen_time += encounter->duration * (MIN(apart, 1) + together);
	ledger->stolen_wall_time += encounter->duration * (MIN(apart, 1) + 3 * together);
	ledger->all_time += ledger->time;
	ledger->time = ledger->work = 0;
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

static struct reading estimate(const struct ledger *ledger, size_t event, uint64_t watched,
			       double uncertainty)
{
	const struct ledger_entry *entry = &ledger->entries[event];
	const struct slice_series *series = &entry->series;
	if (!series->slices)
		return reading_missing(
			TALLY_NOT_COUNTED,
			(struct reason){ .cause = "its turn on the counters never came" });
	struct slice_estimate sampled = slices_estimate(series);

	/* Between two turns no pass is on. That time may be all ours, or busier than the rest. */
	double between =
		MAX((double)watched - ledger->all_time, 0) / ledger->all_time * sampled.total;
	double doubt = uncertainty * entry->interference;
	double margin = sqrt(sampled.margin * sampled.margin + doubt * doubt) + fabs(between);
	struct reading reading = { .coverage = series->seen.time /
					       MAX((double)watched, ledger->all_time) };
	set_estimate(&reading, sampled.total + between - entry->interference, margin,
		     series->seen.count - entry->interference - doubt, rotated);
	return reading;
}

/* Takes @added, give or take @margin, off a value that was counted throughout. */
static void take_off(struct reading *reading, double added, double margin)
{
	if (reading->status == TALLY_EXACT && added + margin > 0)
		set_estimate(reading, (double)reading->value - added, margin, 0, disturbed);
}

static void correct_usage(const struct ledger *ledger, enum usage_field field, double uncertainty,
			  struct reading *reading)
{
	double displaced = ledger->interruptions[PLACED_TOGETHER];
	double stolen = field == USAGE_WALL_TIME ? ledger->stolen_wall_time : ledger->stolen_time;
	if (field == USAGE_SWITCHES)
		take_off(reading, displaced,
			 displaced > 0 ? 2 + displaced * uncertainty + 2 * sqrt(displaced) : 0);
	else if (field == USAGE_WALL_TIME || field == USAGE_CPU_TIME || field == USAGE_SYSTEM_TIME)
		take_off(reading, stolen / 2, stolen / 2);
	else if (field == USAGE_USER_TIME)
		take_off(reading, 0, stolen);
}

void ledger_correct(const struct ledger *ledger, const struct account *accounts, uint64_t watched,
		    double uncertainty, struct result *counts, struct result *usage)
{
	const struct plan *plan = ledger->plan;
	for (size_t i = 0; i < plan->members.count; i++) {
		const struct member *member = &plan->members.items[i];
		if (member->role == ROLE_ASKED)
			ledger->entries[member->index].interference = added_to(ledger, i);
	}

	for (size_t i = 0; i < plan->events->events.count; i++) {
		const struct event *event = &plan->events->events.items[i];
		struct reading *reading = &counts[i].reading;
		bool took_turns =
			plan->pass_of[i] >= 0 && (ledger->entries[i].series.unseen.time > 0 ||
						  ledger->entries[i].interference > 0);
		if (took_turns) {
			*reading = estimate(ledger, i, watched, uncertainty);
			account_finish(&accounts[i], event, reading);
		} else if (event->usage) {
			correct_usage(ledger, event->usage, uncertainty, reading);
		} else if (text_equal(event->meaning, "cpu-migrations") && uncertainty > 0.2) {
			/* A thread that we displace may be moved to another CPU. */
			take_off(reading, 0,
				 MIN(ledger->interruptions[PLACED_TOGETHER],
				     (double)reading->value));
		} else {
			double added = ledger->entries[i].interference;
			take_off(reading, added, added * MAX(uncertainty, 0.2));
		}
	}
	for (int field = USAGE_FIRST; field <= USAGE_LAST; field++)
		correct_usage(ledger, field, uncertainty, &usage[field].reading);
}
