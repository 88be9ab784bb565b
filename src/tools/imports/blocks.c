/* Collects counts, and tells where one run or interval ends and the next begins. */
#include <math.h>
#include <stdio.h>

#include "tools/imports/importer.h"

enum {
	SHOWN_MAX = 72,
	CAUSES_MAX = 1024,
	LABEL_MAX = 1024,
};

static struct tally_error *past_limit(const struct importer *importer, int limit, const char *what)
{
	return error_new(TALLY_ERROR_LIMIT, "line %zu of %s: more than %d %s",
			 importer->lines.number, importer->lines.name, limit, what);
}

void importer_close_block(struct importer *importer)
{
	importer->progress.closed = importer->progress.open;
	importer->progress.closed_count = importer->counts.count;
}

static void open_block(struct importer *importer, double time)
{
	struct progress *progress = &importer->progress;
	const struct block *before = &progress->open;
	bool timed = !isnan(time), was_timed = before->run && !isnan(before->time);
	/* What follows intervals without a time is their summary. */
	bool same_run = was_timed && !progress->started && !(time <= before->time);
	importer_close_block(importer);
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

static struct tally_error *number_place(struct importer *importer, const struct label *label,
					uint32_t *place)
{
	char both[LABEL_MAX];
	const char *text = label->place ?: label->cgroup ?: "";
	if (label->place && label->cgroup) {
		snprintf(both, sizeof(both), "%s %s", label->place, label->cgroup);
		text = both;
	}
	if (importer->first_reading && *text && !importer->outline.splits_cores)
		importer->outline.splits_cores = label->cgroup || !word_is_cpu_group(text);
	TRY(dictionary_add(&importer->places, text, place));
	return *place < ARCHIVE_PLACES_MAX
		       ? NULL
		       : past_limit(importer, ARCHIVE_PLACES_MAX, "CPUs, threads or cgroups");
}

static struct tally_error *append(struct importer *importer, const struct label *label,
				  struct reading reading)
{
	struct archive_count count = { reading };
	if (strnlen(label->event, LABEL_MAX) == LABEL_MAX)
		return past_limit(importer, LABEL_MAX - 1, "bytes in an event's name");
	TRY(number_place(importer, label, &count.place));
	TRY(dictionary_add(&importer->events, label->event, &count.event));
	if (count.event == ARCHIVE_EVENTS_MAX)
		return past_limit(importer, ARCHIVE_EVENTS_MAX, "different events");
	if (count.event == importer->outline.events.count) {
		struct archive_event event = { *VEC_LAST(&importer->events.texts), label->sources };
		if (label->metric_unit)
			TRY_ALLOC(event.metric_unit =
					  arena_copy(&importer->arena, label->metric_unit));
		TRY_ALLOC(VEC_PUSH(&importer->arena, &importer->outline.events, event));
	}
	if (importer->counts.count - importer->progress.closed_count == ARCHIVE_BLOCK_MAX)
		return past_limit(importer, ARCHIVE_BLOCK_MAX, "counts in one run or interval");
	TRY_ALLOC(VEC_PUSH(&importer->arena, &importer->counts, count));
	return NULL;
}

struct tally_error *importer_add(struct importer *importer, const struct label *label,
				 struct reading reading)
{
	struct progress *progress = &importer->progress;
	bool same_time = label->time == progress->open.time ||
			 (isnan(label->time) && isnan(progress->open.time));
	if (!progress->open.run || progress->breaks || !same_time) {
		/* Counts that no heading comes before may be of anything. */
		if (!progress->in_section && isnan(label->time))
			importer->outline.all_system_wide = importer->outline.all_tasks = false;
		open_block(importer, label->time);
	}
	progress->started = progress->breaks = false;
	bool in_nanoseconds = (!label->unit || !*label->unit) && strstr(label->event, "_time") &&
			      archive_clock_of(label->event) != ARCHIVE_CLOCKS;
	reading_scale(&reading, in_nanoseconds ? 1e-9 : seconds_in(label->unit));
	return append(importer, label, reading);
}

struct tally_error *importer_add_clock(struct importer *importer, const char *event, double seconds)
{
	if (importer->counts.count == importer->progress.closed_count)
		return NULL;
	return append(importer, &(struct label){ .event = event }, reading_exact(seconds));
}

struct tally_error *importer_damage(struct importer *importer, const char *cause)
{
	struct archive_outline *outline = &importer->outline;
	importer->progress.takes_sequel = false;
	if (!importer->first_reading || outline->damaged_lines++ >= ARCHIVE_DAMAGE_SHOWN)
		return NULL;
	/* With single spaces, more of it fits. */
	char shown[SHOWN_MAX + 2];
	size_t length = 0;
	for (const char *in = importer->lines.text ?: ""; *in && length <= SHOWN_MAX; in++)
		if (*in != ' ' || (length && shown[length - 1] != ' '))
			shown[length++] = *in;
	const char *text = arena_copy_n(&importer->arena, shown, length);
	TRY_ALLOC(text && (text = text_shorten(&importer->arena, text, SHOWN_MAX)));
	outline->damage[outline->damaged_lines - 1] =
		(struct damage){ importer->lines.number, text, cause };
	return NULL;
}

struct tally_error *importer_keep_cause(struct importer *importer, const char *text,
					const char **kept)
{
	*kept = "the file says so";
	if (!text || !*text || strnlen(text, LABEL_MAX) == LABEL_MAX ||
	    (importer->causes.texts.count == CAUSES_MAX &&
	     dictionary_find(&importer->causes, text) == NO_INDEX))
		return NULL;
	*kept = text;
	return dictionary_intern(&importer->causes, kept);
}
