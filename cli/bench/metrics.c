/* What `perftally bench` measures, and by what margins it judges. */
#include <math.h>
#include <sys/param.h>

#include "cli/bench/bench.h"
#include "count/counters/account.h"
#include "host/sched.h"

/* In percent. Instructions and sizes repeat almost to the unit; faults follow the address space. */
#define MARGIN_OF_TIME 2.0
#define MARGIN_OF_MEMORY 2.0
#define MARGIN_OF_FAULTS 1.0
#define MARGIN_OF_COUNTS 0.05
#define MARGIN_OF_SHARES 1.0 /* in percentage points */

/* The kernel adds up resident pages in batches of about this many bytes. */
#define MEMORY_RESOLUTION (128.0 * 1024)

struct tally_error *bench_add_custom(struct bench_job *job, const struct option_spec *option,
				     const char *argument)
{
	bool file = text_equal(option->name, "file-size");
	size_t length = strspn(argument,
			       "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
	bool named = length && argument[length] == '=';
	if (!named && !file)
		return usage_error(
			&bench_command,
			"--%s takes a name and a pattern, as in gc-time='GC took ([0-9.]+) ms'",
			option->name);
	struct custom_metric custom = {
		named ? arena_copy_n(&job->arena, argument, length) : option->name,
		named ? argument + length + 1 : argument,
		{ file ? GAUGE_FILE : GAUGE_OUTPUT, .phase = job->phases.count },
		text_equal(option->name, "sum"),
	};
	TRY_ALLOC(custom.name && VEC_PUSH(&job->arena, &job->customs, custom));
	return NULL;
}

static struct tally_error *add_events(struct bench_job *job, const char *text, bool optional)
{
	size_t first = job->events.events.count;
	TRY(event_list_parse(&job->events, &job->machine, text));
	/* An event that is there already would only be compared twice. */
	size_t kept = first;
	for (size_t i = first; i < job->events.events.count; i++) {
		struct event *event = &job->events.events.items[i];
		bool known = false;
		for (size_t other = 0; other < kept && kept < METRICS_MAX; other++) {
			const struct event *earlier = &job->events.events.items[other];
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
			job->events.events.items[kept++] = *event;
	}
	job->events.events.count = kept;
	return NULL;
}

static struct tally_error *add_asked_events(struct bench_job *job)
{
	VEC_EACH(text, &job->event_texts)
		TRY(add_events(job, *text, false));
	if (job->simulate) {
		if (!job->event_texts.count)
			TRY(add_events(job, simulation_default_events, false));
		return job->cache ? add_events(job, simulation_cache_events, false) : NULL;
	}
	TRY(add_events(job, "wall-time,user-time,system-time,peak-memory", false));
	if (!job->event_texts.count)
		TRY(add_events(job, "page-faults,instructions,cycles", true));
	return job->cache ? add_events(job,
				       "L1-dcache-load-misses,L1-icache-load-misses,LLC-loads,LLC-"
				       "load-misses",
				       false)
			  : NULL;
}

struct tally_error *bench_parse_events(struct bench_job *job)
{
	TRY(add_asked_events(job));
	job->asked_events = job->events.events.count;
	return metric_request_is_made(&job->request)
		       ? bench_formulas_bind(&job->formulas, &job->request, &job->machine,
					     &job->events, job->simulate)
		       : NULL;
}

static struct measure metric_of(struct bench_job *job, const struct event *event)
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
		metric = (struct measure){ event->name,	      event->unit,	 metric.scope,
					   METRIC_REPEATABLE, MEMORY_RESOLUTION, MARGIN_OF_MEMORY };
	} else if (job->simulate || faults || event->source == SOURCE_TRACEPOINT ||
		   event->source == SOURCE_BREAKPOINT ||
		   text_equal(event->meaning, "instructions") ||
		   text_equal(event->meaning, "branches")) {
		metric.kind = METRIC_REPEATABLE;
		metric.margin = faults ? MARGIN_OF_FAULTS
				: job->simulate && strstr(event->meaning, "miss")
					? MARGIN_OF_FAULTS
					: MARGIN_OF_COUNTS;
	}
	if (event->usage == USAGE_WALL_TIME)
		metric.scope = "by the clock";
	if (job->simulate)
		metric.scope = arena_printf(&job->arena, "simulated, in an environment of %s",
					    job->simulation.environment_shape);
	return metric;
}

static struct tally_error *add_metric(struct bench_job *job, struct measure metric,
				      struct gauge gauge)
{
	/* A run's other fields stand beside its metrics in the JSON. */
	static const char reserved[][12] = { "round", "command", "position", "started",
					     "exit_status" };
	bool taken = trials_find_metric(&job->trials, metric.name) != SIZE_MAX;
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		taken |= text_equal(metric.name, reserved[i]);
	if (taken)
		return error_new(TALLY_ERROR_INVALID,
				 "the name '%.80s' is taken; give each metric its own",
				 metric.name);
	if (job->trials.metrics.count == METRICS_MAX)
		return error_new(TALLY_ERROR_LIMIT, "more than %d metrics", METRICS_MAX);
	TRY_ALLOC(metric.scope && VEC_PUSH(&job->trials.arena, &job->trials.metrics, metric) &&
		  VEC_PUSH(&job->arena, &job->gauges, gauge));
	return NULL;
}

