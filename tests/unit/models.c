/* Every event and metric of every model in the catalog, from its name to a plan. */
#include <stdio.h>

#include "count/metrics/binding.h"
#include "count/metrics/circumstances.h"
#include "count/plan/rules.h"
#include "events/vendor.h"
#include "processor.h"
#include "unit.h"

/* Why an event or a metric cannot be counted, by words of its cause, and how often that may be. */
static struct known_reason {
	const char *words, *explanation;
	size_t most, seen;
} reasons[] = {
	{ "retire latency", "need a retire latency of which the vendor gives no mean", 200 },
};

static struct {
	size_t events, metrics, planned, in_one_pass, surprises;
} totals;

static void explain(const char *model, const char *name, const char *cause)
{
	for (size_t i = 0; i < COUNT_OF(reasons); i++) {
		if (strstr(cause, reasons[i].words)) {
			reasons[i].seen++;
			return;
		}
	}
	print_error("%s: %s: %s\n", model, name, cause);
	totals.surprises++;
}

static void resolve_events(const struct catalog_model *model, struct machine *machine)
{
	AUTO(event_list_free) struct event_list list = { 0 };
	for (size_t i = 0; i < model->event_count; i++) {
		struct vendor_event known = model_event(model, i);
		list.events.count = 0;
		struct tally_error *error = event_list_parse(&list, machine, known.name);
		const struct event *event = list.events.items;
		totals.events++;
		if (error || !event->codes.count)
			explain(model->name, known.name, error ? error->cause : event->why_absent.cause ?: "no code");
		tally_error_free(error);
	}
}

/* The counters that the vendor's masks name, or six; and one of them is the watchdog's. */
static struct supply supply_of(const struct catalog_model *model, const struct pmu *pmu)
{
	uint64_t counters = 0;
	for (size_t i = 0; i < model->event_count; i++) {
		struct vendor_event event = model_event(model, i);
		if (!event.pmu || text_equal(event.pmu, pmu->name))
			counters |= event.counters;
	}
	if (!counters)
		return (struct supply){
			FIRST_COUNTERS(6) | (pmu_is_arm_core(pmu) ? FIXED_COUNTER(0) : 0), 1
		};
	uint64_t metrics = counters & FIXED_COUNTER(3) ? METRIC_COUNTER(8) - METRIC_COUNTER(0) : 0;
	return (struct supply){ counters | FIXED_COUNTER(0) | FIXED_COUNTER(2) | metrics };
}

/* Tries every way to seat events, which owes nothing to the planner's matching. */
static bool can_seat(const uint64_t *wanted, size_t count, uint64_t vacant)
{
	for (uint64_t left = count ? *wanted & vacant : 0; left; left &= left - 1)
		if (can_seat(wanted + 1, count - 1, vacant & ~(left & -left)))
			return true;
	return !count;
}

static void check_pass(const struct packing_problem *problem, const struct packing *packing,
		       size_t pmu, int pass)
{
	const struct supply *supply = &problem->supplies[pmu];
	uint64_t wanted[64];
	size_t count = 0;
	bool sole = false;
	for (size_t i = 0; i < problem->event_count; i++)
		sole |= packing->pass_of[i] == pass &&
			problem->demands[i * problem->pmu_count + pmu].sole;
	for (size_t i = 0; i < problem->event_count; i++) {
		const struct demand *demand = &problem->demands[i * problem->pmu_count + pmu];
		for (int part = 0;
		     packing->pass_of[i] == pass && demand->counters && part <= demand->pair;
		     part++) {
			REQUIRE(count < COUNT_OF(wanted) - 1, "a pass has too many events");
			wanted[count++] = demand->counters &
					  (sole && !demand->sole ? ~GENERAL_COUNTERS : UINT64_MAX);
		}
	}
	if (supply->held)
		wanted[count++] = GENERAL_COUNTERS;
	assert_true(can_seat(wanted, count, supply->counters));
}

struct planner {
	struct binding binding;
	struct cpu_model cpu;
	const pmu_vec *cores;
	struct supply supplies[PACKING_PMU_MAX];
};

