#include "count/engine/sites.h"

#include <errno.h>

#include "count/engine/attach.h"
#include "count/engine/latecomers.h"
#include "count/engine/lineage.h"
#include "count/engine/stragglers.h"
#include "count/tracking/births.h"
#include "host/cgroups.h"
#include "host/files.h"
#include "host/machine/access.h"
#include "host/processes.h"
#include "host/sched.h"

static struct tally_error *name_places(struct sites *sites)
{
	struct arena *arena = &sites->meter->arena;
	struct split split = sites->experiment->split;
	CPU_EACH(cpu, sites->cpus) {
		struct cpu_place place = { .cpu = cpu, .cpu_count = 1 };
		if (split.scope != SCOPE_ALL)
			TRY_ALLOC(place.name = topology_place(&sites->experiment->machine->misread,
							      arena, cpu, split.scope,
							      split.cache_level));
		for (size_t i = 0; split.scope > SCOPE_CPU && i < sites->places.count; i++) {
			struct cpu_place *other = &sites->places.items[i];
			if (text_equal(other->name, place.name))
				place = (struct cpu_place){ cpu, other->name, ++other->cpu_count };
		}
		TRY_ALLOC(VEC_PUSH(arena, &sites->places, place));
	}
	return NULL;
}

static struct tally_error *explain_refusal(struct tally_error *error, int paranoid,
					   const char *activity)
{
	if (!error || (error->system_error != EACCES && error->system_error != EPERM))
		return error;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct reason reason;
	int number = error->system_error;
	tally_error_free(error);
	TRY(access_explain(&scratch, number, paranoid, activity, &reason));
	return error_advise(error_new(TALLY_ERROR_DENIED, "%s", reason.cause), "%s", reason.remedy);
}

static struct tally_error *add_cpu(struct sites *sites, struct site site, struct bank_mode mode,
				   const struct cpu_place *place)
{
	size_t row;
	TRY(sites_place_row(sites, (struct subject){ .cgroup = mode.cgroup }, place, &row));
	struct tally_error *error = meter_add(sites->meter, row, site, mode);
	if (error && error->system_error == ENODEV)
		return error_reword(error, "CPU %d is offline", site.cpu);
	/* A hierarchy of version 2 gets its implicit controllers with the first explicit one. */
	if (error && error->system_error == ENOENT && site.cgroup)
		return error_advise(error_reword(error,
						 "the cgroup '%.200s' has no perf_event controller",
						 mode.cgroup),
				    "echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control");
	return explain_refusal(error, 0, "counting whole CPUs");
}

static struct tally_error *open_cpus(struct sites *sites)
{
	const string_vec *cgroups = &sites->experiment->target.cgroups;
	struct arena *arena = &sites->meter->arena;
	const char *root = NULL;
	struct bank_mode mode = sites->mode;
	mode.inherit = false;
	for (size_t i = 0; i < cgroups->count || i == 0; i++) {
		struct site site = { .pid = -1 };
		mode.cgroup = cgroups->count ? cgroups->items[i] : NULL;
		site.cgroup = mode.cgroup && *mode.cgroup;
		if (site.cgroup) {
			if (!root)
				TRY(cgroups_find_root(arena, &root));
			TRY_ALLOC(VEC_PUSH(arena, &sites->descriptors, -1));
			TRY(cgroups_open(root, mode.cgroup, VEC_LAST(&sites->descriptors)));
			site.pid = *VEC_LAST(&sites->descriptors);
		}
		VEC_EACH(place, &sites->places) {
			site.cpu = place->cpu;
			TRY(add_cpu(sites, site, mode, place));
		}
	}
	bool watches = root && !sites->experiment->target.only_cgroups;
	for (size_t i = 0; watches && i < sites->places.count; i++)
		TRY(hotplug_watch(&sites->hotplug, sites->places.items[i].cpu));
	return NULL;
}

/* The devices that are opened on one CPU, and share a row. */
struct device_site {
	int cpu;
	struct cpu_place place;
	pmu_vec *pmus;
};

typedef VEC(struct device_site) device_site_vec;

/*
 * A device may count for more than its CPU's part of the machine: for a socket, say, that sub-NUMA
 * clustering divides into nodes. Then its row is that of the whole.
 */
