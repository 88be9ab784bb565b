#include "count/engine/meter.h"

#include <errno.h>
#include <sys/param.h>

#include "count/counters/survey.h"
#include "host/crew.h"
#include "host/sched.h"

struct tally_error *meter_add_row(struct meter *meter, struct subject subject, size_t *row)
{
	*row = meter->rows.count;
	TRY_ALLOC(VEC_PUSH(&meter->arena, &meter->rows, (struct meter_row){ .subject = subject }));
	return NULL;
}

struct tally_error *meter_add(struct meter *meter, size_t row, struct site site,
			      struct bank_mode mode)
{
	struct metered_bank metered = { .row = row };
	TRY_ALLOC(meter->zeros ||
		  ARENA_NEW(&meter->arena, meter->zeros, snapshot_size(meter->plan)));
	mode.pass = meter->pass;
	TRY(bank_prepare(&metered.bank, &meter->arena, meter->plan, site, mode));
	if (!meter->deferring)
		TRY(bank_open_prepared(&metered.bank));
	if (meter->on)
		bank_switch(&metered.bank, true);
	metered.opened_at = meter_clock(meter);
	if (VEC_PUSH(&meter->arena, &meter->banks, metered))
		return NULL;
	bank_close(&metered.bank);
	return error_no_memory();
}

static void open_bank(void *banks, size_t index)
{
	struct metered_bank *metered = (struct metered_bank *)banks + index;
	struct tally_error *error = bank_open_prepared(&metered->bank);
	if (error)
		meter_close_bank(metered);
	metered->ending = error && error->system_error == ESRCH;
	tally_error_free(error);
}

bool meter_open_deferred(struct meter *meter)
{
	size_t kept = 0, count = meter->banks.count;
	bool failed = false;
	meter->deferring = false;
	size_t tracking = meter->tracker->events.count + meter->tracker->exec_clocks.count;
	crew_run(count, tracking + count * meter->plan->members.count, open_bank,
		 meter->banks.items);
	VEC_EACH(metered, &meter->banks) {
		failed |= metered->closed && !metered->ending;
		if (!metered->closed)
			meter->banks.items[kept++] = *metered;
	}
	meter->banks.count = kept;
	return !failed;
}

struct tally_error *meter_add_copy(struct meter *meter, size_t row, size_t model)
{
	struct metered_bank metered = { meter->banks.items[model].bank, row, .closed = true };
	metered.bank.unreadable = metered.bank.mode.limited_only = false;
	TRY_ALLOC(ARENA_NEW(&meter->arena, metered.bank.now, snapshot_size(meter->plan)) &&
		  VEC_PUSH(&meter->arena, &meter->banks, metered));
	return NULL;
}

struct tally_error *meter_notice_exec(struct meter *meter, size_t first)
{
	for (size_t i = first; i < meter->banks.count; i++) {
		struct metered_bank *metered = &meter->banks.items[i];
		int fd, number = open_exec_clock(metered->bank.site.pid, false, &fd);
		TRY(survey_shortage(number));
		metered->exec_clock = MAX(fd, 0);
	}
	return NULL;
}

void meter_close_bank(struct metered_bank *metered)
{
	if (metered->exec_clock)
		host_perf_close(metered->exec_clock);
	metered->exec_clock = 0;
	if (!metered->closed)
		bank_close(&metered->bank);
	metered->closed = true;
}

void meter_retire_bank(struct metered_bank *metered)
{
	meter_close_bank(metered);
	metered->past = true;
}

void metered_flag(struct metered_bank *metered, unsigned flaws)
{
	for (enum period period = 0; period < PERIODS; period++)
		metered->flaws[period] |= flaws;
}

uint64_t meter_clock(const struct meter *meter)
{
	return meter->earlier_time + (meter->on ? host_now() - meter->on_since : 0);
}

static bool stays_on(const struct metered_bank *metered)
{
	return !metered->closed && metered->bank.skipped && metered->bank.mode.inherit;
}

static void start_early(void *banks, size_t index)
{
	struct metered_bank *metered = (struct metered_bank *)banks + index;
	if (stays_on(metered) && !metered->bank.mode.on_exec)
		bank_switch(&metered->bank, true);
}

struct tally_error *meter_stand_by(struct meter *meter)
{
	VEC_EACH(metered, &meter->banks)
		if (!metered->closed && metered->bank.mode.inherit &&
		    !metered->bank.mode.reports_exits)
			TRY(bank_prepare_pauses(&metered->bank, &meter->arena));
	crew_run(meter->banks.count, 0, start_early, meter->banks.items);
	return NULL;
}

static void switch_bank(void *state, size_t index)
{
	const struct meter *meter = state;
	struct metered_bank *metered = &meter->banks.items[index];
	bool on = !meter->on;
	if (stays_on(metered) && on)
		bank_resume(&metered->bank);
	else if (stays_on(metered))
		bank_pause(&metered->bank);
	else if (!metered->closed && !(on && !meter->on_since && metered->bank.mode.on_exec))
		bank_switch(&metered->bank, on);
}

void meter_switch(struct meter *meter, bool on)
{
	if (on == meter->on)
		return;
	meter->earlier_time = meter_clock(meter);
	crew_run(meter->banks.count, 0, switch_bank, meter);
	meter->on = on;
	meter->on_since = host_now();
}

