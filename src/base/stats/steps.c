#include "base/stats/steps.h"

#include <math.h>
#include <sys/param.h>

/* Changes below this share of the mean one are taken for noise. */
#define NOISE_SHARE 0.05

static void scale_to_mean(double *changes, size_t count)
{
	double sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += changes[i];
	for (size_t i = 0; i < count; i++)
		changes[i] = NOISE_SHARE + (sum > 0 ? changes[i] * (double)count / sum : 0);
}

/* A pass sees only that a change lies somewhere between two of its slices. */
static void measure_pass(const struct block *block, const struct block_pass *pass, double *changes)
{
	const size_t *own = pass->own.items, last = pass->own.count - 1;
	for (size_t i = 1, slice = 0; i < pass->own.count; i++) {
		double change = sqrt(block_difference(block_rates(block, own[i - 1]),
						      block_rates(block, own[i]),
						      block->anchors + pass->width));
		while (slice < (i == last ? block->count - 1 : own[i]))
			changes[slice++] = change;
	}
	scale_to_mean(changes, block->count - 1);
}

struct tally_error *steps_measure(struct block *block)
{
	for (struct block_pass *pass = block->passes; pass < block->passes + block->pass_count;
	     pass++) {
		TRY_ALLOC(ARENA_NEW(block->arena, pass->steps, block->count));
		measure_pass(block, pass, pass->steps);
	}
	return NULL;
}

/* Only where all the other passes see a change can there be one. */
static double change_after(const struct block *block, size_t pass, size_t slice)
{
	double change = 1;
	for (size_t other = 0; other < block->pass_count; other++)
		change *= other == pass ? 1 : block->passes[other].steps[slice];
	return change;
}

static double dot_of_differences(const double *a, const double *b, const double *origin,
				 size_t count)
{
	double sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += (a[i] - origin[i]) * (b[i] - origin[i]);
	return sum;
}

/* What is left beside the point between the neighbours' rates that is nearest to the slice's. */
static void find_burst(const struct block_pass *pass, const double *rates, size_t slice,
		       double *bursts)
{
	size_t width = pass->width;
	const double *own = &rates[slice * width], *before = &rates[pass->before[slice] * width],
		     *after = &rates[pass->after[slice] * width];
	double span = dot_of_differences(after, after, before, width),
	       along = span > 0 ? dot_of_differences(own, after, before, width) / span : 0;
	along = MIN(MAX(along, 0), 1);
	for (size_t event = 0; event < width; event++)
		bursts[slice * width + event] =
			own[event] - before[event] - along * (after[event] - before[event]);
}

/* Bursts that go either way bias nothing, and do better as levels. */
static void split(const struct block *block, const struct block_pass *pass, const double *rates,
		  const struct refinement *refinement)
{
	size_t width = pass->width;
	double *bursts = refinement->bursts, squared_sums = 0, squares = 0;
	VEC_EACH(slice, &pass->own)
		find_burst(pass, rates, *slice, bursts);
	for (size_t event = 0; event < width; event++) {
		double sum = 0;
		VEC_EACH(slice, &pass->own) {
			double count = bursts[*slice * width + event] * block->slices[*slice].time;
			sum += count;
			squares += count * count;
		}
		squared_sums += sum * sum;
	}
	double share = 2 * squared_sums > squares ? 1 - squares / (2 * squared_sums) : 0;
	VEC_EACH(slice, &pass->own) {
		for (size_t i = *slice * width; i < (*slice + 1) * width; i++) {
			bursts[i] *= share;
			refinement->levels[i] = rates[i] - bursts[i];
		}
	}
}

/* The share of the move from time's weights to these that suits the pass's own slices. */
static double trust_in(const struct block *block, const struct block_pass *pass,
		       const double *rates, const double *weights)
{
	double shared = 0, squares = 0;
	VEC_EACH(slice, &pass->own) {
		const double *own = &rates[*slice * pass->width],
			     *before = &rates[pass->before[*slice] * pass->width],
			     *after = &rates[pass->after[*slice] * pass->width];
		double span = dot_of_differences(after, after, before, pass->width),
		       missed = dot_of_differences(own, after, before, pass->width) -
				pass->weights[*slice] * span,
		       move = weights[*slice] - pass->weights[*slice],
		       time = block->slices[*slice].time;
		shared += missed * move * time * time;
		squares += span * move * move * time * time;
	}
	return squares > 0 ? MIN(MAX(shared / squares, 0), 1) : 0;
}

struct tally_error *steps_refine(const struct block *block, size_t pass, const double *rates,
				 struct arena *arena, struct refinement *refinement)
{
	const struct block_pass *own = &block->passes[pass];
	size_t width = own->width;
	double *scale, *weights;
	TRY_ALLOC(ARENA_NEW(arena, scale, block->count) &&
		  ARENA_NEW(arena, weights, block->count) &&
		  ARENA_NEW(arena, refinement->levels, block->count * width) &&
		  ARENA_NEW(arena, refinement->bursts, block->count * width) &&
		  ARENA_NEW(arena, refinement->changes, block->count * width));
	for (size_t slice = 1; slice < block->count; slice++)
		scale[slice] = scale[slice - 1] +
			       (block->slices[slice - 1].time + block->slices[slice].time) *
				       change_after(block, pass, slice - 1);
	for (size_t slice = 0; slice < block->count; slice++)
		weights[slice] = block_weight(block, own, scale, slice);
	split(block, own, rates, refinement);

	double trust = trust_in(block, own, rates, weights), *levels = refinement->levels;
	for (size_t slice = 0; slice < block->count; slice++) {
		if (block->slices[slice].pass == pass)
			continue;
		const double *before = &levels[own->before[slice] * width],
			     *after = &levels[own->after[slice] * width];
		double move = trust * (weights[slice] - own->weights[slice]);
		for (size_t event = 0; event < width; event++) {
			double span = after[event] - before[event];
			levels[slice * width + event] =
				before[event] + (own->weights[slice] + move) * span;
			refinement->changes[slice * width + event] = move * span;
		}
	}
	return NULL;
}
