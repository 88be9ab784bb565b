/* The report of one profile: its findings, and what they rest on. */
#include "cli/profile/figures.h"
#include "cli/profile/tables.h"
#include "report/complaints.h"

enum {
	COMMAND_SHOWN = 300, /* bytes */
};

static const struct column figure_columns[] = {
	{ "name", FOR_ALL, "" },
	{ "value", FOR_ALL, "a run",
	  PARTS(FIGURE_PARTS, UNIT_PART(FOR_MACHINES), MARGIN_PART(.show = show_margin),
		STATUS_PART(FOR_PEOPLE)) },
};

static void add_figures(struct report *report, struct table *table, const figure_vec *figures)
{
	VEC_EACH(figure, figures)
		report_row(
			report, table,
			(struct cell[]){ cell_text(figure->name),
					 cell_of_reading(report, &figure->reading, figure->unit) });
}

static const char *figure_text(struct report *report, const struct figure *figure)
{
	struct cell cell = { .reading = &figure->reading, .unit = figure->unit };
	const char *margin = show_margin(report, cell).text;
	return report_printf(report, "%s: %s%s%s (%s)", figure->name,
			     show_amount(report, cell).text, margin ? " " : "", margin ?: "",
			     tally_status_name(figure->reading.status));
}

static const char *evidence_text(struct report *report, const struct lead *lead)
{
	const char *text = "";
	VEC_EACH(figure, &lead->evidence)
		text = report_printf(report, "%s%s%s", text, *text ? "; " : "",
				     figure_text(report, figure));
	return text;
}

static void say(struct report *report, const char *label, const char *text)
{
	if (text)
		report_paragraph(report, (struct paragraph){ label, text });
}

static void explain(struct report *report, const struct lead *lead, size_t rank)
{
	const char *label =
		lead->about_machine ? "machine" : report_printf(report, "finding %zu", rank);
	report_paragraph(report, (struct paragraph){ label, lead->title, .leads = true });
	say(report, "at stake",
	    report_printf(report, "%s%.0f%% of the %s", lead->doubt ? "perhaps " : "about ",
			  (double)lead->share.value, lead->about_machine ? "wall time" : "run"));
	say(report, "where", spot_text(report, &lead->spot));
	say(report, "process",
	    lead->command ? report_shorten(report, lead->command, COMMAND_SHOWN) : NULL);
	VEC_EACH(figure, &lead->evidence)
		say(report, figure == lead->evidence.items ? "evidence" : "",
		    figure_text(report, figure));
	say(report, "doubt", lead->doubt);
	say(report, "try", lead->advice);
}

static const char *granularity_of(const struct spot *spot)
{
	return spot->line && !spot->at_head ? "line" : spot->function ? "function" : NULL;
}

static void add_findings(struct report *report, const lead_vec *leads)
{
	static const struct column columns[] = {
		{ "rank", FOR_MACHINES },	 { "kind", FOR_MACHINES },
		{ "title", FOR_MACHINES },	 { "share", FOR_MACHINES, SHARE_PARTS },
		{ "function", FOR_MACHINES },	 { "module", FOR_MACHINES },
		{ "file", FOR_MACHINES },	 { "line", FOR_MACHINES },
		{ "doubt", FOR_MACHINES },	 { "advice", FOR_MACHINES },
		{ "evidence", FOR_JSON },	 { "evidence", FOR_CSV },
		{ "callee", FOR_MACHINES },	 { "command", FOR_MACHINES },
		{ "granularity", FOR_MACHINES },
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
			cell_of_share(report, &lead->share),
			cell_text_or_null(lead->spot.function),
			cell_text_or_null(lead->spot.module),
			cell_text_or_null(lead->spot.file),
			lead->spot.line ? cell_number(lead->spot.line, 0) : CELL_NO_VALUE,
			cell_text_or_null(lead->doubt),
			cell_text(lead->advice),
			cell_rows(evidence),
			cell_text(evidence_text(report, lead)),
			cell_text_or_null(lead->callee),
			cell_text_or_null(lead->command),
			cell_text_or_null(granularity_of(&lead->spot)),
		};
		report_row(report, table, cells);
		explain(report, lead, rank);
	}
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
		struct cell state = cell_text(step_state_name(step->state));
		state.tone = step->state == STEP_FAILED ? TONE_BAD : TONE_PLAIN;
		report_row(report, table,
			   (struct cell[]){ cell_text(step->name), state,
					    cell_text_or_null(step->reason),
					    cell_text_or_null(step->remedy) });
	}
}

