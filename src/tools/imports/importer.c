/* Decides which lines are counts, which are damaged ones, and which are something else. */
#include "tools/imports/importer.h"

#include <ctype.h>
#include <math.h>

#include "events/generic.h"
#include "tools/imports/numbers.h"

enum {
	SURVEYED_COUNTS = 2000,
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

/* In whichever of perf's layouts it has: a file can hold several. */
static struct record *read_record(struct importer *importer, const char *line)
{
	struct record *record = &importer->record;
	char *separator = importer->habits.separator;
	const char *start = skip_blanks(line);
	if (*start == '{') {
		perf_json_read(record, start);
		return record;
	}
	enum record_kind as_csv = RECORD_OTHER;
	bool firm = false;
	bool comment = *start == '#' && (!start[1] || isblank((unsigned char)start[1]));
	if (*separator && !comment) {
		perf_csv_read(record, line, separator);
		if (record->kind == RECORD_COUNT || (record->firm && *start == '#') ||
		    record->title_pmu || record->node)
			return record;
		as_csv = record->kind;
		firm = record->firm;
	}
	perf_text_read(record, line);
	if (record->kind != RECORD_OTHER && record->kind != RECORD_UNREADABLE &&
	    (record->kind != RECORD_COUNT || record->firm || !as_csv))
		return record;
	if (*start && *start != '#' && perf_csv_discover(&importer->spare, line, separator)) {
		perf_csv_read(record, line, separator);
	} else if (as_csv) {
		record_clear(record);
		record->kind = as_csv;
		record->firm = firm;
	}
	return record;
}

static bool is_cpu_clock(const char *event)
{
	event = text_after(event, "software/") ?: event;
	return text_after(event, "task-clock") || text_after(event, "cpu-clock");
}

/*
 * Old versions print the clocks without a unit, as milliseconds with six decimals. So do some
 * recent ones, but as whole nanoseconds. Only those have -j, and only text has groups of digits.
 */
static const char *unit_of(const struct record *record)
{
	if (record->unit && *record->unit)
		return record->unit;
	if (!is_cpu_clock(record->event))
		return NULL;
	const char *mark = strrchr(record->value, '.'), *comma = strrchr(record->value, ',');
	if (!mark || (comma && comma > mark))
		mark = comma;
	bool has_decimals = mark && (record->is_csv || strlen(mark + 1) != 3);
	return has_decimals && !record->fractional ? "msec" : "ns";
}

static bool must_be_whole(const struct record *record)
{
	const char *unit = unit_of(record);
	return !record->fractional &&
	       (unit ? text_equal(unit, "ns") : !strstr(record->event, "clock"));
}

/* With which a number that reads in two ways is whole. */
static unsigned mark_for_whole(const struct number *number)
{
	return number->with_point > number->with_comma ? MARK_POINT : MARK_COMMA;
}

static unsigned marks_shown(const struct record *record)
{
	struct number number = number_read(record->kind == RECORD_COUNT ? record->value : "");
	unsigned marks = number.marks;
	if (marks == MARK_EITHER)
		marks = number.with_point != number.with_comma && must_be_whole(record)
				? mark_for_whole(&number)
				: 0;
	if (record->decimal && !isnan(number_ungrouped(record->decimal)))
		marks |= (strchr(record->decimal, '.') ? MARK_POINT : 0) |
			 (strchr(record->decimal, ',') ? MARK_COMMA : 0);
	return marks;
}

struct tally_error *importer_survey(struct importer *importer)
{
	struct habits *habits = &importer->habits;
	for (size_t counts = 0; counts < SURVEYED_COUNTS || !habits->marks;) {
		TRY(lines_next(&importer->lines));
		const char *line = importer->lines.text;
		if (!line || (*skip_blanks(line) != '#' && strstr(line, "\"schema\"")))
			break;
		const struct record *record = read_record(importer, line);
		habits->has_headings |= record->kind == RECORD_HEADING;
		habits->has_layout |= habits->has_headings;
		if (record->kind != RECORD_SECONDS &&
		    (record->kind != RECORD_COUNT || !record->firm))
			continue;
		counts++;
		habits->has_times |= !isnan(record->time);
		habits->has_layout |= record->aligned || record->extent || !isnan(record->time);
		if (!habits->mark_given)
			habits->marks |= marks_shown(record);
		if (record->is_csv && !habits->extent)
			habits->extent = record->extent;
	}
	return NULL;
}

struct tally_error *importer_number(struct importer *importer, const char *text, bool whole,
				    long double *value)
{
	struct number number = number_read(text);
	unsigned marks = number.marks, shown = importer->habits.marks;
	if (marks == MARK_EITHER && number.with_point != number.with_comma) {
		if (whole && !importer->habits.mark_given)
			marks = mark_for_whole(&number);
		else if (shown == MARK_POINT || shown == MARK_COMMA)
			marks = shown;
		else
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "line %zu of %s: the mark in %s may part thousands or "
					  "decimals, and the file %s",
					  importer->lines.number, importer->lines.name, text,
					  shown ? "has both styles" : "does not show which"),
				"add --decimal-mark point or --decimal-mark comma");
	}
	*value = !marks ? NAN : marks & MARK_POINT ? number.with_point : number.with_comma;
	/* Old versions write "12.00" for a scaled event, but "12,00" may be what is left of 12,000.
	 */
	bool has_decimals = marks != MARK_EITHER && strchr(text, marks == MARK_POINT ? '.' : ',');
	if (whole && marks && has_decimals &&
	    (marks != shown || *value != (long double)(uint64_t)*value))
		*value = NAN;
	return NULL;
}

