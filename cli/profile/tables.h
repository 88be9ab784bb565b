/* The tables of `perftally profile`. Each diagnosis must outlive @report. */
#pragma once

#include "tools/profile/diagnosis.h"

/*
 * report.c: the findings, the chief counts and the steps that were not done. For FORMAT_HTML it is
 * the whole page, with the tree, the timeline, flame graphs, loops and annotated source.
 */
FALLIBLE profile_report(const struct diagnosis *diagnosis, enum format format,
			struct report *report);

/* page.c: the parts that only a page has room for. */
FALLIBLE profile_add_page(const struct saved_profile *saved, struct report *report);

/* compare.c: before and after, side by side. */
FALLIBLE profile_compare(const struct diagnosis sides[2], struct report *report);
