/* From samples to places and stacks. The binaries do not exist: their symbols are in the tape. */
#include <stdio.h>

#include "base/stats/random.h"
#include "base/text.h"
#include "sample/samples/load.h"
#include "sample/samples/space.h"
#include "tape.h"
#include "unit.h"

#define KERNEL UINT64_C(0xffffffff81000000)

enum {
	USER_MODE = PERF_RECORD_MISC_USER,
	KERNEL_MODE = PERF_RECORD_MISC_KERNEL,
	FIELDS = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
};

static struct tape start(struct perf_event_attr attr)
{
	struct tape tape = tape_start();
	attr.sample_type |= FIELDS;
	attr.sample_id_all = 1;
	tape_event(&tape, attr, 1);
	return tape;
}

static void map(struct tape *tape, uint64_t time, int pid, uint64_t address, uint64_t length,
		const char *path)
{
	tape_record(tape, PERF_RECORD_MMAP, pid < 0 ? KERNEL_MODE : USER_MODE,
		    WORDS(PAIR(pid, pid), address, length, 0));
	tape_more_text(tape, path);
	tape_more(tape, WORDS(PAIR(pid, pid), time));
}

static void name(struct tape *tape, uint64_t time, int pid, int tid, const char *text, bool exec)
{
	tape_record(tape, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
		    WORDS(PAIR(pid, tid)));
	tape_more_text(tape, text);
	tape_more(tape, WORDS(PAIR(pid, tid), time));
}

static void spawn(struct tape *tape, uint64_t time, int parent, int pid, int tid)
{
	tape_record(tape, PERF_RECORD_FORK, 0,
		    WORDS(PAIR(pid, parent), PAIR(tid, parent), time, PAIR(parent, parent), time));
}

static void hit(struct tape *tape, uint64_t time, int pid, int tid, uint64_t ip)
{
	tape_record(tape, PERF_RECORD_SAMPLE, ip >= KERNEL ? KERNEL_MODE : USER_MODE,
		    WORDS(ip, PAIR(pid, tid), time));
}

static struct tally_error *print_sample(void *listener, struct sample_sums *sums,
					const struct sample *sample, uint32_t stack)
{
	for (; stack != NO_INDEX; stack = sums->stacks.items[stack].caller) {
		const struct place *place = &sums->places.items[sums->stacks.items[stack].place];
		const struct function *function = &sums->functions.items[place->function];
		fprintf(listener, "%s+%x ",
			function->symbol ? function->symbol->linker_name
					 : module_name(function->module),
			(unsigned)place->address & 0xfff);
	}
	fprintf(listener, "@%u\n", (unsigned)sample->time);
	return NULL;
}

/* Each sample is a line: its frames from the innermost, and its time. */
static void load(struct sample_sums *sums, struct tape *tape, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct sample_sums_request request = { { "/nonexistent", "/nonexistent" },
					       .stacks = true,
					       .on_sample = print_sample,
					       .listener = out };
	assert_succeeds(sample_sums_load(sums, tape_finish(tape), &request));
	fclose(out);
	assert_null(sums->recording.damage);
	if (expected)
		assert_string_equal(text, expected);
}

#define LOADED(sums, tape, expected)                                                               \
	AUTO(sample_sums_free) struct sample_sums sums = { 0 };                                    \
	load(&(sums), tape, expected)

TEST(every_edition_of_a_space_stays_as_it_was)
{
	enum {
		SIZE = 64,
		EDITIONS = 400
	};
	static char marks[EDITIONS * 3];
	static void *models[EDITIONS][SIZE];
	struct space *spaces[EDITIONS] = { NULL };
	AUTO(arena_free) struct arena arena = { 0 };
	struct space_maker maker = { &arena };
	uint64_t seed = 1;
	for (size_t i = 1; i < EDITIONS; i++) {
		size_t parent = i - 1 - random_below(&seed, i < 3 ? i : 3);
		spaces[i] = spaces[parent];
		memcpy(models[i], models[parent], sizeof(models[i]));
		maker.edition++;
		for (char *mark = &marks[i * 3]; mark < &marks[i * 3 + 3]; mark++) {
			uint64_t at = random_below(&seed, SIZE - 8),
				 end = at + random_below(&seed, 9);
			assert_true(space_add(&maker, &spaces[i], at, end, (void *)mark));
			while (at < end)
				models[i][at++] = mark;
		}
	}
	for (size_t i = 0; i < EDITIONS; i++)
		for (uint64_t at = 0; at < SIZE; at++)
			assert_ptr_equal(space_find(spaces[i], at), models[i][at]);
}

