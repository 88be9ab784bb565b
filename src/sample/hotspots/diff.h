/* What differs between two programs' samples, in amounts a run. */
#pragma once

#include "base/stats/maths.h"
#include "sample/hotspots/share.h"

enum diff_by {
	DIFF_BY_FUNCTION,
	DIFF_BY_LINE,
	DIFF_BY_LOOP,
};

enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDES,
};

enum {
	DIFF_SAMPLES_MIN = 10, /* of a row, on both sides together, for it to be judged */
};

/* The samples of something on one side. A zeroed one has none. */
struct amounts {
	struct whole all;
	uint64_t *by_round; /* periods; NULL if there are none */
	double chance;	    /* for a timed event, the squared periods of the part that is sampled */
};

/* A function, a line or a loop of one side. */
struct diff_spot {
	struct owner *owner;
	uint64_t number; /* its line; the offset of a loop that has none; otherwise 0 */
	uint64_t print;	 /* of its instructions, which stays when the line moves */
	struct amounts amounts;
	struct diff_spot *partner; /* on the other side, or NULL */
};

/* A function of a binary, by its name's hash. */
struct landmark {
	uint32_t hash, length;
	uint64_t start;
};

typedef VEC(struct landmark) landmark_vec;

/* A module, as its name tells it from others. */
struct diff_module {
	const char *name;
	enum side side;
	landmark_vec landmarks;
	struct diff_module *partner;
};

/* A function of the source. It has spots without samples too, which help to match the others. */
struct owner {
	struct diff_module *module;
	const char *key, *name; /* both without the compiler's suffixes; the second for people */
	const char *file;	/* within the folder of its compilation; or NULL */
	bool by_offset;		/* its spots are loops without lines */
	bool nameless;		/* its key is a hash of its code */
	bool has_namesakes;	/* in its binary */
	size_t rank;		/* among those, by address */
	unsigned first_line;	/* of its definition, or 0 */
	VEC(struct diff_spot *) spots;
	struct owner *partner;
};

enum diff_verdict {
	DIFF_UNJUDGED, /* it has too few samples, or some are missing */
	DIFF_INCONCLUSIVE,
	DIFF_MORE,
	DIFF_LESS,
	DIFF_NEW, /* more, and without a sample before */
	DIFF_VANISHED,
};

struct diff_row {
	const struct diff_spot *spots[SIDES]; /* one may be NULL */
	struct amounts amounts[SIDES];
	double means[SIDES]; /* a run */
	struct reading change;
	enum diff_verdict verdict;
};

/* Zeroed but for the first two, it is ready. */
struct diff {
	enum diff_by by;
	size_t most_rounds;

	struct arena arena;
	VEC(struct diff_module *) modules[SIDES];
	VEC(struct owner *) owners;
	struct amounts totals[SIDES];
	const char *gap;	 /* why samples are missing, or NULL */
	struct dictionary index; /* of modules, owners, spots and functions */
	struct decoder *decoder;

	/* From diff_finish(). */
	VEC(struct diff_row) rows; /* the sure changes first, then by the change's size */
	struct diff_row total;
	size_t judged; /* rows, the total included, that the intervals hold for together */
};

void diff_free(struct diff *diff);

/* diff_gather.c: adds one run of one side. Nothing of @sums is kept. */
FALLIBLE diff_add(struct diff *diff, enum side side, size_t round, struct sample_sums *sums,
		  size_t event);

/* With one round, the intervals hold sampling error alone. */
FALLIBLE diff_finish(struct diff *diff, const struct maths *maths, size_t rounds);

/* diff_namesakes.c: gives @owner, which has its module, the rank and namesakes of @function. */
FALLIBLE diff_find_namesakes(struct diff *diff, const struct function *function,
			     struct owner *owner);

/* diff_match.c: gives modules, owners and spots their partners. */
FALLIBLE diff_match(struct diff *diff);

/* @name without ".isra.0", ".cold" and the like, and without Rust's hashes. NULL without memory. */
char *diff_plain_name(struct arena *arena, const char *name);

/* Gives @rows their means, changes and verdicts, and the number that could be judged. */
size_t diff_judge(const struct maths *maths, struct diff_row *rows, size_t count,
		  const struct amounts totals[SIDES], size_t rounds, const char *gap);

static inline bool diff_is_sure(enum diff_verdict verdict)
{
	return verdict > DIFF_INCONCLUSIVE;
}

static inline const char *diff_by_name(enum diff_by by)
{
	return by == DIFF_BY_FUNCTION ? "function" : by == DIFF_BY_LINE ? "line" : "loop";
}
