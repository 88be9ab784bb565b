/* What `perftally stat` writes with --format json and --format csv. Both have the same columns. */
#include <math.h>

#include "report/document.h"
#include "tools/imports/importer.h"
#include "tools/imports/numbers.h"

static const char keys[OWN_COLUMN_COUNT][12] = {
	"event",   "value", "status", "unit",	"coverage", "low", "high",
	"cause",   "time",  "cgroup", "thread", "tid",	    "cpu", "core",
	"cluster", "cache", "die",    "socket", "node",
};

/* NULL and NaN where it has none. */
struct own_row {
	const char *texts[OWN_COLUMN_COUNT];
	long double numbers[OWN_COLUMN_COUNT];
	size_t sources;
};

static bool is_numeric(enum own_column column)
{
	return column == OWN_VALUE || (column >= OWN_COVERAGE && column <= OWN_HIGH) ||
	       column == OWN_TIME || column == OWN_TID || column == OWN_CPU;
}

static bool read_reading(const struct own_row *row, struct reading *reading)
{
	const long double *numbers = row->numbers;
	enum tally_status status;
	if (!status_from_name(row->texts[OWN_STATUS], &status))
		return false;
	*reading = reading_missing(status, (struct reason){ 0 });
	if (!status_has_value(status))
		return true;
	reading->value = numbers[OWN_VALUE];
	reading->coverage = (double)numbers[OWN_COVERAGE];
	reading->has_interval = numbers[OWN_LOW] <= numbers[OWN_HIGH];
	if (reading->has_interval) {
		reading->low = (double)numbers[OWN_LOW];
		reading->high = (double)numbers[OWN_HIGH];
	}
	return reading->value >= 0 && reading->value < 0x1p63L && reading->coverage >= 0 &&
	       reading->coverage <= 1;
}

static struct tally_error *add_row(struct importer *importer, const struct own_row *row)
{
	const char *const *texts = row->texts;
	struct reading reading;
	if (!texts[OWN_EVENT] || !read_reading(row, &reading))
		return importer_damage(importer,
				       "a count lacks its event, value, status or coverage");
	if (reading.status != TALLY_EXACT)
		TRY(importer_keep_cause(importer, texts[OWN_CAUSE], &reading.reason.cause));
	struct label label = { (double)row->numbers[OWN_TIME],
			       NULL,
			       texts[OWN_CGROUP],
			       texts[OWN_EVENT],
			       texts[OWN_UNIT],
			       row->sources };
	char place[128] = "";
	for (enum own_column column = OWN_CORE; column <= OWN_NODE; column++)
		label.place = texts[column] ?: label.place;
	if (!isnan(row->numbers[OWN_TID]))
		snprintf(place, sizeof(place), "%.64s-%.0Lf", texts[OWN_THREAD] ?: "",
			 row->numbers[OWN_TID]);
	else if (!isnan(row->numbers[OWN_CPU]))
		snprintf(place, sizeof(place), "CPU%.0Lf", row->numbers[OWN_CPU]);
	label.place = *place ? place : label.place;
	return importer_add(importer, &label, reading);
}

static struct tally_error *read_table(struct importer *importer, struct document_row top,
				      const char *table)
{
	EACH_ROW(count, top, table) {
		struct own_row row = { .sources = length_in(count, "pmus") };
		for (enum own_column column = 0; column < OWN_COLUMN_COUNT; column++) {
			struct document_row holder = column == OWN_TIME ? top : count;
			row.texts[column] = peek_in(holder, keys[column]);
			row.numbers[column] = number_in(holder, keys[column]);
		}
		TRY(add_row(importer, &row));
	}
	return NULL;
}

static struct tally_error *read_machine(struct importer *importer, struct document_row machine)
{
	struct archive_outline *outline = &importer->outline;
	const char *id = peek_in(machine, "cpu_id");
	if (!machine.json || !importer->first_reading)
		return NULL;
	bool first = !importer->progress.has_machine, same = text_equal(id, outline->stated.cpu_id);
	importer->progress.has_machine = true;
	if (first && id)
		TRY_ALLOC(outline->stated.cpu_id = arena_copy(&importer->arena, id));
	for (enum literal i = 0; i < LITERAL_COUNT; i++) {
		double *fact = &outline->stated.facts[i], value = number_in(machine, fact_name(i));
		*fact = first || *fact == value ? value : NAN;
	}
	if (first || same)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID, "%s has runs from different CPUs",
				      importer->lines.name),
			    "import each from a file of its own");
}

