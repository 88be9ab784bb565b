/* Writes perf.data. Whatever has been flushed can be read, even if no more follows. */
#pragma once

#include <stdio.h>

#include "host/output.h"
#include "perfdata/reader.h"

/* Several need PERF_SAMPLE_IDENTIFIER, and an id each. */
struct written_event {
	struct perf_event_attr attr;
	const char *name;
	VEC(uint64_t) ids;
};

/* A section of the header that the writer does not make by itself. */
struct written_feature {
	unsigned number;
	const char *bytes;
	size_t size;
};

/* What a recording says of itself. Texts may be NULL. It must outlive its writer. */
struct preface {
	VEC(struct written_event) events;
	const char *architecture, *host, *kernel_release, *cpu_id, *cpu_name;
	string_vec command_line;
	VEC(struct written_feature) features;
	VEC(struct recorded_file) files; /* for their build ids; may grow until the end */
	int compression;		 /* a zstd level, or 0 */
};

/* A zeroed writer can be freed. It must not move. */
struct writer {
	const struct preface *preface;
	struct output output;
	bool streams; /* in the form for pipes, which is never gone back into */
	struct packer *packer;

	FILE *pending; /* records that have yet to be flushed */
	char *pending_bytes;
	size_t pending_size;
	uint64_t data_start, size; /* in the file */
};

/*
 * The file is replaced at the first flush, by one that only its owner can read. A pipe, a device or
 * "-", which is standard output, gets the stream form.
 */
FALLIBLE writer_open(struct writer *writer, const char *path, const struct preface *preface);
void writer_free(struct writer *writer);

/* These only gather. Running out of memory is told by the next flush. */
void writer_add_record(struct writer *writer, const struct perf_event_header *record);
/* Maps, names, execs, forks, exits and losses. They go by the first event's sample_type. */
void writer_add_change(struct writer *writer, const struct change *change);
/* With those of identifier, ip, tid, time, cpu, period and chain that its event has. */
void writer_add_sample(struct writer *writer, const struct sample *sample);

FALLIBLE writer_flush(struct writer *writer);
FALLIBLE writer_finish(struct writer *writer); /* flushes too */
