/* Runtimes' names, maps and dumps, and the places that their sources give. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#include "binary/jit/dump_format.h"
#include "binary/jit/outline.h"
#include "binary/jit/runtime.h"
#include "binary/symbols/module.h"
#include "fixture.h"
#include "host/files.h"
#include "unit.h"

static char folder[PATH_MAX / 2];
static struct arena arena;
static struct module *module;
static struct recorded_event event;
static const struct recording recording = { .events = { &event, 1 } };

static struct {
	uint8_t bytes[4096];
	size_t size, record;
	uint64_t loads;
} dump;

static int set_up(__attribute__((unused)) void **state)
{
	fixture_use_empty();
	AUTO_CLOSE int root = host_open(AT_FDCWD, "/", O_PATH);
	memset(folder, 0, sizeof(folder));
	dump.size = 0;
	event.attr = (struct perf_event_attr){ .use_clockid = 1, .clockid = CLOCK_MONOTONIC };
	return readlink(arena_printf(&arena, "/proc/self/fd/%d", root), folder,
			sizeof(folder) - 1) < 0 ||
	       chdir(folder);
}

static int tear_down(void **state)
{
	module_free(TAKE(module));
	arena_free(&arena);
	return chdir("/") || fixture_teardown(state);
}

static void put(const void *bytes, size_t size)
{
	memcpy(dump.bytes + dump.size, bytes, size);
	dump.size += size;
	uint32_t length = (uint32_t)(dump.size - dump.record);
	if (dump.record)
		memcpy(dump.bytes + dump.record + 4, &length, sizeof(length));
}

#define PUT(type, ...) put((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

static void begin_dump(uint32_t padding, uint64_t flags)
{
	memset(&dump, 0, sizeof(dump));
	PUT(uint32_t, 0x4a695444, 1, 40, 62, padding, 7);
	PUT(uint64_t, 0, flags);
}

static void begin_record(uint32_t kind, uint64_t time)
{
	dump.record = dump.size;
	PUT(uint32_t, kind, 0);
	PUT(uint64_t, time);
}

/* They are numbered from 0. */
static void load(uint64_t time, uint64_t start, uint64_t size, const char *name)
{
	begin_record(0, time);
	PUT(uint64_t, 7, start, start, size, dump.loads);
	put(name, strlen(name) + 1);
	dump.loads++;
}

static void begin_lines(uint64_t start, uint64_t count)
{
	begin_record(2, 0);
	PUT(uint64_t, start, count);
}

/* @file is a literal, and may have zeroes. */
#define LINE(address, line, column, file)                                                          \
	(PUT(uint64_t, address), PUT(uint32_t, line, column), put(file, sizeof(file)))

static void open_module(uint64_t mapped_at)
{
	module_free(TAKE(module));
	FILE *file = fopen("jit-7.dump", "we");
	REQUIRE(file && fwrite(dump.bytes, 1, dump.size, file) == dump.size && !fclose(file),
		"cannot write the dump");
	assert_succeeds(module_open(&(struct wanted){ { folder },
						      &recording,
						      "/tmp/perf-7.map",
						      .jitdump = "/jit-7.dump",
						      .jitdump_time = mapped_at },
				    &module));
}

static const struct symbol *symbol_at(uint64_t address, uint64_t time)
{
	const struct symbol *symbol;
	bool lasting;
	assert_succeeds(
		module_symbol(module, module_locate_jit(module, address, time, &lasting), &symbol));
	return symbol;
}

/* As "inner a.js:3 < outer a.js:9". A plus follows a line that is only a function's head. */
static const char *source_at(uint64_t address, uint64_t time)
{
	source_frame_vec frames = { 0 };
	bool lasting;
	assert_succeeds(module_source(module, module_locate_jit(module, address, time, &lasting),
				      &arena, &frames));
	const char *text = NULL;
	VEC_EACH(frame, &frames) {
		text = arena_printf(&arena, "%s%s%s", text ?: "", text ? " < " : "",
				    frame->function);
		if (frame->file)
			text = arena_printf(&arena, "%s %s:%u%s", text,
					    text_after(frame->file, folder) ?: frame->file,
					    frame->line, frame->at_head ? "+" : "");
	}
	return text;
}

