#include "tools/bench/schedule.h"

#include <sys/param.h>

#include "base/stats/random.h"
#include "host/sched.h"

enum {
	ROUNDS_MIN = 3, /* whatever the budget: fewer can show no change */
};

struct order {
	const struct contenders *contenders;
	size_t *places;
	uint64_t random, started;
};

static double seconds_since(uint64_t start)
{
	return (double)(host_now() - start) / SECOND;
}

static struct tally_error *run_round(struct order *order, bool counts)
{
	const struct contenders *contenders = order->contenders;
	for (size_t i = 0; i < contenders->count; i++) {
		size_t other = random_below(&order->random, i + 1);
		order->places[i] = order->places[other];
		order->places[other] = i;
	}
	uint64_t seed = order->random;
	random_next(&order->random);
	for (size_t i = 0; i < contenders->count && !*contenders->interrupted_by; i++) {
		struct turn turn = { order->places[i], i, counts, seconds_since(order->started),
				     seed };
		TRY(contenders->take_turn(contenders->owner, &turn));
	}
	return NULL;
}

static void tell(const struct schedule *schedule, size_t rounds, double spent, bool warming_up)
{
	struct progress progress = { rounds, spent, -1, warming_up };
	if (rounds && !warming_up) {
		double done = (double)rounds, each = spent / done;
		double left = ((double)schedule->most_rounds - done) * each;
		if (schedule->budget)
			left = MIN(left, MAX((double)schedule->budget / SECOND - spent,
					     ((double)schedule->least_rounds - done) * each));
		progress.seconds_left = MAX(left, 0);
	}
	if (schedule->listener.tell)
		schedule->listener.tell(schedule->listener.state, progress);
}

static bool is_over(const struct schedule *schedule, size_t done, uint64_t spent)
{
	return done >= schedule->most_rounds || (schedule->budget && spent >= schedule->budget &&
						 done >= MAX(schedule->least_rounds, ROUNDS_MIN));
}

struct tally_error *schedule_run(const struct schedule *schedule,
				 const struct contenders *contenders)
{
	AUTO_FREE size_t *places = calloc(contenders->count, sizeof(*places));
	TRY_ALLOC(places);
	struct order order = { contenders, places, schedule->seed, host_now() };
	for (size_t i = 0; i < schedule->warm_ups && !*contenders->interrupted_by; i++) {
		tell(schedule, i, seconds_since(order.started), true);
		TRY(run_round(&order, false));
	}
	size_t done = 0;
	order.started = host_now();
	for (struct round_end end = { 0 }; !end.last && !*contenders->interrupted_by;) {
		tell(schedule, done, end.seconds, false);
		TRY(run_round(&order, true));
		if (*contenders->interrupted_by)
			break;
		uint64_t spent = host_now() - order.started;
		end.seconds = (double)spent / SECOND;
		end.last = is_over(schedule, ++done, spent);
		TRY(contenders->end_round(contenders->owner, &end));
	}
	if (done)
		return NULL;
	return error_new(
		TALLY_ERROR_SYSTEM,
		"interrupted before the first round was complete, so there are no results");
}
