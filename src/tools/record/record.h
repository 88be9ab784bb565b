/* The workflow of `perftally record`, and the summary that it gives and a profile stores. */
#pragma once

#include "sample/record/record.h"
#include "tools/common/endings.h"
#include "tools/common/membership.h"

/* A zeroed one can be freed. */
struct record_result {
	struct record_outcome outcome;
	struct report summary;
	struct ending ending; /* is set after an error too */
};

/* Of the ranks of a node that ask for all its CPUs, only the first gets them. */
FALLIBLE record_execute(struct record_request request, const struct membership *member,
			struct record_result *result);
void record_result_free(struct record_result *result);

/* @outcome must outlive @report. */
void record_summarise(struct report *report, const struct record_request *request,
		      const struct record_outcome *outcome);
