/* Cuts a section into records, through a window of fixed size, and unpacks compressed ones. */
#include <inttypes.h>
#include <stdalign.h>
#include <sys/param.h>

#include "binary/perfdata/source.h"
#include "binary/perfdata/zstd.h"

enum {
	WINDOW_SIZE = 192 * 1024, /* several of the largest records, and within a core's cache */

	/*
	 * The most that a compressed byte may stand for. Identical copies of 64 KB of stack come
	 * to about 3000, and a real record has a time of its own, which takes a byte or more.
	 */
	MOST_BYTES_A_BYTE = 8192,
	LEAST_COST_OF_SAMPLE = MOST_BYTES_A_BYTE / 32,
	LEAST_COST_OF_OTHERS = MOST_BYTES_A_BYTE / 2,
	FIRST_ALLOWANCE = 256 << 20,
};

struct window {
	size_t start, end; /* of what is not used yet */
	uint64_t to_skip;  /* of a payload that goes on past the end */
	alignas(uint64_t) uint8_t bytes[WINDOW_SIZE];
};

struct stream {
	struct recording *recording;
	const struct record_visitor *visitor; /* or NULL */
	struct zstd_stream *zstd;
	uint64_t offset; /* in the file, of the record at hand */
	int64_t allowance;
	bool broken, enough;
	struct window file, unpacked;
	alignas(uint64_t) uint8_t aligned[LARGEST_RECORD];
};

static void give_up(struct stream *stream, const char *what)
{
	recording_damaged(stream->recording, "%s at byte %" PRIu64 ", and the rest is left out",
			  what, stream->offset);
	stream->broken = true;
}

static bool goes_on(const struct stream *stream)
{
	return !stream->broken && !stream->enough;
}

static void make_room(struct window *window)
{
	memmove(window->bytes, window->bytes + window->start, window->end - window->start);
	window->end -= window->start;
	window->start = 0;
}

static bool is_inside_record(const struct window *window)
{
	return window->start < window->end || window->to_skip;
}

static inline uint64_t uncounted_payload(uint32_t type, struct cursor body)
{
	if (type == RECORD_AUXTRACE)
		return take_u64(&body);
	if (type != RECORD_TRACING_DATA)
		return 0;
	/* Older simpleperf has the payload inside the record. */
	uint32_t size = take_u32(&body);
	return size > body.left ? size : 0;
}

/* False if the window has no whole record. */
static inline bool next_record(struct stream *stream, struct window *window, struct record *record)
{
	struct perf_event_header header;
	for (;;) {
		size_t skipped = MIN(window->to_skip, window->end - window->start);
		window->start += skipped;
		window->to_skip -= skipped;
		if (window->end - window->start < sizeof(header))
			return false;
		memcpy(&header, window->bytes + window->start, sizeof(header));
		/* simpleperf splits the long records that matter. */
		if (header.type < RECORD_FIRST_OF_SIMPLEPERF || header.type > UINT16_MAX ||
		    !header.misc)
			break;
		window->to_skip = (uint64_t)header.misc << 16 | header.size;
	}
	if (!header.type || header.type > UINT16_MAX || header.size < sizeof(header)) {
		give_up(stream, "a record is corrupt");
		return false;
	}
	if (header.size > window->end - window->start)
		return false;

	const uint8_t *body = window->bytes + window->start + sizeof(header);
	size_t size = header.size - sizeof(header);
	if (window->start % sizeof(uint64_t) && header.type == PERF_RECORD_SAMPLE)
		body = memcpy(stream->aligned, body, size);
	*record = (struct record){ header.type, header.misc, { body, size } };
	window->start += header.size;
	window->to_skip = uncounted_payload(header.type, (struct cursor){ body, size });
	return true;
}

static struct tally_error *take_record(struct stream *stream, struct record *record)
{
	struct recording_source *source = stream->recording->source;
	source->walked++;
	stream->enough = !stream->visitor && record->type == PERF_RECORD_SAMPLE;
	if (record->type < RECORD_FIRST_OF_TOOLS && stream->visitor) {
		TRY(decode_record(stream->recording, record, stream->visitor));
	} else if (record->type >= RECORD_FIRST_OF_TOOLS && source->walked > source->studied) {
		source->studied = source->walked;
		TRY(feature_read_record(stream->recording, record));
	}
	if (record->body.overrun)
		recording_damaged(stream->recording, "some records are corrupt, and are left out");
	return NULL;
}

