#include "binary/symbols/spans.h"

#include <sys/param.h>

#include "base/vec.h"

enum {
	DIGIT_BITS = 9,
	DIGITS = 1 << DIGIT_BITS,
};

bool spans_add(struct spans *spans, uint64_t start, uint64_t end, size_t item)
{
	return LARGE_PUSH(spans, (struct span){ start, end, (uint32_t)item });
}

static void sort_by_digit(const struct span *from, struct span *to, size_t count, int shift)
{
	uint32_t places[DIGITS + 1] = { 0 };
	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: it is stable, and several times quicker than qsort() on a large library. */
bool spans_sort(struct spans *spans)
{
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < spans->count; i++) {
		varying |= spans->items[i].start ^ spans->items[0].start;
		sorted &= spans->items[i].start >= spans->items[i - 1].start;
	}
	if (sorted)
		return true;
	struct span *spare = reallocarray(NULL, spans->count, sizeof(*spare));
	if (!spare)
		return false;
	for (int shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		struct span *from = spans->items;
		sort_by_digit(from, spare, spans->count, shift);
		spans->items = spare;
		spare = from;
	}
	free(spare);
	spans->capacity = spans->count;
	return true;
}

/* Both count from 1. */
static uint32_t open_at(const struct spans *spans, uint32_t latest, uint64_t address)
{
	while (latest && spans->items[latest - 1].end <= address)
		latest = spans->items[latest - 1].outer;
	return latest;
}

/* Leaves a search a step or two, where it would miss the cache a dozen times. */
static bool slice(struct spans *spans)
{
	free(TAKE(spans->slices));
	uint64_t base = spans->items->start, extent = spans->items[spans->count - 1].start - base;
	for (spans->slice_bits = 0; extent >> spans->slice_bits > spans->count;)
		spans->slice_bits++;
	spans->slice_count = (extent >> spans->slice_bits) + 1;
	spans->slices = calloc(spans->slice_count + 1, sizeof(*spans->slices));
	if (!spans->slices)
		return false;
	for (size_t i = 0; i < spans->count; i++)
		spans->slices[((spans->items[i].start - base) >> spans->slice_bits) + 1]++;
	for (size_t i = 0; i < spans->slice_count; i++)
		spans->slices[i + 1] += spans->slices[i];
	return true;
}

bool spans_finish(struct spans *spans)
{
	if (!spans_sort(spans))
		return false;
	for (uint32_t i = 0; i < spans->count; i++)
		spans->items[i].outer = open_at(spans, i, spans->items[i].start);
	return !spans->count || slice(spans);
}

static struct span *span_open_at(const struct spans *spans, uint32_t latest, uint64_t address)
{
	uint32_t found = open_at(spans, latest, address);
	return found ? &spans->items[found - 1] : NULL;
}

struct span *spans_find(const struct spans *spans, uint64_t address)
{
	if (!spans->slices || address < spans->items->start)
		return NULL;
	size_t at =
		MIN((address - spans->items->start) >> spans->slice_bits, spans->slice_count - 1);
	size_t low = spans->slices[at], high = spans->slices[at + 1];
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (spans->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return span_open_at(spans, (uint32_t)low, address);
}

struct span *spans_outer(const struct spans *spans, const struct span *inner, uint64_t address)
{
	return span_open_at(spans, inner->outer, address);
}

void spans_free(struct spans *spans)
{
	free(spans->items);
	free(spans->slices);
	*spans = (struct spans){ 0 };
}
