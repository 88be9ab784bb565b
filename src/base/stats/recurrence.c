/*
 * A slice's counts are those of its phases, each for the time that it lasted. With fewer kinds of
 * phase than a pass has counts, one pass's rates are thus a linear function of another's. That
 * function is a ridge regression, in which a slice weighs the more, the steadier the rates around.
 */
#include "base/stats/recurrence.h"

#include <math.h>
#include <sys/param.h>

#include "base/stats/spread.h"

enum {
	MOST_TERMS = 24,
	SPARE_SLICES = 4,
};

/* Phases recur if a pass's rates predict each other to within this share of their changes. */
#define MOST_NOISE 0.03
#define LEAST_VARIANCE 1e-5

/* The model counts for half where its variance is so many times below the rates' mean change. */
#define CAUTION 32.0
#define RIDGE 0.5 /* for each term: its slope is taken to be small, until the slices say more */

/* The terms of a slice are the rates of the anchors and of its pass, less their means, and 1. */
struct signature {
	size_t size;
	double means[MOST_TERMS];
	double noise;	/* the variance of a rate, given the others */
	double changes; /* the mean squared change between the pass's slices */
	bool tells;
};

struct matrix {
	size_t size;
	double at[MOST_TERMS][MOST_TERMS];
};

static double dot(const double *a, const double *b, size_t size)
{
	double sum = 0;
	for (size_t i = 0; i < size; i++)
		sum += a[i] * b[i];
	return sum;
}

/* Keeps the lower triangle only. */
static void add_outer(struct matrix *matrix, const double *terms, double weight)
{
	for (size_t row = 0; row < matrix->size; row++) {
		double factor = weight * terms[row];
		for (size_t column = 0; column <= row; column++)
			matrix->at[row][column] += factor * terms[column];
	}
}

/* Cholesky's, in place, after adding @ridge to the diagonal. */
static void factorize(struct matrix *matrix, double ridge)
{
	for (size_t row = 0; row < matrix->size; row++) {
		double *line = matrix->at[row];
		for (size_t column = 0; column < row; column++)
			line[column] = (line[column] - dot(line, matrix->at[column], column)) /
				       matrix->at[column][column];
		line[row] = sqrt(MAX(line[row] - dot(line, line, row), 0) + ridge);
	}
}

/* Divides by the factor. The product of two such vectors is that through the matrix's inverse. */
static void whiten(const struct matrix *factor, double *terms)
{
	for (size_t row = 0; row < factor->size; row++)
		terms[row] = (terms[row] - dot(factor->at[row], terms, row)) / factor->at[row][row];
}

/* Of the mean of two slices, which may be the same. */
static void terms_of(const struct block *block, const struct signature *signature, size_t one,
		     size_t other, double *terms)
{
	const double *a = block_rates(block, one), *b = block_rates(block, other);
	size_t last = signature->size - 1;
	for (size_t i = 0; i < last; i++)
		terms[i] = (a[i] + b[i]) / 2 - signature->means[i];
	terms[last] = 1;
}

static double median_noise(const struct block *block, const struct block_pass *pass,
			   const struct signature *signature)
{
	struct matrix moments = { signature->size };
	double terms[MOST_TERMS], variances[MOST_TERMS];
	VEC_EACH(slice, &pass->own) {
		terms_of(block, signature, *slice, *slice, terms);
		add_outer(&moments, terms, block->slices[*slice].time / pass->time);
	}
	factorize(&moments, 1e-9);
	size_t rates = signature->size - 1;
	for (size_t i = 0; i < rates; i++) {
		double unit[MOST_TERMS] = { 0 };
		unit[i] = 1;
		whiten(&moments, unit);
		variances[i] = 1 / dot(unit, unit, signature->size);
	}
	sort_values(variances, rates);
	return variances[rates / 2] * (double)pass->own.count /
	       (double)(pass->own.count - signature->size);
}

static void describe(const struct block *block, const struct block_pass *pass,
		     struct signature *signature)
{
	size_t rates = block->anchors + pass->width;
	signature->size = rates + 1;
	VEC_EACH(slice, &pass->own) {
		for (size_t i = 0; i < rates; i++)
			signature->means[i] += block_rates(block, *slice)[i] *
					       block->slices[*slice].time / pass->time;
		signature->changes +=
			block_difference(block_rates(block, *slice),
					 block_rates(block, pass->after[*slice]), rates) /
			(double)pass->own.count;
	}
	if (!pass->width || pass->own.count < signature->size + SPARE_SLICES)
		return;
	signature->noise = median_noise(block, pass, signature);
	signature->tells = signature->noise < MOST_NOISE * signature->changes;
}

