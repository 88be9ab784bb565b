#include "binary/perfdata/reader.h"

#include "binary/perfdata/source.h"

struct walk {
	struct record_taker taker;
	struct recording *recording;
	const struct record_visitor *visitor; /* NULL: only up to the first sample */
	uint64_t records;
};

static uint64_t moment_of(const struct walk *walk, uint64_t time)
{
	return walk->recording->source->untimed ? walk->records : time;
}

static struct tally_error *visit_sample(struct walk *walk, struct record *record)
{
	walk->taker.enough = !walk->visitor;
	if (!walk->visitor || !walk->visitor->sample)
		return NULL;
	struct sample sample;
	TRY(decode_sample(walk->recording, record, &sample));
	sample.moment = moment_of(walk, sample.time);
	return record->body.overrun ? NULL : walk->visitor->sample(walk->visitor->context, &sample);
}

static struct tally_error *visit_change(struct walk *walk, struct record *record)
{
	struct change change;
	if (!walk->visitor || !walk->visitor->change ||
	    !decode_change(walk->recording, record, &change))
		return NULL;
	change.moment = moment_of(walk, change.time);
	return walk->visitor->change(walk->visitor->context, &change);
}

static struct tally_error *take_record(struct record_taker *taker, struct record *record)
{
	struct walk *walk = (struct walk *)taker;
	struct recording_source *source = walk->recording->source;
	walk->records++;
	if (record->type == PERF_RECORD_SAMPLE) {
		TRY(visit_sample(walk, record));
	} else if (record->type < RECORD_FIRST_OF_TOOLS) {
		TRY(visit_change(walk, record));
	} else if (walk->records > source->studied) {
		source->studied = walk->records;
		TRY(feature_read_record(walk->recording, record));
	}
	if (record->body.overrun)
		recording_damaged(walk->recording, "some records are corrupt, and are left out");
	return NULL;
}

struct tally_error *recording_walk(struct recording *recording,
				   const struct record_visitor *visitor)
{
	struct walk walk = { { take_record }, recording, visitor };
	struct recording_source *source = recording->source;
	TRY(stream_records(recording, source->first_records, &walk.taker));
	TRY(stream_records(recording, source->records, &walk.taker));
	if (visitor) /* a file that is written over later must not add events */
		source->studied = UINT64_MAX;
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
	TRY(recording_walk(recording, NULL));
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
		input_close(&source->input);
		lookup_free(&source->events_by_id);
		lookup_free(&source->files_by_id);
		free(source->pieces);
	}
	dictionary_free(&recording->paths);
	arena_free(&recording->arena);
	*recording = (struct recording){ 0 };
}
