/* Intel's formulas spell out all that they are made of, which takes up to tens of kilobytes. */
#include <ctype.h>

#include "events/catalog/reader.h"

enum {
	LONG_FORMULA = 2048,
	SEARCHED_FOR_ONE_READ = 16, /* bytes, in what counts against a source's limit */
};

struct factor {
	const char *name, *formula;
	size_t length;
};

typedef VEC(struct factor) factor_vec;

size_t bracketed_length(const char *text)
{
	const char *at = text;
	for (int depth = 0; *text == '(' && *at; at++)
		if (!(depth += (*at == '(') - (*at == ')')))
			return (size_t)(at + 1 - text);
	return 0;
}

static int by_longest(const void *a, const void *b)
{
	return ORDER_OF(((const struct factor *)b)->length, ((const struct factor *)a)->length);
}

/* The name is the shorter, so @formula has the room. A function's brackets are left alone. */
static void replace(char *formula, const struct factor *factor)
{
	char *to = formula;
	const char *from = formula, *found;
	for (; (found = strstr(from, factor->formula)); from = found + factor->length) {
		bool call = found > formula && isalnum((unsigned char)found[-1]);
		size_t kept = (size_t)(found - from) + (call ? factor->length : 0);
		to = (char *)memmove(to, from, kept) + kept;
		if (!call)
			to += sprintf(to, "(%s)", factor->name);
	}
	memmove(to, from, strlen(from) + 1);
}

struct tally_error *factor_formulas(struct vendor_reader *reader, struct metric *metrics,
				    size_t count)
{
	factor_vec factors = { 0 };
	for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
		struct factor factor = { metric->name, metric->formula, strlen(metric->formula) };
		if (metric->level && bracketed_length(factor.formula) == factor.length &&
		    strlen(factor.name) + sizeof("()") < factor.length)
			TRY_ALLOC(VEC_PUSH(reader->arena, &factors, factor));
	}
	VEC_SORT(&factors, by_longest);
	for (struct metric *metric = metrics; metric < metrics + count; metric++) {
		size_t length = strlen(metric->formula);
		if (length < LONG_FORMULA)
			continue;
		TRY(vendor_reader_spend(reader, length * factors.count / SEARCHED_FOR_ONE_READ));
		char *formula = arena_copy(reader->arena, metric->formula);
		TRY_ALLOC(formula);
		/* Only shorter ones, so that no ring can come of it. */
		VEC_EACH(factor, &factors)
			if (factor->length < length)
				replace(formula, factor);
		metric->formula = formula;
	}
	return NULL;
}
