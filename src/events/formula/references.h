/* Which names in formulas stand for other metrics. Each formula is parsed once, when needed. */
#pragma once

#include "base/dictionary.h"
#include "events/formula/formula.h"
#include "events/formula/metric.h"

enum {
	REFERENCE_CHAIN_MAX = 64, /* metrics, each of which refers to the next */
};

/* Metrics by name, whatever the letter case; then by PMU; then users' before vendors'. */
struct roster {
	metric_vec sorted;
};

int roster_order(const struct metric *a, const struct metric *b);
void roster_sort(struct roster *roster);
FALLIBLE roster_of(struct arena *arena, const struct metric *metrics, size_t count,
		   struct roster *roster);

/* How many metrics have @name. They start at *@first. */
size_t roster_named(const struct roster *roster, const char *name,
		    const struct metric *const **first);

/* A user's before a vendor's, if @users' count; then the one for @pmu before the one for all. */
const struct metric *roster_find(const struct roster *roster, const char *name, const char *pmu,
				 bool users);

struct linked_formula {
	const struct metric *metric;
	struct formula formula;
	struct linked_formula **referred; /* for each node: NULL unless it names a metric */
	unsigned chain;			  /* the longest that starts here; 0 while it is linked */
};

/* A zeroed linker needs only its roster. */
struct linker {
	struct arena arena;
	const struct roster *roster;
	struct dictionary linked; /* by the metric's address */
	const struct metric *path[REFERENCE_CHAIN_MAX];
	unsigned depth;
};

/*
 * These refuse what does not parse, rings, and long chains. Vendors' formulas never refer to users'
 * metrics, so that no definition can change them unseen.
 */
FALLIBLE link_formula(struct linker *linker, const struct metric *metric,
		      struct linked_formula **linked);
FALLIBLE link_threshold(struct linker *linker, const struct metric *metric,
			struct linked_formula **linked);

/* Both, for a metric that may have no threshold. */
FALLIBLE link_check(struct linker *linker, const struct metric *metric);
void linker_free(struct linker *linker);
