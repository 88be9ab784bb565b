#include "tools/doctor/self_test.h"

#include "host/sched.h"
#include "report/complaints.h"
#include "tools/microbench/count.h"

enum {
	EXIT_CHECK_FAILED = 1,
	EXIT_NOTHING_CHECKED = 2,
};

struct examiner {
	const string_vec *stand_ins;
	struct self_test *test;
	struct report *notes;
	struct machine *machine;
	struct launcher *launcher;
};

/* The EVENT of "GENERIC=EVENT", if it is for @generic. */
static const char *stand_in_for(const char *stand_in, const char *generic)
{
	return *generic ? text_after(text_after(stand_in, generic) ?: "", "=") : NULL;
}

static struct tally_error *check_stand_in(const char *stand_in)
{
	for (size_t i = 0; i < BUILTIN_COUNT; i++)
		for (size_t j = 0; j < BUILTIN_MOST_EXPECTATIONS; j++)
			if (stand_in_for(stand_in, builtins[i].expectations[j].event))
				return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "'%.80s' stands in for no event of the self-test", stand_in),
			    "write it as --self-test=instructions=r08:u");
}

static struct tally_error *choose_events(const struct examiner *examiner,
					 const struct builtin *builtin, string_vec *names)
{
	struct arena *arena = &examiner->notes->arena;
	for (size_t i = 0; i < BUILTIN_MOST_EXPECTATIONS && *builtin->expectations[i].event; i++) {
		AUTO(event_list_free) struct event_list events = { 0 };
		const char *generic = builtin->expectations[i].event,
			   *name = event_name_with(arena, generic, "u");
		VEC_EACH(stand_in, examiner->stand_ins)
			name = stand_in_for(*stand_in, generic) ?: name;
		TRY_ALLOC(name && VEC_PUSH(arena, names, name));
		TRY(event_list_parse(&events, examiner->machine, name));
		if (events.events.count != 1)
			return error_new(TALLY_ERROR_INVALID, "'%.80s' is not one event", name);
	}
	return NULL;
}

static struct tally_error *examine(const struct examiner *examiner, int cpu,
				   const struct builtin *builtin)
{
	struct report *notes = examiner->notes;
	struct microbench_request request = { builtin, .cpu = cpu, .duration = 10 * MILLISECOND,
					      .rounds = 3, .may_skip = true };
	AUTO(microbench_result_free) struct microbench_result result = { 0 };
	TRY(choose_events(examiner, builtin, &request.events));
	TRY(microbench_count(&request, examiner->launcher, &result));
	for (size_t i = 0; i < request.events.count; i++) {
		const struct iteration_count *count = &result.counts.items[i];
		struct check check = {
			CHECK_SKIPPED,
			cpu,
			builtin->name,
			report_printf(notes, "%s", count->name),
			count->reading,
			expected_of(builtin->expectations[i].event, &result.computed, builtin),
		};
		if (reading_has_value(&check.reading))
			check.result = expected_holds(&check.expected, &check.reading)
					       ? CHECK_PASSED
					       : CHECK_FAILED;
		note_reason(notes, &check.reading);
		check.reading.reason = (struct reason){ 0 };
		examiner->test->totals[check.result]++;
		TRY_ALLOC(VEC_PUSH(&notes->arena, &examiner->test->checks, check));
	}
	return NULL;
}

struct tally_error *self_test_run(const string_vec *stand_ins, struct self_test *test,
				  struct report *notes, struct ending *ending)
{
	VEC_EACH(stand_in, stand_ins)
		TRY(check_stand_in(*stand_in));
	AUTO(machine_free) struct machine machine = { 0 };
	AUTO(launcher_free) struct launcher launcher = { ending };
	struct examiner examiner = { stand_ins, test, notes, &machine, &launcher };
	struct cpus allowed = { 0 };
	const pmu_vec *cores;
	host_allowed_cpus(&allowed);
	TRY(machine_cores(&machine, &cores));
	VEC_EACH(core, cores) {
		struct cpus usable = allowed;
		cpus_intersect(&usable, &(*core)->cpus);
		for (size_t i = 0; i < BUILTIN_COUNT && cpus_count(&usable); i++)
			TRY(examine(&examiner, cpus_next(&usable, 0), &builtins[i]));
		if (!cpus_count(&usable))
			REPORT_WARN(notes, NULL, "%s is not checked: none of its CPUs may be used",
				    (*core)->name);
	}
	if (test->totals[CHECK_FAILED]) {
		ending->status = EXIT_CHECK_FAILED;
		report_warn(
			notes, "the events that fail do not count what their names say, here",
			"repeat this on an idle machine; 'perftally doctor' lists known errata");
	} else if (!test->totals[CHECK_PASSED]) {
		ending->status = EXIT_NOTHING_CHECKED;
		report_warn(notes, "no counter could be checked", "perftally doctor");
	}
	return NULL;
}
