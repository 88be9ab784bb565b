/* The start of a file: what it is, its events, and where its records and features are. */
#include <byteswap.h>
#include <inttypes.h>
#include <sys/param.h>

#include "binary/perfdata/source.h"

#define FIRST_VERSION_MAGIC UINT64_C(0x454c494646524550) /* "PERFFILE" */

static struct tally_error *refuse(const struct recording *recording, const char *why,
				  const char *remedy)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s %s", recording->source->input.name, why), "%s",
		remedy);
}

static struct tally_error *cut_off(const struct recording *recording)
{
	return refuse(recording, "is truncated: it ends before its first record",
		      "copy it again, or record again");
}

static struct tally_error *corrupt(const struct recording *recording)
{
	return refuse(recording, "has a corrupt header", "copy it again, or record again");
}

static bool is_in_file(const struct recording *recording, struct perfdata_section section)
{
	uint64_t size = recording->source->input.size;
	return section.offset <= size && section.size <= size - section.offset;
}

/* The caller frees *@memory. A section that is not all there leaves the cursor overrun. */
static struct tally_error *load(const struct recording *recording, struct perfdata_section section,
				uint8_t **memory, struct cursor *cursor)
{
	size_t size = is_in_file(recording, section) ? section.size : 0;
	TRY_ALLOC(*memory = malloc(size + 1));
	TRY(input_read(&recording->source->input, section.offset, *memory, &size));
	*cursor = (struct cursor){ *memory, size, size < section.size };
	return NULL;
}

struct tally_error *header_name_event(struct recording *recording, size_t event, const char *name)
{
	if (event >= recording->events.count || !*name)
		return NULL;
	const char *copy = arena_copy(&recording->arena, name);
	TRY_ALLOC(copy);
	recording->events.items[event].name = copy;
	recording->events.items[event].unnamed = false;
	return NULL;
}

struct tally_error *header_add_event(struct recording *recording, struct cursor attr,
				     struct cursor ids)
{
	struct recording_source *source = recording->source;
	size_t index = recording->events.count;
	if (index == MOST_EVENTS)
		return refuse(recording, "has more than 65535 events", "record fewer at a time");

	struct recorded_event event = { .unnamed = true };
	take_copy(&attr, &event.attr, MIN(attr.left, sizeof(event.attr)));
	uint64_t config = event.attr.config;
	event.name =
		event.attr.type == PERF_TYPE_RAW
			? arena_printf(&recording->arena, "r%" PRIx64, config)
			: arena_printf(&recording->arena, "%u:%#" PRIx64, event.attr.type, config);
	TRY_ALLOC(event.name && VEC_PUSH(&recording->arena, &recording->events, event));
	while (ids.left >= sizeof(uint64_t))
		TRY_ALLOC(lookup_set(&source->events_by_id, take_u64(&ids), 0, index));

	uint64_t trailer = decode_trailer_fields(&event.attr);
	source->untimed |= !(trailer & PERF_SAMPLE_TIME);
	source->trailers_differ |= trailer != decode_trailer_fields(&recording->events.items->attr);
	return NULL;
}

static struct tally_error *read_events(struct recording *recording,
				       const struct perfdata_header *header)
{
	struct perfdata_section id_section;
	if (header->event_size < PERF_ATTR_SIZE_VER0 + sizeof(id_section) || !header->events.size ||
	    header->events.size % header->event_size)
		return corrupt(recording);
	AUTO_FREE uint8_t *memory = NULL;
	struct cursor events;
	TRY(load(recording, header->events, &memory, &events));
	if (events.overrun)
		return cut_off(recording);

	for (uint64_t id_bytes = 0; events.left;) {
		struct cursor attr = take_part(&events, header->event_size - sizeof(id_section));
		take_copy(&events, &id_section, sizeof(id_section));
		AUTO_FREE uint8_t *id_memory = NULL;
		struct cursor ids;
		TRY(load(recording, id_section, &id_memory, &ids));
		if (ids.overrun)
			return cut_off(recording);
		id_bytes += ids.left;
		if (id_bytes > recording->source->input.size)
			return corrupt(recording);
		TRY(header_add_event(recording, attr, ids));
	}
	return NULL;
}

