/* Whether this machine's counters tell the truth about the built-in micro-benchmarks. */
#pragma once

#include "tools/common/endings.h"
#include "tools/microbench/expected.h"

enum check_result {
	CHECK_PASSED,
	CHECK_FAILED,
	CHECK_SKIPPED,
	CHECK_RESULTS,
};

struct check {
	enum check_result result;
	int cpu;
	const char *builtin, *event;
	struct reading reading; /* its reason is among the notes */
	struct expected expected;
};

struct self_test {
	VEC(struct check) checks;
	size_t totals[CHECK_RESULTS];
};

/*
 * Each of @stand_ins is "GENERIC=EVENT", and has EVENT checked in place of GENERIC. @notes also
 * holds the memory of the zeroed @test. The status is 1 if a check fails, and 2 if none could be
 * made.
 */
FALLIBLE self_test_run(const string_vec *stand_ins, struct self_test *test, struct report *notes,
		       struct ending *ending);
