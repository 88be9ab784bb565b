/*
 * How far a result can move while its operands stay in their intervals.
 *
 * Plain interval arithmetic treats each mention of an operand as a new unknown, and would give
 * a / (a + b) twice the width that it has. So each operand in turn is moved to its ends, and the
 * effects are added up, which holds however the errors correlate. Then all move together, in the
 * directions that lower or raise the result. Plain arithmetic only trims what comes of that, and
 * finds the places where a test, a min() or a max() could turn although no one operand turns it.
 */
#include <math.h>
#include <sys/param.h>

#include "events/formula/program.h"

/* With more operands and bends than this, plain arithmetic does it all, in one pass. */
enum {
	MOVES_MAX = 256,
};

struct range {
	long double low, high;
};

static const struct range anything = { -INFINITY, INFINITY };

struct study {
	const struct program *program;
	const long double *centre;
	bool plain_only;
	long double *moved[2];	/* two runs, to one side each */
	struct range *ranges;	/* of each step */
	long double *corner[2]; /* the operands that lower the result, and those that raise it */
};

static struct range hull(struct range range, long double value)
{
	return isnan(value) ? anything
			    : (struct range){ MIN(range.low, value), MAX(range.high, value) };
}

/* Moves step @index to the @ends, and adds what that does to the steps after it. */
static void move(struct study *study, size_t index, struct range ends)
{
	for (int side = 0; side < 2; side++) {
		memcpy(study->moved[side], study->centre,
		       study->program->count * sizeof(long double));
		long double end = side ? ends.high : ends.low;
		study->moved[side][index] = isfinite(end) ? end : NAN;
		program_run(study->program, study->moved[side], index + 1);
	}
	for (size_t i = index; i < study->program->count; i++) {
		struct range effect = { 0, 0 };
		for (int side = 0; side < 2; side++)
			effect = hull(effect, study->moved[side][i] - study->centre[i]);
		study->ranges[i].low += effect.low;
		study->ranges[i].high += effect.high;
	}
}

static bool has_zero(struct range range)
{
	return range.low <= 0 && range.high >= 0;
}

static bool is_point(struct range range)
{
	return range.low == range.high;
}

/* For operations that have their extremes at the ends of their inputs. */
static struct range at_ends(enum operation operation, struct range a, struct range b)
{
	struct range range = { INFINITY, -INFINITY };
	for (int ends = 0; ends < 4; ends++) {
		long double inputs[3] = { ends & 1 ? a.high : a.low, ends & 2 ? b.high : b.low };
		range = hull(range, operation_apply(operation, inputs));
	}
	return range;
}

/* From 0 if it can be false to 1 if it can be true. */
static struct range truth(struct range range)
{
	return (struct range){ !has_zero(range), range.low != 0 || range.high != 0 };
}

static struct range plain_range(const struct step *step, const struct range *ranges)
{
	struct range a = ranges[step->inputs[0]], b = ranges[step->inputs[1]],
		     c = ranges[step->inputs[2]];
	switch (step->operation) {
	case OP_CHOICE:
		return is_point(truth(a)) ? (has_zero(a) ? c : b) : hull(hull(b, c.low), c.high);
	case OP_NOT:
	case OP_AND:
	case OP_OR:
	case OP_XOR:
		return at_ends(step->operation, truth(a), truth(b));
	case OP_EQUAL:
	case OP_UNEQUAL:
		if (a.low <= b.high && b.low <= a.high && !(is_point(a) && is_point(b)))
			return (struct range){ 0, 1 };
		break;
	case OP_REMAINDER:
		if (!is_point(a) || !is_point(b))
			return anything;
		break;
	case OP_DIVIDE:
	case OP_RATIO:
		if (has_zero(b) && !is_point(b))
			return anything;
		break;
	default:
		break;
	}
	return at_ends(step->operation, a, b);
}

static void move_operands(struct study *study, const struct reading *operands)
{
	size_t last = study->program->count - 1;
	for (size_t i = 0; i <= last; i++) {
		const struct step *step = &study->program->steps[i];
		study->corner[0][i] = study->corner[1][i] = study->centre[i];
		if (step->operation != OP_NAME || isnan(study->centre[i]) ||
		    !operands[step->operand].has_interval)
			continue;
		struct range ends = { operands[step->operand].low, operands[step->operand].high };
		if (study->plain_only) {
			study->ranges[i] = hull(ends, study->centre[i]);
			continue;
		}
		move(study, i, ends);
		bool rises = study->moved[1][last] >= study->moved[0][last];
		study->corner[!rises][i] = ends.low;
		study->corner[rises][i] = ends.high;
	}
	program_run(study->program, study->corner[0], 0);
	program_run(study->program, study->corner[1], 0);
}

static bool is_smooth(enum operation operation)
{
	return operation != OP_NOT && operation < OP_REMAINDER;
}

static bool is_too_intricate(const struct program *program)
{
	size_t moves = 0;
	for (size_t i = 0; i < program->count; i++)
		moves += program->steps[i].operation == OP_NAME ||
			 !is_smooth(program->steps[i].operation);
	return moves > MOVES_MAX;
}

static void settle(struct study *study, size_t index)
{
	const struct step *step = &study->program->steps[index];
	struct range *range = &study->ranges[index];
	long double centre = study->centre[index];
	if (isnan(centre)) {
		*range = anything;
		return;
	}
	if (!operation_arity(step->operation))
		return;
	struct range plain = plain_range(step, study->ranges);
	if (study->plain_only || !isfinite(plain.low) || !isfinite(plain.high)) {
		*range = plain;
		return;
	}
	/* Moving operands does not find what lies behind a jump or a bend. */
	struct range excess = { MIN(plain.low - range->low, 0), MAX(plain.high - range->high, 0) };
	if (!is_smooth(step->operation) && (excess.low < 0 || excess.high > 0))
		move(study, index, (struct range){ centre + excess.low, centre + excess.high });
	*range = hull(hull(*range, study->corner[0][index]), study->corner[1][index]);
	*range = (struct range){ MAX(range->low, plain.low), MIN(range->high, plain.high) };
}

bool program_range(struct arena *scratch, const struct program *program,
		   const struct reading *operands, const long double *values,
		   struct program_result *outcome)
{
	struct study study = { program, values, is_too_intricate(program) };
	for (int side = 0; side < 2; side++)
		if (!ARENA_NEW(scratch, study.moved[side], program->count) ||
		    !ARENA_NEW(scratch, study.corner[side], program->count))
			return false;
	if (!ARENA_NEW(scratch, study.ranges, program->count))
		return false;
	for (size_t i = 0; i < program->count; i++)
		study.ranges[i] = (struct range){ values[i], values[i] };
	move_operands(&study, operands);
	for (size_t i = 0; i < program->count; i++)
		settle(&study, i);
	outcome->low = (double)study.ranges[program->count - 1].low;
	outcome->high = (double)study.ranges[program->count - 1].high;
	return true;
}
