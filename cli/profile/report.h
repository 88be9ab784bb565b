/* What a folder of results says. Only its files are read, so it may come from another machine. */
#pragma once

#include "report/report.h"

/*
 * Each fills an empty @report. It fails if @folder holds no profile at all, or one of a newer
 * format. A damaged file is left out with a warning, and sets *@damaged: exit with 1 then.
 *
 * The findings are best if the counts include voluntary-switches and major-faults beside stat's
 * defaults, and if all stacks are folded with --sort function,line, which gives the calling lines.
 */

/*
 * The findings, the chief counts and the steps that were not done. For FORMAT_HTML it is the whole
 * page, with the tree, the timeline, flame graphs, loops and annotated source.
 */
FALLIBLE profile_report(const char *folder, enum format format, struct report *report,
			bool *damaged);

/* Two folders side by side. */
FALLIBLE profile_compare(const char *before, const char *after, struct report *report,
			 bool *damaged);
