/*
 * The three forms of `perf stat`, column for column: its text, -x and -j. They have no place for a
 * status, so the percentage is the verified coverage, and only an exact value shows 100.
 */
#pragma once

#include "host/storage/output.h"

output_composer perf_compose; /* of a struct showing */
