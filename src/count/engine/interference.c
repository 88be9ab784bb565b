#include "count/engine/interference.h"

#include "host/process/child.h"
#include "host/sched.h"

enum {
	SAMPLES = 5, /* of each pass; the median leaves out those that a timer tick fell in */
	ROUNDS_MAX = 40,
};

#define SLICE (60 * MICROSECOND)

/* On one CPU, every turn is much like the measured ones. */
#define UNCERTAINTY_ON_ONE_CPU 0.15
#define UNCERTAINTY_ON_SEVERAL 0.75

/* The plan again, with its core events counting the kernel only. */
static struct tally_error *kernel_part(struct arena *arena, const struct plan *plan,
				       struct plan *part)
{
	struct event *events;
	*part = *plan;
	TRY_ALLOC(ARENA_NEW(arena, events, plan->members.count) &&
		  ARENA_NEW(arena, part->members.items, plan->members.count));
	for (size_t i = 0; i < plan->members.count; i++) {
		struct member *member = &part->members.items[i];
		*member = plan->members.items[i];
		events[i] = *member->event;
		member->event = &events[i];
		if (events[i].source == SOURCE_CORE && event_counts_kernel(&events[i]))
			events[i].modifiers =
				(events[i].modifiers & ~(unsigned)MODIFIER_MODES) | MODIFIER_KERNEL;
	}
	return NULL;
}

static int ascending(const void *a, const void *b)
{
	return ORDER_OF(*(const double *)a, *(const double *)b);
}

struct samples {
	double counts[SAMPLES];
	size_t taken;
};

/* Keeps the counts of the groups whose slices the spinner ran in. True when all have enough. */
static bool take_samples(const struct bank *bank, const struct tally *before,
			 struct samples *samples)
{
	const struct plan *plan = bank->plan;
	bool enough = true;
	VEC_EACH(group, &plan->groups) {
		if (!bank_has(bank, group))
			continue;
		uint64_t turns = group->pass == PASS_EVERY ? plan->passes : 1;
		uint64_t elsewhere =
			group->pass >= 0 ? account_steady_running(bank, before, bank->now) : 0;
		bool ran = account_lane_running(bank, group, before, bank->now) + elsewhere >=
			   turns * SLICE / 2;
		for (size_t i = group->first; i < group->first + group->count; i++) {
			if (ran && samples[i].taken < SAMPLES)
				samples[i].counts[samples[i].taken++] =
					(double)(bank->now[i].count - before[i].count) /
					(double)turns;
			enough &= samples[i].taken == SAMPLES;
		}
	}
	return enough;
}

/* Rotates as the rotor does. */
static void sample(struct bank *bank, struct samples *samples, struct tally *before)
{
	const struct plan *plan = bank->plan;
	for (int round = 0; round < ROUNDS_MAX; round++) {
		for (size_t pass = 0; pass < plan->passes; pass++) {
			host_sleep(host_now() + SLICE);
			bank_turn(bank, (int)((pass + 1) % plan->passes));
		}
		bank_read(bank);
		if (round && take_samples(bank, before, samples))
			return;
		memcpy(before, bank->now, plan->members.count * sizeof(*before));
	}
}

static struct tally_error *measure(const struct plan *plan, const struct supervisor *supervisor,
				   int own_cpu, int other_cpu, double *per_turn)
{
	AUTO(meter_free) struct meter meter = { .plan = plan };
	AUTO(child_free) struct child spinner = { 0 };
	struct samples *samples;
	TRY_ALLOC(ARENA_NEW(&meter.arena, samples, plan->members.count));
	host_move_to(other_cpu);
	TRY(child_create_spinner(&spinner, supervisor));
	host_move_to(own_cpu);
	/* The tracker's events add to each context switch. */
	AUTO(tracker_free) struct tracker tracker = { 0 };
	tracker_start(
		&tracker,
		(struct tracker_mode){ .inherit = true, .cpus = supervisor->allowed, .plan = plan },
		NULL);
	TRY(tracker_follow(&tracker, spinner.pid));
	TRY(meter_add(&meter, 0, (struct site){ .pid = spinner.pid, .cpu = -1 },
		      (struct bank_mode){ .inherit = true, .all_passes = true }));
	meter_switch(&meter, true);
	AUTO(host_end_haste) struct haste haste = host_begin_haste();
	sample(&meter.banks.items[0].bank, samples, meter.zeros);

	for (size_t i = 0; i < plan->members.count; i++) {
		qsort(samples[i].counts, samples[i].taken, sizeof(double), ascending);
		if (event_sees_kernel_work(plan->members.items[i].event))
			per_turn[i] = samples[i].counts[samples[i].taken / 2];
	}
	return NULL;
}

/* Also the halves that an event has been split into, one for each kind of core. */
static bool are_one_event(const struct member *a, const struct member *b)
{
	return a->event == b->event ||
	       (a->code.pmu != b->code.pmu && a->event->meaning &&
		text_equal(a->event->meaning, b->event->meaning) &&
		!((a->event->modifiers ^ b->event->modifiers) & ~(unsigned)MODIFIER_SAMPLING));
}

/* On a hybrid only the cores of one kind were tried; an event's other codes take their figure. */
static void share_between_codes(const struct plan *plan, double *per_turn)
{
	VEC_EACH(group, &plan->groups) {
		if (group->lane_count < 2 || group != &plan->groups.items[group->lane_first])
			continue;
		size_t end =
			group[group->lane_count - 1].first + group[group->lane_count - 1].count;
		for (size_t i = group->first; i < end; i++)
			for (size_t other = group->first; other < end; other++)
				if (are_one_event(&plan->members.items[i],
						  &plan->members.items[other]) &&
				    per_turn[other] > per_turn[i])
					per_turn[i] = per_turn[other];
	}
}

struct tally_error *interference_measure(struct arena *arena, const struct plan *plan,
					 const struct supervisor *supervisor,
					 struct interference **result)
{
	struct interference *interference;
	TRY_ALLOC(ARENA_NEW(arena, interference, 1));
	*result = interference;
	for (enum placement placement = 0; placement < PLACEMENTS; placement++)
		TRY_ALLOC(ARENA_NEW(arena, interference->per_turn[placement], plan->members.count));
	if (!supervisor)
		return NULL;
	interference->matters = true;
	interference->several_cpus = cpus_count(&supervisor->allowed) > 1;
	interference->uncertainty =
		interference->several_cpus ? UNCERTAINTY_ON_SEVERAL : UNCERTAINTY_ON_ONE_CPU;
	bool any = plan_sees_kernel_work(plan);

	struct plan part;
	TRY(kernel_part(arena, plan, &part));
	int here = host_current_cpu(), there = cpus_next(&supervisor->allowed, here + 1);
	if (there < 0)
		there = cpus_next(&supervisor->allowed, 0);
	for (enum placement placement = 0; placement < PLACEMENTS; placement++) {
		double *per_turn = interference->per_turn[placement];
		if (!any || (placement == PLACED_APART && there == here))
			continue;
		struct tally_error *error =
			measure(&part, supervisor, here, placement == PLACED_APART ? there : here,
				per_turn);
		host_confine(&supervisor->allowed);
		TRY(error);
		share_between_codes(plan, per_turn);
	}
	return NULL;
}
