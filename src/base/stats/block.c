#include "base/stats/block.h"

#include <math.h>
#include <sys/param.h>

double block_difference(const double *a, const double *b, size_t count)
{
	double squares = 0;
	for (size_t i = 0; i < count; i++)
		squares += (a[i] - b[i]) * (a[i] - b[i]);
	return count ? squares / (double)count : 0;
}

double block_weight(const struct block *block, const struct block_pass *pass, const double *scale,
		    size_t slice)
{
	size_t before = pass->before[slice], after = pass->after[slice];
	if (before == after || scale[after] <= scale[before])
		return 0.5;
	/* A neighbour in which the program hardly ran says little of its rate. */
	double enough = block->slices[slice].time;
	double early = (scale[after] - scale[slice]) * MIN(block->slices[before].time, enough),
	       late = (scale[slice] - scale[before]) * MIN(block->slices[after].time, enough);
	return late / (early + late);
}

/* Turns a @column's counts in @slices into rates, and gives their unit. */
static double normalize(struct block *block, const index_vec *slices, double time, size_t column)
{
	double squares = 0;
	VEC_EACH(slice, slices) {
		double count = block->rates[*slice * block->stride + column];
		squares += count * count / block->slices[*slice].time;
	}
	double unit = squares > 0 ? sqrt(squares / time) : 0;
	VEC_EACH(slice, slices)
		if (unit > 0)
			block->rates[*slice * block->stride + column] /=
				unit * block->slices[*slice].time;
	return unit;
}

static void find_neighbours(const struct block *block, struct block_pass *pass,
			    const double *middles)
{
	const size_t *own = pass->own.items, count = pass->own.count;
	for (size_t slice = 0, earlier = 0; count && slice < block->count; slice++) {
		size_t later = earlier + (earlier < count && own[earlier] == slice);
		size_t nearest_later = later < count ? later : count - 1;
		pass->before[slice] = own[earlier ? earlier - 1 : nearest_later];
		pass->after[slice] = later < count ? own[later] : pass->before[slice];
		pass->weights[slice] = block_weight(block, pass, middles, slice);
		earlier = later;
	}
}

struct tally_error *block_open(struct block *block, struct arena *arena,
			       const struct slice_log *log, size_t count)
{
	const struct slice_layout *layout = &log->layout;
	index_vec all = { 0 };
	double *middles;
	*block = (struct block){ .arena = arena,
				 .slices = log->slices.items,
				 .count = count,
				 .anchors = layout->anchors,
				 .pass_count = layout->passes,
				 .stride = layout->anchors + log->widest };
	TRY_ALLOC(ARENA_NEW(arena, block->passes, layout->passes) &&
		  ARENA_NEW(arena, middles, count) &&
		  ARENA_NEW(arena, block->rates, count * block->stride));
	for (size_t i = 0; i < count * block->stride; i++)
		block->rates[i] = log->counts.items[i];
	for (size_t slice = 0; slice < count; slice++) {
		struct block_pass *pass = &block->passes[block->slices[slice].pass];
		TRY_ALLOC(VEC_PUSH(arena, &pass->own, slice) && VEC_PUSH(arena, &all, slice));
		pass->time += block->slices[slice].time;
		middles[slice] = block->time + block->slices[slice].time / 2;
		block->time += block->slices[slice].time;
		double work =
			layout->knows_work ? block->rates[slice * block->stride + layout->work] : 0;
		pass->work += work;
		block->work += work;
	}
	for (size_t anchor = 0; anchor < layout->anchors; anchor++)
		normalize(block, &all, block->time, anchor);
	for (size_t number = 0; number < layout->passes; number++) {
		struct block_pass *pass = &block->passes[number];
		pass->width = layout->widths[number];
		TRY_ALLOC(ARENA_NEW(arena, pass->units, pass->width) &&
			  ARENA_NEW(arena, pass->weights, count) &&
			  ARENA_NEW(arena, pass->before, count) &&
			  ARENA_NEW(arena, pass->after, count));
		for (size_t event = 0; event < pass->width; event++)
			pass->units[event] =
				normalize(block, &pass->own, pass->time, layout->anchors + event);
		find_neighbours(block, pass, middles);
	}
	return NULL;
}
