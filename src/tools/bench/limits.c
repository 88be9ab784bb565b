#include "tools/bench/limits.h"

#include <math.h>

/* By the name that @text has before @end; also as that was typed, where ":u" had to be added. */
static struct tally_error *find_metric(struct trials *trials, const char *text, const char *end,
				       size_t *index)
{
	string_vec names = { 0 };
	const char *name = arena_copy_n(&trials->arena, text, (size_t)(end - text));
	TRY_ALLOC(name);
	*index = trials_find_metric(trials, name);
	for (size_t i = 0; *index == SIZE_MAX && i < trials->metrics.count; i++) {
		const struct measure *metric = &trials->metrics.items[i];
		if (text_equal_any_case(metric->aliases[0], name) ||
		    text_equal_any_case(metric->aliases[1], name))
			*index = i;
		TRY_ALLOC(VEC_PUSH(&trials->arena, &names, metric->name));
	}
	if (*index != SIZE_MAX)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID, "'%.80s' is not measured here", name),
			    "the metrics are %s; -e adds others",
			    text_list(&trials->arena, &names, 20) ?: "few");
}

/* "[METRIC=]P%" */
static struct tally_error *take_limit(struct trials *trials, const char *text,
				      struct measure **metric, double *percent)
{
	const char *equals = strrchr(text, '='), *number = equals ? equals + 1 : text;
	char *end;
	*percent = strtod(number, &end);
	if (end == number || !text_equal(end + (*end == ' '), "%") || !(*percent >= 0) ||
	    !isfinite(*percent))
		return BENCH_MISUSE(
			"'%.80s' is no limit: write a percentage, as in 1%% or instructions=0.1%%",
			text);
	size_t index = trials->primary;
	if (equals)
		TRY(find_metric(trials, text, equals, &index));
	*metric = &trials->metrics.items[index];
	return NULL;
}

static struct tally_error *take_direction(struct trials *trials, const char *text)
{
	const char *equals = strrchr(text, '=');
	if (!equals || (!text_equal(equals, "=higher") && !text_equal(equals, "=lower")))
		return BENCH_MISUSE("--better takes METRIC=higher or METRIC=lower, not '%.80s'",
				    text);
	size_t index;
	TRY(find_metric(trials, text, equals, &index));
	trials->metrics.items[index].direction =
		text_equal(equals, "=higher") ? DIRECTION_HIGHER : DIRECTION_LOWER;
	return NULL;
}

struct tally_error *limits_set(const struct bench_request *request, struct trials *trials)
{
	struct measure *metric = trials->metrics.items;
	double percent;
	if (request->primary)
		TRY(find_metric(trials, request->primary, strchr(request->primary, 0),
				&trials->primary));
	if (request->gates.count && trials->contenders.count < 2 && !request->baseline)
		return BENCH_MISUSE("--fail-above needs something to compare with: "
				    "a second command, or --baseline");
	VEC_EACH(text, &request->directions)
		TRY(take_direction(trials, *text));
	VEC_EACH(text, &request->gates) {
		TRY(take_limit(trials, *text, &metric, &percent));
		if (metric->direction == DIRECTION_UNKNOWN)
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "a gate on %.80s needs to know which way is better",
					  metric->name),
				"add --better %.80s=higher, or =lower", metric->name);
		metric->gated = true;
		metric->gate = percent;
		/* What fails a gate must not be called equivalent. */
		metric->margin = percent < metric->margin ? percent : metric->margin;
	}
	VEC_EACH(text, &request->margins) {
		TRY(take_limit(trials, *text, &metric, &percent));
		metric->margin = percent;
	}
	return NULL;
}
