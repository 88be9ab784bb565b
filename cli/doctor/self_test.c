#include "cli/doctor/self_test.h"

#include "cli/kernel/kernel.h"
#include "host/sched.h"

enum {
	EXIT_CHECK_FAILED = 1,
	EXIT_NOTHING_CHECKED = 2,
};

enum check {
	CHECK_PASSED,
	CHECK_FAILED,
	CHECK_SKIPPED,
	CHECK_KINDS,
};

static const struct column columns[] = {
	{ "result", FOR_ALL },
	{ "cpu", FOR_ALL, .right = true },
	{ "kernel", FOR_ALL },
	{ "event", FOR_ALL },
	{ "value", FOR_ALL, "an iteration", .right = true },
	{ "status", FOR_ALL },
	{ "expected", FOR_PEOPLE, .right = true },
	{ "expected_low", FOR_MACHINES },
	{ "expected_high", FOR_MACHINES },
};

struct examiner {
	const string_vec *stand_ins;
	struct report *report;
	struct table *table;
	size_t checks[CHECK_KINDS];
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

static struct tally_error *choose_events(const struct examiner *examiner, struct machine *machine,
					 const struct builtin *builtin, struct event_list *events)
{
	for (size_t i = 0; i < BUILTIN_MOST_EXPECTATIONS && *builtin->expectations[i].event; i++) {
		const char *generic = builtin->expectations[i].event,
			   *name = event_name_with(&events->arena, generic, "u");
		VEC_EACH(stand_in, examiner->stand_ins)
			name = stand_in_for(*stand_in, generic) ?: name;
		TRY_ALLOC(name);
		TRY(event_list_parse(events, machine, name));
		if (events->events.count != i + 1)
			return error_new(TALLY_ERROR_INVALID, "'%.80s' is not one event", name);
	}
	return NULL;
}

static void add_check(struct examiner *examiner, int cpu, const char *kernel, const char *event,
		      const struct reading *reading, struct expected expected)
{
	static const struct {
		char name[8];
		enum tone tone;
	} results[] = { { "pass", TONE_GOOD }, { "fail", TONE_BAD }, { "skip", TONE_QUIET } };
	struct report *report = examiner->report;
	enum check check = !reading_has_value(reading)		? CHECK_SKIPPED
			   : expected_holds(&expected, reading) ? CHECK_PASSED
								: CHECK_FAILED;
	examiner->checks[check]++;
	report_row(report, examiner->table,
		   (struct cell[]){
			   cell_toned(cell_text(results[check].name), results[check].tone),
			   cell_number(cpu, 0),
			   cell_text(kernel),
			   cell_text(report_printf(report, "%s", event)),
			   cell_reading(reading),
			   cell_text(tally_status_name(reading->status)),
			   cell_expected(report, &expected),
			   cell_number(expected.low, 3),
			   cell_number(expected.high, 3),
		   });
	note_reason(report, reading);
}

static struct tally_error *examine(struct examiner *examiner, struct microbench *microbench,
				   const struct builtin *builtin)
{
	AUTO(yield_free) struct yield yield = { 0 };
	struct loop_program loop = { 0 };
	struct reading unsized = { 0 };
	TRY(choose_events(examiner, microbench->machine, builtin, &yield.events));
	struct tally_error *error = loop_program_of_builtin(microbench, builtin, 0, &loop);
	if (error && error->code == TALLY_ERROR_UNSUPPORTED) {
		tally_error_free(error);
		unsized = reading_missing(
			TALLY_NOT_COUNTED,
			(struct reason){
				"sysfs gives no size of the cache that the kernel is for" });
		yield.computed = reckoning_between(&loop.reckoning, 1, 2);
	} else {
		TRY(error ?: microbench_measure(microbench, &loop, true, &yield));
	}
	for (size_t i = 0; i < yield.events.events.count; i++)
		add_check(examiner, microbench->cpu, builtin->name,
			  yield.events.events.items[i].name,
			  yield.counts ? &yield.counts[i] : &unsized,
			  yield_expected(&yield, &loop, builtin->expectations[i].event));
	return NULL;
}

static struct tally_error *examine_cpu(struct examiner *examiner, struct machine *machine, int cpu,
				       struct ending *ending)
{
	AUTO(microbench_free)
	struct microbench microbench = { machine, cpu, .duration = 10 * MILLISECOND, .rounds = 3,
					 .ending = ending };
	TRY(microbench_begin(&microbench));
	for (size_t i = 0; i < BUILTIN_COUNT; i++)
		TRY(examine(examiner, &microbench, &builtins[i]));
	return NULL;
}

static void conclude(const struct examiner *examiner, struct ending *ending)
{
	struct report *report = examiner->report;
	const size_t *checks = examiner->checks;
	report_field(report, "passed", cell_number(checks[CHECK_PASSED], 0));
	report_field(report, "failed", cell_number(checks[CHECK_FAILED], 0));
	report_field(report, "skipped", cell_number(checks[CHECK_SKIPPED], 0));
	report->title =
		report_printf(report, "Self-test: %zu passed, %zu failed, %zu skipped",
			      checks[CHECK_PASSED], checks[CHECK_FAILED], checks[CHECK_SKIPPED]);
	if (checks[CHECK_FAILED]) {
		ending->status = EXIT_CHECK_FAILED;
		report_warn(
			report, "the events that fail do not count what their names say, here",
			"repeat this on an idle machine; 'perftally doctor' lists known errata");
	} else if (!checks[CHECK_PASSED]) {
		ending->status = EXIT_NOTHING_CHECKED;
		report_warn(report, "no counter could be checked", "perftally doctor");
	}
}

struct tally_error *self_test(struct machine *machine, const string_vec *stand_ins,
			      struct report *report, struct ending *ending)
{
	VEC_EACH(stand_in, stand_ins)
		TRY(check_stand_in(*stand_in));
	struct examiner examiner = {
		stand_ins, report,
		report_table(report, (struct table){ "checks", COLUMNS(columns), FOR_ALL })
	};
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	VEC_EACH(core, cores) {
		struct cpus usable = { 0 };
		host_allowed_cpus(&usable);
		cpus_intersect(&usable, &(*core)->cpus);
		if (cpus_count(&usable))
			TRY(examine_cpu(&examiner, machine, cpus_next(&usable, 0), ending));
		else
			report_warn(report,
				    report_printf(report,
						  "%s is not checked: none of its CPUs may be used",
						  (*core)->name),
				    NULL);
	}
	conclude(&examiner, ending);
	return NULL;
}
