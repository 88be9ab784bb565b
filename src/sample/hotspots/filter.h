/* Which samples to look at. */
#pragma once

#include "sample/samples/sums.h"

/* A sample is kept if it agrees with one entry of each list that has any. */
struct filter {
	int_vec pids, tids;
	string_vec comms;
	string_vec modules; /* that the sample itself is in, by name or path */
};

bool filter_is_set(const struct filter *filter);

/* Drops the other buckets. The sums' totals stay those of the whole file. */
void filter_apply(const struct filter *filter, struct sample_sums *sums);
