/* Collects counts, and tells where one run or interval ends and the next begins. */
#include <math.h>
#include <stdio.h>

#include "tools/imports/reader.h"

enum {
	SHOWN_MAX = 72,
	CAUSES_MAX = 1024,
	LABEL_MAX = 1024,
};

static struct tally_error *past_limit(const struct reader *reader, int limit, const char *what)
{
	return error_new(TALLY_ERROR_LIMIT, "line %zu of %s: more than %d %s", reader->lines.number,
			 reader->lines.name, limit, what);
}

void reader_close_block(struct reader *reader)
{
	reader->progress.closed = reader->progress.open;
	reader->progress.closed_count = reader->counts.count;
}

static void open_block(struct reader *reader, double time)
{
	struct progress *progress = &reader->progress;
	const struct block *before = &progress->open;
	bool timed = !isnan(time), was_timed = before->run && !isnan(before->time);
	/* What follows intervals without a time is their summary. */
	bool same_run = was_timed && !progress->started && !(time <= before->time);
	reader_close_block(reader);
	/* An excerpt's first interval did not start at 0. */
	if (same_run && timed && isnan(before->length) &&
	    before->time <= 1.5 * (time - before->time))
		progress->closed.length = before->time;
	progress->intervals = same_run ? progress->intervals + 1 : 0;
	progress->open = (struct block){
		before->run + !same_run,
		time,
		!timed		    ? (same_run ? before->time : NAN)
		: same_run	    ? time - before->time
		: progress->started ? time
				    : NAN,
		progress->breaks,
	};
}

static double seconds_in(const char *unit)
{
	static const struct {
		char name[8];
		double seconds;
	} units[] = {
		{ "ns", 1e-9 }, { "us", 1e-6 }, { "usec", 1e-6 }, { "ms", 1e-3 }, { "msec", 1e-3 }
	};
	for (size_t i = 0; unit && *unit && i < COUNT_OF(units); i++)
		if (text_equal_any_case(unit, units[i].name))
			return units[i].seconds;
	return 1;
}

static struct tally_error *number_place(struct reader *reader, const struct label *label,
					uint32_t *place)
{
	char both[LABEL_MAX];
	const char *text = label->place ?: label->cgroup ?: "";
	if (label->place && label->cgroup) {
		snprintf(both, sizeof(both), "%s %s", label->place, label->cgroup);
		text = both;
	}
	if (reader->first_reading && *text && !reader->outline.splits_cores)
		reader->outline.splits_cores = label->cgroup || !word_is_cpu_group(text);
	TRY(dictionary_add(&reader->places, text, place));
	return *place < ARCHIVE_PLACES_MAX
		       ? NULL
		       : past_limit(reader, ARCHIVE_PLACES_MAX, "CPUs, threads or cgroups");
}

static struct tally_error *append(struct reader *reader, const struct label *label,
				  struct reading reading)
{
	struct archive_count count = { reading };
	if (strnlen(label->event, LABEL_MAX) == LABEL_MAX)
		return past_limit(reader, LABEL_MAX - 1, "bytes in an event's name");
	TRY(number_place(reader, label, &count.place));
	TRY(dictionary_add(&reader->events, label->event, &count.event));
	if (count.event == ARCHIVE_EVENTS_MAX)
		return past_limit(reader, ARCHIVE_EVENTS_MAX, "different events");
	if (count.event == reader->outline.events.count) {
		struct archive_event event = { *VEC_LAST(&reader->events.texts), label->sources };
		if (label->metric_unit)
			TRY_ALLOC(event.metric_unit =
					  arena_copy(&reader->arena, label->metric_unit));
		TRY_ALLOC(VEC_PUSH(&reader->arena, &reader->outline.events, event));
	}
	if (reader->counts.count - reader->progress.closed_count == ARCHIVE_BLOCK_MAX)
		return past_limit(reader, ARCHIVE_BLOCK_MAX, "counts in one run or interval");
	TRY_ALLOC(VEC_PUSH(&reader->arena, &reader->counts, count));
	return NULL;
}

struct tally_error *reader_add(struct reader *reader, const struct label *label,
			       struct reading reading)
{
	struct progress *progress = &reader->progress;
	bool same_time = label->time == progress->open.time ||
			 (isnan(label->time) && isnan(progress->open.time));
	if (!progress->open.run || progress->breaks || !same_time) {
		/* Counts that no heading comes before may be of anything. */
		if (!progress->in_section && isnan(label->time))
			reader->outline.all_system_wide = reader->outline.all_tasks = false;
		open_block(reader, label->time);
	}
	progress->started = progress->breaks = false;
	bool in_nanoseconds = (!label->unit || !*label->unit) && strstr(label->event, "_time") &&
			      archive_clock_of(label->event) != ARCHIVE_CLOCKS;
	reading_scale(&reading, in_nanoseconds ? 1e-9 : seconds_in(label->unit));
	return append(reader, label, reading);
}

struct tally_error *reader_add_clock(struct reader *reader, const char *event, double seconds)
{
	if (reader->counts.count == reader->progress.closed_count)
		return NULL;
	return append(reader, &(struct label){ .event = event }, reading_exact(seconds));
}

struct tally_error *reader_damage(struct reader *reader, const char *cause)
{
	struct archive_outline *outline = &reader->outline;
	reader->progress.takes_sequel = false;
	if (!reader->first_reading || outline->damaged_lines++ >= ARCHIVE_DAMAGE_SHOWN)
		return NULL;
	/* With single spaces, more of it fits. */
	char shown[SHOWN_MAX + 2];
	size_t length = 0;
	for (const char *in = reader->lines.text ?: ""; *in && length <= SHOWN_MAX; in++)
		if (*in != ' ' || (length && shown[length - 1] != ' '))
			shown[length++] = *in;
	const char *text = arena_copy_n(&reader->arena, shown, length);
	TRY_ALLOC(text && (text = text_shorten(&reader->arena, text, SHOWN_MAX)));
	outline->damage[outline->damaged_lines - 1] =
		(struct damage){ reader->lines.number, text, cause };
	return NULL;
}

struct tally_error *reader_keep_cause(struct reader *reader, const char *text, const char **kept)
{
	uint32_t number;
	*kept = "the file says so";
	if (!text || !*text || strnlen(text, LABEL_MAX) == LABEL_MAX ||
	    (reader->causes.texts.count == CAUSES_MAX &&
	     dictionary_find(&reader->causes, text) == NO_INDEX))
		return NULL;
	TRY(dictionary_add(&reader->causes, text, &number));
	*kept = reader->causes.texts.items[number];
	return NULL;
}