TEST(a_sample_sees_the_mappings_of_its_time_whatever_the_order_in_the_file)
{
	struct tape tape = start((struct perf_event_attr){ 0 });
	hit(&tape, 25, 7, 7, 0x1110);
	hit(&tape, 15, 7, 7, 0x1110);
	map(&tape, 20, 7, 0x1100, 0x100, "/new");
	map(&tape, 10, 7, 0x1000, 0x800, "/old");
	hit(&tape, 5, 7, 7, 0x1110);
	hit(&tape, 20, 7, 7, 0x1110);
	hit(&tape, 26, 7, 7, 0x1200);
	hit(&tape, 27, 7, 7, 0x1800);
	LOADED(sums, &tape,
	       "new+10 @25\nold+110 @15\n[unknown]+0 @5\nnew+10 @20\nold+200 @26\n[unknown]+0 "
	       "@27\n");
}

TEST(without_times_the_order_in_the_file_counts)
{
	struct tape tape = tape_start();
	tape_event(&tape, (struct perf_event_attr){ .sample_type = FIELDS }, 1);
	map(&tape, 0, 7, 0x1000, 0x100, "/old");
	hit(&tape, 9, 7, 7, 0x1010);
	map(&tape, 0, 7, 0x1000, 0x100, "/new");
	hit(&tape, 1, 7, 7, 0x1010);
	LOADED(sums, &tape, "old+10 @9\nnew+10 @1\n");
}

TEST(forks_inherit_execs_forget_and_a_pid_can_come_again)
{
	struct tape tape = start((struct perf_event_attr){ 0 });
	name(&tape, 1, 7, 7, "shell", true);
	map(&tape, 1, 7, 0x1000, 0x100, "/shell");
	spawn(&tape, 10, 7, 8, 8);
	map(&tape, 10, 7, 0x1000, 0x100, "/later");
	name(&tape, 20, 8, 8, "tool", true);
	map(&tape, 21, 8, 0x2000, 0x100, "/tool");
	spawn(&tape, 22, 8, 8, 9);
	name(&tape, 24, 8, 9, "worker", false);
	spawn(&tape, 30, 7, 8, 8);
	hit(&tape, 15, 8, 8, 0x1001);
	hit(&tape, 22, 8, 8, 0x1001);
	hit(&tape, 23, 8, 9, 0x2001);
	hit(&tape, 25, 8, 9, 0x2001);
	hit(&tape, 31, 8, 8, 0x1001);
	hit(&tape, 32, 8, 8, 0x2001);
	hit(&tape, 33, 5, 5, 0x1001);
	LOADED(sums, &tape,
	       "shell+1 @15\n[unknown]+0 @22\ntool+1 @23\ntool+1 @25\nlater+1 @31\n"
	       "[unknown]+0 @32\n[unknown]+0 @33\n");
	static const struct thread threads[] = { { 8, 8, "shell" }, { 8, 8, "tool" },
						 { 8, 9, "tool" },  { 8, 9, "worker" },
						 { 8, 8, "shell" }, { 5, 5, ":5" } };
	assert_int_equal(sums.threads.count, COUNT_OF(threads));
	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		assert_int_equal(sums.threads.items[i].tid, threads[i].tid);
		assert_string_equal(sums.threads.items[i].name, threads[i].name);
	}
}

static const char *module_of_bucket(const struct sample_sums *sums, size_t bucket)
{
	const struct stack *stack = &sums->stacks.items[sums->buckets.items[bucket].stack];
	uint32_t function = sums->places.items[stack->place].function;
	return module_path(sums->functions.items[function].module);
}

