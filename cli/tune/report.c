#include <inttypes.h>

#include "cli/tune/tune.h"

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

static const char *state_of(const struct journal_entry *entry, bool dry_run)
{
	return entry->damaged					? "damaged"
	       : entry->state == ENTRY_UNDONE			? "put back"
	       : entry->state == ENTRY_HELD || entry->waits_for ? "in use"
	       : entry->failure					? "failed"
	       : dry_run					? "to put back"
	       : entry->state == ENTRY_LASTING			? "lasting"
								: "due";
}

/* Gives the number of rows. */
static size_t add_entries(struct report *report, const struct journal *journal, const char *key,
			  enum audience audience, bool dry_run)
{
	static const struct column columns[] = {
		{ "setting", FOR_ALL },	 { "file", FOR_ALL },  { "tuned", FOR_ALL },
		{ "original", FOR_ALL }, { "state", FOR_ALL },
	};
	struct table *table =
		report_table(report, (struct table){ key, .audience = audience, COLUMNS(columns) });
	size_t rows = 0;
	for (size_t i = journal->entries.count; i--;) {
		const struct journal_entry *entry = &journal->entries.items[i];
		bool is_stuck = entry->damaged || (entry->failure && entry->state == ENTRY_DUE);
		if (!change_is_real(&entry->change) && !is_stuck)
			continue;
		rows++;
		report_row(report, table,
			   (struct cell[]){
				   cell_text(entry->claim.name), cell_text(entry->change.path),
				   cell_text(entry->change.value), cell_text(entry->change.old),
				   cell_toned(cell_text(state_of(entry, dry_run)),
					      is_stuck ? TONE_BAD : TONE_PLAIN) });
	}
	if (table && !rows)
		table->audience &= FOR_MACHINES;
	return rows;
}

static void note_unreadable(struct report *report, const struct journal *journal)
{
	if (journal->unreadable)
		report_note(report, "tune has changed some settings, and only root can see which",
			    "run perftally with sudo");
}

void tune_report_status(struct report *report, const struct journal *journal)
{
	static const struct column columns[] = {
		{ "name", FOR_ALL, "setting" }, { "value", FOR_ALL },
		{ "status", FOR_MACHINES },	{ "choices", FOR_ALL },
		{ "remark", FOR_ALL, "" },
	};
	struct table *table =
		report_table(report, (struct table){ "settings", COLUMNS(columns), FOR_ALL });
	for (const struct setting *setting = tune_settings;
	     setting < tune_settings + tune_setting_count; setting++) {
		const char *value = NULL;
		struct tally_error *error = setting_read(setting, &report->arena, &value);
		const char *status = !error				 ? "available"
				     : error->code == TALLY_ERROR_DENIED ? "denied"
									 : "unsupported";
		report_row(
			report, table,
			(struct cell[]){
				cell_text(setting->name),
				error ? CELL_NO_VALUE : cell_toned(cell_text(value), TONE_STRONG),
				cell_text(status),
				cell_toned(cell_text(setting->values), TONE_QUIET),
				cell_text(error ? report_printf(report, "%s", error->cause)
						: describe_claim(report, journal, setting)),
			});
		tally_error_free(error);
	}
	add_entries(report, journal, "journal", FOR_JSON, false);
	note_unreadable(report, journal);
	VEC_EACH(entry, &journal->entries) {
		if (entry->state == ENTRY_DUE) {
			report_warn(report, "the journal has old values that are not yet back",
				    "sudo perftally tune restore");
			break;
		}
	}
}

void tune_note_wishes(struct report *report, const struct tuner *tuner)
{
	VEC_EACH(wish, &tuner->wishes) {
		const struct tally_error *obstacle = wish->obstacle;
		if (obstacle)
			report_warn(report,
				    report_printf(report, "%s %s",
						  wish->optional ? "skipped" : "would refuse",
						  obstacle->cause),
				    obstacle->remedy ? report_printf(report, "%s", obstacle->remedy)
						     : NULL);
		else if (wish->overridden && !tuner->lasting)
			report_warn(
				report,
				report_printf(report,
					      "%s=%s, from 'tune set', is suspended for this run",
					      wish->setting->name, wish->overridden),
				NULL);
	}
}

static const char *outcome_of(const struct tuner *tuner, const struct wish *wish)
{
	if (wish->obstacle)
		return wish->optional ? "skipped" : "refused";
	if (wish->is_private)
		return "for the command";
	if (!tweaks_change_something(&wish->tweaks))
		return "already so";
	return tuner->dry_run ? "to change" : "changed";
}

void tune_report_wishes(struct report *report, const struct tuner *tuner)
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
					tuner->dry_run ? FOR_PEOPLE | FOR_JSON : FOR_JSON });
	VEC_EACH(wish, &tuner->wishes) {
		report_row(report, wishes,
			   (struct cell[]){ cell_text(wish->setting->name), cell_text(wish->value),
					    cell_text(outcome_of(tuner, wish)) });
		VEC_EACH(change, &wish->tweaks.changes) {
			if (!change_is_real(change) || (wish->obstacle && !tuner->dry_run))
				continue;
			report_row(report, changes,
				   (struct cell[]){ cell_text(wish->setting->name),
						    cell_text(change->path), cell_text(change->old),
						    cell_text(change->value) });
		}
	}
	tune_note_wishes(report, tuner);
}

void tune_note_waiting(struct report *report, const struct journal *journal)
{
	const char *told = NULL;
	VEC_EACH(entry, &journal->entries) {
		if (entry->state != ENTRY_DUE || !entry->waits_for ||
		    !change_is_real(&entry->change) || text_equal(told, entry->claim.name))
			continue;
		told = entry->claim.name;
		report_warn(report,
			    report_printf(report, "%s cannot be put back until %s", told,
					  holder_of(report, entry->waits_for)),
			    NULL);
	}
}

void tune_report_restore(struct report *report, const struct journal *journal, bool dry_run)
{
	if (!add_entries(report, journal, "changes", FOR_ALL, dry_run) && !journal->unreadable)
		report_note(report, "there is nothing to put back", NULL);
	note_unreadable(report, journal);
	tune_note_waiting(report, journal);
}
