/* Blocks of counts become rows, one for each place. */
#include "tools/imports/archive.h"

#include <math.h>

#include "tools/imports/importer.h"
#include "tools/imports/numbers.h"

struct archive {
	struct importer importer;
	VEC(uint8_t) clock_of; /* for each event */

	/* A block is cut into parts if it is several runs with nothing between them. */
	size_t part_start, part_length;
	VEC(struct archive_count) sorted; /* the part's counts, by place */
	size_t next;			  /* of those */
	index_vec place_ends, places_seen;
	struct archive_row row;
};

/* The length after which the events and places start over, as when -x is appended with 2>>. */
static size_t find_period(const struct archive_count *counts, size_t count)
{
	for (size_t period = 2; period <= count / 2; period++) {
		size_t same = period;
		while (count % period == 0 && same < count &&
		       counts[same].event == counts[same - period].event &&
		       counts[same].place == counts[same - period].place)
			same++;
		if (same == count)
			return period;
	}
	return count;
}

static struct tally_error *read_block(struct archive *archive)
{
	struct importer *importer = &archive->importer;
	struct progress *progress = &importer->progress;
	if (progress->closed_count) {
		importer->counts.count -= progress->closed_count;
		memmove(importer->counts.items, importer->counts.items + progress->closed_count,
			importer->counts.count * sizeof(*importer->counts.items));
	}
	progress->closed_count = archive->part_start = 0;
	while (!progress->closed_count && !progress->ended) {
		TRY(lines_next(&importer->lines));
		if ((progress->ended = !importer->lines.text))
			importer_close_block(importer);
		else
			TRY(importer_take_line(importer));
	}
	archive->part_length = progress->closed_count;
	if (isnan(progress->closed.time) && !progress->closed.delimited)
		archive->part_length = find_period(importer->counts.items, progress->closed_count);
	while (archive->clock_of.count < importer->events.texts.count) {
		uint8_t clock =
			archive_clock_of(importer->events.texts.items[archive->clock_of.count]);
		TRY_ALLOC(VEC_PUSH(&importer->arena, &archive->clock_of, clock));
	}
	while (archive->place_ends.count < importer->places.texts.count)
		TRY_ALLOC(VEC_PUSH(&importer->arena, &archive->place_ends, 0));
	return NULL;
}

static void find_clocks(struct archive *archive, const struct archive_count *counts)
{
	struct reading *clocks = archive->row.clocks;
	for (size_t i = 0; i < ARCHIVE_CLOCKS; i++)
		clocks[i] =
			reading_missing(TALLY_NOT_COUNTED,
					(struct reason){ "the file does not say how long it took",
							 "add duration_time to perf's events" });
	for (size_t i = 0; i < archive->part_length; i++) {
		size_t clock = archive->clock_of.items[counts[i].event];
		const struct reading *reading = &counts[i].reading;
		if (clock == ARCHIVE_CLOCKS || !reading_has_value(reading))
			continue;
		/* perf 7.3 can print 0 for these events, and the true times below the counts. */
		bool is_set = reading_has_value(&clocks[clock]) && clocks[clock].value;
		if (!is_set && (reading->value || clock != ARCHIVE_ELAPSED))
			clocks[clock] = *reading;
	}
	double length = archive->importer.progress.closed.length;
	if (!reading_has_value(&clocks[ARCHIVE_ELAPSED]) && !isnan(length))
		clocks[ARCHIVE_ELAPSED] = reading_exact(length);
}

/* A counting sort, which keeps the order of the places and that within each. */
static struct tally_error *sort_part(struct archive *archive, const struct archive_count *counts)
{
	struct importer *importer = &archive->importer;
	size_t *ends = archive->place_ends.items, total = 0;
	archive->sorted.count = archive->places_seen.count = archive->next = 0;
	for (size_t i = 0; i < archive->part_length; i++) {
		if (archive->clock_of.items[counts[i].event] != ARCHIVE_CLOCKS)
			continue;
		if (!ends[counts[i].place]++)
			TRY_ALLOC(
				VEC_PUSH(&importer->arena, &archive->places_seen, counts[i].place));
		TRY_ALLOC(VEC_PUSH(&importer->arena, &archive->sorted, counts[i]));
	}
	VEC_EACH(place, &archive->places_seen) {
		size_t count = ends[*place];
		if (count > ARCHIVE_ROW_MAX)
			return error_new(
				TALLY_ERROR_LIMIT,
				"%s has more than %d counts of one place and time, before line %zu",
				importer->lines.name, ARCHIVE_ROW_MAX, importer->lines.number);
		ends[*place] = total;
		total += count;
	}
	for (size_t i = 0; i < archive->part_length; i++)
		if (archive->clock_of.items[counts[i].event] == ARCHIVE_CLOCKS)
			archive->sorted.items[ends[counts[i].place]++] = counts[i];
	VEC_EACH(place, &archive->places_seen)
		ends[*place] = 0;
	return NULL;
}

