#include "tools/stat/events.h"

#include "count/engine/simulation.h"
#include "count/metrics/circumstances.h"
#include "events/edit.h"
#include "lib/regions/summary.h"
#include "lib/self/setup.h"
#include "tools/stat/passes.h"
#include "tools/stat/ranks.h"

static struct tally_error *add_events(struct stat_result *stat, const char *text)
{
	return event_list_parse(&stat->events, stat->experiment.machine, text);
}

static struct tally_error *add_optional(struct stat_result *stat, const char *text)
{
	return stat_add_optional_events(&stat->events, stat->experiment.machine, text);
}

/* The survey and the planner change events, and their codes. */
static struct tally_error *copy_events(struct event_list *copy, const struct event_list *named)
{
	copy->groups = named->groups;
	VEC_EACH(event, &named->events) {
		TRY_ALLOC(VEC_PUSH(&copy->arena, &copy->events, *event));
		struct event *own = VEC_LAST(&copy->events);
		own->codes = (__typeof__(own->codes)){ 0 };
		TRY_ALLOC(VEC_APPEND(&copy->arena, &own->codes, &event->codes));
	}
	return NULL;
}

static struct tally_error *add_defaults(struct stat_result *stat)
{
	if (stat->request->method.simulate)
		return add_events(stat, simulation_default_events);
	bool on_cpus = stat->experiment.target.kind == TARGET_CPUS,
	     has_accounts = experiment_can_use_accounts(&stat->experiment);
	TRY(add_optional(stat, on_cpus ? "cpu-clock" : "task-clock"));
	TRY(add_optional(stat, "context-switches,cpu-migrations,page-faults"));
	if (stat->request->events.fixed) {
		TRY(add_events(stat, "cycles"));
		TRY(add_optional(stat, "stalled-cycles-frontend,stalled-cycles-backend"));
		return add_events(stat, "instructions,branches,branch-misses");
	}
	if (has_accounts)
		TRY(add_optional(stat, "peak-memory"));
	/* The counters go to the first that fit. */
	TRY(add_optional(stat, "cycles,instructions,branches,branch-misses,"
			       "stalled-cycles-frontend,stalled-cycles-backend"));
	return has_accounts ? add_optional(stat, "wall-time,user-time,system-time") : NULL;
}

static struct tally_error *add_unnamed_events(struct stat_result *stat)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
		"iTLB-loads,iTLB-load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};
	const struct stat_request *request = stat->request;
	if (request->method.by_region) {
		if (!stat->events.events.count)
			TRY(add_optional(stat, REGION_DEFAULT_EVENTS));
		setup_rule_out_foreign(&stat->events, false);
		VEC_EACH(event, &stat->events.events)
			event->probe = NULL;
	}
	if (!stat->events.events.count && !request->events.none && !stat_has_metrics(request))
		TRY(add_defaults(stat));
	if (request->events.also)
		TRY(add_optional(stat, request->events.also));
	for (size_t i = 0; i < request->events.detail && i < COUNT_OF(details); i++)
		TRY(add_events(stat, details[i]));
	return NULL;
}

struct tally_error *stat_kind_of_core(const struct stat_request *request, const struct pmu **found)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *wanted = request->events.cpu_type;
	const pmu_vec *cores;
	string_vec names = { 0 };
	*found = NULL;
	if (!wanted)
		return NULL;
	TRY(machine_cores(request->experiment.machine, &cores));
	VEC_EACH(pmu, cores) {
		const char *name = (*pmu)->name, *last_part = strrchr(name, '_');
		if (text_equal_any_case(name, wanted) ||
		    (last_part && text_equal_any_case(last_part + 1, wanted)))
			*found = *pmu;
		TRY_ALLOC(VEC_PUSH(&scratch, &names, name));
	}
	if (*found)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "--cputype: this machine has no cores of the kind '%.40s'",
				      wanted),
			    "it has %s", text_list(&scratch, &names, PACKING_PMU_MAX) ?: "others");
}

/* Sets *@only to the one kind of core that is to be counted on, if there is one. */
static struct tally_error *keep_to_pmus(struct stat_result *stat, const struct pmu **only)
{
	const struct stat_events *choice = &stat->request->events;
	if (choice->pmu_filter)
		TRY(event_list_keep_to_pmus(&stat->events, stat->experiment.machine,
					    choice->pmu_filter, only));
	if (*only && choice->cpu_type)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "--cputype and --pmu-filter both choose cores"),
				    "perftally stat --help");
	return *only ? NULL : stat_kind_of_core(stat->request, only);
}

