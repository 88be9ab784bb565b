/* Writes perf.data. Whatever has been flushed can be read, even if no more follows. */
#pragma once

#include "base/memstream.h"
#include "binary/perfdata/preface.h"
#include "host/storage/output.h"

/* A zeroed writer can be freed. It must not move, and its preface must outlive it. */
struct writer {
	const struct preface *preface;
	struct output output;
	bool streams; /* in the form for pipes, which is never gone back into */
	struct zstd_stream *packer;
	struct memstream pending; /* records that have yet to be flushed */
	uint64_t size;		  /* of what has been */
};

/*
 * The file is replaced at the first flush, by one that only its owner can read. A pipe, a device or
 * "-", which is standard output, gets the stream form.
 */
FALLIBLE writer_open(struct writer *writer, const char *path, const struct preface *preface);
void writer_free(struct writer *writer);

/* These only gather. Running out of memory is told by the next flush. */
void writer_add_record(struct writer *writer, const struct perf_event_header *record);
void writer_add_mark(struct writer *writer, uint32_t type); /* a record that is all header */
/* A map, a name, a note or a loss. It goes by the first event's sample_type. */
void writer_add_change(struct writer *writer, const struct change *change);

FALLIBLE writer_flush(struct writer *writer);
FALLIBLE writer_finish(struct writer *writer); /* flushes too */
