/* Saved counts: what is read, what is damage, and what is refused. */
#include <glob.h>
#include <uchar.h>

#include "base/stats/random.h"
#include "saved.h"
#include "tools/imports/archive.h"
#include "tools/imports/lines.h"
#include "tools/imports/numbers.h"

/* As "@TIME PLACE: EVENT=VALUE~PERCENT elapsed=SECONDS", with " | " between rows; then "!LINE". */
static char *describe(struct archive *archive)
{
	const struct archive_outline *outline = archive_outline(archive);
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	for (const char *gap = "";; gap = " | ") {
		const struct archive_row *row;
		assert_succeeds(archive_next(archive, &row));
		if (!row)
			break;
		fputs(gap, out);
		if (outline->runs > 1)
			fprintf(out, "#%zu ", row->run);
		if (!isnan(row->time))
			fprintf(out, "@%g ", row->time);
		if (row->place)
			fprintf(out, "%s: ", row->place);
		for (size_t i = 0; i < row->count; i++) {
			const struct reading *reading = &row->counts[i].reading;
			fprintf(out, "%s%s=", i ? " " : "",
				outline->events.items[row->counts[i].event].name);
			if (reading_has_value(reading))
				fprintf(out, "%.12Lg", reading->value);
			else
				fputs(tally_status_name(reading->status), out);
			if (reading->status == TALLY_ESTIMATED)
				fprintf(out, "~%g", reading->coverage * 100);
		}
		if (reading_has_value(&row->clocks[ARCHIVE_ELAPSED]))
			fprintf(out, " elapsed=%.10Lg", row->clocks[ARCHIVE_ELAPSED].value);
	}
	for (size_t i = 0; i < outline->damaged_lines && i < ARCHIVE_DAMAGE_SHOWN; i++)
		fprintf(out, " !%zu", outline->damage[i].line);
	fclose(out);
	archive_close(archive);
	return text;
}

static void reads(const char *text, char mark, const char *expected)
{
	struct archive *archive;
	struct tally_error *error = open_text(text, strlen(text), mark, &archive);
	REQUIRE(!error, "%s, for:\n%s", error->cause, text);
	AUTO_FREE char *found = describe(archive);
	REQUIRE(text_equal(found, expected), "read: %s\nnot:  %s\nfrom:\n%s", found, expected,
		text);
}

static void refuses(const char *text, size_t length, const char *cause)
{
	struct archive *archive;
	struct tally_error *error = open_text(text, length ?: strlen(text), 0, &archive);
	REQUIRE(error, "no error for %.200s", text);
	assert_contains(error->cause, cause);
	tally_error_free(error);
}

#define READS_ALL(cases)                                                                           \
	for (size_t i = 0; i < COUNT_OF(cases); i++)                                               \
	reads((cases)[i][0], 0, (cases)[i][1])

#define HEADING " Performance counter stats for './a.out':\n\n"
#define CYCLES "     1,234,567      cycles\n"
#define FOOTER "\n       2.500000000 seconds time elapsed\n"

TEST(malformed_numbers_are_none)
{
	static const char *const texts[] = {
		"",	     "1,234,56",     "1,23,456,789", "1,234 567.5",
		"1,,234",    "1234,567,890", "0,123,456",    "1.2.3",
		"1,",	     "-5",	     "1e9",	     "9223372036854775808",
		"123,45,678"
	};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		REQUIRE(!number_read(texts[i]).marks, "%s is taken for a number", texts[i]);
	assert_true(number_read("9,223,372,036,854,775,807").with_point == INT64_MAX);
}

