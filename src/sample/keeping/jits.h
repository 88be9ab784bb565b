/*
 * Keeps the files in which processes name the code that they make: perf-PID.map, in their own /tmp
 * and under their own pid, and jit-PID.dump. Some write as they go and some only as they end, so
 * the files go to the cache when the process has ended, or the recording.
 */
#pragma once

#include "binary/perfdata/writer.h"
#include "sample/keeping/holds.h"
#include "sample/keeping/routes.h"

/* A process, from its first code without a file until it ends or begins another program. */
struct jit {
	int32_t pid, inner_pid;
	uid_t user;
	uint64_t time;	      /* of that code's mapping */
	uint64_t born, ended; /* dates; the second is 0 while it lives */
	uint64_t met, next_look;
	int folder; /* its /tmp, or -1 if that is ours */
	int map, dump;
	bool exiting; /* its first thread has */
	bool hit;
};

/* Zeroed but for the first four, it is ready. */
struct jits {
	struct writer *writer;
	const struct routes *routes;
	struct holds *holds;
	bool keeps; /* otherwise the recording only gets the dates that tell a stale map */
	struct arena arena;
	VEC(struct jit *) living;
	struct lookup by_pid; /* among those */
	struct lookup taken;  /* the set of the maps of those that have ended, by date and inode */
	uint64_t bytes_stored;
};

void jits_free(struct jits *jits);

/* For a @map of code without a file, or of a jitdump, made after the date @since. */
FALLIBLE jits_add_map(struct jits *jits, const struct change *map, uint64_t since,
		      struct jit **jit);
FALLIBLE jits_follow(struct jits *jits,
		     const struct change *change); /* a process's fork, exec or exit */

/* After each batch of records. */
FALLIBLE jits_look(struct jits *jits);

/* For those that still live and were hit: the recording's notes, and later their files. */
void jits_conclude(struct jits *jits);
void jits_keep(struct jits *jits);
