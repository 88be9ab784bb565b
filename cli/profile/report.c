/* The report of one profile: its findings, and what they rest on. */
#include "cli/profile/report.h"

#include "base/text.h"
#include "cli/profile/report_view.h"
#include "report/complaints.h"
#include "tools/common/membership.h"
#include "tools/profile/budget.h"

static const struct column figure_columns[] = {
	{ "name", FOR_ALL, "" },
	FIGURE_COLUMNS("value", ""),
	{ "unit", FOR_MACHINES },
	{ "a run", FOR_PEOPLE, .right = true },
	{ "95%", FOR_PEOPLE, .right = true, .joined = true },
	{ "status", FOR_PEOPLE },
};

static void add_figures(struct report *report, struct table *table, const figure_vec *figures)
{
	VEC_EACH(figure, figures) {
		struct cell cells[COUNT_OF(figure_columns)] = {
			cell_text(figure->name),
			[5] = cell_text(figure->unit),
			cell_amount(report, &figure->reading, figure->unit),
			cell_margin(report, &figure->reading, figure->unit),
			cell_status(&figure->reading),
		};
		cells_of_figure(cells + 1, &figure->reading);
		report_row(report, table, cells);
	}
}

static const char *figure_text(struct report *report, const struct reading *reading,
			       const char *unit)
{
	const char *margin = margin_text(report, reading, unit);
	return report_printf(report, "%s%s%s (%s)", amount_text(report, reading, unit),
			     margin ? " " : "", margin ?: "", tally_status_name(reading->status));
}

static const char *evidence_text(struct report *report, const struct lead *lead)
{
	const char *text = "";
	VEC_EACH(figure, &lead->evidence)
		text = report_printf(report, "%s%s%s: %s", text, *text ? "; " : "", figure->name,
				     figure_text(report, &figure->reading, figure->unit));
	return text;
}

static void say(struct report *report, const char *label, const char *text)
{
	if (text)
		report_paragraph(report, (struct paragraph){ label, text });
}

static void explain(struct report *report, const struct lead *lead, size_t rank)
{
	report_paragraph(report,
			 (struct paragraph){ lead->about_machine
						     ? "machine"
						     : report_printf(report, "finding %zu", rank),
					     lead->title, .leads = true });
	say(report, "at stake",
	    report_printf(report, "%s%.0f%% of the %s", lead->doubt ? "perhaps " : "about ",
			  (double)lead->share.value, lead->about_machine ? "wall time" : "run"));
	say(report, "where", spot_text(report, &lead->spot));
	VEC_EACH(figure, &lead->evidence)
		say(report, figure == lead->evidence.items ? "evidence" : "",
		    report_printf(report, "%s: %s", figure->name,
				  figure_text(report, &figure->reading, figure->unit)));
	say(report, "doubt", lead->doubt);
	say(report, "try", lead->advice);
}

static void add_findings(struct report *report, const lead_vec *leads)
{
	static const struct column columns[] = {
		{ "rank", FOR_MACHINES },     { "kind", FOR_MACHINES },
		{ "title", FOR_MACHINES },    FIGURE_COLUMNS("share", ""),
		{ "function", FOR_MACHINES }, { "module", FOR_MACHINES },
		{ "file", FOR_MACHINES },     { "line", FOR_MACHINES },
		{ "doubt", FOR_MACHINES },    { "advice", FOR_MACHINES },
		{ "evidence", FOR_JSON },     { "evidence", FOR_CSV },
	};
	struct table *table =
		report_table(report, (struct table){ "findings", COLUMNS(columns), FOR_MACHINES });
	VEC_EACH(lead, leads) {
		size_t rank = (size_t)(lead - leads->items) + 1;
		struct table *evidence = report_inner_table(
			report, (struct table){ COLUMNS(figure_columns), FOR_JSON });
		add_figures(report, evidence, &lead->evidence);
		struct cell cells[COUNT_OF(columns)] = {
			cell_number(rank, 0),
			cell_text(lead->kind),
			cell_text(lead->title),
			[7] = cell_text_or_null(lead->spot.function),
			cell_text_or_null(lead->spot.module),
			cell_text_or_null(lead->spot.file),
			lead->spot.line ? cell_number(lead->spot.line, 0) : CELL_NO_VALUE,
			cell_text_or_null(lead->doubt),
			cell_text(lead->advice),
			cell_rows(evidence),
			cell_text(evidence_text(report, lead)),
		};
		cells_of_figure(cells + 3, &lead->share);
		report_row(report, table, cells);
		explain(report, lead, rank);
	}
}

