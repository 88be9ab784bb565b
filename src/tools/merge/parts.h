/* The saved results of ranks, hosts and passes, each reduced to what can be joined. */
#pragma once

#include "base/dictionary.h"
#include "base/reading.h"
#include "base/text.h"
#include "events/formula/formula.h"

enum {
	PART_BYTES_MAX = 64 << 20,
	PASSES_MAX = 16384,
};

enum quantity_kind {
	QUANTITY_COUNT,
	QUANTITY_METRIC,
	QUANTITY_NODE, /* of the top-down tree */
};

/* What is measured. Here as in parts, equal texts are the same pointer. */
struct quantity {
	enum quantity_kind kind;
	const char *name, *unit;
	const char *within; /* a cgroup or a PMU; or NULL */
	const char *region; /* the path of one that the program marks; or NULL */
	const char *parent;
	unsigned level;
	size_t position; /* in the table that it was first seen in */
	bool of_node;	 /* one rank on each host counts it */

	size_t last_part, last_entry; /* while reading */
};

/* A reading, in less room. See entry_reading(). */
struct entry {
	long double value;
	double low, high, coverage;
	uint32_t quantity;
	uint32_t cause : 26, status : 3, has_interval : 1;
	uint32_t critical : 1;	/* the node is the rank's bottleneck */
	uint32_t elsewhere : 1; /* it is left to another rank or pass */
};

/* One report of `stat` or `topdown`. */
struct part {
	const char *file;
	uint64_t device, inode;		    /* of a file that is no rank's; or 0 */
	const char *host, *launch, *plan;   /* any may be NULL */
	const char *cpu, *program, *anchor; /* and these */
	unsigned rank, ranks;		    /* the second is 0 if it is not known */
	unsigned pass, passes;		    /* 0 without a plan */
	bool in_job;			    /* or else it stands alone */
	bool may_overlap; /* it is of CPUs or tasks that others may have counted */
	bool has_regions;
	bool is_split;		    /* its rows were added up */
	double launched, wall_time; /* in seconds; 0 if not known */
	double work, tolerance;
	double *facts; /* for each literal; NaN for none */
	VEC(struct entry) entries;
	string_vec warnings;
};

/* A zeroed one is empty. */
struct parts {
	struct arena arena;
	VEC(struct part) all;
	VEC(struct quantity) quantities;
	struct dictionary texts;
	size_t reports; /* that were begun */

	struct lookup known_quantities, known_regions;
	VEC(struct entry) pending;
};

/*
 * Adds the reports in @text, which is terminated, and is written over. After an error none of them
 * is there; TALLY_ERROR_UNSUPPORTED means that it is whole, but no result of `stat` or `topdown`.
 */
FALLIBLE parts_read(struct parts *parts, const char *name, char *text, size_t length);
FALLIBLE parts_read_file(struct parts *parts, const char *path);
void parts_free(struct parts *parts);

struct reading entry_reading(const struct parts *parts, const struct entry *entry);
