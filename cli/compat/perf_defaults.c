#include "cli/compat/perf_defaults.h"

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
static bool suits_target(bool on_cpus, const struct default_metric *metric)
{
	return metric->above || text_equal(metric->event, "cpu-clock") == on_cpus;
}

static struct tally_error *define_metrics(struct book *book, bool on_cpus)
{
	const char *clock = on_cpus ? "cpu\\-clock" : "task\\-clock";
	struct arena *arena = &book->arena;
	VEC(struct metric) metrics = { 0 };
	metric_vec added = { 0 };
	for (size_t i = 0; i < COUNT_OF(default_metrics); i++) {
		const struct default_metric *known = &default_metrics[i];
		if (!suits_target(on_cpus, known))
			continue;
		struct metric metric = { known->name, .unit = known->unit, .scale = known->scale };
		TRY_ALLOC(metric.formula = arena_printf(arena, "%s / %s", known->above ?: clock,
							known->below ?: clock));
		if (known->threshold)
			TRY_ALLOC(metric.threshold = arena_printf(arena, "%s %s", known->name,
								  known->threshold));
		TRY_ALLOC(VEC_PUSH(arena, &metrics, metric));
	}
	return book_add(book, metrics.items, metrics.count, &added);
}

static struct tally_error *add_defaults(struct counting *counting, struct book *book, bool on_cpus)
{
	/* The top-down shares that a vendor wants shown unasked. */
	static const char vendors_group[] = "Default";
	struct stat_request *request = &counting->request;
	string_vec *names = &request->metrics.asked.names;
	for (size_t i = 0; i < COUNT_OF(default_metrics); i++) {
		const struct default_metric *known = &default_metrics[i];
		if (known->detail > request->events.detail || !suits_target(on_cpus, known))
			continue;
		TRY(counting_add_events(counting, known->event));
		TRY_ALLOC(VEC_PUSH(&counting->arena, names, known->name));
	}
	metric_vec shares = { 0 };
	tally_error_free(book_select(book, vendors_group, &shares));
	TRY_ALLOC(!shares.count || VEC_PUSH(&counting->arena, names, vendors_group));
	request->events.unasked = request->metrics.no_thresholds = true;
	return NULL;
}

struct tally_error *perf_choose_defaults(struct counting *counting, struct book *book)
{
	struct stat_request *request = &counting->request;
	bool on_cpus = stat_target_kind(request) == TARGET_CPUS;
	bool unasked = !request->events.named.events.count && !request->events.none &&
		       !stat_has_metrics(request);
	if (unasked || stat_has_metrics(request)) {
		request->metrics.book = book;
		TRY(book_open(book, &counting->machine));
		TRY(define_metrics(book, on_cpus));
	}
	if (unasked)
		TRY(add_defaults(counting, book, on_cpus));
	request->events.detail = 0;
	request->metrics.no_derived = stat_has_metrics(request) || !request->listing.only_metrics;
	return NULL;
}
