/* What a recording says about itself: in features, or in pipe mode in records. */
#include <sys/param.h>

#include "base/text.h"
#include "binary/perfdata/source.h"

static const char *take_sized_text(struct cursor *bytes)
{
	struct cursor part = take_part(bytes, take_u32(bytes));
	const char *text = part.left ? take_text(&part) : "";
	bytes->overrun |= part.overrun;
	return text;
}

static struct tally_error *read_text(struct recording *recording, struct cursor *bytes,
				     const char **field)
{
	const char *text = bytes->left ? take_sized_text(bytes) : "";
	if (*text)
		TRY_ALLOC(*field = arena_copy(&recording->arena, text));
	return NULL;
}

static void read_version(struct recording *recording, struct cursor *bytes)
{
	const char *own =
		bytes->left ? text_after(take_sized_text(bytes), PERFDATA_OWN_VERSION) : NULL;
	const char *date = own ? strstr(own, PERFDATA_ENDED_AT) : NULL;
	uint64_t ended;
	if (date && text_to_u64(date + strlen(PERFDATA_ENDED_AT), 10, &ended))
		recording->ended = ended;
}

static struct tally_error *read_command_line(struct recording *recording, struct cursor *bytes)
{
	recording->command_line.count = 0;
	for (uint32_t left = bytes->left ? take_u32(bytes) : 0; left; left--) {
		const char *word = take_sized_text(bytes);
		if (bytes->overrun)
			break;
		TRY_ALLOC(word = arena_copy(&recording->arena, word));
		TRY_ALLOC(VEC_PUSH(&recording->arena, &recording->command_line, word));
	}
	return NULL;
}

static struct tally_error *read_event_names(struct recording *recording, struct cursor *bytes)
{
	uint32_t count = take_u32(bytes), attr_size = take_u32(bytes);
	for (uint32_t i = 0; i < count && !bytes->overrun; i++) {
		take_part(bytes, attr_size);
		uint64_t id_count = take_u32(bytes);
		const char *name = take_sized_text(bytes);
		struct cursor ids = take_part(bytes, id_count * sizeof(uint64_t));
		uint32_t event = lookup_find(&recording->source->events_by_id, take_u64(&ids), 0);
		TRY(header_name_event(recording, ids.overrun || event == NO_INDEX ? i : event,
				      name));
	}
	return NULL;
}

static struct tally_error *read_build_id(struct recording *recording, uint16_t misc,
					 struct cursor *body)
{
	struct perfdata_build_id entry;
	take_copy(body, (char *)&entry + sizeof(entry.header),
		  sizeof(entry) - sizeof(entry.header));
	const char *path = take_text(body);
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (body->overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;

	struct recorded_file *file;
	TRY(recording_file(recording, path, &file));
	file->kernel = mode == PERF_RECORD_MISC_KERNEL;
	file->id = (struct build_id){ sizeof(entry.bytes) };
	if (misc & PERFDATA_MISC_BUILD_ID_SIZE)
		file->id.size = MIN(entry.size, file->id.size);
	memcpy(file->id.bytes, entry.bytes, file->id.size);
	return NULL;
}

static struct tally_error *read_build_ids(struct recording *recording, struct cursor *bytes)
{
	while (bytes->left && !bytes->overrun) {
		struct perf_event_header header;
		take_copy(bytes, &header, sizeof(header));
		struct cursor body = take_part(bytes, header.size - sizeof(header));
		TRY(read_build_id(recording, header.misc, &body));
		bytes->overrun |= body.overrun;
	}
	return NULL;
}

bool feature_is_used(uint64_t feature)
{
	return (feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENT_DESC) ||
	       feature == FEATURE_SIMPLEPERF_FILE || feature == FEATURE_SIMPLEPERF_META_INFO ||
	       feature == FEATURE_SIMPLEPERF_FILE2 || feature == FEATURE_PERFTALLY_END;
}

struct tally_error *feature_read(struct recording *recording, uint64_t feature,
				 struct cursor *bytes)
{
	const char *unused;
	switch (feature) {
	case FEATURE_HOSTNAME:
		return read_text(recording, bytes, &recording->host);
	case FEATURE_OSRELEASE:
		return read_text(recording, bytes, &recording->kernel_release);
	case FEATURE_ARCH:
		return read_text(recording, bytes, &recording->architecture);
	case FEATURE_CPUDESC: /* these two only show damage */
	case FEATURE_CPUID:
		return read_text(recording, bytes, &unused);
	case FEATURE_BUILD_ID:
		return read_build_ids(recording, bytes);
	case FEATURE_CMDLINE:
		return read_command_line(recording, bytes);
	case FEATURE_EVENT_DESC:
		return read_event_names(recording, bytes);
	case FEATURE_VERSION:
		read_version(recording, bytes);
		return NULL;
	case FEATURE_PERFTALLY_END:
		recording->ended = take_u64(bytes);
		return NULL;
	default:
		return simpleperf_read_feature(recording, feature, bytes);
	}
}

static struct tally_error *read_attr(struct recording *recording, struct cursor *body)
{
	struct cursor start = *body;
	take_u32(&start); /* the type */
	uint32_t size = take_u32(&start);
	struct cursor attr = take_part(body, MAX(size, PERF_ATTR_SIZE_VER0));
	return attr.overrun ? NULL : header_add_event(recording, attr, *body);
}

static struct tally_error *read_event_update(struct recording *recording, struct cursor *body)
{
	if (take_u64(body) != PERFDATA_UPDATE_NAME)
		return NULL;
	uint32_t event = lookup_find(&recording->source->events_by_id, take_u64(body), 0);
	return header_name_event(recording, event, take_text(body));
}

struct tally_error *feature_read_record(struct recording *recording, struct record *record)
{
	switch (record->type) {
	case RECORD_ATTR:
		return read_attr(recording, &record->body);
	case RECORD_BUILD_ID:
		return read_build_id(recording, record->misc, &record->body);
	case RECORD_EVENT_UPDATE:
		return read_event_update(recording, &record->body);
	case RECORD_FEATURE:
		return feature_read(recording, take_u64(&record->body), &record->body);
	default:
		return simpleperf_read_record(recording, record);
	}
}
