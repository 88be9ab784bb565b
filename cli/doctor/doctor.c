/* perftally doctor: why counting fails or is noisy here, and what to do about it. */
#include "tools/doctor/doctor.h"
#include "cli/common/delivery.h"
#include "host/machine/capture.h"
#include "report/complaints.h"
#include "report/readings.h"
#include "tools/doctor/self_test.h"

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

struct visit {
	struct delivery delivery;
	const char *capture_path;
	bool tests_itself;
	string_vec stand_ins;
	struct report report;
};

static void visit_free(struct visit *visit)
{
	report_free(&visit->report);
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

static void add_checks(struct report *report, const struct self_test *test)
{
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
	static const struct {
		char name[8], total[8];
		enum tone tone;
	} results[] = { { "pass", "passed", TONE_GOOD },
			{ "fail", "failed", TONE_BAD },
			{ "skip", "skipped", TONE_QUIET } };
	struct table *table =
		report_table(report, (struct table){ "checks", COLUMNS(columns), FOR_ALL });
	VEC_EACH(check, &test->checks)
		report_row(report, table,
			   (struct cell[]){
				   cell_toned(cell_text(results[check->result].name),
					      results[check->result].tone),
				   cell_number(check->cpu, 0),
				   cell_text(check->builtin),
				   cell_text(check->event),
				   cell_styled(cell_of_reading(report, &check->reading, NULL),
					       NUMBER_GROUPED, 3),
				   cell_text(tally_status_name(check->reading.status)),
				   cell_expected(report, &check->expected),
				   cell_number(check->expected.low, 3),
				   cell_number(check->expected.high, 3),
			   });
	const size_t *totals = test->totals;
	for (enum check_result result = 0; result < CHECK_RESULTS; result++)
		report_field(report, results[result].total, cell_number(totals[result], 0));
	report->title =
		report_printf(report, "Self-test: %zu passed, %zu failed, %zu skipped",
			      totals[CHECK_PASSED], totals[CHECK_FAILED], totals[CHECK_SKIPPED]);
}

static struct tally_error *save_capture(struct visit *visit)
{
	AUTO(output_free) struct output capture = { 0 };
	TRY(output_to_file(&capture, visit->capture_path, OUTPUT_REPLACE));
	TRY(output_compose(&capture, capture_machine, NULL));
	REPORT_NOTE(&visit->report, NULL, "the machine's description is in %s",
		    visit->capture_path);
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
	if (visit.tests_itself) {
		struct self_test test = { 0 };
		TRY(self_test_run(&visit.stand_ins, &test, &visit.report, ending));
		add_checks(&visit.report, &test);
		return delivery_send(&visit.delivery, &visit.report);
	}
	AUTO(doctor_result_free) struct doctor_result result = { 0 };
	TRY(doctor_examine(&result));
	doctor_add_findings(&visit.report, &result.checkup, visit.delivery.format);
	return delivery_send(&visit.delivery, &visit.report);
}

const struct command doctor_command = {
	"doctor",	  "",	      "Show why counting fails or is noisy here, and how to fix it",
	OPTIONS(options), .run = run,
};
