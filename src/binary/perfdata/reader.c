#include "binary/perfdata/reader.h"

#include "binary/perfdata/preface.h"
#include "binary/perfdata/source.h"

struct tally_error *recording_walk(struct recording *recording,
				   const struct record_visitor *visitor)
{
	TRY(stream_records(recording, visitor));
	/* A file that is written over later must not add events. */
	recording->source->studied = UINT64_MAX;
	return NULL;
}

static struct tally_error *read_description(struct recording *recording, const char *path)
{
	TRY_ALLOC(path = arena_copy(&recording->arena, path));
	TRY_ALLOC(ARENA_NEW(&recording->arena, recording->source, 1));
	struct input *input = &recording->source->input;
	TRY(input_open(input, path, PERFDATA_MAGIC));
	recording->ended = input->modified;
	TRY(header_read(recording));
	TRY(stream_records(recording, NULL));
	if (recording->events.count)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "%s is truncated or corrupt: it describes no event",
				      input->name),
			    "copy it again, or record again");
}

struct tally_error *recording_open(struct recording *recording, const char *path)
{
	*recording = (struct recording){ 0 };
	struct tally_error *error = read_description(recording, path);
	if (error)
		recording_close(recording);
	return error;
}

void recording_close(struct recording *recording)
{
	struct recording_source *source = recording->source;
	if (source) {
		release_descriptor(&source->input.fd);
		lookup_free(&source->events_by_id);
		lookup_free(&source->files_by_id);
		free(source->pieces);
	}
	dictionary_free(&recording->paths);
	arena_free(&recording->arena);
	*recording = (struct recording){ 0 };
}

struct tally_error *live_add_event(struct recording *recording, const struct written_event *event)
{
	return header_add_event(
		recording, (struct cursor){ (const uint8_t *)&event->attr, sizeof(event->attr) },
		(struct cursor){ (const uint8_t *)event->ids.items,
				 event->ids.count * sizeof(uint64_t) });
}

struct tally_error *live_open(struct recording *recording, const struct preface *preface)
{
	*recording = (struct recording){ 0 };
	TRY_ALLOC(ARENA_NEW(&recording->arena, recording->source, 1));
	recording->source->input = (struct input){ .name = "the recording", .fd = -1 };
	VEC_EACH(event, &preface->events)
		TRY(live_add_event(recording, event));
	return NULL;
}

struct tally_error *live_visit(struct recording *recording, const struct perf_event_header *record,
			       const struct record_visitor *visitor)
{
	struct cursor body = { (const uint8_t *)(record + 1), record->size - sizeof(*record) };
	return decode_record(recording, &(struct record){ record->type, record->misc, body },
			     visitor);
}
