/* Where one program spends more than another, from two recordings or from rounds of runs. */
#pragma once

#include "tools/diff/result.h"

/* @result comes zeroed, and is to be freed whatever happens. */
FALLIBLE diff_run(const struct diff_request *request, struct diff_result *result);
