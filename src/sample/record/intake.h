/* Takes records from the rings to the writer, and keeps count on the way. */
#pragma once

#include "binary/perfdata/writer.h"
#include "count/tracking/sheds.h"
#include "sample/record/backlog.h"
#include "sample/record/wall.h"
#include "sample/unwinding/unwinder.h"

/* A zeroed one can be freed. */
struct intake {
	struct writer *writer;
	struct hits *hits;
	struct record_outcome *outcome;
	struct taps *taps;
	struct recording events;	    /* as the kernel has them; its arena holds all here */
	VEC(const struct source *) sources; /* of each of the file's events */
	struct backlog backlog;
	struct wall wall;
	struct unwinder unwinder;
	const struct perf_event_header *record; /* the one at hand */
	struct cpu_ring *ring;			/* that it is from */
	bool is_withheld; /* it is a sample that is not the target's, or is for the wall */
	uint64_t first_time, last_time; /* of the samples */
	struct sheds sheds;
	uint64_t births;
	size_t unflushed;
	bool round_has_records;
};

/* The first four members are set, and the writer's preface has its events. */
FALLIBLE intake_start(struct intake *intake);
void intake_free(struct intake *intake);

/*
 * Every record of the target comes through here on its way to the writer, in the backlog's order.
 * A switch goes no further.
 */
FALLIBLE intake_pass(struct intake *intake, const struct perf_event_header *record);

/* The first passes on all that the rings hold. The second also flushes it. */
FALLIBLE intake_take(struct intake *intake);
FALLIBLE intake_drain(struct intake *intake);

/* How soon it wants to take records again, though no ring is full. */
uint64_t intake_patience(const struct intake *intake);

/* Tells the outcome what it could not do. */
FALLIBLE intake_conclude(const struct intake *intake);
