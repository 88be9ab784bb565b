/* The parts of `perftally record` that other commands use too. */
#pragma once

#include "cli/common/command.h"
#include "report/report.h"
#include "sample/record/record.h"

/* What --call-graph and -j take. */
FALLIBLE record_parse_stacks(const char *text, struct sampling *sampling);
FALLIBLE record_parse_branches(const char *text, struct sampling *sampling);

/* How the process is to end after record_run() gave @error, which may be NULL. */
struct ending record_ending(const struct record_outcome *outcome, const struct tally_error *error);

/* The choices and the warnings. @outcome must outlive @report. */
void record_add_notes(struct report *report, const struct record_outcome *outcome);
void record_summarise(struct report *report, const struct record_request *request,
		      const struct record_outcome *outcome);
