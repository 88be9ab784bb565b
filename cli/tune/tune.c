/* perftally tune: shows the machine's settings, changes them, and puts them back. */
#include "cli/tune/tune.h"

#include <errno.h>

#include "cli/common/delivery.h"
#include "count/engine/job.h"
#include "host/storage/claims.h"

enum {
	OPTION_DRY_RUN = OPTION_LONG_ONLY,
};

static const struct option_spec options[] = {
	{ OPTION_DRY_RUN, "dry-run", NULL, "show what would change; change and run nothing" },
	REPORT_OPTIONS,
};

struct request {
	struct delivery delivery;
	struct tuner tuner;
	struct report report;
	char **command; /* what follows "--", or NULL */
};

static void request_free(struct request *request)
{
	report_free(&request->report);
	tuner_free(&request->tuner);
	delivery_free(&request->delivery);
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct request *request = state;
	if (option->id != OPTION_DRY_RUN)
		return delivery_option(&request->delivery, option, argument);
	request->tuner.dry_run = true;
	return NULL;
}

static struct tally_error *show_status(struct request *request)
{
	TRY(journal_inspect(&request->tuner.journal));
	tune_report_status(&request->report, &request->tuner.journal);
	return delivery_send(&request->delivery, &request->report);
}

static struct tally_error *restore(struct request *request)
{
	struct journal *journal = &request->tuner.journal;
	bool dry_run = request->tuner.dry_run;
	struct tally_error *error = dry_run ? journal_inspect(journal) : journal_restore(journal);
	if (error && !journal->entries.count)
		return error;
	tune_report_restore(&request->report, journal, dry_run);
	return error_first(error, delivery_send(&request->delivery, &request->report));
}

/* Also the dry run of `run`. */
static struct tally_error *set(struct request *request, struct ending *ending)
{
	struct tuner *tuner = &request->tuner;
	TRY(tuner_start(tuner));
	tune_report_wishes(&request->report, tuner);
	report_note(&request->report,
		    tuner->dry_run ? "this was a dry run: nothing has changed"
				   : "these stay until 'sudo perftally tune restore', or a reboot",
		    NULL);
	VEC_EACH(wish, &tuner->wishes)
		if (wish->obstacle && !wish->optional)
			ending->status = EXIT_OWN_FAILURE;
	return error_first(tuner_finish(tuner),
			   delivery_send(&request->delivery, &request->report));
}

static void note_privileges(struct request *request, const char *program)
{
	struct report *report = &request->report;
	const char *user = getenv("SUDO_USER");
	if (geteuid() == 0 && user && !text_equal(user, "root"))
		report_warn(
			report, "under sudo, the command runs as root",
			report_printf(report, "to be yourself: -- runuser -u %s -- COMMAND", user));
	VEC_EACH(wish, &request->tuner.wishes)
		if (wish->is_private && child_program_is_privileged(program))
			report_warn(report,
				    "a program that gains privileges gets random addresses again",
				    "sudo perftally tune set aslr=off");
}

/* The terminal is the command's, so the report is sent only if it was asked for. */
static struct tally_error *announce(struct request *request, const char *program)
{
	tune_report_wishes(&request->report, &request->tuner);
	note_privileges(request, program);
	if (request->delivery.path || request->delivery.format_chosen)
		return delivery_send(&request->delivery, &request->report);
	delivery_warn(&request->delivery, &request->report, true);
	return NULL;
}

static struct tally_error *not_started(struct tally_error *error, struct ending *ending)
{
	if (error)
		ending->status =
			error->system_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
	return error;
}

static struct tally_error *supervise(char *const *command, struct ending *ending)
{
	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	AUTO(job_free) struct job job = { 0 };
	int wait_status = 0;
	TRY(supervisor_start(&supervisor));
	struct tally_error *error = job_run(&job, &supervisor, command, -1, &wait_status);
	*ending = (struct ending){ exit_status_of(wait_status), job.interrupted_by };
	return job.child.exec_error ? not_started(error, ending) : error;
}

struct tally_error *tune_finish(struct tuner *tuner, struct tally_error *error)
{
	AUTO(report_free) struct report afterwards = { 0 };
	struct tally_error *stuck = tuner_finish(tuner);
	tune_note_waiting(&afterwards, &tuner->journal);
	if (afterwards.notes.count && !error)
		delivery_warn(&(struct delivery){ 0 }, &afterwards, true);
	if (error && stuck)
		error_print(TAKE(error));
	return error ?: stuck;
}

static struct tally_error *run_tuned(struct request *request, struct ending *ending)
{
	struct tuner *tuner = &request->tuner;
	const char *program;
	TRY(not_started(child_find_program(&tuner->arena, *request->command, &program), ending));
	TRY(claims_check_command(request->command));
	if (tuner->dry_run)
		return set(request, ending);
	TRY(tuner_start(tuner));
	return tune_finish(tuner,
			   announce(request, program) ?: supervise(request->command, ending));
}

/* Options can stand anywhere before "--", which getopt would swallow. */
static struct tally_error *parse(struct request *request, int argc, char **argv, char ***operands)
{
	for (int i = 1; i < argc && !request->command; i++) {
		if (text_equal(argv[i], "--")) {
			request->command = argv + i + 1;
			argv[i] = NULL;
			argc = i;
		}
	}
	return options_parse(&tune_command, argc, argv, take_option, request, operands);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(request_free) struct request request = { 0 };
	char **words;
	TRY(parse(&request, argc, argv, &words));
	const char *action = *words ? *words++ : "status";
	bool runs = text_equal(action, "run"), sets = text_equal(action, "set"),
	     restores = text_equal(action, "restore");
	if (!runs && !sets && !restores && !text_equal(action, "status"))
		return usage_error(&tune_command, "'%.80s' is not status, set, run or restore",
				   action);
	const struct usage_check checks[] = {
		{ (runs || sets) && !*words, "say what to change: NAME=VALUE, or quiet" },
		{ !runs && !sets && *words, "only set and run take settings" },
		{ runs && !(request.command && *request.command),
		  "run needs a command, after '--'" },
		{ !runs && request.command, "only run takes a command" },
	};
	TRY(usage_check(&tune_command, checks, COUNT_OF(checks)));
	for (; *words; words++)
		TRY(tuner_wish(&request.tuner, *words));
	request.tuner.lasting = sets;
	TRY(delivery_open(&request.delivery,
			  runs && !request.tuner.dry_run ? STDERR_FILENO : STDOUT_FILENO));
	return runs	  ? run_tuned(&request, ending)
	       : sets	  ? set(&request, ending)
	       : restores ? restore(&request)
			  : show_status(&request);
}

const struct command tune_command = {
	"tune",
	"[status | set SETTING... | run SETTING... -- COMMAND | restore]\n"
	"A SETTING is NAME=VALUE, as status lists them, or the preset 'quiet'.",
	"Change the machine's settings for a measurement, and put them back",
	OPTIONS(options),
	.run = run,
};
