/* What `stat` has counted. */
#pragma once

#include "count/metrics/binding.h"
#include "tools/common/endings.h"
#include "tools/stat/request.h"

/* A zeroed result can be freed. It borrows its request, and must not move. */
struct stat_result {
	struct arena arena;
	const struct stat_request *request;

	/* These are settled before the first interval. */
	struct experiment experiment; /* as it was run */
	const struct supervisor *supervisor;
	struct event_list events;
	struct binding binding; /* of the metrics */
	derivation_vec derivations;
	struct arrangement arrangement;
	struct reason restriction; /* on what this user may count, if there is one */
	bool widened;		   /* some events ignore their ":u" or ":k" */
	size_t anchor;		   /* of a saved plan, among the events; or SIZE_MAX */

	struct outcome outcome;
	struct summary *regions; /* if the command counted itself, in place of the outcome's rows */
	struct ending ending;	 /* the command's, or after an error our own */

	struct stat_state *state; /* private */
};
