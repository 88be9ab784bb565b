/* The end of a run under `tune run` or `bench --tune`. */
#pragma once

#include "count/tune/tuner.h"

/* The run has given @error, or NULL. What is not put back is told in either case. */
FALLIBLE tuning_finish(struct tuner *tuner, struct tally_error *error);
