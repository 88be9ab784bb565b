/* The event parser, on made-up machines. */
#include <linux/hw_breakpoint.h>

#include "base/stats/random.h"
#include "events/generic.h"
#include "fixture.h"
#include "unit.h"

static const struct event *one(const char *text)
{
	struct event_list *list = fixture_parse(text);
	REQUIRE(list->events.count == 1, "%s gave %zu events", text, list->events.count);
	return list->events.items;
}

static void assert_code(const struct event *event, size_t index, uint32_t type, uint64_t config)
{
	REQUIRE(index < event->codes.count, "%s has %zu codes", event->name, event->codes.count);
	const struct event_code *code = &event->codes.items[index];
	REQUIRE(code->type == type && code->config[0] == config, "%s is type %u, config %#llx",
		event->name, code->type, (unsigned long long)code->config[0]);
}

/* The attributes of an event with a single code. */
static struct perf_event_attr attr_of(const char *text)
{
	const struct event *event = one(text);
	REQUIRE(event->codes.count == 1, "%s has %zu codes", text, event->codes.count);
	return event_attr(event, event->codes.items);
}

/* @words are in the cause or the remedy. */
static void assert_refused(const char *text, const char *words)
{
	struct event_list *list;
	struct tally_error *error = fixture_try(text, &list);
	REQUIRE(error, "accepted %s", text);
	assert_int_equal(list->events.count, 0);
	assert_contains(arena_printf(&list->arena, "%s\n%s", error->cause, error->remedy ?: ""),
			words);
	tally_error_free(error);
}

