/* A number of passes that no packing can beat. */
#pragma once

#include "count/plan/bin.h"

/*
 * @empty has a bin for each PMU, before any of @events, which all fit singly, is added. @scratch
 * has room for a value for each of them.
 */
size_t packing_lower_bound(const struct packing_problem *problem, const struct bin *empty,
			   const index_vec *events, uint64_t *scratch);
