/* diff's statistics on simulated samples, and its matching on made-up programs. */
#include "sample/hotspots/diff.h"

#include "base/stats/maths.h"
#include "base/stats/random.h"
#include "base/text.h"
#include "unit.h"

enum {
	ROWS = 60,
	ROUNDS_MAX = 10,
	TRIALS = 400,
};

static struct maths maths;

struct setting {
	size_t rounds;
	double weights[SIDES]; /* of a sample */
	double noise;	       /* of a row from run to run, as a share of it */
	double growth;	       /* of the hottest row */
};

static double exponential(uint64_t *random)
{
	return -log(1 - random_share(random));
}

/* Row i takes 200 / (i + 1) units, and samples fall in it at random. */
static void draw(struct amounts *amounts, struct amounts *total, size_t round, double time,
		 double weight, uint64_t *random)
{
	struct bucket bucket = { 0 };
	for (double at = 0; (at += weight * exponential(random)) < time;)
		bucket.samples++;
	amounts->by_round[round] = bucket.period = bucket.samples * (uint64_t)(1000 * weight);
	if (bucket.samples) {
		whole_add(&amounts->all, &bucket);
		whole_add(&total->all, &bucket);
	}
}

struct tally {
	unsigned false_alarms, found, covered;
};

static struct tally simulate(struct setting setting)
{
	static uint64_t periods[ROWS][SIDES][ROUNDS_MAX];
	struct tally tally = { 0 };
	uint64_t random = 8;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct diff_row rows[ROWS] = { 0 };
		struct amounts totals[SIDES] = { 0 };
		for (size_t i = 0; i < (size_t)ROWS * SIDES * setting.rounds; i++) {
			size_t row = i % ROWS, side = i / ROWS % SIDES;
			double time = 200.0 / (double)(row + 1) *
				      (1 + setting.noise * exponential(&random)) *
				      (side && !row ? 1 + setting.growth : 1);
			rows[row].amounts[side].by_round = periods[row][side];
			draw(&rows[row].amounts[side], &totals[side], i / ROWS / SIDES, time,
			     setting.weights[side], &random);
		}
		diff_judge(&maths, rows, ROWS, totals, setting.rounds, NULL);
		bool alarm = false;
		for (size_t row = setting.growth > 0; row < ROWS; row++)
			alarm |= diff_is_sure(rows[row].verdict);
		double truth = 200000 * (1 + setting.noise) * setting.growth;
		tally.false_alarms += alarm;
		tally.found += rows[0].verdict == DIFF_MORE;
		tally.covered += rows[0].change.low <= truth && truth <= rows[0].change.high;
	}
	return tally;
}

TEST(equal_programs_show_no_change_in_19_of_20_comparisons)
{
	const struct setting settings[] = {
		{ 1, { 1, 1 } },      { 1, { 0.25, 5 } },    { 2, { 1, 1 }, 0.3 },
		{ 3, { 1, 1 }, 0.1 }, { 10, { 1, 1 }, 0.5 }, { 10, { 4, 4 } },
	};
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		unsigned alarms = simulate(settings[i]).false_alarms;
		print_message("setting %zu: %u false alarms in %d\n", i, alarms, TRIALS);
		assert_in_range(alarms, 0, TRIALS / 20);
	}
}

TEST(a_real_change_is_found_and_lies_in_its_interval)
{
	const struct setting settings[] = { { 1, { 1, 1 }, 0, 0.7 }, { 10, { 1, 1 }, 0.05, 0.3 } };
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		struct tally tally = simulate(settings[i]);
		assert_in_range(tally.found, TRIALS * 9 / 10, TRIALS);
		assert_in_range(tally.covered, TRIALS * 19 / 20, TRIALS);
	}
}

TEST(missing_samples_leave_everything_unjudged)
{
	uint64_t period = 1000;
	struct diff_row row = { .amounts = { { { 1000, 1000, 1000 }, &period } } };
	diff_judge(&maths, &row, 1, row.amounts, 1, NULL);
	assert_int_equal(row.verdict, DIFF_VANISHED);
	diff_judge(&maths, &row, 1, row.amounts, 1, "samples were lost");
	assert_int_equal(row.verdict, DIFF_UNJUDGED);
	assert_int_equal(row.change.status, TALLY_PARTIAL);
}

TEST(names_lose_what_compilers_add)
{
	static const char *const cases[][2] = {
		{ "parse.isra.0", "parse" },
		{ "parse.constprop.3.isra.0.cold", "parse" },
		{ "parse.part.0.lto_priv.1", "parse" },
		{ "parse.llvm.8374629", "parse" },
		{ "_Z5parsei.cold.1", "_Z5parsei" },
		{ "parse(int) [clone .cold]", "parse(int)" },
		{ "_ZN3app5parse17h0123456789abcdefE", "_ZN3app5parse" },
		{ "app::parse::h0123456789abcdef", "app::parse" },
		{ "app[5f3a9c1e2b7d4086]::parse", "app::parse" },
		{ "main.part", "main.part" },
		{ "main.(*T).isra", "main.(*T).isra" },
		{ "table[12]::operator[]", "table[12]::operator[]" },
		{ ".1", ".1" },
		{ "", "" },
	};
	AUTO(arena_free) struct arena arena = { 0 };
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(diff_plain_name(&arena, cases[i][0]), cases[i][1]);
}

