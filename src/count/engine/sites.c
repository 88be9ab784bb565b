#include "count/engine/sites.h"

#include <errno.h>
#include <stdio.h>

#include "base/hash.h"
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

enum {
	OTHER_DESCRIPTORS = 24,
	MOST_TRACKED_ROOTS = 512,
	MOST_TRACKING_EVENTS = 32 * 1024,
};

struct row_key {
	struct {
		const char *place, *cgroup; /* each name has one address */
		long tid;
	} key;
	size_t row;
	UT_hash_handle hh;
};

static int by_cpu(const void *cpu, const void *place)
{
	return ORDER_OF(*(const int *)cpu, ((const struct cpu_place *)place)->cpu);
}

static const struct cpu_place *place_of(const struct sites *sites, int cpu)
{
	static const struct cpu_place anywhere = { .cpu = -1 };
	return (sites->places.count ? bsearch(&cpu, sites->places.items, sites->places.count,
					      sizeof(anywhere), by_cpu)
				    : NULL)
		       ?: &anywhere;
}

static struct row_key *find_key(const struct sites *sites, const char *place, const char *cgroup,
				pid_t tid)
{
	struct row_key wanted = { .key = { place, cgroup, tid } }, *found;
	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot follow a pointer's bytes. */
	HASH_FIND(hh, sites->row_index, &wanted.key, sizeof(wanted.key), found);
	return found;
}

static struct tally_error *find_row(struct sites *sites, struct subject subject,
				    const struct cpu_place *place, size_t *row)
{
	subject.cpu = sites->experiment->split.scope == SCOPE_CPU ? place->cpu : -1;
	subject.is_wider = place->is_wider;
	subject.place = place->name;
	subject.cpu_count = place->cpu_count;
	struct row_key *entry = find_key(sites, subject.place, subject.cgroup, subject.tid);
	if (!entry) {
		TRY_ALLOC(ARENA_NEW(&sites->meter->arena, entry, 1));
		*entry = (struct row_key){ .key = { subject.place, subject.cgroup, subject.tid } };
		TRY(meter_add_row(sites->meter, subject, &entry->row));
		HASH_ADD(hh, sites->row_index, key, sizeof(entry->key), entry);
		TRY_ALLOC(HASH_ADDED(entry));
	}
	*row = entry->row;
	return NULL;
}

struct tally_error *sites_row(struct sites *sites, pid_t pid, pid_t tid, const char *comm, int cpu,
			      size_t *row)
{
	bool split = sites->experiment->split.threads;
	TRY(find_row(sites, (struct subject){ .pid = split ? pid : 0, .tid = split ? tid : 0 },
		     place_of(sites, cpu), row));
	struct subject *subject = &sites->meter->rows.items[*row].subject;
	if (split && (comm ? !text_equal(comm, subject->comm) : !subject->comm))
		TRY_ALLOC(subject->comm = arena_copy(&sites->meter->arena, comm ?: ""));
	return NULL;
}

bool sites_has_thread(const struct sites *sites, pid_t tid)
{
	return find_key(sites, sites->places.count ? sites->places.items[0].name : NULL, NULL, tid);
}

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

static struct tally_error *explain_privilege(struct tally_error *error, pid_t pid)
{
	if (!error || (error->system_error != EACCES && error->system_error != EPERM))
		return error;
	return error_advise(
		error_reword(
			error,
			"no permission to count process %d: it is another user's, or privileged",
			pid),
		"run perftally with sudo");
}

struct tally_error *sites_open_thread(struct sites *sites, pid_t pid, pid_t tid)
{
	for (size_t i = 0, row; i < (sites->cpus ? sites->places.count : 1); i++) {
		int cpu = sites->cpus ? sites->places.items[i].cpu : -1;
		TRY(sites_row(sites, pid, tid, NULL, cpu, &row));
		TRY(meter_add(sites->meter, row, (struct site){ tid, cpu }, sites->mode));
	}
	return NULL;
}

