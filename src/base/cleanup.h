/* Scope guards and other small language aids. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(release_memory)
#define AUTO_CLOSE AUTO(release_descriptor)

/* Hands a guarded pointer to a new owner. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken_ = (pointer);                                                    \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

static inline void release_memory(void *pointer)
{
	free(*(void **)pointer);
}

static inline void release_descriptor(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int defer_cancellation(void)
{
	int before;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
	return before;
}

static inline void restore_cancellation(const int *before)
{
	pthread_setcancelstate(*before, NULL);
}

/* To the end of the scope. A thread that was cancelled there would leave locks held. */
#define UNCANCELLABLE                                                                              \
	AUTO(restore_cancellation) __attribute__((unused)) int cancellation_ = defer_cancellation()