static struct tally_error *add_custom_metric(struct bench_job *job,
					     const struct custom_metric *custom)
{
	bool file = custom->gauge.kind == GAUGE_FILE;
	/* A sum is mostly of times, and we cannot tell when it is not. */
	struct measure metric = {
		custom->name,
		file ? "bytes" : "",
		file	       ? "a file's size"
		: custom->sums ? "summed in the output"
			       : "counted in the output",
		custom->sums ? METRIC_VARIABLE : METRIC_REPEATABLE,
		!custom->sums,
		custom->sums ? MARGIN_OF_TIME : MARGIN_OF_COUNTS,
	};
	TRY(add_metric(job, metric, custom->gauge));
	struct gauge *gauge = VEC_LAST(&job->gauges);
	for (size_t i = 0; file && i < job->trials.contenders.count; i++)
		TRY_ALLOC(job->contest.entries[i].files[job->gauges.count - 1] = bench_fill_in(
				  job, &job->trials.contenders.items[i], custom->source));
	if (file)
		return NULL;
	TRY_ALLOC(ARENA_NEW(&job->arena, gauge->tap, 1));
	gauge->tap->sums = custom->sums;
	return pattern_compile(&gauge->tap->pattern, custom->source);
}

/* It repeats as well as the worst of its events. Its formula and their scopes are its scope. */
static struct tally_error *add_formula(struct bench_job *job, size_t index)
{
	const struct bench_formula *formula = &job->formula_list.items[index];
	struct measure metric = { formula->label,
				  formula->unit,
				  formula->text,
				  METRIC_REPEATABLE,
				  .margin = MARGIN_OF_COUNTS,
				  .in_points = formula->level,
				  .direction = DIRECTION_UNKNOWN };
	VEC_EACH(event, &formula->events) {
		struct measure operand = metric_of(job, &job->events.events.items[*event]);
		metric.margin = MAX(metric.margin, operand.margin);
		if (operand.kind != METRIC_REPEATABLE)
			metric.kind = METRIC_VARIABLE;
		TRY_ALLOC(operand.scope);
		if (!strstr(metric.scope, operand.scope))
			TRY_ALLOC(metric.scope = arena_printf(&job->arena, "%s; %s", metric.scope,
							      operand.scope));
	}
	if (metric.in_points)
		metric.margin = MARGIN_OF_SHARES;
	return add_metric(job, metric, (struct gauge){ GAUGE_FORMULA, .formula = index });
}

static struct tally_error *compute_formulas(void *owner, const struct binding_inputs *inputs,
					    struct reading *values)
{
	const struct bench_job *job = owner;
	return bench_formulas_compute(job->formulas, inputs, values);
}

static bool was_asked_as(const struct bench_job *job, const struct gauge *gauge, const char *name)
{
	if (gauge->kind == GAUGE_EVENT)
		return text_equal_any_case(job->events.events.items[gauge->event].asked_name, name);
	const struct bench_formula *formula =
		gauge->kind == GAUGE_FORMULA ? &job->formula_list.items[gauge->formula] : NULL;
	return formula && !formula->pmu &&
	       (text_equal_any_case(formula->name, name) ||
		text_equal_any_case(formula->node, name));
}

/* Also by the name that was typed, where ":u" had to be added to it. */
static struct tally_error *find_metric(struct bench_job *job, const char *name, size_t *index)
{
	string_vec names = { 0 };
	*index = trials_find_metric(&job->trials, name);
	for (size_t i = 0; *index == SIZE_MAX && i < job->gauges.count; i++) {
		if (was_asked_as(job, &job->gauges.items[i], name))
			*index = i;
		TRY_ALLOC(VEC_PUSH(&job->arena, &names, job->trials.metrics.items[i].name));
	}
	if (*index != SIZE_MAX)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID, "'%.80s' is not measured here", name),
			    "the metrics are %s; -e adds others",
			    text_list(&job->arena, &names, 20) ?: "few");
}

/* "[METRIC=]P%" */
static struct tally_error *take_limit(struct bench_job *job, const char *text,
				      struct measure **metric, double *percent)
{
	const char *equals = strrchr(text, '='), *number = equals ? equals + 1 : text;
	char *end;
	*percent = strtod(number, &end);
	if (end == number || !text_equal(end + (*end == ' '), "%") || !(*percent >= 0) ||
	    !isfinite(*percent))
		return usage_error(
			&bench_command,
			"'%.80s' is no limit: write a percentage, as in 1%% or instructions=0.1%%",
			text);
	size_t index = job->trials.primary;
	const char *name = equals ? arena_copy_n(&job->arena, text, (size_t)(equals - text)) : "";
	TRY_ALLOC(name);
	if (equals)
		TRY(find_metric(job, name, &index));
	*metric = &job->trials.metrics.items[index];
	return NULL;
}

