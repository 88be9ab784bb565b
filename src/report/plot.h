/* Pictures of numbers. Only HTML shows them; the tables beside them say the same. */
#pragma once

#include "report/report.h"

enum plot_kind {
	PLOT_INTERVALS,	   /* each series is an estimate with its interval, in percent around 0 */
	PLOT_DISTRIBUTION, /* of each series' values */
	PLOT_OVER_TIME,	   /* each series' values against its times */
	PLOT_TIMELINE,	   /* the same as steps up from 0, each lasting until its time */
};

struct plot_series {
	const char *label;
	enum tone tone;		    /* of an interval; other series get a colour by their place */
	double estimate, low, high; /* NaN for none */
	double margin;		    /* shaded on both sides of 0 */
	const double *values, *times;
	size_t count;
};

struct plot {
	enum plot_kind kind;
	const char *title, *unit;
	const char *across;   /* what the times are; NULL for seconds */
	size_t tables_before; /* a timeline stands among the tables; others come last */
	VEC(struct plot_series) series;
};

/* Series may be given the result even if it is NULL. What they refer to is borrowed. */
struct plot *report_plot(struct report *report, enum plot_kind kind, const char *title,
			 const char *unit);
void report_series(struct report *report, struct plot *plot, struct plot_series series);

void render_plot(const struct plot *plot, FILE *out);
