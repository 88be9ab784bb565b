#include "tools/bench/trials.h"

#include <math.h>

#include "base/text.h"

void trials_free(struct trials *trials)
{
	arena_free(&trials->arena);
}

size_t trials_find_metric(const struct trials *trials, const char *name)
{
	for (size_t i = 0; i < trials->metrics.count; i++)
		if (text_equal_any_case(trials->metrics.items[i].name, name))
			return i;
	return SIZE_MAX;
}

size_t trials_values(const struct trials *trials, size_t contender, size_t metric, double *values)
{
	size_t count = 0;
	VEC_EACH(round, &trials->rounds)
		if (!isnan((*round)[contender].values[metric]))
			values[count++] = (*round)[contender].values[metric];
	return count;
}
