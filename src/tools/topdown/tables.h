/* The reports of `topdown`. A profile reads their JSON. */
#pragma once

#include "tools/topdown/view.h"

/* The final report of topdown_run(), or its plan. @report borrows from @topdown. */
FALLIBLE topdown_report(const struct topdown_result *topdown, struct topdown_view options,
			struct report *report);

/* For the experiment's on_interval. It may set @topdown->inexact. */
FALLIBLE topdown_report_interval(struct topdown_result *topdown, const struct results *interval,
				 struct topdown_view options, struct report *report);

/* For breakdowns from elsewhere. */
FALLIBLE view_start(struct view *view);
FALLIBLE view_add(struct view *view, const struct breakdown *breakdown);
