/*
 * Follows the threads that are counted, and all that they start, by the kernel's records of forks,
 * execs and exits. Only an event that is bound to a CPU can be both inherited and have a ring, so
 * each root thread gets one for each CPU.
 */
#pragma once

#include <poll.h>

#include "base/cpus.h"
#include "count/counters/group.h"
#include "count/tracking/sheds.h"
#include "count/tracking/unwaited.h"
#include "host/perf/ring.h"

extern const struct reason reason_lost_track;

/* Of a birth, an end, or a new name. */
struct task_record {
	uint32_t type; /* PERF_RECORD_FORK, _EXIT or _COMM */
	pid_t pid, tid, creator_pid, creator_tid;
	const char *name;
	uint64_t time;
};

struct tracker_mode {
	bool inherit, on_exec; /* as in struct group_mode */
	bool urgent;	       /* each record is wanted at once */
	/*
	 * For more roots than can have an event on each CPU. Nothing is recorded, and all that
	 * shows is whether any program was executed.
	 */
	bool execs_only;
	bool awaits_end; /* with that, tracker_has_living() is to work */
	/* Of a command whose accounts will be checked with tracker_measure(); or NULL. */
	const struct supervisor *parent;
	struct cpus cpus;
	const struct plan *plan; /* of the events that count the same threads */
};

/* What has happened in a run. */
struct tree_history {
	uint64_t threads, processes, execs;
	bool shed;	     /* see sheds.h */
	bool lost_track;     /* so a program may have shed its events unnoticed */
	bool doubtful_birth; /* by one of the tracker's .forking */
};

/* A zeroed tracker follows nothing, and can be freed. */
struct tracker {
	struct arena arena;
	struct tracker_mode mode;
	VEC(struct tracker_ring) rings;
	int_vec events;			     /* never closed, so that no birth goes unseen */
	int_vec exec_clocks;		     /* with .execs_only: see open_exec_clock() */
	int bell;			     /* if there are rings */
	uint64_t rests_until, records, ends; /* the last two since tracker_keep_up() */
	pid_t latest_pid;		     /* the whole machine's, as of .new_births */
	size_t ring_bytes;
	size_t ended; /* so many of the events are known to have no thread left */
	bool maps;    /* mappings are recorded */
	bool counts_faults, counts_kernel_faults;
	uint64_t stop_time; /* that the kernel takes to stop the counters, once measured */
	struct tally measured, concluded; /* sums of the events, as of those calls */
	struct sheds sheds;
	bool lost_records;

	struct tree_history seen; /* whole only after tracker_conclude() */
	uint64_t new_births;	  /* for the caller to take; with .execs_only, at the most */
	uint64_t new_faults;	  /* likewise, those that its own events have counted */
	struct unwaited_search unwaited;
	const char *program; /* that the root is to execute, or NULL */
	int_vec forking; /* threads whose next child may have begun before the events were ready */

	/* Gets the records in no order, unless it is NULL. */
	struct tally_error *(*listener)(void *state, const struct task_record *record);
	void *state;
};

/*
 * It follows nothing yet. What it did before is forgotten, but the listener stays. On a large
 * machine it keeps to the CPUs that are @likely, unless that is NULL.
 */
void tracker_start(struct tracker *tracker, struct tracker_mode mode, const struct cpus *likely);
void tracker_free(struct tracker *tracker);

/* Whether the command @argv names a program that would take it to other CPUs than ours. */
bool command_chooses_cpus(char *const *argv);

/*
 * A thread that has gone is no error. Nor is a lack of locked memory, unless there is a listener:
 * it has then lost track. With a plan that opens nothing, it may fail to open too, in silence.
 */
FALLIBLE tracker_follow(struct tracker *tracker, pid_t tid);

static inline bool tracker_is_following(const struct tracker *tracker)
{
	return tracker->events.count || tracker->exec_clocks.count;
}

/* How many of its events a new thread gets. */
static inline size_t tracker_copies(const struct tracker *tracker)
{
	if (!tracker_is_following(tracker) || !tracker->mode.inherit)
		return 0;
	return tracker->mode.execs_only ? 1 : (size_t)cpus_count(&tracker->mode.cpus);
}

/* After tracker_conclude(): whether it is certain that no process was born. */
static inline bool tracker_saw_no_process(const struct tracker *tracker)
{
	const struct tree_history *seen = &tracker->seen;
	return tracker_is_following(tracker) && !seen->processes && !seen->shed &&
	       !seen->lost_track;
}

/* tracker_keep_up() is due when this is readable, or at the deadline. */
struct pollfd tracker_wanted(const struct tracker *tracker);
uint64_t tracker_deadline(const struct tracker *tracker);
FALLIBLE tracker_keep_up(struct tracker *tracker);

/* Takes in all records that have come, and leaves the bell alone. */
FALLIBLE tracker_drain(struct tracker *tracker);

/* Brings .seen up to now. Those who are counted have run for at least @watched nanoseconds. */
FALLIBLE tracker_conclude(struct tracker *tracker, uint64_t watched);

/*
 * Since the last call: the threads' time on a CPU, as .running, and as .count some or none of
 * their minor faults. The kernel's accounts of them can have no less.
 */
struct tally tracker_measure(struct tracker *tracker);

/* For a root that runs one command after another, when all that the last one started has ended. */
void tracker_begin_run(struct tracker *tracker, const char *program);

/* Whether any root, or anything that one has started, is still there. */
bool tracker_has_living(struct tracker *tracker);

/*
 * Opens an event whose time begins when thread @tid executes a program, or with @inherit, any that
 * it starts. Gives 0 or an errno.
 */
int open_exec_clock(pid_t tid, bool inherit, int *fd);
bool exec_clock_has_run(int fd);

/* Maps the ring of @fd with up to @pages, and has it ring @bell. */
FALLIBLE ring_map_with_bell(struct ring *ring, int fd, size_t pages, int bell);