struct tally_error *archive_next(struct archive *archive, const struct archive_row **row)
{
	struct importer *importer = &archive->importer;
	struct progress *progress = &importer->progress;
	*row = NULL;
	while (archive->next == archive->sorted.count) {
		if (archive->part_start == progress->closed_count)
			TRY(read_block(archive));
		else
			progress->extra_runs++;
		if (!progress->closed_count)
			return NULL;
		const struct archive_count *counts = importer->counts.items + archive->part_start;
		archive->part_start += archive->part_length;
		find_clocks(archive, counts);
		TRY(sort_part(archive, counts));
	}
	const struct archive_count *first = &archive->sorted.items[archive->next];
	const char *place = importer->places.texts.items[first->place];
	archive->row.run = progress->closed.run + progress->extra_runs;
	archive->row.time = progress->closed.time;
	archive->row.place = *place ? place : NULL;
	archive->row.counts = first;
	for (archive->row.count = 0; archive->next < archive->sorted.count &&
				     archive->sorted.items[archive->next].place == first->place;
	     archive->next++)
		archive->row.count++;
	*row = &archive->row;
	return NULL;
}

static void rewind_archive(struct archive *archive)
{
	lines_rewind(&archive->importer.lines);
	archive->importer.progress = (struct progress){ 0 };
	archive->importer.counts.count = archive->sorted.count = archive->next =
		archive->part_start = 0;
}

static struct tally_error *no_counts(const struct archive_outline *outline)
{
	const struct damage *damage = outline->damage;
	struct tally_error *error =
		outline->damaged_lines
			? error_new(TALLY_ERROR_INVALID,
				    "%s has no count that can be read; line %zu: %s: %s",
				    outline->name, damage->line, damage->cause, damage->text)
			: error_new(TALLY_ERROR_INVALID, "%s has no counts", outline->name);
	return error_advise(
		error, "save them with `perf stat -o FILE`: perf writes to standard error, which > "
		       "does not catch. Leave out --metric-only if it prints no headings");
}

static struct tally_error *read_outline(struct archive *archive)
{
	struct importer *importer = &archive->importer;
	struct archive_outline *outline = &importer->outline;
	*outline = (struct archive_outline){ importer->lines.name, .all_system_wide = true,
					     .all_tasks = true, .stated = facts_unknown() };
	TRY(importer_survey(importer));
	struct habits habits = importer->habits;
	rewind_archive(archive);
	importer->first_reading = true;
	for (;;) {
		const struct archive_row *row;
		TRY(archive_next(archive, &row));
		if (!row)
			break;
		outline->rows++;
		outline->runs = row->run;
		outline->has_times |= !isnan(row->time);
		outline->has_places |= row->place != NULL;
	}
	outline->all_system_wide &= habits.has_headings;
	outline->all_tasks &= habits.has_headings;
	importer->first_reading = false;
	importer->habits = habits;
	rewind_archive(archive);
	return NULL;
}

static struct tally_error *find_rows(struct archive *archive)
{
	struct importer *importer = &archive->importer;
	TRY(read_outline(archive));
	if (!importer->outline.events.count) {
		importer->habits.lacks_counts = true;
		TRY(read_outline(archive));
	}
	return importer->outline.rows ? NULL : no_counts(&importer->outline);
}

struct tally_error *archive_open(const char *path, char decimal_mark, struct archive **out)
{
	struct archive *archive = calloc(1, sizeof(*archive));
	TRY_ALLOC(archive);
	if ((archive->importer.habits.mark_given = decimal_mark))
		archive->importer.habits.marks = decimal_mark == '.' ? MARK_POINT : MARK_COMMA;
	struct tally_error *error =
		lines_open(&archive->importer.lines, path) ?: find_rows(archive);
	if (error)
		archive_close(archive);
	else
		*out = archive;
	return error;
}

void archive_close(struct archive *archive)
{
	if (!archive)
		return;
	struct importer *importer = &archive->importer;
	lines_close(&importer->lines);
	dictionary_free(&importer->events);
	dictionary_free(&importer->places);
	dictionary_free(&importer->causes);
	arena_free(&importer->arena);
	memstream_free(&importer->object);
	free(archive);
}

const struct archive_outline *archive_outline(const struct archive *archive)
{
	return &archive->importer.outline;
}
