/*
 * To count a page fault or a context switch is work for the kernel, which the hardware counts too.
 * With events that the user named, that is a part of what was asked for. With our own it is not.
 */
#pragma once

#include "count/engine/meter.h"

/* Takes that work off @meter's @results for @period, where it is over 0.5% of a count. */
void hit_cost_take_off(const struct meter *meter, enum period period, struct results *results);
