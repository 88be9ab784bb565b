/* Tells the thread that made something from other threads, and from its copy in a forked child. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* It has a page of its own, which a fork leaves zeroed, however the fork is made. */
struct owner {
	uint64_t thread; /* 0 also where the kernel cannot zero the page */
	pid_t pid, tid;
	pthread_mutex_t visitors; /* for other threads to take turns by */
};

/* Never 0 and never used again, unlike a thread's address or id. */
extern __thread uint64_t owner_of_thread __attribute__((tls_model("initial-exec")));

FALLIBLE owner_new(struct owner **owner);
void owner_free(struct owner *owner); /* accepts NULL */

/* Takes no system call, and may be false where owner_is_caller() is true. */
static inline bool owner_is_surely_caller(const struct owner *owner)
{
	return owner->thread == owner_of_thread;
}

static inline bool owner_is_caller(const struct owner *owner)
{
	return owner_is_surely_caller(owner) || (!owner->thread && owner->tid == gettid());
}

static inline bool owner_is_in_process(const struct owner *owner)
{
	return owner->thread || owner->pid == getpid();
}
