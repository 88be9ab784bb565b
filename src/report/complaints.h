/* Explains values that are not exact: one note for all that have the same status and cause. */
#pragma once

#include "base/reading.h"
#include "report/report.h"

/* Lists of names for a note, which shows the first few and counts the rest. */
void names_add(struct report *report, string_vec *names, const char *name);
const char *names_list(struct report *report, const string_vec *names);

typedef VEC(struct complaint) complaint_vec;

/* Where nothing was @asked_for, the note is no warning. */
void complaints_add(struct report *report, complaint_vec *complaints, const char *name,
		    const struct reading *reading, bool asked_for);
void complaints_tell(struct report *report, const complaint_vec *complaints);

/* What show_coverage() shows. */
struct cell cell_coverage(struct report *report, const struct reading *reading);
