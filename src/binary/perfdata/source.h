/* What the reader's parts share. */
#pragma once

#include "base/lookup.h"
#include "binary/perfdata/cursor.h"
#include "binary/perfdata/format.h"
#include "binary/perfdata/input.h"
#include "binary/perfdata/recording.h"

enum {
	MOST_EVENTS = UINT16_MAX,
	LARGEST_RECORD = UINT16_MAX,
};

struct recording_source {
	struct input input;
	struct perfdata_section first_records, records;
	struct lookup events_by_id;
	uint64_t walked;  /* records so far in the walk at hand */
	uint64_t studied; /* records whose descriptions have been taken in */

	/* Of all events together. */
	bool untimed, trailers_differ;

	VEC(struct sample_count) counts; /* of the sample at hand */

	/* simpleperf's */
	struct lookup files_by_id;
	uint8_t *pieces; /* of a record that was too long for one */
	size_t pieces_size;
};

struct record {
	uint32_t type;
	uint16_t misc;
	struct cursor body; /* a sample's is aligned to 8 bytes */
};

/* header.c */
FALLIBLE header_read(struct recording *recording);
FALLIBLE header_add_event(struct recording *recording, struct cursor attr, struct cursor ids);
FALLIBLE header_name_event(struct recording *recording, size_t event, const char *name);

/* features.c. What is corrupt leaves the cursor overrun. */
bool feature_is_used(uint64_t feature);
FALLIBLE feature_read(struct recording *recording, uint64_t feature, struct cursor *bytes);
FALLIBLE feature_read_record(struct recording *recording, struct record *record);

/* simpleperf.c, likewise */
FALLIBLE simpleperf_read_feature(struct recording *recording, uint64_t feature,
				 struct cursor *bytes);
FALLIBLE simpleperf_read_record(struct recording *recording, struct record *record);

/* stream.c. Without a @visitor it goes only up to the first sample. */
FALLIBLE stream_records(struct recording *recording, const struct record_visitor *visitor);

/* decode.c. What is corrupt leaves the record's body overrun. */
uint64_t decode_trailer_fields(const struct perf_event_attr *attr);
FALLIBLE decode_sample(struct recording *recording, struct record *record,
		       const struct record_visitor *visitor);
FALLIBLE decode_change(const struct recording *recording, struct record *record,
		       const struct record_visitor *visitor);

static inline FALLIBLE decode_record(struct recording *recording, struct record *record,
				     const struct record_visitor *visitor)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return visitor->sample ? decode_sample(recording, record, visitor) : NULL;
	return visitor->change ? decode_change(recording, record, visitor) : NULL;
}