/* Gives the reason why the metric has no plan, or NULL. */
static const char *plan_metric(struct planner *planner, size_t index)
{
	const struct binding *binding = &planner->binding;
	const struct chosen_metric *chosen = &binding->set.chosen.items[index];
	if (!reading_has_value(&binding->metrics[index].refusal))
		return binding->metrics[index].refusal.reason.cause;

	AUTO(arena_free) struct arena arena = { 0 };
	struct demand *demands;
	struct packing packing;
	struct packing_problem problem = { chosen->operands.count, planner->cores->count,
					   .supplies = planner->supplies };
	REQUIRE(ARENA_NEW(&arena, demands, problem.event_count * problem.pmu_count) &&
			ARENA_NEW(&arena, packing.pass_of, problem.event_count),
		"out of memory");
	problem.demands = demands;
	VEC_EACH(operand, &chosen->operands) {
		const struct event *event = binding_event(binding, *operand);
		if (!event)
			return binding->operands[*operand].absence.reason.cause;
		if (event->source != SOURCE_USAGE && !event->codes.count)
			return event->why_absent.cause ?: "an event has no code";
		VEC_EACH(pmu, planner->cores) {
			const struct event_code *code = plan_code_on(event, *pmu);
			*demands++ = code ? rules_demand(&planner->cpu, event, code)
					  : (struct demand){ 0 };
		}
	}
	assert_succeeds(packing_solve(&problem, &packing));
	if (packing.unplaced)
		return "an event fits no counter";
	for (size_t pmu = 0; pmu < problem.pmu_count; pmu++)
		for (size_t pass = 0; pass < packing.passes; pass++)
			check_pass(&problem, &packing, pmu, (int)pass);
	assert_in_range(packing.passes, packing.lower_bound, packing.lower_bound + 1);
	totals.planned++;
	totals.in_one_pass += packing.passes == 1;
	return NULL;
}

static void plan_metrics(const struct catalog_model *model, struct machine *machine)
{
	AUTO(event_list_free) struct event_list events = { 0 };
	AUTO(book_close) struct book book = { 0 };
	struct planner planner = { .binding.set.book = &book, .cpu = cpu_model_read(NULL) };
	struct metric_set *set = &planner.binding.set;
	size_t index;
	assert_succeeds(book_open(&book, machine));
	assert_true(book.metrics.count >= model->metric_count);
	assert_succeeds(
		circumstances_read(&set->circumstances, machine, &events, machine_online(machine)));
	VEC_EACH(metric, &book.metrics)
		assert_succeeds(metric_set_add(set, *metric, &index));
	assert_succeeds(
		binding_bind(&planner.binding, machine, &events, (struct binding_options){ 0 }));
	assert_succeeds(machine_cores(machine, &planner.cores));
	for (size_t i = 0; i < planner.cores->count; i++)
		planner.supplies[i] = supply_of(model, planner.cores->items[i]);
	for (size_t i = 0; i < set->chosen.count; i++, totals.metrics++) {
		const char *cause = plan_metric(&planner, i);
		if (cause)
			explain(model->name, set->chosen.items[i].metric->name, cause);
	}
	binding_free(&planner.binding);
}

TEST(every_event_resolves_and_every_metric_has_a_plan_or_a_known_reason)
{
	struct catalog catalog = { 0 };
	model_vec models = processor_models(&catalog);
	VEC_EACH(model, &models) {
		struct machine *machine = processor_use(&catalog, *model);
		resolve_events(*model, machine);
		plan_metrics(*model, machine);
	}
	print_message(
		"# %zu models, %zu events, %zu metrics: %zu planned, %zu of them in one pass\n",
		models.count, totals.events, totals.metrics, totals.planned, totals.in_one_pass);
	catalog_close(&catalog);
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		print_message("# %5zu  %s\n", reasons[i].seen, reasons[i].explanation);
	assert_int_equal(totals.surprises, 0);
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		assert_in_range(reasons[i].seen, 0, reasons[i].most);
	assert_true(totals.events > 40000 && totals.planned > 4500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			every_event_resolves_and_every_metric_has_a_plan_or_a_known_reason),
	};
	return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
