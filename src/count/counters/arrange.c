#include "count/counters/arrange.h"

#include <limits.h>
#include <sys/param.h>

#include "count/counters/confirm.h"
#include "count/plan/residents.h"
#include "count/plan/rules.h"

struct arranger {
	struct arrangement *result;
	struct machine *machine;
	struct event_list *events;
	struct arrange_options options;
	struct cpu_model model;
	struct tour tour;
	struct knowledge known;
	struct capacity capacities[PACKING_PMU_MAX];
	size_t firm_ties; /* the wishes follow these among the problem's ties */
	int *pass_of, *trial_pass_of;
};

void arrangement_free(struct arrangement *arrangement)
{
	plan_free(&arrangement->plan);
	event_list_free(&arrangement->own_events);
}

static bool takes_counter(const struct event *event)
{
	return event->source == SOURCE_CORE && !event_is_absent(event);
}

/*
 * Beside the clock, the work in one mode tells the modes apart, which events of one mode need. The
 * kernel's part is mostly the smaller: measured directly, it leaves the rest a small relative
 * error.
 */
static struct tally_error *make_own_events(struct arranger *arranger)
{
	bool user = false, kernel = false;
	VEC_EACH(event, &arranger->events->events) {
		unsigned modes = takes_counter(event)
					 ? event->modifiers & (MODIFIER_USER | MODIFIER_KERNEL)
					 : 0;
		user |= modes == MODIFIER_USER;
		kernel |= modes == MODIFIER_KERNEL;
	}
	return event_list_parse(&arranger->result->own_events, arranger->machine,
				kernel ? "instructions:k,cycles:k,ref-cycles:k"
				: user ? "instructions:u,cycles:u,ref-cycles:u"
				       : "instructions,cycles,ref-cycles");
}

static struct tally_error *build(struct arranger *arranger, const struct packing *packing,
				 const struct event *anchor)
{
	struct arrangement *result = arranger->result;
	const struct event *own = result->own_events.events.items;
	struct plan_layout layout = {
		.cores = arranger->known.cores,
		.pass_of = packing ? packing->pass_of : NULL,
		.passes = packing ? packing->passes : 1,
		.anchors = arranger->known.anchor_refused ? NULL : own,
		.timekeeper = &own[ANCHOR_CYCLES],
		.pinned = result->pinned,
	};
	if (anchor)
		layout.anchor_kinds[anchor - own] = UINT_MAX;
	result->exact_runs = layout.passes;
	if (arranger->options.rotates_above && layout.passes > arranger->options.rotates_above)
		TRY(residents_choose(&arranger->known.arena, &arranger->known.problem,
				     arranger->events, &layout));
	TRY(plan_build(&result->plan, arranger->events, &layout));
	result->plan.lower_bound = packing ? MIN(packing->lower_bound, layout.passes) : 1;
	return NULL;
}

/* What is left of @stock if it has the holders that leave @left of @total. */
static struct counter_stock less_those_held(struct counter_stock stock, struct counter_stock total,
					    struct counter_stock left)
{
	return (struct counter_stock){
		stock.general - MIN(total.general - left.general, stock.general),
		stock.fixed & ~(total.fixed & ~left.fixed),
	};
}

/* Holders can differ from CPU to CPU, and the command may run on any: the least counts. */
static struct tally_error *measure_capacities(struct arranger *arranger)
{
	bool may_pin = !arranger->options.ration || arranger->result->pinned;
	const struct capacity *measured = &(struct capacity){ 0 };
	bool in_reach[PACKING_PMU_MAX] = { 0 };
	for (size_t i = 0; i < arranger->known.cores->count; i++) {
		struct pmu *pmu = arranger->known.cores->items[i];
		struct capacity *least = &arranger->capacities[i], here = { 0 };
		int cpus[TOUR_SAMPLE_MAX];
		size_t count = tour_sample(&arranger->tour, pmu, cpus);
		for (size_t visited = 0; visited < count; visited++) {
			TRY(capacity_measure(arranger->machine, &arranger->model, pmu,
					     tour_visit(&arranger->tour, cpus[visited]), may_pin,
					     &here));
			if (!visited)
				*least = here;
			capacity_keep_least(least, &here);
		}
		in_reach[i] = count;
		if (count)
			measured = least;
		else
			TRY(capacity_measure(arranger->machine, &arranger->model, pmu, SITE_SELF,
					     true, least));
	}
	/* The command may go where we may not. Holders such as the watchdog are there too. */
	for (size_t i = 0; i < arranger->known.cores->count; i++) {
		struct capacity *capacity = &arranger->capacities[i];
		if (in_reach[i])
			continue;
		capacity->free = less_those_held(capacity->total, measured->total, measured->free);
		capacity->pinnable =
			less_those_held(capacity->total, measured->total, measured->pinnable);
	}
	return NULL;
}

