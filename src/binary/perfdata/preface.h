/* What a recording that is being written says of itself, and how that is laid out. */
#pragma once

#include "binary/perfdata/bytes.h"
#include "binary/perfdata/recording.h"

/* Several need PERF_SAMPLE_IDENTIFIER, and an id each. */
struct written_event {
	struct perf_event_attr attr;
	const char *name;
	VEC(uint64_t) ids;
};

/* A feature that does not follow from the rest of a preface. */
struct written_feature {
	unsigned number;
	const char *bytes;
	size_t size;
};

/* Texts may be NULL. */
struct preface {
	VEC(struct written_event) events;
	const char *architecture, *host, *kernel_release, *cpu_id, *cpu_name;
	string_vec command_line;
	VEC(struct written_feature) features;
	VEC(struct recorded_file) files; /* for their build ids; may grow until the end */
	uint64_t ended;			 /* in nanoseconds since 1970; or 0 */
	int compression;		 /* a zstd level, or 0 */
};

enum {
	PACKED_PIECE = 60 * 1024, /* that is compressed at a time; it fits a record at its worst */
};

/* False if @preface has no such feature. */
bool put_feature(FILE *out, const struct preface *preface, unsigned number);

void put_attr(FILE *out, const struct written_event *event);
void put_ids(FILE *out, const struct written_event *event, size_t count);
