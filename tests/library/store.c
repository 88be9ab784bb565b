/* The regions' shared memory, which a faulty program can fill or write over. */
#include <sys/resource.h>

#include "../unit/unit.h"
#include "base/stats/random.h"
#include "lib/regions/summary.h"
#include "lib/self/setup.h"
#include "report/render.h"

static struct record *add_region(struct store *store, uint64_t count)
{
	static const char path[] = "outer\0inner";
	struct record *record = store_add(store, RECORD_REGION, path, sizeof(path));
	if (record) {
		record->calls = 1;
		record->figures[0] =
			(struct figure){ { count, .marks = SPAN_PRESENT }, 1, count, count };
	}
	return record;
}

/* A store of at most @size bytes. */
static void create(struct store *store, size_t size)
{
	struct rlimit limit;
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, limit.rlim_max });
	struct tally_error *error = store_create(store, "wall-time", 1, TALLY_PIN);
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_succeeds(error);
}

static char *report_of(const struct store *store)
{
	AUTO(setup_free) struct setup setup = { 0 };
	AUTO(summary_free) struct summary summary = { 0 };
	AUTO(report_free) struct report report = { 0 };
	assert_succeeds(setup_make(&setup, "wall-time", 0, false));
	assert_succeeds(summary_start(&summary, &setup.arrangement.plan, true));
	assert_succeeds(summary_add(&summary, store, NULL));
	assert_succeeds(summary_report(&summary, &report));
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);
	assert_succeeds(report_render(&report, (struct style){ FORMAT_TEXT }, stream));
	fclose(stream);
	return text;
}

TEST(a_store_is_joined_by_its_address_and_only_while_it_lasts)
{
	struct store store, joined, later;
	const char *events;
	uint64_t flags;
	create(&store, 1 << 16);
	assert_succeeds(store_join(&joined, store.address, &events, &flags));
	assert_string_equal(events, "wall-time");
	assert_int_equal(flags, TALLY_PIN);
	add_region(&joined, 1200);
	add_region(&store, 34);
	store_free(&joined);
	AUTO_FREE char *text = report_of(&store);
	assert_contains(text, "1,234");

	struct store old = store;
	store_free(&store);
	create(&later, 1 << 16);
	assert_int_equal(later.fd, old.fd);
	struct tally_error *error = store_join(&joined, old.address, &events, &flags);
	REQUIRE(error, "an old address led to a new store");
	tally_error_free(error);
	store_free(&later);
}

TEST(a_full_store_makes_its_totals_partial)
{
	AUTO(store_free) struct store store;
	create(&store, 4096);
	size_t added = 0;
	while (add_region(&store, 1))
		added++;
	assert_in_range(added, 10, 31);
	AUTO_FREE char *text = report_of(&store);
	assert_contains(text, "too many regions");
	assert_contains(text, "partial");
}

TEST(records_in_a_circle_are_damage)
{
	AUTO(store_free) struct store store;
	create(&store, 4096);
	struct record *first = add_region(&store, 1), *second = add_region(&store, 2);
	first->previous = second->previous;
	AUTO_FREE char *text = report_of(&store);
	assert_contains(text, "wrote over");
}

TEST(any_bytes_give_a_report)
{
	uint64_t random = 1;
	size_t damaged = 0;
	for (int round = 0; round < 500; round++) {
		AUTO(store_free) struct store store;
		create(&store, 2048);
		while (add_region(&store, 5))
			continue;
		for (int i = 0; i < 8; i++)
			((unsigned char *)store.header)[random_below(&random, store.size)] =
				(unsigned char)random_next(&random);
		AUTO_FREE char *text = report_of(&store);
		assert_contains(text, "warning");
		damaged += strstr(text, "wrote over") != NULL;
	}
	assert_in_range(damaged, 50, 450);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_store_is_joined_by_its_address_and_only_while_it_lasts),
		cmocka_unit_test(a_full_store_makes_its_totals_partial),
		cmocka_unit_test(records_in_a_circle_are_damage),
		cmocka_unit_test(any_bytes_give_a_report),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
