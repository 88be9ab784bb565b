/*
 * The quickest read of a set: while its values are just the counts of one lane, less a constant
 * each, and nothing has been lost. A read that gives false has to be made in full.
 */
#pragma once

#include <sys/param.h>

#include "lib/self/reader.h"

/* What a read needs on one kind of core. */
struct shortcut_kind {
	direct_page *leader;
	/* For each event, from the last to the first: its page here, then those of other kinds. */
	direct_page **pages;
	const uint64_t *lost;
};

/* A zeroed shortcut is closed. */
struct shortcut {
	/* The number of events while that way is open; otherwise 0. */
	size_t by_kernel, on_one_kind, on_any_kind;
	const struct group *lane; /* NULL if the set's values never are so simple */
	struct shortcut_kind *kinds;
	size_t kind_count;
	struct direct_guard *guard;
	uint64_t *zeros; /* for each event: the count at which its value is 0 */
	uint64_t missed; /* the most time that the lane had been without counters as it opened */
	int fd;
};

/* It lives as long as @reader. */
FALLIBLE shortcut_prepare(struct shortcut *shortcut, struct thread_reader *reader);

/* For a span that has begun at @start, whose counts it adds to .zeros. Needs a .lane. */
void shortcut_open(struct shortcut *shortcut, const struct thread_reader *reader,
		   const struct tally *start);

static inline void shortcut_close(struct shortcut *shortcut)
{
	shortcut->by_kernel = shortcut->on_one_kind = shortcut->on_any_kind = 0;
}

/* With the overhead taken off, a count can come out a little below zero. */
ALWAYS_INLINE uint64_t shortcut_value(uint64_t count, uint64_t zero)
{
	return (uint64_t)MAX((int64_t)(count - zero), 0);
}

/* How much more time the lane is known to have missed since the shortcut opened. */
ALWAYS_INLINE int64_t shortcut_loss(const struct shortcut *shortcut,
				    const struct shortcut_kind *kind, uint64_t enabled,
				    uint64_t running)
{
	return (int64_t)(enabled - running + __atomic_load_n(kind->lost, __ATOMIC_RELAXED) -
			 shortcut->missed);
}

ALWAYS_INLINE bool shortcut_read_by_kernel(const struct shortcut *shortcut, uint64_t *values)
{
	struct group_counts group;
	size_t count = shortcut->by_kernel, size = group_counts_size(count);
	if (!count || host_perf_read(shortcut->fd, &group, size) != (ssize_t)size ||
	    shortcut_loss(shortcut, shortcut->kinds, group.enabled, group.running))
		return false;
	for (const uint64_t *zeros = shortcut->zeros; count--;)
		values[count] = shortcut_value(group.counts[count], zeros[count]);
	return true;
}

/*
 * These two are for the counted thread, while their way is open. The leader comes last, so that its
 * times show any loss up to then.
 */
ALWAYS_INLINE bool shortcut_read_on_one_kind(const struct shortcut *shortcut, uint64_t *values)
{
	direct_page *const *page = shortcut->kinds->pages;
	const uint64_t *zeros = shortcut->zeros;
	size_t i = shortcut->on_one_kind;
	struct direct_sample sample;
	direct_fence();
	do {
		if (!direct_read(*page++, direct_unguarded, NULL, NULL, &sample))
			return false;
		values[i - 1] = shortcut_value(sample.count, zeros[i - 1]);
	} while (--i);
	return !shortcut_loss(shortcut, shortcut->kinds, sample.enabled, sample.running);
}

ALWAYS_INLINE bool shortcut_read_on_any_kind(const struct shortcut *shortcut, size_t kind_count,
					     uint64_t *values)
{
	/* As long on every kind of core, so that one measure of the overhead serves for all. */
	size_t active = 0;
	for (size_t k = 1; k < kind_count; k++)
		active |= -(size_t) !!shortcut->kinds[k].leader->index & k;
	const struct shortcut_kind *kind = &shortcut->kinds[MIN(active, kind_count - 1)];

	/* While this page stays as it is, the thread has not moved, and the others do too. */
	uint32_t sequence = direct_sequence(kind->leader);
	direct_page *const *page = kind->pages;
	struct direct_guard *guard = shortcut->guard;
	size_t i = shortcut->on_any_kind;
	struct direct_sample sample;
	direct_fence();
	do {
		if (!direct_read(*page, direct_guarded, guard, NULL, &sample))
			return false;
		for (size_t k = 1; k < kind_count; k++)
			sample.count += (uint64_t)page[k]->offset;
		values[i - 1] = shortcut_value(sample.count, shortcut->zeros[i - 1]);
		page += kind_count;
	} while (--i);
	page -= kind_count;
	for (size_t k = 1; k < kind_count; k++)
		sample.running += page[k]->time_running;
	return direct_is_unchanged(*page, sequence) &&
	       shortcut_loss(shortcut, kind, sample.enabled, sample.running) <= 0;
}
