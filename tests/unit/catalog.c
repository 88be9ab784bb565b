/* Identifiers, the readers of vendors' formats, and the file. */
#include "events/catalog/file.h"

#include <regex.h>
#include <stdio.h>

#include "base/stats/random.h"
#include "base/text.h"
#include "events/catalog/source.h"
#include "host/files.h"
#include "host/machine/cpu.h"
#include "unit.h"

#define CPU "GenuineIntel-6-1"

static char folder[] = "/tmp/perftally-catalog.XXXXXX", input[64], compiled[64];
static struct catalog catalog;

static void write_file(const char *path, const char *bytes, size_t size)
{
	FILE *file = fopen(path, "we");
	REQUIRE(file && fwrite(bytes, 1, size, file) == size && !fclose(file), "cannot write");
}

static const struct catalog_model *match(const char *imports, const char *id)
{
	const struct catalog_model *model;
	catalog_close(&catalog);
	assert_succeeds(catalog_open_with(&catalog, imports));
	assert_succeeds(catalog_match(&catalog, id, &model));
	REQUIRE(model, "nothing matches %s", id);
	return model;
}

static void compile(struct source source)
{
	AUTO(collection_free) struct collection collection = { 0 };
	assert_succeeds(source_read(&source, &collection));
	assert_succeeds(collection_write(&collection, compiled));
}

/* @json has ' for ". */
static const struct catalog_model *model_of(const char *json)
{
	AUTO_FREE char *text = strdup(json);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	write_file(input, text, strlen(text));
	compile((struct source){ input, CPU });
	return match(compiled, CPU);
}

static struct vendor_event event_named(const struct catalog_model *model, const char *name)
{
	size_t first;
	REQUIRE(model_find_event(model, name, &first), "no event %s", name);
	return model_event(model, first);
}

static struct metric metric_named(const struct catalog_model *model, const char *name)
{
	size_t i = 0;
	while (i < model->metric_count && !text_equal(model_metric(model, i).name, name))
		i++;
	REQUIRE(i < model->metric_count, "no metric %s", name);
	return model_metric(model, i);
}

