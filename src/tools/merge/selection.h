/* Which parts belong together, which are there twice, and which are missing. */
#pragma once

#include "tools/merge/parts.h"
#include "tools/merge/rank_set.h"

struct selection_choice {
	bool latest;	 /* leave earlier launches out, where otherwise they are an error */
	bool mix_cpus;	 /* likewise, add up the counts of different CPU models */
	const char *cpu; /* keep only the parts from this model; or NULL */
};

/* The ranks that have some text in common. */
struct rank_group {
	const char *text; /* may be NULL */
	struct rank_set ranks;
};

/* A zeroed one is empty. Free its index. */
struct rank_groups {
	VEC(struct rank_group) all;
	struct lookup index;
};

struct roll {
	struct rank_set missing;
	size_t present, hosts;
	double work; /* of the ranks that are in all passes that have any */
};

typedef VEC(const struct part *) part_vec;

/* A zeroed one can be freed. */
struct selection {
	struct arena *arena;
	/* By rank, then by pass. Parts of no job are numbered as they came, and count as ranks. */
	part_vec parts, duplicates;
	size_t ranks; /* of which there is some part */
	size_t stale; /* parts of earlier launches */
	bool in_job, size_is_known;
	unsigned size;	    /* of the job */
	unsigned passes;    /* 1 without a plan */
	struct roll *rolls; /* for each */
	const char *anchor; /* the measure of their work; NULL if that cannot be compared */
	double difference;  /* between the most and the least work, as a share of the mean */
	bool same_work;
	bool apart_in_time; /* nothing says that it was one launch, and it does not seem so */
	struct rank_groups cpus, programs, warnings;
	struct rank_set left_out; /* for their CPU model */
};

static inline unsigned part_pass_index(const struct part *part)
{
	return part->pass ? part->pass - 1 : 0;
}

/* @parts must have one at least, and outlive @selection. */
FALLIBLE selection_make(struct selection *selection, struct parts *parts,
			struct selection_choice choice);
void selection_free(struct selection *selection);

/* What to call one of those whose results these are: "rank", or "file". */
const char *selection_noun(const struct selection *selection);

/* As "A (ranks 0-3) and B (rank 4)". NULL without memory. */
const char *selection_list_groups(const struct selection *selection,
				  const struct rank_groups *groups);
