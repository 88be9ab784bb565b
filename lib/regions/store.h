/*
 * Where regions are added up: memory that all the measured processes share with whoever reports.
 * So a total survives its thread, an exec and a crash. Each record has one writer, and is only ever
 * added, so nothing is locked.
 */
#pragma once

#include "lib/self/span.h"

/* It tells a program where the store of `perftally stat --regions` is. */
#define STORE_VARIABLE "PERFTALLY_REGIONS_STORE"

struct figure {
	struct span sum;
	uint64_t whole_calls, least, most; /* of the calls that were counted throughout */
};

enum record_kind {
	RECORD_REGION,
	RECORD_MISTAKE, /* its text says what went wrong, and .calls how often */
	RECORD_FAILURE, /* the same, and some regions went unmeasured for it */
};

struct record {
	uint64_t previous; /* its offset, or 0 */
	uint64_t calls;
	uint64_t open;	  /* a call has begun, and is not yet in the figures */
	uint64_t unended; /* calls that had to be ended for the program */
	uint32_t kind, text_size;
	int32_t pid, tid;
	char comm[16];
	/* A region has one for each event. Then comes each name on its path, terminated. */
	struct figure figures[];
};

/* A zeroed store can be freed. */
struct store {
	struct store_header *header;
	size_t size;
	size_t event_count;
	int fd; /* if .address is set */
	char address[64];
};

/* For @event_count events, which @events names, to be counted with @flags. */
FALLIBLE store_create(struct store *store, const char *events, size_t event_count, uint64_t flags);

/* The same, for this process and those that it forks: it has no address and no descriptor. */
FALLIBLE store_create_private(struct store *store, size_t event_count);

FALLIBLE store_join(struct store *store, const char *address, const char **events, uint64_t *flags);
void store_free(struct store *store);

/* A record of the calling thread's, or NULL if the store is full, which it remembers. */
struct record *store_add(struct store *store, enum record_kind kind, const char *text,
			 size_t text_size);
void store_fail(struct store *store, const char *cause); /* adds a RECORD_FAILURE */
bool store_overflowed(const struct store *store);

/* A record as it stood at one moment. */
struct entry {
	struct record *record;
	const char *text;
};

typedef VEC(struct entry) entry_vec;

/* Copies the records, oldest first. A program may have written anything over them. */
FALLIBLE store_read(const struct store *store, struct arena *arena, entry_vec *entries,
		    bool *damaged);

/* Sets words of a record, which others may be reading. */
static inline void record_set(uint64_t *words, const void *from, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*words); i++) {
		uint64_t word;
		memcpy(&word, (const char *)from + i * sizeof(word), sizeof(word));
		__atomic_store_n(&words[i], word, __ATOMIC_RELAXED);
	}
}

#define RECORD_SET(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
