/* What a result is worth: every value that is not exact is explained. */
#pragma once

#include "tools/stat/result.h"

/* Adds the exit status and the notes, and the tables of regions. @report borrows from @stat. */
FALLIBLE stat_explain(const struct stat_result *stat, struct report *report);

/* A part of that. None is told twice. */
void stat_note_errata(const struct stat_result *stat, struct report *report);

/*
 * Sets *@inexact if @results, of an interval or the outcome, fall short in a way that the user is
 * warned of. Regions are judged only once they are explained.
 */
FALLIBLE stat_check_exact(const struct stat_result *stat, const struct results *results,
			  bool *inexact);
