/* Capacities and confirmed plans, on the simulated machines. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/stats/random.h"
#include "count/counters/arrange.h"
#include "count/counters/survey.h"
#include "host/sched.h"
#include "sim.h"

/* Fixed counters are bits from 0 here. */
struct expectation {
	const char *model, *scenario, *pmu;
	int cpu;
	struct counter_stock total, free, pinnable;
};

static const struct expectation expectations[] = {
	{ "skylake", "", "cpu", 0, { 4, 7 }, { 4, 7 }, { 4, 7 } },
	{ "skylake-nosmt", "", "cpu", 0, { 8, 7 }, { 8, 7 }, { 8, 7 } },
	{ "skylake", "watchdog", "cpu", 1, { 4, 7 }, { 4, 5 }, { 4, 5 } },
	{ "skylake", "watchdog; hold event=0x3c", "cpu", 1, { 4, 7 }, { 3, 5 }, { 4, 5 } },
	{ "skylake", "hold count=9", "cpu", 0, { 4, 7 }, { 0, 7 }, { 4, 7 } },
	{ "icelake", "hold pinned; hold count=2", "cpu", 5, { 8, 15 }, { 5, 15 }, { 7, 15 } },
	{ "icelake", "hold pinned cpu=4", "cpu", 5, { 8, 15 }, { 8, 15 }, { 8, 15 } },
	{ "icelake", "hold event=0x0400", "cpu", 0, { 8, 15 }, { 8, 7 }, { 8, 15 } },
	{ "icelake", "", "uncore_imc_0", 2, { 4, 1 }, { 4, 1 }, { 4, 1 } },
	{ "icelake",
	  "hold pmu=uncore_imc_1 count=3",
	  "uncore_imc_1",
	  0,
	  { 4, 1 },
	  { 1, 1 },
	  { 4, 1 } },
	{ "alderlake", "watchdog", "cpu_core", 2, { 8, 15 }, { 8, 13 }, { 8, 13 } },
	{ "alderlake", "watchdog", "cpu_atom", 6, { 6, 7 }, { 6, 5 }, { 6, 5 } },
	{ "zen4", "watchdog", "cpu", 0, { 6, 0 }, { 5, 0 }, { 5, 0 } },
	{ "zen4", "hold event=0x03", "cpu", 0, { 6, 0 }, { 4, 0 }, { 6, 0 } },
	{ "apple", "", "apple_icestorm_pmu", 0, { 8, 3 }, { 8, 3 }, { 8, 3 } },
	{ "apple",
	  "hold pinned count=2 event=0x8c",
	  "apple_firestorm_pmu",
	  2,
	  { 8, 3 },
	  { 7, 1 },
	  { 7, 1 } },
	{ "biglittle", "user; hold count=2", "armv8_cortex_a76", 3, { 6, 1 }, { 4, 1 }, { 6, 1 } },
	{ "biglittle", "watchdog", "armv8_cortex_a55", 0, { 6, 1 }, { 6, 0 }, { 6, 0 } },
};

static void compare(const struct expectation *expected, const char *which,
		    struct counter_stock found, struct counter_stock wanted)
{
	if (found.general != wanted.general || found.fixed != wanted.fixed * FIXED_COUNTER(0))
		fail_msg("%s of %s with '%s': %s is %u general and %#llx fixed", expected->pmu,
			 expected->model, expected->scenario, which, found.general,
			 (unsigned long long)(found.fixed / FIXED_COUNTER(0)));
}