struct tally_error *own_json_read(struct importer *importer, const char *text)
{
	AUTO(document_close) struct document document = { 0 };
	TRY(document_parse(&document, &importer->arena, text, strlen(text)));
	importer->progress.among_counts = true;
	if (!document.top.json)
		return importer_damage(importer,
				       "the JSON that ends there is cut short or malformed");
	if (!kind_in(document.top, "counts"))
		return NULL;
	if (document.damage)
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "%s does not have schema %d",
					      importer->lines.name, REPORT_SCHEMA),
				    "import it with the version of perftally that wrote it");
	if (!importer->outline.subject)
		importer->outline.subject = text_in(row_in(document.top, "command", 0), NULL);
	TRY_ALLOC(!document.out_of_memory);
	importer->progress.breaks = true;
	TRY(read_machine(importer, row_in(document.top, "machine", 0)));
	TRY(read_table(importer, document.top, "counts"));
	return read_table(importer, document.top, "times");
}

bool own_csv_begin(struct importer *importer, const char *header)
{
	if (strpbrk(header, "0123456789") || !strcasestr(header, "status") ||
	    strnlen(header, RECORD_MAX) == RECORD_MAX)
		return false;
	struct own_layout layout = { { *(strpbrk(header, ",;\t|") ?: ",") } };
	struct fields fields;
	record_clear(&importer->record);
	if (!fields_split(&fields, &importer->record, header, layout.separator))
		return false;
	layout.width = fields.count;
	for (enum own_column column = 0; column < OWN_COLUMN_COUNT; column++) {
		size_t *place = &layout.columns[column];
		while (*place < fields.count &&
		       !text_equal_any_case(fields.items[*place], keys[column]))
			++*place;
		if (*place == fields.count && column <= OWN_STATUS)
			return false;
	}
	importer->progress.own_csv = layout;
	importer->progress.started = importer->progress.breaks = true;
	return true;
}

/* Only a spreadsheet writes anything but C's numbers. */
static struct tally_error *read_number(struct importer *importer, enum own_column column,
				       const char *text, long double *number)
{
	char *end;
	*number = strtold(text, &end);
	if (!*end && isfinite(*number) && *importer->progress.own_csv.separator == ',')
		return NULL;
	if (column == OWN_TIME || column == OWN_COVERAGE) {
		*number = number_ungrouped(text);
		return NULL;
	}
	return importer_number(importer, text, false, number);
}

struct tally_error *own_csv_read(struct importer *importer, const char *line)
{
	const struct own_layout *layout = &importer->progress.own_csv;
	struct fields fields;
	record_clear(&importer->record);
	bool split = strnlen(line, RECORD_MAX) < RECORD_MAX &&
		     fields_split(&fields, &importer->record, line, layout->separator);
	if (!split || fields.count < layout->width) {
		/* The wall times of --table are a table of their own. */
		if (text_after(line, "run,"))
			importer->progress.own_csv.width = 0;
		bool like_row = !split || importer->lines.unended ||
				(fields.count > 2 && !strstr(line, ", "));
		return like_row && layout->width
			       ? importer_damage(importer, "it has too few columns")
			       : NULL;
	}
	struct own_row row = { 0 };
	for (enum own_column column = 0; column < OWN_COLUMN_COUNT; column++) {
		const char *text = layout->columns[column] < layout->width
					   ? fields.items[layout->columns[column]]
					   : "";
		row.texts[column] = *text ? text : NULL;
		row.numbers[column] = NAN;
		if (!*text || !is_numeric(column))
			continue;
		TRY(read_number(importer, column, text, &row.numbers[column]));
		if (isnan(row.numbers[column]) && column != OWN_LOW)
			return importer_damage(importer, "it has a malformed number");
	}
	/* Metrics have rows without an event. */
	return row.texts[OWN_EVENT] || row.texts[OWN_VALUE] ? add_row(importer, &row) : NULL;
}
