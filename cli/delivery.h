/* Takes a report to where --format and -o say. */
#pragma once

#include "command.h"
#include "host/output.h"
#include "report/report.h"

/* A zeroed delivery gives text, and can be freed. */
struct delivery {
	enum format format;
	const char *path;
	struct output output;
};

/* For the options of REPORT_OPTIONS. @delivery is a struct delivery. */
FALLIBLE delivery_option(void *delivery, const struct option_spec *option, const char *argument);

/* Before the work, so that none is wasted. @fd is where a report goes without -o. */
FALLIBLE delivery_open(struct delivery *delivery, int fd);

FALLIBLE delivery_send(struct delivery *delivery, const struct report *report);
void delivery_free(struct delivery *delivery);
