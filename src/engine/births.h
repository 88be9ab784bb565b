/* Who started whom, and what they are called, from the kernel's records of forks and names. */
#pragma once

#include <sys/types.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/vec.h"
#include "host/ring.h"

struct person {
	pid_t tid, pid;
	struct person *creator; /* NULL for a root, or while it is not known */
	char comm[16];		/* empty while it has its creator's */
	uint64_t named_at;
	unsigned lives, deaths; /* that were recorded: ids are used again */
	bool in_news;

	/* For lineage.c and chase.c. */
	struct family *family; /* that it is the root of, or has been found to be in */
	size_t reports;	       /* of its counts, that have come */
	VEC(struct share) shares;
	size_t own, own_count; /* its stations that are not inherited */
	bool settled, stray;
	UT_hash_handle hh;
};

struct births {
	struct arena *arena;
	int bell;
	struct person *people; /* by tid */
	VEC(struct person *)
	news; /* those who were asked for since the caller last took them off */
	VEC(struct birth_ring) rings;
	int_vec followers; /* inherited by all, and never closed: no birth goes unseen */
	bool urgent;	   /* each record rings the bell, and not only a ring that is half full */
	bool lost_records;
};

/* Follows thread @tid and its offspring on @cpus. */
FALLIBLE births_follow(struct births *births, pid_t tid, const struct cpus *cpus);

/* Takes in all records that have come. */
FALLIBLE births_keep_up(struct births *births);

/* It is made if need be, and is put in the news. */
FALLIBLE births_person(struct births *births, pid_t pid, pid_t tid, struct person **person);
const char *person_name(const struct person *person);

static inline bool person_has_ended(const struct person *person)
{
	return person->deaths && person->deaths >= person->lives;
}

void births_clear(struct births *births);

/* Maps the ring of @fd with up to @pages, and has it ring @bell. */
FALLIBLE births_map_ring(struct ring *ring, int fd, size_t pages, int bell);
