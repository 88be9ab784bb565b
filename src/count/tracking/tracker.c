#include "count/tracking/tracker.h"

#include <errno.h>
#include <sys/param.h>

#include "count/counters/bank.h"
#include "count/counters/survey.h"
#include "host/crew.h"
#include "host/process/child.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/tasks.h"

/* Shedding takes about 3 µs on a server. To load and end a C program takes over 50. */
#define SHORTEST_LIFE (40 * MICROSECOND)
#define LONGEST_STOP MILLISECOND

enum {
	RING_BYTES = 128 * 1024, /* for some 1,600 threads */
	LEAST_RING_BYTES = 32 * 1024,
	SCARCE_RING_BYTES = 16 * 1024,
	ALL_RINGS_BYTES = 2 * 1024 * 1024,
	FEW_CPUS = 16,
	FEW_PROCESSES = 4,
	WAKE_SHARE = 16, /* we are woken when one part in so many of a ring is filled */
	BUSY_ENDS = 8,
	RECORDS_AN_END = 16, /* at the most, where threads and programs are all that is recorded */
	STOP_TRIALS = 3,
	/* By how many nanoseconds the threads' time can differ between two sets of events. */
	CLOCKS_APART = 50000,
	/* The most that one CPU can record in a millisecond, twice over. */
	BYTES_A_MILLISECOND = 12 * 1024,
};

const struct reason reason_lost_track = {
	"not every program that was executed could be followed, and a set-user-ID one would have "
	"shed its counters unnoticed",
	"raise 'ulimit -l' and 'ulimit -n' if they are low, let perftally use every CPU that the "
	"work does, or count a cgroup with -G",
};

/* Only its own CPU writes to it, so all roots can share it. */
struct tracker_ring {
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
		char text[];
	} named;
	uint64_t words[PATH_MAX / sizeof(uint64_t) + 8]; /* the last of a record's is its time */
};

/* That makes each fault and the start dearer, so it is only for values that could be exact. */
static bool should_count_faults(const struct tracker *tracker)
{
	const struct event_list *events = tracker->mode.plan->events;
	bool counted = false, needed = false;
	VEC_EACH(event, &events->events) {
		counted |= event_counts_faults(event);
		needed |= event->source == SOURCE_USAGE && event->usage > USAGE_SYSTEM_TIME;
	}
	return tracker->mode.parent && needed && (tracker->maps || !counted);
}

static void close_event(void *fds, size_t index)
{
	host_perf_close(((int *)fds)[index]);
}

void tracker_free(struct tracker *tracker)
{
	VEC_EACH(shared, &tracker->rings)
		ring_unmap(&shared->ring);
	group_close(tracker->events.items, tracker->events.count);
	crew_run(tracker->exec_clocks.count, 0, close_event, tracker->exec_clocks.items);
	if (tracker->rings.count)
		release_descriptor(&tracker->bell);
	sheds_free(&tracker->sheds);
	unwaited_free(&tracker->unwaited);
	arena_free(&tracker->arena);
	*tracker = (struct tracker){ .listener = tracker->listener, .state = tracker->state };
}

/* Whether our events' time can be held against the plan's, to see if the work was on other CPUs. */
static bool shares_clock(const struct plan *plan)
{
	return !plan->has_witness || host_perf_has_one_context();
}

static size_t choose_ring_bytes(const struct tracker_mode *mode)
{
	size_t bytes = mode->execs_only ? 0 : RING_BYTES, rings = (size_t)cpus_count(&mode->cpus);
	while (bytes > LEAST_RING_BYTES && bytes * rings > ALL_RINGS_BYTES)
		bytes /= 2;
	/* They then come out of what all of the user's processes share. */
	struct rlimit lockable;
	if (getrlimit(RLIMIT_MEMLOCK, &lockable) == 0 && lockable.rlim_cur < bytes * rings &&
	    geteuid())
		bytes = SCARCE_RING_BYTES;
	return MAX(bytes, (size_t)getpagesize());
}

void tracker_start(struct tracker *tracker, struct tracker_mode mode, const struct cpus *likely)
{
	tracker_free(tracker);
	if (likely && cpus_count(&mode.cpus) > FEW_CPUS && shares_clock(mode.plan))
		cpus_intersect(&mode.cpus, likely);
	tracker->mode = mode;
	/* While any event records mappings, the kernel does more work for every one. */
	tracker->maps = !plan_sees_kernel_work(mode.plan);
	if (mode.execs_only)
		tracker->latest_pid = host_latest_pid(NULL);
	tracker->counts_faults = should_count_faults(tracker);
	tracker->ring_bytes = choose_ring_bytes(&mode);
}

