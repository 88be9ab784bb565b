#include "engine/rotor.h"

#include <math.h>
#include <sys/param.h>

#include "engine/ledger.h"
#include "host/processes.h"
#include "host/sched.h"
#include "stats/random.h"

/*
 * The error of an estimate grows with the length of a slice, and the disturbance with their number.
 * A run's start, where rates change most, gets the shortest; later they grow with the time counted.
 */
#define FIRST_SLICE (60.0 * MICROSECOND)
#define SHORT_SLICE (250.0 * MICROSECOND)
#define LONG_SLICE (8.0 * MILLISECOND)
#define USUAL_TURN (30.0 * MICROSECOND) /* at the most, for one site */

enum {
	SLICES_TO_GROW = 80, /* slices in the time that it takes their length to grow e-fold */
	/* The least that a slice lasts, in turns: at first, and once the run is a second old. */
	EARLY_TURN_RATIO = 8,
	LATE_TURN_RATIO = 100,
	TURNS_IN_INTERVAL = 8, /* for each pass */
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
	double turn_duration; /* a running mean */
	size_t turns;
	int cpu_count;
	bool begun, together;
};

static double slice_length(const struct rotor *rotor, double age)
{
	/* Mostly by the time counted, so that a program that waits first still gets short slices.
	 */
	double length = MAX(MIN(rotor->counted_time, age), age / 10) / SLICES_TO_GROW;
	length = MAX(MIN(length, LONG_SLICE), MIN(FIRST_SLICE + age / 8, SHORT_SLICE));
	double ratio =
		EARLY_TURN_RATIO + (LATE_TURN_RATIO - EARLY_TURN_RATIO) * MIN(age / SECOND, 1);
	length = MAX(length, rotor->turn_duration * ratio);
	if (rotor->interval)
		length = MIN(length,
			     (double)rotor->interval /
				     (double)(TURNS_IN_INTERVAL * rotor->meter->plan->passes));
	return MAX(MAX(length, FIRST_SLICE), rotor->turn_duration * EARLY_TURN_RATIO);
}

