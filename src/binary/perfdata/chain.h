/*
 * How a call chain ends. The kernel's say nothing of that. One that perftally has unwound is
 * followed by as many PERF_CONTEXT_USER markers as its stack_end says, which perf skips.
 */
#pragma once

#include "binary/perfdata/recording.h"

/* Recordings keep these numbers. */
enum stack_end {
	STACK_UNTOLD,
	STACK_WHOLE,	      /* at the start of its thread or coroutine */
	STACK_WITHOUT_TABLES, /* in code that has no frame pointer either */
	STACK_OUT_OF_REACH,   /* of the copy, in a frame without a frame pointer */
	STACK_TOO_DEEP,
	STACK_ASTRAY, /* as on another stack, or where a table is wrong: no option would help */
	STACK_ENDS,
};

static inline bool chain_is_marker(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Where the marker of user mode is in the sample's chain; or the chain's length. */
static inline size_t chain_user_marker(const struct sample *sample)
{
	size_t at = 0;
	while (at < sample->chain_length && sample->chain[at] != (uint64_t)PERF_CONTEXT_USER)
		at++;
	return at;
}

/* Marks the @end of a @chain of that @length, and gives its new one. */
static inline size_t chain_close(uint64_t *chain, size_t length, enum stack_end end)
{
	for (unsigned i = 0; i < end; i++)
		chain[length++] = (uint64_t)PERF_CONTEXT_USER;
	return length;
}

static inline enum stack_end chain_end(const struct sample *sample)
{
	size_t length = sample->chain_length;
	while (length && sample->chain[length - 1] == (uint64_t)PERF_CONTEXT_USER)
		length--;
	size_t markers = sample->chain_length - length;
	return markers && markers < STACK_ENDS && chain_user_marker(sample) < length
		       ? (enum stack_end)markers
		       : STACK_UNTOLD;
}
