/* Writes a report in any format. */
#pragma once

#include "report/report.h"

bool format_from_name(const char *name, enum format *format);

/* Fails now if rendering in @format is bound to. */
FALLIBLE format_prepare(enum format format);

FALLIBLE report_render(const struct report *report, struct style style, FILE *out);

/* Only the warnings, as text. */
void report_render_warnings(const struct report *report, struct style style, FILE *out);
