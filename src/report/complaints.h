/* Explains values that are not exact: one note for all that have the same status and cause. */
#pragma once

#include "base/reading.h"
#include "report/report.h"

/* Lists of names for a note, which shows the first few and counts the rest. */
void names_add(struct report *report, string_vec *names, const char *name);
const char *names_list(struct report *report, const string_vec *names);

/* As report_note() and report_warn(), with the remedy first and then the format of the text. */
#define REPORT_NOTE(report, remedy, ...)                                                           \
	report_note(report, report_printf(report, __VA_ARGS__), remedy)
#define REPORT_WARN(report, remedy, ...)                                                           \
	report_warn(report, report_printf(report, __VA_ARGS__), remedy)
#define REPORT_TELL(report, warns, remedy, ...)                                                    \
	((warns) ? report_warn : report_note)(report, report_printf(report, __VA_ARGS__), remedy)

typedef VEC(struct complaint) complaint_vec;

/* Where nothing was @asked_for, the note is no warning. */
void complaints_add(struct report *report, complaint_vec *complaints, const char *name,
		    const struct reading *reading, bool asked_for);
void complaints_tell(struct report *report, const complaint_vec *complaints);