static struct tally_error *name_banks(struct sites *sites, size_t first, size_t end,
				      const char *comm)
{
	struct meter *meter = sites->meter;
	for (size_t i = first, row; i < end; i++) {
		const struct metered_bank *metered = &meter->banks.items[i];
		TRY(sites_row(sites, meter->rows.items[metered->row].subject.pid,
			      metered->bank.site.pid, comm, metered->bank.site.cpu, &row));
	}
	return NULL;
}

/* Nothing is inherited then, and nothing is recorded. */
static bool looks_for_threads(const struct sites *sites)
{
	const struct target *target = &sites->experiment->target;
	return sites->finds_new_threads ||
	       (!sites->child && !target->pids.count && !target->tids.count);
}

struct tally_error *sites_add_thread(struct sites *sites, pid_t pid, pid_t tid)
{
	struct meter *meter = sites->meter;
	struct process thread = { 0 };
	struct misread misread = { 0 };
	if (sites->experiment->split.threads && !host_describe_thread(&misread, tid, &thread))
		return misread_check(&misread, NULL);
	/* Until it is executed, the command has our name. */
	if (tid == sites->child && !meter->on_since)
		snprintf(thread.comm, sizeof(thread.comm), "%.15s",
			 basename(sites->experiment->argv[0]));
	size_t first = meter->banks.count;
	struct tally_error *error =
		sites->lineage ? lineage_prepare_root(sites->lineage, tid) : NULL;
	error = error ?: sites_open_thread(sites, pid, tid);
	if (sites->experiment->split.threads)
		error = error ?: name_banks(sites, first, meter->banks.count, thread.comm);
	if (!error && pid == tid && looks_for_threads(sites))
		error = meter_notice_exec(meter, first);
	if (!error && sites->lineage)
		error = lineage_add_root(sites->lineage, pid, tid, thread.comm, first);
	if (!error && sites->latecomers)
		error = latecomers_add_root(sites->latecomers, pid, tid, thread.comm, first);
	if (error && error->system_error == ESRCH) {
		tally_error_free(error);
		return NULL;
	}
	return explain_privilege(error, pid);
}