static struct tally_error *read_feature(struct recording *recording, unsigned feature,
					struct perfdata_section section)
{
	if (feature == FEATURE_SIMPLEPERF_INIT_MAP)
		recording->source->first_records = section;
	if (!feature_is_used(feature))
		return NULL;
	AUTO_FREE uint8_t *memory = NULL;
	struct cursor bytes;
	TRY(load(recording, section, &memory, &bytes));
	TRY(feature_read(recording, feature, &bytes));
	if (bytes.overrun)
		recording_damaged(recording, "part %u of the description at its end is corrupt",
				  feature);
	return NULL;
}

static bool has_feature(const struct perfdata_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

static struct tally_error *read_features(struct recording *recording,
					 const struct perfdata_header *header)
{
	uint64_t offset = header->data.offset + header->data.size;
	for (unsigned feature = 0; feature < PERFDATA_FEATURE_BITS; feature++) {
		if (!has_feature(header, feature))
			continue;
		struct perfdata_section section;
		size_t size = sizeof(section);
		TRY(input_read(&recording->source->input, offset, &section, &size));
		offset += sizeof(section);
		if (size == sizeof(section) && is_in_file(recording, section))
			TRY(read_feature(recording, feature, section));
		else
			recording_damaged(recording,
					  "the description at its end is cut off, so build ids and "
					  "event names may be missing");
	}
	return NULL;
}

static struct tally_error *check_magic(const struct recording *recording, uint64_t magic,
				       size_t size)
{
	const uint64_t expected = PERFDATA_MAGIC;
	if (!size)
		return refuse(recording, "is empty", "record again");
	if (magic == bswap_64(PERFDATA_MAGIC))
		return refuse(recording, "was recorded on a machine of the other byte order",
			      "read it with 'perf report'");
	if (magic == FIRST_VERSION_MAGIC)
		return refuse(recording, "has the format of perf before Linux 3.4",
			      "read it with 'perf report'");
	if (memcmp(&magic, &expected, MIN(size, sizeof(magic))) != 0)
		return refuse(recording, "is not a perf.data recording",
			      "name a file that 'perftally record', perf or simpleperf has made");
	return size < PERFDATA_PIPE_HEADER_SIZE ? cut_off(recording) : NULL;
}

struct tally_error *header_read(struct recording *recording)
{
	struct recording_source *source = recording->source;
	uint64_t file_size = source->input.size;
	struct perfdata_header header = { 0 };
	size_t size = sizeof(header);
	TRY(input_read(&source->input, 0, &header, &size));
	TRY(check_magic(recording, header.magic, size));
	if (header.size == PERFDATA_PIPE_HEADER_SIZE) {
		source->records = (struct perfdata_section){ header.size, file_size - header.size };
		return NULL;
	}
	if (size < sizeof(header))
		return cut_off(recording);
	if (header.size < sizeof(header) || header.data.offset < sizeof(header))
		return corrupt(recording);
	if (has_feature(&header, FEATURE_DIR_FORMAT))
		return refuse(recording, "is only one part of what 'perf record --threads' leaves",
			      "read its folder with 'perf report', or record without --threads");
	TRY(read_events(recording, &header));
	if (header.data.offset > file_size)
		return cut_off(recording);

	source->records = header.data;
	if (header.data.size && is_in_file(recording, header.data))
		return read_features(recording, &header);
	source->records.size = file_size - header.data.offset;
	if (header.data.size)
		recording_damaged(recording,
				  "it is cut off after %" PRIu64 " of %" PRIu64 " bytes of records",
				  source->records.size, header.data.size);
	else
		recording_damaged(recording, "it was never finished: the recorder was killed, ran "
					     "out of disk or is still running");
	return NULL;
}
