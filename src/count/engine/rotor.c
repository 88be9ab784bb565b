#include "count/engine/rotor.h"

#include <math.h>
#include <sys/param.h>

#include "base/stats/random.h"
#include "count/engine/ledger.h"
#include "host/processes.h"
#include "host/sched.h"

/*
 * The error of an estimate grows with the length of a slice, and the disturbance with their number.
 * A short run needs short slices most. So the turns may take the geometric mean of the time counted
 * and of this, which is 2% of a second and 0.6% of ten.
 */
#define TURNS_ALLOWANCE (400.0 * MICROSECOND)
#define FIRST_SLICE (60.0 * MICROSECOND)
#define SHORT_SLICE (250.0 * MICROSECOND)
#define LONG_SLICE (8.0 * MILLISECOND)
#define CHEAPEST_TURN (4.0 * MICROSECOND)
#define USUAL_TURN (30.0 * MICROSECOND) /* at the most, for one site */

enum {
	/* The least that a slice lasts, in turns: at first, and once LONG_SLICE is reached. */
	EARLY_TURN_RATIO = 4,
	LATE_TURN_RATIO = 200,
	QUICK_ROUNDS = 6,      /* so that with many passes, a short run gives each some slices */
	TURNS_IN_INTERVAL = 8, /* for each pass */
	TURNS_BETWEEN_COSTS = 4,
	TURNS_BETWEEN_LOOKS = 64,
};

struct rotor {
	struct meter *meter;
	const struct supervisor *supervisor;
	const struct interference *interference;
	struct disturbance disturbance;
	struct haste haste;
	uint64_t random, interval;
	uint64_t slice_started, slice_ends; /* by the meter's clock */
	double counted_time, stretch;
	double turn_duration, turn_cpu_time; /* running means: of the switch, and of all our work */
	uint64_t cpu_time;		     /* ours, when that was last measured */
	size_t turns, wakes;
	size_t idle_wakes; /* in this slice: the work was on kinds of core that take no turns */
	int cpu_count;
	bool begun, together, displacing;
	bool idle; /* none of the last slice was on a kind of core that takes turns */
};

/* To switch back to a thread that we have displaced is as much work again. */
static double turn_cost(const struct rotor *rotor)
{
	double own = MAX(rotor->turn_cpu_time, rotor->turn_duration);
	return MAX(own * (rotor->displacing ? 2 : 1), CHEAPEST_TURN);
}

static double slice_length(const struct rotor *rotor, double age)
{
	/* Mostly by the time counted, so that a program that waits first gets short slices too. */
	double time = MAX(MIN(rotor->counted_time, age), age / 10), cost = turn_cost(rotor);
	double allowed = MAX(sqrt(time * TURNS_ALLOWANCE), cost * (double)rotor->turns);
	double length =
		MIN(2 * cost * allowed / TURNS_ALLOWANCE, MAX(LONG_SLICE, cost * LATE_TURN_RATIO));
	if (rotor->turns < QUICK_ROUNDS * rotor->meter->plan->passes && !rotor->idle_wakes)
		length = 0;
	length = MAX(length, MIN(FIRST_SLICE + age / 8, SHORT_SLICE));
	if (rotor->interval)
		length = MIN(length,
			     (double)rotor->interval /
				     (double)(TURNS_IN_INTERVAL * rotor->meter->plan->passes));
	return MAX(MAX(length, FIRST_SLICE), cost * EARLY_TURN_RATIO);
}

static void plan_wake(struct rotor *rotor, uint64_t now)
{
	/* Work that has kept off the kinds of core that take turns is likely to go on so. */
	double length = slice_length(rotor, (double)now);
	length = MIN(length * (double)(1 + rotor->idle_wakes), MAX(length, LONG_SLICE));
	rotor->slice_ends = now + (uint64_t)(rotor->stretch * length);
}

static void start_slice(struct rotor *rotor)
{
	/*
	 * Random lengths keep the turns out of step with the program's own rhythm. All slices of a
	 * round get the same: what a turn adds to a short slice would be scaled up over a long one.
	 */
	if (rotor->turns % rotor->meter->plan->passes == 0)
		rotor->stretch = 0.8 + 0.4 * random_share(&rotor->random);
	rotor->slice_started = meter_clock(rotor->meter);
	rotor->idle_wakes = 0;
	plan_wake(rotor, rotor->slice_started);
}

struct tally_error *rotor_new(struct meter *meter, const struct interference *interference,
			      const struct supervisor *supervisor, uint64_t interval,
			      struct rotor **result)
{
	struct rotor *rotor = *result = malloc(sizeof(*rotor));
	TRY_ALLOC(rotor);
	*rotor = (struct rotor){
		meter,
		supervisor,
		interference,
		.haste = host_begin_haste(),
		.random = host_now(),
		.interval = interval,
		.cpu_count = cpus_count(&supervisor->allowed),
		.idle = meter->plan->has_steady_groups,
	};
	start_slice(rotor);
	return NULL;
}

