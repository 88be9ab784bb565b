#include "count/engine/harvest.h"

#include <sys/param.h>

#include "count/engine/ledger.h"

struct row_sums {
	struct account *accounts;
	struct ledger_entry *entries; /* if the row has a ledger */
	uint64_t watched;
	unsigned flaws;
	bool has_own; /* its unlimited events come from a bank that is not inherited */
};

static void apply_flaws(unsigned flaws, struct reading *reading)
{
	if (flaws & FLAW_HAS_OTHERS)
		reading_demote(
			reading, TALLY_ESTIMATED,
			(struct reason){ "it is an upper bound, with the counts of new threads in "
					 "it: the kernel tells those apart only when they end",
					 "with -I, a new thread has its own counts from the next "
					 "interval on" });
	if (flaws & FLAW_STARTED_LATE)
		reading_demote(
			reading, reading->value ? TALLY_PARTIAL : TALLY_NOT_COUNTED,
			(struct reason){
				"its thread was new, and ran before it had counters of its own",
				"with -I, a new thread has its own counts from the next interval "
				"on" });
	if (flaws & FLAW_MAY_MISS)
		reading_demote(
			reading, TALLY_PARTIAL,
			(struct reason){
				"threads were born while the counters were attached, and may have "
				"none",
				"start the program with perftally, or count its cgroup with -G" });
	if (flaws & FLAW_MAY_STRAY)
		reading_demote(
			reading, TALLY_ESTIMATED,
			(struct reason){ "threads kept starting while counting was switched, "
					 "and some may have missed the switch",
					 "without --per-thread, none can" });
	if (flaws & FLAW_SHARED_ID)
		reading_demote(
			reading, TALLY_ESTIMATED,
			(struct reason){ .cause = "a thread got the id that another had had, and "
						  "the two cannot be told apart" });
	if (flaws & FLAW_SHED)
		reading_demote(reading, TALLY_PARTIAL, reason_shed);
	if (flaws & FLAW_LOST_TRACK)
		reading_demote(reading, TALLY_PARTIAL, reason_lost_track);
	if (flaws & FLAW_STARTED_AFTER_DELAY)
		reading_demote(
			reading, TALLY_PARTIAL,
			(struct reason){ "perftally was held up, and began to count over 100 ms "
					 "after the delay had ended",
					 "with --control, the command can wait for the start" });
	if (flaws & FLAW_NEW_CPU)
		reading_demote(
			reading, TALLY_PARTIAL,
			(struct reason){ .cause = "a CPU came online, and has no counters" });
	if (flaws & FLAW_OFFLINE)
		reading_demote(
			reading, reading->value ? TALLY_PARTIAL : TALLY_NOT_COUNTED,
			(struct reason){ .cause = "a CPU went offline, which stops its counters" });
}

static bool applies(const struct event *event, const struct account *account,
		    const struct subject *subject, bool first_row)
{
	if (event->cgroup && !text_equal(event->cgroup, subject->cgroup ?: ""))
		return false;
	if (event->source == SOURCE_USAGE)
		return first_row;
	bool split = subject->tid || subject->place || subject->cgroup;
	if (event_is_absent(event) || !split)
		return true;
	return account->present;
}

static struct result result_of(const struct meter_row *row, const struct row_sums *sums,
			       enum period period, const struct event *event, size_t index)
{
	const struct account *account = &sums->accounts[index];
	struct result result = { account_reading(account, event), 0, account->raw, account->running,
				 account->expected };
	if (sums->entries && account->present)
		ledger_correct(row->ledgers[period], index, &sums->entries[index], account,
			       sums->watched, &result.reading);
	bool own = sums->has_own && source_is_unlimited(event->source);
	if (!event_is_system_wide(event))
		apply_flaws(own ? sums->flaws & ~FLAW_HAS_OTHERS : sums->flaws, &result.reading);
	return result;
}

static struct reading usage_of(const struct results *results, const struct event *event)
{
	if (event->usage == USAGE_WALL_TIME)
		return results->usage[USAGE_WALL_TIME].reading;
	return reading_missing(
		TALLY_NOT_COUNTED,
		(struct reason){ .cause = "it is known only of the whole run of a command" });
}

