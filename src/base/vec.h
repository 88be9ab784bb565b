/* Growing arrays in an arena. A zeroed one is empty. Growth moves the items. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

typedef VEC(const char *) string_vec;
typedef VEC(size_t) index_vec;
typedef VEC(int) int_vec;

/* Appends the value; false when memory runs out. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
	(vec_make_room(arena, &(vec)->items, (vec)->count, &(vec)->capacity,                       \
		       sizeof(__typeof__(*(vec)->items))) &&                                       \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

#define VEC_EACH(item, vec)                                                                        \
	for (__typeof__(*(vec)->items) *item = (vec)->items;                                       \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Appends the items of @more; false when memory runs out. */
#define VEC_APPEND(arena, vec, more)                                                               \
	({                                                                                         \
		bool whole_ = true;                                                                \
		VEC_EACH(item_, more)                                                              \
			whole_ = whole_ && VEC_PUSH(arena, vec, *item_);                           \
		whole_;                                                                            \
	})

/* Whether an item is == @value. */
#define VEC_HAS(vec, value)                                                                        \
	({                                                                                         \
		bool has_ = false;                                                                 \
		VEC_EACH(item_, vec)                                                               \
			has_ |= *item_ == (value);                                                 \
		has_;                                                                              \
	})

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

#define VEC_SORT(vec, compare)                                                                     \
	((vec)->count                                                                              \
		 ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)   \
		 : (void)0)

/* -1, 0 or 1, for comparison functions. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

bool vec_make_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size);

/*
 * As VEC_PUSH, for the arrays that reach millions: an arena would keep every outgrown copy, and
 * touch the unused half. The owner frees the items.
 */
#define LARGE_PUSH(vec, ...)                                                                       \
	(((vec)->count < (vec)->capacity ||                                                        \
	  large_grow(&(vec)->items, &(vec)->capacity, sizeof(*(vec)->items))) &&                   \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Doubles the room, as long as 32 bits can number the items. */
bool large_grow(void *items, size_t *capacity, size_t size);
