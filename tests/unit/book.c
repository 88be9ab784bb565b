/* Users' definitions and files, references between metrics, and selection by name. */
#include <stdio.h>

#include "count/metrics/set.h"
#include "unit.h"

static struct book book;
static struct metric_set set;
static metric_vec added;

static int reset(__attribute__((unused)) void **state)
{
	metric_set_free(&set);
	book_close(&book);
	set.book = &book;
	added = (metric_vec){ 0 };
	return 0;
}

/* Our own tree for Intel stands in for a vendor's. */
static void add_vendors(const char *pmu)
{
	static const char *names[] = { "slots", "topdown-retiring", "topdown-bad-spec",
				       "topdown-fe-bound", "topdown-be-bound" };
	string_vec events = { names, COUNT_OF(names), COUNT_OF(names) };
	struct core_traits core = { pmu, !text_equal(pmu, "cpu"), &events };
	assert_succeeds(book_add_builtin(&book, &core));
}

static struct tally_error *read_bytes(const char *bytes, size_t length)
{
	FILE *file = tmpfile();
	REQUIRE(file && fwrite(bytes, 1, length, file) == length && !fflush(file), "no file");
	struct tally_error *error = book_read(
		&book, arena_printf(&book.arena, "/proc/self/fd/%d", fileno(file)), &added);
	fclose(file);
	return error;
}

static struct tally_error *read_text(const char *text)
{
	return read_bytes(text, strlen(text));
}

static void assert_refused(struct tally_error *error, const char *part)
{
	REQUIRE(error, "not refused: %s", part);
	assert_contains(error->cause, part);
	tally_error_free(error);
}

/* Where every event reads 1. */
static struct metric_result compute(const char *name, const char *pmu)
{
	struct reading ones[16];
	size_t index;
	const struct metric *metric = book_find(&book, name, pmu);
	REQUIRE(metric, "no %s", name);
	assert_succeeds(metric_set_add(&set, metric, &index));
	for (size_t i = 0; i < COUNT_OF(ones); i++)
		ones[i] = reading_exact(1);
	return metric_compute(&set, index, ones);
}

static const char *selection(const char *names)
{
	metric_vec selected = { 0 };
	assert_succeeds(book_select(&book, names, &selected));
	const char *text = "";
	VEC_EACH(metric, &selected)
		text = arena_printf(&book.arena, "%s%s%s", text, *text ? " " : "", (*metric)->name);
	return text;
}

static const char tree[] = "# A tree. \\\n"
			   "tma_memory = stalled / 2  # half\n"
			   "\tparent: Stalled\n"
			   "\tthreshold: tma_memory > 0.1 & stalled > 0.2\n"
			   "\tdescription: Waits for # of lines: many\n"
			   "\n"
			   "stalled = stalls / \\\n"
			   "\t(4 * cycles if \\\n"
			   "\t#smt_on < 1 else 1)\n"
			   "  Group: Mine, tma_other_group\n"
			   "busy=1 - stalled\n"
			   "parent: root\n"
			   "mpki = misses / instructions\n"
			   "\tscale: 1e3\n"
			   "\tunit: a thousand";

TEST(a_file_defines_a_tree_however_it_was_saved)
{
	static const char *const forms[][2] = { { "", "\n" },
						{ "\xef\xbb\xbf", "\r\n" },
						{ "\n", " \r" } };
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		char text[1024], *end = stpcpy(text, forms[i][0]);
		for (const char *at = tree; *at; at++)
			end = *at == '\n' ? stpcpy(end, forms[i][1]) : mempcpy(end, at, 1);
		reset(NULL);
		assert_succeeds(read_bytes(text, (size_t)(end - text)));
		assert_int_equal(added.count, 4);
		assert_int_equal(added.items[0]->level, 2);
		assert_string_equal(added.items[0]->parent, "stalled");
		assert_string_equal(added.items[0]->brief, "Waits for # of lines: many");
		assert_string_equal(added.items[3]->unit, "a thousand");
		assert_near(compute("memory", NULL).reading.value, 12.5, 0);
		assert_int_equal(compute("memory", NULL).threshold, THRESHOLD_ABOVE);
		assert_near(compute("mpki", NULL).reading.value, 1000, 0);
		assert_string_equal(selection("topdownl1"), "stalled busy");
	}
}

TEST(perfs_json_is_read_too)
{
	assert_succeeds(
		read_text("\xef\xbb\xbf [{\"MetricName\": \"share\", \"MetricExpr\": \"x / 4\",\r\n"
			  "\"ScaleUnit\": \"100%\", \"MetricGroup\": \"TopdownL1\"}]"));
	assert_true(added.count == 1 && added.items[0]->by_user && added.items[0]->level == 1);
	assert_near(compute("share", NULL).reading.value, 25, 0);
	assert_refused(read_text("[{\"MetricName\": \"a\", \"MetricExpr\": \"a\"}]"),
		       "ring: a -> a");
}