static void apply_percent(struct reading *reading, double percent)
{
	if (!(percent < 100) || !reading_has_value(reading))
		return;
	reading->coverage = percent / 100;
	reading_demote(
		reading, TALLY_ESTIMATED,
		(struct reason){ "perf counted it for only part of the time, and scaled it up",
				 "ask perf for fewer events at a time" });
}

/* Without its newline a last line may be whole, or have lost its end. */
static bool is_cut(struct importer *importer, const struct record *record)
{
	const struct progress *progress = &importer->progress;
	bool has_value = *record->value != '<';
	if (record->is_csv && has_value && !record->extent && importer->habits.extent)
		return true;
	if (!importer->lines.unended || record->fractional)
		return false;
	if (record->is_csv)
		return record->extent < progress->extent;
	bool after_interval =
		progress->intervals || (progress->open.run && record->time > progress->open.time);
	if (after_interval && dictionary_find(&importer->events, record->event) == NO_INDEX)
		return true;
	const struct generic_event *generic = generic_find(record->event);
	return progress->had_percent && isnan(record->percent) && has_value &&
	       (!generic || generic->source == SOURCE_CORE);
}

static struct tally_error *take_count(struct importer *importer, const struct record *record)
{
	struct progress *progress = &importer->progress;
	struct reading reading = reading_exact(0);
	if (is_cut(importer, record))
		return importer_damage(importer, "it is cut short");
	const char *unit = unit_of(record);
	if (unit && !(is_cpu_clock(record->event) || text_after(record->event, "duration_time")
			      ? word_is_unit(unit)
			      : isalpha((unsigned char)*unit) || *unit == '%'))
		return importer_damage(importer, "its unit is not known");
	if (text_equal_any_case(record->value, "<not counted>")) {
		reading = reading_missing(TALLY_NOT_COUNTED,
					  (struct reason){ "perf did not get to count it" });
	} else if (text_equal_any_case(record->value, "<not supported>")) {
		reading = reading_missing(TALLY_UNSUPPORTED,
					  (struct reason){ "perf found it not supported" });
	} else {
		TRY(importer_number(importer, record->value, must_be_whole(record),
				    &reading.value));
		if (isnan(reading.value))
			return importer_damage(importer, "its count is malformed or too large");
	}
	apply_percent(&reading, record->percent);
	TRY(importer_add(
		importer,
		&(struct label){ record->time, record->place, record->cgroup, record->event, unit },
		reading));
	progress->takes_sequel = !record->is_csv && !record->fractional;
	progress->shares.uncovered = 0;
	progress->had_percent = record->percent < 100;
	progress->extent = record->extent;
	size_t length = strlen(importer->lines.text), name = strlen(record->event);
	if (importer->lines.unended && length > name &&
	    text_equal(importer->lines.text + length - name, record->event)) {
		importer->outline.last_event = VEC_LAST(&importer->counts)->event;
		importer->outline.last_line = importer->lines.number;
	}
	return NULL;
}

static struct tally_error *take_heading(struct importer *importer, const char *subject)
{
	struct archive_outline *outline = &importer->outline;
	bool system_wide = text_equal(subject, "system wide");
	if (!outline->subject)
		TRY_ALLOC(outline->subject = arena_copy(&importer->arena, subject));
	outline->all_system_wide &= system_wide;
	outline->all_tasks &= !system_wide && !text_after(subject, "CPU(s) ");
	importer->progress.in_section = importer->progress.breaks = true;
	return NULL;
}

/* The program's output has numbers and words too. */
static bool is_believed(const struct importer *importer, const struct record *record)
{
	const struct progress *progress = &importer->progress;
	if (record->firm || progress->in_section)
		return true;
	bool like_event = word_is_like_event(record->event);
	if (progress->among_counts && (isnan(progress->open.time) || importer->lines.unended))
		return like_event || record->aligned || record->is_csv || !record->cgroup;
	if (record->aligned && !record->cgroup && !importer->habits.has_headings &&
	    !importer->habits.has_times)
		return true;
	/* Where spaces were squeezed, or perf is old, no count looks better than that. */
	return like_event && !importer->habits.has_layout;
}

static bool is_damaged(const struct importer *importer, const struct record *record)
{
	const struct progress *progress = &importer->progress;
	const char *line = importer->lines.text;
	bool timed = progress->open.run && !isnan(progress->open.time);
	if (importer->lines.has_nul && (progress->in_section || progress->among_counts))
		return true;
	if (timed && find_interval_time(line) && !strchr(line, '#') && record->kind != RECORD_COUNT)
		return true;
	if (record->kind != RECORD_UNREADABLE)
		return false;
	/* Between intervals, the program has its say. */
	return record->firm || !isnan(record->time) || progress->in_section ||
	       (progress->among_counts && (!timed || importer->lines.unended));
}