/* The manifest does not live as long as the report. */
static struct cell kept(struct report *report, const char *text)
{
	return text ? cell_text(report_printf(report, "%s", text)) : CELL_NO_VALUE;
}

static void add_steps(struct report *report, const struct manifest *manifest, bool on_page)
{
	static const struct column columns[] = {
		{ "name", FOR_ALL, "step" },
		{ "state", FOR_ALL },
		{ "reason", FOR_ALL, .wraps = true },
		{ "remedy", FOR_MACHINES },
	};
	struct table *table =
		report_table(report, (struct table){ "steps", "Steps", COLUMNS(columns),
						     on_page ? FOR_ALL : FOR_JSON });
	VEC_EACH(step, &manifest->steps) {
		const char *state = step_state_name(step->state);
		struct cell name = kept(report, step->name), reason = kept(report, step->reason),
			    remedy = kept(report, step->remedy);
		report_row(report, table,
			   (struct cell[]){ name,
					    cell_toned(cell_text(state), step->state == STEP_FAILED
										 ? TONE_BAD
										 : TONE_PLAIN),
					    reason, remedy });
	}
}

/* Steps that were not done for one reason share a note. */
static void tell_of_steps(struct report *report, const struct manifest *manifest)
{
	const struct step_record *steps = manifest->steps.items;
	for (size_t first = 0, end; first < manifest->steps.count; first = end) {
		const struct step_record *step = &steps[first];
		string_vec names = { 0 };
		for (end = first; end < manifest->steps.count && steps[end].state == step->state &&
				  text_equal(steps[end].reason, step->reason);
		     end++)
			names_add(report, &names, steps[end].name);
		if (step->state == STEP_DONE || (step->state == STEP_SKIPPED && step->needless))
			continue;
		const char *text = report_printf(report, "%s %s: %s", names_list(report, &names),
						 step_state_name(step->state),
						 step->reason ?: "no reason is on record");
		if (step->state == STEP_FAILED)
			report_warn(report, text, kept(report, step->remedy).text);
		else
			report_note(report, text, kept(report, step->remedy).text);
	}
}

static void add_origin(struct report *report, const struct diagnosis *diagnosis)
{
	const struct manifest *manifest = &diagnosis->saved.manifest;
	string_vec *words;
	report->title = report_printf(report, "Profile of: %s", diagnosis->command);
	report->out_of_memory |= !ARENA_NEW(&report->arena, words, 1);
	if (!words)
		return;
	VEC_EACH(word, &manifest->command)
		report->out_of_memory |= !VEC_PUSH(&report->arena, words, kept(report, *word).text);
	report_field(report, "folder", kept(report, diagnosis->folder));
	report_field(report, "command", cell_list(words));
	report_field(report, "started", kept(report, manifest->started));
	report_field(report, "host", kept(report, manifest->host));
	report_field(report, "cpu", kept(report, manifest->cpu));
	report_field(report, "samples",
		     diagnosis->saved.time.event ? cell_number(diagnosis->saved.time.samples, 0)
						 : CELL_NO_VALUE);
}

