#include "events/formula/program.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>

static bool is_true(long double value)
{
	return value != 0 && !isnan(value);
}

/* Of the whole parts, as in perf. */
static long double remainder_of(long double a, long double b)
{
	if (fabsl(a) >= 0x1p63L || fabsl(b) >= 0x1p63L || fabsl(b) < 1)
		return NAN;
	return (long double)((int64_t)a % (int64_t)b);
}

static long double apply_to_values(enum operation operation, long double a, long double b)
{
	switch (operation) {
	case OP_NEGATE:
		return 0 - a;
	case OP_NOT:
		return a == 0;
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE:
		return b != 0 ? a / b : NAN;
	case OP_RATIO:
		return b != 0 ? a / b : 0;
	case OP_REMAINDER:
		return remainder_of(a, b);
	case OP_MIN:
		return MIN(a, b);
	case OP_MAX:
		return MAX(a, b);
	case OP_LESS:
		return a < b;
	case OP_AT_MOST:
		return a <= b;
	case OP_GREATER:
		return a > b;
	case OP_AT_LEAST:
		return a >= b;
	case OP_EQUAL:
		return a == b;
	case OP_UNEQUAL:
		return a != b;
	case OP_AND:
		return a != 0 && b != 0;
	case OP_OR:
		return a != 0 || b != 0;
	case OP_XOR:
		return (a != 0) != (b != 0);
	default:
		return NAN;
	}
}

long double operation_apply(enum operation operation, const long double *inputs)
{
	long double a = inputs[0], b = operation_arity(operation) > 1 ? inputs[1] : 0;
	if (operation == OP_CHOICE)
		return isnan(a) ? NAN : inputs[a != 0 ? 1 : 2];
	/* One side can settle these, whatever the other is. */
	if (operation == OP_AND && (a == 0 || b == 0))
		return 0;
	if (operation == OP_OR && (is_true(a) || is_true(b)))
		return 1;
	if (isnan(a) || isnan(b))
		return NAN;
	long double value = apply_to_values(operation, a, b);
	/* Adding 0 turns -0 into 0. */
	return fabsl(value) <= DBL_MAX ? value + 0 : NAN;
}

void program_run(const struct program *program, long double *values, size_t first)
{
	for (size_t i = first; i < program->count; i++) {
		const struct step *step = &program->steps[i];
		if (step->operation == OP_NUMBER) {
			values[i] = step->number;
		} else if (step->operation != OP_NAME) {
			long double inputs[] = { values[step->inputs[0]], values[step->inputs[1]],
						 values[step->inputs[2]] };
			values[i] = operation_apply(step->operation, inputs);
		}
	}
}

struct evaluation {
	const struct program *program;
	const struct reading *operands;
	long double *values;
};

/* A branch that was not taken has no say in the result, nor has a gap that did not matter. */
static bool has_say(const struct evaluation *run, size_t index, unsigned input)
{
	const struct step *step = &run->program->steps[index];
	long double condition = run->values[step->inputs[0]];
	if (step->operation == OP_CHOICE && input)
		return !isnan(condition) && (condition != 0) == (input == 1);
	return isnan(run->values[index]) || !isnan(run->values[step->inputs[input]]);
}

/* Marks step @root and the steps that have a say in it. */
static bool *steps_behind(struct arena *scratch, const struct evaluation *run, size_t root)
{
	bool *behind;
	if (!ARENA_NEW(scratch, behind, run->program->count))
		return NULL;
	behind[root] = true;
	for (size_t i = root + 1; i--;) {
		const struct step *step = &run->program->steps[i];
		for (unsigned input = 0; behind[i] && input < operation_arity(step->operation);
		     input++)
			behind[step->inputs[input]] |= has_say(run, i, input);
	}
	return behind;
}

/* The worst status and the least coverage. It has an interval if all that are not exact do. */
static struct reading worth_of(const struct evaluation *run, const bool *used)
{
	struct reading worth = reading_exact(0);
	for (size_t i = 0; i < run->program->count; i++)
		if (used[i] && run->program->steps[i].operation == OP_NAME)
			worth = reading_combine(&worth,
						&run->operands[run->program->steps[i].operand]);
	return worth;
}