bool command_chooses_cpus(char *const *argv)
{
	for (; *argv; argv++)
		if (strstr(*argv, "taskset") || strstr(*argv, "numactl") ||
		    strstr(*argv, "hwloc-bind"))
			return true;
	return false;
}

void tracker_begin_run(struct tracker *tracker, const char *program)
{
	tracker->seen = (struct tree_history){ 0 };
	tracker->sheds.shortest_life = tracker->rests_until = tracker->records = tracker->ends = 0;
	tracker->sheds.found = tracker->lost_records = false;
	tracker->ended = 0;
	tracker->program = program;
	unwaited_free(&tracker->unwaited);
	if (!tracker_is_following(tracker))
		unwaited_begin(&tracker->unwaited, tracker->mode.parent, true);
}

struct tally_error *ring_map_with_bell(struct ring *ring, int fd, size_t pages, int bell)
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

static struct tally_error *cannot_follow(pid_t tid, int number)
{
	return survey_shortage(number)
		       ?: error_system(number, "cannot follow the threads of %d", tid);
}

/* It must not be bound to a CPU: the time of a thread that never ran there is lost as it ends. */
int open_exec_clock(pid_t tid, bool inherit, int *fd)
{
	struct member dummy = plan_witness();
	return group_open(&dummy, 1, (struct site){ tid, -1 },
			  (struct group_mode){ .inherit = inherit, .on_exec = true }, fd);
}

bool exec_clock_has_run(int fd)
{
	struct tally since;
	return !group_read(fd, 1, &since) || since.enabled;
}

static struct tally_error *open_event(struct tracker *tracker, struct site site)
{
	const struct tracker_mode *mode = &tracker->mode;
	struct member dummy = plan_witness();
	struct perf_event_attr attr = event_attr(dummy.event, &dummy.code);
	attr.inherit = mode->inherit;
	attr.disabled = attr.enable_on_exec = mode->on_exec;
	attr.task = attr.comm = !mode->execs_only;
	attr.mmap = attr.task && tracker->maps;
	attr.watermark = attr.sample_id_all = attr.use_clockid = 1;
	attr.wakeup_watermark = mode->urgent ? 1 : (uint32_t)(tracker->ring_bytes / WAKE_SHARE);
	attr.sample_type = PERF_SAMPLE_TIME;
	attr.clockid = CLOCK_MONOTONIC; /* the usual one may differ between CPUs */
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (tracker->counts_faults)
		attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
	/* The fewer of the accounts' faults go uncounted, the smaller a hidden process can be. */
	VEC_EACH(member, &mode->plan->members)
		if (tracker->counts_faults &&
		    !event_attr(member->event, &member->code).exclude_kernel)
			attr.exclude_kernel = 0;
	tracker->counts_kernel_faults = tracker->counts_faults && !attr.exclude_kernel;
	TRY_ALLOC(VEC_PUSH(&tracker->arena, &tracker->events, -1));
	if ((*VEC_LAST(&tracker->events) = host_perf_open(&attr, site, -1)) >= 0)
		return NULL;
	tracker->events.count--;
	return cannot_follow(site.pid, errno);
}

/* A ring lasts as long as it is mapped, also when the thread of its event has gone. */
static struct tally_error *add_ring(struct tracker *tracker, int cpu, int fd)
{
	TRY_ALLOC(VEC_PUSH(&tracker->arena, &tracker->rings, (struct tracker_ring){ cpu, fd }));
	if (tracker->rings.count == 1)
		TRY(host_bell_create(&tracker->bell));
	struct tracker_ring *added = VEC_LAST(&tracker->rings);
	struct tally_error *error = ring_map_with_bell(
		&added->ring, fd, tracker->ring_bytes / (size_t)getpagesize(), tracker->bell);
	if (!error || error->code != TALLY_ERROR_LIMIT || tracker->listener)
		return error;
	tally_error_free(error);
	return NULL;
}

static struct tally_error *give_ring(struct tracker *tracker, int cpu, int fd)
{
	VEC_EACH(shared, &tracker->rings) {
		if (shared->cpu != cpu)
			continue;
		if (!shared->ring.page || ring_share(fd, shared->fd))
			return NULL;
		return error_system(errno == ENODEV ? ESRCH : errno, "cannot share a ring");
	}
	return add_ring(tracker, cpu, fd);
}

static struct tally_error *follow_on_each_cpu(struct tracker *tracker, pid_t tid)
{
	CPU_EACH(cpu, &tracker->mode.cpus) {
		TRY(open_event(tracker, (struct site){ tid, cpu }));
		TRY(give_ring(tracker, cpu, *VEC_LAST(&tracker->events)));
	}
	return NULL;
}

