/*
 * When a comparison may be looked at, and with what risk. Every look is a chance of a false
 * verdict, so the risks of all add up to the whole. Most is kept for the last, at which the rounds
 * end anyway.
 */
#pragma once

#include <stddef.h>

/* A zeroed one has had no look. */
struct looks {
	size_t taken;
	size_t next; /* the number of rounds for the next */
	double spent;
};

/* The share of the risk for a look after @rounds, which counts as taken; 0 if none is due. */
double looks_take(struct looks *looks, size_t rounds);

/* The share that is left for the last look. */
static inline double looks_left(const struct looks *looks)
{
	return 1 - looks->spent;
}
