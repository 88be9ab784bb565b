/* What `tune` and `bench --tune` share. */
#pragma once

#include "count/tune/tuner.h"
#include "report/report.h"

/* Ends a run that has given @error, or NULL. What is not put back is told in either case. */
FALLIBLE tune_finish(struct tuner *tuner, struct tally_error *error);

/* Each setting's value, and what @journal says of it. */
void tune_report_status(struct report *report, const struct journal *journal);

/* What became of each wish; and the files, which people see only in a dry run. */
void tune_report_wishes(struct report *report, const struct tuner *tuner);

/* Only the notes: what was skipped, and which lasting changes are covered. */
void tune_note_wishes(struct report *report, const struct tuner *tuner);

/* What a restore has put back, or in a dry run would. */
void tune_report_restore(struct report *report, const struct journal *journal, bool dry_run);

/* Warns of changes that are due, but stay for somebody else's sake. */
void tune_note_waiting(struct report *report, const struct journal *journal);
