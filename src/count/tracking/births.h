/* Who started whom, and what they are called, from the kernel's records of forks and names. */
#pragma once

#include "base/hash.h"
#include "count/tracking/tracker.h"

enum {
	ANCESTORS_MAX = 1000, /* reused ids could make a ring of creators */
};

struct followed_thread {
	pid_t tid, pid;
	struct followed_thread *creator; /* NULL for a root, or while it is not known */
	char comm[16];			 /* empty while it has its creator's */
	uint64_t named_at, first_ended_at;
	uint64_t birth_number;	/* in the order that we learnt of them, from 1; 0 for a root */
	unsigned lives, deaths; /* that were recorded: ids are used again */
	uint64_t offspring,
		offspring_billed; /* that it has started; up to the last interval's end */
	uint64_t suspected_in;	  /* the latest round of stragglers.c */
	bool in_news;

	/* For lineage.c and latecomers.c. */
	struct family *family; /* that it is the root of, or has been found to be in */
	size_t reports;	       /* of its counts, that have come */
	VEC(struct share) shares;
	size_t own, own_count; /* its banks that are not inherited */
	bool settled, stray, needs_family;
	UT_hash_handle hh;
};

struct births {
	struct arena *arena;
	struct tracker *tracker;
	struct followed_thread *threads; /* by tid */
	uint64_t count, rounds;
	bool has_takeover; /* a thread has executed a program, and so got its leader's id */
	VEC(struct followed_thread *)
	news; /* those who were asked for since the caller last took them off */
};

/* From here on it learns of all that @tracker takes in. */
FALLIBLE births_start(struct arena *arena, struct tracker *tracker, struct births **births);

/* With these two it is made if need be, and is put in the news. */
FALLIBLE births_thread(struct births *births, pid_t pid, pid_t tid,
		       struct followed_thread **thread);
FALLIBLE births_root(struct births *births, pid_t pid, pid_t tid, const char *comm,
		     struct followed_thread **root);
const char *thread_name(const struct followed_thread *thread);

static inline bool thread_has_ended(const struct followed_thread *thread)
{
	return thread->deaths && thread->deaths >= thread->lives;
}

static inline bool thread_shares_id(const struct followed_thread *thread)
{
	return thread->lives > 1;
}

void births_clear(struct births *births);
void births_end(struct births *births);
