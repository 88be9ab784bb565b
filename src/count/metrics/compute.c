/* The value of a metric, its threshold, and the words for what went wrong. */
#include <float.h>
#include <math.h>

#include "count/metrics/compiler.h"
#include "count/metrics/set.h"

enum {
	MOST_NAMED = 4,
	TEXT_SHOWN = 80,
};

static const char too_large[] = "its value is too large to hold";

static const char *explain_failure(const struct metric_set *set, struct arena *scratch,
				   const struct program_result *outcome)
{
	const struct step *failed = outcome->failed;
	if (failed->operation == OP_NAME)
		return compiler_cause(set->compiler, "%s is not a finite number",
				      set->operands.items[failed->operand].event);
	if (failed->operation == OP_NUMBER)
		return "its formula gives NaN";
	if (!outcome->by_zero)
		return too_large;

	string_vec zeros = { 0 };
	VEC_EACH(operand, &outcome->zeros)
		if (!VEC_PUSH(scratch, &zeros, set->operands.items[*operand].event))
			return NULL;
	const char *text = zeros.count ? text_list(scratch, &zeros, MOST_NAMED)
				       : arena_copy_n(scratch, failed->text, failed->text_length);
	if (text && zeros.count)
		return compiler_cause(set->compiler, "its divisor is 0: %s read 0", text);
	text = text ? text_shorten(scratch, text, TEXT_SHOWN) : NULL;
	return text ? compiler_cause(set->compiler, "the divisor comes to 0 in %s", text) : NULL;
}

static struct reason explain_negative(const struct reading *reading)
{
	return (struct reason){
		reading->value != 0 ? "a difference of estimates came out below 0; the true value "
				      "is probably near 0"
				    : "a difference of estimates came out below 0, and the formula "
				      "raises it to 0",
		"count for longer, or exactly with --passes",
	};
}

static enum threshold_state judge(struct arena *scratch, const struct program *threshold,
				  const struct reading *operands)
{
	struct program_result outcome;
	if (!threshold->count || !program_evaluate(scratch, threshold, operands, &outcome) ||
	    !reading_has_value(&outcome.reading))
		return THRESHOLD_NONE;
	if (outcome.low > 0 || outcome.high < 0)
		return THRESHOLD_ABOVE;
	return outcome.low == outcome.high ? THRESHOLD_BELOW : THRESHOLD_UNSURE;
}

static struct metric_result no_value(enum tally_status status, struct reason reason)
{
	reason.cause = reason.cause ?: "out of memory";
	return (struct metric_result){ reading_missing(status, reason) };
}

struct metric_result metric_compute(const struct metric_set *set, size_t index,
				    const struct reading *operands)
{
	const struct chosen_metric *chosen = &set->chosen.items[index];
	if (chosen->refusal.cause)
		return no_value(TALLY_UNSUPPORTED, chosen->refusal);
	AUTO(arena_free) struct arena scratch = { 0 };
	struct program_result outcome;
	if (!program_evaluate(&scratch, &chosen->value, operands, &outcome))
		return no_value(TALLY_NOT_COUNTED, (struct reason){ 0 });
	if (outcome.failed)
		return no_value(TALLY_NOT_COUNTED,
				(struct reason){ explain_failure(set, &scratch, &outcome) });

	struct metric_result result = { outcome.reading, .negative = outcome.negative };
	struct reading *reading = &result.reading;
	if (!reading_has_value(reading))
		return result;
	result.approximate = chosen->approximation;
	if (result.approximate && reading->status <= TALLY_ESTIMATED) {
		reading->only_approximate = reading_was_counted_throughout(reading);
		reading->status = TALLY_ESTIMATED;
		reading->reason = *chosen->approximation;
	}
	if (result.negative)
		reading->reason = explain_negative(reading);
	reading_scale(reading, chosen->metric->scale);
	if (!(fabsl(reading->value) <= DBL_MAX))
		return no_value(TALLY_NOT_COUNTED, (struct reason){ too_large });
	reading->has_interval &= isfinite(reading->low) && isfinite(reading->high);
	result.threshold = judge(&scratch, &chosen->threshold, operands);
	return result;
}
