/*
 * Regions: the program counts itself, and we plan, run it and report. We open no counter on it,
 * which would take one from it.
 */
#pragma once

#include "tools/stat/result.h"

/* Once the plan is made. Fills @stat->regions and @stat->outcome. */
FALLIBLE stat_run_regions(struct stat_result *stat);
