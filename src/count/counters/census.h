/* The counters of every PMU, CPU by CPU. */
#pragma once

#include "count/counters/capacity.h"
#include "count/counters/survey.h"

struct census_entry {
	const struct pmu *pmu;
	int cpu;
	enum tally_status status; /* exact, or why there is no capacity */
	struct reason reason;
	struct capacity capacity;
	bool unlimited; /* its events read registers that always run, and take no counter */
};

typedef VEC(struct census_entry) census_vec;

/*
 * Core PMUs first, then system-wide ones; each PMU's entries stand together. With @gently_on, only
 * on those CPUs, and by no trial that takes a counter from its holder.
 */
FALLIBLE census_take(struct arena *arena, struct machine *machine, const struct survey *survey,
		     const struct cpus *gently_on, census_vec *entries);

/* The least free on any CPU of the PMU whose entries start at *@at, which moves past them. */
struct census_entry census_least(const census_vec *entries, size_t *at);