static void add_origin(struct report *report, const struct diagnosis *diagnosis)
{
	const struct manifest *manifest = &diagnosis->saved.manifest;
	report->title = report_printf(report, "Profile of: %s", diagnosis->command);
	report_field(report, "folder", cell_text_or_null(diagnosis->folder));
	report_field(report, "target", cell_text(target_name(manifest->target)));
	report_field(report, "processes", cell_text_or_null(manifest->processes));
	report_field(report, "command", cell_list(&manifest->command));
	report_field(report, "started", cell_text_or_null(manifest->started));
	report_field(report, "host", cell_text_or_null(manifest->host));
	report_field(report, "cpu", cell_text_or_null(manifest->cpu));
	report_field(report, "samples",
		     diagnosis->saved.time.event ? cell_number(diagnosis->saved.time.samples, 0)
						 : CELL_NO_VALUE);
}

static void add_launcher(struct report *report, const struct saved_samples *time)
{
	static const struct column columns[] = {
		{ "who", FOR_ALL, "" },
		{ "samples", FOR_ALL, .right = true },
		{ "share", FOR_ALL, "CPU time", .right = true },
		{ "status", FOR_ALL },
	};
	struct table *table =
		report_table(report, (struct table){ "launch", "On this host", COLUMNS(columns),
						     FOR_PEOPLE | FOR_JSON });
	for (int own = 0; own < 2; own++) {
		double share = 100 * (own ? time->launcher_share : 1 - time->launcher_share);
		report_row(report, table,
			   (struct cell[]){
				   cell_text(own ? "launcher" : "ranks"),
				   cell_number(own ? time->launcher_samples : time->samples, 0),
				   cell_percent(share, 1), cell_of_status(TALLY_ESTIMATED) });
	}
}

struct tally_error *profile_report(const struct diagnosis *diagnosis, enum format format,
				   struct report *report)
{
	const struct saved_profile *saved = &diagnosis->saved;
	const struct manifest *manifest = &saved->manifest;
	bool on_page = report->leads_with_paragraphs = format == FORMAT_HTML;
	add_origin(report, diagnosis);
	add_findings(report, &diagnosis->leads);
	struct table counts = { "counts", "Counts", COLUMNS(figure_columns), FOR_PEOPLE | FOR_JSON,
				.bare = true };
	if (saved->runs > 1)
		counts.title = report_printf(report, "Counts, as means of %.0f runs", saved->runs);
	add_figures(report, report_table(report, counts), &saved->counts);
	if (diagnosis->launcher && (saved->time.samples || saved->time.launcher_samples))
		add_launcher(report, &saved->time);
	if (on_page) {
		struct table system = { "system", "The whole machine, meanwhile",
					COLUMNS(figure_columns), FOR_PEOPLE };
		TRY(profile_add_page(saved, report));
		add_figures(report, report_table(report, system), &saved->system);
	}
	add_steps(report, manifest, on_page);
	diagnosis_explain(diagnosis, report);
	if (on_page && manifest->host && !manifest->recording)
		REPORT_NOTE(report, NULL, "measured at %s on %s: %s, %zu CPUs, Linux %s",
			    manifest->started ?: "?", manifest->host,
			    manifest->cpu ?: "unknown CPU", manifest->cpus,
			    manifest->kernel ?: "?");
	return NULL;
}
