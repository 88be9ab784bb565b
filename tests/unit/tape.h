/* Recordings made word by word, apart from our writer, so that they can hold anything. */
#pragma once

#include "binary/perfdata/format.h"
#include "binary/perfdata/reader.h"

struct tape {
	uint8_t *bytes;
	size_t size;
	size_t record; /* where the last one starts */
};

#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })
#define PAIR(low, high) ((uint32_t)(low) | (uint64_t)(uint32_t)(high) << 32)

void tape_put(struct tape *tape, const void *bytes, size_t size);

/* In pipe mode. */
struct tape tape_start(void);
void tape_event(struct tape *tape, struct perf_event_attr attr, uint64_t id);

void tape_record(struct tape *tape, uint32_t type, uint16_t misc, const void *body, size_t size);
/* These lengthen the last record. */
void tape_more(struct tape *tape, const void *bytes, size_t size);
void tape_more_text(struct tape *tape, const char *text);

/* A path that has the bytes, until the next call. The second frees the tape. */
const char *tape_path_of(const void *bytes, size_t size);
const char *tape_finish(struct tape *tape);
