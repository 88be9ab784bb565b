/*
 * [TIME] [PLACE [CPUS]] VALUE UNIT EVENT [CGROUP] [NOISE%] RUNNING PERCENT METRIC METRIC-UNIT
 *
 * perf quotes nothing, so the separator may be inside names and numbers too. Old versions stop
 * after the event, and the oldest have no unit.
 */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "tools/imports/numbers.h"
#include "tools/imports/record.h"

struct cursor {
	struct record *record;
	const char *separator;
	bool commas;
	char **next, **end;
};

static bool is_whole(const char *field)
{
	return *field && !field[strspn(field, "0123456789")];
}

static bool is_noise(const char *field)
{
	return isdigit((unsigned char)*field) && field[strlen(field) - 1] == '%';
}

/* Takes the next @count fields as the one that they were. */
static char *take(struct cursor *cursor, size_t count)
{
	char **fields = cursor->next;
	cursor->next += count;
	if (count == 1)
		return *fields;
	char joined[sizeof(cursor->record->storage) + FIELDS_MAX * SEPARATOR_MAX], *end = joined;
	for (size_t i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, i ? cursor->separator : ""), fields[i]);
	return record_keep(cursor->record, joined, (size_t)(end - joined));
}

static bool is_place(const char *field)
{
	return word_is_cpu(field) || word_is_cpu_group(field) || word_is_thread(field);
}

static void read_labels(struct cursor *cursor)
{
	struct record *record = cursor->record;
	char **field = cursor->next;
	bool before_count = word_is_value(field[1]) || is_place(field[1]);
	/* A spreadsheet drops the zeros at the end of a time. */
	bool time = find_interval_time(*field) ||
		    (before_count && number_like(*field) && !(cursor->commas && is_whole(*field)));
	record->time = time ? number_ungrouped(*field) : NAN;
	if (!isnan(record->time) || text_equal(*field, "summary") ||
	    (!**field && is_place(field[1])))
		cursor->next++;
	if (word_is_value(*cursor->next) || !is_place(*cursor->next))
		return;
	record->place = take(cursor, 1);
	field = cursor->next;
	if (word_is_cpu_group(record->place) && is_whole(*field) &&
	    (word_is_value(field[1]) || (!*field[1] && !word_may_be_event(field[2]))))
		cursor->next++;
}

/* The number of fields before the noise or the running time. */
static size_t count_names(const struct cursor *cursor)
{
	char **field = cursor->next + 1;
	while (field < cursor->end && !is_noise(*field) && !number_like(*field))
		field++;
	return (size_t)(field - cursor->next);
}

static bool read_names(struct cursor *cursor)
{
	struct record *record = cursor->record;
	size_t count = count_names(cursor), used = 1;
	if (strpbrk(cursor->separator, "/:.-_=")) {
		used = count;
	} else if (strchr(*cursor->next, '/') && !word_may_be_event(*cursor->next)) {
		while (used < count && !strchr(cursor->next[used++], '/'))
			continue;
	}
	record->event = take(cursor, used);
	for (; count > used && !*cursor->next[count - used - 1] &&
	       cursor->next + count - used == cursor->end;
	     count--)
		cursor->end--;
	if (count > used) {
		const char *cgroup = take(cursor, count - used);
		record->cgroup = *cgroup ? cgroup : NULL;
	}
	return word_may_be_event(record->event) && count - used <= 1;
}

static bool read_percent(struct cursor *cursor)
{
	struct record *record = cursor->record;
	if (cursor->commas && is_whole(*cursor->next) && is_noise(cursor->next[1]) &&
	    is_whole(record_keep(record, cursor->next[1], strlen(cursor->next[1]) - 1)))
		cursor->next++;
	cursor->next += is_noise(*cursor->next);
	if (cursor->next >= cursor->end)
		return true;
	if (!number_like(*cursor->next++))
		return false;
	char **field = cursor->next;
	bool parted =
		cursor->commas && is_whole(*field) && is_whole(field[1]) && strlen(field[1]) == 2;
	record->decimal = take(cursor, 1 + parted);
	record->percent = number_ungrouped(record->decimal);
	const char *mark = strpbrk(record->decimal, ".,");
	record->extent = cursor->next < cursor->end  ? EXTENT_METRIC
			 : mark && strlen(mark) == 3 ? EXTENT_PERCENT
						     : EXTENT_ROUNDED_PERCENT;
	return !isnan(record->percent);
}