TEST(the_kernel_its_modules_bpf_and_jits_have_their_modules)
{
	struct tape tape = start((struct perf_event_attr){ 0 });
	map(&tape, 0, -1, KERNEL, 0x1000, "[kernel.kallsyms]_text");
	map(&tape, 0, -1, KERNEL + 0x10000, 0x1000, "/ext4.ko");
	map(&tape, 0, 7, 0x1000, 0x100, "//anon");
	for (uint64_t time = 10; time <= 20; time += 10) {
		tape_record(&tape, PERF_RECORD_KSYMBOL, 0, WORDS(KERNEL + 0x20000, PAIR(0x100, 1)));
		tape_more_text(&tape, time == 10 ? "bpf_prog_a" : "bpf_prog_b");
		tape_more(&tape, WORDS(0, time));
	}
	hit(&tape, 15, 7, 7, KERNEL + 0x10);
	hit(&tape, 15, 7, 7, KERNEL + 0x10010);
	hit(&tape, 15, 7, 7, 0x1010);
	hit(&tape, 15, 7, 7, KERNEL + 0x20010);
	hit(&tape, 25, 7, 7, KERNEL + 0x20010);
	LOADED(sums, &tape, NULL);
	assert_contains(module_of_bucket(&sums, 0), "[kernel.kallsyms]");
	assert_string_equal(module_of_bucket(&sums, 1), "/ext4.ko");
	assert_string_equal(module_of_bucket(&sums, 2), "/tmp/perf-7.map");
	uint32_t last = (uint32_t)sums.functions.count - 1;
	assert_string_equal(function_name(&sums.functions.items[last - 1]), "bpf_prog_a");
	assert_string_equal(function_name(&sums.functions.items[last]), "bpf_prog_b");
}

TEST(a_path_that_resembles_shared_memory_is_a_file)
{
	struct tape tape = start((struct perf_event_attr){ 0 });
	map(&tape, 0, 7, 0x1000, 0x100, "/SYSV00000000");
	map(&tape, 0, 7, 0x2000, 0x100, "/sysvinit/program");
	hit(&tape, 15, 7, 7, 0x1010);
	hit(&tape, 15, 7, 7, 0x2010);
	LOADED(sums, &tape, NULL);
	assert_string_equal(module_of_bucket(&sums, 0), "/tmp/perf-7.map");
	assert_string_equal(module_of_bucket(&sums, 1), "/sysvinit/program");
}

TEST(anonymous_memory_is_a_copy_of_the_program_or_of_a_library_in_whole_huge_pages)
{
	enum {
		HUGE = 2 << 20
	};
	struct tape tape = start((struct perf_event_attr){ 0 });
	map(&tape, 1, 7, 0x1000, 0x3000, "/program");
	map(&tape, 2, 7, HUGE - 0x1000, 4ULL * HUGE, "/library");
	map(&tape, 3, 7, 0x2000, 0x4000, "//anon");
	map(&tape, 4, 7, HUGE, HUGE, "/anon_hugepage (deleted)");
	map(&tape, 5, 7, 3ULL * HUGE, 0x10000, "//anon");
	static const uint64_t addresses[] = { 0x3010, 0x4020, HUGE + 0x30, 3 * HUGE + 0x40 };
	for (size_t i = 0; i < COUNT_OF(addresses); i++)
		hit(&tape, 9, 7, 7, addresses[i]);
	LOADED(sums, &tape, "program+10 @9\nperf-7.map+20 @9\nlibrary+30 @9\nperf-7.map+40 @9\n");
}

static void note(struct tape *tape, uint64_t time, int pid, const char *text)
{
	tape_record(tape, PERF_RECORD_MMAP, USER_MODE | PERF_RECORD_MISC_MMAP_DATA,
		    WORDS(PAIR(pid, pid), UINT64_C(1) << 62, 0x1000, time));
	tape_more_text(tape, text);
	tape_more(tape, WORDS(PAIR(pid, pid), 0));
}

TEST(a_command_line_lasts_from_its_exec_to_the_next_and_children_inherit_it)
{
	struct tape tape = start((struct perf_event_attr){ 0 });
	name(&tape, 10, 7, 7, "sh", true);
	spawn(&tape, 20, 7, 8, 8);
	name(&tape, 30, 8, 8, "sh", true);
	spawn(&tape, 40, 7, 8, 8);
	name(&tape, 50, 8, 8, "sh", true);
	for (uint64_t time = 25; time <= 55; time += 10)
		hit(&tape, time, 8, 8, 0x1000);
	note(&tape, 30, 8, "//perftally/command sh inner");
	note(&tape, 10, 7, "//perftally/command sh outer");
	note(&tape, 50, 8, "//perftally/jit 0123 cut short");
	LOADED(sums, &tape, NULL);
	static const char *const commands[] = { "sh outer", "sh inner", "sh outer", NULL };
	const struct thread *threads = sums.threads.items;
	assert_int_equal(sums.threads.count, COUNT_OF(commands));
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		assert_true(text_equal(threads[i].command, commands[i]));
		assert_int_equal(threads[i].process == threads->process, i < 2);
	}
}

