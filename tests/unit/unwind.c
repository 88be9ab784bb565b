/* Unwinding while recording: the order of records, code without tables, and outer frames. */
#include <dlfcn.h>
#include <dwarf.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/unwind/landmarks.h"
#include "binary/unwind/returns.h"
#include "host/truncation.h"
#include "sample/record/backlog.h"
#include "sample/unwinding/outer.h"
#include "unit.h"

enum {
	RING_SIZE = 4096,
};

/* A sample, or another record with one word of its own. */
struct timed_record {
	struct perf_event_header header;
	uint64_t word, thread, time, cpu;
};

static void put_record(struct ring *ring, uint32_t type, uint64_t time)
{
	struct timed_record record = { { type, 0, sizeof(record) }, .time = time };
	char *bytes = (char *)ring->page + getpagesize();
	for (size_t i = 0; i < sizeof(record); i++)
		memcpy(&bytes[ring->page->data_head++ % RING_SIZE], (char *)&record + i, 1);
}

TEST(records_come_by_time_but_keep_the_order_of_their_ring)
{
	struct cpu_ring rings[3] = { 0 };
	struct sources sources = { 0 };
	struct taps taps = { .sources = &sources, .rings = { rings, COUNT_OF(rings) }, .bell = -1 };
	AUTO(arena_free) struct arena arena = { 0 };
	VEC_EACH(cpu, &taps.rings) {
		cpu->ring =
			(struct ring){ arena_array(&arena, 2, (size_t)getpagesize()), RING_SIZE };
		REQUIRE(cpu->ring.page, "no memory");
	}
	AUTO(backlog_free) struct backlog backlog = { &taps };
	assert_succeeds(backlog_start(&backlog));
	/* An interrupt has put 6 before 5. */
	static const uint8_t order[] = { 1, 2, 3, 4, 6, 5, 7, 8 },
			     ring_of[] = { 2, 0, 1, 2, 0, 0, 2, 1 };
	for (uint64_t round = 0; round < 200; round++) {
		for (size_t i = 0; i < COUNT_OF(order); i++)
			put_record(&rings[ring_of[i]].ring,
				   i % 3 ? PERF_RECORD_SAMPLE : PERF_RECORD_MMAP2,
				   10 * round + order[i]);
		assert_succeeds(backlog_take(&backlog));
		struct cpu_ring *from;
		for (size_t i = 0; i < COUNT_OF(order); i++) {
			const struct timed_record *record = (void *)backlog_next(&backlog, &from);
			REQUIRE(record, "record %zu is missing", i);
			assert_int_equal(record->time, 10 * round + order[i]);
			assert_ptr_equal(from, &rings[ring_of[i]]);
		}
		assert_null(backlog_next(&backlog, &from));
	}
}

struct score {
	size_t asked, right, wrong, calls, seen_calls;
};

static int32_t offset_of(const struct frame_rule *rule, unsigned number)
{
	const struct register_rule *saved = frame_rule_for(rule, number);
	return saved ? saved->offset : 0;
}

static void compare_rule(struct return_search *search, struct debug_data *data, struct score *score)
{
	const struct frame_layout *layout = frame_layout_of(search->image->header.e_machine);
	const struct frame_rule *truth;
	assert_succeeds(frames_from_image(data, search->image, search->address - search->after_call,
					  &truth));
	if (!truth || truth->outermost || truth->cfa.operations->atom != DW_OP_bregx ||
	    truth->cfa.operations->number != layout->stack_pointer)
		return;
	struct way_back way;
	assert_succeeds(returns_find_way(search, &way));
	const struct frame_rule *found = way.rule;
	/* On arm64, the link register may still have what was saved. */
	int32_t link = found ? offset_of(found, layout->return_address) : 0;
	bool right = found && found->cfa.operations->number2 == truth->cfa.operations->number2 &&
		     (!link || link == offset_of(truth, layout->return_address));
	score->asked++;
	score->right += right;
	score->wrong += found && !right;
}

/* The compiler's own tables are the judge. */
static void compare_with_tables(const char *path)
{
	AUTO(image_close) struct image image;
	AUTO(debug_data_close) struct debug_data data = { 0 };
	struct return_search search = { .arena = &data.arena, .image = &image };
	assert_succeeds(image_open(&image, path));
	assert_succeeds(debug_data_bind(&data));
	assert_succeeds(decoder_need(&search.decoder));
	GElf_Shdr text = image_section(&image, ".text").header;
	struct score score = { 0 };
	struct instruction instruction = { 0 };
	for (size_t at = 0, count = 0, size; at < text.sh_size / 3; at += instruction.size) {
		search.address = text.sh_addr + at;
		search.after_call = instruction_calls(&instruction);
		score.calls += search.after_call;
		score.seen_calls += search.after_call && follows_call(&image, search.address);
		const uint8_t *bytes = image_bytes(&image, search.address, &size);
		REQUIRE(bytes && decoder_read(search.decoder, image.header.e_machine, bytes, size,
					      search.address, &instruction),
			"cannot decode");
		if (++count % 41 == 0 && !(instruction.traits & TRAIT_PADDING))
			compare_rule(&search, &data, &score);
	}
	decoder_free(search.decoder);
	printf("%s: %zu right and %zu wrong of %zu\n", path, score.right, score.wrong, score.asked);
	assert_true(score.calls > 100 && score.seen_calls == score.calls);
	/* A C library that keeps frame pointers leaves few to ask about. */
	assert_true(score.asked > 20 && score.right >= score.asked * 7 / 10);
	assert_true(score.wrong <= score.asked / 30);
}

