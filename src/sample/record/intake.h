/* Takes records from the rings to the writer, and keeps count on the way. */
#pragma once

#include "binary/perfdata/writer.h"
#include "count/tracking/sheds.h"
#include "sample/record/hits.h"
#include "sample/record/taps.h"

/* A zeroed one can be freed. */
struct intake {
	struct writer *writer;
	struct hits *hits;
	struct record_outcome *outcome;
	struct taps *taps;
	struct recording events;	    /* its arena holds all here */
	VEC(const struct source *) sources; /* of each of the file's events */
	struct perf_event_header *record;   /* the one at hand */
	const struct cpu_ring *ring;	    /* that it is from */
	bool is_strangers;		    /* it is a sample that is not the target's */
	uint64_t first_time, last_time;	    /* of the samples */
	bool was_full; /* a ring came so near to it that it may have dropped records */
	struct sheds sheds;
	uint64_t births;
};

/* The first four members are set, and the writer's preface has its events. */
FALLIBLE intake_start(struct intake *intake);
void intake_free(struct intake *intake);

/* Flushes all that the rings hold. */
FALLIBLE intake_drain(struct intake *intake);