TEST(old_and_odd_layouts_are_read)
{
	static const char *const cases[][2] = {
		{ HEADING "   8008.478891      task-clock (msec)    # 0.9 CPUs\n",
		  "task-clock=8.008478891" },
		{ HEADING "   1,234 cycles    # 1.2 GHz   ( +-  0.43% ) [83.33%]\n",
		  "cycles=1234~83.33" },
		{ HEADING "   1234  cycles    # 1.2 M/sec  (scaled from 50.02%)\n",
		  "cycles=1234~50.02" },
		{ "1234,,cycles\n56,,instructions\n", "cycles=1234 instructions=56" },
		{ "   1,234.00      topdown-total-slots\n", "topdown-total-slots=1234" },
		{ "   12      mine\n   34      cycles\n", "mine=12 cycles=34" },
		{ "1.5,,task-clock\n2,,cycles\n", "task-clock=0.0015 cycles=2" },
		{ "\"  1.500000000\",1.234E+03,,cycles,8,5E+01,,\n", "@1.5 cycles=1234~50" },
		{ HEADING CYCLES "  # Table of individual measurements:\n  2.6 (+0.1) #\n" FOOTER,
		  "cycles=1234567 elapsed=2.5" },
		{ "1234,cycles\n56,instructions\n", "cycles=1234 instructions=56" },
		{ "12::cycles:u:800:50.00::\n", "cycles:u=12~50" },
		{ "12  page-faults 800 50.00 1.2 K/sec\n<not counted>  cycles 0 0.00  \n",
		  "page-faults=12~50 cycles=not-counted" },
		{ "12//cpu/event=1/u/800/100.00//\n", "cpu/event=1/u=12" },
		{ "\"1,234,567\",\"\",\"cpu/event=1,umask=2/\",800,50,,\n",
		  "cpu/event=1,umask=2/=1234567~50" },
		{ "1,5;12;;cycles;800;100;;\n", "@1.5 cycles=12" },
		{ "      12.50 Joules power/energy-pkg/\n   7      UNC_M_CAS_COUNT.RD "
		  "[uncore_imc_0]\n",
		  "power/energy-pkg/=12.5 UNC_M_CAS_COUNT.RD [uncore_imc_0]=7" },
		{ "2026-01-02T03:04:05.1234567Z    1,234      cycles\n", "cycles=1234" },
		{ "[\n  {\n    \"counter-value\": \"12.000000\",\n    \"event\": \"cycles\",\n    "
		  "\"pcnt-running\": 50\n  }\n]\n",
		  "cycles=12~50" },
		/* Mail has folded the line; the second percentage is of an event that perf hides.
		 */
		{ ">  12      cycles   #  0.14 Frontend_Bound\n> (50.02%)\n>  13      branches\n>  "
		  "   TopdownL1   # 1.5 % a\n>   # 2.5 % b  (10.00%)\n",
		  "cycles=12~50.02 branches=13" },
		{ "1000 instructions\n   10    0.5\n" HEADING CYCLES FOOTER "5 cycles\n",
		  "cycles=1234567 elapsed=2.5" },
	};
	READS_ALL(cases);
}

TEST(runs_and_intervals_are_told_apart)
{
	static const char *const cases[][2] = {
		{ HEADING CYCLES FOOTER HEADING "   5      branches\n",
		  "#1 cycles=1234567 elapsed=2.5 | #2 branches=5" },
		{ "# started on a\n1,,cycles,8,100.00,,\n# started on b\n2,,cycles,8,100.00,,\n",
		  "#1 cycles=1 | #2 cycles=2" },
		{ "# started on a\n 1.000000000,1,,cycles,8,100.00,,\n "
		  "1.500000000,2,,cycles,8,100.00,,\n summary,3,,cycles,8,100.00,,\n",
		  "@1 cycles=1 elapsed=1 | @1.5 cycles=2 elapsed=0.5 | cycles=3 elapsed=1.5" },
		/* In an excerpt, the first interval has no known start. */
		{ " 101.000000000  1  cycles\n12 files done\n 102.000000000  2  cycles\n",
		  "@101 cycles=1 | @102 cycles=2 elapsed=1" },
		{ "CPU0,1,,cycles,8,100.00,,\nCPU1,2,,cycles,8,100.00,,\nCPU0,2000000000,ns,"
		  "duration_time,8,100.00,,\nCPU1,<not counted>,ns,duration_time,0,100.00,,\n",
		  "CPU0: cycles=1 elapsed=2 | CPU1: cycles=2 elapsed=2" },
	};
	READS_ALL(cases);
}

TEST(a_mark_in_doubt_is_settled_by_the_file_or_the_user)
{
	static const char doubtful[] = "   1.234 Joules power/energy-pkg/\n";
	reads("   1.234      cycles\n", 0, "cycles=1234");
	reads("   1.234 Joules power/energy-pkg/\n   1.234.567      cycles\n", 0,
	      "power/energy-pkg/=1234 cycles=1234567");
	reads("   1.234 Joules power/energy-pkg/\n" FOOTER, 0,
	      "power/energy-pkg/=1.234 elapsed=2.5");
	reads(doubtful, '.', "power/energy-pkg/=1.234");
	reads(doubtful, ',', "power/energy-pkg/=1234");
	refuses(doubtful, 0, "line 1 of");
	refuses("   1.234 Joules power/energy-pkg/\n   1.234.567      cycles\n" FOOTER, 0,
		"1.234 may part thousands or decimals, and the file has both");
}

