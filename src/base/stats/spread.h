/* The mean of repeated measurements, and how well it is known. */
#pragma once

#include <stddef.h>

#include "base/reading.h"

void sort_values(double *values, size_t count); /* from the least */

/* A zeroed spread has seen nothing. */
struct spread {
	size_t count;
	long double mean, squares;
};

void spread_add(struct spread *spread, long double value);
struct spread spread_of(const double *values, size_t count);

/* These need two values or more. */
double spread_standard_error(const struct spread *spread);
double spread_margin(const struct spread *spread); /* half of the mean's 95% interval */

/*
 * The same for values that come in steps, as counts do. A few such often agree by chance, so their
 * spread is taken to be at least that of a value that falls on either side of one @step.
 */
double spread_margin_in_steps(const struct spread *spread, double step);

/* The 97.5th percentile of Student's t, to three decimals at whole @freedom of 1 or more. */
double student_975(double freedom);

struct bounds {
	double low, high;
};

/* Wilson's 95% interval for a @share, from 0 to 1, of @count independent observations. */
struct bounds proportion_bounds(double share, double count);

/* The same as an estimate, in percent. */
struct reading proportion_reading(double share, double count);
