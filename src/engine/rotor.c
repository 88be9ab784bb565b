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

enum {
	SLICES_TO_GROW = 100, /* slices in the time that it takes their length to grow e-fold */
	/* The least that a slice lasts, in turns: at first, and once the run is a second old. */
	EARLY_TURN_RATIO = 8,
	LATE_TURN_RATIO = 100,
	TURNS_BETWEEN_LOOKS = 64,
};

/* How wrong the measured interference may be: on one CPU every turn is like the measured ones. */
#define UNCERTAINTY_ON_ONE_CPU 0.1
#define UNCERTAINTY_ON_SEVERAL 0.5

struct rotor {
	struct arena arena;
	struct meter *meter;
	const struct supervisor *supervisor;
	struct ledger ledger;
	struct tally *entered; /* for each station: the snapshot that the ledger has reached */
	struct haste haste;
	uint64_t random, started, slice_started, deadline;
	double turn_duration; /* a running mean */
	size_t turns;
	pid_t pid;
	int pass, cpu_count;
	bool begun, together;
};

static double slice_length(const struct rotor *rotor, uint64_t now)
{
	/* Mostly by the time counted, so that a program that waits first still gets short slices.
	 */
	double age = (double)(now - rotor->started), counted = MIN(rotor->ledger.all_time, age);
	double length = MAX(counted, age / 10) / SLICES_TO_GROW;
	length = MAX(MIN(length, LONG_SLICE), MIN(FIRST_SLICE + age / 8, SHORT_SLICE));
	double ratio =
		EARLY_TURN_RATIO + (LATE_TURN_RATIO - EARLY_TURN_RATIO) * MIN(age / SECOND, 1);
	return MAX(length, rotor->turn_duration * ratio);
}

static void start_slice(struct rotor *rotor, uint64_t now)
{
	/* Random lengths keep the turns out of step with the program's own rhythm. */
	rotor->slice_started = now;
	rotor->deadline = now + (uint64_t)(slice_length(rotor, now) *
					   (0.25 + 1.5 * random_share(&rotor->random)));
}

struct tally_error *rotor_new(struct meter *meter, const struct interference *interference,
			      const struct supervisor *supervisor, pid_t pid, struct rotor **result)
{
	struct rotor *rotor = *result = calloc(1, sizeof(*rotor));
	TRY_ALLOC(rotor);
	TRY(ledger_start(&rotor->ledger, &rotor->arena, meter->plan, interference));
	TRY_ALLOC(ARENA_NEW(&rotor->arena, rotor->entered,
			    meter->stations.count * snapshot_size(meter->plan)));
	rotor->meter = meter;
	rotor->supervisor = supervisor;
	rotor->pid = pid;
	rotor->pass = meter->stations.items[0].bank.mode.pass;
	rotor->cpu_count = cpus_count(&supervisor->allowed);
	rotor->haste = host_begin_haste();
	rotor->random = rotor->started = host_now();
	start_slice(rotor, rotor->started);
	return NULL;
}

void rotor_free(struct rotor *rotor)
{
	if (!rotor)
		return;
	host_end_haste(&rotor->haste);
	arena_free(&rotor->arena);
	free(rotor);
}

uint64_t rotor_deadline(const struct rotor *rotor)
{
	return rotor ? rotor->deadline : NEVER;
}

static struct tally *entered_of(const struct rotor *rotor, const struct station *station)
{
	return &rotor->entered[(size_t)(station - rotor->meter->stations.items) *
			       snapshot_size(rotor->meter->plan)];
}

static const struct group *group_of_pass(const struct plan *plan, int pass)
{
	const struct group *group = plan->groups.items;
	while (group->pass != pass)
		group++;
	return group;
}

