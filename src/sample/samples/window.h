/* The stretches of a recording's time that are to count. */
#pragma once

#include "binary/perfdata/recording.h"

struct time_span {
	uint64_t from, to; /* the second is no part of it */
};

static inline uint64_t time_after(uint64_t time, uint64_t length)
{
	return length < UINT64_MAX - time ? time + length : UINT64_MAX;
}

/* Of a @sample of that @part. A roll call of goroutines is of one moment, like other samples. */
static inline struct time_span time_span_of(const struct sample *sample, enum wall_part part)
{
	return (struct time_span){
		sample->time, time_after(sample->time, part < WALL_PART_PARKED ? sample->period : 1)
	};
}

struct time_window {
	struct time_span recorded;   /* from the first sample to the end of the last */
	VEC(struct time_span) spans; /* within that, in order and apart; none if all counts */
};

/*
 * Walks @recording, whose arena gets the spans. @text has ranges from its start, as "2s-",
 * "100ms-1.5s" or "10%-20%"; slices, as "10%/2"; or seconds on its own clock, as "1234.5,1236".
 */
FALLIBLE time_window_read(struct time_window *window, struct recording *recording,
			  const char *text);

/* Whether @text has such a form, before there is a recording. */
FALLIBLE time_window_check(const char *text);

/* How much of @span is in the window. */
uint64_t time_window_overlap(const struct time_window *window, struct time_span span);
