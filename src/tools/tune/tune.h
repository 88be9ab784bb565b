/* Shows the machine's settings, changes them, and puts them back. */
#pragma once

#include "count/tune/tuner.h"
#include "tools/common/endings.h"

enum tune_action {
	TUNE_STATUS,
	TUNE_SET,
	TUNE_RUN,
	TUNE_RESTORE,
	TUNE_ACTIONS,
};

struct tune_request {
	enum tune_action action;
	char **settings; /* as for tuner_wish(), up to NULL */
	char **command;	 /* to run */
	bool dry_run;
};

struct setting_state {
	const struct setting *setting;
	const char *value; /* or NULL */
	const char *status, *remark;
};

/* A zeroed one can be freed. */
struct tune_result {
	struct tuner tuner;		    /* with the wishes and the journal */
	VEC(struct setting_state) settings; /* for the status */
	struct report report;		    /* has only notes */
	bool has_news;			    /* which may be so after an error too */
};

/* After a run that is not dry, the settings are in force until tuner_finish(). */
FALLIBLE tune_perform(const struct tune_request *request, struct tune_result *result,
		      struct ending *ending);
void tune_result_free(struct tune_result *result);

/* Runs the command of such a run to its end. */
FALLIBLE tune_run_command(const struct tune_request *request, struct ending *ending);

/* In a word or two. The second is NULL for an entry that changes nothing. */
const char *wish_outcome(const struct tuner *tuner, const struct wish *wish);
const char *journal_entry_state(const struct journal_entry *entry, bool dry_run);
bool journal_entry_is_stuck(const struct journal_entry *entry);

/* What was skipped, and which lasting changes are covered. */
void tune_note_wishes(struct report *report, const struct tuner *tuner);

/* Warns of changes that are due, but stay for somebody else's sake. */
void tune_note_waiting(struct report *report, const struct journal *journal);
