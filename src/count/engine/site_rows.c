#include "count/engine/site_rows.h"

#include <errno.h>
#include <stdio.h>

#include "base/hash.h"
#include "host/processes.h"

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

const struct cpu_place *sites_place_of(const struct sites *sites, int cpu)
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

struct tally_error *sites_place_row(struct sites *sites, struct subject subject,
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
	TRY(sites_place_row(sites,
			    (struct subject){ .pid = split ? pid : 0, .tid = split ? tid : 0 },
			    sites_place_of(sites, cpu), row));
	struct subject *subject = &sites->meter->rows.items[*row].subject;
	if (split && (comm ? !text_equal(comm, subject->comm) : !subject->comm))
		TRY_ALLOC(subject->comm = arena_copy(&sites->meter->arena, comm ?: ""));
	return NULL;
}

bool sites_has_thread(const struct sites *sites, pid_t tid)
{
	return find_key(sites, sites->places.count ? sites->places.items[0].name : NULL, NULL, tid);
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

struct tally_error *sites_name_banks(struct sites *sites, size_t first, size_t end,
				     const char *comm)
{
	struct meter *meter = sites->meter;
	for (size_t i = first, row; i < end; i++) {
		const struct metered_bank *metered = &meter->banks.items[i];
		TRY(sites_row(sites, meter_subject(meter, i)->pid, metered->bank.site.pid, comm,
			      metered->bank.site.cpu, &row));
	}
	return NULL;
}

bool sites_look_for_threads(const struct sites *sites)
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
	/* Until it is executed, the command has our name. */
	if (tid == sites->child && !meter->on_since)
		snprintf(thread.comm, sizeof(thread.comm), "%.15s",
			 basename(sites->experiment->argv[0]));
	else if (sites->experiment->split.threads && !host_describe_thread(&misread, tid, &thread))
		return misread_check(&misread, error_system(ESRCH, "cannot count thread %d", tid));
	size_t first = meter->banks.count;
	TRY(sites_open_thread(sites, pid, tid));
	if (sites->experiment->split.threads)
		TRY(sites_name_banks(sites, first, meter->banks.count, thread.comm));
	return pid == tid && sites_look_for_threads(sites) ? meter_notice_exec(meter, first) : NULL;
}

struct tally_error *sites_excuse(struct tally_error *error, pid_t pid)
{
	if (error && error->system_error == ESRCH)
		tally_error_free(TAKE(error));
	if (!error || (error->system_error != EACCES && error->system_error != EPERM))
		return error;
	return error_advise(
		error_reword(
			error,
			"no permission to count process %d: it is another user's, or privileged",
			pid),
		"run perftally with sudo");
}

void sites_forget_rows(struct sites *sites)
{
	HASH_CLEAR(hh, sites->row_index);
}