static bool read_count(struct cursor *cursor)
{
	struct record *record = cursor->record;
	if (!word_is_value(*cursor->next))
		return false;
	size_t parts = 1;
	while (cursor->commas && number_like(cursor->next[parts]))
		parts++;
	record->value = take(cursor, parts);
	char **field = cursor->next;
	bool before_event = word_may_be_event(field[1]) || strchr(field[1], '/');
	if (!**field || (before_event && (word_is_unit(*field) || !word_is_like_event(*field))))
		record->unit = take(cursor, 1);
	return cursor->next < cursor->end && read_names(cursor) && read_percent(cursor);
}

/* Whether an event's name is followed by a running time and a percentage. */
static bool has_shape_of_count(const struct fields *fields)
{
	for (char *const *field = fields->items + 1; field + 2 < fields->items + fields->count;
	     field++)
		if (isalpha((unsigned char)**field) && word_is_like_event(*field) &&
		    is_whole(field[1]) && number_like(field[2]))
			return true;
	return false;
}

/* [NOISE%] [RUNNING PERCENT], empty fields, and then a title or a metric. */
static void read_sequel(struct cursor *cursor)
{
	struct record *record = cursor->record;
	record->kind = RECORD_SEQUEL;
	if (!record_take_title(record, cursor->end[-1]))
		record_take_share(record, cursor->end[-2], cursor->end[-1]);
	if ((record->title_pmu || record->node) && **++cursor->next)
		read_percent(cursor);
}

void perf_csv_read(struct record *record, const char *line, const char *separator)
{
	record_clear(record);
	record->is_csv = true;
	struct fields fields;
	if (strnlen(line, RECORD_MAX) == RECORD_MAX ||
	    !fields_split(&fields, record, line, separator))
		return;
	struct cursor cursor = { record, separator, text_equal(separator, ","), fields.items,
				 fields.items + fields.count };
	read_labels(&cursor);
	char **value = cursor.next;
	if (read_count(&cursor)) {
		record->kind = RECORD_COUNT;
		record->firm = record->extent >= EXTENT_PERCENT
				       ? record->unit || word_is_like_event(record->event)
				       : record->extent && word_is_like_event(record->event);
		return;
	}
	record->firm = has_shape_of_count(&fields);
	record->percent = NAN;
	if (!record->firm && !**value && value + 2 < fields.items + fields.count)
		read_sequel(&cursor);
	else if (record->firm || value > fields.items || word_is_value(*value) || **value == '<')
		record->kind = RECORD_UNREADABLE;
}

bool perf_csv_discover(struct record *record, const char *line, char separator[SEPARATOR_MAX + 1])
{
	static const char usual[][2] = { ",", ";", "\t" };
	for (size_t i = 0; i < COUNT_OF(usual); i++) {
		if (!strchr(line, *usual[i]))
			continue;
		perf_csv_read(record, line, usual[i]);
		if (record->kind == RECORD_COUNT &&
		    (record->firm || (*usual[i] != '\t' && word_is_like_event(record->event) &&
				      !strchr(record->event, ' ') && !record->cgroup))) {
			memcpy(separator, usual[i], sizeof(usual[i]));
			return true;
		}
	}
	/* Any other is what stands between the running time and a percentage. */
	const char *at = line + strcspn(line, "0123456789");
	for (size_t tries = 0; *at && tries < 4 && at < line + RECORD_MAX;) {
		const char *start = at + strspn(at, "0123456789");
		size_t length = strcspn(start, "0123456789");
		at = start + length;
		const char *mark = at + strspn(at, "0123456789");
		if (length > SEPARATOR_MAX || !*mark || !strchr(".,", *mark) ||
		    strspn(mark + 1, "0123456789") != 2)
			continue;
		char candidate[SEPARATOR_MAX + 1] = "";
		size_t blanks = strspn(start, " ");
		if (blanks < length)
			start += blanks, length -= blanks;
		memcpy(candidate, start, length);
		while (length > 1 && candidate[length - 1] == ' ')
			candidate[--length] = '\0';
		tries++;
		perf_csv_read(record, line, candidate);
		if (record->kind == RECORD_COUNT && record->extent >= EXTENT_PERCENT) {
			memcpy(separator, candidate, sizeof(candidate));
			return true;
		}
	}
	return false;
}
