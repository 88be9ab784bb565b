/* Samples a command, running processes or CPUs into a perf.data file. Prints nothing. */
#pragma once

#include "sample/record/outcome.h"

/* An earlier file at .path is replaced only once sampling has begun. */
FALLIBLE record_run(const struct record_request *request, const struct supervisor *supervisor,
		    struct record_outcome *outcome);

/*
 * Whether the events of @request can be sampled; nothing is run. The remedy of an error of
 * TALLY_ERROR_UNSUPPORTED is to ask for something else, and that of any other holds for all
 * callers.
 */
FALLIBLE record_check(const struct record_request *request);
