/* Joins the saved results of ranks, hosts and passes. */
#pragma once

#include "report/report.h"
#include "tools/merge/sums.h"

struct merge_request {
	char *const *operands; /* files and folders, up to a NULL; one at least */
	struct selection_choice choice;
	const char *by; /* the event that says which ranks are slowest; NULL for the wall time */
};

/* A zeroed one can be freed. It must not move. */
struct merge_result {
	struct parts parts;
	string_vec damage;  /* what is wrong with each file that could not be used */
	string_vec foreign; /* files in the folders that are not results */
	struct selection selection;
	total_vec totals;

	const struct total *measure; /* of slowness; NULL if there is none */
	contribution_vec slowest_ranks, slowest_hosts;

	bool incomplete; /* files are damaged, missing, or there twice */
	bool inexact;	 /* beyond what user and system time always are */
};

FALLIBLE merge_run(const struct merge_request *request, struct merge_result *result);
void merge_result_free(struct merge_result *result);

/* Adds notes on the inputs, and on every figure that is not exact. @report borrows from @result. */
void merge_explain(const struct merge_result *result, struct report *report);