TEST(generic_and_raw_names_in_any_case)
{
	static const struct {
		const char *name;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{ "CPU-Cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
		{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
		{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
		{ "cpu/instructions/", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
		{ "CS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
		{ "software/config=2/", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
		{ "l1-DCACHE-load-misses", PERF_TYPE_HW_CACHE, 0x10000 },
		{ "LLC-stores", PERF_TYPE_HW_CACHE, 0x102 },
		{ "dTLB-miss-prefetch", PERF_TYPE_HW_CACHE, 0x10203 },
		{ "R1A8", PERF_TYPE_RAW, 0x1a8 },
		{ "cpu/r1a8/", PERF_TYPE_RAW, 0x1a8 },
		{ "rffffffffffffffff", PERF_TYPE_RAW, UINT64_MAX },
	};
	fixture_use(SERVER);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct event *event = one(cases[i].name);
		assert_string_equal(event->name, cases[i].name);
		assert_code(event, 0, cases[i].type, cases[i].config);
	}
	assert_refused("iTLB-stores", "unknown event");
	assert_refused("r10000000000000000", "unknown event");
}

TEST(every_listed_cache_event_parses_back)
{
	fixture_use(SERVER);
	struct cache_event cache;
	unsigned count = 0;
	for (unsigned at = 0; cache_event_next(&at, &cache); count++)
		assert_code(one(cache.name), 0, PERF_TYPE_HW_CACHE, cache.config);
	assert_int_equal(count, 32);
}

TEST(only_what_was_asked_is_set)
{
	static const struct {
		const char *name;
		struct perf_event_attr attr;
	} cases[] = {
		{ "cycles", { 0 } },
		{ "cycles:ppp", { 0 } },
		{ "cycles:U", { .exclude_kernel = 1, .exclude_hv = 1 } },
		{ "{cycles}:k", { .exclude_user = 1, .exclude_hv = 1 } },
		{ "cycles:u:k", { .exclude_hv = 1 } },
		{ "cpu/cycles/uk", { .exclude_hv = 1 } },
		{ "cycles:h", { .exclude_user = 1, .exclude_kernel = 1 } },
		{ "cycles:H", { .exclude_guest = 1 } },
		{ "cycles:GI", { .exclude_host = 1, .exclude_idle = 1 } },
	};
	fixture_use(SERVER);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct perf_event_attr attr = attr_of(cases[i].name);
		assert_memory_equal(&attr, &cases[i].attr, sizeof(attr));
	}
}

TEST(groups_are_numbered_and_their_modifiers_show_in_names)
{
	static const struct {
		const char *name;
		unsigned group;
	} expected[] = { { "cycles:u", 1 },
			 { "r1:ku", 1 },
			 { "cpu/event=1,edge/u", 1 },
			 { "cs", 0 },
			 { "r2", 2 } };
	fixture_use(SERVER);
	struct event_list *list = fixture_parse(" {cycles, r1:k,cpu/event=1,edge/}:u ,cs,{r2}");
	assert_int_equal(list->events.count, COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_string_equal(list->events.items[i].name, expected[i].name);
		assert_int_equal(list->events.items[i].group, expected[i].group);
	}
}

TEST(terms_fill_their_bits_even_in_split_ranges)
{
	fixture_use(SERVER);
	assert_code(one("CPU/Event=0x1c2, umask = 3,edge/"), 0, PERF_TYPE_RAW, 0x1000403c2);
	assert_code(one("cpu/config=0xffff,umask=1,period=1000/"), 0, PERF_TYPE_RAW, 0x1ff);
	struct perf_event_attr attr = attr_of("cpu/ldlat=9,wide=0xffffffffffffffff/");
	assert_true(attr.config == 0 && attr.config1 == 9 && attr.config2 == UINT64_MAX);
	assert_string_equal(one("cpu/event=1,name='a,b/c'/u")->name, "a,b/c");

	assert_refused("cpu/event=0x1000/", "only 12 bits");
	assert_refused("cpu/event=-1/", "needs a number");
	assert_refused("cpu/umsak=1/", "did you mean umask?");
	assert_refused("cpu/future=1/", "cannot be used");
	assert_refused("cpu/broken/", "nonsense");
	assert_refused("cpu/name=/", "empty");
	assert_refused("cpu/mem-loads,cpu-cycles/", "one event");
	assert_refused("cpu/event=1,instructions/", "generic event");
	assert_refused("mseh/event=1/", "did you mean mesh?");
}

TEST(terms_amend_a_named_event_in_either_order)
{
	fixture_use(SERVER);
	assert_int_equal(attr_of("MEM-LOADS").config1, 3);
	assert_int_equal(attr_of("cpu/mem-loads,ldlat=30/").config1, 30);
	assert_int_equal(attr_of("cpu/ldlat=30,mem-loads/").config1, 30);
	assert_string_equal(one("cpu/cpu-cycles/")->meaning, "cycles");
	assert_null(one("cpu/cpu-cycles,cmask=1/")->meaning);
	assert_null(one("cpu/cmask=1,cpu-cycles/")->meaning);
}

TEST(every_term_that_is_left_open_must_be_given)
{
	fixture_use(SERVER);
	assert_int_equal(attr_of("mesh/node=1,flits,PORT=2/").config1, 0x201);
	assert_refused("flits", "needs a value");
	assert_refused("mesh/flits,node=1/", "value for 'port'");
	assert_refused("mesh/flits,port=1/", "value for 'node'");
}

TEST(uncore_instances_add_up_with_their_scale_and_unit)
{
	static const char *const names[] = { "imc/cas_count_read/", "uncore_imc/CAS_COUNT_READ/",
					     "uncore_imc_[0-9]*/cas_count_read/",
					     "cas_count_read" };
	fixture_use(SERVER);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct event *event = one(names[i]);
		assert_int_equal(event->codes.count, 3);
		assert_code(event, 2, TYPE_DEVICE + 2, 4);
		assert_true(event_is_system_wide(event) && !event->level);
		assert_near(event->scale, 0x1p-14, 0);
		assert_string_equal(event->unit, "MiB");
	}
	assert_int_equal(attr_of("uncore_imc_1/event=1/").type, TYPE_DEVICE + 1);
	assert_true(one("occupancy")->level);
	assert_refused("clockticks", "name the PMU");
	assert_refused("cas_count_read.scale", "unknown event");
}

TEST(an_intel_hybrid_has_a_code_for_each_kind_of_core)
{
	fixture_use(INTEL_HYBRID);
	const struct event *event = one("instructions");
	assert_code(event, 0, PERF_TYPE_HARDWARE, (uint64_t)TYPE_ATOM << 32 | 1);
	assert_code(event, 1, PERF_TYPE_HARDWARE, (uint64_t)PERF_TYPE_RAW << 32 | 1);
	assert_int_equal(cpus_count(&event->codes.items[0].pmu->cpus), 2);
	event = one("cpu/event=0x3c/");
	assert_code(event, 0, TYPE_ATOM, 0x3c);
	assert_code(event, 1, PERF_TYPE_RAW, 0x3c);
	assert_int_equal(attr_of("cpu_atom/cycles/").config, (uint64_t)TYPE_ATOM << 32);
	assert_false(one("cpu_atom/cycles/")->every_core);
	assert_int_equal(attr_of("slots").type, PERF_TYPE_RAW);
	assert_true(one("slots")->every_core);
}

TEST(an_arm_hybrid_has_codes_only_where_they_count)
{
	fixture_use(ARM_HYBRID);
	const struct event *event = one("cycles");
	assert_int_equal(event->codes.count, 2);
	assert_code(event, 0, TYPE_ARM, 0x11);
	assert_code(event, 1, TYPE_ARM_BIG, 0x11);
	assert_int_equal(attr_of("l1d_cache").type, TYPE_ARM_BIG);
	assert_int_equal(attr_of("r04").type, TYPE_ARM_BIG);
}

TEST(an_arm_code_that_sysfs_lacks_is_never_opened)
{
	static const char *const names[] = { "r1d", "BUS_CYCLES", "cpu/event=0x1d/",
					     "armv8_pmuv3/bus_cycles/" };
	fixture_use(ARM);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_int_equal(one(names[i])->codes.count, 0);
	assert_string_equal(one("r08")->meaning, "instructions");
	assert_false(one("r08")->codes.items[0].unconfirmed);
	assert_true(one("rc0")->codes.items[0].unconfirmed);
}

TEST(tracepoints_by_name_and_wildcard)
{
	fixture_use(NO_PMU);
	assert_code(one("IRQ:SoftIRQ_entry"), 0, PERF_TYPE_TRACEPOINT, 303);
	struct event_list *list = fixture_parse("s*:*:k");
	assert_int_equal(list->events.count, 2);
	assert_string_equal(list->events.items[1].name, "sched:sched_wakeup:k");
	assert_code(&list->events.items[1], 0, PERF_TYPE_TRACEPOINT, 302);
	assert_refused("sched:nothing*", "unknown tracepoint");
	assert_refused("shced:sched_switch", "did you mean sched:sched_switch?");
	assert_refused("sched_switch", "did you mean sched:sched_switch?");
}

TEST(breakpoints)
{
	fixture_use(NO_PMU);
	struct perf_event_attr attr = attr_of("mem:0x1000/8:w:u");
	assert_true(attr.type == PERF_TYPE_BREAKPOINT && attr.bp_addr == 0x1000 &&
		    attr.bp_len == 8 && attr.bp_type == HW_BREAKPOINT_W && attr.exclude_kernel);
	attr = attr_of("MEM:4096");
	assert_true(attr.bp_addr == 0x1000 && attr.bp_len == 4 && attr.bp_type == HW_BREAKPOINT_RW);
	assert_refused("mem:0x1000:wx", "breakpoint");
	assert_refused("mem:0x1000/9", "breakpoint");
}

TEST(libpfm_names_as_google_benchmark_takes_them)
{
	fixture_use(SERVER);
	assert_code(one("BRANCH-MISSES"), 0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
	assert_code(one("perf::PERF_COUNT_HW_INSTRUCTIONS"), 0, PERF_TYPE_HARDWARE, 1);
	assert_code(one("PERF_COUNT_HW_CACHE_L1D:READ:MISS"), 0, PERF_TYPE_HW_CACHE, 0x10000);
	assert_true(attr_of("perf::CYCLES:u=1:k=0").exclude_kernel);
}

TEST(libpfm_names_of_a_vendor)
{
#ifndef __x86_64__
	skip();
#endif
	fixture_use(SERVER);
	assert_code(one("skl::BR_MISP_RETIRED:CONDITIONAL"), 0, PERF_TYPE_RAW, 0x1c5);
	assert_code(one("skl::br_misp_retired.conditional:c=2"), 0, PERF_TYPE_RAW, 0x20001c5);
	assert_true(attr_of("skl::BR_MISP_RETIRED:CONDITIONAL:u").exclude_kernel);
	assert_refused("skl::BR_MISP_RETIRED:NO_SUCH_MASK", "libpfm refuses");
}

TEST(the_caret_is_under_the_fault)
{
	fixture_use(SERVER);
	assert_refused("cs,{cs", "\n    cs,{cs\n       ^\n");
	assert_refused("cpu/event=1,foo=2/", "\n    cpu/event=1,foo=2/\n                ^~~\n");
	assert_refused("cpu/mem-loads/zz", "\n                  ^~\n");
	assert_refused("task–clock", "\n    task???clock\n    ^~~~~~~~~~~~\n");
	assert_refused("cycles,cycles,cycles,cycles,cycles,,",
		       "\n    ...s,cycles,cycles,cycles,cycles,,\n                                 "
		       "    ^\n");
}

TEST(garbage_gives_events_or_a_caret)
{
	static const char *const pieces[] = {
		",",	  ",",	   "/",	     "/",     ":",    "{",	"}",
		"=",	  "'",	   " ",	     "*",     "?",    "[",	"-",
		"\xff",	  "%n",	   "u",	     "k",     "r",    "1",	"0x",
		"cpu",	  "cpu/",  "cs",     "mem:",  "imc/", "mesh/",	"flits",
		"event=", "name=", "config", "sched", "LLC",  "cycles", "mem-loads",
	};
	uint64_t random = 1;
	unsigned accepted = 0;
	for (enum fixture_machine machine = NO_PMU; machine <= ARM_HYBRID; machine++) {
		fixture_use(machine);
		for (int round = 0; round < 1000; round++) {
			char text[128], *end = text;
			for (size_t left = 1 + random_below(&random, 7); left; left--)
				end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);
			struct event_list *list;
			struct tally_error *error = fixture_try(text, &list);
			REQUIRE(error ? !list->events.count && strchr(error->cause, '^')
				      : list->events.count,
				"%s: %s", text, error ? error->cause : "no events");
			VEC_EACH(event, &list->events)
				assert_true(*event->name);
			accepted += !error;
			tally_error_free(error);
		}
	}
	assert_in_range(accepted, 50, 2500);
}

int main(void)
{
	/* Lets libpfm encode for CPUs other than this one. */
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_and_raw_names_in_any_case),
		cmocka_unit_test(every_listed_cache_event_parses_back),
		cmocka_unit_test(only_what_was_asked_is_set),
		cmocka_unit_test(groups_are_numbered_and_their_modifiers_show_in_names),
		cmocka_unit_test(terms_fill_their_bits_even_in_split_ranges),
		cmocka_unit_test(terms_amend_a_named_event_in_either_order),
		cmocka_unit_test(every_term_that_is_left_open_must_be_given),
		cmocka_unit_test(uncore_instances_add_up_with_their_scale_and_unit),
		cmocka_unit_test(an_intel_hybrid_has_a_code_for_each_kind_of_core),
		cmocka_unit_test(an_arm_hybrid_has_codes_only_where_they_count),
		cmocka_unit_test(an_arm_code_that_sysfs_lacks_is_never_opened),
		cmocka_unit_test(tracepoints_by_name_and_wildcard),
		cmocka_unit_test(breakpoints),
		cmocka_unit_test(libpfm_names_as_google_benchmark_takes_them),
		cmocka_unit_test(libpfm_names_of_a_vendor),
		cmocka_unit_test(the_caret_is_under_the_fault),
		cmocka_unit_test(garbage_gives_events_or_a_caret),
	};
	return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