/* Beside the steady ones, a slice whose rates change by more would weigh nothing. */
static double weight_of(const struct signature *signature, double unsteadiness)
{
	return unsteadiness < signature->changes / 4
		       ? 1 / (unsteadiness + signature->noise + LEAST_VARIANCE)
		       : 0;
}

/* The variance of a fit's prediction at @terms, which is large outside what it was fitted to. */
static double novelty_of(const struct matrix *factor, const double *terms)
{
	double whitened[MOST_TERMS];
	memcpy(whitened, terms, factor->size * sizeof(*terms));
	whiten(factor, whitened);
	return dot(whitened, whitened, factor->size);
}

static double share_of_model(double changes, double variance)
{
	return changes / (changes + CAUTION * (variance + LEAST_VARIANCE));
}

static void measure_familiarity(const struct block *block, const struct block_pass *pass,
				const struct signature *signature)
{
	struct matrix moments = { signature->size };
	double terms[MOST_TERMS];
	VEC_EACH(slice, &pass->own) {
		size_t after = pass->after[*slice];
		double weight = weight_of(signature, block_difference(block_rates(block, *slice),
								      block_rates(block, after),
								      signature->size - 1));
		terms_of(block, signature, *slice, after, terms);
		if (weight > 0)
			add_outer(&moments, terms, weight);
	}
	factorize(&moments, RIDGE * (double)signature->size);
	VEC_EACH(slice, &pass->own) {
		terms_of(block, signature, *slice, *slice, terms);
		block->familiarity[*slice] = share_of_model(
			signature->changes, signature->noise + novelty_of(&moments, terms));
	}
}

struct tally_error *recurrence_find(struct block *block)
{
	if (block->stride >= MOST_TERMS)
		return NULL;
	TRY_ALLOC(ARENA_NEW(block->arena, block->signatures, block->pass_count) &&
		  ARENA_NEW(block->arena, block->familiarity, block->count));
	for (size_t pass = 0; pass < block->pass_count; pass++) {
		struct signature *signature = &block->signatures[pass];
		describe(block, &block->passes[pass], signature);
		if (signature->tells)
			measure_familiarity(block, &block->passes[pass], signature);
	}
	return NULL;
}

/* The rates of the @target pass as a function of the terms of the @source. */
struct model {
	const struct block *block;
	const struct block_pass *source, *target;
	const struct signature *from;
	const double *rates;	  /* the target's */
	double means[MOST_TERMS]; /* of those */
	struct matrix moments;
	double slopes[MOST_TERMS][MOST_TERMS]; /* event by event */
	double variances[MOST_TERMS];	       /* that the function leaves, of each event */
};

struct observation {
	double terms[MOST_TERMS], rates[MOST_TERMS];
	double weight;
};

/*
 * One of the two passes has @slice itself, and the other has its neighbours. That is as good as
 * having both only if these agree with each other, and with the anchors in between.
 */
static bool observe(const struct model *model, size_t slice, struct observation *seen)
{
	const struct block *block = model->block;
	const struct block_pass *own = &block->passes[block->slices[slice].pass],
				*absent = own == model->source ? model->target : model->source;
	size_t before = absent->before[slice], after = absent->after[slice];
	if ((own != model->source && own != model->target) || before == after)
		return false;
	double unsteadiness =
		block_difference(block_rates(block, before), block_rates(block, after),
				 block->anchors + absent->width) +
		block_difference(block_rates(block, before), block_rates(block, slice),
				 block->anchors);
	seen->weight = weight_of(model->from, unsteadiness);
	if (seen->weight <= 0)
		return false;
	bool of_source = own == model->source;
	terms_of(block, model->from, of_source ? slice : before, of_source ? slice : after,
		 seen->terms);
	size_t width = model->target->width;
	const double *one = &model->rates[(of_source ? before : slice) * width],
		     *other = &model->rates[(of_source ? after : slice) * width];
	for (size_t event = 0; event < width; event++)
		seen->rates[event] = (one[event] + other[event]) / 2 - model->means[event];
	return true;
}