TEST(names_and_groups_are_selected_in_any_case)
{
	assert_succeeds(read_text(tree));
	assert_string_equal(selection("MEMORY, tma_busy,mine,Stalled"), "tma_memory busy stalled");
	assert_string_equal(selection("PipelineL2,other_group"), "tma_memory stalled");
	metric_vec selected = { 0 };
	assert_refused(book_select(&book, "busy,,mpki", &selected), "expected the name");
	assert_refused(book_select(&book, "min", &selected), "unknown metric or group 'min'");
	struct tally_error *error = book_select(&book, "memroy", &selected);
	REQUIRE(error, "accepted");
	assert_string_equal(error->remedy, "did you mean memory?");
	tally_error_free(error);
}

TEST(bad_files_are_refused_and_change_nothing)
{
	static const char *const cases[][2] = {
		{ "", "defines no metrics" },
		{ "a = 1\n\nb = 1 +\n", ":3: the formula of b: the formula ends" },
		{ "a = 1\nthreshold: a >", "the threshold of a" },
		{ "unit: %", ":1: expected NAME=FORMULA" },
		{ "1a = 1", "expected NAME=FORMULA" },
		{ "a = 1\n colour: red", ":2: unknown property 'colour'" },
		{ "a = 1\nunit: x\nunit: y", "second 'unit:'" },
		{ "a = 1\nscale: 0,5", "a scale is a number" },
		{ "a = 1\nscale: 1e999", "a scale is a number" },
		{ "a = 1\nA = 2", "defined twice" },
		{ "a = 100 * x / y\nunit: %", "has 100 in it" },
		{ "a = 1\nparent: b", "'b', is not defined" },
		{ "a = 1\nparent: b\nb = 1\nparent: a", "form a ring" },
		{ "a = b\nb = c\nc = 1 + B", "ring: b -> c -> b" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(read_text(cases[i][0]), cases[i][1]);
	assert_refused(read_bytes("\xff\xfe"
				  "a\0=\0"
				  "1\0",
				  8),
		       "UTF-16");
	assert_refused(book_read(&book, "/", &added), "not a regular file");
	assert_int_equal(book.metrics.count + added.count, 0);

	assert_succeeds(book_define(&book, "a=b", &added));
	assert_refused(book_define(&book, "b=a", &added), "ring: b -> a -> b");
	assert_near(compute("a", NULL).reading.value, 1, 0);
}

/* Each metric refers twice to the one before. */
static const char *doublings(int count, bool backwards)
{
	const char *text = "m1 = x\n";
	for (int i = 2; i <= count; i++) {
		const char *line = arena_printf(&book.arena, "m%d = m%d + m%d\n", i, i - 1, i - 1);
		text = arena_printf(&book.arena, "%s%s", backwards ? line : text,
				    backwards ? text : line);
	}
	return text;
}

TEST(each_reference_is_followed_once)
{
	assert_refused(read_text(doublings(65, false)), "m65 starts a chain of more than 64");
	assert_refused(read_text(doublings(65, true)), "m65 starts a chain of more than 64");
	assert_succeeds(read_text(doublings(64, true)));
	assert_near(compute("m64", NULL).reading.value, 0x1p63L, 0);

	const struct metric ring[] = { { "a", "big", "b" },
				       { "b", "little", "a" },
				       { "b", "big", "a" } };
	assert_succeeds(metrics_check(ring, 2));
	assert_refused(metrics_check(ring, 3), "ring: a -> b -> a");
}

TEST(a_users_metric_hides_a_vendors_but_does_not_change_it)
{
	add_vendors("cpu");
	size_t count = book.metrics.count;
	assert_succeeds(book_define(&book, "topdown-retiring=5", &added));
	assert_succeeds(book_define(&book, "backend_bound=1", &added));
	assert_succeeds(book_define(&book, "Backend_Bound=retiring * 8", &added));
	assert_int_equal(book.metrics.count, count + 1);
	assert_near(compute("retiring", NULL).reading.value, 25, 0);
	assert_near(compute("backend_bound", NULL).reading.value, 2, 0);
}

TEST(a_formula_on_a_hybrids_metrics_is_made_for_each_kind_of_core)
{
	add_vendors("cpu_core");
	add_vendors("cpu_atom");
	assert_succeeds(read_text("half = retiring / helper\nparent: retiring\nhelper = 2 * x"));
	assert_int_equal(added.count, 4);
	assert_near(compute("half", "cpu_atom").reading.value, 12.5, 0);
	VEC_EACH(operand, &set.operands)
		assert_string_equal(operand->pmu, "cpu_atom");
	assert_int_equal(book_find(&book, "half", "cpu_core")->level, 2);

	assert_succeeds(read_text("big = 1\npmu: cpu_core"));
	assert_succeeds(book_define(&book, "both = big + retiring", &added));
	assert_contains(compute("both", "cpu_atom").reading.reason.cause, "only for cpu_core");
}

int main(void)
{
#define CASE(test) cmocka_unit_test_setup_teardown(test, reset, reset)
	const struct CMUnitTest tests[] = {
		CASE(a_file_defines_a_tree_however_it_was_saved),
		CASE(perfs_json_is_read_too),
		CASE(names_and_groups_are_selected_in_any_case),
		CASE(bad_files_are_refused_and_change_nothing),
		CASE(each_reference_is_followed_once),
		CASE(a_users_metric_hides_a_vendors_but_does_not_change_it),
		CASE(a_formula_on_a_hybrids_metrics_is_made_for_each_kind_of_core),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
