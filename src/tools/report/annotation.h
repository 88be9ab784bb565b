/* One function's samples by line and by instruction, and their tables for machines. */
#pragma once

#include "report/report.h"
#include "sample/hotspots/share.h"
#include "sample/loops/listing.h"

struct annotation {
	const struct site *site;
	const char *name;
	struct reading share; /* of the event's samples */
	struct whole whole;   /* its own samples */
	struct listing listing;
};

/* Of the function's own samples. */
double annotation_percent(const struct annotation *annotation, struct weight weight);

void annotations_export(struct report *report, const struct annotation *annotations, size_t count);