/* main, outer and inner take 0x100 bytes each from 0x1000, as older simpleperf would tell. */
static struct tape program(struct perf_event_attr attr)
{
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	struct tape tape = start(attr);
	tape_record(&tape, RECORD_SIMPLEPERF_DSO, 0, WORDS(2, 5, 0));
	tape_more_text(&tape, "/program");
	static const char *const names[] = { "main", "outer", "inner" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		tape_record(&tape, RECORD_SIMPLEPERF_SYMBOL, 0, WORDS(i * 0x100, 0x100, 5));
		tape_more_text(&tape, names[i]);
	}
	map(&tape, 0, 7, 0x1000, 0x300, "/program");
	map(&tape, 0, 7, 0x5000, 0x300, "/library");
	map(&tape, 0, -1, KERNEL, 0x1000, "/k");
	return tape;
}

static void chain(struct tape *tape, const uint64_t *entries, size_t size)
{
	hit(tape, 1, 7, 7, entries[1]);
	tape_more(tape, WORDS(size / sizeof(*entries)));
	tape_more(tape, entries, size);
}

TEST(a_stack_is_whole_if_it_reaches_where_threads_start)
{
	const uint64_t user = PERF_CONTEXT_USER, kernel = PERF_CONTEXT_KERNEL;
	const struct {
		const uint64_t *entries;
		size_t size;
		bool whole;
		const char *frames;
	} cases[] = {
		{ WORDS(user, 0x1210, 0x1200, 0x1020, 0x5010), true,
		  "inner+210 outer+1ff main+1f library+f @1\n" },
		{ WORDS(user, 0x1210, 0x1020, 0xdead00, KERNEL), true, "inner+210 main+1f @1\n" },
		{ WORDS(user, 0x1210, 0xdead00), false, "inner+210 @1\n" },
		{ WORDS(user, 0x1210, 0x1110, 0x5010), false,
		  "inner+210 outer+10f library+f @1\n" },
		{ WORDS(kernel, KERNEL + 1, KERNEL + 9, user, 0x1200, 0x1020), true,
		  "k+1 k+8 inner+200 main+1f @1\n" },
		{ WORDS(kernel, KERNEL + 1, user, 0x1200), false, "k+1 inner+200 @1\n" },
		{ WORDS(kernel, KERNEL + 1, KERNEL + 9), true, "k+1 k+8 @1\n" },
		{ WORDS(kernel, KERNEL + 1, KERNEL + 9, KERNEL + 9, KERNEL + 9), false,
		  "k+1 k+8 k+8 k+8 @1\n" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct tape tape = program((struct perf_event_attr){ .sample_max_stack = 4 });
		chain(&tape, cases[i].entries, cases[i].size);
		LOADED(sums, &tape, cases[i].frames);
		assert_int_equal(sums.totals->stacks, 1);
		assert_int_equal(sums.totals->broken_stacks, !cases[i].whole);
	}
}

TEST(equal_stacks_share_a_bucket_and_others_their_callers)
{
	struct tape tape = program((struct perf_event_attr){ .sample_period = 1000 });
	for (int i = 0; i < 2; i++) {
		chain(&tape, WORDS(PERF_CONTEXT_USER, 0x1210, 0x1110, 0x1010));
		chain(&tape, WORDS(PERF_CONTEXT_USER, 0x1210, 0x1010));
		chain(&tape, WORDS(PERF_CONTEXT_USER, 0x1210, 0x1110, 0x1020));
	}
	LOADED(sums, &tape, NULL);
	assert_int_equal(sums.stacks.count, 3 + 1 + 3);
	assert_int_equal(sums.buckets.count, 3);
	VEC_EACH(bucket, &sums.buckets)
		assert_int_equal(bucket->period, 2000);
}

TEST(places_and_threads_are_merged_when_asked)
{
	for (int merged = 0; merged < 4; merged++) {
		struct tape tape = program((struct perf_event_attr){ 0 });
		for (int i = 0; i < 12; i++) {
			hit(&tape, 1, 7, 7 + i % 3, 0x1210 + i % 2);
			tape_more(&tape, WORDS(0));
		}
		AUTO(sample_sums_free) struct sample_sums sums = { 0 };
		struct sample_sums_request request = { .whole_functions = merged & 1,
						       .mixed_threads = merged & 2 };
		assert_succeeds(sample_sums_load(&sums, tape_finish(&tape), &request));
		size_t buckets = (merged & 1 ? 1 : 2) * (merged & 2 ? 1 : 3);
		assert_int_equal(sums.buckets.count, buckets);
		VEC_EACH(bucket, &sums.buckets)
			assert_int_equal(bucket->samples, 12 / buckets);
		assert_int_equal(VEC_LAST(&sums.places)->address, merged & 1 ? 0x200 : 0x211);
	}
}

TEST(the_cpus_call_stack_gives_the_callers)
{
	struct tape tape = program(
		(struct perf_event_attr){ .sample_type = PERF_SAMPLE_BRANCH_STACK,
					  .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK });
	chain(&tape, WORDS(PERF_CONTEXT_KERNEL, KERNEL + 1, PERF_CONTEXT_USER, 0x1210, 0x5010));
	tape_more(&tape, WORDS(2, 0x1110, 0x1200, 0, 0x1010, 0x1100, 0));
	LOADED(sums, &tape, "k+1 inner+210 outer+110 main+10 @1\n");
	assert_int_equal(sums.totals->broken_stacks, 0);
}

TEST(a_sample_that_reads_a_group_weighs_what_each_member_counted)
{
	struct perf_event_attr attr = { .sample_type = FIELDS | PERF_SAMPLE_ID | PERF_SAMPLE_READ,
					.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID };
	struct tape tape = tape_start();
	tape_event(&tape, attr, 1);
	tape_event(&tape, attr, 2);
	static const uint64_t counts[][2] = { { 100, 7 }, { 250, 7 }, { 300, 19 } };
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		hit(&tape, i, 7, 7, 0x1000);
		tape_more(&tape, WORDS(1, 2, counts[i][0], 1, counts[i][1], 2));
	}
	LOADED(sums, &tape, NULL);
	assert_int_equal(sums.samples, 3);
	assert_int_equal(sums.totals[0].period, 300);
	assert_int_equal(sums.totals[1].period, 19);
	assert_int_equal(sums.totals[1].samples, 2);
}

