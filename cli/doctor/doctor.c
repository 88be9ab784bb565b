/* perftally doctor: why counting fails or is noisy here, and what to do about it. */
#include <sys/param.h>

#include "cli/common/delivery.h"
#include "cli/doctor/self_test.h"
#include "count/counters/census.h"
#include "count/counters/survey.h"
#include "count/holders/rivals.h"
#include "events/errata.h"
#include "host/machine/capture.h"
#include "host/machine/checkup.h"
#include "host/machine/tenants.h"

enum {
	OPTION_CAPTURE = OPTION_LONG_ONLY,
	OPTION_SELF_TEST,
};

static const struct option_spec options[] = {
	{ OPTION_CAPTURE, "capture", "FILE",
	  "also save the machine's description, for a bug report" },
	{ OPTION_SELF_TEST, "self-test", "[=GENERIC=EVENT]",
	  "instead, check the counters on kernels whose counts are known" },
	REPORT_OPTIONS,
};

static const struct column columns[] = {
	{ "status", FOR_ALL },
	{ "check", FOR_ALL },
	{ "finding", FOR_ALL },
	{ "fix", FOR_ALL },
};

struct visit {
	struct delivery delivery;
	const char *capture_path;
	struct output capture;
	bool tests_itself;
	string_vec stand_ins;
	struct machine machine;
	struct survey survey;
	struct report report;
	struct checkup checkup;
};

static void visit_free(struct visit *visit)
{
	report_free(&visit->report);
	survey_free(&visit->survey);
	machine_free(&visit->machine);
	output_free(&visit->capture);
	delivery_free(&visit->delivery);
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct visit *visit = state;
	if (option->id == OPTION_SELF_TEST) {
		visit->tests_itself = true;
		TRY_ALLOC(!argument || VEC_PUSH(&visit->report.arena, &visit->stand_ins, argument));
		return NULL;
	}
	if (option->id != OPTION_CAPTURE)
		return delivery_option(&visit->delivery, option, argument);
	visit->capture_path = argument;
	return NULL;
}

static struct tally_error *try_counting(struct visit *visit)
{
	AUTO(event_list_free) struct event_list events = { 0 };
	TRY(survey_start(&visit->survey));
	TRY(event_list_parse(&events, &visit->machine, "cycles"));
	TRY(survey_events(&visit->survey, &visit->machine, &events, false));

	bool whole_cpus = !access_try_whole_cpu(cpus_next(machine_online(&visit->machine), 0));
	visit->checkup =
		(struct checkup){ &visit->machine, &visit->report.arena, &visit->survey.access,
				  whole_cpus, visit->survey.no_pmu };
	return NULL;
}

/* The most general counters that are taken on one CPU, but for the watchdog's. */
static struct tally_error *count_taken(struct visit *visit, unsigned *most)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	census_vec entries = { 0 };
	TRY(census_take(&scratch, &visit->machine, &visit->survey, NULL, &entries));
	bool watchdog = tenants_watchdog(&visit->machine.misread) == WATCHDOG_COUNTS;
	VEC_EACH(entry, &entries) {
		const struct capacity *capacity = &entry->capacity;
		unsigned taken = capacity->total.general - capacity->free.general;
		if (entry->pmu->core && entry->status == TALLY_EXACT && taken)
			*most = MAX(*most, taken - (watchdog && !capacity->total.fixed));
	}
	return machine_check(&visit->machine, NULL);
}

static struct tally_error *check_holders(struct visit *visit)
{
	struct checkup *checkup = &visit->checkup;
	AUTO(holders_free) struct holders holders = { 0 };
	const char *rivals = NULL;
	struct tally_error *error =
		holders_find(&holders) ?: rivals_describe(&holders, false, checkup->arena, &rivals);
	/* Another user's, or one outside the container, shows only in what is left. */
	unsigned taken = 0;
	if (!error && !rivals && !checkup->no_pmu)
		error = count_taken(visit, &taken);
	if (error) {
		const char *cause = arena_copy(checkup->arena, error->cause);
		tally_error_free(error);
		return checkup_add(checkup, "holders", VERDICT_LIMIT, cause, "perftally holders");
	}
	if (rivals && !checkup->no_pmu)
		return checkup_add(checkup, "holders", VERDICT_LIMIT, rivals,
				   holders.inspected ? "perftally holders"
						     : "sudo perftally holders");
	if (taken)
		return checkup_add(checkup, "holders", VERDICT_LIMIT,
				   arena_printf(checkup->arena,
						"others hold %u of the general counters, but who "
						"cannot be seen from here",
						taken),
				   "sudo perftally holders");
	if (!holders.unreadable || checkup->no_pmu)
		return checkup_add(checkup, "holders", VERDICT_OK, "no program takes counters",
				   NULL);
	return checkup_add(checkup, "holders", VERDICT_OK,
			   arena_printf(checkup->arena,
					"none seen, but %zu process%s cannot be read",
					holders.unreadable, holders.unreadable == 1 ? "" : "es"),
			   "sudo perftally holders");
}