/* One cgroup is for all events. Of several, an event that got none is counted everywhere. */
static struct tally_error *settle_cgroups(struct stat_result *stat)
{
	string_vec *cgroups = &stat->experiment.target.cgroups;
	if (cgroups->count < 2 || stat->request->target.for_each_cgroup)
		return NULL;
	cgroups->capacity = 0; /* the items are the request's */
	VEC_EACH(event, &stat->events.events) {
		event->cgroup = event->cgroup ?: "";
		TRY_ALLOC(*event->cgroup || texts_have(cgroups, "") ||
			  VEC_PUSH(&stat->arena, cgroups, ""));
	}
	return NULL;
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

/* In the order of perf's later versions. */
static struct tally_error *split_kinds_of_core(struct stat_result *stat)
{
	VEC_EACH(event, &stat->events.events)
		if (event->source == SOURCE_CORE)
			VEC_SORT(&event->codes, by_pmu_name);
	TRY(event_list_split_by_kind_of_core(&stat->events));
	if (stat->request->events.unasked)
		sort_defaults(&stat->events);
	return NULL;
}

struct tally_error *stat_read_circumstances(const struct stat_request *request,
					    struct event_list *events, struct circumstances *found)
{
	const struct experiment *experiment = &request->experiment;
	const struct target *target = &experiment->target;
	bool whole = stat_target_kind(request) == TARGET_CPUS && !target->cgroups.count &&
		     experiment->split.scope != SCOPE_CPU;
	return circumstances_read(found, experiment->machine, events,
				  whole ? target->cpus ?: machine_online(experiment->machine)
					: NULL);
}

static struct tally_error *bind_metrics(struct stat_result *stat, struct book *book,
					const struct pmu *only)
{
	const struct stat_request *request = stat->request;
	struct metric_set *set = &stat->binding.set;
	stat->events.lent_catalog = &book->catalog;
	if (request->metrics.chosen) {
		/* All that it has is borrowed, and the binding gets an arena of its own. */
		*set = *request->metrics.chosen;
		set->arena = (struct arena){ 0 };
	} else {
		AUTO(tree_free) struct tree tree = { 0 };
		struct metric_request asked = request->metrics.asked;
		asked.kind_of_core = only;
		asked.per_kind_of_core =
			request->events.per_pmu || request->events.per_kind_of_core;
		set->book = book;
		TRY(stat_read_circumstances(request, &stat->events, &set->circumstances));
		TRY(metric_request_meet(&asked, stat->experiment.machine, book, set, &tree));
	}
	struct binding_options options = { request->events.modes, !request->events.fixed,
					   request->metrics.no_thresholds,
					   request->method.simulate ? simulation_objection : NULL };
	return binding_bind(&stat->binding, stat->experiment.machine, &stat->events, options);
}

/* A device counts for its whole package. Shown as a cgroup's, or another CPU's, that misleads. */
static void rule_out_devices(struct stat_result *stat)
{
	static const struct reason no_cgroups = { "its PMU cannot tell cgroups apart",
						  "count it without a cgroup" };
	static const struct reason elsewhere = {
		"its PMU counts on none of the CPUs that were chosen",
		"choose one from its cpumask, in /sys/bus/event_source/devices"
	};
	const struct target *target = &stat->experiment.target;
	VEC_EACH(event, &stat->events.events) {
		if (!event_is_system_wide(event))
			continue;
		bool reached = !target->cpus;
		VEC_EACH(code, &event->codes)
			CPU_EACH(cpu, &code->pmu->cpus)
				reached = reached || cpus_has(target->cpus, cpu);
		if (target->cgroups.count && !text_equal(event->cgroup, ""))
			event_rule_out(event, TALLY_UNSUPPORTED, no_cgroups);
		else if (!reached)
			event_rule_out(event, TALLY_NOT_COUNTED, elsewhere);
	}
}

struct tally_error *stat_settle_events(struct stat_result *stat, struct book *book)
{
	const struct stat_events *choice = &stat->request->events;
	const struct pmu *only = NULL;
	TRY(copy_events(&stat->events, &choice->named));
	TRY(add_unnamed_events(stat));
	TRY(keep_to_pmus(stat, &only));
	TRY(settle_cgroups(stat));
	if (choice->modes)
		TRY(event_list_set_modes(&stat->events, choice->modes, !choice->fixed));
	if (only)
		TRY(event_list_split_by_pmu(&stat->events, only));
	if (choice->per_kind_of_core)
		TRY(split_kinds_of_core(stat));
	if (choice->per_pmu)
		TRY(event_list_split_by_pmu(&stat->events, NULL));
	if (stat_has_metrics(stat->request))
		TRY(bind_metrics(stat, book, only));
	if (stat->request->saved.pass)
		TRY(stat_keep_to_pass(stat));
	rule_out_devices(stat);
	stat_share_node(stat);
	return NULL;
}

/* What is counted only for a metric gets nothing derived, and a metric's name is its alone. */
struct tally_error *stat_find_derivations(struct stat_result *stat)
{
	struct event_list asked = stat->events;
	const struct metric_set *set = &stat->binding.set;
	if (stat->binding.events)
		asked.events.count = stat->binding.first_own_event;
	derivation_vec all = { 0 };
	if (stat->request->metrics.no_derived)
		return NULL;
	TRY(derivations_find(&stat->arena, &asked, &all));
	VEC_EACH(derivation, &all) {
		/* Rates are over time. */
		bool wanted = !stat->request->method.simulate || derivation_has_other(derivation);
		VEC_EACH(chosen, &set->chosen)
			wanted &= !text_equal(chosen->metric->name, derivation->name);
		TRY_ALLOC(!wanted || VEC_PUSH(&stat->arena, &stat->derivations, *derivation));
	}
	return NULL;
}
