/* The steps of a profile that sample, or that work on its samples of time. */
#pragma once

#include "tools/profile/run/profiler.h"

/* For whichever step is @profiler->current. */
FALLIBLE check_sampling(struct profiler *profiler);
FALLIBLE step_sampling(struct profiler *profiler);

/* Those of time. A short command is run once more for them, at a higher rate, if it may be. */
FALLIBLE step_samples(struct profiler *profiler);
bool samples_may_be_retaken(const struct profiler *profiler);

FALLIBLE step_annotate(struct profiler *profiler);
FALLIBLE step_loops(struct profiler *profiler);