static struct tally_error *check_errata(struct checkup *checkup)
{
	reason_vec errata = { 0 };
	TRY(errata_of_machine(checkup->machine, checkup->arena, &errata));
	VEC_EACH(erratum, &errata)
		TRY(checkup_add(checkup, "errata", VERDICT_LIMIT, erratum->cause, erratum->remedy));
	return errata.count ? NULL
			    : checkup_add(checkup, "errata", VERDICT_OK, "none on record", NULL);
}

static void add_findings(struct report *report, const struct checkup *checkup, enum format format)
{
	static const struct {
		char name[8];
		enum tone tone;
	} verdicts[] = {
		{ "ok", TONE_GOOD },
		{ "noise", TONE_PLAIN },
		{ "limit", TONE_WARNING },
		{ "problem", TONE_BAD },
	};
	struct table *table = report_table(
		report, (struct table){ "checks", COLUMNS(columns), FOR_ALL, .bare = true });
	VEC_EACH(finding, &checkup->findings) {
		/* A terminal has no room for the fix beside the finding. */
		bool below = format == FORMAT_TEXT;
		struct cell fix = finding->fix		  ? cell_text(finding->fix)
				  : format == FORMAT_JSON ? CELL_NO_VALUE
							  : CELL_NONE;
		report_row(report, table,
			   (struct cell[]){ cell_toned(cell_text(verdicts[finding->verdict].name),
						       verdicts[finding->verdict].tone),
					    cell_text(finding->check), cell_text(finding->text),
					    below ? CELL_NONE : fix });
		if (below && finding->fix)
			report_row(report, table,
				   (struct cell[]){
					   CELL_NONE, CELL_NONE,
					   cell_toned(cell_text(report_printf(report, "try: %s",
									      finding->fix)),
						      TONE_QUIET),
					   CELL_NONE });
	}
}

static struct tally_error *save_capture(struct visit *visit)
{
	AUTO_FREE char *text = NULL;
	size_t length;
	TRY(output_to_file(&visit->capture, visit->capture_path, OUTPUT_REPLACE));
	TRY(capture_machine(&text, &length));
	TRY(output_write(&visit->capture, text, length));
	report_note(&visit->report,
		    report_printf(&visit->report, "the machine's description is in %s",
				  visit->capture_path),
		    NULL);
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(visit_free) struct visit visit = { 0 };
	char **operands;
	TRY(options_parse(&doctor_command, argc, argv, take_option, &visit, &operands));
	if (*operands)
		return usage_error(&doctor_command, "unexpected '%.80s'", *operands);
	TRY(delivery_open(&visit.delivery, STDOUT_FILENO));
	/* First, so that a bug report can be made even where a check fails. */
	if (visit.capture_path)
		TRY(save_capture(&visit));
	if (visit.tests_itself)
		return self_test(&visit.machine, &visit.stand_ins, &visit.report, ending)
			       ?: delivery_send(&visit.delivery, &visit.report);

	TRY(try_counting(&visit));
	TRY(checkup_counting(&visit.checkup));
	TRY(check_holders(&visit));
	TRY(checkup_settings(&visit.checkup));
	TRY(check_errata(&visit.checkup));
	add_findings(&visit.report, &visit.checkup, visit.delivery.format);
	return delivery_send(&visit.delivery, &visit.report);
}

const struct command doctor_command = {
	"doctor",	  "",	      "Show why counting fails or is noisy here, and how to fix it",
	OPTIONS(options), .run = run,
};
