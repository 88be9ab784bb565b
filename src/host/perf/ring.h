/* The ring in which the kernel leaves an event's records. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed ring is unmapped. */
struct ring {
	struct perf_event_mmap_page *page;
	size_t size; /* of the records' part */
};

/* @pages is a power of two. False, with errno set, on failure; EPERM is the locked-memory limit. */
bool ring_map(struct ring *ring, int fd, size_t pages);
void ring_unmap(struct ring *ring);

/* Sends the records of @fd to the ring of @owner, an event on the same CPU. */
bool ring_share(int fd, int owner);

/* The number by which records name the event @fd. */
bool ring_event_id(int fd, uint64_t *id);

/* Whether the thread of the event @fd, which has a ring, and all that inherited it have gone. */
bool ring_event_has_ended(int fd);

/* Gives the event @fd a new frequency if it has one, and otherwise a new period. */
bool ring_event_set_pace(int fd, uint64_t pace);

/* Takes the next record, and copies at most @size bytes of it. False when there is none. */
bool ring_next(struct ring *ring, void *record, size_t size);

/* Copies @size bytes from @skipped bytes into the waiting records. False if there are fewer. */
bool ring_peek(const struct ring *ring, size_t skipped, void *bytes, size_t size);

/* The next @size bytes, which are there: in place, or in @scratch if they go round the end. */
const void *ring_view(const struct ring *ring, size_t size, void *scratch);
void ring_drop(struct ring *ring, size_t size); /* gives them back to the kernel */

/* Whether there has been too little room for a record of @size, if none was taken since. */
bool ring_is_full(const struct ring *ring, size_t size);
