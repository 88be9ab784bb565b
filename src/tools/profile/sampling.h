/* The steps of a profile that sample, or that work on its samples of time. */
#pragma once

#include "tools/profile/profiler.h"

/* For whichever step is @profiler->current. */
FALLIBLE check_sampling(struct profiler *profiler);
FALLIBLE step_sampling(struct profiler *profiler);

FALLIBLE step_annotate(struct profiler *profiler);
FALLIBLE step_loops(struct profiler *profiler);
