/* A recording's samples on source lines and instructions, which a profile stores too. */
#pragma once

#include "tools/report/annotation.h"
#include "tools/report/recorded.h"

enum {
	USUAL_ANNOTATED = 3,
};

struct annotate_request {
	struct recorded_choice from;
	string_vec names;   /* of functions; none for the hottest */
	uint64_t most;	    /* of the hottest, or of those that a name matches; 0 for all */
	string_vec folders; /* where source files are looked for first */
	bool unfolded;
	bool no_source; /* so nothing is said of sources that are missing */
};

/* A zeroed one can be freed. */
struct annotations {
	struct report report; /* with the notes, and the tables for machines */
	struct recorded recorded;
	struct sources sources;
	VEC(struct annotation) all;
};

/* Reads the recording, and fills @result, which is to be freed even after a failure. */
FALLIBLE annotations_report(const struct annotate_request *request, struct annotations *result);
void annotations_free(struct annotations *result);
