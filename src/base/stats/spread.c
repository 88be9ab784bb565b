#include "base/stats/spread.h"

#include <math.h>
#include <sys/param.h>

#include "base/vec.h"

static int ascending(const void *a, const void *b)
{
	return ORDER_OF(*(const double *)a, *(const double *)b);
}

void sort_values(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
}

void spread_add(struct spread *spread, long double value)
{
	long double step = value - spread->mean;
	spread->mean += step / ++spread->count;
	spread->squares += step * (value - spread->mean);
}

struct spread spread_of(const double *values, size_t count)
{
	struct spread spread = { 0 };
	for (size_t i = 0; i < count; i++)
		spread_add(&spread, values[i]);
	return spread;
}

double spread_standard_error(const struct spread *spread)
{
	return sqrt((double)(spread->squares / (spread->count - 1) / spread->count));
}

double spread_margin(const struct spread *spread)
{
	return student_975((double)spread->count - 1) * spread_standard_error(spread);
}

double spread_margin_in_steps(const struct spread *spread, double step)
{
	double count = (double)spread->count,
	       least = student_975(count - 1) * step / 2 / sqrt(count);
	return MAX(spread_margin(spread), least);
}

/* No more than sqrt(), an instruction: loading libm would show in the start-up time. */
double student_975(double freedom)
{
	static const double few[] = { 12.7062, 4.3027, 3.1824, 2.7764, 2.5706 };
	if (freedom < 5) {
		int whole = freedom < 1 ? 1 : (int)freedom;
		double part = freedom < 1 ? 0 : freedom - whole;
		return 1 / ((1 - part) / few[whole - 1] + part / few[whole]);
	}
	/* Fisher's expansion in 1/freedom around the normal quantile. */
	double x = 1 / freedom;
	return 1.959964 + x * (2.372272 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}

struct bounds proportion_bounds(double share, double count)
{
	double pull = 1.959963984540054 * 1.959963984540054 / (count > 1 ? count : 1),
	       centre = (share + pull / 2) / (1 + pull),
	       margin = sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
	return (struct bounds){ share > 0 ? centre - margin : 0, share < 1 ? centre + margin : 1 };
}

struct reading proportion_reading(double share, double count)
{
	struct bounds bounds = proportion_bounds(share, count);
	return (struct reading){
		.value = 100 * share,
		.low = 100 * bounds.low,
		.high = 100 * bounds.high,
		.coverage = 1,
		.reason = { .cause = "it is sampled" },
		.status = TALLY_ESTIMATED,
		.has_interval = true,
	};
}
