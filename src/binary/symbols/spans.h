/* Ranges of addresses that may nest or overlap, for finding those that hold an address. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
	uint64_t start, end;
	uint32_t item;	/* the owner's */
	uint32_t outer; /* 1 + the index of the latest span that is still open at start, or 0 */
};

/* A zeroed one is empty. Add all, finish, and then find. */
struct spans {
	struct span *items;
	size_t count, capacity;
	/* For each equal slice of their addresses, how many spans start before it. */
	uint32_t *slices;
	size_t slice_count;
	unsigned slice_bits;
};

/* These give false when memory runs out. Spans with the same start keep their order. */
bool spans_add(struct spans *spans, uint64_t start, uint64_t end, size_t item);
bool spans_sort(struct spans *spans);
bool spans_finish(struct spans *spans); /* sorts too */

/* The last span that holds @address, or NULL; and the one before @inner that does. */
struct span *spans_find(const struct spans *spans, uint64_t address);
struct span *spans_outer(const struct spans *spans, const struct span *inner, uint64_t address);

void spans_free(struct spans *spans);