void rotor_free(struct rotor *rotor)
{
	if (rotor)
		host_end_haste(&rotor->haste);
	free(rotor);
}

uint64_t rotor_deadline(const struct rotor *rotor)
{
	if (!rotor || !rotor->meter->on)
		return NEVER;
	return rotor->meter->on_since + rotor->slice_ends -
	       MIN(rotor->slice_ends, rotor->meter->earlier_time);
}

void rotor_mark(struct rotor *rotor)
{
	for (size_t i = 0; rotor && i < rotor->meter->rows.count; i++)
		if (rotor->meter->rows.items[i].ledgers[PERIOD_INTERVAL])
			ledger_clear(rotor->meter->rows.items[i].ledgers[PERIOD_INTERVAL]);
}

/*
 * From the @time counted in a slice of @length, how many threads our waking met in it. A turn at
 * its end has interrupted them all, and each idle wake only one that it displaced.
 */
static struct disturbance judge_slice(const struct rotor *rotor, double time, double length,
				      bool turned)
{
	if (time <= 0 || length <= 0 || !rotor->interference->matters)
		return (struct disturbance){ 0 };
	/* Our own waking and sleeping make a busy thread look a little less than busy. */
	double threads = time / length, whole = (double)(uint64_t)(threads + 0.5);
	bool steady = whole > 0 && fabs(threads - whole) < 0.25;
	threads = steady ? whole : threads;
	double displaced =
		MIN(rotor->together ? threads : MAX(threads - (rotor->cpu_count - 1), 0), 1);
	double apart = turned && rotor->cpu_count > 1 ? threads - displaced : 0;
	double guessed = steady ? 0 : MIN(apart + displaced, 1), wakes = (double)rotor->idle_wakes;
	guessed = turned * guessed + (steady ? 0 : wakes * displaced);
	displaced *= turned + wakes;
	/*
	 * A thread spends no longer on an interruption than we do. One that we displace pays about
	 * as much as we do, and waits for us too.
	 */
	double interrupted = rotor->turn_duration * MIN(apart, 1),
	       switched = MAX(rotor->turn_cpu_time, rotor->turn_duration) * displaced;
	return (struct disturbance){
		{ [PLACED_APART] = apart, [PLACED_TOGETHER] = displaced },
		guessed,
		interrupted,
		interrupted + 2 * switched,
		interrupted + 4 * switched,
	};
}

static const struct group *lane_of(const struct plan *plan, int pass)
{
	const struct group *lane = plan->groups.items;
	while (lane->pass != pass)
		lane++;
	return lane;
}

/* Threads that report only as they end have no slices of their own: they are scaled by time. */
static bool has_slices(const struct metered_bank *metered)
{
	return !metered->closed && !metered->bank.mode.reports_exits &&
	       !metered->bank.mode.unlimited_only;
}

/* Whether the present pass has counted since the bank's last slice, by the latest read. */
static bool has_counted(const struct meter *meter, const struct metered_bank *metered, int pass)
{
	return account_lane_running(&metered->bank, lane_of(meter->plan, pass),
				    metered->entered ?: meter->zeros, metered->bank.now);
}

static struct tally_error *enter_bank(struct rotor *rotor, struct metered_bank *metered, int pass,
				      double *time)
{
	struct meter *meter = rotor->meter;
	TRY_ALLOC(metered->entered ||
		  ARENA_NEW(&meter->arena, metered->entered, snapshot_size(meter->plan)));
	rotor->idle = rotor->idle && !has_counted(meter, metered, pass);
	for (enum period period = 0; period < (rotor->interval ? PERIODS : 1); period++) {
		struct ledger **ledger = &meter->rows.items[metered->row].ledgers[period];
		if (!*ledger)
			TRY(ledger_new(&meter->arena, meter->plan, rotor->interference, ledger));
		double entered = ledger_enter(*ledger, &metered->bank, pass, metered->entered);
		*time += period == PERIOD_RUN ? entered : 0;
	}
	VEC_EACH(group, &meter->plan->groups)
		if (group->source == SOURCE_CORE && group_is_in_pass(group, pass))
			memcpy(&metered->entered[group->first], &metered->bank.now[group->first],
			       group->count * sizeof(struct tally));
	return NULL;
}

/* The slice has lasted until @now, when a turn or a read has ended it. */
static struct tally_error *enter_slice(struct rotor *rotor, int pass, uint64_t now, bool turned)
{
	struct meter *meter = rotor->meter;
	double time = 0;
	rotor->idle = meter->plan->has_steady_groups;
	METERED_EACH(metered, meter)
		if (has_slices(metered))
			TRY(enter_bank(rotor, metered, pass, &time));

