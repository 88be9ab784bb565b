/*
 * An object of -j. No JSON library will do: perf writes the locale's decimal commas, leaves quotes
 * in names as they are, and in some versions omits commas between members.
 */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "tools/imports/numbers.h"
#include "tools/imports/record.h"

#define BLANKS " \t\n"

/* A string ends at a quote that the next member, or the end of the object, follows. */
static const char *string_end(const char *text)
{
	for (; (text = strpbrk(text, "\"\\")) && text[1]; text += 1 + (*text == '\\'))
		if (*text == '"' && strchr(",}\"", text[1 + strspn(text + 1, BLANKS)]))
			return text;
	return NULL;
}

static char *take_value(struct record *record, const char **text)
{
	const char *start = *text;
	if (*start != '"') {
		size_t length = strcspn(start, "\"}" BLANKS);
		*text += length;
		return record_keep(record, start, length - (length && start[length - 1] == ','));
	}
	const char *end = string_end(++start);
	if (!end)
		return NULL;
	*text = end + 1;
	char *value = record_keep(record, start, (size_t)(end - start)), *out = value;
	for (const char *in = value; *in; in++)
		*out++ = *in == '\\' && in[1] && strchr("\"\\/", in[1]) ? *++in : *in;
	*out = '\0';
	return value;
}

bool perf_json_is_place(const char *key)
{
	return word_is_listed("thread core cluster cache die socket node", key);
}

static bool take_member(struct record *record, const char *key, const char *value)
{
	if (text_equal(key, "counter-value")) {
		bool first = !record->value;
		record->value = value;
		return first;
	} else if (text_equal(key, "event")) {
		record->event = value;
	} else if (text_equal(key, "unit")) {
		record->unit = value;
	} else if (text_equal(key, "pcnt-running")) {
		record->decimal = value;
		return !isnan(record->percent = number_ungrouped(value));
	} else if (text_equal(key, "interval") || text_equal(key, "timestamp")) {
		return !isnan(record->time = number_ungrouped(value));
	} else if (text_equal(key, "cgroup")) {
		record->cgroup = *value ? value : NULL;
	} else if (text_equal(key, "cpu")) {
		char name[32];
		snprintf(name, sizeof(name), "CPU%s", value);
		record->place = record_keep(record, name, strlen(name));
	} else if (text_equal(key, "metricgroup")) {
		record_take_title(record, value);
	} else if (perf_json_is_place(key)) {
		record->place = value;
	}
	return true;
}

static bool read_members(struct record *record, const char *text)
{
	const char *metric = "";
	while (*(text += strspn(text, "," BLANKS)) == '"') {
		const char *end = strchr(++text, '"');
		if (!end)
			return false;
		const char *key = record_keep(record, text, (size_t)(end - text));
		text = end + 1 + strspn(end + 1, ":" BLANKS);
		char *value = take_value(record, &text);
		if (!value || !take_member(record, key, record_expand(record, value)))
			return false;
		if (text_equal(key, "metric-value"))
			metric = value;
		else if (text_equal(key, "metric-unit"))
			record_take_share(record, metric, value);
	}
	return *text == '}' && !strchr(text, '{');
}

void perf_json_read(struct record *record, const char *object)
{
	record_clear(record);
	bool whole = strnlen(object, RECORD_MAX) < RECORD_MAX && read_members(record, object + 1);
	record->fractional = true;
	record->extent = EXTENT_METRIC;
	record->firm = strstr(object, "\"counter-value") || strstr(object, "\"pcnt-running\"");
	if (whole && record->value && record->event && word_may_be_event(record->event))
		record->kind = RECORD_COUNT;
	else if (!whole || record->value || (record->firm && record->event))
		record->kind = RECORD_UNREADABLE;
}
