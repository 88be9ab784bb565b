#include "binary/perfdata/writer.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/perfdata/format.h"
#include "binary/perfdata/zstd.h"

struct tally_error *writer_open(struct writer *writer, const char *path,
				const struct preface *preface)
{
	*writer = (struct writer){ .preface = preface };
	TRY(text_equal(path, "-") ? output_to_descriptor(&writer->output, STDOUT_FILENO)
				  : output_to_file(&writer->output, path, OUTPUT_PRIVATE));
	if (output_terminal_width(&writer->output))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "a recording is not for a terminal"),
			"send it to a file or a pipe");
	writer->streams = writer->output.fd >= 0;
	if (preface->compression)
		TRY(zstd_start(preface->compression, &writer->packer));
	TRY_ALLOC(memstream_open(&writer->pending));
	return NULL;
}

void writer_free(struct writer *writer)
{
	memstream_free(&writer->pending);
	zstd_free(writer->packer);
	output_free(&writer->output);
	*writer = (struct writer){ 0 };
}

static struct tally_error *send_bytes(struct writer *writer, const void *bytes, size_t size)
{
	TRY(output_write(&writer->output, bytes, size));
	writer->size += size;
	return NULL;
}

static struct tally_error *send_gathered(struct writer *writer, struct memstream *memory)
{
	TRY_ALLOC(memstream_text(memory));
	return send_bytes(writer, memory->bytes, memory->size);
}

static void put_header(FILE *out, uint32_t type, size_t body_size)
{
	PUT(out, (struct perf_event_header){
			 .type = type, .size = sizeof(struct perf_event_header) + body_size });
}

static bool fits_a_record(size_t body_size)
{
	return sizeof(struct perf_event_header) + body_size <= UINT16_MAX;
}

/* Until its size is set, the data goes on to the end of the file. */
static struct perfdata_header file_header(const struct preface *preface)
{
	struct perfdata_header header = {
		.magic = PERFDATA_MAGIC,
		.size = sizeof(header),
		.event_size = sizeof(struct perf_event_attr) + sizeof(struct perfdata_section),
		.events.offset = sizeof(header),
	};
	VEC_EACH(event, &preface->events)
		header.events.offset += event->ids.count * sizeof(uint64_t);
	header.events.size = preface->events.count * header.event_size;
	header.data.offset = header.events.offset + header.events.size;
	return header;
}

static void put_file_start(FILE *out, const struct preface *preface)
{
	PUT(out, file_header(preface));
	VEC_EACH(event, &preface->events)
		put_ids(out, event, event->ids.count);
	struct perfdata_section ids = { sizeof(struct perfdata_header) };
	VEC_EACH(event, &preface->events) {
		ids.offset += ids.size;
		ids.size = event->ids.count * sizeof(uint64_t);
		put_attr(out, event);
		PUT(out, ids);
	}
}

static void put_stream_feature(FILE *out, uint64_t number, const struct memstream *feature)
{
	size_t padded = roundup(feature->size, sizeof(uint64_t));
	if (number == FEATURE_TRACING_DATA) {
		put_header(out, RECORD_TRACING_DATA, 2 * sizeof(uint32_t));
		PUT(out, (uint32_t)padded);
		PUT(out, (uint32_t)0);
	} else if (fits_a_record(sizeof(number) + padded)) {
		put_header(out, RECORD_FEATURE, sizeof(number) + padded);
		PUT(out, number);
	} else {
		return;
	}
	put_padded(out, feature->bytes, feature->size, padded);
}

static struct tally_error *put_stream_start(FILE *out, const struct preface *preface)
{
	PUT(out, PERFDATA_MAGIC);
	PUT(out, (uint64_t)PERFDATA_PIPE_HEADER_SIZE);
	VEC_EACH(event, &preface->events) {
		size_t ids = preface->events.count > 1 ? event->ids.count : !!event->ids.count,
		       size = sizeof(event->attr) + ids * sizeof(uint64_t);
		if (!fits_a_record(size))
			return error_advise(error_new(TALLY_ERROR_LIMIT,
						      "a pipe cannot take several events on so "
						      "many threads and CPUs"),
					    "record to a file");
		put_header(out, RECORD_ATTR, size);
		put_attr(out, event);
		put_ids(out, event, ids);
	}
	AUTO(memstream_free) struct memstream feature = { 0 };
	TRY_ALLOC(memstream_open(&feature));
	for (unsigned number = 0; number < PERFDATA_FEATURE_BITS; number++) {
		if (number == FEATURE_BUILD_ID || !put_feature(feature.stream, preface, number))
			continue;
		TRY_ALLOC(memstream_text(&feature));
		put_stream_feature(out, number, &feature);
		feature.size = 0;
	}
	return NULL;
}