	struct disturbance turn =
		judge_slice(rotor, time, (double)(now - rotor->slice_started), turned);
	disturbance_add(&rotor->disturbance, &turn, 1);
	rotor->counted_time += time;
	if (turned)
		rotor->displacing = turn.interruptions[PLACED_TOGETHER] > 0.5;
	VEC_EACH(row, &meter->rows) {
		for (enum period period = 0; period < PERIODS && row->ledgers[period]; period++) {
			struct ledger *ledger = row->ledgers[period];
			if (time > 0)
				disturbance_add(&ledger->disturbance, &turn, ledger->time / time);
			TRY(ledger_close_slice(ledger, pass));
		}
	}
	return NULL;
}

struct tally_error *rotor_catch_up(struct rotor *rotor)
{
	uint64_t now = rotor->meter->read_began;
	TRY(enter_slice(rotor, rotor->meter->pass, now, false));
	rotor->slice_started = now;
	rotor->idle_wakes = 0;
	return NULL;
}

/* From another CPU, a turn costs the program an interrupt and not a context switch. */
static void keep_away(struct rotor *rotor)
{
	struct process process;
	struct cpus others = rotor->supervisor->allowed;
	rotor->together = false;
	if (rotor->cpu_count < 2 || !rotor->interference->matters ||
	    !host_describe_process(NULL, rotor->meter->banks.items[0].bank.site.pid, &process) ||
	    process.cpu != host_current_cpu())
		return;
	cpus_remove(&others, process.cpu);
	rotor->together = !host_confine(&others);
	host_confine(&rotor->supervisor->allowed);
}

/* A pass that we started before the exec would count our own child's preparations. */
static bool has_begun(struct rotor *rotor)
{
	struct bank *bank = &rotor->meter->banks.items[0].bank;
	if (!rotor->begun && bank->mode.on_exec && !rotor->meter->banks.items[0].closed)
		bank_read(bank);
	return rotor->begun = !bank->mode.on_exec || bank->now[0].enabled;
}

/* Looks, without disturbing it, whether the work has come to a kind of core that takes turns. */
static bool needs_no_turn(const struct rotor *rotor)
{
	struct meter *meter = rotor->meter;
	if (!rotor->idle)
		return false;
	METERED_EACH(metered, meter) {
		if (metered->closed)
			continue;
		bank_read_pass(&metered->bank);
		if (metered->bank.mode.reports_exits || has_counted(meter, metered, meter->pass))
			return false;
	}
	return true;
}

/* One measurement in which we were preempted, or had other work, must not lengthen many slices. */
static void follow(double *mean, double value, double usual)
{
	*mean = *mean > 0 ? *mean + (MIN(value, 2 * *mean) - *mean) / 4 : MIN(value, usual);
}

static void note_wake(struct rotor *rotor)
{
	if (rotor->wakes % TURNS_BETWEEN_LOOKS == 0)
		keep_away(rotor);
	if (rotor->wakes % TURNS_BETWEEN_COSTS == 0) {
		uint64_t cpu_time = host_cpu_time();
		if (rotor->wakes)
			follow(&rotor->turn_cpu_time,
			       (double)(cpu_time - rotor->cpu_time) / TURNS_BETWEEN_COSTS,
			       USUAL_TURN * (double)rotor->meter->banks.count);
		rotor->cpu_time = cpu_time;
	}
	rotor->wakes++;
}

struct tally_error *rotor_turn(struct rotor *rotor)
{
	struct meter *meter = rotor->meter;
	if (!has_begun(rotor)) {
		start_slice(rotor);
		return NULL;
	}
	if (needs_no_turn(rotor)) {
		note_wake(rotor);
		rotor->idle_wakes++;
		plan_wake(rotor, meter_clock(meter));
		return NULL;
	}
	uint64_t before = meter_clock(meter);
	int previous = meter->pass;
	meter->pass = (previous + 1) % (int)meter->plan->passes;
	METERED_EACH(metered, meter)
		if (!metered->closed)
			bank_turn(&metered->bank, meter->pass);
	follow(&rotor->turn_duration, (double)(meter_clock(meter) - before),
	       USUAL_TURN * (double)meter->banks.count);
	TRY(enter_slice(rotor, previous, before, true));
	rotor->turns++;
	note_wake(rotor);
	start_slice(rotor);
	return NULL;
}

size_t rotor_correct_usage(const struct rotor *rotor, struct results *results)
{
	const struct event_list *events = rotor->meter->plan->events;
	/* Unless the time is a command's, we did not change it. */
	if (!results->usage[USAGE_USER_TIME].applies)
		return rotor->turns;
	for (int field = USAGE_FIRST; field <= USAGE_LAST; field++)
		disturbance_correct(&rotor->disturbance, rotor->interference, field,
				    &results->usage[field].reading);
	for (size_t i = 0; i < events->events.count; i++)
		if (events->events.items[i].source == SOURCE_USAGE)
			disturbance_correct(&rotor->disturbance, rotor->interference,
					    events->events.items[i].usage,
					    &results->rows.items[0].counts[i].reading);
	return rotor->turns;
}