static struct owner *add(struct diff *diff, enum side side, const char *module, struct owner wanted)
{
	VEC_EACH(known, &diff->modules[side])
		if (text_equal((*known)->name, module))
			wanted.module = *known;
	if (!wanted.module) {
		REQUIRE(ARENA_NEW(&diff->arena, wanted.module, 1) &&
				VEC_PUSH(&diff->arena, &diff->modules[side], wanted.module),
			"no memory");
		*wanted.module = (struct diff_module){ module, side };
	}
	struct owner *owner;
	REQUIRE(ARENA_NEW(&diff->arena, owner, 1) && VEC_PUSH(&diff->arena, &diff->owners, owner),
		"no memory");
	*owner = wanted;
	return owner;
}

TEST(functions_match_across_names_and_folders_but_namesakes_stay_apart)
{
	static const struct {
		const char *key, *modules[SIDES], *files[SIDES];
		bool has_namesakes;
		size_t ranks[SIDES];
		bool match;
	} cases[] = {
		{ "main", { "old", "new" }, { "old.c", "new.c" }, .match = true },
		{ "stripped", { "old", "new" }, { "a.c", NULL }, .match = true },
		{ "get", { "old", "new" }, { "v1/x/u.c", "v2/x/u.c" }, true, { 0, 1 }, true },
		{ "get", { "old", "new" }, { "v1/y/u.c", "v2/y/u.c" }, true, { 1, 0 }, true },
		{ "put", { "old", "new" }, { "a.c", "b.c" }, true, { 0, 1 } },
		{ "set", { "old", "new" }, { "x/u.c", "y/u.c" }, true, { 0, 1 } },
		{ "bare", { "old", "new" }, { 0 }, true, { 0, 1 } },
		{ "bare", { "old", "new" }, { 0 }, true, { 2, 2 }, true },
		{ "hash", { "liba.so", "libb.so" }, { 0 }, .match = true },
		{ "copy", { "libc.so", "new" }, { 0 } },
		{ "free", { "libc.so", "libc.so" }, { 0 }, .match = true },
	};
	AUTO(diff_free) struct diff diff = { 0 };
	struct owner *owners[COUNT_OF(cases)][SIDES];
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		for (enum side side = 0; side < SIDES; side++)
			owners[i][side] =
				add(&diff, side, cases[i].modules[side],
				    (struct owner){ .key = cases[i].key,
						    .file = cases[i].files[side],
						    .has_namesakes = cases[i].has_namesakes,
						    .rank = cases[i].ranks[side] });
	assert_succeeds(diff_match(&diff));
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		REQUIRE(owners[i][0]->partner == (cases[i].match ? owners[i][1] : NULL), "case %zu",
			i);
}

/* A letter is a line's instructions, and a blank a line without any. */
TEST(lines_match_where_they_have_moved_to)
{
	static const char *const cases[][4] = {
		/* before, after, for each line after that of before, and a word for loops */
		{ "abcd", "   abcd", "   0123" },     { "abcd", "abxycd", "01  23" },
		{ "abcd", " abxbcd", " 01  23" },     { "abxycd", "abcd", "0145" },
		{ "abcd", "wxyz", "0123" },	      { "abcde", "axbycde", "0 1 234" },
		{ "abcd", "axyzbcd", "0   123" },     { "ab cd", "ab  cq", "01  34" },
		{ "a b", "  b c", "  2  ", "loops" }, { "ab", "  bc", "  1 ", "loops" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(diff_free) struct diff diff = { 0 };
		struct diff_spot spots[SIDES][10] = { 0 };
		for (enum side side = 0; side < SIDES; side++) {
			struct owner *owner =
				add(&diff, side, "app",
				    (struct owner){ .key = "f", .by_offset = cases[i][3] });
			for (size_t line = 0; cases[i][side][line]; line++) {
				spots[side][line] =
					(struct diff_spot){ owner, line, cases[i][side][line] };
				assert_true(
					cases[i][side][line] == ' ' ||
					VEC_PUSH(&diff.arena, &owner->spots, &spots[side][line]));
			}
		}
		assert_succeeds(diff_match(&diff));
		char found[10] = "";
		for (size_t line = 0; cases[i][1][line]; line++)
			found[line] =
				(char)(spots[1][line].partner ? '0' + spots[1][line].partner->number
							      : ' ');
		assert_string_equal(found, cases[i][2]);
	}
}

int main(void)
{
	if (maths_load(&maths))
		return 1;
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_programs_show_no_change_in_19_of_20_comparisons),
		cmocka_unit_test(a_real_change_is_found_and_lies_in_its_interval),
		cmocka_unit_test(missing_samples_leave_everything_unjudged),
		cmocka_unit_test(names_lose_what_compilers_add),
		cmocka_unit_test(functions_match_across_names_and_folders_but_namesakes_stay_apart),
		cmocka_unit_test(lines_match_where_they_have_moved_to),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