static void set_supplies(struct arranger *arranger, bool pinned)
{
	struct arrangement *result = arranger->result;
	result->pinned = pinned;
	for (size_t i = 0; i < arranger->known.cores->count; i++) {
		const struct capacity *capacity = &arranger->capacities[i];
		struct counter_stock stock = pinned ? capacity->pinnable : capacity->free;
		if (arranger->options.ration)
			stock.general = MIN(stock.general, arranger->options.ration);
		uint64_t metrics =
			stock.fixed & FIXED_COUNTER(3) ? METRIC_COUNTER(8) - METRIC_COUNTER(0) : 0;
		arranger->known.supplies[i] = (struct supply){
			FIRST_COUNTERS(capacity->total.general) | stock.fixed | metrics,
			capacity->total.general - stock.general,
		};
		if (i == 0 || stock.general < result->available) {
			result->available = stock.general;
			result->total = capacity->total.general;
		}
		result->held = MAX(result->held, capacity->total.general - capacity->free.general);
	}
}

/* There is one counter for slots. If it is to be in every pass, so must all that depend on it. */
static bool slots_are_pinned(const struct event_list *events)
{
	VEC_EACH(event, &events->events)
		if (event->modifiers & MODIFIER_PINNED && rules_uses_slots(event))
			return true;
	return false;
}

/* Whether an event takes a pair can depend on the CPU's revision, which only a trial shows. */
static struct tally_error *check_pairs(struct arranger *arranger, size_t pmu)
{
	struct knowledge *known = &arranger->known;
	unsigned general = arranger->capacities[pmu].total.general, copies = 0;
	for (size_t i = 0; i < arranger->events->events.count; i++) {
		const struct event *event = &arranger->events->events.items[i];
		struct demand *demand = &known->demands[i * known->cores->count + pmu];
		if (demand->pair && !copies) {
			struct member member = { event,
						 *plan_code_on(event, known->cores->items[pmu]) };
			TRY(capacity_of_copies(&member, SITE_SELF, false, TRIAL_STARVED, general,
					       &copies));
		}
		demand->pair &= copies <= general / 2;
	}
	return NULL;
}

static struct tally_error *state_problem(struct arranger *arranger)
{
	struct knowledge *known = &arranger->known;
	struct packing_problem *problem = &arranger->known.problem;
	size_t asked = arranger->events->events.count, all = asked + ANCHORS,
	       pmus = known->cores->count;
	TRY_ALLOC(ARENA_NEW(&known->arena, known->demands, all * pmus) &&
		  ARENA_NEW(&known->arena, arranger->pass_of, all) &&
		  ARENA_NEW(&known->arena, arranger->trial_pass_of, all));
	*problem = (struct packing_problem){ asked, pmus, known->demands,
					     .supplies = known->supplies };

	bool slots_pinned = slots_are_pinned(arranger->events);
	const struct event *previous = NULL, *first = arranger->events->events.items;
	for (size_t i = 0; i < all; i++) {
		const struct event *event =
			i < asked ? &first[i]
				  : &arranger->result->own_events.events.items[i - asked];
		if (!takes_counter(event))
			continue;
		for (size_t pmu = 0; pmu < pmus; pmu++) {
			const struct event_code *code =
				plan_code_on(event, known->cores->items[pmu]);
			if (code)
				known->demands[i * pmus + pmu] =
					rules_demand(&arranger->model, event, code);
		}
		if (event->modifiers & MODIFIER_PINNED || (slots_pinned && rules_uses_slots(event)))
			TRY_ALLOC(VEC_PUSH(&known->arena, &problem->residents, i));
		if (event->group && previous && previous->group == event->group)
			TRY_ALLOC(VEC_PUSH(&known->arena, &problem->ties,
					   (struct event_pair){ (size_t)(previous - first), i }));
		previous = event;
	}
	TRY_ALLOC(VEC_APPEND(&known->arena, &problem->ties, &arranger->options.ties));
	arranger->firm_ties = problem->ties.count;
	TRY_ALLOC(VEC_APPEND(&known->arena, &problem->ties, &arranger->options.wishes));
	problem->ties.count = arranger->firm_ties;
	for (size_t pmu = 0; pmu < pmus; pmu++)
		TRY(check_pairs(arranger, pmu));
	return NULL;
}

