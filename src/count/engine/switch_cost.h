/*
 * The kernel stops and starts each software event at every context switch, while the hardware
 * counts on. Hardware events add nothing like it, since they are all stopped for that time.
 */
#pragma once

#include "count/engine/meter.h"

/*
 * Takes that off the counts of @meter's @results, where it is over 0.5% of one. A row's switches
 * are those that it has counted. Failing that they are @accounted, which is 0 if it is not known.
 */
void switch_cost_take_off(const struct meter *meter, uint64_t accounted, struct results *results);
