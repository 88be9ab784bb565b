/* How the tables of a profile show figures and places. */
#pragma once

#include "report/readings.h"
#include "tools/profile/stacks.h"

/* For people, of a cell_of_reading(): "12.3 ms" or "45.6%"; and "±1.2 ms", or nothing. */
cell_shower show_amount, show_margin;

/* People see the amount. Machines get the value, "low", "high" and "status". */
#define FIGURE_PARTS                                                                               \
	VALUE_PART(FOR_ALL, .show = show_amount), INTERVAL_PARTS(.lacking = LACKING_NULL),         \
		STATUS_PART(FOR_MACHINES)

/* "function, at file:line"; NULL if there is no function. */
const char *spot_text(struct report *report, const struct spot *spot);
const char *spot_line_text(struct report *report, const struct spot *spot); /* or NULL */
