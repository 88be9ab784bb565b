/* Where the cycles go, as measured here. saved.h takes them from a file; tables.h reports. */
#pragma once

#include "tools/topdown/result.h"

/*
 * Runs stat_run() once, or for each step of a drill, and leaves the breakdowns judged. @topdown
 * comes zeroed, and is to be freed whatever happens. After an error, it is still worth showing if
 * it has breakdowns. If only a plan is asked for, that is in its counts.
 */
FALLIBLE topdown_run(const struct topdown_request *request, struct topdown_result *topdown);

/* Makes only the tree: of the CPU that @model names, or with NULL of this machine. */
FALLIBLE topdown_list(const struct topdown_request *request, const char *model,
		      struct topdown_result *topdown);

void topdown_result_free(struct topdown_result *topdown);