TEST(names_are_taken_apart)
{
	static const char *const cases[][2] = {
		{ "JS:*'parse /app/main.js:12:15", "parse|/app/main.js|12" },
		{ "JS:o+parse /app/main.js:12:15", "parse|/app/main.js|12" },
		{ "JS:^open node:fs:5:3", "open|node:fs|5" },
		{ "LazyCompile:~get size /my app/a.js:3", "get size|/my app/a.js|3" },
		{ "JS:~f file:///my%20app/a.mjs?v=2:4:1", "f|/my app/a.mjs|4" },
		{ "JS:* /a.js:7:20", "|/a.js|7" },
		{ "Eval:~ /a.js:1:1", "(top level)|/a.js|1" },
		{ "JS:~made :2:3", "made||2" },
		{ "JS:fib-3-liftoff", "fib-3||0" },
		{ "RegExp:a b.c(d)", "RegExp:a b.c(d)||0" },
		{ "py::A.m.<locals>.<lambda>:/a:b.py", "A.m.<lambda>|/a:b.py|0" },
		{ "int[] app.Main$In.scan(java.util.List, int)", "app.Main$In.scan||0" },
		{ "void Q$$Lambda$1/0x00007f155c000c18.run()", "Q$$Lambda$1.run||0" },
		{ "StubRoutines (2)", "StubRoutines (2)||0" },
		{ "void [App] App.Program::Main(string[])[Tier0]",
		  "void [App] App.Program::Main(string[])[Tier0]||0" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct jit_function function = jit_name_parse(arena_copy(&arena, cases[i][0]));
		assert_string_equal(arena_printf(&arena, "%s|%s|%u", function.name,
						 function.start.file ?: "", function.start.line),
				    cases[i][1]);
	}
}

TEST(runtimes_are_known_by_their_files)
{
	assert_int_equal(runtime_of_file("/usr/lib/libnode.so.108"), RUNTIME_NODE);
	assert_int_equal(runtime_of_file("/usr/bin/node_exporter"), RUNTIME_NONE);
	assert_int_equal(runtime_of_file("/jdk/lib/server/libjvm.so"), RUNTIME_JVM);
	assert_int_equal(runtime_of_file("/lib/libpython3.12.so.1.0"), RUNTIME_PYTHON);
	assert_int_equal(runtime_of_file("/usr/bin/python3.9"), RUNTIME_OLD_PYTHON);
	assert_int_equal(runtime_of_file("/usr/lib/python3.12/_json.so"), RUNTIME_NONE);
}

TEST(a_function_is_one_symbol_in_all_tiers_and_namesakes_stay_apart)
{
	fixture_put("1000 10 JS:~f /a.js:1:11\n2000 80 JS:*f /a.js:1:11\n3000 10 JS:~f /a.js:5:2\n"
		    "4000 10 int A.f(int)\n5000 10 int A.f(int)\n6000 10 int A.f(long)\n"
		    "7000 10 JS:~ /a.js:9:2\n",
		    "/tmp/perf-7.map");
	open_module(0);
	assert_ptr_equal(symbol_at(0x100f, 0), symbol_at(0x207f, 0));
	assert_ptr_not_equal(symbol_at(0x1000, 0), symbol_at(0x3000, 0));
	assert_ptr_equal(symbol_at(0x4000, 0), symbol_at(0x5000, 0));
	assert_ptr_not_equal(symbol_at(0x4000, 0), symbol_at(0x6000, 0));
	assert_null(symbol_at(0x1010, 0));
	assert_string_equal(source_at(0x3000, 0), "f /a.js:5+");
	assert_string_equal(source_at(0x7000, 0), "(anonymous:9) /a.js:9+");
}

static void reuse_an_address(uint64_t flags)
{
	begin_dump(0, flags);
	load(1000, 0x1000, 0x100, "first");
	begin_record(1, 2000);
	PUT(uint64_t, 7, 0x5000, 0x1000, 0x5000, 0x100, 0);
	load(3000, 0x1080, 0x100, "second");
	load(4000, 0x1000, 0x200, "third");
}

TEST(an_address_has_the_name_of_what_was_there_at_the_time)
{
	reuse_an_address(0);
	open_module(0);
	assert_string_equal(source_at(0x1090, 500), "first");
	assert_string_equal(source_at(0x1090, 2999), "first");
	assert_string_equal(source_at(0x1090, 3000), "second");
	assert_string_equal(source_at(0x1090, 4000), "third");
	assert_ptr_equal(symbol_at(0x5010, 2500), symbol_at(0x1010, 1500));

	event.attr.use_clockid = 0;
	open_module(71000);
	assert_string_equal(source_at(0x1090, 72999), "first");
	assert_string_equal(source_at(0x1090, 73000), "second");
}

TEST(without_comparable_times_the_latest_code_counts)
{
	reuse_an_address(1);
	open_module(900);
	assert_string_equal(source_at(0x1090, 1500), "third");
	reuse_an_address(0);
	event.attr.use_clockid = 0;
	open_module(0);
	assert_string_equal(source_at(0x1090, 1500), "third");
}

TEST(a_map_completes_a_dump_that_is_cut_anywhere)
{
	fixture_put("1000 100 first\n1080 100 second\n1000 200 third\n", "/tmp/perf-7.map");
	reuse_an_address(0);
	open_module(0);
	assert_string_equal(source_at(0x1090, 3500), "second");
	while (dump.size--) {
		open_module(0);
		assert_string_equal(source_at(0x1090, 9000), "third");
	}
}

TEST(a_dump_gives_lines)
{
	begin_dump(0, 0);
	begin_lines(0x1000, 3);
	LINE(0x1004, 10, 0, "a.lua");
	LINE(0x1010, 12, 0, "\xff");
	LINE(0x1020, 3, 0, "b.lua");
	load(1, 0x1000, 0x40, "f");
	load(2, 0x2000, 0x40, "g");
	open_module(0);
	assert_string_equal(source_at(0x1000, 5), "f");
	assert_string_equal(source_at(0x100f, 5), "f a.lua:10");
	assert_string_equal(source_at(0x1010, 5), "f a.lua:12");
	assert_string_equal(source_at(0x103f, 5), "f b.lua:3");
	assert_string_equal(source_at(0x2010, 5), "g");
}

TEST(what_v8_has_inlined_is_found_though_it_spoils_the_names_of_scripts)
{
	fixture_put("function outer(a) {\n"
		    "  const half = x => x / 2, s = '}';\n"
		    "  return half(a) + far(a);\n"
		    "}\n",
		    "/a.js");
	fixture_put("/* é { */ function far(b) {\n  return /}/.test(b);\n}\n", "/lib/far.js");
	begin_dump(0xdeadbeef, 0);
	load(1, 0x100, 8, "JS:~half /a.js:2:16");
	begin_lines(0x200, 3);
	LINE(0x240, 1, 23, "/lib/far.js");
	LINE(0x244, 2, 3, "/lib/far.js");
	LINE(0x248, 2, 14, "/lib/far.js");
	load(1, 0x200, 0x10, "JS:*far /lib/far.js:1:23");
	begin_lines(0x1000, 7);
	LINE(0x1040, 1, 15, "\1\0\0\2\0");
	LINE(0x1050, 3, 10, "\1\0\0\2\0");
	LINE(0x1060, 2, 23, "\1\0\0\2\0");
	LINE(0x1070, 2, 32, "\1\0\0\2\0");
	LINE(0x1080, 2, 14, "/a.js");
	LINE(0x1084, 90, 1, "/a.js");
	LINE(0x1088, 1, 23, "\0\3\0\0\0");
	load(2, 0x1000, 0x50, "JS:*outer /a.js:1:15");
	open_module(0);
	assert_string_equal(source_at(0x208, 5), "far /lib/far.js:2");
	assert_string_equal(source_at(0x100f, 5), "outer /a.js:1");
	assert_string_equal(source_at(0x1010, 5), "outer /a.js:3");
	assert_string_equal(source_at(0x1020, 5), "half /a.js:2 < outer /a.js:3");
	assert_string_equal(source_at(0x1030, 5), "outer /a.js:2");
	assert_string_equal(source_at(0x1040, 5), "far /lib/far.js:2 < outer /a.js:2");
	assert_string_equal(source_at(0x1044, 5), "outer /a.js:2");
	assert_string_equal(source_at(0x104f, 5), "far /lib/far.js:1 < outer /a.js:2");
}

TEST(v8s_baseline_code_has_no_lines_and_a_script_s_own_code_has)
{
	fixture_put("let sum = 0;\nfor (;;)\n  sum++;\n", "/a.js");
	begin_dump(0xdeadbeef, 0);
	begin_lines(0x100, 2);
	LINE(0x140, 1, 11, "/a.js");
	LINE(0x143, 3, 3, "/a.js");
	load(1, 0x100, 0x80, "JS:^ /a.js:1:1");
	begin_lines(0x200, 1);
	LINE(0x240, 3, 6, "/a.js");
	load(2, 0x200, 0x80, "JS:* /a.js:1:1");
	open_module(0);
	assert_string_equal(source_at(0x120, 5), "(top level) /a.js:1+");
	assert_string_equal(source_at(0x220, 5), "(top level) /a.js:3");
}

TEST(a_jvms_own_names_become_those_of_its_map)
{
	static const char *const cases[][2] = {
		{ "Lapp/Main$In;scan([[ILjava/util/List;Z)[J",
		  "long[] app.Main$In.scan(int[][], java.util.List, boolean)" },
		{ "LQ$$Lambda$1.0x0c18;run()V", "void Q$$Lambda$1/0x0c18.run()" },
		{ "LQ;run(LR)LS;", "" },
		{ "LQ;run(X)V", "" },
		{ "LQ;run()", "" },
		{ "LQ;run()VV", "" },
		{ "LazyCompile:~f /a;b(c).js:1:1", "" },
		{ "LQ;aNameThatIsLongerThanTheRoomThatThereIsForItInTheText()V", "" },
	};
	char text[60];
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(jit_name_from_descriptor(cases[i][0], text, sizeof(text)) ? text
											      : "",
				    cases[i][1]);
}

TEST(the_agents_dump_gives_inlined_methods)
{
	static const char names[] = "LA;in()V\0LA;out(I)V\0Ljava/lang/Math;abs(I)I";
	fixture_put("class A {\n  void in() { }\n  void out(int a) { }\n}\n", "/A.java");
	fixture_put("1000 40 void A.out(int)\n", "/tmp/perf-7.map");
	begin_dump(0, 0);
	begin_record(CODE_FRAMES, 0);
	PUT(uint32_t, 3);
	put(names, sizeof(names));
	PUT(uint32_t, 0x10, 1, 1, 30);
	PUT(uint32_t, 0x18, 3, 2, 900, 0, 20, 1, 31);
	PUT(uint32_t, 0x20, 2, 0, 0, 1, 32);
	PUT(uint32_t, 0x30, 1, 3, 33);
	load(1, 0x1000, 0x40, "LA;out(I)V");
	open_module(0);
	assert_string_equal(source_at(0x100f, 5), "A.out /A.java:30");
	assert_string_equal(source_at(0x1010, 5),
			    "java.lang.Math.abs < A.in /A.java:20 < A.out /A.java:31");
	assert_string_equal(source_at(0x1018, 5), "A.in /A.java:2+ < A.out /A.java:32");
	assert_string_equal(source_at(0x1020, 5), "A.out /A.java:3+");
}

static const char *prepared(const char *text, enum jit_language language)
{
	char *copy = arena_copy(&arena, text);
	outline_prepare(copy, language);
	return copy;
}

TEST(python_functions_are_found_by_their_qualified_names)
{
	const char *text = prepared("'''\ndef run(): (\n'''\n"
				    "class Job:  # def run():\n"
				    "    SIZES = [\n1]\n"
				    "    @cached\n"
				    "    async def run(self):\n"
				    "        def step(): pass\n"
				    "if True:\n"
				    "    def run(): pass\n"
				    "def running(): pass\n",
				    JIT_PYTHON);
	assert_int_equal(outline_python_line(text, "Job.run"), 8);
	assert_int_equal(outline_python_line(text, "Job.run.step"), 9);
	assert_int_equal(outline_python_line(text, "Job.run.<genexpr>"), 8);
	assert_int_equal(outline_python_line(text, "run"), 11);
	assert_int_equal(outline_python_line(text, "running"), 12);
	assert_int_equal(outline_python_line(text, "step"), 0);
	assert_int_equal(outline_python_line(text, "<module>"), 0);
}

/* As "open:2 write:0". */
static const char *calls_text(const named_call_vec *calls)
{
	const char *text = "";
	VEC_EACH(call, calls)
		text = arena_printf(&arena, "%s%s%s:%u", text, *text ? " " : "", call->name,
				    call->line);
	return text;
}

TEST(a_call_has_a_line_if_its_function_has_no_other_like_it)
{
	const char *python = prepared("def run(a):\n"
				      "    load(a,\n"
				      "  parse(a))  # dump(a)\n"
				      "\n"
				      "    def inner():\n"
				      "        parse('sort()')\n"
				      "    return json.load(f(f(a)))\n"
				      "for a in all():\n"
				      "    run(a)\n",
				      JIT_PYTHON),
		   *script = prepared("a();\nfunction f() {\n  b(); // c()\n  x.c();\n}\nb();\n",
				      JIT_JAVASCRIPT);
	named_call_vec calls[4] = { 0 };
	assert_true(outline_python_calls(python, 1, &arena, &calls[0]) &&
		    outline_python_calls(python, 0, &arena, &calls[1]) &&
		    outline_javascript_calls(script, 2, 5, &arena, &calls[2]) &&
		    outline_javascript_calls(script, 1, UINT_MAX, &arena, &calls[3]));
	assert_string_equal(calls_text(&calls[0]), "run:1 load:0 parse:3 f:7");
	assert_string_equal(calls_text(&calls[1]), "all:8 run:9");
	assert_string_equal(calls_text(&calls[2]), "f:2 b:3 c:4");
	assert_string_equal(calls_text(&calls[3]), "a:1 f:2 b:0 c:4");
}

TEST(java_methods_are_found_below_the_current_folder)
{
	fixture_put("package other;\nclass Main { int scan(int a) { return 0; } }\n", "/Main.java");
	fixture_put("package app; // class Helper {\n"
		    "public class Main {\n"
		    "  static class In { int scan(int a) { return '{'; } }\n"
		    "  Main() { scan(1); }\n"
		    "  int scan(Map<String, Long> a) throws E { return 0; }\n"
		    "  int scan(int a) {\n"
		    "    new Thread() { public void run() { } }; }\n"
		    "  int scan(int a, int[] b) { return 0; }\n"
		    "}\n"
		    "class Helper { void help() { } }\n",
		    "/src/main/java/app/Main.java");
	static const char *const cases[][2] = {
		{ "int app.Main$In.scan(int)", "3" },
		{ "void app.Main.<init>()", "4" },
		{ "int app.Main.scan(java.util.Map)", "5" },
		{ "int app.Main.scan(int)", "6" },
		{ "void app.Main$1.run()", "7" },
		{ "int app.Main.scan(int, int[])", "8" },
		{ "void app.Helper.help()", "10" },
		{ "void app.Helper.lambda$help$0(int)", "10" },
		{ "void app.Main$$Lambda/0x01.run()", NULL },
		{ "int org.library.Main.scan(int)", NULL },
		{ "int java.util.Main.scan(int)", NULL },
	};
	const char *map = "";
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		map = arena_printf(&arena, "%s%zx 1 %s\n", map, i + 1, cases[i][0]);
	fixture_put(map, "/tmp/perf-7.map");
	open_module(0);
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(strchrnul(source_at(i + 1, 0), ' '),
				    cases[i][1] ? arena_printf(&arena,
							       " /src/main/java/app/Main.java:%s+",
							       cases[i][1])
						: "");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(names_are_taken_apart),
		CASE(runtimes_are_known_by_their_files),
		CASE(a_function_is_one_symbol_in_all_tiers_and_namesakes_stay_apart),
		CASE(an_address_has_the_name_of_what_was_there_at_the_time),
		CASE(without_comparable_times_the_latest_code_counts),
		CASE(a_map_completes_a_dump_that_is_cut_anywhere),
		CASE(a_dump_gives_lines),
		CASE(what_v8_has_inlined_is_found_though_it_spoils_the_names_of_scripts),
		CASE(v8s_baseline_code_has_no_lines_and_a_script_s_own_code_has),
		CASE(a_jvms_own_names_become_those_of_its_map),
		CASE(the_agents_dump_gives_inlined_methods),
		CASE(python_functions_are_found_by_their_qualified_names),
		CASE(a_call_has_a_line_if_its_function_has_no_other_like_it),
		CASE(java_methods_are_found_below_the_current_folder),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
