#include "tools/tune/tune.h"

#include <inttypes.h>

#include "count/engine/job.h"
#include "host/storage/claims.h"
#include "report/complaints.h"

void tune_result_free(struct tune_result *result)
{
	report_free(&result->report);
	tuner_free(&result->tuner);
}

static const char *holder_of(struct report *report, const struct journal_entry *entry)
{
	return entry->state == ENTRY_LASTING
		       ? "'tune restore'"
		       : report_printf(report, "process %" PRIu64 " ends", entry->pid);
}

/* The last word on a setting is the one in force. */
static const char *describe_claim(struct report *report, const struct journal *journal,
				  const struct setting *setting)
{
	const struct journal_entry *last = NULL;
	VEC_EACH(entry, &journal->entries)
		if (text_equal(entry->claim.name, setting->name))
			last = entry;
	if (!last)
		return NULL;
	return last->state == ENTRY_DUE
		       ? "not yet put back"
		       : report_printf(report, "tuned until %s", holder_of(report, last));
}

bool journal_entry_is_stuck(const struct journal_entry *entry)
{
	return entry->damaged || (entry->failure && entry->state == ENTRY_DUE);
}

const char *journal_entry_state(const struct journal_entry *entry, bool dry_run)
{
	if (!change_is_real(&entry->change) && !journal_entry_is_stuck(entry))
		return NULL;
	return entry->damaged					? "damaged"
	       : entry->state == ENTRY_UNDONE			? "put back"
	       : entry->state == ENTRY_HELD || entry->waits_for ? "in use"
	       : entry->failure					? "failed"
	       : dry_run					? "to put back"
	       : entry->state == ENTRY_LASTING			? "lasting"
								: "due";
}

const char *wish_outcome(const struct tuner *tuner, const struct wish *wish)
{
	if (wish->obstacle)
		return wish->optional ? "skipped" : "refused";
	if (wish->is_private)
		return "for the command";
	if (!tweaks_change_something(&wish->tweaks))
		return "already so";
	return tuner->dry_run ? "to change" : "changed";
}

static void note_unreadable(struct report *report, const struct journal *journal)
{
	if (journal->unreadable)
		report_note(report, "tune has changed some settings, and only root can see which",
			    "run perftally with sudo");
}

void tune_note_wishes(struct report *report, const struct tuner *tuner)
{
	VEC_EACH(wish, &tuner->wishes) {
		const struct tally_error *obstacle = wish->obstacle;
		if (obstacle)
			REPORT_WARN(report,
				    obstacle->remedy ? report_printf(report, "%s", obstacle->remedy)
						     : NULL,
				    "%s %s", wish->optional ? "skipped" : "would refuse",
				    obstacle->cause);
		else if (wish->overridden && !tuner->lasting)
			REPORT_WARN(report, NULL,
				    "%s=%s, from 'tune set', is suspended for this run",
				    wish->setting->name, wish->overridden);
	}
}

void tune_note_waiting(struct report *report, const struct journal *journal)
{
	const char *told = NULL;
	VEC_EACH(entry, &journal->entries) {
		if (entry->state != ENTRY_DUE || !entry->waits_for ||
		    !change_is_real(&entry->change) || text_equal(told, entry->claim.name))
			continue;
		told = entry->claim.name;
		REPORT_WARN(report, NULL, "%s cannot be put back until %s", told,
			    holder_of(report, entry->waits_for));
	}
}

static void note_privileges(struct tune_result *result, const char *program)
{
	struct report *report = &result->report;
	const char *user = getenv("SUDO_USER");
	if (geteuid() == 0 && user && !text_equal(user, "root"))
		report_warn(
			report, "under sudo, the command runs as root",
			report_printf(report, "to be yourself: -- runuser -u %s -- COMMAND", user));
	VEC_EACH(wish, &result->tuner.wishes)
		if (wish->is_private && child_program_is_privileged(program))
			report_warn(report,
				    "a program that gains privileges gets random addresses again",
				    "sudo perftally tune set aslr=off");
}

