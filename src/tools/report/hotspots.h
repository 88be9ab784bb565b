/* Where a recording's samples fell: what `perftally report` shows, and a profile stores. */
#pragma once

#include "tools/report/view.h"

/*
 * Reads the recording, and fills @view->report. For an export that has only notes, and
 * hotspots_export() writes the stacks. @request must outlive @view, which is to be freed even after
 * a failure.
 */
FALLIBLE hotspots_report(const struct hotspots_request *request, struct hotspots_view *view);

/* An output_composer, for a struct hotspots_view. */
FALLIBLE hotspots_export(void *view, FILE *out);

void hotspots_view_free(struct hotspots_view *view);
