/* A call tree as a flame graph of a report. */
#pragma once

#include "report/report.h"
#include "sample/hotspots/calltree.h"

/*
 * Of a large tree, only the widest frames are kept. Their names are borrowed from its labels.
 * @worth follows each share, as "estimated".
 */
FALLIBLE flames_add(struct report *report, const struct calltree *tree, const char *title,
		    const char *worth);
