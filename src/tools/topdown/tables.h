/* The reports of `topdown`. A profile reads their JSON. */
#pragma once

#include "tools/topdown/result.h"

struct topdown_view {
	enum format format;
	bool show_all; /* also the nodes under parents that are below their thresholds */
};

/* The final report of topdown_run(), or its plan. @report borrows from @result. */
FALLIBLE topdown_report(const struct topdown_result *result, struct topdown_view view,
			struct report *report);
