/* What `perftally annotate` adds to a report. */
#pragma once

#include "cli/common/recorded.h"
#include "sample/loops/listing.h"

struct annotate_request {
	size_t event;
	string_vec names; /* of functions; none for the hottest */
	size_t most;	  /* of the hottest, or of those that a name matches; 0 for all */
	bool unfolded;
	bool no_source, no_disassembly;
};

/* The report borrows from @recorded and @sources. */
FALLIBLE annotate_report(struct report *report, struct recorded *recorded, struct sources *sources,
			 const struct annotate_request *request);

/* For annotate_report(): the tables of one function. */
struct annotation {
	struct report *report;
	const struct annotate_request *request;
	const struct site *site;
	const char *name;
	struct reading share; /* of the event's samples */
	struct whole whole;   /* its own samples */
	struct listing listing;
};

void annotation_show(const struct annotation *annotation);
void annotation_export(const struct annotation *annotation, struct table *functions,
		       struct table *lines, struct table *instructions);

/* The tables that annotation_export() fills. */
void annotation_tables(struct report *report, struct table **functions, struct table **lines,
		       struct table **instructions);
