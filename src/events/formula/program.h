/* A formula with all that it refers to, as steps that are each done once. */
#pragma once

#include "base/reading.h"
#include "events/formula/formula.h"

struct operand {
	const char *event; /* as -e takes it: "cpu/UOPS_DECODED.DEC0,cmask=1/", "duration_time" */
	const char *pmu;   /* the kind of core to count it on, or NULL for all */
};

struct step {
	enum operation operation; /* OP_NAME stands for an operand; no other takes a name */
	uint32_t inputs[3];	  /* earlier steps */
	uint32_t operand;
	uint16_t text_length;
	const char *text; /* what the formula has for it, not terminated */
	long double number;
};

/* The last step is the result. No two steps have the same operand. */
struct program {
	struct step *steps;
	size_t count;
};

/* NaN stands for no value, here and below. What is too large for a double has none. */
long double operation_apply(enum operation operation, const long double *inputs);

/* Computes the steps from @first on, but for operands, whose @values are there already. */
void program_run(const struct program *program, long double *values, size_t first);

/* A run of a program on readings. */
struct program_result {
	struct reading reading; /* without a cause if the formula itself gave no value */
	double low, high;	/* as far as operands have intervals; may be infinite */
	bool negative;		/* a difference of inexact values took it below 0, or would have */
	const struct step *failed; /* that made no value out of values */
	bool by_zero;		   /* its divisor is 0 */
	index_vec zeros;	   /* operands of that divisor that read 0 */
};

/* @operands is indexed by the steps' operands. False when memory runs out. */
bool program_evaluate(struct arena *scratch, const struct program *program,
		      const struct reading *operands, struct program_result *outcome);

/* Sets @outcome->low and ->high. @values are those of a run on the readings themselves. */
bool program_range(struct arena *scratch, const struct program *program,
		   const struct reading *operands, const long double *values,
		   struct program_result *outcome);