static struct tally_error *place_device(struct sites *sites, const device_site_vec *earlier,
					const struct pmu *pmu, int cpu, struct cpu_place *place)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct split split = sites->experiment->split;
	*place = *sites_place_of(sites, cpu);
	if (split.scope <= SCOPE_CPU)
		return NULL;
	struct cpus reach, part = topology_neighbours(pmu->misread, &scratch, cpu, split.scope,
						      split.cache_level);
	enum scope scope = topology_device_reach(&scratch, pmu, cpu, &reach);
	if (cpus_include(&part, &reach))
		return NULL;
	*place = (struct cpu_place){
		cpu, topology_place(pmu->misread, &sites->meter->arena, cpu, scope, 0),
		(unsigned)cpus_count(&reach), .is_wider = true
	};
	TRY_ALLOC(place->name);
	VEC_EACH(site, earlier)
		if (text_equal(site->place.name, place->name))
			place->name = site->place.name;
	return NULL;
}

static struct tally_error *add_device(struct sites *sites, device_site_vec *found, struct pmu *pmu,
				      int cpu)
{
	struct arena *arena = &sites->meter->arena;
	struct device_site added = { cpu };
	TRY(place_device(sites, found, pmu, cpu, &added.place));
	VEC_EACH(site, found)
		if (site->cpu == cpu && site->place.name == added.place.name)
			added.pmus = site->pmus;
	if (!added.pmus)
		TRY_ALLOC(ARENA_NEW(arena, added.pmus, 1) && VEC_PUSH(arena, found, added));
	TRY_ALLOC(VEC_PUSH(arena, added.pmus, pmu));
	return NULL;
}

static int by_site_cpu(const void *left, const void *right)
{
	const struct device_site *a = left, *b = right;
	return ORDER_OF(a->cpu, b->cpu) ?: ORDER_OF(a->place.cpu_count, b->place.cpu_count);
}

/* Packages and devices are counted whole, whatever the target, on the CPUs that stand for them. */
static struct tally_error *open_devices(struct sites *sites)
{
	const struct target *target = &sites->experiment->target;
	struct bank_mode mode = { .devices_only = true };
	VEC_EACH(name, &target->cgroups)
		mode.cgroup = **name ? mode.cgroup : *name;
	pmu_vec devices = { 0 };
	VEC_EACH(group, &sites->meter->plan->groups)
		if (group->pmu && group->pmu->system_wide && !VEC_HAS(&devices, group->pmu))
			TRY_ALLOC(VEC_PUSH(&sites->meter->arena, &devices, group->pmu));
	device_site_vec found = { 0 };
	VEC_EACH(pmu, &devices)
		CPU_EACH(cpu, &(*pmu)->cpus)
			if (!target->cpus || cpus_has(target->cpus, cpu))
				TRY(add_device(sites, &found, *pmu, cpu));
	VEC_SORT(&found, by_site_cpu);
	VEC_EACH(site, &found) {
		mode.devices = site->pmus;
		TRY(add_cpu(sites, (struct site){ .pid = -1, .cpu = site->cpu }, mode,
			    &site->place));
	}
	return NULL;
}

static struct tally_error *open_tasks(struct sites *sites, pid_t child, bool follow)
{
	const struct experiment *experiment = sites->experiment;
	bool follow_lineage = follow && lineage_is_possible();
	bool by_cpu =
		follow_lineage || experiment->target.cpus || experiment->split.scope != SCOPE_ALL;
	sites->cpus =
		by_cpu ? experiment->target.cpus ?: machine_online(experiment->machine) : NULL;
	sites->places.count = 0;
	if (by_cpu)
		TRY(name_places(sites));
	sites->mode.reports_exits = follow_lineage;
	sites->mode.inherit =
		!experiment->target.no_inherit && (follow_lineage || !experiment->split.threads);
	/* With a delay, only what can be paused starts before it is over. */
	sites->mode.on_exec =
		child && (!experiment->timing.delay || (sites->mode.inherit && !follow_lineage));
	sites->finds_new_threads =
		!child && !follow && !experiment->target.no_inherit && !sites->mode.inherit;
	if (follow)
		TRY(births_start(&sites->meter->arena, &sites->tracker, &sites->births));
	if (follow_lineage)
		TRY(lineage_new(sites, &sites->lineage));
	if ((sites->meets_latecomers = follow && !follow_lineage))
		sites->haste = host_begin_haste();
	return child ? attach_to_command(sites) : attach(sites);
}

static void stop_following(struct sites *sites)
{
	lineage_free(TAKE(sites->lineage));
	if (sites->births)
		births_end(TAKE(sites->births));
	if (sites->meets_latecomers)
		host_end_haste(&sites->haste);
	sites->meets_latecomers = false;
}