static void start_slice(struct rotor *rotor)
{
	/*
	 * Random lengths keep the turns out of step with the program's own rhythm. All slices of a
	 * round get the same: what a turn adds to a short slice would be scaled up over a long one.
	 */
	if (rotor->turns % rotor->meter->plan->passes == 0)
		rotor->stretch = 0.25 + 1.5 * random_share(&rotor->random);
	rotor->slice_started = meter_clock(rotor->meter);
	double length = rotor->stretch * slice_length(rotor, (double)rotor->slice_started);
	rotor->slice_ends = rotor->slice_started + (uint64_t)length;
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

/* From the @time counted in a slice of @length, how many threads the turn after it met. */
static struct disturbance judge_turn(const struct rotor *rotor, double time, double length)
{
	if (time <= 0 || length <= 0 || !rotor->interference->matters)
		return (struct disturbance){ 0 };
	/* Our own waking and sleeping make a busy thread look a little less than busy. */
	double threads = time / length, whole = (double)(uint64_t)(threads + 0.5);
	bool steady = whole > 0 && fabs(threads - whole) < 0.25;
	threads = steady ? whole : threads;
	double displaced =
		MIN(rotor->together ? threads : MAX(threads - (rotor->cpu_count - 1), 0), 1);
	double apart = rotor->cpu_count > 1 ? threads - displaced : 0;
	/* A thread spends no longer on an interruption than we do; one that we displace waits too.
	 */
	return (struct disturbance){
		{ [PLACED_APART] = apart, [PLACED_TOGETHER] = displaced },
		steady ? 0 : MIN(apart + displaced, 1),
		rotor->turn_duration * (MIN(apart, 1) + displaced),
		rotor->turn_duration * (MIN(apart, 1) + 3 * displaced),
	};
}

static struct tally_error *enter_station(struct rotor *rotor, struct station *station,
					 const struct group *lane, double *time)
{
	struct meter *meter = rotor->meter;
	TRY_ALLOC(station->entered ||
		  ARENA_NEW(&meter->arena, station->entered, snapshot_size(meter->plan)));
	*time += (double)account_lane_running(&station->bank, lane, station->entered,
					      station->bank.now);
	for (enum period period = 0; period < (rotor->interval ? PERIODS : 1); period++) {
		struct ledger **ledger = &meter->rows.items[station->row].ledgers[period];
		TRY(*ledger ? NULL
			    : ledger_new(&meter->arena, meter->plan, rotor->interference, ledger));
		ledger_enter(*ledger, &station->bank, lane->pass, station->entered);
	}
	const struct group *last = lane + lane->lane_count - 1;
	memcpy(&station->entered[lane->first], &station->bank.now[lane->first],
	       (last->first + last->count - lane->first) * sizeof(struct tally));
	return NULL;
}

/* @length is that of a slice that a turn has ended, or 0. */
static struct tally_error *enter_slice(struct rotor *rotor, int pass, double length)
{
	struct meter *meter = rotor->meter;
	const struct group *lane = meter->plan->groups.items;
	while (lane->pass != pass)
		lane++;
	double time = 0;
	/* Threads that report only as they end have no slices of their own: they are scaled by
	 * time. */
	STATION_EACH(station, meter)
		if (!station->closed && !station->bank.mode.reports_exits &&
		    !station->bank.mode.unlimited_only)
			TRY(enter_station(rotor, station, lane, &time));

	struct disturbance turn = judge_turn(rotor, time, length);
	disturbance_add(&rotor->disturbance, &turn, 1);
	rotor->counted_time += time;
	VEC_EACH(row, &meter->rows) {
		for (enum period period = 0; period < PERIODS && row->ledgers[period] && time > 0;
		     period++) {
			struct ledger *ledger = row->ledgers[period];
			disturbance_add(&ledger->disturbance, &turn, ledger->time / time);
			ledger_close_slice(ledger, pass);
		}
	}
	return NULL;
}

struct tally_error *rotor_catch_up(struct rotor *rotor)
{
	return enter_slice(rotor, rotor->meter->pass, 0);
}

/* From another CPU, a turn costs the program an interrupt and not a context switch. */
static void keep_away(struct rotor *rotor)
{
	struct process process;
	struct cpus others = rotor->supervisor->allowed;
	rotor->together = false;
	if (rotor->cpu_count < 2 || !rotor->interference->matters ||
	    !host_describe_process(rotor->meter->stations.items[0].bank.site.pid, &process) ||
	    process.cpu != host_current_cpu())
		return;
	cpus_remove(&others, process.cpu);
	rotor->together = !host_confine(&others);
	host_confine(&rotor->supervisor->allowed);
}

/* A pass that we started before the exec would count our own child's preparations. */
static bool has_begun(struct rotor *rotor)
{
	struct bank *bank = &rotor->meter->stations.items[0].bank;
	if (!rotor->begun && bank->mode.on_exec && !rotor->meter->stations.items[0].closed)
		bank_read(bank);
	return rotor->begun = !bank->mode.on_exec || bank->now[0].enabled;
}

struct tally_error *rotor_turn(struct rotor *rotor)
{
	struct meter *meter = rotor->meter;
	if (has_begun(rotor)) {
		uint64_t before = meter_clock(meter);
		int previous = meter->pass;
		meter->pass = (previous + 1) % (int)meter->plan->passes;
		STATION_EACH(station, meter)
			if (!station->closed)
				bank_turn(&station->bank, meter->pass);
		/* One turn in which we were preempted must not lengthen many slices. */
		double duration = (double)(meter_clock(meter) - before),
		       mean = rotor->turn_duration;
		double usual = USUAL_TURN * (double)meter->stations.count;
		rotor->turn_duration = rotor->turns ? mean + (MIN(duration, 2 * mean) - mean) / 4
						    : MIN(duration, usual);

		TRY(enter_slice(rotor, previous, (double)(before - rotor->slice_started)));
		if (rotor->turns++ % TURNS_BETWEEN_LOOKS == 0)
			keep_away(rotor);
	}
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