TEST(damage_is_never_skipped_silently)
{
	static const char *const lines[] = {
		"        12,00      branches\n",
		"     1,234,56      branches\n",
		"        12,34      branches\n",
		"     1,2O4,567      branches\n",
		"     l,234      branches\n",
		"     -5      branches\n",
		"     1,234\n",
		"   <not coun\n",
		"     1 2x4 567      branches\n",
		"  18,446,744,073,709,551,615      branches\n",
		"     1,234      branches   (5x.00%)\n",
		"     1,234      cpu/event=1\n",
		"     1,234      branches   (50.",
	};
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		char text[256];
		snprintf(text, sizeof(text), HEADING CYCLES "%s", lines[i]);
		reads(text, 0, "cycles=1234567 !4");
		reads(text + strlen(HEADING), 0, "cycles=1234567 !2");
	}
	static const char *const cases[][2] = {
		{ "#DIV/0!,,cycles,8,100.00,,\n2,,branches,8,100.00,,\n", "branches=2 !1" },
		{ "1.5,msek,task-clock,8,100.00,,\n2,,branches,8,100.00,,\n", "branches=2 !1" },
		{ "1x,,cycles,8,100.00,,\n2,,branches,8,100.00,,\n", "branches=2 !1" },
		{ "1,,cycles,8,100.00,,\n1.23E+11,,branches,8,100.00,,\n", "cycles=1 !2" },
		{ "1,,cycles,8,100.00,,\n,,branches,8,100.00,,\n", "cycles=1 !2" },
		{ "1,,cycles,8,100.00,,\n2,,branches\n3,,faults,8,100.00,,\n",
		  "cycles=1 faults=3 !2" },
		{ "# started on a\n 1.000000000  1  cycles\nworking 2.000000000  2  cycles\n",
		  "@1 cycles=1 elapsed=1 !3" },
		{ "   1      cycles  (50.00%)\n   2      branches   # 1.5 M/", "cycles=1~50 !2" },
		{ "event,value,status,coverage\ncycles,1,exact,1\nbranches,2x,exact,1\nfaults,3,"
		  "exa",
		  "cycles=1 !3 !4" },
	};
	READS_ALL(cases);
}

/* Wherever a file is cut within what its last count says, that is found out. */
TEST(every_cut_of_the_last_line_is_found)
{
	static const char *const cases[][3] = {
		{ "1,,cycles,8,50.00,,\n", "22,,branches,800,50.00", ",," },
		{ " 1.000000000;CPU0;1;;cycles;8;50,00;;\n ",
		  "1.000000000;CPU0;22;;branches;800;50,00", ";;" },
		{ HEADING "  1      cycles  (50.00%)\n  ",
		  "2,345      branches  # 1.5 M/sec  (50.00%", ")" },
		{ " 1.000000000  1  cycles\n ", "2.000000000  2,345  cycle", "s" },
		{ "{\"counter-value\" : \"1\", \"event\" : \"cycles\"}\n",
		  "{\"counter-value\" : \"2\", \"event\" : \"branches\", \"pcnt-running\" : 50.00",
		  "}" },
		{ "{\"schema\":1,\"counts\":[{\"event\":\"cycles\",\"value\":1,\"status\":"
		  "\"exact\",\"coverage\":1}]}\n",
		  "{\"schema\":1,\"counts\":[]", "}" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char text[512];
		size_t start = strlen(cases[i][0]), end = start + strlen(cases[i][1]);
		size_t whole = (size_t)snprintf(text, sizeof(text), "%s%s%s", cases[i][0],
						cases[i][1], cases[i][2]);
		for (size_t length = start + 1; length <= whole;
		     length = length == end ? whole : length + 1) {
			struct archive *archive;
			assert_succeeds(open_text(text, length, 0, &archive));
			REQUIRE(archive_outline(archive)->damaged_lines == (length < whole),
				"wrong about: %.*s", (int)length, text);
			archive_close(archive);
		}
	}
}

static void refuses_many(const char *format, size_t count, const char *cause)
{
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%.*s%zu%s", (int)strcspn(format, "*"), format, i,
			strchr(format, '*') + 1);
	fclose(out);
	refuses(text, length, cause);
}

