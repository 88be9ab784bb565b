/* A value with its worth. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "perftally.h"

/* Why a value is not exact. Values with equal causes are explained together. */
struct reason {
	const char *cause;
	const char *remedy; /* or NULL */
};

struct reading {
	long double value; /* holds any 64-bit count; meaningless without reading_has_value() */
	double low, high;  /* a 95% interval, if has_interval */
	double coverage;   /* the share of the run that was counted, from 0 to 1 */
	struct reason reason;
	enum tally_status status;
	bool has_interval;
	bool only_approximate; /* counted throughout, but with an estimated formula or cost */
};

static inline bool status_has_value(enum tally_status status)
{
	return status < TALLY_NOT_COUNTED;
}

static inline bool reading_has_value(const struct reading *reading)
{
	return status_has_value(reading->status);
}

/* From the value to the farther end of the interval, which it must have. */
double reading_margin(const struct reading *reading);

/* False for NULL, and for what tally_status_name() never gives. Letter case does not matter. */
bool status_from_name(const char *name, enum tally_status *status);

struct reading reading_exact(long double value);
struct reading reading_missing(enum tally_status status, struct reason reason);

/* Lowers the status to @status, unless it is that bad already. */
void reading_demote(struct reading *reading, enum tally_status status, struct reason reason);

/* What measuring has added to a value. Up to this share of it, the value is still exact. */
#define NEGLIGIBLE_SHARE 0.005
struct excess {
	double likely, least, most;
};

/* Makes @reading an estimate without @excess. Its interval grows, if it is exact or has one. */
void reading_take_off(struct reading *reading, struct excess excess, struct reason reason);

/* It is exact, or only approximate. */
bool reading_was_counted_throughout(const struct reading *reading);

/* The worth of what is computed from both. The caller gives the value and the interval's ends. */
struct reading reading_combine(const struct reading *a, const struct reading *b);

/* Arithmetic that keeps the worst status and the least coverage, and carries intervals. */
struct reading reading_sum(const struct reading *a, const struct reading *b);
struct reading reading_ratio(const struct reading *above, const struct reading *below);
void reading_scale(struct reading *reading, double factor);