/* The reverse of whiten(), by the factor's transpose: after both, the equations are solved. */
static void substitute_back(const struct matrix *factor, double *terms)
{
	for (size_t row = factor->size; row--;) {
		terms[row] /= factor->at[row][row];
		for (size_t column = 0; column < row; column++)
			terms[column] -= factor->at[row][column] * terms[row];
	}
}

static bool fit(struct model *model)
{
	size_t size = model->from->size, width = model->target->width;
	struct observation seen;
	model->moments.size = size;
	VEC_EACH(slice, &model->target->own)
		for (size_t event = 0; event < width; event++)
			model->means[event] += model->rates[*slice * width + event] *
					       model->block->slices[*slice].time /
					       model->target->time;
	for (size_t slice = 0; slice < model->block->count; slice++) {
		if (!observe(model, slice, &seen))
			continue;
		add_outer(&model->moments, seen.terms, seen.weight);
		for (size_t event = 0; event < width; event++)
			for (size_t i = 0; i < size; i++)
				model->slopes[event][i] +=
					seen.weight * seen.rates[event] * seen.terms[i];
	}
	factorize(&model->moments, RIDGE * (double)size);
	for (size_t event = 0; event < width; event++) {
		whiten(&model->moments, model->slopes[event]);
		substitute_back(&model->moments, model->slopes[event]);
	}

	double weights = 0;
	for (size_t slice = 0; slice < model->block->count; slice++) {
		if (!observe(model, slice, &seen))
			continue;
		weights += seen.weight * seen.weight;
		for (size_t event = 0; event < width; event++) {
			double missed =
				seen.rates[event] - dot(model->slopes[event], seen.terms, size);
			model->variances[event] += missed * missed * seen.weight * seen.weight;
		}
	}
	for (size_t event = 0; event < width && weights > 0; event++)
		model->variances[event] =
			MAX(model->variances[event] / weights, model->from->noise);
	return weights > 0;
}

/* The share of each event's changes that the model's errors leave to be gained. */
static void measure_fitness(const struct model *model, double *fitness)
{
	const struct block_pass *target = model->target;
	for (size_t event = 0; event < target->width; event++) {
		const double *rates = &model->rates[event];
		double squares = 0;
		VEC_EACH(slice, &target->own)
			squares +=
				block_difference(&rates[*slice * target->width],
						 &rates[target->after[*slice] * target->width], 1);
		fitness[event] =
			share_of_model(squares / (double)target->own.count,
				       MAX(model->variances[event] - model->from->noise, 0));
	}
}

/*
 * A gap that is a mixture of known phases gets the model's rate. Bursts of known phases are thus
 * accounted for, and only the target's other ones still stand in for those in the gaps.
 */
static void apply(const struct model *model, const struct refinement *refinement)
{
	const struct block *block = model->block;
	const struct block_pass *target = model->target;
	size_t size = model->from->size, width = target->width;
	double terms[MOST_TERMS], fitness[MOST_TERMS];
	measure_fitness(model, fitness);
	VEC_EACH(slice, &model->source->own) {
		size_t before = target->before[*slice], after = target->after[*slice];
		double late = target->weights[*slice] * block->familiarity[after],
		       early = (1 - target->weights[*slice]) * block->familiarity[before];
		terms_of(block, model->from, *slice, *slice, terms);
		double share =
			share_of_model(model->from->changes,
				       model->from->noise + novelty_of(&model->moments, terms));
		for (size_t event = 0; event < width; event++) {
			double rate = model->means[event] + dot(model->slopes[event], terms, size);
			refinement->changes[*slice * width + event] +=
				fitness[event] *
				(share * (rate - refinement->levels[*slice * width + event]) -
				 early * refinement->bursts[before * width + event] -
				 late * refinement->bursts[after * width + event]);
		}
	}
}

void recurrence_refine(const struct block *block, size_t pass, const double *rates,
		       const struct refinement *refinement)
{
	const struct signature *signatures = block->signatures;
	for (size_t other = 0; signatures && other < block->pass_count; other++) {
		if (other == pass || !signatures[other].tells || !signatures[pass].tells)
			continue;
		struct model model = { block, &block->passes[other], &block->passes[pass],
				       &signatures[other], rates };
		if (fit(&model))
			apply(&model, refinement);
	}
}
