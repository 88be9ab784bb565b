/* From formulas to programs, for one machine and run. For set.c. */
#pragma once

#include "count/metrics/book.h"
#include "count/metrics/circumstances.h"
#include "events/formula/program.h"

enum {
	PROGRAM_STEPS_MAX = 8192,    /* of a metric, with those that it refers to */
	SET_STEPS_MAX = 1024 * 1024, /* of all that are computed together */
};

/* An event as formulas name it. It becomes an operand of the set when a program needs it. */
struct named_event {
	struct operand operand;
	uint32_t step;
	bool examined;
	bool sibling_allowed_for; /* it counts both threads of a core, and the formula knows */
	struct reason obstacle;	  /* has a cause if its count cannot serve here */
	size_t place;		  /* among the set's operands, from 1 */
};

/* A step of the pool. One that has an @unknown is a number without a value. */
struct pooled {
	struct step step;
	struct named_event *source;
	const struct reason *unknown;
	const struct reason *approximation; /* why what is built on it is only an estimate */
	bool is_latency;		    /* an unknown one, of retirement */
	uint8_t slot_kinds;		    /* that it is the sum of, by their stand-ins */
	uint32_t visit, place;		    /* in the program that is being drawn */
};

/* All metrics of a set share one pool of steps, in which each is translated only once. */
struct compiler {
	struct arena arena;
	const struct book *book;
	const struct circumstances *circumstances;
	struct linker linker;
	struct pooled *pool;
	size_t pool_count, pool_capacity, drawn;
	uint32_t visit;
	struct dictionary sources;	/* of struct named_event */
	struct dictionary translations; /* from a formula and a PMU to its step, plus 1 */
	struct dictionary causes;
};

/* *@root is the result's step in the pool. Branches that constants rule out are not behind it. */
FALLIBLE compiler_translate(struct compiler *compiler, const struct linked_formula *linked,
			    const char *pmu, uint32_t *root);

/* A copy of the text that lasts as long as @compiler, made only once. */
PRINTF_LIKE(2, 3) const char *compiler_cause(struct compiler *compiler, const char *format, ...);
void compiler_free(struct compiler *compiler);
