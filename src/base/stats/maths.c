#include "base/stats/maths.h"

LIBRARY_DEFINE_BIND(maths, MATHS_FUNCTIONS, "libm.so.6", "libc6", "statistics")

struct tally_error *maths_load(struct maths *maths)
{
	return maths_bind(maths);
}

/* The finite series for whole degrees of freedom (Abramowitz and Stegun 26.7.3 and 26.7.4). */
static double upper_tail(const struct maths *maths, double x, unsigned freedom)
{
	if (!freedom)
		return maths->erfc(x / M_SQRT2) / 2;
	double cosine_squared = freedom / (freedom + x * x), sine = x / sqrt(freedom + x * x);
	double term = freedom % 2 ? sqrt(cosine_squared) : 1, sum = 0;
	for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine_squared * (power + 1) / (power + 2);
	}
	double inside =
		freedom % 2 ? M_2_PI * (maths->atan(x / sqrt(freedom)) + sine * sum) : sine * sum;
	return (1 - inside) / 2;
}

/* @freedom 0 stands for the normal distribution. */
double student_quantile(const struct maths *maths, double tail, unsigned freedom)
{
	/* Beyond this the series is long, and the quantile hardly moves. */
	freedom = freedom < 2000 ? freedom : 2000;
	double low = 0, high = 1;
	while (upper_tail(maths, high, freedom) > tail && high < 1e12)
		high *= 2;
	for (int step = 0; step < 60; step++) {
		double middle = (low + high) / 2;
		*(upper_tail(maths, middle, freedom) > tail ? &low : &high) = middle;
	}
	return high;
}

double normal_quantile(const struct maths *maths, double tail)
{
	return student_quantile(maths, tail, 0);
}
