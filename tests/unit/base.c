#include <stdio.h>

#include "base/cpus.h"
#include "base/dictionary.h"
#include "base/memstream.h"
#include "base/reading.h"
#include "base/text.h"
#include "unit.h"

#define WORDS(...)                                                                                 \
	(&(string_vec){ (const char *[]){ __VA_ARGS__ },                                           \
			COUNT_OF(((const char *[]){ __VA_ARGS__ })) })

TEST(cpu_lists_come_back_in_the_kernels_form)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "\n", "" },
		{ "0", "0" },
		{ "0-3,8\n", "0-3,8" },
		{ "5, 3,4,4", "3-5" },
		{ "62-65,127,128", "62-65,127-128" },
		{ "0-8191", "0-8191" },
	};
	AUTO(arena_free) struct arena arena = { 0 };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cpus set;
		assert_true(cpus_parse(cases[i][0], &set));
		assert_string_equal(cpus_format(&arena, &set), cases[i][1]);
	}
}

static int reallocations_left = -1; /* before the one that fails */

void *__real_realloc(void *old, size_t size);
void *__wrap_realloc(void *old, size_t size);
void *__wrap_realloc(void *old, size_t size)
{
	return reallocations_left-- ? __real_realloc(old, size) : NULL;
}

TEST(a_stream_to_memory_gives_all_of_its_text_or_none)
{
	for (int failing = 0;; failing++) {
		AUTO(memstream_free) struct memstream memory = { 0 };
		assert_non_null(memstream_open(&memory));
		reallocations_left = failing;
		for (int i = 0; i < 10000; i++)
			fputs("0123456789", memory.stream);
		const char *text = memstream_text(&memory);
		if (reallocations_left < 0) {
			assert_null(text);
			continue;
		}
		reallocations_left = -1;
		assert_true(failing > 1);
		assert_true(text && strlen(text) == 100000);
		memory.size = 0;
		assert_string_equal(memstream_text(&memory), "");
		return;
	}
}

TEST(what_is_no_cpu_list_is_refused)
{
	static const char *const cases[] = {
		",",   "1,", "-1",  "1-",   "3-1",	    "1-2-3",
		"1 2", "a",  "0x1", "8192", "0-4294967297", "99999999999999999999999"
	};
	struct cpus set;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		REQUIRE(!cpus_parse(cases[i], &set), "accepted '%s'", cases[i]);
}

TEST(cpu_sets_work_across_words)
{
	struct cpus set, other;
	assert_true(cpus_parse("1,63-64,200,8191", &set) && cpus_parse("64-8191", &other));
	cpus_intersect(&set, &other);
	cpus_remove(&set, 200);
	assert_int_equal(cpus_count(&set), 2);
	assert_int_equal(cpus_next(&set, 0), 64);
	assert_int_equal(cpus_next(&set, 65), 8191);
	assert_int_equal(cpus_next(&set, CPU_LIMIT), -1);
	assert_false(cpus_has(&set, -1) || cpus_has(&set, CPU_LIMIT));
}

TEST(numbers_are_whole_texts_without_a_sign)
{
	static const char *const wrong[] = { "",   " 1",   "1 ",  "-1", "+1",
					     "0x", "0x-1", "1.0", "ff", "18446744073709551616" };
	uint64_t value = 7;
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		REQUIRE(!text_to_u64(wrong[i], 0, &value) && value == 7, "took '%s'", wrong[i]);
	assert_true(text_to_u64("010", 0, &value) && value == 10);
	assert_true(text_to_u64("0XfF", 0, &value) && value == 255);
	assert_true(text_to_u64("c0", 16, &value) && value == 0xc0);
	assert_true(text_to_u64("18446744073709551615", 10, &value) && value == UINT64_MAX);
}

TEST(lists_read_as_english)
{
	AUTO(arena_free) struct arena arena = { 0 };
	assert_string_equal(text_list(&arena, &(string_vec){ 0 }, 3), "");
	assert_string_equal(text_list(&arena, WORDS("a"), 3), "a");
	assert_string_equal(text_list(&arena, WORDS("a", "b", "c"), 3), "a, b and c");
	assert_string_equal(text_list(&arena, WORDS("a", "b", "c", "d"), 2), "a, b and 2 more");
}

TEST(only_the_nearest_names_are_suggested)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const string_vec *names =
		WORDS("cycles", "CYCLES", "bus-cycles", "task-clock", "l1d", "l1i");
	assert_string_equal(text_nearest(&arena, "cycels", names), "cycles");
	assert_string_equal(text_nearest(&arena, "TASK_CLOCK", names), "task-clock");
	assert_string_equal(text_nearest(&arena, "clock", names), "task-clock");
	assert_string_equal(text_nearest(&arena, "l1x", names), "l1d or l1i");
	assert_null(text_nearest(&arena, "elephant", names));
	assert_null(text_nearest(&arena, arena_printf(&arena, "%500s", ""), names));
}

