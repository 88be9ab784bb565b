#include "base/stats/maths.h"

#include <math.h>

#include "base/library.h"

#define LIBM_FUNCTIONS(X) X(log) X(exp) X(erfc) X(atan)

LIBRARY_DEFINE(libm, LIBM_FUNCTIONS, "libm.so.6", "libc6", "statistics")

static struct libm call;

struct tally_error *maths_load(void)
{
	return call.log ? NULL : libm_bind(&call);
}

double maths_log(double x)
{
	return call.log(x);
}

double maths_exp(double x)
{
	return call.exp(x);
}

/* The finite series for whole degrees of freedom (Abramowitz and Stegun 26.7.3 and 26.7.4). */
static double upper_tail(double x, unsigned freedom)
{
	if (!freedom)
		return call.erfc(x / M_SQRT2) / 2;
	double cosine_squared = freedom / (freedom + x * x), sine = x / sqrt(freedom + x * x);
	double term = freedom % 2 ? sqrt(cosine_squared) : 1, sum = 0;
	for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine_squared * (power + 1) / (power + 2);
	}
	double inside =
		freedom % 2 ? M_2_PI * (call.atan(x / sqrt(freedom)) + sine * sum) : sine * sum;
	return (1 - inside) / 2;
}

/* @freedom 0 stands for the normal distribution. */
static double quantile(double tail, unsigned freedom)
{
	double low = 0, high = 1;
	while (upper_tail(high, freedom) > tail && high < 1e12)
		high *= 2;
	for (int step = 0; step < 60; step++) {
		double middle = (low + high) / 2;
		*(upper_tail(middle, freedom) > tail ? &low : &high) = middle;
	}
	return high;
}

double normal_quantile(double tail)
{
	return quantile(tail, 0);
}

double student_quantile(double tail, unsigned freedom)
{
	/* Beyond this the series is long, and the quantile hardly moves. */
	return quantile(tail, freedom < 2000 ? freedom : 2000);
}
