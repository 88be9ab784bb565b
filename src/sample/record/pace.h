/* How often samples are taken. */
#pragma once

#include "sample/record/source.h"

struct pace {
	const struct sampling *sampling;
	uint64_t limit;	  /* the kernel's, in samples a second */
	uint64_t held_to; /* the frequency that an event got in place of a higher one, or 0 */
	bool on_counters; /* some event is the hardware's */
};

uint64_t pace_limit(struct misread *misread);

/*
 * The kernel lowers its limit when samples are slow, and never raises it again. This puts back the
 * one that @sources began with, or tells a user who may not how to.
 */
FALLIBLE pace_restore_limit(const struct sources *sources, struct record_outcome *outcome);

/* Gives @source, which is of @event, its period or frequency. */
void pace_set(struct pace *pace, struct machine *machine, const struct event *event,
	      struct source *source);

/* The higher frequency of a command's start, or 0 if it is to have none. */
uint64_t pace_first_frequency(const struct pace *pace, const struct record_request *request,
			      const struct record_outcome *outcome);

/*
 * A sample takes all the room of its copy of the stack, and a ring must hold those that come while
 * perftally waits for a CPU. So for rings of @ring_size, the copies to be unwound are cut down...
 */
void pace_fit_copy(const struct sources *sources, size_t ring_size, struct perf_event_attr *attr);

/* ...and where that is not enough, so are the higher frequencies that the user did not ask for. */
void pace_fit_frequencies(struct sources *sources, const struct sampling *sampling,
			  size_t ring_size, struct record_outcome *outcome);
