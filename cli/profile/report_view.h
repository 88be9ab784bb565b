/* What the reports of a profile's folder share. */
#pragma once

#include "tools/profile/findings.h"

/* A folder with its findings. A zeroed one can be freed. */
struct diagnosis {
	const char *folder, *command;
	struct saved_profile saved;
	lead_vec leads;
};

/* Its texts live as long as @report. */
FALLIBLE diagnosis_make(struct diagnosis *diagnosis, struct report *report, const char *folder);
void diagnosis_free(struct diagnosis *diagnosis);

/* Warns of damaged files and failed runs, and says whether there were such files. */
bool diagnosis_warn(const struct diagnosis *diagnosis, struct report *report);

/* "12.3 ms" or "45.6%"; and "±1.2 ms", or NULL. */
const char *amount_text(struct report *report, const struct reading *reading, const char *unit);
const char *margin_text(struct report *report, const struct reading *reading, const char *unit);

struct cell cell_amount(struct report *report, const struct reading *reading, const char *unit);
struct cell cell_margin(struct report *report, const struct reading *reading, const char *unit);
struct cell cell_status(const struct reading *reading);

/* The value, the ends of its interval and its status, for machines. */
#define FIGURE_COLUMNS(value, prefix)                                                              \
	{ value, FOR_MACHINES }, { prefix "low", FOR_MACHINES }, { prefix "high", FOR_MACHINES },  \
	{                                                                                          \
		prefix "status", FOR_MACHINES                                                      \
	}
#define FIGURE_CELLS 4
void cells_of_figure(struct cell cells[static FIGURE_CELLS], const struct reading *reading);

/* "function, at file:line"; NULL if there is no function. */
const char *spot_text(struct report *report, const struct spot *spot);
const char *spot_line_text(struct report *report, const struct spot *spot); /* or NULL */

/* The parts that only a page has room for. */
FALLIBLE profile_page_add(struct report *report, const struct saved_profile *saved);