static struct tally_error *follow_execs(struct tracker *tracker, pid_t tid)
{
	const struct tracker_mode *mode = &tracker->mode;
	TRY_ALLOC(VEC_PUSH(&tracker->arena, &tracker->exec_clocks, -1));
	int number = open_exec_clock(tid, mode->inherit, VEC_LAST(&tracker->exec_clocks));
	tracker->exec_clocks.count -= number != 0;
	if (number)
		return cannot_follow(tid, number);
	return mode->awaits_end
		       ? open_event(tracker, (struct site){ tid, cpus_next(&mode->cpus, 0) })
		       : NULL;
}

struct tally_error *tracker_follow(struct tracker *tracker, pid_t tid)
{
	struct tally_error *error = tracker->mode.execs_only ? follow_execs(tracker, tid)
							     : follow_on_each_cpu(tracker, tid);
	if (!error || (error->system_error != ESRCH && tracker->mode.plan->members.count))
		return error;
	if (error->system_error != ESRCH) {
		tracker_start(tracker, tracker->mode, NULL);
		tracker_begin_run(tracker, NULL);
	}
	tally_error_free(error);
	return NULL;
}

static void note_birth(struct tracker *tracker, const struct task_record *record)
{
	++*(record->pid == record->tid ? &tracker->seen.processes : &tracker->seen.threads);
	tracker->new_births++;
	VEC_EACH(tid, &tracker->forking)
		tracker->seen.doubtful_birth |= *tid == record->creator_tid;
}

static struct tally_error *take_record(struct tracker *tracker, const union record *raw)
{
	struct task_record record = {
		raw->header.type,
		(pid_t)raw->named.pid,
		(pid_t)raw->named.tid,
		.time = raw->words[MIN(raw->header.size, sizeof(*raw)) / sizeof(uint64_t) - 1],
	};
	tracker->records++;
	switch (record.type) {
	case PERF_RECORD_MMAP:
		return sheds_note(&tracker->sheds, record.tid, STEP_MAPPED, record.time);
	case PERF_RECORD_COMM:
		record.name = raw->named.text;
		if (!(raw->header.misc & PERF_RECORD_MISC_COMM_EXEC))
			break;
		tracker->seen.execs++;
		TRY(sheds_note(&tracker->sheds, record.tid, STEP_EXECUTED, record.time));
		break;
	case PERF_RECORD_EXIT:
		record.tid = (pid_t)raw->task.tid;
		tracker->ends++;
		TRY(sheds_note(&tracker->sheds, record.tid, STEP_ENDED, record.time));
		break;
	case PERF_RECORD_FORK:
		record.tid = (pid_t)raw->task.tid;
		record.creator_pid = (pid_t)raw->task.creator_pid;
		record.creator_tid = (pid_t)raw->task.creator_tid;
		note_birth(tracker, &record);
		break;
	default:
		tracker->lost_records |= record.type == PERF_RECORD_LOST;
		return NULL;
	}
	return tracker->listener ? tracker->listener(tracker->state, &record) : NULL;
}

struct tally_error *tracker_drain(struct tracker *tracker)
{
	union record record;
	VEC_EACH(shared, &tracker->rings) {
		/* The kernel tells of a loss only with the next record that fits. */
		tracker->lost_records |=
			!shared->ring.page ||
			ring_is_full(&shared->ring, MIN(sizeof(record), shared->ring.size / 8));
		while (ring_next(&shared->ring, &record, sizeof(record)))
			TRY(take_record(tracker, &record));
	}
	sheds_judge(&tracker->sheds);
	return NULL;
}

struct pollfd tracker_wanted(const struct tracker *tracker)
{
	bool listens = tracker->rings.count && !tracker->mode.execs_only && !tracker->rests_until;
	return (struct pollfd){ listens ? tracker->bell : -1, POLLIN };
}

uint64_t tracker_deadline(const struct tracker *tracker)
{
	return MIN(tracker->rests_until ?: NEVER, tracker->unwaited.next_look ?: NEVER);
}

/*
 * Whoever waits for a ring is woken, to no purpose, by the end of every thread. So while many
 * end, we look by the clock instead. A listener may have rings of its own on the bell.
 */