TEST(hostile_files_are_refused)
{
	refuses("PERFILE2\x68\0\0\0\0\0\0\0", 16, "is not text");
	refuses("\xff\xfe\x00\xdc\x31\x00", 6, "is not text");
	refuses("\xff\xfe\x00\xd8\x31\x00", 6, "is not text");
	refuses("\n", 0, "has no counts");
	refuses("Counts for: true\n\n  73  faults  exact\n", 0, "is perftally's text");
	refuses("{\"schema\":2,\"counts\":[]}", 0, "does not have schema 1");
	refuses("   999999999999999999999999999999999999999999999999      cycles\n", 0,
		"malformed or too large");
	refuses("{\"schema\":1,\"counts\":[{\"event\":\"a\",\"value\":1e300,\"status\":\"exact\","
		"\"coverage\":1}]}",
		0, "no count that can be read");
	refuses_many("1,,a.*,8,100.00,,\n", ARCHIVE_EVENTS_MAX + 1,
		     "more than 16384 different events");
	refuses_many("1,,a.*,8,100.00,,\n", ARCHIVE_ROW_MAX + 1,
		     "more than 8192 counts of one place");

	AUTO_FREE char *large = malloc(IMPORT_LINE_MAX + 1);
	refuses(memset(large, '1', IMPORT_LINE_MAX + 1), IMPORT_LINE_MAX + 1, "longer than 32 MiB");
	static const char start[] = "{\"schema\":";
	memcpy(memset(large, '[', 1 << 20), start, sizeof(start) - 1);
	refuses(large, 1 << 20, "malformed");
}

/* The line is long, and its characters take ten bytes, so chunks end at each place in them. */
TEST(utf16_gives_every_character)
{
	static const char16_t wide[] = u"a\u00e9\u20ac\U0001f600";
	static const char narrow[] = "a\u00e9\u20ac\U0001f600";
	const size_t times = 40000, size = sizeof(narrow) - 1;
	for (int first = 0; first <= 8; first += 8) {
		FILE *file = tmpfile();
		for (size_t i = 0; i <= 5 * times; i++) {
			char16_t unit = i ? wide[(i - 1) % 5] : 0xfeff;
			putc(unit >> first & 0xff, file);
			putc(unit >> (8 - first) & 0xff, file);
		}
		fflush(file);
		char path[32];
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
		AUTO(lines_close) struct lines lines = { 0 };
		assert_succeeds(lines_open(&lines, path));
		assert_succeeds(lines_next(&lines));
		assert_int_equal(strlen(lines.text), times * size);
		for (size_t i = 0; i < times; i++)
			assert_memory_equal(lines.text + i * size, narrow, size);
		fclose(file);
	}
}

/* For the sanitizers: whatever becomes of a file, both readings of it agree. */
TEST(mangled_files_are_survived)
{
	static const char original[] =
		"# started on a\n" HEADING
		"S0-D0  2   1 234,50 msec task-clock  /a # 1,5 CPUs ( +- 1,00% ) (50,00%)\n" FOOTER
		" 1.000000000,a b-12,<not counted>,,cpu/a=1,b=2/,\"g\"\"\",1,35%,8,100,00,,\n"
		"{\"cpu\" : \"1\", \"counter-value\" : \"2,0\", \"event\" : \"a\\\"\", "
		"\"pcnt-running\" : 5,00}\n"
		"{\n\"schema\":1,\"counts\":[{\"event\":\"a\",\"tid\":1,\"value\":1,\"status\":"
		"\"exact\",\"coverage\":1}]\n}\n"
		"time,event,value,status,coverage\n\033[1m1,a,2,estimated,0.5\n";
	uint64_t seed = 62;
	for (int round = 0; round < 4000; round++) {
		char text[sizeof(original)];
		memcpy(text, original, sizeof(text));
		for (uint64_t changes = 1 + random_below(&seed, 12); changes--;) {
			size_t to = random_below(&seed, sizeof(text));
			text[to] = original[random_below(&seed, sizeof(text))];
		}
		struct archive *archive = NULL;
		tally_error_free(
			open_text(text, 1 + random_below(&seed, sizeof(text)), 0, &archive));
		size_t rows = 0;
		for (const struct archive_row *row; archive; rows++) {
			assert_succeeds(archive_next(archive, &row));
			if (!row)
				break;
		}
		assert_true(!archive || rows == archive_outline(archive)->rows);
		archive_close(archive);
	}
}