static struct tally_error *take_direction(struct bench_job *job, const char *text)
{
	const char *equals = strrchr(text, '=');
	if (!equals || (!text_equal(equals, "=higher") && !text_equal(equals, "=lower")))
		return usage_error(&bench_command,
				   "--better takes METRIC=higher or METRIC=lower, not '%.80s'",
				   text);
	size_t index;
	const char *name = arena_copy_n(&job->arena, text, (size_t)(equals - text));
	TRY_ALLOC(name);
	TRY(find_metric(job, name, &index));
	job->trials.metrics.items[index].direction =
		text_equal(equals, "=higher") ? DIRECTION_HIGHER : DIRECTION_LOWER;
	return NULL;
}

static struct tally_error *set_limits(struct bench_job *job)
{
	struct measure *metric = job->trials.metrics.items;
	double percent;
	if (job->primary)
		TRY(find_metric(job, job->primary, &job->trials.primary));
	if (job->gates.count && job->trials.contenders.count < 2 && !job->baseline)
		return usage_error(&bench_command, "--fail-above needs something to compare with: "
						   "a second command, or --baseline");
	VEC_EACH(text, &job->directions)
		TRY(take_direction(job, *text));
	VEC_EACH(text, &job->gates) {
		TRY(take_limit(job, *text, &metric, &percent));
		if (metric->direction == DIRECTION_UNKNOWN)
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "a gate on %.80s needs to know which way is better",
					  metric->name),
				"add --better %.80s=higher, or =lower", metric->name);
		metric->gated = true;
		metric->gate = percent;
		/* What fails a gate must not be called equivalent. */
		metric->margin = percent < metric->margin ? percent : metric->margin;
	}
	VEC_EACH(text, &job->margins) {
		TRY(take_limit(job, *text, &metric, &percent));
		metric->margin = percent;
	}
	return NULL;
}

static struct tally_error *plan_counters(struct bench_job *job)
{
	static const struct event_list none;
	if (job->simulate)
		return simulation_start(&job->simulation, &job->events)
			       ?: plan_build(&job->arrangement.plan, &none,
					     &(struct plan_layout){ 0 });
	VEC_EACH(event, &job->events.events)
		if (event_is_system_wide(event))
			return error_advise(
				error_new(TALLY_ERROR_UNSUPPORTED,
					  "%.80s is of the whole machine, not of a command",
					  event->name),
				"count it with stat");
	TRY(survey_start(&job->survey));
	TRY(survey_events(&job->survey, &job->machine, &job->events, true));
	pair_vec ties = { 0 }, wishes = { 0 };
	if (job->formulas)
		TRY(bench_formulas_tie(job->formulas, &job->arena, &ties, &wishes));
	return arrange(&job->arrangement, &job->machine, &job->events,
		       (struct arrange_options){ PIN_IF_NEEDED, ties, wishes });
}

/* Without the metric that decides, the runs would be for nothing. */
static struct tally_error *check_primary(const struct bench_job *job)
{
	const struct gauge *primary = &job->gauges.items[job->trials.primary];
	const struct event *event = &job->events.events.items[primary->event];
	struct reading absence = { 0 };
	if (primary->kind == GAUGE_FORMULA)
		absence = job->formula_list.items[primary->formula].absence;
	else if (primary->kind == GAUGE_EVENT && !job->simulate)
		absence = reading_missing(event->absence, event->why_absent);
	if (reading_has_value(&absence))
		return NULL;
	return error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "%.80s is %s: %s",
				      job->trials.metrics.items[job->trials.primary].name,
				      tally_status_name(absence.status), absence.reason.cause),
			    "%s", absence.reason.remedy ?: "perftally doctor");
}

struct tally_error *bench_make_metrics(struct bench_job *job)
{
	TRY(plan_counters(job));
	for (size_t i = 0; i < job->asked_events; i++) {
		const struct event *event = &job->events.events.items[i];
		if (!event->optional || !event_is_absent(event))
			TRY(add_metric(job, metric_of(job, event),
				       (struct gauge){ GAUGE_EVENT, i }));
	}
	VEC_EACH(custom, &job->customs)
		TRY(add_custom_metric(job, custom));
	if (job->formulas)
		TRY(bench_formulas_list(job->formulas, &job->arena, &job->formula_list));
	for (size_t i = 0; i < job->formula_list.count; i++)
		TRY(add_formula(job, i));
	TRY(set_limits(job));
	TRY(check_primary(job));

	job->contest.compute = compute_formulas;
	job->contest.formula_count = job->formula_list.count;
	job->contest.gauges = job->gauges.items;
	job->contest.events = &job->events;
	job->contest.series.plan = &job->arrangement.plan;
	job->contest.series.machine = &job->machine;
	job->contest.series.pads = !job->simulate;
	job->contest.simulation = job->simulate ? &job->simulation : NULL;
	return NULL;
}
