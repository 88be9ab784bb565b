/* [TIME] [PLACE [CPUS]] [CGROUP] VALUE..., and which heading each value belongs to. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "tools/imports/importer.h"
#include "tools/imports/numbers.h"

struct table_row {
	struct label label;
	double values[CELLS_MAX]; /* NaN where perf had none */
	unsigned char decimals[CELLS_MAX];
	size_t count;
	size_t percentages; /* how many of the last values have a '%' */
	bool lacks_decimals;
	char place[64];
};

static bool take_value(struct table_row *row, const char *text)
{
	char number[32];
	bool negative = *text == '-';
	text += negative;
	size_t length = strcspn(text, "%");
	double value = NAN;
	if (*text && !text_after("nan%", text) && !text_after("inf%", text) &&
	    !text_equal(text, "none")) {
		snprintf(number, sizeof(number), "%.*s", (int)length, text);
		if (length >= sizeof(number) || (text[length] && text[length + 1]) ||
		    isnan(value = number_ungrouped(number)))
			return false;
		row->decimals[row->count] = (unsigned char)strlen(strpbrk(number, ".,") ?: ".") - 1;
		row->lacks_decimals |= !row->decimals[row->count];
	}
	row->percentages = text[length] ? row->percentages + 1 : 0;
	row->values[row->count++] = negative ? -value : value;
	return true;
}

/* perftally says after the values that they are not exact. */
static bool is_status(const char *text)
{
	text += *text == '(';
	return text_after(text, "estimated") || text_after(text, "partial");
}

static const struct cell_text *take_place(struct table_row *row, const struct cell_text *cell,
					  const struct cell_text *end)
{
	if (cell < end && (word_is_cpu(cell->text) || word_is_cpu_group(cell->text))) {
		row->label.place = cell++->text;
		return cell + (cell < end && !word_is_cpu(row->label.place));
	}
	/* A thread's name can have spaces. */
	size_t length = 0;
	for (const struct cell_text *word = cell;
	     word < end && (word == cell || word->gap == 1) && length < sizeof(row->place);
	     word++) {
		length += (size_t)snprintf(row->place + length, sizeof(row->place) - length, "%s%s",
					   length ? " " : "", word->text);
		if (word_is_thread(word->text)) {
			row->label.place = row->place;
			return word + 1;
		}
	}
	return cell;
}

static bool read_row(struct table_row *row, const struct cells *cells)
{
	const struct cell_text *cell = cells->items, *end = cell + cells->count;
	*row = (struct table_row){ .label.time = NAN };
	if (cell < end && find_interval_time(cell->text))
		row->label.time = number_ungrouped(cell++->text);
	cell += cell < end && text_equal(cell->text, "summary");
	cell = take_place(row, cell, end);
	end -= cell < end && is_status(end[-1].text);
	for (const struct cell_text *first = cell; cell < end; cell++) {
		if (take_value(row, cell->text))
			continue;
		if (cell > first || cell + 1 == end || isdigit((unsigned char)*cell->text))
			return false;
		row->label.cgroup = cell->text;
	}
	return row->count || !isnan(row->label.time);
}

/* Of shares that were each rounded to a tenth, and perhaps counted in turns. */
static bool makes_whole(double sum, double whole, size_t parts)
{
	return fabs(sum - whole) <= 0.1 * (double)(parts + 1);
}

/* How many levels of shares the values end in, by their sums; or 0. */
static unsigned unheaded_levels(const struct table_row *row, bool is_text)
{
	size_t usable = is_text ? row->percentages : row->count;
	for (size_t count = 12; count; count = count == 12 ? 4 : 0) {
		if (usable < count)
			continue;
		const double *shares = row->values + row->count - count;
		bool fit = makes_whole(shares[0] + shares[1] + shares[2] + shares[3], 100, 4);
		for (size_t i = 0; count > 4 && i < 4; i++)
			fit &= makes_whole(shares[4 + 2 * i] + shares[5 + 2 * i], shares[i], 2);
		if (fit)
			return count == 4 ? 1 : 2;
	}
	return 0;
}

/* Those of software events, which come first and are never left out. */
static const char always_printed[] =
	"cs_per_second migrations_per_second page_faults_per_second CPUs_utilized";