/* Events that nobody asked for get the room that is left in one pass, in their order. */
static struct tally_error *pack(struct arranger *arranger, struct packing *packing)
{
	const struct packing_problem *whole = &arranger->known.problem;
	struct packing_problem problem = *whole;
	size_t size = problem.pmu_count * sizeof(struct demand);
	struct demand *demands;
	TRY_ALLOC(ARENA_NEW(&arranger->known.arena, demands,
			    problem.event_count * problem.pmu_count));
	problem.demands = demands;

	const struct event *events = arranger->events->events.items;
	for (size_t i = 0; i < problem.event_count; i++)
		if (!events[i].optional)
			memcpy(&demands[i * problem.pmu_count], demand_in(whole, i, 0), size);
	TRY(packing_solve(&problem, packing));

	size_t left_out = 0;
	for (size_t i = 0; i < problem.event_count; i++) {
		if (!events[i].optional || !takes_counter(&events[i]))
			continue;
		struct packing before = *packing;
		memcpy(&demands[i * problem.pmu_count], demand_in(whole, i, 0), size);
		TRY(packing_solve(&problem, packing));
		if (packing->passes > before.passes || packing->unplaced > before.unplaced) {
			memset(&demands[i * problem.pmu_count], 0, size);
			TRY(packing_solve(&problem, packing));
			left_out++;
		}
	}
	packing->unplaced += left_out;
	return NULL;
}

static struct tally_error *choose_pinning(struct arranger *arranger, enum pinning pinning)
{
	bool pinned = pinning == PIN_ALWAYS;
	if (pinning == PIN_IF_NEEDED) {
		struct packing flexible = { .pass_of = arranger->pass_of }, firm = flexible;
		set_supplies(arranger, false);
		TRY(pack(arranger, &flexible));
		set_supplies(arranger, true);
		TRY(pack(arranger, &firm));
		pinned = firm.unplaced < flexible.unplaced ||
			 (firm.unplaced == flexible.unplaced && firm.passes < flexible.passes);
	}
	set_supplies(arranger, pinned);
	return NULL;
}

/* For runs of one pass each, it is the first that costs no pass. */
static struct tally_error *choose_anchor(struct arranger *arranger, struct packing *packing,
					 const struct event **anchor)
{
	*anchor = NULL;
	struct knowledge *known = &arranger->known;
	size_t asked = arranger->known.problem.event_count, pmus = known->cores->count;
	for (size_t own = 0; own <= ANCHOR_CYCLES && packing->passes > 1 && !known->anchor_refused;
	     own++) {
		struct packing_problem problem = arranger->known.problem;
		struct demand *demands;
		TRY_ALLOC(ARENA_NEW(&known->arena, demands, (asked + 1) * pmus));
		memcpy(demands, known->demands, asked * pmus * sizeof(*demands));
		memcpy(&demands[asked * pmus], &known->demands[(asked + own) * pmus],
		       pmus * sizeof(*demands));
		problem.demands = demands;
		problem.residents.capacity = problem.residents.count;
		TRY_ALLOC(VEC_PUSH(&known->arena, &problem.residents, problem.event_count++));

		struct packing anchored = { .pass_of = arranger->trial_pass_of };
		TRY(packing_solve(&problem, &anchored));
		if (anchored.pass_of[asked] == PASS_EVERY && anchored.passes <= packing->passes &&
		    anchored.unplaced <= packing->unplaced) {
			anchored.lower_bound = packing->lower_bound;
			*packing = anchored;
			*anchor = &arranger->result->own_events.events.items[own];
			break;
		}
	}
	return NULL;
}

struct layout {
	struct packing packing;
	const struct event *anchor;
};

/* Uses the memory of the layout before. */
static struct tally_error *lay_out(struct arranger *arranger, size_t wishes, struct layout *layout)
{
	arranger->known.problem.ties.count = arranger->firm_ties + wishes;
	*layout = (struct layout){ .packing.pass_of = arranger->pass_of };
	TRY(pack(arranger, &layout->packing));
	return choose_anchor(arranger, &layout->packing, &layout->anchor);
}

static bool is_as_good(const struct layout *layout, const struct layout *plain, size_t passes)
{
	return layout->packing.passes <= passes &&
	       layout->packing.unplaced <= plain->packing.unplaced &&
	       (layout->anchor || !plain->anchor);
}

static bool grants_all(const struct arranger *arranger, const int *pass_of)
{
	VEC_EACH(wish, &arranger->options.wishes)
		if (pass_of[wish->first] >= 0 && pass_of[wish->second] >= 0 &&
		    pass_of[wish->first] != pass_of[wish->second])
			return false;
	return true;
}

