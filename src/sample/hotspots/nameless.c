#include "sample/hotspots/nameless.h"

static int most_first(const void *left, const void *right)
{
	const struct nameless *a = left, *b = right;
	return ORDER_OF(b->samples, a->samples)
		       ?: strcmp(module_path(a->module), module_path(b->module));
}

struct tally_error *nameless_find(const struct sample_sums *sums, const struct whole *wholes,
				  const index_vec *events, struct arena *arena,
				  nameless_vec *modules)
{
	struct {
		double own, below;
	} * samples;
	AUTO(lookup_free) struct lookup known = { 0 };
	uint32_t *indexes; /* of each function's module, or NO_INDEX if it has a name */
	double *scales;
	TRY_ALLOC(ARENA_NEW(arena, indexes, sums->functions.count));
	for (size_t i = 0; i < sums->functions.count; i++) {
		const struct function *function = &sums->functions.items[i];
		indexes[i] = NO_INDEX;
		if (!module_problem(function->module) || function->named)
			continue;
		TRY_ALLOC(lookup_number(&known, (uintptr_t)function->module, 0, &indexes[i]));
		if (indexes[i] == modules->count)
			TRY_ALLOC(VEC_PUSH(arena, modules, (struct nameless){ function->module }));
	}
	if (!modules->count)
		return NULL;
	TRY_ALLOC(ARENA_NEW(arena, samples, sums->stacks.count) &&
		  ARENA_NEW(arena, scales, sums->recording.events.count));
	VEC_EACH(event, events)
		scales[*event] =
			(double)wholes[*event].samples / (double)(wholes[*event].period ?: 1);
	VEC_EACH(bucket, &sums->buckets)
		samples[bucket->stack].own += scales[bucket->event] * (double)bucket->period;
	for (size_t i = sums->stacks.count; i--;) {
		const struct stack *stack = &sums->stacks.items[i];
		uint32_t index = indexes[sums->places.items[stack->place].function];
		if (stack->caller != NO_INDEX)
			samples[stack->caller].below += samples[i].own + samples[i].below;
		if (index != NO_INDEX) {
			modules->items[index].samples += samples[i].own;
			modules->items[index].calls += samples[i].below;
		}
	}
	VEC_SORT(modules, most_first);
	return NULL;
}