struct tally_error *tracker_keep_up(struct tracker *tracker)
{
	TRY(unwaited_look(&tracker->unwaited));
	if (!tracker->rings.count)
		return NULL;
	host_bell_silence(tracker->bell);
	TRY(tracker_drain(tracker));
	if (tracker->seen.processes >= FEW_PROCESSES)
		unwaited_begin(&tracker->unwaited, tracker->mode.parent, false);
	size_t least = RING_BYTES;
	VEC_EACH(shared, &tracker->rings)
		least = MIN(least, shared->ring.size ?: least);
	bool rests = !tracker->listener && tracker->ends >= BUSY_ENDS &&
		     tracker->records <= tracker->ends * RECORDS_AN_END;
	tracker->rests_until = rests ? host_now() + least * MILLISECOND / BYTES_A_MILLISECOND : 0;
	tracker->records = tracker->ends = 0;
	return NULL;
}

/* False if one cannot be read, and *@all stays as it was. */
static bool read_events(const struct tracker *tracker, struct tally *all)
{
	struct tally sum = { 0 };
	VEC_EACH(fd, &tracker->events) {
		struct tally tally;
		if (!group_read_singly(fd, 1, &tally))
			return false;
		tally_add(&sum, tally);
	}
	*all = sum;
	return true;
}

struct tally tracker_measure(struct tracker *tracker)
{
	struct tally before = tracker->measured;
	read_events(tracker, &tracker->measured);
	return tally_less(tracker->measured, before);
}

static bool may_have_missed_exec(const struct tracker *tracker, uint64_t watched)
{
	VEC_EACH(fd, &tracker->exec_clocks)
		if (exec_clock_has_run(*fd))
			return true;
	if (tracker->lost_records || !watched || tracker->mode.execs_only)
		return tracker->lost_records;
	/* The rest was spent on CPUs that have no event. */
	uint64_t seen = tracker->concluded.running - tracker->measured.running;
	return seen + CLOCKS_APART < watched && shares_clock(tracker->mode.plan);
}

/* In a virtual machine each access to a counter is a trap, so this can outweigh all the rest. */
static uint64_t measure_stop_time(const struct plan *plan)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct bank bank;
	struct tally_error *error =
		bank_open(&bank, &scratch, plan, SITE_SELF, (struct bank_mode){ 0 });
	uint64_t least = error ? 1 : NEVER;
	for (int trial = 0; !error && trial < STOP_TRIALS; trial++) {
		bank_switch(&bank, true);
		uint64_t before = host_now();
		bank_switch(&bank, false);
		least = MIN(least, MAX(host_now() - before, 1));
	}
	if (!error)
		bank_close(&bank);
	tally_error_free(error);
	return least;
}

/* Without mappings, all that tells is how soon after the exec the end comes. */
static bool has_shed(struct tracker *tracker)
{
	uint64_t life = tracker->sheds.shortest_life;
	if (tracker->maps)
		return tracker->sheds.found;
	if (!life || life > SHORTEST_LIFE + LONGEST_STOP)
		return false;
	/* A program of a few instructions can end as soon as a privileged one seems to. */
	if (tracker->seen.execs == 1 && tracker->program &&
	    child_program_is_plain(tracker->program))
		return false;
	if (life >= SHORTEST_LIFE && !tracker->stop_time)
		tracker->stop_time = measure_stop_time(tracker->mode.plan);
	return life < SHORTEST_LIFE + tracker->stop_time;
}

struct tally_error *tracker_conclude(struct tracker *tracker, uint64_t watched)
{
	struct tree_history *seen = &tracker->seen;
	TRY(tracker_drain(tracker));
	TRY(tracker_drain(tracker));
	if (tracker->mode.execs_only) {
		struct misread misread = { 0 };
		pid_t before = tracker->latest_pid;
		tracker->latest_pid = host_latest_pid(&misread);
		TRY(misread_check(&misread, NULL));
		tracker->new_births += host_most_births(before, tracker->latest_pid);
	} else {
		uint64_t before = tracker->concluded.count;
		seen->lost_track |= !read_events(tracker, &tracker->concluded);
		tracker->new_faults += tracker->concluded.count - before;
	}
	seen->lost_track = seen->lost_track || may_have_missed_exec(tracker, watched);
	seen->shed = seen->shed || (!tracker->lost_records && has_shed(tracker));
	return NULL;
}

bool tracker_has_living(struct tracker *tracker)
{
	/* An event without a ring always says that it has hung up. */
	if (tracker->mode.execs_only && !tracker->rings.count)
		VEC_EACH(fd, &tracker->events)
			tally_error_free(
				give_ring(tracker, cpus_next(&tracker->mode.cpus, 0), *fd));
	while (tracker->ended < tracker->events.count &&
	       ring_event_has_ended(tracker->events.items[tracker->ended]))
		tracker->ended++;
	return tracker->ended < tracker->events.count;
}