static struct tally_error *choose_layout(struct arranger *arranger, struct layout *layout)
{
	TRY(lay_out(arranger, 0, layout));
	if (grants_all(arranger, layout->packing.pass_of))
		return NULL;
	struct layout plain = *layout;
	size_t passes = plain.packing.passes, granted = 0, refused = arranger->options.wishes.count;
	TRY(lay_out(arranger, refused, layout));
	if (is_as_good(layout, &plain,
		       grants_all(arranger, layout->packing.pass_of)
			       ? MAX(passes, plain.packing.lower_bound + 1)
			       : passes))
		return NULL;
	while (granted + 1 < refused) {
		size_t middle = (granted + refused) / 2;
		TRY(lay_out(arranger, middle, layout));
		*(is_as_good(layout, &plain, passes) ? &granted : &refused) = middle;
	}
	return lay_out(arranger, granted, layout);
}

static void rule_out_unplaced(struct arranger *arranger)
{
	struct arrangement *result = arranger->result;
	struct reason reason = { "no counter that can count it is free",
				 "'perftally holders' shows who has the counters" };
	if (!result->pinned && result->held &&
	    arranger->capacities[0].pinnable.general > result->available)
		reason.remedy = "--pin takes counters from holders that are not pinned";
	for (size_t i = 0; i < arranger->events->events.count; i++) {
		struct event *event = &arranger->events->events.items[i];
		if (takes_counter(event) && result->plan.pass_of[i] == PASS_NONE)
			event_rule_out(event, TALLY_NOT_COUNTED, reason);
	}
}

/* The kernel accepts top-down metrics in any modes, and then counts all in those of slots. */
static bool may_be_one_group(const struct event_list *events)
{
	const struct event *first_with_slots = NULL;
	VEC_EACH(event, &events->events) {
		if (!takes_counter(event))
			continue;
		if (event->modifiers & (MODIFIER_PINNED | MODIFIER_EXCLUSIVE))
			return false;
		if (!rules_uses_slots(event))
			continue;
		first_with_slots = first_with_slots ?: event;
		if ((event->modifiers ^ first_with_slots->modifiers) & MODIFIER_SCOPE)
			return false;
	}
	return true;
}

static struct tally_error *arrange_cores(struct arranger *arranger)
{
	enum pinning pinning = arranger->options.pinning;
	struct arrangement *result = arranger->result;
	const struct group *refused;
	int cpu;
	TRY(machine_cores(arranger->machine, &arranger->known.cores));
	if (arranger->known.cores->count > PACKING_PMU_MAX)
		return error_new(TALLY_ERROR_LIMIT, "more than %d kinds of core", PACKING_PMU_MAX);
	TRY(make_own_events(arranger));

	/* Mostly they all fit, and one trial is all that it takes. */
	result->pinned = pinning == PIN_ALWAYS;
	if (!arranger->options.ration && may_be_one_group(arranger->events)) {
		TRY(build(arranger, NULL, NULL));
		TRY(confirm_plan(&result->plan, &arranger->tour, &refused, &cpu));
		if (!refused)
			return NULL;
	}

	arranger->model = cpu_model_read(&arranger->machine->misread);
	TRY(measure_capacities(arranger));
	TRY(state_problem(arranger));
	TRY(choose_pinning(arranger, pinning));
	/* Each refusal takes away a choice, so this ends. */
	for (;; result->plans_refused++) {
		struct layout layout;
		TRY(choose_layout(arranger, &layout));
		TRY(build(arranger, &layout.packing, layout.anchor));
		TRY(confirm_plan(&result->plan, &arranger->tour, &refused, &cpu));
		if (!refused)
			break;
		TRY(confirm_learn(&arranger->known, &result->plan, refused, cpu));
	}
	rule_out_unplaced(arranger);
	return NULL;
}

struct tally_error *arrange(struct arrangement *arrangement, struct machine *machine,
			    struct event_list *events, struct arrange_options options)
{
	*arrangement = (struct arrangement){ 0 };
	TRY(confirm_device_groups(events));
	bool any = false;
	VEC_EACH(event, &events->events)
		any |= takes_counter(event);
	if (!any)
		return plan_build(&arrangement->plan, events, &(struct plan_layout){ 0 });

	struct arranger arranger = { arrangement, machine, events, options };
	arranger.known = (struct knowledge){ .events = events, .tour = &arranger.tour };
	struct tally_error *error = arrange_cores(&arranger);
	tour_end(&arranger.tour);
	arena_free(&arranger.known.arena);
	return machine_check(machine, error);
}
