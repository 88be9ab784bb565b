/* What the files that keep threads' time share. */
#pragma once

#include "count/engine/site_rows.h"
#include "host/sched.h"
#include "sample/unwinding/unwinder.h"
#include "sample/wall/sightings.h"

enum {
	MOST_REGISTERS = 64,
};

enum thread_activity {
	THREAD_UNTOLD, /* its next switch will tell */
	THREAD_RUNNING,
	THREAD_ASLEEP,
	THREAD_QUEUED,
};

/* A stretch off the CPU: asleep, and then ready to run. Either part may be 0. */
struct wait {
	uint64_t start, asleep, queued;
	struct sighting place, waker;
	uint64_t likeness; /* the length by which it borrows a chain, or 0 if it may not */
	bool is_timed; /* its parts are known by themselves, and not from the scheduler's sums */
};

/* What procfs said of a thread between two times. It counts once the records have caught up. */
struct look {
	uint64_t begun, ended; /* 0 if there is none */
	bool is_gone, is_asleep, has_delay;
	uint64_t delay; /* all that the thread has ever waited for a CPU */
	uint64_t stack_pointer, address;
	uint8_t *stack; /* or NULL */
	size_t stack_size;
};

typedef VEC(struct wait) wait_vec;

struct timed_thread {
	struct task task;
	enum thread_activity activity;
	uint64_t since;
	struct sighting place;		    /* where it left the CPU, or is about to */
	uint64_t registers[MOST_REGISTERS]; /* of that glimpse, if .has_registers */
	bool has_registers, narrow_registers;
	uint64_t woken; /* since it last got a CPU; or 0 */
	struct sighting waker;

	struct look look;
	bool has_stirred;  /* since the last look */
	bool lacks_chains; /* for some wait since then */
	bool has_delay;
	uint64_t delay; /* as of the last look */
	int64_t delay_left;

	wait_vec waits;		/* that are over, and not yet written */
	size_t settled;		/* so many of them have their share of the delay */
	wait_vec orphans;	/* longer ones that are held for longer, for want of a chain */
	uint64_t ran_from, ran; /* not yet written either */
};

/* It is ready with the first six members set, and the others zeroed. */
struct timekeeper {
	struct unwinder *unwinder; /* of samples that have USER_REGISTERS */
	/* The sample's event is an enum wall_part. */
	void (*write)(void *owner, const struct sample *sample);
	void *owner;
	bool follows_children;
	bool is_told_wakings; /* otherwise they are inferred from the scheduler's sums */
	int64_t clock_offset; /* from the records' clock to host_now() */

	uint64_t start, end; /* outside these nothing counts; the second is 0 until it is known */
	uint64_t latest;     /* of the records */
	uint64_t totals[WALL_PARTS];
	uint64_t unaccounted; /* threads' time for which records are missing */

	VEC(struct timed_thread *) threads; /* the living */
	struct lookup places;		    /* in those, by tid; stale once a thread has ended */
	size_t next_look;
	struct sightings sightings;
	struct chain_buffer chain;
};

/* The present, by the records' clock. */
static inline uint64_t timekeeper_now(const struct timekeeper *keeper)
{
	return host_now() - (uint64_t)keeper->clock_offset;
}

/* ledger.c: from waits to samples. */
void ledger_add_run(struct timekeeper *keeper, struct timed_thread *thread, uint64_t from,
		    uint64_t to);
FALLIBLE ledger_add_wait(struct timekeeper *keeper, struct timed_thread *thread, struct wait wait);
/* Writes what has been held long enough, or with @all, everything. */
FALLIBLE ledger_write(struct timekeeper *keeper, struct timed_thread *thread, bool all);

/* looks.c */
FALLIBLE look_take(const struct timekeeper *keeper, struct timed_thread *thread);
/* Uses up the thread's look, if that is from before @time, at which the thread next stirs. */
FALLIBLE look_apply(struct timekeeper *keeper, struct timed_thread *thread, uint64_t time);

/*
 * places.c: gives @sighting the kernel's frames that it has, and then those of @sample. Unless that
 * @is_last to be had, one whose copy was too short leaves room for a better.
 */
FALLIBLE place_complete(struct timekeeper *keeper, struct sighting *sighting,
			const struct sample *sample, uint64_t registers, bool is_last);
FALLIBLE place_glimpse(struct timekeeper *keeper, struct sighting *sighting,
		       const struct sample *sample);
