#include "tools/bench/gauges.h"

#include <sys/param.h>

#include "count/counters/account.h"
#include "count/metrics/circumstances.h"
#include "host/sched.h"

/* In percent. Instructions and sizes repeat almost to the unit; faults follow the address space. */
#define MARGIN_OF_TIME 2.0
#define MARGIN_OF_MEMORY 2.0
#define MARGIN_OF_FAULTS 1.0
#define MARGIN_OF_COUNTS 0.05
#define MARGIN_OF_SHARES 1.0 /* in percentage points */

void gauges_free(struct gauges *gauges)
{
	VEC_EACH(gauge, &gauges->all)
		if (gauge->tap)
			pattern_free(&gauge->tap->pattern);
	instruments_free(&gauges->instruments);
	tree_free(&gauges->tree);
	binding_free(&gauges->binding);
	book_close(&gauges->book);
}

static struct tally_error *add_events(struct instruments *instruments, const char *text,
				      bool optional)
{
	struct event_list *list = &instruments->events;
	size_t first = list->events.count;
	TRY(event_list_parse(list, &instruments->machine, text));
	/* An event that is there already would only be compared twice. */
	size_t kept = first;
	for (size_t i = first; i < list->events.count; i++) {
		struct event *event = &list->events.items[i];
		bool known = false;
		for (size_t other = 0; other < kept && kept < METRICS_MAX; other++) {
			const struct event *earlier = &list->events.items[other];
			known |= text_equal_any_case(earlier->name, event->name) ||
				 (event->source == SOURCE_USAGE && earlier->usage == event->usage);
		}
		if (event->probe)
			return error_new(TALLY_ERROR_UNSUPPORTED,
					 "bench cannot set probes; stat can");
		/* The exports look these up by their usual names. */
		event->name = event->source == SOURCE_USAGE ? event->meaning : event->name;
		event->optional = optional;
		if (!known)
			list->events.items[kept++] = *event;
	}
	list->events.count = kept;
	return NULL;
}

static struct tally_error *add_asked_events(struct instruments *instruments,
					    const struct bench_request *request)
{
	static const char caches[] =
		"L1-dcache-load-misses,L1-icache-load-misses,LLC-loads,LLC-load-misses";
	bool simulated = request->simulate;
	VEC_EACH(text, &request->events)
		TRY(add_events(instruments, *text, false));
	if (!simulated)
		TRY(add_events(instruments, "wall-time,user-time,system-time,peak-memory", false));
	if (!request->events.count)
		TRY(simulated ? add_events(instruments, simulation_default_events, false)
			      : add_events(instruments, "page-faults,instructions,cycles", true));
	if (request->cache)
		TRY(add_events(instruments, simulated ? simulation_cache_events : caches, false));
	return NULL;
}

static const char *object_to_devices(const struct event *event)
{
	return event_is_system_wide(event) ? "is of the whole machine, not of a command"
	       : event->probe		   ? "is a probe, which bench cannot set"
					   : NULL;
}

struct tally_error *gauges_choose_events(struct gauges *gauges, const struct bench_request *request)
{
	struct machine *machine = &gauges->instruments.machine;
	struct event_list *events = &gauges->instruments.events;
	struct metric_set *set = &gauges->binding.set;
	gauges->instruments.simulates = request->simulate;
	TRY(add_asked_events(&gauges->instruments, request));
	gauges->asked_events = events->events.count;
	if (!metric_request_is_made(&request->formulas))
		return NULL;
	set->book = &gauges->book;
	TRY(book_open(&gauges->book, machine));
	TRY(circumstances_read(&set->circumstances, machine, events, NULL));
	TRY(metric_request_meet(&request->formulas, machine, &gauges->book, set, &gauges->tree));
	return binding_bind(&gauges->binding, machine, events,
			    (struct binding_options){ .no_thresholds = true,
						      .object = request->simulate
									? simulation_objection
									: object_to_devices });
}

static struct measure metric_of(const struct instruments *instruments, const struct event *event,
				struct arena *arena)
{
	struct measure metric = { event->name,	   event->unit,	 "counted",
				  METRIC_VARIABLE, event->scale, MARGIN_OF_TIME };
	bool faults = event->usage == USAGE_FAULTS || event->usage == USAGE_MINOR_FAULTS;
	if (event->source == SOURCE_USAGE)
		metric.scope = "from rusage";
	if (text_equal(event->unit, "ns")) {
		metric.kind = METRIC_TIME;
		metric.by_ticks = account_is_by_ticks(event->usage);
		metric.resolution = (double)(metric.by_ticks ? host_tick() : MICROSECOND);
	} else if (event->usage == USAGE_PEAK_MEMORY) {
		metric.kind = METRIC_REPEATABLE;
		metric.resolution = PEAK_MEMORY_STEP;
		metric.margin = MARGIN_OF_MEMORY;
	} else if (instruments->simulates || faults || event->source == SOURCE_TRACEPOINT ||
		   event->source == SOURCE_BREAKPOINT ||
		   text_equal(event->meaning, "instructions") ||
		   text_equal(event->meaning, "branches")) {
		metric.kind = METRIC_REPEATABLE;
		bool misses = instruments->simulates && strstr(event->meaning, "miss");
		metric.margin = faults || misses ? MARGIN_OF_FAULTS : MARGIN_OF_COUNTS;
	}
	if (event->usage == USAGE_WALL_TIME)
		metric.scope = "by the clock";
	if (instruments->simulates)
		metric.scope = arena_printf(arena, "simulated, in an environment of %s",
					    instruments->simulation.environment_shape);
	metric.aliases[0] = event->asked_name;
	return metric;
}

