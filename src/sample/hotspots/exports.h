/* Stacks for other tools. They can outgrow the recording, so they are written as they come. */
#pragma once

#include <stdio.h>

#include "sample/hotspots/calltree.h"

/* "runner;outer;inner weight". The weight is the samples if all weigh the same, else their periods.
 */
FALLIBLE export_folded(struct labels *labels, size_t event, FILE *out);

/* A speedscope file, with a profile for each of @events and each runner. */
FALLIBLE export_speedscope(struct labels *labels, const index_vec *events, const char *name,
			   FILE *out);
