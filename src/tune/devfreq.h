/* Qualcomm's mem_latency governor keeps several counters of every CPU for itself. */
#pragma once

#include "tune/journal.h"

/* Sets each device that has that governor to `performance`, for as long as @journal is open. */
FALLIBLE devfreq_release_counters(struct journal *journal);