TEST(the_corpus_reads_to_the_right_counts)
{
	/* Each file's number of counts, and a passage of what it says. */
	static const struct {
		const char *file;
		size_t counts;
		const char *passage;
	} cases[] = {
		{ "de_DE.csv", 3,
		  "task-clock=0.0008 page-faults=81 cycles=unsupported elapsed=0.021082812" },
		{ "de_DE.jsonl", 3,
		  "task-clock=0.000791243 page-faults=82 cycles=unsupported elapsed=0.02107787" },
		{ "de_DE.txt", 3,
		  "task-clock=0.00099 page-faults=83 cycles=unsupported elapsed=0.021267774" },
		{ "en_IN.csv", 3,
		  "task-clock=0.00073 page-faults=82 cycles=unsupported elapsed=0.020996123" },
		{ "en_IN.jsonl", 3,
		  "task-clock=0.000739697 page-faults=83 cycles=unsupported elapsed=0.021013748" },
		{ "en_IN.txt", 3,
		  "task-clock=0.00103 page-faults=82 cycles=unsupported elapsed=0.02016685" },
		{ "fr_FR.csv", 3,
		  "task-clock=0.00078 page-faults=82 cycles=unsupported elapsed=0.021055873" },
		{ "fr_FR.jsonl", 3,
		  "task-clock=0.000794025 page-faults=84 cycles=unsupported elapsed=0.021078049" },
		{ "fr_FR.txt", 3,
		  "task-clock=0.00103 page-faults=83 cycles=unsupported elapsed=0.020194949" },
		{ "french-comma-clash-cgroup.csv", 1, "mesos_test: cycles=6376827291" },
		{ "french-interval-percpu.csv", 8,
		  "@0.250269 CPU7: OFFCORE_REQUESTS_OUTSTANDING.DEMAND_RFO=39118411 "
		  "elapsed=0.250269405" },
		{ "french-slash-separator.csv", 8,
		  "task-clock=0.00031 context-switches=0 cpu-migrations=0 page-faults=44 "
		  "cycles=788234 " },
		{ "hybrid-default.csv", 16,
		  "page-faults=73 cpu_core/cycles/=8632400 cpu_atom/cycles/=3359282 " },
		{ "hybrid-default.jsonl", 16,
		  "page-faults=73 cpu_core/cycles/=6404864 cpu_atom/cycles/=3011411 " },
		{ "interval-multiplexed.txt", 8,
		  "@123.101 cpu-clock=8.008478891 context-switches=4702 cpu-migrations=174 "
		  "page-faults=2012 cycles=5109360888~38.46 " },
		{ "repeat5-multiplexed-notsupported.txt", 13,
		  "instructions:u=87007752828~71.43 branches:u=6000880221~71.43 " },
		{ "spr-default.csv", 20, "cpu-clock=225.8512 context-switches=976 " },
		{ "unquoted-metric-multiplexed.jsonl", 4,
		  "cycles=1419380~10 stalled-cycles-frontend=141415" },
	};
	char pattern[4096];
	glob_t files;
	snprintf(pattern, sizeof(pattern), "%s/perfstat/formats/*",
		 getenv("PERFTALLY_CORPUS") ?: "");
	if (glob(pattern, 0, NULL, &files))
		skip();
	assert_int_equal(files.gl_pathc, COUNT_OF(cases));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct archive *archive;
		assert_contains(files.gl_pathv[i], cases[i].file);
		assert_succeeds(archive_open(files.gl_pathv[i], 0, &archive));
		AUTO_FREE char *found = describe(archive);
		assert_contains(found, cases[i].passage);
		size_t counts = 0;
		for (const char *sign = found + 3; (sign = strchr(sign, '=')); sign++)
			counts += !text_after(sign - strlen("sed"), "sed=");
		REQUIRE(counts == cases[i].counts && !strchr(found, '!'), "%s: %s", cases[i].file,
			found);
	}
	globfree(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(malformed_numbers_are_none),
		cmocka_unit_test(old_and_odd_layouts_are_read),
		cmocka_unit_test(runs_and_intervals_are_told_apart),
		cmocka_unit_test(a_mark_in_doubt_is_settled_by_the_file_or_the_user),
		cmocka_unit_test(damage_is_never_skipped_silently),
		cmocka_unit_test(every_cut_of_the_last_line_is_found),
		cmocka_unit_test(hostile_files_are_refused),
		cmocka_unit_test(utf16_gives_every_character),
		cmocka_unit_test(mangled_files_are_survived),
		cmocka_unit_test(the_corpus_reads_to_the_right_counts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
