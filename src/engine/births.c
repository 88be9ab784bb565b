#include "engine/births.h"

#include <errno.h>
#include <stdio.h>

#include "counters/group.h"
#include "counters/survey.h"
#include "host/tasks.h"

enum {
	RING_PAGES = 32,
	ANCESTORS_MAX = 1000, /* reused ids could make a ring of creators */
};

/* Only its own CPU writes to it, so all roots can share it. */
struct birth_ring {
	int cpu, fd;
	struct ring ring;
};

union record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t pid, creator_pid, tid, creator_tid;
	} task;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		char comm[16];
	} name;
	uint64_t words[8]; /* the last of a record's is its time */
};

struct tally_error *births_map_ring(struct ring *ring, int fd, size_t pages, int bell)
{
	while (!ring_map(ring, fd, pages)) {
		if (errno != EPERM && errno != ENOMEM)
			return error_system(errno == ENODEV ? ESRCH : errno,
					    "cannot map an event's ring");
		if (!(pages /= 2))
			return error_advise(
				error_new(TALLY_ERROR_LIMIT,
					  "too little memory may be locked to tell threads apart"),
				"raise 'ulimit -l' or kernel.perf_event_mlock_kb, or count fewer "
				"events");
	}
	return host_bell_add(bell, fd) ? NULL : error_system(errno, "cannot watch an event's ring");
}

static struct tally_error *open_dummy(const struct births *births, struct site site, bool follows,
				      int *fd)
{
	struct member dummy = plan_witness();
	struct perf_event_attr attr = event_attr(dummy.event, &dummy.code);
	attr.inherit = attr.task = attr.comm = follows;
	attr.watermark = attr.wakeup_watermark = births->urgent;
	attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TIME;
	*fd = host_perf_open(&attr, site, -1);
	if (*fd >= 0)
		return NULL;
	int number = errno;
	return survey_shortage(number)
		       ?: error_system(number, "cannot follow the threads of %d", site.pid);
}

static struct tally_error *follow_on(struct births *births, pid_t tid, int cpu, int *fd)
{
	struct birth_ring *shared = NULL;
	VEC_EACH(ring, &births->rings)
		if (ring->cpu == cpu)
			shared = ring;
	/* The ring's owner is an event on ourselves, which outlives every root. */
	if (!shared) {
		TRY_ALLOC(VEC_PUSH(births->arena, &births->rings, (struct birth_ring){ cpu, -1 }));
		shared = VEC_LAST(&births->rings);
		TRY(open_dummy(births, (struct site){ .pid = 0, .cpu = cpu }, false, &shared->fd));
		TRY(births_map_ring(&shared->ring, shared->fd, RING_PAGES, births->bell));
	}
	TRY(open_dummy(births, (struct site){ tid, cpu }, true, fd));
	return ring_share(*fd, shared->fd) ? NULL
					   : error_system(errno == ENODEV ? ESRCH : errno,
							  "cannot follow the threads of %d", tid);
}

struct tally_error *births_follow(struct births *births, pid_t tid, const struct cpus *cpus)
{
	CPU_EACH(cpu, cpus) {
		TRY_ALLOC(VEC_PUSH(births->arena, &births->followers, -1));
		TRY(follow_on(births, tid, cpu, VEC_LAST(&births->followers)));
	}
	return NULL;
}

struct tally_error *births_person(struct births *births, pid_t pid, pid_t tid,
				  struct person **found)
{
	struct person *person;
	HASH_FIND_INT(births->people, &tid, person);
	if (!person) {
		TRY_ALLOC(ARENA_NEW(births->arena, person, 1));
		*person = (struct person){ .tid = tid, .pid = pid };
		HASH_ADD_INT(births->people, tid, person);
		TRY_ALLOC(HASH_ADDED(person));
	}
	TRY_ALLOC(person->in_news || VEC_PUSH(births->arena, &births->news, person));
	person->in_news = true;
	*found = person;
	return NULL;
}

const char *person_name(const struct person *person)
{
	for (int steps = 0; !*person->comm && person->creator && steps < ANCESTORS_MAX; steps++)
		person = person->creator;
	return person->comm;
}

static struct tally_error *take_record(struct births *births, const union record *record)
{
	struct person *person;
	uint32_t type = record->header.type;
	if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
		TRY(births_person(births, (pid_t)record->task.pid, (pid_t)record->task.tid,
				  &person));
		person->deaths += type == PERF_RECORD_EXIT;
		if (type == PERF_RECORD_EXIT)
			return NULL;
		if (person->lives++ || person->settled) {
			person->family = NULL;
			person->settled = false;
		}
		TRY(births_person(births, (pid_t)record->task.creator_pid,
				  (pid_t)record->task.creator_tid, &person->creator));
	} else if (type == PERF_RECORD_COMM && record->header.size <= sizeof(*record)) {
		TRY(births_person(births, (pid_t)record->name.pid, (pid_t)record->name.tid,
				  &person));
		/* Each CPU has its own ring, so names can come out of order. */
		uint64_t time = record->words[record->header.size / sizeof(uint64_t) - 1];
		if (time >= person->named_at)
			snprintf(person->comm, sizeof(person->comm), "%.15s", record->name.comm);
		person->named_at = time > person->named_at ? time : person->named_at;
	}
	births->lost_records |= type == PERF_RECORD_LOST;
	return NULL;
}

struct tally_error *births_keep_up(struct births *births)
{
	VEC_EACH(shared, &births->rings) {
		births->lost_records |= ring_is_full(&shared->ring, sizeof(union record));
		for (union record record; ring_next(&shared->ring, &record, sizeof(record));)
			TRY(take_record(births, &record));
	}
	return NULL;
}

void births_clear(struct births *births)
{
	VEC_EACH(fd, &births->followers)
		host_perf_close(*fd);
	births->followers.count = 0;
	VEC_EACH(shared, &births->rings) {
		ring_unmap(&shared->ring);
		host_perf_close(shared->fd);
	}
	births->rings.count = births->news.count = 0;
	births->lost_records = false;
	HASH_CLEAR(hh, births->people);
}