TEST(identifiers_are_taken_as_people_type_them)
{
	static const char *const cases[][2] = {
		{ "genuineintel-06-06a", "GenuineIntel-6-6A" },
		{ "AuthenticAMD-0x19-0x11-1", "AuthenticAMD-25-11-1" },
		{ "410fd4f0", "0x00000000410fd4f0" },
		{ "0X410FD4F0", "0x00000000410fd4f0" },
		{ "icelake" },
		{ "GenuineIntel-6" },
		{ "GenuineIntel-6-6A-" },
		{ "GenuineIntel-6-6A-6-6" },
		{ "0xd4f" },
		{ "0x1410fd4f0" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cpu_id id;
		struct tally_error *error = cpu_id_parse(cases[i][0], &id);
		assert_string_equal(error ? "" : id.text, cases[i][1] ?: "");
		tally_error_free(error);
	}
	assert_true(cpu_id_matches("GenuineIntel-6-6[AC]", "GenuineIntel-6-6A-6"));
	assert_false(cpu_id_matches("GenuineIntel-6-6", "GenuineIntel-6-6A-6"));
	assert_false(cpu_id_matches("GenuineIntel-6-55-[01234]", "GenuineIntel-6-55-7"));
	assert_true(cpu_id_matches("0x410fd493", "0x00000000411fd490"));
	assert_false(cpu_id_matches("0x410fd493", "0x00000000410fd492"));
	assert_false(cpu_id_matches("0x410fd490", "0x00000000410fd4f0"));
}

TEST(patterns_match_as_the_c_library_has_them)
{
	static const char *const pieces[] = { "A", "1", "G", ".", "[A-F]", "[^1]", "[[:xdigit:]]",
					      "(", ")", "|", "*", "+",	   "?",	   "(1|AG)" };
	uint64_t seed = 1;
	unsigned matches = 0;
	for (int round = 0; round < 5000; round++) {
		char pattern[128] = "", anchored[136], text[8] = "", *end = pattern;
		for (uint64_t n = 1 + random_below(&seed, 6); n--;)
			end = stpcpy(end, pieces[random_below(&seed, COUNT_OF(pieces))]);
		for (uint64_t n = 1 + random_below(&seed, 3); n--;)
			text[n] = "A1G"[random_below(&seed, 3)];
		if (!cpu_pattern_is_valid(pattern))
			continue;
		regex_t regex;
		snprintf(anchored, sizeof(anchored), "^(%s)$", pattern);
		assert_int_equal(regcomp(&regex, anchored, REG_EXTENDED | REG_NOSUB), 0);
		bool expected = regexec(&regex, text, 0, NULL, 0) == 0;
		regfree(&regex);
		REQUIRE(cpu_id_matches(pattern, text) == expected, "%s on %s", pattern, text);
		matches += expected;
	}
	assert_true(matches > 100);
}

TEST(events_get_the_terms_of_their_pmus)
{
	static const struct {
		const char *members, *pmu, *terms;
		uint64_t counters;
	} cases[] = {
		{ "'EventCode': '0xB7, 0xBB', 'UMask': '0x01', 'MSRIndex': '0x1a6,0x1a7', "
		  "'MSRValue': '0x3F803C0001', 'Counter': '0,1,3'",
		  "", "event=0xb7,umask=0x1,offcore_rsp=0x3f803c0001", 0xb },
		{ "'EventCode': '0xD6', 'UMask': '0x1', 'MSRIndex': '0x3E0,0x3E1,0x3E2,0x3E3', "
		  "'MSRValue': '0x7'",
		  "", "event=0xd6,umask=0x1,offmodule_rsp=0x7" },
		{ "'EventCode': 14, 'CounterMask': '10', 'Invert': '1', 'EdgeDetect': '0', "
		  "'UMask': '0x02', 'UMaskExt': '0x01', 'Unit': 'cpu_atom'",
		  "cpu_atom", "event=0xe,umask=0x102,cmask=10,inv=1" },
		{ "'EventName': 'INST_RETIRED.ANY', 'EventCode': '0xA', 'Counter': 'Fixed counter "
		  "1'",
		  "", "event=0xc0" },
		{ "'EventName': 'CPU_CLK_UNHALTED.THREAD_ANY', 'UMask': '2', 'AnyThread': '1', "
		  "'SampleAfterValue': '9'",
		  "", "event=0x3c,any=1" },
		{ "'UMask': '0x1', 'Counter': 'Fixed counter 0'", "", "event=0x0,umask=0x1",
		  1ULL << 32 },
		{ "'UMask': '0x3', 'Counter': 'Fixed counter 3'", "", "event=0x0,umask=0x3",
		  1ULL << 34 },
		{ "'UMask': '0x6', 'Counter': '37'", "", "event=0x9c,umask=0x1" },
		{ "'Unit': 'QPI LL', 'EventCode': '0x2', 'ExtSel': '1', 'CounterMask': '1'",
		  "uncore_qpi", "event=0x102,thresh=1" },
		{ "'Unit': 'iMC', 'EventCode': '0x00', 'UMask': '0x01', 'Counter': 'FIXED'",
		  "uncore_imc", "event=0xff", 1ULL << 32 },
		{ "'Unit': 'CHA', 'EventCode': '0x35', 'Filter': 'Filter1', 'FILTER_VALUE': "
		  "'0x433'",
		  "uncore_cha", "event=0x35,config1=0x43300000000" },
		{ "'Unit': 'CBO', 'EventCode': '0x35', 'Filter': 'filter_opc=0x182'", "uncore_cbox",
		  "event=0x35,filter_opc=0x182" },
		{ "'Unit': 'UMCPMC', 'EventCode': '0x0a', 'RdWrMask': '0x2'", "amd_umc",
		  "event=0xa,rdwrmask=0x2" },
		{ "'Unit': 'arm_cmn', 'EventidCode': '0x1', 'NodeType': '0x5'", "arm_cmn",
		  "eventid=0x1,type=0x5" },
		{ "'Unit': 'hisi_sccl,l3c', 'ConfigCode': '0x00'", "hisi_sccl,l3c", "config=0x0" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char json[512];
		snprintf(json, sizeof(json), "[{'EventName': 'E', %s}]", cases[i].members);
		struct vendor_event event = model_event(model_of(json), 0);
		assert_string_equal(event.terms, cases[i].terms);
		assert_string_equal(event.pmu ?: "", cases[i].pmu);
		assert_int_equal(event.counters, cases[i].counters);
	}
}

TEST(intels_own_metrics_are_put_in_perfs_language)
{
	const struct catalog_model *model = model_of(
		"{'Metrics': [{'MetricName': 'Top', 'LegacyName': 'T(%)', 'Category': 'TMA', "
		"'Level': 1, 'UnitOfMeasure': 'percent', 'Formula': '100 * ( a / aa if s else b "
		")', "
		"'Events': [{'Name': 'PERF_METRICS.RETIRING', 'Alias': 'a'}, "
		"{'Name': 'X.Y:c1:e1:SUP', 'Alias': 'aa'}], 'LocateWith': '#NA', "
		"'Constants': [{'Name': 'HYPERTHREADING_ON', 'Alias': 's'}, "
		"{'Name': 'SYSTEM_TSC_FREQ', 'Alias': 'b'}]},"
		"{'MetricName': 'Below', 'Category': 'TMA', 'Level': 2, 'UnitOfMeasure': "
		"'percent', "
		"'Formula': '100 * ( 1 ) - ( 2 )', 'LocateWith': 'X.Y_PS; X.Z', 'Threshold': "
		"{'Formula': "
		"'a > = 5 && a < 9', 'ThresholdMetrics': [{'Alias': 'a', 'Value': 'T(%)'}]}},"
		"{'MetricName': 'rate', 'Formula': 'SYSTEM_TSC_FREQ / DURATIONTIMEINSECONDS'},"
		"{'MetricName': 'odd', 'Formula': 'a', 'Events': [{'Name': 'X:new', 'Alias': "
		"'a'}]}]}");
	struct metric top = metric_named(model, "tma_top"),
		      below = metric_named(model, "tma_below");
	assert_int_equal(model->metric_count, 3);
	assert_string_equal(
		top.formula,
		"( topdown\\-retiring / cpu@X.Y\\,cmask\\=1\\,edge\\=1@k if #SMT_on else TSC )");
	assert_near(top.scale, 100, 0);
	assert_null(top.sample_events);
	assert_string_equal(below.formula, "(100 * ( 1 ) - ( 2 )) / 100");
	assert_string_equal(below.threshold, "(100 * tma_top) >= 5 & (100 * tma_top) < 9");
	assert_string_equal(below.parent, "tma_top");
	assert_string_equal(below.sample_events, "X.Y;X.Z");
	assert_string_equal(metric_named(model, "rate").formula,
			    "#SYSTEM_TSC_FREQ / duration_time");
}

TEST(arms_methodology_is_a_tree)
{
	const struct catalog_model *model = model_of(
		"{'product_configuration': {'product_name': 'Core', 'implementer': '0x41', "
		"'part_num': '0xfff'}, 'events': {'A': {'code': '0x8011'}}, "
		"'metrics': {'top': {'formula': 'A', 'units': 'percent of slots'}, "
		"'mid': {'formula': 'A'}, 'low': {'formula': 'A'}, 'mpki': {'formula': 'A'}}, "
		"'groups': {'metrics': {'Misses': {'metrics': ['mpki']}}}, "
		"'methodologies': {'topdown_methodology': {'decision_tree': {'root_nodes': "
		"['top'], "
		"'metrics': [{'name': 'mid', 'next_items': ['low', 'top', 'Misses']}, "
		"{'name': 'top', 'next_items': ['mid'], 'sample_events': ['A', 'B']}]}}}}");
	assert_string_equal(event_named(model, "a").terms, "event=0x8011");
	assert_int_equal(metric_named(model, "top").level, 1);
	assert_string_equal(metric_named(model, "top").unit, "%");
	assert_string_equal(metric_named(model, "top").sample_events, "A;B");
	assert_int_equal(metric_named(model, "low").level, 3);
	assert_string_equal(metric_named(model, "low").parent, "mid");
	assert_contains(metric_named(model, "mid").description, "-M Misses");
	assert_int_equal(metric_named(model, "mpki").level, 0);
	assert_string_equal(metric_named(model, "mpki").groups, "Misses");
}

/* All that a count or a metric's value depends on; or NULL, if the file is refused. */
static char *essence(struct arena *arena)
{
	const struct catalog_model *model = NULL;
	catalog_close(&catalog);
	struct tally_error *error =
		catalog_open_with(&catalog, compiled) ?: catalog_match(&catalog, CPU, &model);
	char *text = error ? NULL : arena_copy(arena, "");
	tally_error_free(error);
	for (size_t i = 0; text && model && i < model->event_count; i++) {
		struct vendor_event event = model_event(model, i);
		text = arena_printf(arena, "%s %s %s %g %zu", text, event.name, event.terms,
				    event.scale, (size_t)event.counters);
		assert_non_null(arena_copy(arena, event.brief ?: ""));
	}
	for (size_t i = 0; text && model && i < model->metric_count; i++) {
		struct metric metric = model_metric(model, i);
		text = arena_printf(arena, "%s %s %s %u", text, metric.name, metric.formula,
				    metric.level);
	}
	return text;
}

static char *small_catalog(struct arena *arena, size_t *size)
{
	model_of("[{'EventName': 'E', 'EventCode': '0x12', 'BriefDescription': 'words'}, "
		 "{'MetricName': 'm', 'MetricExpr': 'E / 2'}]");
	return host_read_all(NULL, arena, size, "%s", compiled);
}

TEST(damage_is_refused_or_changes_only_descriptions)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size, refused = 0;
	char *bytes = small_catalog(&arena, &size), *whole = essence(&arena);
	assert_contains(whole, "event=0x12");
	for (size_t at = 0; at < size; at++) {
		bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
		write_file(compiled, bytes, size);
		const char *now = essence(&arena);
		REQUIRE(!now || text_equal(now, whole), "byte %zu gives %s", at, now);
		refused += !now;
		bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
		write_file(compiled, bytes, at);
		assert_null(essence(&arena));
	}
	assert_true(size - refused <= 8);
}

static void seal(char *bytes, size_t size, struct section *section)
{
	if ((size_t)section->offset + section->size <= size && section->offset % 8 == 0)
		section->checksum = section_checksum(bytes + section->offset, section->size);
}

TEST(offsets_are_checked_even_where_the_checksums_are_right)
{
	static const uint32_t values[] = { 0, 1, 8, 4096, 1 << 26, UINT32_MAX - 7, UINT32_MAX };
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size, accepted = 0;
	const char *whole = small_catalog(&arena, &size);
	char *bytes = arena_array(&arena, size, 1);
	struct stored_header *header = (void *)bytes;
	struct stored_table *table =
		(void *)(bytes + sizeof(*header) + sizeof(struct stored_index));
	for (size_t at = 0; at < size; at += sizeof(*values)) {
		for (size_t i = 0; i < COUNT_OF(values); i++) {
			memcpy(bytes, whole, size);
			memcpy(bytes + at, &values[i], sizeof(*values));
			seal(bytes, size, &table->section);
			seal(bytes, size, &header->index);
			write_file(compiled, bytes, size);
			accepted += essence(&arena) != NULL;
		}
	}
	assert_true(accepted > size / 2);
}

/* What users have imported must go on being read: a change here needs a new CATALOG_VERSION. */
TEST(the_format_is_as_it_was)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct vendor_event event = { "E", "p", "event=1", "b", "d",  "t",   "e",
				      "c", "u", 2,	   3,	true, false, true };
	struct metric metric = { "m", "p", "E", "m > 1",	 "g", "b", "d", "E", "%",
				 4,   2,   "n", UNGROUP_WITH_SMT };
	struct collected table = { "name", "/source", CPU, { &event, 1 }, { &metric, 1 } },
			 *tables = &table;
	struct collected_row row = { CPU, &table };
	size_t size;
	assert_succeeds(collection_write(
		&(struct collection){ .tables = { &tables, 1 }, .rows = { &row, 1 } }, compiled));
	const char *bytes = host_read_all(NULL, &arena, &size, "%s", compiled);
	assert_int_equal(section_checksum(bytes, size), 0x85c23052dcba2499);
}

