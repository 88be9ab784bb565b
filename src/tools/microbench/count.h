/* Counts an iteration of a micro-benchmark, as a longer run less a shorter. */
#pragma once

#include "tools/bench/instruments.h"
#include "tools/microbench/expected.h"
#include "tools/microbench/program.h"

struct microbench_request {
	const struct builtin *builtin; /* or else */
	const char *program;	       /* that is built already, or else */
	struct recipe recipe;	       /* whose memory, unless it is 0, goes for all three */

	string_vec events; /* lists of them; none for the usual ones */
	int cpu;
	bool simulates;
	uint64_t iterations; /* of the longer run; 0 for as many as take @duration */
	uint64_t duration, rounds;
	/* Where nothing can be counted, or the memory not sized, run nothing and say why. */
	bool may_skip;
};

/* For each innermost iteration. */
struct iteration_count {
	const char *name, *unit;
	struct reading reading;
	struct expected expected;
	bool miscounts; /* these are instructions, and not as many as were computed */
};

/* A zeroed one can be freed. */
struct microbench_result {
	struct arena arena;
	struct instruments instruments;	    /* from which the counts borrow texts */
	struct loop_program program;	    /* whose command is the launcher's */
	VEC(struct iteration_count) counts; /* of the events, and then what time and IPC there is */
	uint64_t shorter, longer, rounds;
	struct computed computed;
};

/* Moves @launcher to the request's CPU. */
FALLIBLE microbench_count(const struct microbench_request *request, struct launcher *launcher,
			  struct microbench_result *result);
void microbench_result_free(struct microbench_result *result);

/* Writes the C program of a recipe or a built-in. @origin is as for microbench_write_program(). */
FALLIBLE microbench_write(const struct microbench_request *request, char *const *origin, FILE *out);