static void add_bank(struct row_sums *sums, const struct meter *meter,
		     const struct metered_bank *metered, enum period period)
{
	const struct tally *start = metered_start(meter, metered, period);
	account_add_bank(sums->accounts, &metered->bank, start, metered->bank.now,
			 metered_time_passed(meter, metered, period));
	sums->watched += bank_watched_time(&metered->bank, start, metered->bank.now);
	sums->flaws |= metered->bank.mode.devices_only ? 0 : metered->flaws[period] | meter->flaws;
	sums->has_own |= metered->bank.mode.unlimited_only;
}

static struct tally_error *add_row(struct results *results, struct arena *arena,
				   const struct event_list *list, const struct meter_row *source,
				   const struct row_sums *sums, enum period period)
{
	TRY(results_add_row(results, arena, &source->subject, list->events.count));
	struct row *row = VEC_LAST(&results->rows);
	row->cpu_time.reading =
		sums->watched
			? reading_exact(sums->watched)
			: reading_missing(TALLY_NOT_COUNTED,
					  (struct reason){ .cause = "no CPU time was counted" });
	apply_flaws(sums->flaws & (FLAW_HAS_OTHERS | FLAW_SHED | FLAW_LOST_TRACK),
		    &row->cpu_time.reading);
	for (size_t i = 0; i < list->events.count; i++) {
		const struct event *event = &list->events.items[i];
		if (event->source == SOURCE_USAGE)
			row->counts[i].reading = usage_of(results, event);
		else
			row->counts[i] = result_of(source, sums, period, event, i);
		row->counts[i].applies =
			applies(event, &sums->accounts[i], &row->subject, results->rows.count == 1);
	}
	return NULL;
}

static int by_row(const void *a, const void *b)
{
	return ORDER_OF((*(const struct metered_bank *const *)a)->row,
			(*(const struct metered_bank *const *)b)->row);
}

struct tally_error *harvest(const struct meter *meter, enum period period, struct arena *arena,
			    struct results *results)
{
	const struct event_list *events = meter->plan->events;
	AUTO(arena_free) struct arena scratch = { 0 };
	VEC(const struct metered_bank *) banks = { 0 };
	if (period == PERIOD_RUN) {
		VEC_EACH(metered, &meter->banks)
			TRY_ALLOC(VEC_PUSH(&scratch, &banks, metered));
	} else {
		METERED_EACH(metered, meter)
			TRY_ALLOC(metered->past || VEC_PUSH(&scratch, &banks, metered));
	}
	VEC_SORT(&banks, by_row);

	uint64_t wall_time =
		meter->read_began - (period == PERIOD_INTERVAL ? meter->mark_began : 0);
	*results = (struct results){ .usage[USAGE_WALL_TIME] = { reading_exact(wall_time),
								 .applies = true } };
	/* All at once: an array that grows leaves as much again behind in its arena. */
	results->rows.capacity = MIN(banks.count, meter->rows.count);
	TRY_ALLOC(ARENA_NEW(arena, results->rows.items, results->rows.capacity));
	struct account *accounts;
	TRY_ALLOC(ARENA_NEW(&scratch, accounts, events->events.count));
	for (size_t at = 0; at < banks.count;) {
		size_t row = banks.items[at]->row;
		struct row_sums sums = { memset(accounts, 0,
						events->events.count * sizeof(*accounts)) };
		for (; at < banks.count && banks.items[at]->row == row; at++)
			add_bank(&sums, meter, banks.items[at], period);
		AUTO(arena_free) struct arena estimates = { 0 };
		const struct ledger *ledger = meter->rows.items[row].ledgers[period];
		if (ledger)
			TRY(ledger_estimate(ledger, &estimates, &sums.entries));
		TRY(add_row(results, arena, events, &meter->rows.items[row], &sums, period));
	}
	return NULL;
}

double harvest_work(const struct meter *meter, enum period period, const struct results *results)
{
	if (!plan_measure_of_work(meter->plan))
		return (double)results->rows.items[0].cpu_time.reading.value;
	double count = 0;
	VEC_EACH(metered, &meter->banks)
		for (size_t i = 0; i < meter->plan->members.count; i++)
			if (meter->plan->members.items[i].event == meter->plan->anchor)
				count += (double)(metered->bank.now[i].count -
						  metered_start(meter, metered, period)[i].count);
	return count;
}
