/* Holders of perf events, and what they hold. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/reading.h"
#include "base/vec.h"

enum held_counter {
	COUNTER_UNKNOWN,
	COUNTER_NONE,
	COUNTER_CORE,	/* one of a CPU core's */
	COUNTER_DEVICE, /* one of an uncore PMU's */
};

enum held_state {
	HELD_UNKNOWN,
	HELD_ACTIVE,  /* on its PMU now */
	HELD_WAITING, /* for a free counter, or for its thread or cgroup to run */
	HELD_DISABLED,
	HELD_FAILED, /* pinned, and found no room */
	HELD_ENDED,  /* its thread is gone */
};

/* What keeps an event alive. */
enum {
	KEPT_BY_DESCRIPTOR = 1 << 0,
	KEPT_BY_MAPPING = 1 << 1,
	KEPT_BY_BPF_LINK = 1 << 2,
	KEPT_BY_BPF_MAP = 1 << 3,
	KEPT_BY_KERNEL = 1 << 4,
	KEPT_BY_OTHER = 1 << 5, /* such as a descriptor on its way through a socket */
};

struct held_event {
	const char *name, *pmu; /* NULL if unknown */
	enum held_counter counter;
	unsigned kept_by;

	/* With HELD_UNKNOWN, so is the rest. */
	enum held_state state;
	uint64_t id; /* the kernel's, or 0; holders that share an event each list it */
	bool pinned, inherited;
	int cpu;		      /* or -1 for any */
	const char *cgroup;	      /* the last part of its path, or NULL */
	const char *target_comm;      /* NULL unless it counts a thread */
	pid_t target_pid, target_tid; /* 0 outside our PID namespace */
};

enum holder_kind {
	HOLDER_PROCESS,
	HOLDER_UNSEEN, /* a process outside our PID namespace, or one that has ended */
	HOLDER_BPF,    /* a link or map that no process has open */
	HOLDER_WATCHDOG,
	HOLDER_GOVERNOR,
	HOLDER_KERNEL,
};

struct holder {
	enum holder_kind kind;
	pid_t pid;				    /* 0 for all but processes */
	const char *comm;			    /* for the others, what to call them */
	const char *user, *command, *cgroup, *unit; /* users' text, or NULL */
	const char *remedy; /* how to get its counters; NULL if it has none, or nothing helps */
	VEC(struct held_event) events;
};

/* A zeroed one can be freed. */
struct holders {
	struct arena arena;
	VEC(struct holder) all;	  /* processes in order of pid, then the rest */
	bool inspected;		  /* by BPF; otherwise they are what procfs shows */
	struct reason blind_spot; /* why some holders or details may be missing, or no cause */
	size_t unreadable;	  /* processes */
};

const char *holder_kind_name(enum holder_kind kind);
const char *held_counter_name(enum held_counter counter); /* "" if it is unknown */

/* What the events of @pmu take. It is NULL for software events and the like. */
struct pmu;
enum held_counter held_counter_on(const struct pmu *pmu);

/* Whether it has a hardware counter or is waiting for one, as far as is known. */
static inline bool held_event_competes(const struct held_event *event)
{
	return event->counter != COUNTER_NONE && event->state <= HELD_WAITING;
}