/* From the time counted in a slice of @length, how many threads the turn after it met. */
static struct encounter judge_encounter(const struct rotor *rotor, double length)
{
	const struct group *group = group_of_pass(rotor->meter->plan, rotor->pass);
	double time = 0;
	VEC_EACH(station, &rotor->meter->stations)
		time += (double)account_lane_running(&station->bank, group,
						     entered_of(rotor, station), station->bank.now);
	struct encounter encounter = { .duration = rotor->turn_duration };
	if (time <= 0 || length <= 0)
		return encounter;

	/* Our own waking and sleeping make a busy thread look a little less than busy. */
	double threads = time / length, whole = (double)(uint64_t)(threads + 0.5);
	if (whole > 0 && fabs(threads - whole) < 0.25)
		threads = whole;
	double displaced = MIN(MAX(threads - (rotor->cpu_count - 1), 0), 1);
	if (rotor->together)
		displaced = MIN(threads, 1);
	encounter.threads[PLACED_TOGETHER] = displaced;
	encounter.threads[PLACED_APART] = rotor->cpu_count > 1 ? threads - displaced : 0;
	return encounter;
}

static void enter_slice(struct rotor *rotor, const struct encounter *encounter)
{
	const struct plan *plan = rotor->meter->plan;
	const struct group *lane = group_of_pass(plan, rotor->pass),
			   *last = lane + lane->lane_count - 1;
	VEC_EACH(station, &rotor->meter->stations) {
		struct tally *entered = entered_of(rotor, station);
		ledger_enter(&rotor->ledger, &station->bank, rotor->pass, entered);
		memcpy(&entered[lane->first], &station->bank.now[lane->first],
		       (last->first + last->count - lane->first) * sizeof(*entered));
	}
	ledger_close_slice(&rotor->ledger, rotor->pass, encounter);
}

/* From another CPU, a turn costs the program an interrupt and not a context switch. */
static void keep_away(struct rotor *rotor)
{
	struct process process;
	struct cpus others = rotor->supervisor->allowed;
	rotor->together = false;
	if (rotor->cpu_count < 2 || !host_describe_process(rotor->pid, &process) ||
	    process.cpu != host_current_cpu())
		return;
	cpus_remove(&others, process.cpu);
	rotor->together = !host_confine(&others);
	host_confine(&rotor->supervisor->allowed);
}

/* A pass that we started before the exec would count our own child's preparations. */
static bool has_begun(struct rotor *rotor)
{
	struct station *station = rotor->meter->stations.items;
	if (!rotor->begun) {
		bank_read(&station->bank);
		rotor->begun = !station->bank.mode.on_exec || station->bank.now[0].enabled;
	}
	return rotor->begun;
}

void rotor_turn_if_due(struct rotor *rotor)
{
	uint64_t now = rotor ? host_now() : 0;
	if (!rotor || now < rotor->deadline)
		return;
	if (has_begun(rotor)) {
		int next = (rotor->pass + 1) % (int)rotor->meter->plan->passes;
		VEC_EACH(station, &rotor->meter->stations)
			bank_turn(&station->bank, next);
		/* One turn in which we were preempted must not lengthen many slices. */
		double duration = (double)(host_now() - now), mean = rotor->turn_duration;
		rotor->turn_duration =
			rotor->turns ? mean + (MIN(duration, 2 * mean) - mean) / 4 : duration;

		struct encounter encounter =
			judge_encounter(rotor, (double)(now - rotor->slice_started));
		enter_slice(rotor, &encounter);
		rotor->pass = next;
		if (rotor->turns++ % TURNS_BETWEEN_LOOKS == 0)
			keep_away(rotor);
	}
	start_slice(rotor, host_now());
}

size_t rotor_finish(struct rotor *rotor, const struct account *accounts, uint64_t watched,
		    struct result *counts, struct result *usage)
{
	enter_slice(rotor, &(struct encounter){ 0 });
	double uncertainty = rotor->cpu_count > 1 ? UNCERTAINTY_ON_SEVERAL : UNCERTAINTY_ON_ONE_CPU;
	ledger_correct(&rotor->ledger, accounts, watched, uncertainty, counts, usage);
	return rotor->turns;
}
