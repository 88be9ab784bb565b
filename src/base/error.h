/* Errors that carry a cause and a remedy. */
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"
#include "perftally.h"

#define FALLIBLE TALLY_MUST_CHECK struct tally_error *
#define NEVER_NULL __attribute__((returns_nonnull))

/* Returns the error of @call, if it gives one. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct tally_error *error_ = (call);                                               \
		if (error_)                                                                        \
			return error_;                                                             \
	} while (0)

/* Returns the out-of-memory error when @allocation is NULL or false. */
#define TRY_ALLOC(allocation)                                                                      \
	do {                                                                                       \
		if (!(allocation))                                                                 \
			return error_no_memory();                                                  \
	} while (0)

NEVER_NULL FALLIBLE error_no_memory(void);
NEVER_NULL PRINTF_LIKE(2, 3) FALLIBLE
	error_new(enum tally_error_code code, const char *format, ...);

/* The cause is the formatted text, a colon, and what @number means. */
NEVER_NULL PRINTF_LIKE(2, 3) FALLIBLE error_system(int number, const char *format, ...);

/* Sets the remedy of @error, and returns it. */
NEVER_NULL PRINTF_LIKE(2, 3) FALLIBLE
	error_advise(struct tally_error *error, const char *format, ...);

/* Replaces the cause of @error, and returns it. The arguments may refer to the old cause. */
NEVER_NULL PRINTF_LIKE(2, 3) FALLIBLE
	error_reword(struct tally_error *error, const char *format, ...);

/* Adds the part of @text around @fault to the cause, with a caret under it. Returns @error. */
NEVER_NULL FALLIBLE error_point_at(struct tally_error *error, const char *text, const char *fault,
				   size_t fault_length);

/* The analyzer ignores NEVER_NULL, and would follow paths on which making an error succeeds. */
#if defined(__clang_analyzer__) && !defined(ERROR_DEFINITIONS)
static inline struct tally_error *error_assumed(struct tally_error *error)
{
	if (!error)
		__builtin_unreachable();
	return error;
}
#define error_no_memory() error_assumed(error_no_memory())
#define error_new(...) error_assumed(error_new(__VA_ARGS__))
#define error_system(...) error_assumed(error_system(__VA_ARGS__))
#define error_advise(...) error_assumed(error_advise(__VA_ARGS__))
#define error_reword(...) error_assumed(error_reword(__VA_ARGS__))
#define error_point_at(...) error_assumed(error_point_at(__VA_ARGS__))
#endif

/*
 * For a search that goes on after its failures: frees @error, which may be NULL, and gives NULL.
 * But a lack of memory must not pass for a missing file or name, so that gives error_no_memory().
 */
FALLIBLE error_ignore_unless_memory(struct tally_error *error);
bool error_is_memory(const struct tally_error *error);

/* The first of two errors, either of which may be NULL. The other is freed. */
FALLIBLE error_first(struct tally_error *first, struct tally_error *second);
