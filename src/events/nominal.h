/* The numbers of counters that libpfm has compiled in for this CPU model. They can be wrong. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct nominal_counters {
	const char *model;
	int general, fixed; /* -1 if unknown */
};

typedef VEC(struct nominal_counters) nominal_vec;

FALLIBLE pfm_nominal_counters(struct arena *arena, nominal_vec *models);
