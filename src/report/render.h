/* Writes a report in any format. */
#pragma once

#include "report/report.h"

bool format_from_name(const char *name, enum format *format);

/* Fails now if rendering in @format is bound to. */
FALLIBLE format_prepare(enum format format);

FALLIBLE report_render(const struct report *report, struct style style, FILE *out);

struct rendering {
	const struct report *report;
	struct style style;
	const char *before; /* is written first; may be NULL */
};

/* The same as an output_composer, for a struct rendering. */
FALLIBLE rendering_compose(void *context, FILE *out);

/* Only the warnings, as text. */
void report_render_warnings(const struct report *report, struct style style, FILE *out);
