#include "base/text.h"
#include "report/document.h"
#include "report/jansson.h"
#include "report/readings.h"
#include "report/render.h"
#include "report/sheet.h"
#include "unit.h"

#define BAD "\xef\xbf\xbd"

/* What was written, until the next call. */
static char written[4096];

static FILE *start_writing(void)
{
	*written = '\0';
	return fmemopen(written, sizeof(written), "w");
}

static const char *escaped(const char *text, enum escape escape)
{
	FILE *out = start_writing();
	size_t width = escape_write(text, escape, out);
	fclose(out);
	assert_int_equal(escape_write(text, escape, NULL), width);
	return written;
}

/* A table of the one @cell. */
static const char *rendered(struct cell cell, enum format format)
{
	static const struct column columns[] = { { "x", FOR_ALL } };
	AUTO(report_free) struct report report = { 0 };
	report_row(&report, report_table(&report, (struct table){ "t", COLUMNS(columns), FOR_ALL }),
		   &cell);
	FILE *out = start_writing();
	assert_succeeds(report_render(&report, (struct style){ format }, out));
	fclose(out);
	return written;
}

TEST(bytes_that_are_not_utf8_are_replaced_in_every_form)
{
	static const char *const cases[][2] = {
		{ "é€😀\xf4\x8f\xbf\xbf", "é€😀\xf4\x8f\xbf\xbf" },
		{ "x\xffy\x80", "x" BAD "y" BAD },
		{ "\xe2\x82", BAD BAD },		 /* cut short */
		{ "\xc0\xaf", BAD BAD },		 /* longer than need be */
		{ "\xed\xa0\x80", BAD BAD BAD },	 /* a surrogate */
		{ "\xf4\x90\x80\x80", BAD BAD BAD BAD }, /* beyond Unicode */
	};
	for (enum escape escape = ESCAPE_NONE; escape <= ESCAPE_HTML; escape++)
		for (size_t i = 0; i < COUNT_OF(cases); i++)
			assert_string_equal(escaped(cases[i][0], escape), cases[i][1]);
}

TEST(control_characters_are_shown_not_sent)
{
	const char reverse[] = { '\xe2', '\x80', '\xae', 0 };
	for (enum escape escape = ESCAPE_TERMINAL; escape <= ESCAPE_HTML; escape++) {
		assert_string_equal(escaped("\033\x7f\xc2\x9b", escape), "\\x1b\\x7f\\x9b");
		assert_string_equal(escaped(reverse, escape), "\\u202e");
	}
	assert_string_equal(escaped("\n\r", ESCAPE_TERMINAL), "\\x0a\\x0d");
	assert_string_equal(escaped("\n\r", ESCAPE_LINES), "\n\\x0d");
	assert_int_equal(escape_write("é\n", ESCAPE_TERMINAL, NULL), 5);
}

TEST(markup_is_escaped)
{
	assert_string_equal(escaped("<a b='c'>\"&", ESCAPE_HTML),
			    "&lt;a b=&#39;c&#39;&gt;&#34;&amp;");
	assert_string_equal(escaped("|*_`[]\\<", ESCAPE_MARKDOWN), "\\|\\*\\_\\`\\[\\]\\\\&lt;");
}

