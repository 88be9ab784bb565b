/* What `perftally bench` measures, and by what margins it judges. */
#include <math.h>

#include "bench.h"
#include "counters/account.h"
#include "host/sched.h"

/* In percent. Instructions and sizes repeat almost to the unit; faults follow the address space. */
#define MARGIN_OF_TIME 2.0
#define MARGIN_OF_MEMORY 2.0
#define MARGIN_OF_FAULTS 1.0
#define MARGIN_OF_COUNTS 0.05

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

struct tally_error *bench_parse_events(struct bench_job *job)
{
	VEC_EACH(text, &job->event_texts)
		TRY(add_events(job, *text, false));
	if (job->simulate) {
		TRY(job->event_texts.count ? NULL
					   : add_events(job, simulation_default_events, false));
		return job->cache ? add_events(job, simulation_cache_events, false) : NULL;
	}
	TRY(add_events(job, "wall-time,user-time,system-time,peak-memory", false));
	TRY(job->event_texts.count ? NULL
				   : add_events(job, "page-faults,instructions,cycles", true));
	return job->cache ? add_events(job,
				       "L1-dcache-load-misses,L1-icache-load-misses,LLC-loads,LLC-"
				       "load-misses",
				       false)
			  : NULL;
}

static struct metric metric_of(const struct bench_job *job, const struct event *event)
{
	struct metric metric = { event->name,	  event->unit,	"counted",
				 METRIC_VARIABLE, event->scale, MARGIN_OF_TIME };
	bool faults = event->usage == USAGE_FAULTS || event->usage == USAGE_MINOR_FAULTS;
	if (event->source == SOURCE_USAGE)
		metric.scope = "from rusage";
	if (text_equal(event->unit, "ns")) {
		metric.kind = METRIC_TIME;
		metric.by_ticks = account_is_by_ticks(event->usage);
		metric.resolution = (double)(metric.by_ticks ? host_tick() : MICROSECOND);
	} else if (event->usage == USAGE_PEAK_MEMORY) {
		metric = (struct metric){ event->name,	     event->unit,	metric.scope,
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
	return metric;
}

static struct tally_error *add_metric(struct bench_job *job, struct metric metric,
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
	struct metric metric = {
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

/* Also by the name that was typed, where ":u" had to be added to it. */
static struct tally_error *find_metric(struct bench_job *job, const char *name, size_t *index)
{
	string_vec names = { 0 };
	*index = trials_find_metric(&job->trials, name);
	for (size_t i = 0; *index == SIZE_MAX && i < job->gauges.count; i++) {
		const struct gauge *gauge = &job->gauges.items[i];
		if (gauge->kind == GAUGE_EVENT &&
		    text_equal_any_case(job->events.events.items[gauge->event].asked_name, name))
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
				      struct metric **metric, double *percent)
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
	TRY(equals ? find_metric(job, name, &index) : NULL);
	*metric = &job->trials.metrics.items[index];
	return NULL;
}

static struct tally_error *set_limits(struct bench_job *job)
{
	struct metric *metric = job->trials.metrics.items;
	double percent;
	TRY(job->primary ? find_metric(job, job->primary, &job->trials.primary) : NULL);
	if (job->gates.count && job->trials.contenders.count < 2 && !job->baseline)
		return usage_error(&bench_command, "--fail-above needs something to compare with: "
						   "a second command, or --baseline");
	VEC_EACH(text, &job->gates) {
		TRY(take_limit(job, *text, &metric, &percent));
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
	return arrange(&job->arrangement, &job->machine, &job->events, &(pair_vec){ 0 },
		       PIN_IF_NEEDED);
}

struct tally_error *bench_make_metrics(struct bench_job *job)
{
	TRY(plan_counters(job));
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		struct metric metric = metric_of(job, event);
		if (job->simulate)
			metric.scope =
				arena_printf(&job->arena, "simulated, in an environment of %s",
					     job->simulation.environment_shape);
		if (!event->optional || !event_is_absent(event))
			TRY(add_metric(job, metric, (struct gauge){ GAUGE_EVENT, i }));
	}
	VEC_EACH(custom, &job->customs)
		TRY(add_custom_metric(job, custom));
	TRY(set_limits(job));

	/* Without the metric that decides, the runs would be for nothing. */
	const struct gauge *primary = &job->gauges.items[job->trials.primary];
	const struct event *event = &job->events.events.items[primary->event];
	if (primary->kind == GAUGE_EVENT && !job->simulate && event_is_absent(event))
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "%.80s is %s: %s",
					      event->name, tally_status_name(event->absence),
					      event->why_absent.cause),
				    "%s", event->why_absent.remedy ?: "perftally doctor");

	job->contest.gauges = job->gauges.items;
	job->contest.events = &job->events;
	job->contest.series.plan = &job->arrangement.plan;
	job->contest.series.pads = !job->simulate;
	job->contest.simulation = job->simulate ? &job->simulation : NULL;
	return NULL;
}
