/* perftally tune: shows the machine's settings, changes them, and puts them back. */
#include "tools/tune/tune.h"

#include "cli/common/delivery.h"
#include "cli/common/tuning.h"

enum {
	OPTION_DRY_RUN = OPTION_LONG_ONLY,
};

static const struct option_spec options[] = {
	{ OPTION_DRY_RUN, "dry-run", NULL, "show what would change; change and run nothing" },
	REPORT_OPTIONS,
};

struct call {
	struct delivery *delivery;
	struct tune_request request;
};

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	if (option->id != OPTION_DRY_RUN)
		return delivery_option(call->delivery, option, argument);
	call->request.dry_run = true;
	return NULL;
}

/* Options can stand anywhere before "--", which getopt would swallow. */
static struct tally_error *parse(struct call *call, int argc, char **argv)
{
	static const char actions[TUNE_ACTIONS][8] = { "status", "set", "run", "restore" };
	struct tune_request *request = &call->request;
	for (int i = 1; i < argc && !request->command; i++) {
		if (text_equal(argv[i], "--")) {
			request->command = argv + i + 1;
			argv[i] = NULL;
			argc = i;
		}
	}
	TRY(options_parse(&tune_command, argc, argv, take_option, call, &request->settings));
	const char *action = *request->settings ? *request->settings++ : "status";
	while (!text_equal(action, actions[request->action]))
		if (++request->action == TUNE_ACTIONS)
			return usage_error(&tune_command,
					   "'%.80s' is not status, set, run or restore", action);
	bool runs = request->action == TUNE_RUN, changes = runs || request->action == TUNE_SET;
	const struct usage_check checks[] = {
		{ changes && !*request->settings, "say what to change: NAME=VALUE, or quiet" },
		{ !changes && *request->settings, "only set and run take settings" },
		{ runs && !(request->command && *request->command),
		  "run needs a command, after '--'" },
		{ !runs && request->command, "only run takes a command" },
	};
	return usage_check(&tune_command, checks, COUNT_OF(checks));
}

/* People see it only if it has rows. */
static void add_journal(struct report *report, const struct journal *journal, const char *key,
			enum audience audience, bool dry_run)
{
	static const struct column columns[] = {
		{ "setting", FOR_ALL },	 { "file", FOR_ALL },  { "tuned", FOR_ALL },
		{ "original", FOR_ALL }, { "state", FOR_ALL },
	};
	struct table *table =
		report_table(report, (struct table){ key, .audience = audience, COLUMNS(columns) });
	for (size_t i = journal->entries.count; i--;) {
		const struct journal_entry *entry = &journal->entries.items[i];
		const char *state = journal_entry_state(entry, dry_run);
		enum tone tone = journal_entry_is_stuck(entry) ? TONE_BAD : TONE_PLAIN;
		if (state)
			report_row(report, table,
				   (struct cell[]){ cell_text(entry->claim.name),
						    cell_text(entry->change.path),
						    cell_text(entry->change.value),
						    cell_text(entry->change.old),
						    cell_toned(cell_text(state), tone) });
	}
	if (table && !table->rows.count)
		table->audience &= FOR_MACHINES;
}

static void add_status(struct report *report, const struct tune_result *result)
{
	static const struct column columns[] = {
		{ "name", FOR_ALL, "setting" }, { "value", FOR_ALL },
		{ "status", FOR_MACHINES },	{ "choices", FOR_ALL },
		{ "remark", FOR_ALL, "" },
	};
	struct table *table =
		report_table(report, (struct table){ "settings", COLUMNS(columns), FOR_ALL });
	VEC_EACH(state, &result->settings)
		report_row(report, table,
			   (struct cell[]){
				   cell_text(state->setting->name),
				   state->value ? cell_toned(cell_text(state->value), TONE_STRONG)
						: CELL_NO_VALUE,
				   cell_text(state->status),
				   cell_toned(cell_text(state->setting->values), TONE_QUIET),
				   cell_text(state->remark),
			   });
	add_journal(report, &result->tuner.journal, "journal", FOR_JSON, false);
}

/* People see the files only in a dry run. */
static void add_wishes(struct report *report, const struct tuner *tuner)
{
	static const struct column wish_columns[] = { { "name", FOR_ALL, "setting" },
						      { "value", FOR_ALL },
						      { "outcome", FOR_ALL } };
	static const struct column change_columns[] = {
		{ "setting", FOR_ALL }, { "file", FOR_ALL }, { "from", FOR_ALL }, { "to", FOR_ALL }
	};
	struct table *wishes =
		report_table(report, (struct table){ "settings", COLUMNS(wish_columns), FOR_ALL });
	struct table *changes = report_table(
		report, (struct table){ "changes", COLUMNS(change_columns),
					tuner->dry_run ? FOR_JSON | FOR_PEOPLE : FOR_JSON });
	VEC_EACH(wish, &tuner->wishes) {
		report_row(report, wishes,
			   (struct cell[]){ cell_text(wish->setting->name), cell_text(wish->value),
					    cell_text(wish_outcome(tuner, wish)) });
		VEC_EACH(change, &wish->tweaks.changes) {
			if (!change_is_real(change) || (wish->obstacle && !tuner->dry_run))
				continue;
			report_row(report, changes,
				   (struct cell[]){ cell_text(wish->setting->name),
						    cell_text(change->path), cell_text(change->old),
						    cell_text(change->value) });
		}
	}
	if (changes && !changes->rows.count)
		changes->audience = FOR_JSON;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(delivery_free) struct delivery delivery = { 0 };
	AUTO(tune_result_free) struct tune_result result = { 0 };
	struct call call = { &delivery };
	const struct tune_request *request = &call.request;
	struct report *report = &result.report;
	TRY(parse(&call, argc, argv));
	bool runs = request->command && !request->dry_run;
	TRY(delivery_open(&delivery, runs ? STDERR_FILENO : STDOUT_FILENO));
	struct tally_error *error = tune_perform(request, &result, ending);
	if (!result.has_news)
		return error;
	if (request->action == TUNE_STATUS)
		add_status(report, &result);
	else if (request->action == TUNE_RESTORE)
		add_journal(report, &result.tuner.journal, "changes", FOR_ALL, request->dry_run);
	else
		add_wishes(report, &result.tuner);
	/* The terminal is the command's, so the report is sent only if it was asked for. */
	if (runs && !delivery.path && !delivery.format_chosen)
		delivery_warn(&delivery, report, true);
	else
		error = error_first(error, delivery_send(&delivery, report));
	return runs ? tuning_finish(&result.tuner, error ?: tune_run_command(request, ending))
		    : error;
}

const struct command tune_command = {
	"tune",
	"[status | set SETTING... | run SETTING... -- COMMAND | restore]\n"
	"A SETTING is NAME=VALUE, as status lists them, or the preset 'quiet'.",
	"Change the machine's settings for a measurement, and put them back",
	OPTIONS(options),
	.run = run,
};
