/* Why counting fails or is noisy on this machine, found by reading and by trying. */
#pragma once

#include "count/counters/survey.h"
#include "host/machine/checkup.h"
#include "report/report.h"

/* A zeroed one can be filled, or freed. */
struct doctor_result {
	struct machine machine;
	struct survey survey;
	struct checkup checkup; /* has the findings */
};

FALLIBLE doctor_examine(struct doctor_result *result);
void doctor_result_free(struct doctor_result *result);

/* Their table, for @format. A profile stores it as JSON. @checkup must outlive @report. */
void doctor_add_findings(struct report *report, const struct checkup *checkup, enum format format);