static struct tally_error *take_unpacked(struct stream *stream)
{
	struct record record;
	while (goes_on(stream) && next_record(stream, &stream->unpacked, &record)) {
		int64_t least = record.type == PERF_RECORD_SAMPLE ? LEAST_COST_OF_SAMPLE
								  : LEAST_COST_OF_OTHERS;
		stream->allowance -= MAX(least - (int64_t)record.body.left, 0);
		TRY(take_record(stream, &record));
	}
	return NULL;
}

static struct tally_error *unpack(struct stream *stream, struct record *record)
{
	struct cursor packed = record->type == RECORD_COMPRESSED2
				       ? take_part(&record->body, take_u64(&record->body))
				       : record->body;
	if (!packed.left && !packed.overrun)
		return NULL;
	if (!stream->zstd)
		TRY(zstd_start(0, &stream->zstd));
	stream->allowance += (int64_t)packed.left * MOST_BYTES_A_BYTE;

	struct window *window = &stream->unpacked;
	ZSTD_inBuffer in = { packed.at, packed.left };
	ZSTD_outBuffer out = { 0 };
	while (goes_on(stream) && (in.pos < in.size || out.pos == out.size)) {
		make_room(window);
		out = (ZSTD_outBuffer){ window->bytes + window->end, WINDOW_SIZE - window->end };
		bool sound = !record->body.overrun && zstd_unpack(stream->zstd, &in, &out);
		window->end += out.pos;
		stream->allowance -= (int64_t)out.pos;
		TRY(take_unpacked(stream));
		if (!sound)
			give_up(stream, "the compressed records are corrupt");
		else if (stream->allowance < 0)
			give_up(stream, "the records unpack to far more than any real ones");
	}
	return NULL;
}

/* @next is the offset in the file of what follows the window. */
static struct tally_error *take_window(struct stream *stream, uint64_t next)
{
	struct window *window = &stream->file;
	while (goes_on(stream)) {
		struct record record;
		stream->offset = next - (window->end - window->start);
		if (!next_record(stream, window, &record))
			break;
		if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
			TRY(unpack(stream, &record));
		else
			TRY(take_record(stream, &record));
	}
	return NULL;
}

static struct tally_error *take_section(struct stream *stream, struct perfdata_section section)
{
	struct window *window = &stream->file;
	while (section.size && goes_on(stream)) {
		make_room(window);
		size_t size = MIN(section.size, WINDOW_SIZE - window->end);
		TRY(input_read(&stream->recording->source->input, section.offset,
			       window->bytes + window->end, &size));
		if (!size)
			break;
		window->end += size;
		section.offset += size;
		section.size -= size;
		TRY(take_window(stream, section.offset));
	}
	bool inside_packed = stream->zstd && (zstd_is_inside_block(stream->zstd) ||
					      is_inside_record(&stream->unpacked));
	if (goes_on(stream) && (section.size || is_inside_record(window) || inside_packed))
		recording_damaged(stream->recording, "it is cut off in a record, at byte %" PRIu64,
				  section.offset);
	return NULL;
}

struct tally_error *stream_records(struct recording *recording,
				   const struct record_visitor *visitor)
{
	struct recording_source *source = recording->source;
	const struct perfdata_section sections[] = { source->first_records, source->records };
	source->walked = 0;
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (!sections[i].size)
			continue;
		AUTO_FREE struct stream *stream = calloc(1, sizeof(*stream));
		TRY_ALLOC(stream);
		stream->recording = recording;
		stream->visitor = visitor;
		stream->allowance = FIRST_ALLOWANCE;
		struct tally_error *error = take_section(stream, sections[i]);
		zstd_free(stream->zstd);
		if (error || stream->enough)
			return error;
	}
	return NULL;
}
