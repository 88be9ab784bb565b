/* Where one program spends more than another, from two recordings or from rounds of runs. */
#pragma once

#include "sample/hotspots/diff.h"
#include "tools/bench/schedule.h"
#include "tools/common/endings.h"
#include "tools/report/recorded.h"

struct diff_request {
	const char *operands[SIDES];   /* recordings, or command lines */
	struct recorded_choice choice; /* its event, its search and its window */
	enum diff_by by;

	bool runs_commands; /* the rest is only for that */
	const char *shell;
	uint64_t frequency;	  /* or 0 */
	struct schedule schedule; /* but for its seed */
	bool ignores_failure, shows_output;
};

/* A zeroed one can be freed. It borrows its request. */
struct diff_result {
	const struct diff_request *request;
	struct diff diff;
	struct diff sleeps;	       /* of the time asleep, if .has_sleeps */
	bool has_sleeps;	       /* all recordings have them, and no event was asked for */
	struct recorded firsts[SIDES]; /* of each side, for its event and its notes */
	const struct recorded_event *event; /* that is compared, as the very first has it */
	size_t rounds;			    /* that are complete */
	bool damaged;
	struct ending ending;
	struct report report; /* with the notes so far */
};

/* @result comes zeroed, and is to be freed whatever happens. */
FALLIBLE diff_run(const struct diff_request *request, struct diff_result *result);

/* Ends the report's notes, once it has its tables. */
void diff_explain(struct diff_result *result);

void diff_result_free(struct diff_result *result);
