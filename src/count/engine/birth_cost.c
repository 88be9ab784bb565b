#include "count/engine/birth_cost.h"

#include <sys/param.h>

#include "host/process/supervisor.h"
#include "host/sched.h"

/* One interruption changes a time by as much. */
#define NEGLIGIBLE_TIME (200.0 * MICROSECOND)

#define SHORTEST_BIRTH (10 * MICROSECOND)

/* What one copy may cost at the very most. The labs' kernels take 2,000 to 5,000 instructions. */
#define MOST_TIME (8.0 * MICROSECOND)
#define MOST_EVENTS 16000.0
#define MOST_MISSES 500.0

/*
 * How the true cost may compare with the measured one. The work depends on the state of the
 * kernel's allocator. Time, and most events, also depend on what the program has left in the
 * caches.
 */
#define LIKELY_FACTOR 1.1 /* to free a copy is a tenth more, in the time of whatever runs then */
#define LEAST_FACTOR 0.5
#define MOST_FACTOR_OF_WORK 1.7
#define MOST_FACTOR_OF_OTHERS 2.3

static const struct reason taken_off = {
	.cause = "the kernel copies our events for each new thread and process, and what that "
		 "added is taken off"
};
static const struct reason unmeasured = {
	.cause = "the kernel copies our events for each new thread and process, and what that "
		 "added could not be measured"
};

/* One row, with the copies that were made in it. */
struct bill {
	struct birth_cost *cost;
	const struct meter *meter;
	enum period period;
	double copies, most_copies;
	bool is_guess; /* they may be anything up to the most */
};

void birth_cost_free(struct birth_cost *cost)
{
	arena_free(&cost->arena);
}

void birth_cost_await_quiet(const struct birth_cost *cost)
{
	if (cost->quiet_at && cost->quiet_at > host_now())
		host_sleep(cost->quiet_at);
}

static struct tally_error *measure(const struct bill *bill, const struct group *group)
{
	TRY(copy_costs_measure(&bill->cost->costs, bill->meter, group));
	bill->cost->quiet_at = host_now() + host_grace_period();
	return NULL;
}

static struct excess excess_of(const struct bill *bill, const struct copy_cost *cost,
			       double most_factor, double most)
{
	if (!cost->known)
		return (struct excess){ .most = most * bill->most_copies };
	return (struct excess){
		cost->each * LIKELY_FACTOR * bill->copies,
		bill->is_guess ? 0 : MAX(cost->each * LEAST_FACTOR - cost->noise, 0) * bill->copies,
		(cost->each * most_factor + cost->noise) * bill->most_copies,
	};
}

/* Whether it is over @limit, or as far as anybody knows. */
static bool matters(const struct bill *bill, struct excess excess, bool known, double limit)
{
	return (known && !bill->is_guess ? excess.likely : excess.most) > limit;
}

static void take_off(struct reading *reading, struct excess excess, bool known)
{
	reading->only_approximate = reading->status == TALLY_EXACT && known;
	reading_take_off(reading, excess, known ? taken_off : unmeasured);
}

static bool follows_work(const struct event *event)
{
	return event->source == SOURCE_TRACEPOINT || text_equal(event->meaning, "instructions") ||
	       text_equal(event->meaning, "branches");
}

static double most_of(const struct event *event)
{
	return event->source == SOURCE_TRACEPOINT ||
			       (event->meaning && strstr(event->meaning, "misses"))
		       ? MOST_MISSES
		       : MOST_EVENTS;
}

static struct tally_error *correct_count(const struct bill *bill, size_t index,
					 struct reading *reading)
{
	const struct plan *plan = bill->meter->plan;
	const struct event *event = &plan->events->events.items[index];
	bool *corrected = &bill->cost->corrected[index], known = true;
	double limit = *corrected ? 0 : NEGLIGIBLE_SHARE * (double)reading->value / event->scale;
	if (most_of(event) * bill->most_copies <= limit)
		return NULL;

	struct excess sum = { 0 };
	double covered = 0;
	for (size_t i = 0; i < plan->members.count; i++) {
		const struct group *group = &plan->groups.items[plan->members.items[i].group];
		const struct copy_cost *cost = &bill->cost->costs.of_members[i];
		double share = plan->members.items[i].event == event
				       ? meter_share_of_kind(bill->meter, bill->period, group)
				       : 0;
		if (share <= 0)
			continue;
		if (!cost->tried)
			TRY(measure(bill, group));
		struct excess part =
			excess_of(bill, cost,
				  follows_work(event) ? MOST_FACTOR_OF_WORK : MOST_FACTOR_OF_OTHERS,
				  most_of(event));
		sum.likely += share * part.likely * event->scale;
		sum.least += share * part.least * event->scale;
		sum.most += share * part.most * event->scale;
		covered += share;
		known &= cost->known;
	}
	/* The births may all have been on the kinds of core that count it, or none. */
	if (covered > 0 && covered < 1 - NEGLIGIBLE_SHARE)
		sum = (struct excess){ sum.likely, 0, sum.most / covered };
	if (matters(bill, sum, known, limit * event->scale)) {
		take_off(reading, sum, known);
		*corrected = bill->cost->compares;
	}
	return NULL;
}

