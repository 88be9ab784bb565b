/*
 * Libraries that are loaded on first use, so that a run which does not need one does not pay for
 * it. With BIND_LIBRARIES, for static builds, they are linked instead.
 */
#pragma once

#include "base/error.h"

struct library {
	const char *file, *package;
	const char *needed_for;
	const char *const *symbols; /* ends with NULL */
};

/* Fills @functions, a struct of one pointer for each symbol. @handle is for library_close(). */
FALLIBLE library_open(const struct library *library, void *functions, void **handle);
void library_close(void *handle);

#define LIBRARY_POINTER_(name) __typeof__(name) *(name);
#define LIBRARY_NAME_(name) #name,
#define LIBRARY_ADDRESS_(name) name,

/*
 * Defines `struct prefix`, with a pointer for each function in the X-macro @EACH and a `handle`,
 * and prefix_bind(), which fills one.
 */
#ifdef BIND_LIBRARIES
#define LIBRARY_BIND_(prefix, EACH, ...)                                                           \
	*functions = (struct prefix){ EACH(LIBRARY_ADDRESS_) NULL };                               \
	return NULL;
#else
#define LIBRARY_BIND_(prefix, EACH, ...)                                                           \
	static const char *const symbols[] = { EACH(LIBRARY_NAME_) NULL };                         \
	static const struct library library = { __VA_ARGS__, symbols };                            \
	return library_open(&library, functions, &functions->handle);
#endif

#define LIBRARY_DEFINE(prefix, EACH, ...)                                                          \
	LIBRARY_DECLARE(prefix, EACH);                                                             \
	LIBRARY_DEFINE_BIND(prefix, EACH, __VA_ARGS__)

/* Its two halves, for a struct that a header must have. */
#define LIBRARY_DECLARE(prefix, EACH)                                                              \
	struct prefix {                                                                            \
		EACH(LIBRARY_POINTER_)                                                             \
		void *handle;                                                                      \
	}
#define LIBRARY_DEFINE_BIND(prefix, EACH, file, package, needed_for)                               \
	static struct tally_error *prefix##_bind(struct prefix *functions)                         \
	{                                                                                          \
		LIBRARY_BIND_(prefix, EACH, file, package, needed_for)                             \
	}
