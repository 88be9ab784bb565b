/* Tells whether commands really differ from each other, or from saved results. */
#pragma once

#include "tools/bench/request.h"
#include "tools/bench/result.h"
#include "tools/common/endings.h"

enum {
	EXIT_REGRESSION = 1,
	EXIT_INCONCLUSIVE = 2,
	EXIT_COMMAND_FAILED = 3,
};

/* Finds what is wrong with the commands and their parameters, before the machine is tuned. */
FALLIBLE bench_check(const struct bench_request *request);

/*
 * @result comes zeroed, must not move, and borrows from @request. After an error it is still worth
 * showing if it has references.
 */
FALLIBLE bench_run(const struct bench_request *request, struct bench_result *result,
		   struct ending *ending);
void bench_result_free(struct bench_result *result);
