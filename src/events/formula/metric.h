/* The definition of a metric: a vendor's, our own, or a user's. Its texts are borrowed. */
#pragma once

#include "base/error.h"
#include "base/reading.h"
#include "base/vec.h"

/* When the vendor says that a metric's events need not, or cannot, share a group. */
enum ungrouping {
	UNGROUP_NEVER,
	UNGROUP_ALWAYS,
	UNGROUP_WITH_WATCHDOG,
	UNGROUP_WITH_SMT,
};

/* All but the name, the formula and the unit may be NULL. */
struct metric {
	const char *name;      /* as its source has it: "tma_frontend_bound" */
	const char *pmu;       /* on a hybrid CPU, the kind of core that it is for */
	const char *formula;   /* in perf's expression language */
	const char *threshold; /* the same; not 0 where the value deserves attention */
	const char *groups;    /* with semicolons between */
	const char *brief, *description;
	const char *sample_events; /* that locate it in the code, with semicolons between */
	const char *unit;	   /* "%", or "" for a plain number */
	double scale;		   /* from the formula's value to the unit */
	unsigned level;		   /* in the top-down tree, from 1; or 0 */
	const char *parent;	   /* the name of the node above */
	enum ungrouping ungrouping;
	bool by_user;
	const struct reason *approximation; /* why even exact counts only estimate it */
};

typedef VEC(const struct metric *) metric_vec;

/* Refuses formulas and thresholds that do not parse, and rings of references. */
FALLIBLE metrics_check(const struct metric *metrics, size_t count);
