#include "cli/common/metric_request.h"

struct tally_error *metric_request_option(struct metric_request *request, struct arena *arena,
					  const struct option_spec *option, const char *argument)
{
	int id = option->id;
	if (id == OPTION_METRIC_LEVEL)
		TRY(option_number(option, argument, 0, LEVEL_MAX, &request->tree_level));
	if (id == OPTION_METRIC_LEVEL || id == OPTION_METRIC_TREE)
		request->tree_level = request->tree_level ?: 1; /* to perf, 0 is the default */
	else if (id == OPTION_METRIC_FILE)
		TRY_ALLOC(VEC_PUSH(arena, &request->files, argument));
	else if (id == OPTION_METRIC_FORMULA || strchr(argument, '='))
		TRY_ALLOC(VEC_PUSH(arena, &request->formulas, argument));
	else
		TRY_ALLOC(VEC_PUSH(arena, &request->names, argument));
	return NULL;
}