static struct reading estimate(double low, double value, double high)
{
	return (struct reading){
		value, low, high, 0.5, .status = TALLY_ESTIMATED, .has_interval = true
	};
}

TEST(arithmetic_keeps_the_worst_status_and_its_reason)
{
	for (enum tally_status left = 0; left <= TALLY_DENIED; left++) {
		for (enum tally_status right = 0; right <= TALLY_DENIED; right++) {
			struct reading a = { 6, .status = left, .reason = { "a" } },
				       b = { 3, .status = right, .reason = { "b" } };
			struct reading sum = reading_sum(&a, &b), ratio = reading_ratio(&a, &b);
			assert_int_equal(sum.status, right > left ? right : left);
			assert_int_equal(ratio.status, sum.status);
			assert_string_equal(ratio.reason.cause, right > left ? "b" : "a");
		}
	}
}

TEST(intervals_are_carried_end_to_end)
{
	struct reading a = estimate(80, 100, 120), b = estimate(40, 50, 80),
		       ten = reading_exact(10);
	struct reading sum = reading_sum(&ten, &a), ratio = reading_ratio(&a, &b);
	assert_true(sum.has_interval && sum.low == 90 && sum.value == 110 && sum.high == 130);
	assert_near(sum.coverage, 0.5, 0);
	reading_scale(&ratio, 100);
	assert_true(ratio.has_interval && ratio.low == 100 && ratio.value == 200 &&
		    ratio.high == 300);
}

TEST(no_interval_is_made_up)
{
	struct reading a = estimate(80, 100, 120), maybe_zero = estimate(0, 5, 9), unbounded = a,
		       ten = reading_exact(10), zero = reading_exact(0);
	unbounded.has_interval = false;
	assert_false(reading_sum(&ten, &ten).has_interval);
	assert_false(reading_sum(&a, &unbounded).has_interval);
	assert_false(reading_ratio(&a, &maybe_zero).has_interval);
	assert_int_equal(reading_ratio(&ten, &zero).status, TALLY_NOT_COUNTED);
}

TEST(a_status_only_gets_worse)
{
	struct reading reading = estimate(1, 2, 3);
	reading_demote(&reading, TALLY_PARTIAL, (struct reason){ "first" });
	reading_demote(&reading, TALLY_ESTIMATED, (struct reason){ "second" });
	assert_string_equal(tally_status_name(reading.status), "partial");
	assert_string_equal(reading.reason.cause, "first");
	assert_false(reading.has_interval);
}

TEST(a_dictionary_keeps_each_text_once)
{
	AUTO(dictionary_free) struct dictionary dictionary = { 0 };
	assert_int_equal(dictionary_find(&dictionary, ""), NO_INDEX);
	for (uint32_t i = 0, number; i < 2000; i++) {
		char name[32];
		const char *text = name;
		snprintf(name, sizeof(name), "the text %u", i % 1000);
		assert_succeeds(dictionary_add(&dictionary, name, &number));
		assert_int_equal(number, i % 1000);
		assert_int_equal(dictionary_find(&dictionary, name), number);
		assert_succeeds(dictionary_intern(&dictionary, &text));
		assert_ptr_equal(text, dictionary.texts.items[number]);
		assert_string_equal(text, name);
	}
	int *one = dictionary_value(&dictionary, "a\0b", 3, sizeof(int));
	assert_ptr_not_equal(one, dictionary_value(&dictionary, "a\0c", 3, sizeof(int)));
	assert_ptr_equal(one, dictionary_value(&dictionary, "a\0bc", 3, sizeof(int)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dictionary_keeps_each_text_once),
		cmocka_unit_test(cpu_lists_come_back_in_the_kernels_form),
		cmocka_unit_test(a_stream_to_memory_gives_all_of_its_text_or_none),
		cmocka_unit_test(what_is_no_cpu_list_is_refused),
		cmocka_unit_test(cpu_sets_work_across_words),
		cmocka_unit_test(numbers_are_whole_texts_without_a_sign),
		cmocka_unit_test(lists_read_as_english),
		cmocka_unit_test(only_the_nearest_names_are_suggested),
		cmocka_unit_test(arithmetic_keeps_the_worst_status_and_its_reason),
		cmocka_unit_test(intervals_are_carried_end_to_end),
		cmocka_unit_test(no_interval_is_made_up),
		cmocka_unit_test(a_status_only_gets_worse),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
