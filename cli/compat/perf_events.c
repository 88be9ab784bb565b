/* The events and metrics of perf's later versions, where they differ from those of `stat`. */
#include "cli/stat/stat.h"
#include "events/edit.h"

/* In perf's order. */
static const struct default_metric {
	const char *event; /* beside which it stands; its other event is not shown */
	unsigned detail;   /* the number of -d that it takes */
	const char *name, *unit;
	double scale;
	const char *above, *below; /* NULL stands for the clock of the target */
	const char *threshold;
} default_metrics[] = {
	{ "context-switches", 0, "cs_per_second", "cs/sec", 1, "context\\-switches" },
	{ "cpu-clock", 0, "CPUs_utilized", "CPUs", 1, NULL, "duration_time" },
	{ "cpu-migrations", 0, "migrations_per_second", "migrations/sec", 1, "cpu\\-migrations" },
	{ "page-faults", 0, "page_faults_per_second", "faults/sec", 1, "page\\-faults" },
	{ "task-clock", 0, "CPUs_utilized", "CPUs", 1, NULL, "duration_time" },
	{ "L1-dcache-load-misses", 1, "l1d_miss_rate", "%", 100, "L1\\-dcache\\-load\\-misses",
	  "L1\\-dcache\\-loads", "> 0.05" },
	{ "L1-dcache-prefetch-misses", 3, "l1_prefetch_miss_rate", "%", 100,
	  "L1\\-dcache\\-prefetch\\-misses", "L1\\-dcache\\-prefetches", "> 0.05" },
	{ "L1-icache-load-misses", 2, "l1i_miss_rate", "%", 100, "L1\\-icache\\-load\\-misses",
	  "L1\\-icache\\-loads", "> 0.05" },
	{ "LLC-loads", 1, "llc_miss_rate", "%", 100, "LLC\\-load\\-misses", "LLC\\-loads",
	  "> 0.05" },
	{ "branch-misses", 0, "branch_miss_rate", "%", 100, "branch\\-misses", "branches",
	  "> 0.05" },
	{ "branches", 0, "branch_frequency", "M/sec", 1e-6, "branches" },
	{ "cpu-cycles", 0, "cycles_frequency", "GHz", 1e-9, "cpu\\-cycles" },
	{ "instructions", 0, "insn_per_cycle", "instructions", 1, "instructions", "cpu\\-cycles",
	  "< 1" },
	{ "stalled-cycles-frontend", 0, "frontend_cycles_idle", "", 1,
	  "stalled\\-cycles\\-frontend", "cpu\\-cycles", "> 0.1" },
	{ "stalled-cycles-backend", 0, "backend_cycles_idle", "", 1, "stalled\\-cycles\\-backend",
	  "cpu\\-cycles", "> 0.2" },
	{ "dTLB-loads", 2, "dtlb_miss_rate", "%", 100, "dTLB\\-load\\-misses", "dTLB\\-loads",
	  "> 0.05" },
	{ "iTLB-loads", 2, "itlb_miss_rate", "%", 100, "iTLB\\-load\\-misses", "iTLB\\-loads",
	  "> 0.05" },
};

bool perf_default_goes_with(const struct metric *metric, const struct event *event)
{
	const char *name = text_equal(event->meaning, "cycles") ? "cpu-cycles" : event->meaning;
	for (size_t i = 0; i < COUNT_OF(default_metrics); i++)
		if (text_equal(default_metrics[i].name, metric->name) &&
		    text_equal(default_metrics[i].event, name))
			return true;
	return false;
}

/* Of the two clocks, a target has one. */
static bool suits_target(const struct stat_job *job, const struct default_metric *metric)
{
	return metric->above || text_equal(metric->event, "cpu-clock") ==
					(job->experiment.target.kind == TARGET_CPUS);
}

static struct tally_error *define_metrics(struct stat_job *job)
{
	const char *clock =
		job->experiment.target.kind == TARGET_CPUS ? "cpu\\-clock" : "task\\-clock";
	struct arena *arena = &job->book.arena;
	VEC(struct metric) metrics = { 0 };
	metric_vec added = { 0 };
	TRY(stat_open_book(job));
	for (size_t i = 0; i < COUNT_OF(default_metrics); i++) {
		const struct default_metric *known = &default_metrics[i];
		if (!suits_target(job, known))
			continue;
		struct metric metric = { known->name, .unit = known->unit, .scale = known->scale };
		TRY_ALLOC(metric.formula = arena_printf(arena, "%s / %s", known->above ?: clock,
							known->below ?: clock));
		if (known->threshold)
			TRY_ALLOC(metric.threshold = arena_printf(arena, "%s %s", known->name,
								  known->threshold));
		TRY_ALLOC(VEC_PUSH(arena, &metrics, metric));
	}
	return book_add(&job->book, metrics.items, metrics.count, &added);
}

static struct tally_error *add_defaults(struct stat_job *job)
{
	/* The top-down shares that a vendor wants shown unasked. */
	static const char vendors_group[] = "Default";
	string_vec *names = &job->request.names;
	for (size_t i = 0; i < COUNT_OF(default_metrics); i++) {
		const struct default_metric *known = &default_metrics[i];
		if (known->detail > job->detail || !suits_target(job, known))
			continue;
		TRY(stat_add_events(job, known->event));
		TRY_ALLOC(VEC_PUSH(&job->arena, names, known->name));
	}
	metric_vec shares = { 0 };
	tally_error_free(book_select(&job->book, vendors_group, &shares));
	TRY_ALLOC(!shares.count || VEC_PUSH(&job->arena, names, vendors_group));
	job->perf.shows_defaults = job->no_thresholds = true;
	return NULL;
}

struct tally_error *perf_choose_events(struct stat_job *job)
{
	bool unasked = !job->events.events.count && !job->no_events && !stat_has_metrics(job);
	if (unasked || stat_has_metrics(job))
		TRY(define_metrics(job));
	return unasked ? add_defaults(job) : NULL;
}

static int by_pmu_name(const void *left, const void *right)
{
	const struct event_code *a = left, *b = right;
	return strcmp(a->pmu->name, b->pmu->name);
}

/* Software events first, and then one kind of core after the other. */
static void sort_defaults(struct event_list *list)
{
	struct event *events = list->events.items;
	for (size_t i = 1; i < list->events.count; i++) {
		struct event event = events[i];
		size_t at = i;
		for (; at && event.source == SOURCE_CORE && event.codes.count &&
		       events[at - 1].source == SOURCE_CORE && events[at - 1].codes.count &&
		       events[at - 1].codes.items[0].pmu->type > event.codes.items[0].pmu->type;
		     at--)
			events[at] = events[at - 1];
		events[at] = event;
	}
}

struct tally_error *perf_split_kinds_of_core(struct stat_job *job)
{
	VEC_EACH(event, &job->events.events)
		if (event->source == SOURCE_CORE)
			VEC_SORT(&event->codes, by_pmu_name);
	TRY(event_list_split_by_kind_of_core(&job->events));
	if (job->perf.shows_defaults)
		sort_defaults(&job->events);
	return NULL;
}

void perf_excuse_absent_defaults(struct stat_job *job)
{
	VEC_EACH(event, &job->events.events)
		event->optional |= event_is_absent(event) && !text_equal(event->meaning, "cycles");
}