static struct tally_error *open_target(struct sites *sites, pid_t child)
{
	const struct experiment *experiment = sites->experiment;
	const struct target *target = &experiment->target;
	if (target->kind == TARGET_CPUS) {
		sites->cpus = target->cpus ?: machine_online(experiment->machine);
		TRY(name_places(sites));
		return open_cpus(sites);
	}
	bool follow = experiment->split.threads && !target->no_inherit &&
		      sites->meter->plan->members.count &&
		      (child || target->pids.count || target->tids.count);
	struct tally_error *error = open_tasks(sites, child, follow);
	/* Following takes a descriptor and locked memory for each thread, CPU and event. */
	if (!error || !follow || child || error->code != TALLY_ERROR_LIMIT)
		return error;
	tally_error_free(error);
	attach_undo(sites);
	stop_following(sites);
	return open_tasks(sites, child, false);
}

struct tally_error *sites_open(struct sites *sites, const struct experiment *experiment,
			       struct meter *meter, struct bank_mode mode,
			       const struct child *command)
{
	*sites = (struct sites){ .experiment = experiment,
				 .meter = meter,
				 .mode = mode,
				 .child = command ? command->pid : 0,
				 .supervisor = command ? command->supervisor : NULL,
				 .hotplug.meter = meter };
	meter->tracker = &sites->tracker;
	TRY(open_target(sites, sites->child));
	if (sites->cpus && !experiment->target.cpus && experiment->split.scope != SCOPE_CPU)
		hotplug_expect_more(&sites->hotplug, sites->cpus);
	/* Threads that are found later have been executed already. */
	sites->mode.on_exec = false;
	return machine_check(experiment->machine,
			     experiment->target.only_cgroups ? NULL : open_devices(sites));
}

void sites_free(struct sites *sites)
{
	stop_following(sites);
	tracker_free(&sites->tracker);
	hotplug_free(&sites->hotplug);
	sites_forget_rows(sites);
	VEC_EACH(fd, &sites->descriptors)
		release_descriptor(fd);
}

struct tally_error *sites_switch(struct sites *sites, bool on)
{
	struct meter *meter = sites->meter;
	if (on == meter->on)
		return NULL;
	/* A command that has yet to be executed can neither miss the switch nor have started any.
	 */
	if (sites->child && !meter->on_since && !sites->experiment->timing.delay) {
		meter_switch(meter, on);
		return NULL;
	}
	TRY(meter_follow_tracker(meter));
	TRY(sites_keep_up(sites));
	meter_switch(meter, on);
	return sites->lineage ? stragglers_switch(sites) : NULL;
}

bool sites_lost_threads(const struct sites *sites)
{
	return sites->births && sites->tracker.lost_records;
}

struct tally_error *sites_keep_up(struct sites *sites)
{
	return sites->lineage		 ? lineage_keep_up(sites->lineage)
	       : sites->meets_latecomers ? latecomers_keep_up(sites)
					 : tracker_keep_up(&sites->tracker);
}

/* Where no records tell of new names. Only a thread that ran can have given itself one. */
static struct tally_error *look_up_names(struct sites *sites)
{
	struct meter *meter = sites->meter;
	struct misread misread = { 0 };
	METERED_EACH(metered, meter) {
		size_t i = (size_t)(metered - meter->banks.items);
		struct process thread;
		if (!metered->closed && metered->bank.site.pid > 0 &&
		    bank_watched_time(&metered->bank,
				      metered_start(meter, metered, PERIOD_INTERVAL),
				      metered->bank.now) &&
		    host_describe_thread(&misread, metered->bank.site.pid, &thread))
			TRY(sites_name_banks(sites, i, i + 1, thread.comm));
	}
	return misread_check(&misread, NULL);
}

struct tally_error *sites_read(struct sites *sites)
{
	if (sites->meets_latecomers)
		TRY(latecomers_keep_up(sites));
	if (sites->lineage)
		TRY(lineage_read(sites->lineage));
	else
		meter_read(sites->meter);
	if (sites->experiment->split.threads && !sites->births)
		TRY(look_up_names(sites));
	TRY(hotplug_check(&sites->hotplug));
	return meter_follow_tracker(sites->meter);
}

struct tally_error *sites_take_in_threads(struct sites *sites)
{
	if (sites->lineage)
		return lineage_take_in_living(sites->lineage);
	return sites->finds_new_threads ? attach_new_threads(sites) : NULL;
}

struct tally_error *sites_take_in_cpus(struct sites *sites)
{
	return sites->experiment->target.kind == TARGET_CPUS ? hotplug_reopen(&sites->hotplug)
							     : NULL;
}