static void capacities_are_measured(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(expectations); i++) {
		const struct expectation *expected = &expectations[i];
		sim_start(expected->model, expected->scenario);
		AUTO(machine_free) struct machine machine = { 0 };
		struct cpu_model model = cpu_model_read(NULL);
		struct tour tour = { 0 };
		struct pmu *pmu;
		assert_null(machine_pmu(&machine, expected->pmu, &pmu));
		struct site site = pmu->core ? tour_visit(&tour, expected->cpu)
					     : (struct site){ .pid = -1, .cpu = expected->cpu };
		/* The second time, holders that the first has displaced must be back. */
		for (int round = 0; round < 1 + pmu->core; round++) {
			struct capacity capacity = { 0 };
			assert_null(capacity_measure(&machine, &model, pmu, site, true, &capacity));
			compare(expected, "total", capacity.total, expected->total);
			compare(expected, "free", capacity.free, expected->free);
			compare(expected, "pinnable", capacity.pinnable, expected->pinnable);
		}
		assert_int_equal(sim_stop(), 0);
	}
}

static void a_trial_whose_group_cannot_be_started_is_an_error(void **state)
{
	(void)state;
	sim_start("zen4", "fail call=switch errno=EIO count=99");
	AUTO(machine_free) struct machine machine = { 0 };
	AUTO(event_list_free) struct event_list events = { 0 };
	assert_null(event_list_parse(&events, &machine, "cycles"));
	struct member member = { events.events.items, *events.events.items->codes.items };
	enum trial_result result;
	struct tally_error *error = trial_run(&member, 1, SITE_SELF, false, &result);
	assert_true(error && error->system_error == EIO);
	tally_error_free(error);
	assert_int_equal(sim_stop(), 0);
}

struct pool {
	const char *model;
	const char *events, *holders; /* between spaces; between semicolons */
};

#define COMMON_EVENTS "cycles instructions branches branch-misses r019c r029c r039c r049c:u "
#define COMMON_HOLDERS "watchdog;hold;hold pinned;hold count=2 cpu=1;hold pinned count=2 cpu=3;"
#define INTEL_EVENTS                                                                               \
	COMMON_EVENTS "ref-cycles r01d1 r02d1 r0148 r01c0 LLC-loads LLC-stores LLC-load-misses "
#define INTEL_HOLDERS COMMON_HOLDERS "hold pinned event=0x01d1;hold pinned event=0xc0;"
#define METRICS "slots topdown-retiring topdown-fe-bound topdown-be-bound:u "

static const struct pool pools[] = {
	{ "skylake", INTEL_EVENTS, INTEL_HOLDERS "hold pinned event=0x01b7 extra=9" },
	{ "icelake", INTEL_EVENTS METRICS,
	  INTEL_HOLDERS "hold event=0x01b7 extra=9;hold event=0x0400" },
	{ "alderlake", INTEL_EVENTS METRICS "r04a4 cpu_atom/r71/ cpu_core/r01ce/", INTEL_HOLDERS },
	{ "zen4", COMMON_EVENTS "r0103 r0203", COMMON_HOLDERS "hold pinned event=3" },
	{ "apple",
	  "cycles instructions instructions:u branches branch-misses r1 rf5 rf8 ra0 ra1 ra2",
	  COMMON_HOLDERS "hold pinned event=0x8c" },
	{ "biglittle", COMMON_EVENTS "cpu/r12,long/ remote_access", COMMON_HOLDERS },
};

static const char *pick(struct arena *arena, uint64_t *random, const char *list, char separator)
{
	const char *chosen = list;
	uint64_t seen = 1;
	for (const char *at = list; *at; at++)
		if (*at == separator && at[1] && random_below(random, ++seen) == 0)
			chosen = at + 1;
	return arena_copy_n(arena, chosen, (size_t)(strchrnul(chosen, separator) - chosen));
}

static bool counts_for_user(const struct plan *plan, const struct group *group)
{
	for (size_t i = group->first; i < group->first + group->count; i++)
		if (plan->members.items[i].role == ROLE_ASKED)
			return true;
	return false;
}