static struct tally_error *add_metric(struct gauges *gauges, struct trials *trials,
				      struct measure metric, struct gauge gauge)
{
	static const char reserved[][12] = TRIAL_KEYS;
	bool taken = trials_find_metric(trials, metric.name) != SIZE_MAX;
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		taken |= text_equal(metric.name, reserved[i]);
	if (taken)
		return error_new(TALLY_ERROR_INVALID,
				 "the name '%.80s' is taken; give each metric its own",
				 metric.name);
	if (trials->metrics.count == METRICS_MAX)
		return error_new(TALLY_ERROR_LIMIT, "more than %d metrics", METRICS_MAX);
	TRY_ALLOC(metric.scope && VEC_PUSH(&trials->arena, &trials->metrics, metric) &&
		  VEC_PUSH(&trials->arena, &gauges->all, gauge));
	return NULL;
}

static struct tally_error *add_custom_metric(struct gauges *gauges, struct trials *trials,
					     const struct custom_metric *custom)
{
	const char *name = custom->name;
	const struct measure by_kind[] = {
		{ name, "bytes", "a file's size", METRIC_REPEATABLE, 1, MARGIN_OF_COUNTS },
		/* A sum is mostly of times, and we cannot tell when it is not. */
		{ name, "", "summed in the output", METRIC_VARIABLE, 0, MARGIN_OF_TIME },
		{ name, "", "counted in the output", METRIC_REPEATABLE, 1, MARGIN_OF_COUNTS },
	};
	bool file = custom->kind == CUSTOM_FILE_SIZE;
	struct gauge gauge = { file ? GAUGE_FILE : GAUGE_OUTPUT, 0, custom->phase, custom->source };
	TRY_ALLOC(file || ARENA_NEW(&trials->arena, gauge.tap, 1));
	TRY(add_metric(gauges, trials, by_kind[custom->kind], gauge));
	VEC_LAST(&trials->metrics)->is_custom = true;
	if (file)
		return NULL;
	gauge.tap->sums = custom->kind == CUSTOM_SUM;
	return pattern_compile(&gauge.tap->pattern, custom->source);
}

static struct tree_place place_in_tree(const struct tree *tree, size_t chosen)
{
	VEC_EACH(node, &tree->nodes) {
		const char *parent =
			node->parent == NO_NODE ? NULL : tree->nodes.items[node->parent].name;
		if (node->chosen == chosen)
			return (struct tree_place){ node->name, parent, .level = node->level };
	}
	return (struct tree_place){ 0 };
}

/* It repeats as well as the worst of its events. Its formula and their scopes are its scope. */
static struct tally_error *add_formula(struct gauges *gauges, struct trials *trials, size_t index)
{
	const struct binding *binding = &gauges->binding;
	const struct chosen_metric *chosen = &binding->set.chosen.items[index];
	struct gauge gauge = { GAUGE_FORMULA, index, .absence = binding->metrics[index].refusal };
	struct measure metric = { binding_label(binding, index, &trials->arena),
				  chosen->metric->unit,
				  chosen->metric->formula,
				  METRIC_REPEATABLE,
				  .margin = MARGIN_OF_COUNTS,
				  .direction = DIRECTION_UNKNOWN,
				  .node = place_in_tree(&gauges->tree, index) };
	TRY_ALLOC(metric.name);
	for (size_t i = 0; i < chosen->operands.count && !binding_refuses(binding, index); i++) {
		const struct event *event = binding_event(binding, chosen->operands.items[i]);
		struct measure operand = metric_of(&gauges->instruments, event, &trials->arena);
		reading_demote(&gauge.absence, event->absence, event->why_absent);
		metric.margin = MAX(metric.margin, operand.margin);
		if (operand.kind != METRIC_REPEATABLE)
			metric.kind = METRIC_VARIABLE;
		TRY_ALLOC(operand.scope);
		if (!strstr(metric.scope, operand.scope))
			TRY_ALLOC(metric.scope = arena_printf(&trials->arena, "%s; %s",
							      metric.scope, operand.scope));
	}
	metric.in_points = metric.node.level;
	metric.margin = metric.in_points ? MARGIN_OF_SHARES : metric.margin;
	metric.node.pmu = chosen->metric->pmu;
	if (!chosen->metric->pmu) {
		metric.aliases[0] = chosen->metric->name;
		metric.aliases[1] = metric.node.name;
	}
	return add_metric(gauges, trials, metric, gauge);
}

struct tally_error *gauges_make(struct gauges *gauges, const struct bench_request *request,
				struct trials *trials)
{
	struct instruments *instruments = &gauges->instruments;
	VEC_EACH(event, &instruments->events.events)
		if (event_is_system_wide(event) && !request->simulate)
			return error_advise(
				error_new(TALLY_ERROR_UNSUPPORTED,
					  "%.80s is of the whole machine, not of a command",
					  event->name),
				"count it with stat");
	TRY(instruments_plan(instruments, &gauges->binding));
	for (size_t i = 0; i < gauges->asked_events; i++) {
		const struct event *event = &instruments->events.events.items[i];
		struct gauge gauge = { GAUGE_EVENT, i };
		if (!request->simulate)
			gauge.absence = reading_missing(event->absence, event->why_absent);
		if (!event->optional || !event_is_absent(event))
			TRY(add_metric(gauges, trials,
				       metric_of(instruments, event, &trials->arena), gauge));
	}
	VEC_EACH(custom, &request->customs)
		TRY(add_custom_metric(gauges, trials, custom));
	for (size_t i = 0; i < gauges->binding.set.chosen.count; i++)
		TRY(add_formula(gauges, trials, i));
	return NULL;
}
