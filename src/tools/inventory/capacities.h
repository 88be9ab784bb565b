/* How many counters each PMU has, and how many are free now. */
#pragma once

#include "count/counters/census.h"
#include "events/nominal.h"
#include "report/report.h"

struct capacity_row {
	struct census_entry entry;
	const char *cpus;
};

typedef VEC(struct capacity_row) capacity_row_vec;

/* A zeroed one is ready to be measured. */
struct capacities {
	capacity_row_vec pmus;	   /* with the least that is free on any of its CPUs */
	capacity_row_vec cpu_sets; /* on which a PMU gave the same answer */
	bool wants_nominal;	   /* is set too where the cores' counters cannot be measured */
	nominal_vec nominal;
	struct report report; /* has their memory, and the notes */
	struct machine machine;
	struct survey survey;
};

FALLIBLE capacities_measure(struct capacities *found);
void capacities_free(struct capacities *found);