TEST(csv_quotes_what_needs_it_and_disarms_formulas)
{
	static const char *const cases[][2] = {
		{ "a-b", "x\na-b\n" },	       { "a,b", "x\n\"a,b\"\n" },
		{ "a\"b", "x\n\"a\"\"b\"\n" }, { "a\nb", "x\n\"a\nb\"\n" },
		{ "=1", "x\n\"'=1\"\n" },      { " @a", "x\n\"' @a\"\n" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(rendered(cell_text(cases[i][0]), FORMAT_CSV), cases[i][1]);
	assert_string_equal(rendered(cell_number(-1, 0), FORMAT_CSV), "x\n-1\n");
}

TEST(people_get_thousands_marked)
{
	static const struct {
		long double number;
		unsigned decimals;
		const char *shown;
	} cases[] = {
		{ 0, 0, "0" },
		{ 999, 0, "999" },
		{ -100, 0, "-100" },
		{ -123456, 0, "-123,456" },
		{ 999.9996, 3, "1,000.000" },
		{ 1234567.891, 2, "1,234,567.89" },
		{ INT64_MAX, 0, "9,223,372,036,854,775,807" },
		{ 1e300, 2, "1.00e+300" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cell cell = cell_number(cases[i].number, cases[i].decimals);
		FILE *out = start_writing();
		size_t width = cell_show(&cell, ESCAPE_TERMINAL, out);
		fclose(out);
		assert_string_equal(written, cases[i].shown);
		assert_int_equal(width, strlen(written));
	}
}

TEST(machines_get_every_digit)
{
	struct cell beyond_double = cell_number(9007199254740993, 2),
		    small = cell_number(0.000125, 2);
	assert_string_equal(rendered(beyond_double, FORMAT_CSV), "x\n9007199254740993\n");
	assert_contains(rendered(beyond_double, FORMAT_JSON), "\"x\": 9007199254740993\n");
	assert_string_equal(rendered(small, FORMAT_CSV), "x\n0.000125\n");
	assert_contains(rendered(small, FORMAT_JSON), "\"x\": 0.000125\n");
}

TEST(what_is_not_finite_has_no_value)
{
	const long double cases[] = { NAN, INFINITY, -INFINITY };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_contains(rendered(cell_number(cases[i], 0), FORMAT_JSON), "\"x\": null");
		assert_string_equal(rendered(cell_number(cases[i], 0), FORMAT_CSV), "x\n\n");
		assert_string_equal(rendered(cell_number(cases[i], 0), FORMAT_TEXT), "  x\n  -\n");
	}
}

/* The renderer lays out the document and its tables itself, and jansson only what is in them. */
TEST(json_is_laid_out_as_jansson_would_lay_out_the_whole)
{
	static const struct column columns[] = { { "x", FOR_JSON } };
	AUTO(report_free) struct report report = { 0 };
	struct table rows = { "rows", COLUMNS(columns), FOR_JSON },
		     empty = { "empty", COLUMNS(columns), FOR_JSON };
	report_field(&report, "a \"key\"", CELL_NO_VALUE);
	report_field(&report, "rows", cell_text("replaced"));
	struct table *inner = report_inner_table(&report, rows),
		     *outer = report_table(&report, rows);
	report_row(&report, inner, (struct cell[]){ cell_text("two\nlines") });
	report_row(&report, outer, (struct cell[]){ cell_rows(inner) });
	report_row(&report, outer, &CELL_NONE);
	report_table(&report, empty);
	report_note(&report, "note", NULL);

	for (int one_line = 0; one_line < 2; one_line++) {
		FILE *out = start_writing();
		struct style style = { FORMAT_JSON, .one_line = one_line };
		assert_succeeds(report_render(&report, style, out));
		fclose(out);
		AUTO_FREE char *ours = strdup(written);
		struct json_builder whole = { 0 };
		assert_succeeds(jansson_load(&whole.call));
		whole.document =
			whole.call.json_loadb(ours, strlen(ours), JSON_REJECT_DUPLICATES, NULL);
		out = start_writing();
		assert_succeeds(json_finish(&whole, one_line, out));
		fclose(out);
		assert_string_equal(ours, written);
	}
	assert_contains(&written[0],
			"\"a \\\"key\\\"\":null,"
			"\"rows\":[{\"x\":[{\"x\":\"two\\nlines\"}]},{}],\"empty\":[],");
}

static bool make_odd_row(const void *state, size_t index, struct report *texts, struct cell *cells)
{
	(void)state;
	if (index % 2)
		cells[0] = cell_text(report_printf(texts, "row %zu", index));
	if (index == 1499)
		cells[2] = cell_number(index, 0);
	return index % 2;
}

static char *table_after_another(enum format format, bool keep)
{
	static const struct column columns[] = { { "x", FOR_ALL },
						 { "empty", FOR_ALL },
						 { "rare", FOR_ALL } };
	AUTO(report_free) struct report report = { 0 };
	struct table shape = { "first", COLUMNS(columns), FOR_ALL };
	report_row(&report, report_table(&report, shape), (struct cell[3]){ cell_text("head") });
	shape.key = "second";
	shape.continues = true;
	struct table *table = report_table(&report, shape);
	for (size_t i = 0; keep && i < 2001; i++) {
		struct cell cells[3] = { 0 };
		if (make_odd_row(NULL, i, &report, cells))
			report_row(&report, table, cells);
	}
	if (!keep)
		report_rows(&report, table, 2001, make_odd_row, NULL);
	assert_int_equal(table->rows.count, keep ? 1000 : 0);
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	assert_succeeds(report_render(&report, (struct style){ format }, out));
	fclose(out);
	return text;
}

TEST(rows_that_are_made_on_demand_look_like_those_that_are_kept)
{
	for (enum format format = FORMAT_TEXT; format <= FORMAT_HTML; format++) {
		AUTO_FREE char *kept = table_after_another(format, true);
		AUTO_FREE char *made = table_after_another(format, false);
		assert_contains(made, "row 1999");
		assert_string_equal(made, kept);
	}
}

TEST(a_number_is_styled_and_scaled_only_for_people)
{
	const struct {
		struct cell cell;
		const char *shown, *whole;
	} cases[] = {
		{ cell_percent(1234.56, 1), "  1234.6%\n", "1234.56" },
		{ cell_id(123456), "  123456\n", "123456" },
		{ cell_styled(cell_number(2, 0), NUMBER_SIGNED | NUMBER_PERCENT, 0), "  +2%\n",
		  "2" },
		{ cell_styled(cell_number(-2, 0), NUMBER_SIGNED, 1), "  -2.0\n", "-2" },
		{ cell_scaled(cell_number(12345678, 0), scale_for("ns", 1e7, SCALING_FIXED)),
		  "  12.3\n", "12345678" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_contains(rendered(cases[i].cell, FORMAT_TEXT), cases[i].shown);
		assert_contains(rendered(cases[i].cell, FORMAT_CSV), cases[i].whole);
	}
	assert_string_equal(rendered(cell_unseen_if(true, cell_number(7, 0)), FORMAT_TEXT), "");
	assert_string_equal(rendered(cell_unseen_if(true, cell_number(7, 0)), FORMAT_CSV),
			    "x\n7\n");
}

TEST(units_follow_values_as_far_as_asked)
{
	static const struct {
		const char *unit;
		double typical;
		enum scaling scaling;
		struct unit_scale scale;
	} cases[] = {
		{ "ns", 5e9, SCALING_FIXED, { "ms", 1e6, 0 } },
		{ "ns", 5e9, SCALING_USUAL, { "s", 1e9, 2 } },
		{ "ns", NAN, SCALING_USUAL, { "ms", 1e6, 0 } },
		{ "ns", 9999, SCALING_FULL, { "ns", 1, 0 } },
		{ "ns", 1e4, SCALING_FULL, { "µs", 1e3, 1 } },
		{ "bytes", 1 << 20, SCALING_FIXED, { "MiB", 1 << 20, 2 } },
		{ "/s", 999, SCALING_USUAL, { "/s", 1, 0 } },
		{ "/s", 2e12, SCALING_USUAL, { "G/s", 1e9, 0 } },
		{ "", 2e7, SCALING_USUAL, { "", 1, 0 } },
		{ "", 2e7, SCALING_FULL, { "million", 1e6, 1 } },
		{ "%", 0.001, SCALING_FULL, { "%", 1, 1 } },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct unit_scale scale =
			scale_for(cases[i].unit, cases[i].typical, cases[i].scaling);
		assert_string_equal(scale.unit, cases[i].scale.unit);
		assert_near(scale.size, cases[i].scale.size, 0);
		assert_int_equal(scale.decimals, cases[i].scale.decimals);
	}
	assert_near(scale_called("µs", 0).size, 1e3, 0);
}

static bool make_reading_row(const void *state, size_t index, struct report *texts,
			     struct cell *cells)
{
	const struct reading readings[] = {
		{ 2e6, 1e6, 2.5e6, 0.5, .status = TALLY_ESTIMATED, .has_interval = true },
		{ .status = TALLY_DENIED },
	};
	const struct reading share = reading_exact(12.5);
	(void)state;
	if (index >= COUNT_OF(readings))
		return false;
	cells[0] = cell_text("a long name");
	cells[1] = cell_scaled(cell_of_reading(texts, &readings[index], "ns"),
			       scale_for("ns", 2e6, SCALING_FIXED));
	cells[2] = cell_of_share(texts, &share);
	return true;
}

static struct cell show_unit(struct report *texts, struct cell cell)
{
	(void)texts;
	return cell_text(reading_has_value(cell.reading) ? "ms" : NULL);
}

static const char *readings_rendered(size_t rows, enum format format)
{
	const struct column columns[] = {
		{ "name", FOR_ALL, .most = 7, .order = 1 },
		{ "value", FOR_ALL, "time",
		  PARTS(VALUE_PART(FOR_ALL), MARGIN_PART(), UNIT_PART(FOR_ALL, .show = show_unit),
			STATUS_PART(FOR_ALL), COVERAGE_PART(FOR_ALL), INTERVAL_PARTS()) },
		{ "total", FOR_ALL, SHARE_PARTS, .prefixed = true },
	};
	AUTO(report_free) struct report report = { 0 };
	report_rows(&report,
		    report_table(&report, (struct table){ "t", COLUMNS(columns), FOR_ALL }), rows,
		    make_reading_row, NULL);
	FILE *out = start_writing();
	assert_succeeds(report_render(&report, (struct style){ format, .one_line = true }, out));
	fclose(out);
	return written;
}

TEST(one_cell_gives_each_format_its_parts_of_a_reading)
{
	/* Few rows are kept, and many are made on demand. */
	for (size_t rows = 2; rows <= 2000; rows *= 1000) {
		assert_string_equal(readings_rendered(rows, FORMAT_TEXT),
				    "  time   95%  unit  status     coverage   total  name\n"
				    "  2.00 ±1.00  ms    estimated   (50.0%)  12.50%  a lo...\n"
				    "     -              denied               12.50%  a lo...\n");
		assert_string_equal(
			readings_rendered(rows, FORMAT_CSV),
			"name,value,unit,status,coverage,low,high,"
			"total,total_low,total_high,total_status\n"
			"a long name,2000000,ns,estimated,0.5,1000000,2500000,12.5,,,exact\n"
			"a long name,,ns,denied,0,,,12.5,,,exact\n");
		assert_contains(
			readings_rendered(rows, FORMAT_JSON),
			"\"value\":null,\"unit\":\"ns\",\"status\":\"denied\",\"coverage\":0,"
			"\"total\":12.5,\"total_low\":null,");
	}
}

TEST(a_document_gives_back_what_was_rendered)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(document_close) struct document document = { 0 };
	const char *text = readings_rendered(2, FORMAT_JSON);
	assert_succeeds(document_parse(&document, &arena, text, strlen(text)));
	size_t rows = 0;
	EACH_ROW(row, document.top, "t") {
		struct reading reading = reading_in(row, "value", "");
		assert_string_equal(name_in(row, "name"), "a long name");
		assert_int_equal(reading.status, rows ? TALLY_DENIED : TALLY_ESTIMATED);
		assert_int_equal(reading.has_interval, !rows);
		assert_int_equal(count_in(row, "high"), rows ? 0 : 2500000);
		rows++;
	}
	assert_int_equal(rows, 2);
	struct document_row missing = row_in(document.top, "t", 2);
	assert_null(text_in(missing, "name"));
	assert_true(isnan(number_in(missing, "value")) && !flag_in(missing, "flag"));
	assert_null(document.damage);
	assert_string_equal(name_in(missing, "name"), "");
	document_require(&document, false, "a later fault");
	assert_string_equal(document.damage, "a row has no name");
}

TEST(a_document_tells_why_it_is_not_ours)
{
	static const char *const cases[][2] = {
		{ "{\"schema\": 1, \"list\": [\"a\", 2]}", NULL },
		{ "{\"schema\": 1, \"schema\": 1}", "its JSON is cut short or malformed" },
		{ "{\"list\": [\"a\", 2]}", "perftally did not write it" },
		{ "{\"schema\": 2, \"list\": [\"a\", 2]}", "a newer perftally wrote it" },
	};
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(document_close) struct document document = { 0 };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		string_vec list = { 0 };
		assert_succeeds(
			document_parse(&document, &arena, cases[i][0], strlen(cases[i][0])));
		assert_true(text_equal(document.damage, cases[i][1]));
		assert_int_equal(document.newer, i == 3);
		texts_in(document.top, "list", &list);
		assert_int_equal(list.count, i == 1 ? 0 : 2);
		VEC_EACH(item, &list)
			assert_string_equal(*item, item == list.items ? "a" : "");
	}
}

/* jansson is the judge of what is JSON, and of what it says. */
TEST(a_document_is_parsed_as_jansson_parses_it)
{
	static const char original[] =
		"{\"t\": \"\\u00e9\\ud83d\\ude00\\n\\\"\\\\é€\", \"n\": -10.25e+1, \"i\": 90,\n"
		" \"l\": [true, false, null, 0, {}, [\"\"]]}";
	struct jansson call;
	assert_succeeds(jansson_load(&call));
	AUTO(document_close) struct document document = { 0 };
	const size_t length = sizeof(original) - 1;
	size_t sound = 0;
	/* Each byte is replaced by each, and by the end of the text. */
	for (size_t change = 0; change < length * (length + 1); change++) {
		char text[sizeof(original)];
		memcpy(text, original, sizeof(text));
		text[change % length] = original[change / length];
		json_t *theirs = call.json_loadb(text, strlen(text), JSON_REJECT_DUPLICATES, NULL);
		assert_succeeds(document_parse(&document, NULL, text, strlen(text)));
		REQUIRE(!theirs == !document.top.json, "wrong about: %s", text);
		if (!theirs)
			continue;
		sound++;
		assert_true(text_equal(peek_in(document.top, "t"),
				       call.json_string_value(call.json_object_get(theirs, "t"))));
		const json_t *number = call.json_object_get(theirs, "n");
		if (json_is_number(number))
			assert_near(member_number(member_in(document.top, "n")),
				    call.json_number_value(number), 0);
		call.json_delete(theirs);
	}
	assert_in_range(sound, length, length * length / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_that_are_not_utf8_are_replaced_in_every_form),
		cmocka_unit_test(control_characters_are_shown_not_sent),
		cmocka_unit_test(markup_is_escaped),
		cmocka_unit_test(csv_quotes_what_needs_it_and_disarms_formulas),
		cmocka_unit_test(people_get_thousands_marked),
		cmocka_unit_test(machines_get_every_digit),
		cmocka_unit_test(what_is_not_finite_has_no_value),
		cmocka_unit_test(json_is_laid_out_as_jansson_would_lay_out_the_whole),
		cmocka_unit_test(rows_that_are_made_on_demand_look_like_those_that_are_kept),
		cmocka_unit_test(a_number_is_styled_and_scaled_only_for_people),
		cmocka_unit_test(units_follow_values_as_far_as_asked),
		cmocka_unit_test(one_cell_gives_each_format_its_parts_of_a_reading),
		cmocka_unit_test(a_document_gives_back_what_was_rendered),
		cmocka_unit_test(a_document_tells_why_it_is_not_ours),
		cmocka_unit_test(a_document_is_parsed_as_jansson_parses_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
