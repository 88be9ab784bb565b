/* The expected values are SciPy's: stats.t.ppf(0.975, freedom), stats.tmean() and stats.sem(). */
#include "base/stats/spread.h"

#include "base/stats/random.h"
#include "unit.h"

TEST(student_is_right_to_three_decimals)
{
	static const double cases[][2] = {
		{ 1, 12.706205 },   { 2, 4.302653 },   { 3, 3.182446 },	 { 4, 2.776445 },
		{ 5, 2.570582 },    { 6, 2.446912 },   { 7, 2.364624 },	 { 7.5, 2.333040 },
		{ 10, 2.228139 },   { 15, 2.131450 },  { 30, 2.042272 }, { 100, 1.983972 },
		{ 1000, 1.962339 }, { 1e6, 1.959966 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_near(student_975(cases[i][0]), cases[i][1], 0.0005);
}

TEST(student_is_close_between_few_degrees_of_freedom)
{
	static const double cases[][2] = { { 1.5, 6.016663 },
					   { 2.5, 3.574655 },
					   { 4.5, 2.658912 } };
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_near(student_975(cases[i][0]) / cases[i][1], 1.035, 0.035);
}

TEST(mean_and_margin_survive_a_large_offset)
{
	static const double values[] = { 12.1, 11.7, 13.4, 12.9, 12.2, 11.5, 12.8 },
			    offsets[] = { 0, 1e12 };
	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		struct spread spread = { 0 };
		for (size_t j = 0; j < COUNT_OF(values); j++)
			spread_add(&spread, (long double)offsets[i] + values[j]);
		assert_near(spread.mean - offsets[i], 12.3714286, 1e-6);
		assert_near(spread_standard_error(&spread), 0.2597749, 1e-6);
		assert_near(spread_margin(&spread), 0.6356463, 1e-4);
	}
}

TEST(equal_counts_keep_every_bit_and_have_no_margin)
{
	struct spread spread = { 0 };
	for (int i = 0; i < 3; i++)
		spread_add(&spread, UINT64_MAX - 1);
	assert_int_equal((uint64_t)spread.mean, UINT64_MAX - 1);
	assert_near(spread_margin(&spread), 0, 0);
}

/* Like a short command's page faults: 50, and a few more by chance. */
TEST(few_counts_that_agree_by_chance_still_get_an_interval_that_holds)
{
	for (uint64_t sources = 1; sources <= 16; sources *= 2) {
		for (size_t runs = 2; runs <= 5; runs++) {
			uint64_t random = 2027;
			int held = 0;
			for (int trial = 0; trial < 2000; trial++) {
				struct spread spread = { 0 };
				while (spread.count < runs)
					spread_add(&spread, 50 + __builtin_popcountll(random_below(
									 &random, 1U << sources)));
				double off = (double)spread.mean - 50 - (double)sources / 2,
				       margin = spread_margin_in_steps(&spread, 1);
				held += -margin <= off && off <= margin;
			}
			assert_in_range(held, 1860, 2000);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(student_is_right_to_three_decimals),
		cmocka_unit_test(student_is_close_between_few_degrees_of_freedom),
		cmocka_unit_test(mean_and_margin_survive_a_large_offset),
		cmocka_unit_test(equal_counts_keep_every_bit_and_have_no_margin),
		cmocka_unit_test(few_counts_that_agree_by_chance_still_get_an_interval_that_holds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