static struct tally_error *add_cpu(struct sites *sites, struct site site, struct bank_mode mode,
				   const struct cpu_place *place)
{
	size_t row;
	TRY(find_row(sites, (struct subject){ .cgroup = mode.cgroup }, place, &row));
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
	*place = *place_of(sites, cpu);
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
		if (group->pmu && group->pmu->system_wide && !pmus_have(&devices, group->pmu))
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

static void close_all(struct sites *sites)
{
	VEC_EACH(metered, &sites->meter->banks)
		meter_close_bank(metered);
	sites->meter->banks.count = sites->meter->rows.count = 0;
	HASH_CLEAR(hh, sites->row_index);
	lineage_clear(sites->lineage);
	latecomers_clear(sites->latecomers);
	tracker_free(&sites->tracker);
}

/* That are left when so many threads have their banks. */
static size_t spare_descriptors(const struct sites *sites, size_t threads)
{
	struct rlimit files = { RLIM_INFINITY };
	getrlimit(RLIMIT_NOFILE, &files);
	size_t taken = OTHER_DESCRIPTORS + threads * sites->meter->plan->members.count *
						   (sites->cpus ? sites->places.count : 1);
	return files.rlim_cur - MIN(taken, files.rlim_cur);
}

struct tally_error *sites_start_over(struct sites *sites, const task_vec *roots)
{
	const struct experiment *experiment = sites->experiment;
	const struct target *target = &experiment->target;
	close_all(sites);
	if (looks_for_threads(sites))
		return NULL;
	struct cpus allowed;
	struct tracker_mode mode = {
		.inherit = !target->no_inherit,
		.on_exec = sites->child,
		.urgent = sites->latecomers,
		.awaits_end = !experiment->argv[0] && !target->no_inherit,
		.checks_accounts = sites->child,
		.cpus = *machine_online(experiment->machine),
		.plan = sites->meter->plan,
	};
	size_t each_cpu = roots->count * (size_t)cpus_count(&mode.cpus),
	       spare = sites->child ? SIZE_MAX : spare_descriptors(sites, roots->count);
	mode.execs_only = !sites->births && (roots->count > MOST_TRACKED_ROOTS ||
					     each_cpu > MIN(spare, MOST_TRACKING_EVENTS));
	sites->meter->flaws = mode.execs_only && roots->count * (1 + mode.awaits_end) > spare
				      ? FLAW_LOST_TRACK
				      : 0;
	if (sites->meter->flaws)
		return NULL;
	bool stays = sites->child && !sites->births && !command_chooses_cpus(experiment->argv) &&
		     host_allowed_cpus(&allowed);
	tracker_start(&sites->tracker, mode, stays ? &allowed : NULL);
	VEC_EACH(root, roots)
		TRY(explain_privilege(tracker_follow(&sites->tracker, root->tid), root->pid));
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
		TRY(follow_lineage ? lineage_new(sites, &sites->lineage)
				   : latecomers_new(sites, &sites->latecomers));
	if (!child)
		return attach(sites);
	TRY(sites_start_over(sites, &(task_vec){ &(struct task){ child, child }, 1, 1 }));
	TRY(sites_add_thread(sites, child, child));
	const struct timing *timing = &experiment->timing;
	return timing->delay || timing->control ? meter_stand_by(sites->meter) : NULL;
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
	close_all(sites);
	lineage_free(TAKE(sites->lineage));
	latecomers_free(TAKE(sites->latecomers));
	return open_tasks(sites, child, false);
}

struct tally_error *sites_open(struct sites *sites, const struct experiment *experiment,
			       struct meter *meter, struct bank_mode mode, pid_t child)
{
	*sites = (struct sites){ .experiment = experiment,
				 .meter = meter,
				 .mode = mode,
				 .child = child,
				 .hotplug.meter = meter };
	meter->tracker = &sites->tracker;
	TRY(open_target(sites, child));
	if (sites->cpus && !experiment->target.cpus && experiment->split.scope != SCOPE_CPU)
		hotplug_expect_more(&sites->hotplug, sites->cpus);
	/* Threads that are found later have been executed already. */
	sites->mode.on_exec = false;
	return machine_check(experiment->machine,
			     experiment->target.only_cgroups ? NULL : open_devices(sites));
}

void sites_free(struct sites *sites)
{
	lineage_free(sites->lineage);
	latecomers_free(sites->latecomers);
	tracker_free(&sites->tracker);
	hotplug_free(&sites->hotplug);
	HASH_CLEAR(hh, sites->row_index);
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
	return sites->lineage	   ? lineage_keep_up(sites->lineage)
	       : sites->latecomers ? latecomers_keep_up(sites->latecomers)
				   : tracker_keep_up(&sites->tracker);
}

/* Where no records tell of new names. Only a thread that ran can have given itself one. */
static struct tally_error *look_up_names(struct sites *sites)
{
	struct meter *meter = sites->meter;
	METERED_EACH(metered, meter) {
		size_t i = (size_t)(metered - meter->banks.items);
		struct process thread;
		if (!metered->closed && metered->bank.site.pid > 0 &&
		    bank_watched_time(&metered->bank,
				      metered_start(meter, metered, PERIOD_INTERVAL),
				      metered->bank.now) &&
		    host_describe_thread(NULL, metered->bank.site.pid, &thread))
			TRY(name_banks(sites, i, i + 1, thread.comm));
	}
	return NULL;
}

struct tally_error *sites_read(struct sites *sites)
{
	if (sites->latecomers)
		TRY(latecomers_keep_up(sites->latecomers));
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