TEST(a_loss_that_perf_tells_twice_counts_once)
{
	struct tape tape = start((struct perf_event_attr){ 0 });
	tape_record(&tape, PERF_RECORD_LOST, 0, WORDS(1, 30, 0, 5));
	tape_record(&tape, PERF_RECORD_LOST, 0, WORDS(1, 10, 0, 6));
	tape_record(&tape, PERF_RECORD_THROTTLE, 0, WORDS(7, 1, 1, 0, 7));
	tape_record(&tape, PERF_RECORD_LOST_SAMPLES, 0, WORDS(42, 0, 0));
	LOADED(sums, &tape, "");
	assert_int_equal(sums.lost, 42);
	assert_int_equal(sums.throttles, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_edition_of_a_space_stays_as_it_was),
		cmocka_unit_test(
			a_sample_sees_the_mappings_of_its_time_whatever_the_order_in_the_file),
		cmocka_unit_test(without_times_the_order_in_the_file_counts),
		cmocka_unit_test(forks_inherit_execs_forget_and_a_pid_can_come_again),
		cmocka_unit_test(the_kernel_its_modules_bpf_and_jits_have_their_modules),
		cmocka_unit_test(a_path_that_resembles_shared_memory_is_a_file),
		cmocka_unit_test(
			anonymous_memory_is_a_copy_of_the_program_or_of_a_library_in_whole_huge_pages),
		cmocka_unit_test(
			a_command_line_lasts_from_its_exec_to_the_next_and_children_inherit_it),
		cmocka_unit_test(a_stack_is_whole_if_it_reaches_where_threads_start),
		cmocka_unit_test(equal_stacks_share_a_bucket_and_others_their_callers),
		cmocka_unit_test(places_and_threads_are_merged_when_asked),
		cmocka_unit_test(the_cpus_call_stack_gives_the_callers),
		cmocka_unit_test(a_sample_that_reads_a_group_weighs_what_each_member_counted),
		cmocka_unit_test(a_loss_that_perf_tells_twice_counts_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