static struct tally_error *read_status(struct tune_result *result)
{
	struct report *report = &result->report;
	struct journal *journal = &result->tuner.journal;
	struct misread misread = { 0 };
	TRY(journal_inspect(journal));
	for (size_t i = 0; i < tune_setting_count; i++) {
		struct setting_state state = { &tune_settings[i], .status = "available" };
		struct tally_error *error =
			setting_read(&misread, state.setting, &report->arena, &state.value);
		if (error) {
			state.value = NULL;
			state.status = error->code == TALLY_ERROR_DENIED ? "denied" : "unsupported";
		}
		state.remark = error ? report_printf(report, "%s", error->cause)
				     : describe_claim(report, journal, state.setting);
		tally_error_free(error);
		TRY_ALLOC(VEC_PUSH(&report->arena, &result->settings, state));
	}
	TRY(misread_check(&misread, NULL));
	result->has_news = true;
	note_unreadable(report, journal);
	VEC_EACH(entry, &journal->entries) {
		if (entry->state == ENTRY_DUE) {
			report_warn(report, "the journal has old values that are not yet back",
				    "sudo perftally tune restore");
			break;
		}
	}
	return NULL;
}

static struct tally_error *restore(struct tune_result *result)
{
	struct journal *journal = &result->tuner.journal;
	bool dry_run = result->tuner.dry_run, any = false;
	struct tally_error *error = dry_run ? journal_inspect(journal) : journal_restore(journal);
	result->has_news = !error || journal->entries.count;
	VEC_EACH(entry, &journal->entries)
		any |= journal_entry_state(entry, dry_run) != NULL;
	if (!any && !journal->unreadable)
		report_note(&result->report, "there is nothing to put back", NULL);
	note_unreadable(&result->report, journal);
	tune_note_waiting(&result->report, journal);
	return error;
}

static struct tally_error *change(const struct tune_request *request, struct tune_result *result,
				  struct ending *ending)
{
	struct tuner *tuner = &result->tuner;
	const char *program = NULL;
	if (request->command) {
		struct tally_error *missing =
			child_find_program(&tuner->arena, *request->command, &program);
		ending->status = missing ? exit_status_unstarted(missing) : 0;
		TRY(missing ?: claims_check_command(request->command));
	}
	TRY(tuner_start(tuner));
	result->has_news = true;
	tune_note_wishes(&result->report, tuner);
	if (program && !request->dry_run) {
		note_privileges(result, program);
		return NULL;
	}
	report_note(&result->report,
		    request->dry_run
			    ? "this was a dry run: nothing has changed"
			    : "these stay until 'sudo perftally tune restore', or a reboot",
		    NULL);
	VEC_EACH(wish, &tuner->wishes)
		if (wish->obstacle && !wish->optional)
			ending->status = EXIT_OWN_FAILURE;
	return tuner_finish(tuner);
}

struct tally_error *tune_perform(const struct tune_request *request, struct tune_result *result,
				 struct ending *ending)
{
	result->tuner.dry_run = request->dry_run;
	result->tuner.lasting = request->action == TUNE_SET;
	for (char **words = request->settings; *words; words++)
		TRY(tuner_wish(&result->tuner, *words));
	return request->action == TUNE_STATUS	 ? read_status(result)
	       : request->action == TUNE_RESTORE ? restore(result)
						 : change(request, result, ending);
}

struct tally_error *tune_run_command(const struct tune_request *request, struct ending *ending)
{
	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	AUTO(job_free) struct job job = { 0 };
	int wait_status = 0;
	TRY(supervisor_start(&supervisor));
	struct tally_error *error = job_run(&job, &supervisor, request->command, -1, &wait_status);
	*ending = (struct ending){ error && job.child.exec_error ? exit_status_unstarted(error)
								 : exit_status_of(wait_status),
				   job.interrupted_by };
	return error;
}
