/* What there is to say of a comparison, beside its figures. */
#pragma once

#include "tools/bench/result.h"

void bench_notes(struct bench_result *result);
