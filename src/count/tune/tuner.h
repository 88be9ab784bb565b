/* Gives the machine the settings that were wished for: all of them, or none. */
#pragma once

#include "count/tune/journal.h"
#include "count/tune/settings.h"

struct wish {
	const struct setting *setting;
	const char *value;
	bool optional; /* skipped where it cannot be had */

	struct tweaks tweaks;
	struct misread misread;
	bool is_private;	      /* made in this process, for its children */
	struct tally_error *obstacle; /* for which it was skipped, or in a dry run would fail */
	const char *overridden;	      /* the value of a lasting change that it covers, or NULL */
};

/* A zeroed tuner has no wishes, and can be freed. */
struct tuner {
	struct arena arena;
	bool lasting; /* the changes outlive this process */
	bool dry_run;
	VEC(struct wish) wishes; /* from tuner_start() on, in the order in which they are made */
	struct journal journal;
};

/* @words are NAME=VALUE or "quiet", between commas. What is named wins over the preset. */
FALLIBLE tuner_wish(struct tuner *tuner, const char *words);

/* Checks everything, and then makes the changes. A failure undoes them. */
FALLIBLE tuner_start(struct tuner *tuner);

/* Undoes the changes unless they are lasting, or says what could not be put back. */
FALLIBLE tuner_finish(struct tuner *tuner);
void tuner_free(struct tuner *tuner);

/* The wishes that were granted, as "aslr=off smt=off". NULL without memory. */
const char *tuner_summary(const struct tuner *tuner, struct arena *arena);
