/* How much of its target each event of a recording saw, by the clocks of the stopped taps. */
#pragma once

#include "sample/record/taps.h"

/* Sets the coverage, reach, running time and total of the outcome's events. */
void coverage_assess(const struct taps *taps, struct record_outcome *outcome);
