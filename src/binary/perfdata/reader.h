/* Reads perf.data, as perf, simpleperf and perftally write it. */
#pragma once

#include "binary/perfdata/recording.h"

struct preface;
struct written_event;

/* @path is "-" for standard input. Damage after the events' descriptions is no error. */
FALLIBLE recording_open(struct recording *recording, const char *path);
void recording_close(struct recording *recording);

/*
 * Every whole record, in the file's order, which is not that of time. May be called again. The
 * first walk can add to the events and files: pipe mode may describe them anywhere.
 */
FALLIBLE recording_walk(struct recording *recording, const struct record_visitor *visitor);

/* Makes a recording that has only the events of @preface, for recording_close(). */
FALLIBLE live_open(struct recording *recording, const struct preface *preface);
FALLIBLE live_add_event(struct recording *recording, const struct written_event *event);

/* For a @record straight from the kernel, aligned to 8 bytes. The visitor is pointed into it. */
FALLIBLE live_visit(struct recording *recording, const struct perf_event_header *record,
		    const struct record_visitor *visitor);