/*
 * perf gives a metric with a unit one decimal, and others two. So between the columns @first and
 * @end, it can be seen whether all that have a unit are there.
 */
static void line_up_by_decimals(const struct metric_table *table, const struct table_row *row,
				size_t first, size_t end, const double **values)
{
	size_t row_end = row->count - (table->count - end), wanted = 0, found = 0;
	for (size_t i = first; i < end; i++) {
		if (table->columns[i].is_phrase)
			return;
		wanted += *table->columns[i].unit != '\0';
	}
	for (size_t at = first; at < row_end; at++) {
		if (!row->decimals[at])
			return;
		found += row->decimals[at] == 1;
	}
	for (size_t i = first, at = first; found == wanted && i < end; i++) {
		if (!*table->columns[i].unit)
			continue;
		while (row->decimals[at] != 1)
			at++;
		values[i] = &row->values[at++];
	}
}

/* Sets @values for each column, or NULL. Shares come last; their sum shows that they line up. */
static void line_up(const struct metric_table *table, const struct table_row *row,
		    const double **values)
{
	const struct table_column *columns = table->columns;
	size_t first_share = table->count, leading = 0;
	while (first_share && columns[first_share - 1].level)
		first_share--;
	bool complete = row->count == table->count && (!table->has_kinds || !first_share);
	for (size_t i = 0; i < table->count; i++) {
		leading += leading == i && i < row->count &&
			   word_is_listed(always_printed, columns[i].name);
		values[i] = complete || i < leading ? &row->values[i] : NULL;
	}
	/* A CPU has only the columns of its own kind, whichever that is. */
	bool of_one_kind = table->has_kinds && row->label.place && word_is_cpu(row->label.place);
	if (complete || of_one_kind || row->count < leading + table->count - first_share)
		return;
	const double *end = row->values + row->count;
	for (size_t i = first_share; i < table->count; i++) {
		double sum = 0;
		for (size_t k = first_share; k < table->count; k++)
			if (columns[k].level == 1 && *columns[k].name &&
			    text_equal(columns[k].pmu, columns[i].pmu))
				sum += *(end - (table->count - k)) *
				       (columns[k].is_fraction ? 100 : 1);
		if (makes_whole(sum, 100, 9))
			values[i] = end - (table->count - i);
	}
	if (!table->has_kinds && row->count < table->count &&
	    (first_share == table->count || values[first_share]))
		line_up_by_decimals(table, row, leading, first_share, values);
}

static struct tally_error *take_row(struct importer *importer, const struct table_row *row)
{
	const struct metric_table *table = &importer->progress.table;
	const double *values[CELLS_MAX];
	bool any = false;
	if (!row->count)
		return NULL;
	if (row->lacks_decimals)
		return importer_damage(importer, "a value has lost its decimals");
	line_up(table, row, values);
	for (size_t i = 0; i < table->count; i++)
		any |= values[i] && *table->columns[i].name;
	if (!any)
		return importer_damage(importer, "its values cannot be matched with the headings");
	for (size_t i = 0; i < table->count; i++)
		if (*table->columns[i].name)
			TRY(importer_add_column(importer, row->label, &table->columns[i],
						values[i]));
	return NULL;
}

static struct tally_error *take_unheaded(struct importer *importer, const struct table_row *row,
					 bool is_text, bool *taken)
{
	unsigned levels = unheaded_levels(row, is_text);
	*taken = levels || !row->count;
	if (!levels)
		return NULL;
	table_assume_shares(&importer->progress.table, levels);
	return take_row(importer, row);
}

static bool has_headings(const struct metric_table *table)
{
	return table->count && !table->is_unheaded;
}

/* Unless they are @expected, headings must look like perf's. */
static bool take_headings(struct importer *importer, const struct cells *cells, char separator,
			  bool are_words, bool expected)
{
	struct metric_table *table = &importer->spare_table;
	if (!table_read_headings(table, cells, are_words) || !(table->is_certain || expected))
		return false;
	table->separator = separator;
	memcpy(&importer->progress.table, table,
	       offsetof(struct metric_table, columns) + table->count * sizeof(*table->columns));
	return true;
}

