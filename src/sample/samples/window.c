#include "sample/samples/window.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/perfdata/reader.h"
#include "host/sched.h"

static const char forms[] = "times from its start, as in 2s- or 100ms-1.5s, or 10%-50%";

struct extent {
	const struct recording *recording;
	struct time_span span;
};

static struct tally_error *widen(void *context, const struct sample *sample)
{
	struct extent *extent = context;
	const char *name = extent->recording->events.items[sample->event].name;
	struct time_span span = time_span_of(sample, wall_part_named(name));
	if (sample->time) {
		extent->span.from = MIN(extent->span.from, span.from);
		extent->span.to = MAX(extent->span.to, span.to);
	}
	return NULL;
}

static uint64_t rounded(long double time)
{
	return time < (long double)NEVER ? (uint64_t)(time + 0.5L) : NEVER;
}

/* Digits and a point, without all else that strtod() would take. */
static bool take_number(const char **text, long double *number)
{
	char digits[40], *end;
	size_t length = strspn(*text, "0123456789.");
	if (!length || length >= sizeof(digits))
		return false;
	*(char *)mempcpy(digits, *text, length) = '\0';
	*text += length;
	*number = strtold(digits, &end);
	return !*end;
}

static bool take_word(const char **text, const char *word)
{
	const char *rest = text_after(*text, word);
	*text = rest ?: *text;
	return rest;
}

/* A number with its unit, as nanoseconds from the start. */
static bool take_offset(const char **text, uint64_t length, long double *offset)
{
	static const struct {
		char name[4];
		uint64_t size;
	} units[] = { { "ns", 1 },
		      { "us", MICROSECOND },
		      { "ms", MILLISECOND },
		      { "s", SECOND },
		      { "m", 60 * SECOND } };
	if (!take_number(text, offset))
		return false;
	if (take_word(text, "%")) {
		bool fits = *offset <= 100;
		*offset *= (long double)length / 100;
		return fits;
	}
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (take_word(text, units[i].name)) {
			*offset *= (long double)units[i].size;
			return true;
		}
	return *offset == 0;
}

static bool take_relative(const char **text, struct time_span recorded, struct time_span *span)
{
	uint64_t length = recorded.to - recorded.from;
	long double from = 0, to = (long double)NEVER, slice = 1;
	if (**text != '-' && !take_offset(text, length, &from))
		return false;
	if (take_word(text, "-")) {
		if (!strchr(", ", **text) && !take_offset(text, length, &to))
			return false;
	} else if ((*text)[-1] == '%' && (!take_word(text, "/") || take_number(text, &slice)) &&
		   slice >= 1) {
		to = from * slice;
		from = to - from;
	} else {
		return false;
	}
	*span = (struct time_span){ time_after(recorded.from, rounded(from)),
				    time_after(recorded.from, rounded(to)) };
	return from < to;
}

static bool take_absolute(const char **text, struct time_span *span)
{
	long double from = 0, to = (long double)NEVER;
	if (**text != ',' && !take_number(text, &from))
		return false;
	if (!take_word(text, ",") || (!strchr(" ", **text) && !take_number(text, &to)))
		return false;
	*span = (struct time_span){ rounded(from * SECOND), time_after(rounded(to * SECOND), 1) };
	return from <= to;
}

static int by_start(const void *left, const void *right)
{
	const struct time_span *a = left, *b = right;
	return ORDER_OF(a->from, b->from);
}

static void join_spans(struct time_window *window)
{
	struct time_span *spans = window->spans.items;
	size_t kept = 0;
	VEC_SORT(&window->spans, by_start);
	VEC_EACH(span, &window->spans)
		if (kept && span->from <= spans[kept - 1].to)
			spans[kept - 1].to = MAX(spans[kept - 1].to, span->to);
		else
			spans[kept++] = *span;
	window->spans.count = kept;
}

/* Adds the ranges in @text, cut to what is recorded. */
static struct tally_error *take_spans(struct time_window *window, struct arena *arena,
				      const char *text)
{
	struct time_span recorded = window->recorded, span;
	bool absolute = !text[strspn(text, "0123456789., ")];
	const char *rest = text;
	do {
		if (!(absolute ? take_absolute(&rest, &span)
			       : take_relative(&rest, recorded, &span)) ||
		    !strchr(absolute ? " " : ", ", *rest))
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "'%.60s' is no range of time", text),
				"%s", forms);
		span = (struct time_span){ MAX(span.from, recorded.from),
					   MIN(span.to, recorded.to) };
		TRY_ALLOC(span.from >= span.to || VEC_PUSH(arena, &window->spans, span));
	} while (*(rest += strspn(rest, absolute ? " " : ", ")));
	return NULL;
}

/* Whether "1s-50%" or "50%-1s" is in order depends on the length, so both extremes are tried. */
struct tally_error *time_window_check(const char *text)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct tally_error *error =
		take_spans(&(struct time_window){ { 0, NEVER / 2 } }, &scratch, text);
	if (!error)
		return NULL;
	tally_error_free(error);
	return take_spans(&(struct time_window){ { 0, 1 } }, &scratch, text);
}

struct tally_error *time_window_read(struct time_window *window, struct recording *recording,
				     const char *text)
{
	struct extent extent = { recording, { NEVER, 0 } };
	TRY(recording_walk(recording, &(struct record_visitor){ widen, .context = &extent }));
	if (!extent.span.to)
		return error_new(TALLY_ERROR_INVALID,
				 "--time needs samples with times, and the recording has none");
	struct time_span recorded = window->recorded = extent.span;
	TRY(take_spans(window, &recording->arena, text));
	join_spans(window);
	if (window->spans.count)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "'%.60s' is outside the recording, which lasts %.3f s from "
				      "%.6f on its clock",
				      text, (double)(recorded.to - recorded.from) / SECOND,
				      (double)recorded.from / SECOND),
			    "%s", forms);
}

uint64_t time_window_overlap(const struct time_window *window, struct time_span span)
{
	uint64_t overlap = 0;
	VEC_EACH(each, &window->spans) {
		uint64_t from = MAX(each->from, span.from), to = MIN(each->to, span.to);
		overlap += from < to ? to - from : 0;
	}
	return overlap;
}
