/* The events and metrics of perf's later versions, where they differ from those of `stat`. */
#pragma once

#include "cli/common/counting.h"

/* Changes the request of @counting, which may then borrow @book. That comes zeroed. */
FALLIBLE perf_choose_defaults(struct counting *counting, struct book *book);
bool perf_default_goes_with(const struct metric *metric, const struct event *event);
