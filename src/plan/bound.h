/* A number of passes that no packing can beat. */
#pragma once

#include "plan/bin.h"

/* @empty is PMU @pmu before any of @events, which all fit it singly, is added. */
size_t packing_lower_bound(const struct packing_problem *problem, size_t pmu,
			   const struct bin *empty, const index_vec *events);
