/*
 * Keeps the target's samples of an event that can only take whole CPUs. The target's tracker tells
 * of its threads' coming and going in the same ring, so the order there says whose a sample is.
 */
#pragma once

#include "binary/perfdata/reader.h"
#include "sample/record/taps.h"

/* Takes each record of @ring in turn. False for one that only the sieve has a use for. */
bool sieve_follow(struct cpu_ring *ring, const struct perf_event_header *record);

bool sieve_passes(const struct taps *taps, const struct cpu_ring *ring,
		  const struct sample *sample);
