/* What the parts of `perftally merge` share. */
#pragma once

#include "tools/merge/merge.h"

/* Only the @top slowest ranks and hosts are shown, or all for 0. */
FALLIBLE merge_add_tables(struct merge_result *result, enum format format, size_t top,
			  struct report *report);
