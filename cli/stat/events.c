/* Which events `perftally stat` counts: those named, the defaults, and what options do to them. */
#include "cli/stat/stat.h"
#include "count/counters/account.h"
#include "count/engine/simulation.h"
#include "events/edit.h"

struct tally_error *stat_add_events(struct stat_job *job, const char *text)
{
	job->last_events = job->events.events.count;
	return event_list_parse(&job->events, &job->machine, text);
}

struct tally_error *stat_add_optional_events(struct stat_job *job, const char *text)
{
	TRY(stat_add_events(job, text));
	for (size_t i = job->last_events; i < job->events.events.count; i++)
		job->events.events.items[i].optional = true;
	return NULL;
}

bool stat_shows_event(const struct stat_job *job, const struct event *event)
{
	if (!event->optional || !event_is_absent(event) || event->source != SOURCE_CORE ||
	    stat_is_left_to_others(event->why_absent))
		return true;
	bool none_counted = !job->arrangement.plan.has_witness && !job->presenter->fixed_events;
	return none_counted &&
	       (text_equal(event->meaning, "cycles") || text_equal(event->meaning, "instructions"));
}

bool stat_falls_short(const struct event *event, const struct reading *reading)
{
	enum tally_status best = account_is_by_ticks(event->usage) ? TALLY_ESTIMATED : TALLY_EXACT;
	return event->optional ? reading->status > best && !event_is_absent(event) &&
					 !reading_was_counted_throughout(reading)
			       : reading->status != TALLY_EXACT;
}

/* What is counted only for a metric gets nothing derived, and a metric's name is its alone. */
struct tally_error *stat_find_derivations(struct stat_job *job)
{
	struct event_list asked = job->events;
	const struct metric_set *set = &job->binding.set;
	if (job->binding.events)
		asked.events.count = job->binding.first_own_event;
	derivation_vec all = { 0 };
	if (perf_has_default_metrics(job) && (stat_has_metrics(job) || !job->only_metrics))
		return NULL;
	TRY(derivations_find(&job->arena, &asked, &all));
	VEC_EACH(derivation, &all) {
		/* Rates are over time. */
		bool wanted = !job->simulate || derivation_has_other(derivation);
		VEC_EACH(chosen, &set->chosen)
			wanted &= !text_equal(chosen->metric->name, derivation->name);
		TRY_ALLOC(!wanted || VEC_PUSH(&job->arena, &job->derivations, *derivation));
	}
	return NULL;
}

struct tally_error *stat_add_default_events(struct stat_job *job)
{
	if (job->simulate)
		return stat_add_events(job, simulation_default_events);
	enum target_kind kind = job->experiment.target.kind;
	bool fixed = job->presenter->fixed_events,
	     has_accounts = experiment_can_use_accounts(&job->experiment);
	TRY(stat_add_optional_events(job, kind == TARGET_CPUS ? "cpu-clock" : "task-clock"));
	TRY(stat_add_optional_events(job, "context-switches,cpu-migrations,page-faults"));
	if (fixed) {
		TRY(stat_add_events(job, "cycles"));
		TRY(stat_add_optional_events(job,
					     "stalled-cycles-frontend,stalled-cycles-backend"));
		return stat_add_events(job, "instructions,branches,branch-misses");
	}
	if (has_accounts)
		TRY(stat_add_optional_events(job, "peak-memory"));
	/* The counters go to the first that fit. */
	TRY(stat_add_optional_events(job, "cycles,instructions,branches,branch-misses,stalled-"
					  "cycles-frontend,stalled-cycles-backend"));
	return has_accounts ? stat_add_optional_events(job, "wall-time,user-time,system-time")
			    : NULL;
}

static struct tally_error *find_kind_of_core(struct stat_job *job, const struct pmu **found)
{
	const pmu_vec *cores;
	string_vec names = { 0 };
	TRY(machine_cores(&job->machine, &cores));
	VEC_EACH(pmu, cores) {
		const char *name = (*pmu)->name, *last_part = strrchr(name, '_');
		if (text_equal_any_case(name, job->cpu_type) ||
		    (last_part && text_equal_any_case(last_part + 1, job->cpu_type)))
			*found = *pmu;
		TRY_ALLOC(VEC_PUSH(&job->arena, &names, name));
	}
	if (*found)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "--cputype: this machine has no cores of the kind '%.40s'",
				      job->cpu_type),
			    "it has %s",
			    text_list(&job->arena, &names, PACKING_PMU_MAX) ?: "others");
}

/* A device counts for its whole package. Shown as a cgroup's, or another CPU's, that misleads. */
static void rule_out_devices(struct stat_job *job)
{
	static const struct reason no_cgroups = { "its PMU cannot tell cgroups apart",
						  "count it without a cgroup" };
	static const struct reason elsewhere = {
		"its PMU counts on none of the CPUs that were chosen",
		"choose one from its cpumask, in /sys/bus/event_source/devices"
	};
	const struct target *target = &job->experiment.target;
	VEC_EACH(event, &job->events.events) {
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

static struct tally_error *add_unnamed_events(struct stat_job *job)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-"
		"load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};
	if (!job->events.events.count && !job->no_events && !stat_has_metrics(job))
		TRY(stat_add_default_events(job));
	for (size_t i = 0; i < job->detail && i < COUNT_OF(details); i++)
		TRY(stat_add_events(job, details[i]));
	return NULL;
}

/* For a kind of core, it is --cputype. */
static struct tally_error *apply_pmu_filter(struct stat_job *job)
{
	const struct pmu *core;
	TRY(event_list_keep_to_pmus(&job->events, &job->machine, job->pmu_filter, &core));
	if (core && job->cpu_type)
		return usage_error(&stat_command, "--cputype and --pmu-filter both choose cores");
	job->cpu_type = core ? core->name : job->cpu_type;
	return NULL;
}

struct tally_error *stat_settle_events(struct stat_job *job)
{
	TRY(perf_has_default_metrics(job) ? perf_choose_events(job) : add_unnamed_events(job));
	if (job->pmu_filter)
		TRY(apply_pmu_filter(job));

	/* One cgroup is for all events. Of several, an event that got none is counted everywhere.
	 */
	string_vec *cgroups = &job->experiment.target.cgroups;
	bool everywhere = false, listed = false;
	VEC_EACH(event, &job->events.events) {
		if (cgroups->count > 1 && !job->for_each_cgroup && !event->cgroup) {
			event->cgroup = "";
			everywhere = true;
		}
	}
	VEC_EACH(cgroup, cgroups)
		listed |= !**cgroup;
	TRY_ALLOC(!everywhere || listed || VEC_PUSH(&job->arena, cgroups, ""));

	/* perf's forms keep the names as they were typed. */
	if (job->modes)
		TRY(event_list_set_modes(&job->events, job->modes, job->presenter->has_notes));
	const struct pmu *only = NULL;
	if (job->cpu_type)
		TRY(find_kind_of_core(job, &only));
	if (only)
		TRY(event_list_split_by_pmu(&job->events, only));
	if (job->perf.splits_kinds_of_core)
		TRY(perf_split_kinds_of_core(job));
	if (job->per_pmu)
		TRY(event_list_split_by_pmu(&job->events, NULL));
	job->request.kind_of_core = only;
	return stat_settle_metrics(job);
}

struct tally_error *stat_settle_metrics(struct stat_job *job)
{
	if (stat_has_metrics(job))
		TRY(stat_bind_metrics(job));
	if (job->saved.pass)
		TRY(stat_keep_to_pass(job));
	rule_out_devices(job);
	stat_share_node(job);
	return NULL;
}