static struct tally_error *take_record(struct importer *importer, const struct record *record)
{
	struct progress *progress = &importer->progress;
	if (record->kind == RECORD_COUNT && is_believed(importer, record)) {
		progress->among_counts = true;
		return take_count(importer, record);
	}
	bool countless = record->kind == RECORD_SEQUEL ||
			 (record->kind == RECORD_OTHER && record->fractional);
	bool among_shares = progress->shares.titled && (record->node || progress->shares.uncovered);
	if (countless && (record->title_pmu || among_shares))
		return importer_take_share(importer, record);
	if (record->kind == RECORD_HEADING || record->kind == RECORD_START)
		progress->shares = (struct printed_shares){ 0 };
	if (record->kind == RECORD_HEADING || record->kind == RECORD_START ||
	    record->kind == RECORD_SECONDS || record->kind == RECORD_TABLE)
		progress->table.count = 0;
	if (record->kind == RECORD_SEQUEL) {
		if (progress->takes_sequel && !isnan(record->percent)) {
			apply_percent(&VEC_LAST(&importer->counts)->reading, record->percent);
			progress->had_percent = record->percent < 100;
		}
		return NULL;
	}
	progress->takes_sequel = false;
	if (record->kind == RECORD_SECONDS) {
		progress->in_section = progress->among_counts = false;
		progress->breaks = true;
		return importer_add_clock(importer, record->event, number_ungrouped(record->value));
	}
	if (record->kind == RECORD_HEADING)
		return take_heading(importer, record->event);
	if (record->kind == RECORD_START) {
		progress->started = progress->breaks = true;
		progress->in_section = false;
	} else if (record->kind == RECORD_TABLE) {
		progress->in_section = false;
	} else if (is_damaged(importer, record)) {
		return importer_damage(importer, importer->lines.unended
							 ? "it is cut short"
							 : "it cannot be read as a count");
	}
	progress->among_counts &= record->kind == RECORD_OTHER &&
				  (record->fractional || strchr(importer->lines.text, '#') >
								 skip_blanks(importer->lines.text));
	return NULL;
}

/* Joins the lines of an indented object. It ends where its braces do, or its kind of lines. */
static struct tally_error *gather_object(struct importer *importer)
{
	size_t depth = 1, gathered = 0;
	memstream_free(&importer->object);
	FILE *out = memstream_open(&importer->object);
	TRY_ALLOC(out);
	fputc('{', out);
	struct tally_error *error = NULL;
	while (depth && gathered < IMPORT_LINE_MAX && !(error = lines_next(&importer->lines))) {
		const char *line = skip_blanks(importer->lines.text ?: "end");
		if (*line && !strchr("\"{}[]", *line)) {
			importer->lines.again = true;
			break;
		}
		bool quoted = false;
		for (; *line && depth; line++, gathered++) {
			if (quoted && *line == '\\' && line[1])
				fputc_unlocked(*line++, out);
			else if (*line == '"')
				quoted = !quoted;
			else if (!quoted)
				depth += (size_t)((*line == '{') - (*line == '}'));
			fputc_unlocked(*line, out);
		}
	}
	TRY(error);
	TRY_ALLOC(memstream_text(&importer->object));
	if (gathered < IMPORT_LINE_MAX)
		return NULL;
	return error_new(TALLY_ERROR_LIMIT, "%s has a JSON document of more than %d MiB",
			 importer->lines.name, IMPORT_LINE_MAX >> 20);
}

static struct tally_error *take_object(struct importer *importer, const char *object)
{
	if (!object[1]) {
		TRY(gather_object(importer));
		object = importer->object.bytes;
	}
	if (strstr(object, "\"schema\""))
		return own_json_read(importer, object);
	bool taken;
	TRY(importer_try_table_object(importer, object, &taken));
	if (taken)
		return NULL;
	perf_json_read(&importer->record, object);
	if (importer->lines.text)
		return take_record(importer, &importer->record);
	bool of_counts = importer->record.firm || importer->progress.among_counts;
	return of_counts ? importer_damage(importer, "it is cut short") : NULL;
}

struct tally_error *importer_take_line(struct importer *importer)
{
	const char *line = importer->lines.text, *start = skip_blanks(line);
	if (*start == '{')
		return take_object(importer, start);
	if (!*start || own_csv_begin(importer, line))
		return NULL;
	if (importer->progress.own_csv.width)
		return own_csv_read(importer, line);
	if (*line == 'C' && text_after(line, "Counts for: "))
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%s is perftally's text, in which numbers are rounded",
				  importer->lines.name),
			"save the counts with --format json");
	bool taken;
	TRY(importer_try_table_row(importer, line, &taken));
	if (taken)
		return NULL;
	const struct record *record = read_record(importer, line);
	if (record->kind != RECORD_COUNT && importer_try_table_headings(importer, line))
		return NULL;
	return take_record(importer, record);
}