/* The features have them too, but a recording that is cut short has no features. */
static void put_names(FILE *out, const struct preface *preface)
{
	VEC_EACH(event, &preface->events) {
		size_t length = strlen(event->name), padded = roundup(length + 1, sizeof(uint64_t));
		put_header(out, RECORD_EVENT_UPDATE, 2 * sizeof(uint64_t) + padded);
		PUT(out, (uint64_t)PERFDATA_UPDATE_NAME);
		PUT(out, event->ids.count ? event->ids.items[0] : 0);
		put_padded(out, event->name, length, padded);
	}
}

static struct tally_error *send_start(struct writer *writer)
{
	AUTO(memstream_free) struct memstream start = { 0 };
	TRY_ALLOC(memstream_open(&start));
	if (writer->streams)
		TRY(put_stream_start(start.stream, writer->preface));
	else
		put_file_start(start.stream, writer->preface);
	put_names(start.stream, writer->preface);
	return send_gathered(writer, &start);
}

/* Each record unpacks to at most PACKED_PIECE bytes, and by itself as far as zstd goes. */
static struct tally_error *send_packed(struct writer *writer)
{
	struct {
		struct perf_event_header header;
		uint8_t body[UINT16_MAX - sizeof(struct perf_event_header)];
	} record;
	record.header = (struct perf_event_header){ .type = RECORD_COMPRESSED };
	const struct memstream *pending = &writer->pending;
	for (size_t at = 0; at < pending->size; at += PACKED_PIECE) {
		ZSTD_inBuffer in = { pending->bytes + at, MIN(PACKED_PIECE, pending->size - at) };
		for (bool done = false; !done;) {
			ZSTD_outBuffer out = { record.body, sizeof(record.body) };
			TRY(zstd_pack(writer->packer, &in, &out, &done));
			record.header.size = sizeof(record.header) + out.pos;
			TRY(send_bytes(writer, &record, record.header.size));
		}
	}
	return NULL;
}

struct tally_error *writer_flush(struct writer *writer)
{
	struct memstream *pending = &writer->pending;
	if (!writer->size)
		TRY(send_start(writer));
	TRY_ALLOC(memstream_text(pending));
	if (!pending->size)
		return NULL;
	TRY(writer->packer ? send_packed(writer) : send_gathered(writer, pending));
	pending->size = 0;
	return NULL;
}

struct tally_error *writer_finish(struct writer *writer)
{
	TRY(writer_flush(writer));
	if (writer->streams)
		return NULL;
	struct perfdata_header header = file_header(writer->preface);
	header.data.size = writer->size - header.data.offset;

	AUTO(memstream_free) struct memstream features = { 0 };
	TRY_ALLOC(memstream_open(&features));
	struct perfdata_section table[PERFDATA_FEATURE_BITS];
	size_t count = 0;
	for (unsigned number = 0; number < PERFDATA_FEATURE_BITS; number++) {
		uint64_t start = features.size;
		if (!put_feature(features.stream, writer->preface, number))
			continue;
		header.features[number / 64] |= UINT64_C(1) << number % 64;
		TRY_ALLOC(memstream_text(&features));
		table[count++] = (struct perfdata_section){ start, features.size - start };
	}
	for (size_t i = 0; i < count; i++)
		table[i].offset += writer->size + count * sizeof(*table);
	TRY(send_bytes(writer, table, count * sizeof(*table)));
	TRY(send_gathered(writer, &features));
	TRY(output_rewrite_start(&writer->output, &header, sizeof(header)));
	return output_finish(&writer->output);
}
