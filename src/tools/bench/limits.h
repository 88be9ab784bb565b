/* Which metric decides, which way is better, and the user's margins and gates. */
#pragma once

#include "tools/bench/request.h"
#include "tools/bench/trials.h"

FALLIBLE limits_set(const struct bench_request *request, struct trials *trials);
