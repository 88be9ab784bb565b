#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "binary/perfdata/reader.h"
#include "binary/symbols/binary.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "binary/symbols/frames.h"
#include "binary/symbols/module.h"
#include "binary/symbols/table.h"
#include "binary/unwind/walk.h"
#include "fixture.h"
#include "host/files.h"
#include "host/sched.h"
#include "host/storage/output.h"
#include "unit.h"

static char folder[PATH_MAX / 2];
static struct arena arena;
static struct wanted wanted;
static struct module *module;
static const char *subject; /* a small program with debug information */

static const char *in_folder(const char *name)
{
	return arena_printf(&arena, "%s/%s", folder, name);
}

static const char *put_file(const char *name, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = open(in_folder(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	REQUIRE(host_write_all(fd, bytes, size), "cannot write %s", name);
	return in_folder(name);
}

/* It is opened when its first mapping is known. */
static void use_module(struct module_search search, const struct recording *recording,
		       const char *path, struct build_id id, bool kernel)
{
	module_free(TAKE(module));
	wanted = (struct wanted){ search, recording, path, id, kernel };
}

static struct module *mapped_at(uint64_t start, uint64_t offset)
{
	wanted.start = start;
	wanted.offset = offset;
	if (!module)
		assert_succeeds(module_open(&wanted, &module));
	return module;
}

static const char *name_at(uint64_t address, uint64_t start, uint64_t offset)
{
	const struct symbol *symbol;
	address = module_locate(mapped_at(start, offset), address, start, offset);
	assert_succeeds(module_symbol(module, address, &symbol));
	return symbol ? module_symbol_name(module, symbol) : "nothing";
}

static const char *problem(void)
{
	const struct reason *reason = module_problem(mapped_at(0, 0));
	return reason ? arena_printf(&arena, "%s; %s", reason->cause, reason->remedy ?: "")
		      : "none";
}

/* The fixture's tree holds this test's own files too, and goes with them. */
static int set_up(__attribute__((unused)) void **state)
{
	fixture_use_empty();
	AUTO_CLOSE int root = host_open(AT_FDCWD, "/", O_PATH);
	memset(folder, 0, sizeof(folder));
	return readlink(arena_printf(&arena, "/proc/self/fd/%d", root), folder,
			sizeof(folder) - 1) < 0 ||
	       setenv("XDG_CACHE_HOME", folder, 1) || setenv("HOME", folder, 1);
}

static int tear_down(void **state)
{
	module_free(TAKE(module));
	arena_free(&arena);
	return fixture_teardown(state);
}

TEST(spans_agree_with_a_plain_search)
{
	unsigned short seed[3] = { 1 };
	for (int round = 0; round < 40; round++) {
		AUTO(spans_free) struct spans spans = { 0 };
		struct span given[100];
		for (size_t i = 0; i < COUNT_OF(given); i++) {
			uint64_t start = (uint64_t)nrand48(seed) % 300;
			given[i] = (struct span){ start << round,
						  (start + (uint64_t)nrand48(seed) % 20) << round };
			assert_true(spans_add(&spans, given[i].start, given[i].end, i));
		}
		assert_true(spans_finish(&spans));
		for (uint64_t at = 0; at >> round < 330; at += UINT64_C(1) << round) {
			uint64_t expected = 0, found = 0;
			for (size_t i = 0; i < COUNT_OF(given); i++)
				expected +=
					given[i].start <= at && at < given[i].end ? 1000 + i : 0;
			for (struct span *span = spans_find(&spans, at); span;
			     span = spans_outer(&spans, span, at))
				found += 1000 + span->item;
			assert_int_equal(found, expected);
		}
	}
}

TEST(aliases_and_sizeless_symbols_are_chosen_as_in_perf)
{
	static const struct table_entry entries[] = {
		{ { 10, 20, "weak_but_long" }, .binding = BINDING_WEAK },
		{ { 10, 20, "__local" }, .binding = BINDING_LOCAL },
		{ { 20, 30, "__hidden_away" }, .binding = BINDING_GLOBAL },
		{ { 20, 30, "plain" }, .binding = BINDING_GLOBAL },
		{ { 20, 30, "plainest" }, .binding = BINDING_GLOBAL },
		{ { 20, 90, "has_no_code" }, .binding = BINDING_GLOBAL, .sizeless = true },
		{ { 25, 90, "label" }, .sizeless = true },
		{ { 40, 90, "first" }, .sizeless = true },
		{ { 40, 90, "last" }, .sizeless = true },
		{ { 50, 90, "to_the_end" }, .sizeless = true },
	};
	static const char *const expected[] = {
		[19] = "__local", [26] = "plainest",   [35] = "",
		[49] = "last",	  [89] = "to_the_end", [90] = "",
	};
	AUTO(table_free) struct symbol_table table = { 0 };
	AUTO(names_free) struct names names = { 0 };
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		assert_true(table_add(&table, entries[i]));
	assert_true(table_finish(&table));
	for (size_t at = 0; at < COUNT_OF(expected); at++) {
		const struct symbol *symbol;
		assert_succeeds(table_find(&table, &names, at, &symbol));
		if (expected[at])
			assert_string_equal(symbol ? symbol->linker_name : "", expected[at]);
	}
}

static const char *const readable[][2] = {
	{ "main", "main" },
	{ "_Z3addii", "add" },
	{ "_Z3addii.cold", "add" },
	{ "_Z3maxIiET_S0_S0_", "max<int>" },
	{ "_Z4nameB5cxx11v", "name[abi:cxx11]" },
	{ "_ZNK1A4sizeEv@plt", "A::size@plt" },
	{ "_ZN1AclEi", "A::operator()" },
	{ "_ZN12_GLOBAL__N_11fEPFviE", "(anonymous namespace)::f" },
	{ "_ZZ1fiENKUlvE_clEv", "f(int)::{lambda()#1}::operator()" },
	{ "_ZThn8_N1A1fEv", "non-virtual thunk to A::f()" },
	{ "_ZN1A", "_ZN1A" },
	{ "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.12",
	  "core::ptr::drop_in_place<u8>" },
	{ "_ZN28_$LT$a..B$u20$as$u20$c.D$GT$3fmt17h0123456789abcdefE", "<a::B as c.D>::fmt" },
	{ "_RNvCs1234_7mycrate4main", "mycrate::main" },
	{ "_RNCNvC1a4mains_0B3_", "a::main::{closure#1}" },
	{ "_RNvXC1aNtB2_1SNtB2_1T1f", "<a::S as a::T>::f" },
	{ "_RINvC1a1fRShTlEAtj3_Kb1_Kanf_E", "a::f::<&[u8], (i32,), [u16; 3], true, -15>" },
	{ "_RINvC1a1fFG_UKCRL0_eEjE", "a::f::<for<'a> unsafe extern \"C\" fn(&'a str) -> usize>" },
	{ "_RINvC1a1fDINtB2_1TlEp3OutuEL_E", "a::f::<dyn a::T<i32, Out = ()>>" },
	{ "_RNvC1au8gdel_5qa", "a::g\303\266del" },
	{ "_ZN1a8g$uf6$el17h0123456789abcdefE", "a::g\303\266el" },
	{ "_RINvC1a1fKo123456789abcdef012_E", "a::f::<0x123456789abcdef012>" },
	{ "_RNvB_1a", "_RNvB_1a" },
};

TEST(names_are_short_and_readable)
{
	AUTO(names_free) struct names names = { 0 };
	for (size_t i = 0; i < COUNT_OF(readable); i++)
		assert_string_equal(names_readable(&names, readable[i][0]), readable[i][1]);
}

TEST(names_that_explode_or_nest_deeply_stay_as_they_are)
{
	AUTO(names_free) struct names names = { 0 };
	const char *cxx = "_Z1fI1A1PIS0_S0_E", *rust = "_RINvC1a1fTuuE", *deep = "_RINvC1a1f";
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	for (int i = 2; i < 36; i++)
		cxx = arena_printf(&arena, "%sS1_IS%c_S%c_E", cxx, toupper(digits[i]),
				   toupper(digits[i]));
	for (size_t i = 0, last = 8 - 1; i < 60; i++) {
		size_t here = strlen(rust) - 2 - 1;
		const char *again =
			arena_printf(&arena, "B%c%c_", digits[last / 62], digits[last % 62]);
		rust = arena_printf(&arena, "%sT%s%sE", rust, again, again);
		last = here;
	}
	for (int i = 0; i < 1000; i++)
		deep = arena_printf(&arena, "%sR", deep);
	const char *hard[] = { arena_printf(&arena, "%sEvv", cxx),
			       arena_printf(&arena, "%sE", rust),
			       arena_printf(&arena, "%suE", deep), "_RMINvC1a1fFGzzzzzzzzzz_EuEu" };
	for (size_t i = 0; i < COUNT_OF(hard); i++)
		assert_ptr_equal(names_readable(&names, hard[i]), hard[i]);
}

TEST(damaged_names_give_text)
{
	unsigned short seed[3] = { 2 };
	AUTO(names_free) struct names names = { 0 };
	for (size_t round = 0; round < 20000; round++) {
		const char *whole = readable[round % COUNT_OF(readable)][0];
		AUTO_FREE char *name = strndup(whole, 3 + (size_t)nrand48(seed) % 100);
		for (int i = 0; i < 2; i++)
			name[(size_t)nrand48(seed) % strlen(name)] =
				(char)(1 + nrand48(seed) % (i ? 127 : 255));
		assert_in_range(strlen(names_readable(&names, name)), 1, 2 * NAME_LIMIT);
	}
}

TEST(later_entries_of_a_jit_win)
{
	fixture_put("1000 100 old\r\n0x1040 0x10 older still\nnonsense\n1020 40 new code\r\n"
		    "2000 10 last\r",
		    "/tmp/perf-7.map");
	struct module_search search = { folder };
	use_module(search, NULL, "/tmp/perf-7.map", (struct build_id){ 0 }, false);
	assert_string_equal(name_at(0x1010, 0x1000, 0), "old");
	assert_string_equal(name_at(0x1044, 0x1000, 0), "new code");
	assert_string_equal(name_at(0x1060, 0x1000, 0), "old");
	assert_string_equal(name_at(0x200f, 0x1000, 0), "last");
	assert_string_equal(name_at(0x2010, 0x1000, 0), "nothing");

	use_module(search, NULL, "/tmp/perf-8.map", (struct build_id){ 0 }, false);
	assert_contains(problem(), "START SIZE NAME");
}

TEST(another_users_jit_map_is_not_believed)
{
	fixture_put("1000 100 planted", "/tmp/perf-7.map");
	if (chown(in_folder("tmp/perf-7.map"), 65534, 65534))
		skip();
	use_module((struct module_search){ folder }, NULL, "/tmp/perf-7.map",
		   (struct build_id){ 0 }, false);
	assert_string_equal(name_at(0x1010, 0, 0), "nothing");
	assert_contains(problem(), "another user");
}

static struct build_id put_notes(const char *path, const char *id)
{
	struct {
		Elf64_Nhdr header;
		char name[4], id[8];
	} note = { { 4, 8, NT_GNU_BUILD_ID }, "GNU" };
	memcpy(note.id, id, sizeof(note.id));
	fixture_put("", "/%s", path);
	put_file(path, &note, sizeof(note));
	return build_id_from(note.id, sizeof(note.id));
}

static struct build_id id_of_subject(void)
{
	AUTO_CLOSE int fd = open(subject, O_RDONLY | O_CLOEXEC);
	struct build_id id;
	assert_true(binary_identify(fd, &id) && id.size);
	return id;
}

static void use_kernel(const char *path, struct build_id id)
{
	use_module((struct module_search){ 0 }, NULL, path, id, true);
}

TEST(the_kernel_has_names_after_a_restart_and_after_an_upgrade)
{
	struct build_id id = put_notes("sys/kernel/notes", "kernel-1");
	fixture_put("0 A fixed_percpu_data\n8000 T _text\n8100 T schedule\n8200 t idle\n"
		    "8210 D jiffies",
		    "/proc/kallsyms");
	assert_int_equal(binary_kernel_address("_text"), 0x8000);
	for (int upgraded = 0; upgraded < 2; upgraded++) {
		use_kernel("[kernel.kallsyms]_text", id);
		assert_string_equal(name_at(0x31ff, 0x3000, 0x3000), "schedule");
		assert_string_equal(name_at(0x320f, 0x3000, 0x3000), "idle");
		assert_string_equal(name_at(0x9000, 0x3000, 0x3000), "nothing");
		put_notes("sys/kernel/notes", "kernel-2");
		fixture_put("8000 T _text\n8100 T wrong", "/proc/kallsyms");
	}
	use_kernel("[kernel.kallsyms]_text", build_id_from("kernel-0", 8));
	assert_string_equal(name_at(0x8100, 0x8000, 0x8000), "nothing");
	assert_contains(problem(), "not the recorded one; give --kallsyms");

	use_module((struct module_search){ .kallsyms = "/saved" }, NULL, "[kernel.kallsyms]_stext",
		   build_id_from("kernel-0", 8), true);
	fixture_put("5000 T _stext\r\n5100 T saved\r", "/saved");
	assert_string_equal(name_at(0x8100, 0x8000, 0x8000), "saved");
}

TEST(a_vmlinux_gives_lines_wherever_the_kernel_was_put)
{
	fixture_link(realpath(subject, (char[PATH_MAX]){ "" }), "/vmlinux");
	use_module((struct module_search){ folder }, NULL, "[kernel.kallsyms]main", id_of_subject(),
		   true);
	assert_string_equal(name_at(0x900000, 0x900000, 0x900000), "main");
	source_frame_vec frames = { 0 };
	assert_succeeds(module_source(module, module_locate(module, 0x900000, 0x900000, 0x900000),
				      &arena, &frames));
	assert_contains(frames.items[0].file, "callers.c");
	assert_string_equal(module_name(module), "[kernel.kallsyms]");
}

TEST(hidden_kernel_addresses_have_a_cause_and_a_remedy)
{
	fixture_put("0000 T _text\n0000 T schedule", "/proc/kallsyms");
	fixture_put("2", "/proc/sys/kernel/kptr_restrict");
	use_kernel("[kernel.kallsyms]_text", put_notes("sys/kernel/notes", "kernel-1"));
	assert_string_equal(name_at(0x8100, 0x8000, 0x8000), "nothing");
	assert_contains(problem(), "kptr_restrict is 2");
	assert_contains(problem(), "sysctl kernel.kptr_restrict=0");

	for (int as_root = 0; as_root < 2; as_root++) {
		fixture_put(as_root ? "8000 T _text\n8100 T schedule" : "0 T _text\n0 T schedule",
			    "/saved");
		use_module((struct module_search){ .kallsyms = "/saved" }, NULL,
			   "[kernel.kallsyms]_text", (struct build_id){ 0 }, true);
		assert_string_equal(name_at(0x8100, 0x8000, 0x8000),
				    as_root ? "schedule" : "nothing");
		assert_contains(problem(), as_root ? "none" : "copy /proc/kallsyms as root");
	}
}

TEST(without_its_address_the_kernel_has_names_only_in_the_same_boot)
{
	struct build_id id = put_notes("sys/kernel/notes", "kernel-1");
	fixture_put("8000 T _text\n8100 T schedule", "/proc/kallsyms");
	const struct recording recordings[] = {
		{ .ended = host_date() },
		{ .ended = host_boot_date() - SECOND },
		{ .ended = host_date(), .host = "elsewhere.invalid" },
	};
	for (size_t i = 0; i < COUNT_OF(recordings); i++) {
		use_module((struct module_search){ 0 }, &recordings[i], "[kernel.kallsyms]_text",
			   id, true);
		assert_string_equal(name_at(0x8100, 0, 0), i ? "nothing" : "schedule");
		assert_contains(problem(), i ? "another boot" : "none");
	}
}

TEST(a_kernel_module_has_names_wherever_it_is_loaded_now)
{
	struct build_id id = put_notes("sys/module/snd_pcm/notes/.note.gnu.build-id", "module-1");
	fixture_put("snd 4096 0 - Live 0xb000\nsnd_pcm 4096 0 - Live 0xa000", "/proc/modules");
	fixture_put("8000 T _text\na080 t play\t[snd_pcm]\na000 t open\t[snd_pcm]\n"
		    "b000 t other\t[snd]",
		    "/proc/kallsyms");
	use_kernel("/lib/modules/6.1.0/snd-pcm.ko.xz", id);
	assert_string_equal(name_at(0x507f, 0x5000, 0), "open");
	assert_string_equal(name_at(0x5080, 0x5000, 0), "play");
	use_kernel("[snd_pcm]", build_id_from("module-2", 8));
	assert_string_equal(name_at(0x5080, 0x5000, 0), "nothing");
	assert_contains(problem(), "not loaded");
}

TEST(a_recording_can_bring_its_own_symbols)
{
	struct recorded_symbol symbol = { 0x1100, 0x10, "_ZN3art6Thread3RunEv" };
	struct recording recording = { .host = "elsewhere.invalid" };
	struct recorded_file *file;
	assert_succeeds(recording_file(&recording, "/system/lib64/libart.so", &file));
	assert_true(VEC_PUSH(&recording.arena, &file->symbols, symbol));
	file->offset_to_address = 0x1000;
	use_module((struct module_search){ 0 }, &recording, file->path, file->id, false);
	assert_string_equal(name_at(0x7008, 0x7000, 0x100), "art::Thread::Run");
	assert_string_equal(problem(), "none");

	use_module((struct module_search){ 0 }, &recording, subject, file->id, false);
	assert_contains(problem(), "another system, and has no build id");
	recording_close(&recording);
}

TEST(only_regular_files_are_opened)
{
	assert_int_equal(mkfifo(in_folder("pipe"), 0600), 0);
	const char *paths[] = { in_folder("pipe"), folder, "/dev/null", "/proc/self/status" };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		use_module((struct module_search){ 0 }, NULL, paths[i], (struct build_id){ 0 },
			   false);
		assert_contains(problem(), "not a regular file");
	}
}

static const char *cached(const char *id)
{
	const char *path;
	assert_succeeds(cache_path(&arena, build_id_from(id, 1), "", &path));
	return path;
}

static bool is_cached(const char *id)
{
	return !access(cached(id), F_OK);
}

TEST(the_cache_is_private_and_drops_what_was_unused_for_longest)
{
	struct mapping content = { "0123456789", 10 };
	for (const char *id = "abc"; *id; id++) {
		assert_succeeds(cache_put(build_id_from(id, 1), "", content, 30));
		struct timespec then[2] = { { *id }, { *id } };
		utimensat(AT_FDCWD, cached(id), then, 0);
	}
	assert_succeeds(cache_put(build_id_from("a", 1), "", content, 30));
	assert_succeeds(cache_put(build_id_from("d", 1), "", content, 30));
	assert_true(is_cached("a") && !is_cached("b") && is_cached("c") && is_cached("d"));
	struct stat file;
	assert_int_equal(stat(in_folder("perftally/binaries/64"), &file), 0);
	assert_int_equal(file.st_mode & 0077, 0);
}

/* Asks all there is to ask, and gives the number of addresses that have a line. */
static size_t question(const char *path, size_t size)
{
	use_module((struct module_search){ 0 }, NULL, path, (struct build_id){ 0 }, false);
	source_frame_vec frames = { 0 };
	size_t lines = 0, length;
	for (uint64_t offset = 0; offset < size; offset += 61) {
		uint64_t address = module_locate(mapped_at(0, 0), offset, 0, 0);
		const struct symbol *symbol;
		assert_succeeds(module_symbol(module, address, &symbol));
		if (!symbol)
			assert_succeeds(module_unnamed_function(module, address, &symbol));
		assert_true(!symbol || (symbol->start <= address && address < symbol->end));
		const uint8_t *bytes = module_bytes(module, address, &length);
		assert_true(!bytes || length <= size);
		const struct frame_rule *rule;
		assert_succeeds(module_frame_rule(module, address, &rule));
		assert_succeeds(module_source(module, address, &arena, &frames));
		assert_non_null(frames.items[0].function);
		lines += frames.items[0].line > 0;
	}
	module_free(TAKE(module));
	return lines;
}

TEST(damaged_binaries_give_answers)
{
	struct mapping whole;
	assert_true(host_map(subject, &whole));
	assert_true(question(subject, whole.size) > 0);
	/* Keeps the libraries loaded. */
	AUTO(debug_data_close) struct debug_data held = { 0 };
	assert_succeeds(debug_data_bind(&held));
	unsigned short seed[3] = { 3 };
	AUTO_FREE char *bytes = malloc(whole.size);
	for (int round = 0; round < 300; round++) {
		memcpy(bytes, whole.bytes, whole.size);
		for (int i = 0; i < 1 << round % 9; i++)
			bytes[(size_t)nrand48(seed) % whole.size] = (char)nrand48(seed);
		size_t size = round % 10 ? whole.size : (size_t)nrand48(seed) % whole.size;
		question(put_file("damaged", bytes, size), size);
	}
	host_unmap(&whole);
}

static struct tally_error *locate_jit(void *context, uint64_t address, struct code_site *site)
{
	(void)context;
	site->is_code = address >> 12 == 1;
	return NULL;
}

TEST(frame_records_lead_through_signed_addresses_but_not_in_circles)
{
	static struct unwound_stack stack;
	AUTO(unwind_memo_free) struct unwind_memo memo = { 0 };
	uint64_t registers[] = { 0x7000, 0x7000, 0x1004 }; /* x29, sp, pc */
	uint64_t words[] = { 0x7010, 0x002a000000001100, 0, 0x0055aa8000001200 };
	struct sample sample = { .registers = registers, .stack = (const uint8_t *)words };
	struct unwind_request request = { EM_AARCH64, UINT64_C(0xd) << 29, &sample, &memo,
					  locate_jit };
	static const struct {
		uint64_t last_link;
		size_t size, depth;
	} cases[] = { { 0, 32, 3 }, { 0, 31, 2 }, { 0x7000, 32, 3 }, { 0x7010, 32, 2 } };
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		words[2] = cases[i].last_link;
		sample.stack_size = cases[i].size;
		assert_succeeds(unwind_sample(&request, &stack));
		assert_int_equal(stack.depth, cases[i].depth);
		assert_int_equal(stack.end, STACK_WITHOUT_TABLES);
		assert_memory_equal(stack.addresses, ((uint64_t[]){ 0x1004, 0x1100, 0x1200 }),
				    stack.depth * sizeof(uint64_t));
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int count, char **arguments)
{
	if (count != 2)
		return 2;
	subject = arguments[1];
	const struct CMUnitTest tests[] = {
		CASE(spans_agree_with_a_plain_search),
		CASE(aliases_and_sizeless_symbols_are_chosen_as_in_perf),
		CASE(names_are_short_and_readable),
		CASE(names_that_explode_or_nest_deeply_stay_as_they_are),
		CASE(damaged_names_give_text),
		CASE(later_entries_of_a_jit_win),
		CASE(another_users_jit_map_is_not_believed),
		CASE(the_kernel_has_names_after_a_restart_and_after_an_upgrade),
		CASE(a_vmlinux_gives_lines_wherever_the_kernel_was_put),
		CASE(hidden_kernel_addresses_have_a_cause_and_a_remedy),
		CASE(without_its_address_the_kernel_has_names_only_in_the_same_boot),
		CASE(a_kernel_module_has_names_wherever_it_is_loaded_now),
		CASE(a_recording_can_bring_its_own_symbols),
		CASE(only_regular_files_are_opened),
		CASE(the_cache_is_private_and_drops_what_was_unused_for_longest),
		CASE(damaged_binaries_give_answers),
		CASE(frame_records_lead_through_signed_addresses_but_not_in_circles),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