/* The first step without a value is where the trouble began. */
static bool find_failure(struct arena *scratch, const struct evaluation *run, const bool *used,
			 struct program_result *outcome)
{
	const struct step *steps = run->program->steps;
	size_t first = 0;
	while (!used[first] || !isnan(run->values[first]))
		first++;
	const struct step *failed = outcome->failed = &steps[first];
	long double divisor = run->values[failed->inputs[1]];
	outcome->by_zero = (failed->operation == OP_DIVIDE && divisor == 0) ||
			   (failed->operation == OP_REMAINDER && fabsl(divisor) < 1);
	if (!outcome->by_zero)
		return true;
	const bool *in_divisor = steps_behind(scratch, run, failed->inputs[1]);
	for (size_t i = 0; in_divisor && i < first; i++)
		if (in_divisor[i] && steps[i].operation == OP_NAME && run->values[i] == 0 &&
		    !VEC_PUSH(scratch, &outcome->zeros, steps[i].operand))
			return false;
	return in_divisor;
}

/* Follows differences that came out below 0, through what keeps their sign or raises them to 0. */
static bool find_negative(struct arena *scratch, const struct evaluation *run, bool *negative)
{
	struct {
		bool inexact, negative;
	} * marks;
	if (!ARENA_NEW(scratch, marks, run->program->count))
		return false;
	for (size_t i = 0; i < run->program->count; i++) {
		const struct step *step = &run->program->steps[i];
		if (step->operation == OP_NAME)
			marks[i].inexact = run->operands[step->operand].status != TALLY_EXACT &&
					   run->operands[step->operand].status != TALLY_SIMULATED;
		bool is_test = step->operation == OP_NOT ||
			       (step->operation >= OP_LESS && step->operation <= OP_XOR);
		for (unsigned input = step->operation == OP_CHOICE;
		     !is_test && input < operation_arity(step->operation); input++) {
			if (!has_say(run, i, input))
				continue;
			marks[i].inexact |= marks[step->inputs[input]].inexact;
			marks[i].negative |= marks[step->inputs[input]].negative;
		}
		if (step->operation == OP_SUBTRACT)
			marks[i].negative |= marks[i].inexact && run->values[i] < 0;
		marks[i].negative &= run->values[i] <= 0;
	}
	*negative = marks[run->program->count - 1].negative;
	return true;
}

bool program_evaluate(struct arena *scratch, const struct program *program,
		      const struct reading *operands, struct program_result *outcome)
{
	struct evaluation run = { program, operands };
	if (!ARENA_NEW(scratch, run.values, program->count))
		return false;
	bool any_interval = false;
	for (size_t i = 0; i < program->count; i++) {
		if (program->steps[i].operation != OP_NAME)
			continue;
		const struct reading *operand = &operands[program->steps[i].operand];
		run.values[i] = reading_has_value(operand) && isfinite(operand->value)
					? operand->value
					: NAN;
		any_interval |= operand->has_interval;
	}
	program_run(program, run.values, 0);
	const bool *used = steps_behind(scratch, &run, program->count - 1);
	if (!used)
		return false;

	long double value = run.values[program->count - 1];
	*outcome = (struct program_result){ worth_of(&run, used), (double)value, (double)value };
	struct reading *reading = &outcome->reading;
	if (!reading_has_value(reading)) {
		*reading = reading_missing(reading->status, reading->reason);
		return true;
	}
	if (isnan(value)) {
		*reading = reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
		return find_failure(scratch, &run, used, outcome);
	}
	if (any_interval && !program_range(scratch, program, operands, run.values, outcome))
		return false;
	reading->value = value;
	reading->has_interval &= isfinite(outcome->low) && isfinite(outcome->high);
	reading->low = reading->has_interval ? outcome->low : 0;
	reading->high = reading->has_interval ? outcome->high : 0;
	return reading->status == TALLY_EXACT || find_negative(scratch, &run, &outcome->negative);
}
