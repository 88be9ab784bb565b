/* The many spellings of one event, reduced to one. Nothing here asks this machine. */
#pragma once

#include "base/dictionary.h"
#include "count/metrics/book.h"
#include "events/event.h"

struct event_key {
	uint32_t what;	/* equal for the same event, on whichever PMU of a kind */
	uint32_t where; /* that PMU, as "cpu_atom" or "imc_0"; 0 if none is named */
	unsigned scope; /* the modifiers that narrow it */
	bool of_core;	/* only these have a scope */
	bool known;	/* to the catalog or to us */
	bool of_uncore;
	const char *name; /* in lower case, without PMU, terms and modifiers; or NULL */
};

/* Whether a count of @have can serve for @want. One that names no scope takes any. */
static inline bool key_stands_for(const struct event_key *have, const struct event_key *want)
{
	return have->what == want->what && (!want->where || have->where == want->where) &&
	       (!want->scope || have->scope == want->scope);
}

struct speller {
	const struct book *book;
	const char *cpu_id;    /* or NULL */
	const char *only_core; /* of a hybrid model, the kind that needs no naming; or NULL */
	bool one_core;	       /* keys are to name no kind of core */
	struct dictionary texts;
};

/* @pmu is the kind of core to assume where @name has none, or NULL. */
FALLIBLE speller_key(struct speller *speller, const char *name, const char *pmu,
		     struct event_key *key);
void speller_free(struct speller *speller);
