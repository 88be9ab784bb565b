/* When each thread of a recording lived, ran, slept and waited for a CPU. Times are in ns. */
#pragma once

#include "sample/samples/sums.h"

/* What a stack waits in. Where its frames say several, the last of these holds. */
enum wait_kind {
	WAIT_UNKNOWN,
	WAIT_THREAD, /* a condition variable, a semaphore or the like */
	WAIT_SIGNAL,
	WAIT_INPUT,  /* a read or a write of an unknown kind of file */
	WAIT_EVENTS, /* poll() and its kin */
	WAIT_LOOP,   /* an event loop's or a scheduler's, on behalf of code that is on no stack */
	WAIT_TIMER,
	WAIT_TERMINAL,
	WAIT_SOCKET,
	WAIT_CLIENT,
	WAIT_PIPE,
	WAIT_DISK,
	WAIT_SYNC,
	WAIT_FILE_LOCK,
	WAIT_CHILD,
	WAIT_JOIN,
	WAIT_BARRIER,
	WAIT_LOCK,
	WAIT_SPIN_LOCK,
	WAIT_KIND_COUNT,
};

/* Whether it is for something that the program has asked of the kernel or of another program. */
static inline bool wait_is_outside(enum wait_kind kind)
{
	return kind >= WAIT_INPUT && kind < WAIT_JOIN && kind != WAIT_LOOP && kind != WAIT_CLIENT;
}

/* What a stack means. Functions go by any numbers, with 0 for none. */
struct meaning {
	enum wait_kind kind;
	uint32_t task;	/* the function that its thread was given to run */
	uint32_t owner; /* the innermost of the program's */
	bool in_users_code;
	bool in_region; /* the task is a parallel region of OpenMP */
	bool in_goroutine;
	bool is_main, serves_request; /* of a goroutine */
};

/* A time off the CPU, or a sample on it, which stands for the time up to it. */
struct span {
	uint64_t start, end;
	uint32_t life, bucket;
	uint32_t waker; /* the life that ended a sleep, or NO_INDEX */
	bool queued;
	bool summed; /* a part of many short waits, which were at any time in WALL_WINDOW */
};

typedef VEC(struct span) span_vec;

/* A thread, from its first moment in the recording to its last. */
struct life {
	int32_t pid, tid;
	uint32_t parent; /* or NO_INDEX */
	uint64_t born, ended;
	uint64_t asleep, queued;
	bool exited, execed;
	size_t first_wait, wait_count, first_tick, tick_count, first_parked, parked_count;
	uint32_t go_process; /* the life that has the roll calls of its process, or NO_INDEX */
	uint32_t namesake;   /* the life before it with the same tid, or NO_INDEX */
};

/* Zeroed, it can be freed. */
struct timetable {
	VEC(struct life) lives; /* a parent comes before its children */
	span_vec waits;		/* by life and then by time; those of a life do not overlap */
	span_vec ticks;		/* the samples on the CPU, in the same order */
	span_vec parked;	/* goroutines, in the same order, as in WALL_PARKED */
	bool has_waits, has_wakers;
	const struct meaning *meanings; /* of each bucket: for the caller to set */

	bool has_listened;
	span_vec wakings;
	struct lookup lives_by_tid;
};

void timetable_free(struct timetable *timetable);

/* For the on_sample() of a request for sums. It keeps nothing of a recording without waits. */
FALLIBLE timetable_listen(struct timetable *timetable, struct sample_sums *sums,
			  const struct sample *sample, uint32_t stack);

/* Once the @sums are loaded. */
FALLIBLE timetable_complete(struct timetable *timetable, struct sample_sums *sums);

static inline const struct meaning *meaning_of(const struct timetable *timetable,
					       const struct span *span)
{
	return &timetable->meanings[span->bucket];
}

static inline uint64_t span_length(const struct span *span)
{
	return span->end - span->start;
}

static inline uint64_t life_cpu_time(const struct life *life)
{
	return life->ended - life->born - life->asleep - life->queued;
}

/* The first wait of @life that ends after @time, or NULL. */
struct span *timetable_next_wait(const struct timetable *timetable, uint32_t life, uint64_t time);

/* The same among its samples on the CPU. */
struct span *timetable_next_tick(const struct timetable *timetable, uint32_t life, uint64_t time);

/* The one after @span in its life, or NULL. */
static inline struct span *span_after(const span_vec *spans, struct span *span)
{
	return span < VEC_LAST(spans) && span[1].life == span->life ? span + 1 : NULL;
}
