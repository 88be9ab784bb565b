/* What an iteration should count, and how that is told. */
#pragma once

#include "report/report.h"
#include "tools/microbench/builtin.h"

struct expected {
	long double computed; /* or 0 */
	double low, high;     /* @high is 0 if nothing is expected */
};

/* Of the event with this generic name. It and @builtin may be NULL. */
struct expected expected_of(const char *meaning, const struct computed *computed,
			    const struct builtin *builtin);
bool expected_holds(const struct expected *expected, const struct reading *reading);
struct cell cell_expected(struct report *report, const struct expected *expected);

/* A note on why @reading is not exact, unless the report has it. */
void note_reason(struct report *report, const struct reading *reading);
