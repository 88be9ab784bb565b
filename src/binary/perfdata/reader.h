/* Reads perf.data, as perf, simpleperf and perftally write it. */
#pragma once

#include "binary/perfdata/recording.h"

/* @path is "-" for standard input. Damage after the events' descriptions is no error. */
FALLIBLE recording_open(struct recording *recording, const char *path);
void recording_close(struct recording *recording);

/* Either may be NULL. What they are given is gone afterwards. */
struct record_visitor {
	struct tally_error *(*sample)(void *context, const struct sample *sample);
	struct tally_error *(*change)(void *context, const struct change *change);
	void *context;
};

/*
 * Every whole record, in the file's order, which is not that of time. May be called again. The
 * first walk can add to the events and files: pipe mode may describe them anywhere.
 */
FALLIBLE recording_walk(struct recording *recording, const struct record_visitor *visitor);