static const char *built;

static const struct catalog_model *built_model(const char *id)
{
	if (!built || access(built, R_OK))
		skip();
	return match(built, id);
}

TEST(the_linux_tree_gives_each_vendors_tree)
{
	static const struct {
		const char *id, *name, *node, *parent;
		unsigned level;
	} cases[] = {
		{ "GenuineIntel-6-6A-6", "icelakex", "tma_port_0", "tma_alu_op_utilization", 6 },
		{ "GenuineIntel-6-55-4", "skylakex", "tma_l1_bound", "tma_memory_bound", 3 },
		{ "GenuineIntel-6-55-B", "cascadelakex", "tma_info_thread_slots", "", 0 },
		{ "AuthenticAMD-25-21-0", "amdzen3", "ic_fetch_miss_ratio", "", 0 },
		{ "AuthenticAMD-25-11-1", "amdzen4", "retiring_microcode", "retiring", 2 },
		{ "0x411fd401", "neoverse-v1", "retiring", "", 1 },
		{ "0x480fd010", "hip08", "nuke_flush", "machine_clears", 3 },
		{ "0xc00fac30", "ampereone", "stall_rob_id_rate", "backend_core", 3 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct catalog_model *model = built_model(cases[i].id);
		struct metric node = metric_named(model, cases[i].node);
		assert_string_equal(model->name, cases[i].name);
		assert_int_equal(node.level, cases[i].level);
		assert_string_equal(node.parent ?: "", cases[i].parent);
		assert_true(!node.level || text_equal(node.unit, "%"));
	}
	assert_string_equal(
		metric_named(built_model("GenuineIntel-6-6A"), "tma_icache_misses").sample_events,
		"FRONTEND_RETIRED.L2_MISS;FRONTEND_RETIRED.L1I_MISS");
	const struct catalog_model *ampere = built_model("0xc00fac30");
	assert_string_equal(event_named(ampere, "stall_frontend").terms, "event=0x23");
	assert_contains(event_named(ampere, "stall_frontend").errata, "AC03_CPU_29");
	assert_contains(event_named(ampere, "hnf_cache_miss").compatible, "43c");
	size_t first;
	assert_int_equal(
		model_find_event(built_model("GenuineIntel-6-97"), "inst_retired.any", &first), 2);
}

/* The generations are those that Linux's arch/x86/kernel/cpu/amd.c gives these models. */
TEST(each_cpu_gets_its_own_generations_table_or_none)
{
	static const struct {
		const char *id, *name;
	} cases[] = {
		{ "GenuineIntel-6-C5-2", "arrowlake" },	    { "GenuineIntel-6-BD-1", "lunarlake" },
		{ "GenuineIntel-6-AD-1", "graniterapids" }, { "AuthenticAMD-23-50-0", "amdzen1" },
		{ "AuthenticAMD-23-71-0", "amdzen2" },	    { "AuthenticAMD-25-30-1", "amdzen3" },
		{ "AuthenticAMD-25-A0-2", "amdzen4" },	    { "AuthenticAMD-26-44-0", "amdzen5" },
		{ "AuthenticAMD-26-D0-0", "amdzen5" },	    { "AuthenticAMD-26-50-0", "amdzen6" },
		{ "AuthenticAMD-26-D8-0", "amdzen6" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(built_model(cases[i].id)->name, cases[i].name);
	const struct catalog_model *model;
	assert_succeeds(catalog_match(&catalog, "AuthenticAMD-25-F0-0", &model));
	assert_null(model);
}

TEST(retire_latencies_are_kept_beside_the_flags)
{
	const struct catalog_model *model = model_of(
		"[{'EventName': 'A', 'EventCode': '1', 'PEBS': '1', 'RetirementLatencyMean': "
		"430.22}, {'EventName': 'B', 'EventCode': '2', 'PEBS': '1'}]");
	struct vendor_event with = event_named(model, "A");
	assert_near(with.retire_latency, 430.22, 1e-9);
	assert_true(with.precise && !with.deprecated && !with.taken_alone && !with.per_package);
	assert_near(event_named(model, "B").retire_latency, 0, 0);
}

TEST(intels_files_agree_with_the_linux_tree)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *corpus = getenv("PERFTALLY_CORPUS");
	if (!corpus)
		skip();
	const struct catalog_model *linux_tree = built_model("GenuineIntel-6-6A");
	AUTO(catalog_close) struct catalog kept = catalog;
	catalog = (struct catalog){ 0 };
	compile((struct source){ arena_printf(&arena, "%s/vendor/intel", corpus) });
	const struct catalog_model *intel = match(compiled, "GenuineIntel-6-6A");
	size_t compared = 0, first;
	for (size_t i = 0; i < intel->event_count; i++) {
		struct vendor_event event = model_event(intel, i);
		if (!model_find_event(linux_tree, event.name, &first))
			continue;
		assert_string_equal(event.terms, model_event(linux_tree, first).terms);
		assert_int_equal(event.counters, model_event(linux_tree, first).counters);
		assert_int_equal(event.taken_alone, model_event(linux_tree, first).taken_alone);
		compared++;
	}
	assert_true(compared > 350);
	for (size_t i = 0; i < intel->metric_count; i++) {
		struct metric metric = model_metric(intel, i);
		if (metric.level > 1)
			assert_int_equal(metric_named(intel, metric.parent).level,
					 metric.level - 1);
	}
	assert_string_equal(metric_named(intel, "tma_mem_latency").parent, "tma_l3_miss_bound");
}

static int set_up(void **state)
{
	(void)state;
	const char *path = getenv("PERFTALLY_CATALOG");
	built = path ? strdup(path) : NULL;
	if (!mkdtemp(folder))
		return -1;
	snprintf(input, sizeof(input), "%s/input.json", folder);
	snprintf(compiled, sizeof(compiled), "%s/compiled", folder);
	return setenv("PERFTALLY_CATALOG", "", 1);
}

static int tear_down(void **state)
{
	(void)state;
	catalog_close(&catalog);
	free((char *)built);
	unlink(input);
	unlink(compiled);
	return rmdir(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(identifiers_are_taken_as_people_type_them),
		cmocka_unit_test(patterns_match_as_the_c_library_has_them),
		cmocka_unit_test(events_get_the_terms_of_their_pmus),
		cmocka_unit_test(intels_own_metrics_are_put_in_perfs_language),
		cmocka_unit_test(arms_methodology_is_a_tree),
		cmocka_unit_test(damage_is_refused_or_changes_only_descriptions),
		cmocka_unit_test(offsets_are_checked_even_where_the_checksums_are_right),
		cmocka_unit_test(the_format_is_as_it_was),
		cmocka_unit_test(the_linux_tree_gives_each_vendors_tree),
		cmocka_unit_test(each_cpu_gets_its_own_generations_table_or_none),
		cmocka_unit_test(retire_latencies_are_kept_beside_the_flags),
		cmocka_unit_test(intels_files_agree_with_the_linux_tree),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
