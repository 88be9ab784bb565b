/* Takes a report to where --format and -o say. */
#pragma once

#include "cli/common/command.h"
#include "host/storage/output.h"
#include "tools/common/membership.h"

#define CLEAR_SCREEN "\033[H\033[2J"

/* A zeroed delivery gives text, and can be freed. */
struct delivery {
	enum format format;
	bool format_chosen;
	const char *path;
	int descriptor; /* in place of the usual one, unless it is 0 */
	bool streams;	/* a file is written as the parts come, and not replaced at the end */
	bool appends;
	bool updates;			 /* the file is an input that is meant to be replaced */
	const struct membership *member; /* whose reports they are, in a job; or NULL */
	bool in_folder;			 /* beside those of the other ranks */
	size_t parts_sent;
	struct output output;
};

/* For the options of REPORT_OPTIONS. @delivery is a struct delivery. */
FALLIBLE delivery_option(void *delivery, const struct option_spec *option, const char *argument);

/* Before the work, so that none is wasted. @fd is where a report goes without -o. */
FALLIBLE delivery_open(struct delivery *delivery, int fd);

/* A whole report, or the last of a stream. Its warnings reach standard error too. */
FALLIBLE delivery_send(struct delivery *delivery, const struct report *report);

/* For layouts that are not made from a report. */
FALLIBLE delivery_compose(struct delivery *delivery, output_composer *compose, void *context);

/* One of a stream of reports with the same columns. With @clear, it replaces the last on screen. */
FALLIBLE delivery_send_part(struct delivery *delivery, const struct report *report, bool clear);

/*
 * Only the warnings, to standard error. If the results went there too, then only when @may_mix, and
 * they are text.
 */
void delivery_warn(const struct delivery *delivery, const struct report *report, bool may_mix);

void delivery_free(struct delivery *delivery);
