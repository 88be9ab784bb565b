/* Decodes records that come straight from the kernel, as the reader would from a file. */
#pragma once

#include "binary/perfdata/preface.h"
#include "binary/perfdata/reader.h"

/* Makes a recording that has only the events of @preface, for recording_close(). */
FALLIBLE live_open(struct recording *recording, const struct preface *preface);

/* What the visitor is given points into @record, which is aligned to 8 bytes. */
FALLIBLE live_visit(struct recording *recording, const struct perf_event_header *record,
		    const struct record_visitor *visitor);