TEST(rules_from_code_agree_with_the_tables_of_this_c_library)
{
	Dl_info found;
	REQUIRE(dladdr(gnu_get_libc_version(), &found), "no C library");
	compare_with_tables(found.dli_fname);
}

TEST(rules_from_code_agree_with_the_tables_of_arm64s)
{
	static const char path[] = "/usr/aarch64-linux-gnu/lib/libc.so.6";
	if (access(path, R_OK))
		skip();
	compare_with_tables(path);
}

/* A leaf whose caller is in the copy, and whose caller's @caller was read. */
static struct outer_verdict look(struct outer_frames *outer, uint64_t caller, size_t certain)
{
	static struct unwound_stack stack;
	stack.depth = 4;
	stack.certain = certain;
	stack.end = STACK_WHOLE;
	memcpy(stack.addresses, (uint64_t[]){ outer->look, 0x20, caller, 0x40 },
	       4 * sizeof(caller));
	memcpy(stack.tops, (uint64_t[]){ 0x100, 0x200, 0x90000, 0x90100 }, 4 * sizeof(caller));
	struct outer_verdict verdict;
	assert_succeeds(outer_frames_judge(outer, 7, &stack, &verdict));
	return verdict;
}

static size_t looks_until_believed(struct outer_frames *outer, uint64_t caller)
{
	size_t looks = 0;
	for (outer->look++; !look(outer, caller, 2).believed && looks < 1000; outer->look++)
		looks++;
	return looks;
}

TEST(outer_frames_are_believed_only_once_they_have_stood_still)
{
	AUTO(outer_frames_free) struct outer_frames outer = { .look = 1 };
	for (int i = 0; i < 100; i++)
		assert_false(look(&outer, 0x30, 2).believed);
	assert_int_equal(looks_until_believed(&outer, 0x30), 9);
	assert_int_equal(looks_until_believed(&outer, 0x30), 0);
	/* A sample that has its whole stack, and another caller, ends the belief. */
	look(&outer, 0x31, 4);
	assert_int_equal(looks_until_believed(&outer, 0x30), 10);
	/* Callers that the copy cannot tell apart make it slower to come. */
	assert_int_equal(looks_until_believed(&outer, 0x31), 20);
	assert_int_equal(looks_until_believed(&outer, 0x30), 30);
	for (uint64_t i = 0; i < 100; i++, outer.look++)
		assert_false(look(&outer, 0x32 + i % 2, 2).believed);
	assert_false(look(&outer, 0x30, 2).hopeful);
	outer_frames_forget(&outer, 7);
	assert_int_equal(looks_until_believed(&outer, 0x30), 10);
}

/* At 0x1000, a function begins with a push. Its caller is at 0x2000, and the start at 0x3000. */
static struct tally_error *locate_forged(void *context, uint64_t address, struct code_site *site)
{
	(void)context;
	static const Dwarf_Op cfas[] = { { DW_OP_bregx, 7, 8 }, { DW_OP_bregx, 7, 16 } };
	static const struct register_rule link = { 16, -8 };
	static const struct frame_rule rules[] = { { { &cfas[0], 1 }, &link, 1 },
						   { { &cfas[1], 1 }, &link, 1 },
						   { .outermost = true } };
	site->is_code = address >= 0x1000 && address < 0x4000;
	if (site->is_code)
		site->rule = &rules[address == 0x1000 ? 0 : address < 0x3000 ? 1 : 2];
	return NULL;
}

TEST(a_precise_sample_has_the_registers_that_its_instruction_left)
{
	static struct unwound_stack stack;
	AUTO(unwind_memo_free) struct unwind_memo memo = { 0 };
	uint64_t registers[] = { 0x7000, 0x1000 }; /* sp, pc */
	uint64_t words[] = { 5, 0x2010, 6, 0x3010 };
	struct sample sample = { .misc = PERF_RECORD_MISC_USER,
				 .registers = registers,
				 .stack = (const uint8_t *)words,
				 .stack_size = sizeof(words) };
	struct unwind_request request = { EM_X86_64, 3 << 7, &sample, &memo, locate_forged };
	assert_succeeds(unwind_sample(&request, &stack));
	assert_true(stack.end == STACK_ASTRAY && stack.depth == 1);
	sample.misc |= PERF_RECORD_MISC_EXACT_IP;
	assert_succeeds(unwind_sample(&request, &stack));
	assert_true(stack.end == STACK_WHOLE && stack.depth == 3);
	assert_memory_equal(stack.addresses, ((uint64_t[]){ 0x1000, 0x2010, 0x3010 }),
			    3 * sizeof(uint64_t));
}

TEST(a_mapped_file_that_is_cut_short_reads_as_zeroes)
{
	AUTO_CLOSE int fd = memfd_create("binary", MFD_CLOEXEC);
	REQUIRE(write(fd, "\177", 1) == 1, "cannot write");
	volatile char *bytes = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	REQUIRE(bytes != MAP_FAILED && *bytes && !ftruncate(fd, 0), "cannot map");
	struct truncation_guard guard;
	host_begin_truncation_guard(&guard);
	char after = *bytes;
	host_end_truncation_guard(&guard);
	assert_int_equal(after, 0);
	munmap((void *)bytes, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_by_time_but_keep_the_order_of_their_ring),
		cmocka_unit_test(rules_from_code_agree_with_the_tables_of_this_c_library),
		cmocka_unit_test(rules_from_code_agree_with_the_tables_of_arm64s),
		cmocka_unit_test(outer_frames_are_believed_only_once_they_have_stood_still),
		cmocka_unit_test(a_precise_sample_has_the_registers_that_its_instruction_left),
		cmocka_unit_test(a_mapped_file_that_is_cut_short_reads_as_zeroes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
