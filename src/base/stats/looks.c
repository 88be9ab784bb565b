#include "base/stats/looks.h"

#define EARLY_SHARE 0.25

double looks_take(struct looks *looks, size_t rounds)
{
	if (rounds < looks->next)
		return 0;
	/* 1/5, 2/15, 2/21 and so on add up to 1. */
	double k = (double)looks->taken++, share = EARLY_SHARE * 4 / ((k + 4) * (k + 5));
	looks->next = rounds + (rounds + 1) / 2;
	looks->spent += share;
	return share;
}