void meter_repeat_switch(struct meter *meter)
{
	VEC_EACH(metered, &meter->banks)
		if (!metered->closed && metered->bank.mode.reports_exits)
			bank_switch(&metered->bank, meter->on);
}

struct tally_error *meter_follow_tracker(struct meter *meter)
{
	struct tracker *tracker = meter->tracker;
	if (!tracker || !tracker_is_following(tracker))
		return NULL;
	uint64_t watched = 0;
	METERED_EACH(metered, meter)
		if (!metered->closed && metered->bank.site.pid > 0)
			watched += bank_watched_time(&metered->bank,
						     metered_start(meter, metered, meter->life),
						     metered->bank.now);
	TRY(tracker_conclude(tracker, watched));
	for (enum period period = 0; period < PERIODS && meter->on; period++) {
		meter->births[period] += tracker->new_births;
		meter->tracked_faults[period] += tracker->new_faults;
	}
	tracker->new_births = tracker->new_faults = 0;
	meter->flaws |= (tracker->seen.shed ? FLAW_SHED : 0) |
			(tracker->seen.lost_track ? FLAW_LOST_TRACK : 0) |
			(tracker->seen.doubtful_birth ? FLAW_MAY_MISS : 0);
	return NULL;
}

uint64_t metered_time_passed(const struct meter *meter, const struct metered_bank *metered,
			     enum period period)
{
	uint64_t since = MAX(period == PERIOD_INTERVAL ? meter->mark_ended : 0, metered->opened_at);
	return metered->read_at - MIN(since, metered->read_at);
}

double meter_share_of_kind(const struct meter *meter, enum period period, const struct group *group)
{
	const struct plan *plan = meter->plan;
	if (group->lane_count == 1 && (group->source != SOURCE_CORE || !plan->has_steady_groups))
		return 1;
	double in_turns = 0, throughout = 0, watched = 0;
	VEC_EACH(metered, &meter->banks) {
		const struct tally *start = metered_start(meter, metered, period),
				   *now = metered->bank.now;
		if (period == PERIOD_INTERVAL && metered->past)
			continue;
		watched += (double)bank_watched_time(&metered->bank, start, now);
		VEC_EACH(other, &plan->groups)
			if (other->pmu == group->pmu)
				*(other->pass >= 0 ? &in_turns : &throughout) +=
					(double)(now[other->first].running -
						 start[other->first].running);
	}
	return watched > 0 ? MIN(MAX(in_turns, throughout) / watched, 1) : 0;
}

/* A CPU that goes offline stops its events for good, and both of their clocks. */
static bool has_stopped(const struct meter *meter, const struct metered_bank *metered)
{
	const struct bank *bank = &metered->bank;
	if (bank->dissolved)
		return true;
	if (bank->site.pid != -1 || !bank_has_own_clock(bank))
		return false;
	uint64_t seen =
		bank->now[0].enabled - metered_start(meter, metered, PERIOD_INTERVAL)[0].enabled;
	return account_clock_stopped(seen, metered_time_passed(meter, metered, PERIOD_INTERVAL));
}

void meter_read(struct meter *meter)
{
	meter->read_began = meter_clock(meter);
	METERED_EACH(metered, meter) {
		if (metered->closed)
			continue;
		metered->read_at = meter->read_began;
		bank_read(&metered->bank);
		if (has_stopped(meter, metered))
			metered_flag(metered, FLAW_OFFLINE);
		if (metered->exec_clock && exec_clock_has_run(metered->exec_clock))
			metered_flag(metered, FLAW_LOST_TRACK);
		if (metered->ending)
			meter_close_bank(metered);
	}
	meter->read_ended = meter_clock(meter);
}

struct tally_error *meter_mark(struct meter *meter)
{
	size_t size = snapshot_size(meter->plan);
	size_t kept = 0;
	for (; meter->marked < meter->banks.count; meter->marked++)
		TRY_ALLOC(VEC_PUSH(&meter->arena, &meter->survivors, meter->marked));
	VEC_EACH(index, &meter->survivors) {
		struct metered_bank *metered = &meter->banks.items[*index];
		metered->past = metered->closed;
		if (metered->past)
			continue;
		meter->survivors.items[kept++] = *index;
		TRY_ALLOC(metered->mark || ARENA_NEW(&meter->arena, metered->mark, size));
		memcpy(metered->mark, metered->bank.now, size * sizeof(struct tally));
		metered->flaws[PERIOD_INTERVAL] &= FLAW_OFFLINE | FLAW_MAY_MISS;
	}
	meter->survivors.count = kept;
	meter->births[PERIOD_INTERVAL] = meter->tracked_faults[PERIOD_INTERVAL] = 0;
	meter->flaws = meter->life == PERIOD_INTERVAL ? 0 : meter->flaws;
	meter->mark_began = meter->read_began;
	meter->mark_ended = meter->read_ended;
	return NULL;
}

static void close_bank(void *banks, size_t index)
{
	meter_close_bank((struct metered_bank *)banks + index);
}

void meter_free(struct meter *meter)
{
	crew_run(meter->banks.count, 0, close_bank, meter->banks.items);
	arena_free(&meter->arena);
	*meter = (struct meter){ 0 };
}