/* Opens the groups of a pass as they are, where a trial makes one group of them all. */
static bool pass_runs(const struct plan *plan, int pass, int cpu)
{
	int fds[4 * GROUP_MEMBERS_MAX];
	struct tally tallies[GROUP_MEMBERS_MAX];
	memset(fds, -1, sizeof(fds));
	assert_true(plan->members.count <= COUNT_OF(fds) && host_move_to(cpu));
	VEC_EACH(group, &plan->groups) {
		if (!group_is_in_pass(group, pass))
			continue;
		struct group_mode mode = { .pinned = group->pinned, .exclusive = group->exclusive };
		assert_int_equal(group_open(&plan->members.items[group->first], group->count,
					    SITE_SELF, mode, &fds[group->first]),
				 0);
		host_perf_switch(fds[group->first], true);
	}
	sim_work("time=10ms");
	bool runs = true;
	VEC_EACH(group, &plan->groups)
		if (group_is_in_pass(group, pass) && counts_for_user(plan, group) &&
		    cpus_has(&group->pmu->cpus, cpu))
			runs &= group_read(fds[group->first], group->count, tallies) &&
				tallies->running == tallies->enabled;
	group_close(fds, plan->members.count);
	/* Until the next rotation, which seats the holders that were displaced. */
	sim_work("time=10ms");
	return runs;
}

static size_t check_random_plan(const struct pool *pool, uint64_t seed, bool rotating)
{
	AUTO(arena_free) struct arena arena = { 0 };
	uint64_t random = seed, holders = random_below(&random, 3);
	const char *scenario = "cpuset cpu=0-4", *list = "";
	for (uint64_t i = 0; i < holders; i++)
		scenario = arena_printf(&arena, "%s;%s", scenario,
					pick(&arena, &random, pool->holders, ';'));
	for (uint64_t count = 1 + random_below(&random, 30); count; count--) {
		const char *name = pick(&arena, &random, pool->events, ' ');
		uint64_t odds = random_below(&random, 40);
		name = odds < 2 ? event_name_with(&arena, name, odds ? "D" : "e") : name;
		list = arena_printf(&arena, "%s%s%s", list, *list ? "," : "", name);
	}
	sim_apply(scenario);

	AUTO(machine_free) struct machine machine = { 0 };
	AUTO(event_list_free) struct event_list events = { 0 };
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(arrangement_free) struct arrangement arrangement = { 0 };
	assert_null(event_list_parse(&events, &machine, list));
	assert_null(survey_start(&survey));
	assert_null(survey_events(&survey, &machine, &events, true));
	assert_null(arrange(&arrangement, &machine, &events,
			    (struct arrange_options){ .rotates_above = rotating ? 1 : SIZE_MAX }));
	VEC_EACH(event, &events.events) {
		if (!holders && !strstr(list, "D") && event_is_absent(event))
			fail_msg("%s: %s is left out of %s", pool->model, event->name, list);
		size_t members = 0;
		VEC_EACH(member, &arrangement.plan.members)
			members += member->event == event;
		assert_int_equal(members, event_is_absent(event) ? 0 : event->codes.count);
	}
	for (int cpu = 0; cpu <= 4 && cpus_has(machine_online(&machine), cpu); cpu++)
		for (int pass = 0; (size_t)pass < arrangement.plan.passes; pass++)
			if (!pass_runs(&arrangement.plan, pass, cpu))
				fail_msg("%s with '%s': pass %d of %s does not run on CPU %d",
					 pool->model, scenario, pass + 1, list, cpu);
	return arrangement.plans_refused;
}

static void confirmed_plans_run(void **state)
{
	(void)state;
	size_t refusals = 0;
	for (size_t i = 0; i < COUNT_OF(pools); i++) {
		sim_start(pools[i].model, "");
		for (uint64_t seed = 0; seed < 400; seed++) {
			refusals += check_random_plan(&pools[i], seed / 2, seed % 2);
			assert_int_equal(sim_restart(""), 0);
		}
		sim_stop();
	}
	assert_true(refusals > 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(capacities_are_measured),
		cmocka_unit_test(a_trial_whose_group_cannot_be_started_is_an_error),
		cmocka_unit_test(confirmed_plans_run),
	};
	return cmocka_run_group_tests_name("counters", tests, NULL, NULL);
}
