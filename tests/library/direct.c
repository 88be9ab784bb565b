/* The protocol for reading registers, on pages and a CPU that are made up. */
#include "host/perf/direct.h"
#include "../unit/unit.h"

static struct perf_event_mmap_page page;
static uint64_t registers[2], ticks;
static uint32_t numbers_read[4];
static size_t reads;
static void (*interrupt)(void); /* comes once, between the register and the offset */

static uint64_t counter(uint32_t number, direct_page *read, uint32_t sequence,
			struct direct_guard *guard)
{
	(void)guard;
	assert_int_equal(sequence, read->lock);
	numbers_read[reads++ % COUNT_OF(numbers_read)] = number;
	uint64_t value = registers[number & 1];
	if (interrupt)
		TAKE(interrupt)();
	return value;
}

static uint64_t clock_ticks(void)
{
	return ticks;
}

static void start(unsigned width, uint64_t raw, int64_t offset)
{
	page = (struct perf_event_mmap_page){ .lock = 2,
					      .index = 1,
					      .offset = offset,
					      .cap_user_rdpmc = 1,
					      .pmc_width = (uint16_t)width };
	registers[0] = raw;
	reads = 0;
}

static uint64_t count(void)
{
	struct direct_sample sample;
	REQUIRE(direct_read(&page, counter, NULL, NULL, &sample), "it was not read");
	return sample.count;
}

TEST(the_register_is_sign_extended_before_the_offset_is_added)
{
	start(48, 0x80000373f8ca, 0x7fffffffffff);
	assert_int_equal(count(), 0x373f8c9);
}

TEST(a_register_that_wraps_before_its_interrupt_counts_on)
{
	static const unsigned widths[] = { 32, 40, 48, 64 };
	for (size_t i = 0; i < COUNT_OF(widths); i++) {
		uint64_t all_ones = UINT64_MAX >> (64 - widths[i]);
		start(widths[i], all_ones - 1, 1000);
		assert_int_equal(count(), 998);
		registers[0] = 3;
		assert_int_equal(count(), 1003);
	}
}

TEST(bits_above_the_width_are_ignored)
{
	start(32, 0xffffffff00000005, 10);
	assert_int_equal(count(), 15);
}

TEST(a_fixed_counter_has_intels_bit_30_in_its_number)
{
	start(48, 0, 0);
	page.index = (1U << 30 | 1) + 1;
	registers[1] = 7;
	assert_int_equal(count(), 7);
	assert_int_equal(numbers_read[0], 1U << 30 | 1);
}

static void move_to_another_counter(void)
{
	page.lock += 2;
	page.index = 2;
	page.offset = 5000;
	registers[1] = 20;
}

TEST(a_read_that_the_kernel_interrupts_is_made_again)
{
	start(48, 400, 100);
	interrupt = move_to_another_counter;
	assert_int_equal(count(), 5020);
	assert_int_equal(reads, 2);
	assert_int_equal(numbers_read[1], 1);
}

static void take_the_counter(void)
{
	page.lock += 2;
	page.index = 0;
}

TEST(a_counter_that_is_lost_in_mid_read_gives_no_count)
{
	struct direct_sample sample;
	start(48, 400, 100);
	interrupt = take_the_counter;
	assert_false(direct_read(&page, counter, NULL, NULL, &sample));
	assert_int_equal(reads, 1);
}

TEST(the_instruction_is_not_run_without_a_counter)
{
	struct direct_sample sample;
	start(48, 0, 0);
	page.index = 0;
	assert_false(direct_read(&page, counter, NULL, NULL, &sample));
	assert_int_equal(reads, 0);
}

TEST(a_page_has_an_age_if_the_kernel_tells_how_to_use_the_clock)
{
	struct direct_sample sample = { 0 };
	start(48, 0, 0);
	page.time_enabled = 900;
	page.time_running = 600;
	assert_true(direct_read(&page, counter, NULL, clock_ticks, &sample));
	assert_false(sample.has_age);

	/* Half a nanosecond a tick, after so long that ticks times the factor need 90 bits. */
	page.cap_user_time = 1;
	page.time_mult = 1U << 30;
	page.time_shift = 31;
	page.time_offset = -(UINT64_C(1) << 59);
	ticks = (UINT64_C(1) << 60) + 100;
	assert_true(direct_read(&page, counter, NULL, clock_ticks, &sample));
	assert_true(sample.has_age && sample.enabled == 900 && sample.running == 600);
	assert_int_equal(sample.age, 50);

	/* A clock of 56 bits, which has wrapped since. */
	page.cap_user_time_short = 1;
	page.time_mask = (UINT64_C(1) << 56) - 1;
	page.time_cycles = page.time_mask - 9;
	page.time_offset = -(page.time_cycles / 2);
	ticks = 30;
	assert_true(direct_read(&page, counter, NULL, clock_ticks, &sample));
	assert_int_equal(sample.age, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_register_is_sign_extended_before_the_offset_is_added),
		cmocka_unit_test(a_register_that_wraps_before_its_interrupt_counts_on),
		cmocka_unit_test(bits_above_the_width_are_ignored),
		cmocka_unit_test(a_fixed_counter_has_intels_bit_30_in_its_number),
		cmocka_unit_test(a_read_that_the_kernel_interrupts_is_made_again),
		cmocka_unit_test(a_counter_that_is_lost_in_mid_read_gives_no_count),
		cmocka_unit_test(the_instruction_is_not_run_without_a_counter),
		cmocka_unit_test(a_page_has_an_age_if_the_kernel_tells_how_to_use_the_clock),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
