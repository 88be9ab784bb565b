#include "cli/common/metric_request.h"

struct tally_error *metric_request_option(struct metric_request *request, struct arena *arena,
					  const struct option_spec *option, const char *argument)
{
	switch (option->id) {
	case OPTION_METRIC_TREE:
		request->tree_level = request->tree_level ?: 1;
		return NULL;
	case OPTION_METRIC_LEVEL:
		/* To perf, 0 is the default. */
		TRY(option_number(option, argument, 0, LEVEL_MAX, &request->tree_level));
		request->tree_level = request->tree_level ?: 1;
		return NULL;
	case OPTION_METRIC_FILE:
		TRY_ALLOC(VEC_PUSH(arena, &request->files, argument));
		return NULL;
	default:
		TRY_ALLOC(VEC_PUSH(arena,
				   option->id == OPTION_METRIC_FORMULA || strchr(argument, '=')
					   ? &request->formulas
					   : &request->names,
				   argument));
		return NULL;
	}
}