/* @corrected is NULL for a time that is no event's. */
static struct tally_error *correct_time(const struct bill *bill, enum usage_field field,
					double cpu_time, bool *corrected, struct reading *reading)
{
	if (field != USAGE_CPU_TIME && field != USAGE_WALL_TIME && field != USAGE_SYSTEM_TIME)
		return NULL;
	/* Threads that run side by side share the delay, and one that nobody waits for has none. */
	double time = (double)reading->value,
	       share = field == USAGE_WALL_TIME && cpu_time > time ? time / cpu_time : 1;
	double limit = corrected && *corrected ? 0 : MAX(NEGLIGIBLE_SHARE * time, NEGLIGIBLE_TIME);
	if (!reading_has_value(reading) || MOST_TIME * bill->most_copies * share <= limit)
		return NULL;

	const struct copy_cost *cost = &bill->cost->costs.time;
	if (!cost->tried)
		TRY(measure(bill, NULL));
	struct excess excess = excess_of(bill, cost, MOST_FACTOR_OF_OTHERS, MOST_TIME);
	excess.likely *= share;
	excess.least *= field != USAGE_WALL_TIME;
	if (!matters(bill, excess, cost->known, limit))
		return NULL;
	take_off(reading, excess, cost->known);
	if (corrected)
		*corrected = bill->cost->compares;
	return NULL;
}

static struct tally_error *correct_row(const struct bill *bill, struct row *row, double cpu_time)
{
	const struct event_list *events = bill->meter->plan->events;
	for (size_t i = 0; i < events->events.count; i++) {
		struct reading *reading = &row->counts[i].reading;
		if (row->counts[i].applies && reading_has_value(reading) && reading->value > 0 &&
		    event_sees_kernel_work(&events->events.items[i]))
			TRY(correct_count(bill, i, reading));
	}
	for (size_t i = 0; i < events->events.count; i++)
		if (row->counts[i].applies && events->events.items[i].source != SOURCE_USAGE)
			TRY(correct_time(bill, events->events.items[i].usage, cpu_time,
					 &bill->cost->corrected[i], &row->counts[i].reading));
	return correct_time(bill, USAGE_CPU_TIME, cpu_time, NULL, &row->cpu_time.reading);
}

/* These are of the whole command, however its counts are split. */
static struct tally_error *correct_usage(const struct bill *bill, struct results *results,
					 double cpu_time)
{
	const struct event_list *events = bill->meter->plan->events;
	bool times_command = results->usage[USAGE_USER_TIME].applies;
	for (size_t i = 0; times_command && i < events->events.count; i++)
		if (events->events.items[i].source == SOURCE_USAGE)
			TRY(correct_time(bill, events->events.items[i].usage, cpu_time,
					 &bill->cost->corrected[i],
					 &results->rows.items[0].counts[i].reading));
	for (int field = USAGE_FIRST; times_command && field <= USAGE_LAST; field++)
		TRY(correct_time(bill, field, cpu_time, NULL, &results->usage[field].reading));
	return NULL;
}

/* Those that thread @tid has started in @period. Each interval is asked about once. */
static uint64_t offspring_of(const struct births *creators, pid_t tid, enum period period)
{
	struct followed_thread *thread;
	HASH_FIND_INT(creators->threads, &tid, thread);
	if (!thread || period == PERIOD_RUN)
		return thread ? thread->offspring : 0;
	uint64_t fresh = thread->offspring - thread->offspring_billed;
	thread->offspring_billed = thread->offspring;
	return fresh;
}

struct tally_error *birth_cost_take_off(struct birth_cost *cost, const struct meter *meter,
					enum period period, const struct births *creators,
					struct results *results)
{
	const struct plan *plan = meter->plan;
	uint64_t births = meter_births(meter, period);
	if (!births || !results->rows.count)
		return NULL;
	TRY_ALLOC(cost->corrected ||
		  (ARENA_NEW(&cost->arena, cost->costs.of_members, plan->members.count) &&
		   ARENA_NEW(&cost->arena, cost->corrected, plan->events->events.count)));
	double cpu_time = results_cpu_time(results);
	/* They are then the whole machine's, and may all be others'. */
	bool at_most = meter->tracker && meter->tracker->mode.execs_only;
	if (at_most)
		births = MIN(births, (uint64_t)cpu_time / SHORTEST_BIRTH);
	double each = (double)copies_at_birth(meter), all = (double)births * each;

	VEC_EACH(row, &results->rows) {
		double time = (double)row->cpu_time.reading.value;
		uint64_t own = creators && row->subject.tid
				       ? offspring_of(creators, row->subject.tid, period)
				       : births;
		double most = each * (double)MIN(own, births);
		/* Nothing says on which CPU a birth was. */
		bool by_place = row->subject.place;
		struct bill bill = { cost,   meter,
				     period, at_most ? 0 : most,
				     most,   by_place || at_most };
		if (by_place)
			bill.copies *= time > 0 ? time / cpu_time : 0;
		if (most > 0)
			TRY(correct_row(&bill, row, cpu_time));
	}
	return correct_usage(&(struct bill){ cost, meter, period, all, all }, results, cpu_time);
}

double birth_cost_in_work(const struct birth_cost *cost, const struct meter *meter,
			  enum period period)
{
	const struct plan *plan = meter->plan;
	const struct event *anchor = plan_measure_of_work(plan);
	if (!anchor || !event_sees_kernel_work(anchor) || !cost->costs.of_members)
		return 0;
	double each = 0;
	for (size_t i = 0; i < plan->members.count; i++) {
		const struct member *member = &plan->members.items[i];
		const struct group *group = &plan->groups.items[member->group];
		if (member->event == anchor && group_is_in_pass(group, meter->pass))
			each += cost->costs.of_members[i].each * LIKELY_FACTOR *
				meter_share_of_kind(meter, period, group);
	}
	return each * (double)(meter_births(meter, period) * copies_at_birth(meter));
}