struct tally_error *importer_try_table_row(struct importer *importer, const char *line, bool *taken)
{
	const struct metric_table *table = &importer->progress.table;
	bool headed = has_headings(table);
	struct table_row row;
	*taken = false;
	if (!headed && !importer->habits.lacks_counts)
		return NULL;
	char separator = headed ? table->separator : cells_separator(line);
	if (!cells_split(&importer->cells, line, separator) || !read_row(&row, &importer->cells))
		return NULL;
	if (!headed)
		return take_unheaded(importer, &row, !separator, taken);
	/* The program has its say too. */
	if (separator && cells_separator(line) != separator && !importer->lines.unended &&
	    !is_status(importer->cells.items[importer->cells.count - 1].text))
		return NULL;
	if (!separator && !importer->progress.in_section && isnan(row.label.time) && *line != ' ' &&
	    !row.label.place)
		return NULL;
	*taken = true;
	return take_row(importer, &row);
}

bool importer_try_table_headings(struct importer *importer, const char *line)
{
	struct progress *progress = &importer->progress;
	char separator = cells_separator(line);
	bool expected = progress->in_section && progress->breaks && !progress->table.count;
	/* Another run may have been appended, whose values must not get the last one's headings. */
	if (separator)
		expected = has_headings(&progress->table) ? separator == progress->table.separator
							  : importer->habits.lacks_counts;
	else if (text_after(line, "#           time"))
		progress->table.count = 0;
	if (!cells_split(&importer->cells, line, separator) ||
	    !take_headings(importer, &importer->cells, separator, !separator, expected))
		return false;
	progress->breaks = true;
	return true;
}

/* Moves the members that are no metrics into @row. */
static void take_json_labels(struct table_row *row, struct cells *cells)
{
	size_t kept = 0;
	for (size_t i = 0; i < cells->count; i++) {
		struct cell_text cell = cells->items[i];
		if (text_equal(cell.key, "interval")) {
			row->label.time = number_ungrouped(cell.text);
		} else if (text_equal(cell.key, "cgroup")) {
			row->label.cgroup = *cell.text ? cell.text : NULL;
		} else if (text_equal(cell.key, "cpu") || perf_json_is_place(cell.key)) {
			snprintf(row->place, sizeof(row->place), "%s%s",
				 text_equal(cell.key, "cpu") ? "CPU" : "", cell.text);
			row->label.place = row->place;
		} else if (!word_is_listed("aggregate-number counters status", cell.key)) {
			cells->items[kept++] = cell;
		}
	}
	cells->count = kept;
}

static bool all_keys_are(const struct cells *cells, const char *key)
{
	for (size_t i = 0; i < cells->count; i++)
		if (!text_equal(cells->items[i].key, key))
			return false;
	return true;
}

/* The keys are the headings. Before 6.5, those are a line of units, or are missing. */
struct tally_error *importer_try_table_object(struct importer *importer, const char *object,
					      bool *taken)
{
	struct cells *cells = &importer->cells;
	struct table_row row = { .label.time = NAN };
	*taken = false;
	if (strstr(object, "\"counter-value") || strstr(object, "\"metric-unit") ||
	    !cells_split_json(cells, object))
		return NULL;
	take_json_labels(&row, cells);
	if (!cells->count)
		return NULL;
	if (all_keys_are(cells, "unit")) {
		*taken = take_headings(importer, cells, 0, false, importer->habits.lacks_counts);
		return NULL;
	}
	bool titled = !all_keys_are(cells, "metric-value");
	for (size_t i = 0; i < cells->count; i++) {
		if (!take_value(&row, cells->items[i].text))
			return NULL;
		cells->items[i].text = cells->items[i].key;
	}
	if (titled && !take_headings(importer, cells, 0, false, importer->habits.lacks_counts))
		return NULL;
	if (!has_headings(&importer->progress.table))
		return importer->habits.lacks_counts ? take_unheaded(importer, &row, false, taken)
						     : NULL;
	*taken = true;
	return object[strlen(object) - 1] == '}' ? take_row(importer, &row)
						 : importer_damage(importer, "it is cut short");
}
