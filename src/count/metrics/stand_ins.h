/* What takes the place of those parts of vendors' formulas that a machine cannot count. */
#pragma once

#include "count/metrics/book.h"
#include "count/metrics/circumstances.h"

/* The four kinds of slot, as bits. Together they are all of them. */
enum {
	ALL_SLOT_KINDS = 0xf,
};

struct stand_in {
	struct metric metric; /* with the name of the event that it stands for */
	unsigned slot_kinds;
};

/*
 * For Intel's slots, or a share of them in PERF_METRICS, where the kind of core @pmu has only
 * general counters to count them on; or NULL.
 */
const struct stand_in *stand_in_for_event(const struct circumstances *known, const char *event,
					  const char *pmu);
const struct metric *stand_in_for_all_slots(void);

/* A sounder formula for a vendor's @metric, or NULL. */
const struct metric *stand_in_for_metric(const struct circumstances *known,
					 const struct metric *metric);

/* Whether @event is as "X:R" or "cpu/X/R": not a count, but the cycles that each X delays. */
bool names_retire_latency(const char *event);

/* The vendor's mean for such an @event, or 0. @book and @pmu may be NULL. */
double mean_retire_latency(const struct book *book, const char *event, const char *pmu);

struct event_name {
	char text[FORMULA_NAME_MAX + 1];
};

/* @event without a core's PMU before it, and without terms and modifiers. */
struct event_name bare_event_name(const char *event);
