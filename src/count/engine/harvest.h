/* From a meter's last read to rows of results. It makes no system call. */
#pragma once

#include "count/engine/meter.h"

/*
 * Fills the rows of @results, and its wall time. Events that come from the kernel's accounts of a
 * command are left `not-counted`.
 */
FALLIBLE harvest(const struct meter *meter, enum period period, struct arena *arena,
		 struct results *results);

/* How much was done in the period that gave @results: the anchor's count, or else the CPU time. */
double harvest_work(const struct meter *meter, enum period period, const struct results *results);