/* A script may start the launcher, which then shows only in the samples. */
static void add_launcher(struct report *report, const struct saved_profile *saved)
{
	static const struct column columns[] = {
		{ "who", FOR_ALL, "" }, { "samples", FOR_ALL, .right = true },
		{ "share", FOR_JSON },	{ "CPU time", FOR_PEOPLE, .right = true },
		{ "status", FOR_ALL },
	};
	const struct sampling *time = &saved->time;
	string_vec words = { 0 };
	VEC_EACH(word, &saved->manifest.command)
		report->out_of_memory |= !VEC_PUSH(&report->arena, &words, *word);
	report->out_of_memory |= !VEC_PUSH(&report->arena, &words, NULL);
	const char *launcher = report->out_of_memory ? NULL : launcher_in(words.items);
	if (!launcher && !time->launcher_samples)
		return;
	warn_of_launcher(report, launcher ?: "the launcher");
	if (!time->samples && !time->launcher_samples)
		return;
	report_note(report, "functions, lines, loops and stacks are the ranks' alone", NULL);
	struct table *table =
		report_table(report, (struct table){ "launch", "On this host", COLUMNS(columns),
						     FOR_PEOPLE | FOR_JSON });
	for (int own = 0; own < 2; own++) {
		double share = 100 * (own ? time->launcher_share : 1 - time->launcher_share);
		report_row(report, table,
			   (struct cell[]){
				   cell_text(own ? "launcher" : "ranks"),
				   cell_number(own ? time->launcher_samples : time->samples, 0),
				   cell_number(share, 0),
				   cell_text(report_printf(report, "%.1f%%", share)),
				   cell_status(&(struct reading){ .status = TALLY_ESTIMATED }) });
	}
}

static void tell_of_worth(struct report *report, const struct diagnosis *diagnosis)
{
	const struct saved_profile *saved = &diagnosis->saved;
	const struct lead *leads = diagnosis->leads.items;
	bool has_findings = leads && !leads->about_machine, few = saved->time.samples < FEW_SAMPLES;
	if (!has_findings)
		report_note(report,
			    few ? "there is no finding: too little was measured"
				: "there is no finding: no function and no overhead stands out",
			    few ? NULL : "the page's flame graph shows which callers add up");
	if (diagnosis->leads.count > 1 && !leads[1].about_machine && leads[0].share.has_interval &&
	    leads[1].share.has_interval && leads[1].share.high > leads[0].share.low)
		report_note(report,
			    "the first two findings are too close for their order to be sure",
			    NULL);
	bool is_waiting = has_findings && text_equal(leads->kind, "waiting");
	if (saved->time.event && few)
		(is_waiting ? report_note : report_warn)(
			report,
			report_printf(report, "too few samples to rank the code by: %.0f",
				      saved->time.samples),
			is_waiting || runs_differ_in_work(saved) ? NULL
								 : "give the command more work");
	VEC_EACH(warning, &saved->warnings)
		if (!few || !text_after(warning->text, "too few samples"))
			report_warn(report, warning->text, warning->remedy);
}

struct tally_error *profile_report(const char *folder, enum format format, struct report *report,
				   bool *damaged)
{
	AUTO(diagnosis_free) struct diagnosis diagnosis = { 0 };
	const struct saved_profile *saved = &diagnosis.saved;
	bool on_page = report->leads_with_paragraphs = format == FORMAT_HTML;
	TRY(diagnosis_make(&diagnosis, report, folder));
	add_origin(report, &diagnosis);
	add_findings(report, &diagnosis.leads);
	const char *title = saved->runs > 1 ? report_printf(report, "Counts, as means of %.0f runs",
							    saved->runs)
					    : "Counts";
	add_figures(report,
		    report_table(report, (struct table){ "counts", title, COLUMNS(figure_columns),
							 FOR_PEOPLE | FOR_JSON, .bare = true }),
		    &saved->counts);
	add_launcher(report, saved);
	if (on_page) {
		TRY(profile_page_add(report, saved));
		add_figures(report,
			    report_table(report,
					 (struct table){ "system", "The whole machine, meanwhile",
							 COLUMNS(figure_columns), FOR_PEOPLE }),
			    &saved->system);
	}
	add_steps(report, &saved->manifest, on_page);
	tell_of_steps(report, &saved->manifest);
	*damaged = diagnosis_warn(&diagnosis, report);
	tell_of_worth(report, &diagnosis);
	if (on_page && saved->manifest.host)
		report_note(report,
			    report_printf(report, "measured at %s on %s: %s, %zu CPUs, Linux %s",
					  saved->manifest.started ?: "?", saved->manifest.host,
					  saved->manifest.cpu ?: "unknown CPU",
					  saved->manifest.cpus, saved->manifest.kernel ?: "?"),
			    NULL);
	return NULL;
}
