/* What `perftally merge` says of its inputs, and of every figure that is not exact. */
#include "cli/merge/merge.h"
#include "report/complaints.h"

enum {
	MOST_TOLD = 10,	       /* of one kind; the rest are counted */
	MOST_EXPLAINED = 1000, /* figures: each is compared with all the causes before it */
};

bool merge_is_by_ticks(const struct total *total)
{
	return total->sum.status == TALLY_ESTIMATED &&
	       (text_equal(total->quantity->name, "user-time") ||
		text_equal(total->quantity->name, "system-time"));
}

static const char *ranks_text(struct merge_job *job, const struct rank_set *ranks)
{
	struct report *report = &job->report;
	return report_keep(report,
			   rank_set_text(ranks, &report->arena, selection_noun(&job->selection)));
}

/* Whether the one at @index is still to be told. After the last that is, this counts the rest. */
static bool has_room(struct report *report, size_t index, size_t count, const char *what)
{
	if (index == MOST_TOLD)
		report_warn(report, report_printf(report, "and %zu more %s", count - index, what),
			    NULL);
	return index < MOST_TOLD;
}

static void note_files(struct merge_job *job)
{
	struct report *report = &job->report;
	const string_vec *damage = &job->damage, *foreign = &job->foreign;
	for (size_t i = 0; i < damage->count && has_room(report, i, damage->count, "bad files");
	     i++)
		report_warn(report, report_printf(report, "left out: %s", damage->items[i]), NULL);
	if (foreign->count)
		report_note(
			report,
			report_printf(report, "passed over: %s",
				      report_keep(report, text_list(&report->arena, foreign, 2))),
			NULL);
	if (job->selection.stale)
		report_note(report,
			    report_printf(report, "left out: %zu file%s of earlier jobs",
					  job->selection.stale, plural(job->selection.stale)),
			    NULL);
	if (job->selection.apart_in_time)
		report_warn(report,
			    "some ranks had ended long before others began, and the launcher gave "
			    "the job no name: they may be of different jobs",
			    "--latest leaves the earlier ones out");
}

static const char *in_pass(struct merge_job *job, unsigned index)
{
	return job->selection.passes > 1 ? report_printf(&job->report, " in pass %u", index + 1)
					 : "";
}

static void note_missing(struct merge_job *job)
{
	static const struct column columns[] = { { "first", FOR_JSON },
						 { "last", FOR_JSON },
						 { "pass", FOR_JSON } };
	const struct selection *selection = &job->selection;
	struct report *report = &job->report;
	struct table *table =
		report_table(report, (struct table){ "missing", COLUMNS(columns), FOR_JSON });
	size_t short_passes = 0, told = 0;
	for (unsigned pass = 0; pass < selection->passes; pass++)
		short_passes += selection->rolls[pass].missing.count > 0;
	for (unsigned pass = 0; pass < selection->passes; pass++) {
		const struct rank_set *missing = &selection->rolls[pass].missing;
		VEC_EACH(span, &missing->spans)
			report_row(report, table,
				   (struct cell[]){ cell_number(span->first, 0),
						    cell_number(span->last, 0),
						    selection->passes > 1 ? cell_number(pass + 1, 0)
									  : CELL_NONE });
		if (!missing->count || !has_room(report, told++, short_passes, "passes lack ranks"))
			continue;
		report_warn(
			report,
			missing->count == selection->size
				? report_printf(report, "missing: pass %u of %u", pass + 1,
						selection->passes)
				: report_printf(report, "missing%s: %s, of %u", in_pass(job, pass),
						ranks_text(job, missing), selection->size),
			missing->count == selection->size
				? report_printf(report, "launch the job with --pass %u", pass + 1)
				: "a rank that is killed leaves no file; where hosts do not share "
				  "the folder, copy their files together");
	}
	if (!selection->size_is_known)
		report_warn(report,
			    report_printf(report,
					  "the launcher did not say how many ranks there were: any "
					  "after rank %u would not be missed",
					  selection->size - 1),
			    NULL);
}

static struct tally_error *note_duplicates(struct merge_job *job)
{
	static const struct column columns[] = { { "rank", FOR_JSON },
						 { "pass", FOR_JSON },
						 { "file", FOR_JSON } };
	struct report *report = &job->report;
	struct table *table =
		report_table(report, (struct table){ "duplicates", COLUMNS(columns), FOR_JSON });
	struct rank_set ranks = { 0 };
	string_vec files = { 0 };
	VEC_EACH(each, &job->selection.duplicates) {
		const struct part *part = *each;
		TRY_ALLOC(rank_set_add(&ranks, &report->arena, part->rank, part->rank));
		names_add(report, &files, part->file);
		report_row(report, table,
			   (struct cell[]){ cell_number(part->rank, 0),
					    part->pass ? cell_number(part->pass, 0) : CELL_NONE,
					    cell_text(part->file) });
	}
	if (ranks.count)
		report_warn(report,
			    report_printf(report,
					  "duplicate: %s; only the latest result of each is used, "
					  "and not that in %s",
					  ranks_text(job, &ranks), names_list(report, &files)),
			    NULL);
	return NULL;
}

static void note_likeness(struct merge_job *job)
{
	const struct selection *selection = &job->selection;
	struct report *report = &job->report;
	bool overlaps = false, split = false;
	VEC_EACH(part, &selection->parts) {
		overlaps |= (*part)->may_overlap;
		split |= (*part)->is_split;
	}
	if (selection->cpus.all.count > 1)
		report_warn(
			report,
			report_printf(report, "different CPU models are added up: %s",
				      report_keep(report, selection_list_groups(selection,
										&selection->cpus))),
			NULL);
	if (selection->left_out.count)
		report_warn(report,
			    report_printf(report, "left out, as of another CPU model: %s",
					  ranks_text(job, &selection->left_out)),
			    NULL);
	if (selection->programs.all.count > 1)
		report_warn(report,
			    report_printf(report, "the programs differ: %s",
					  report_keep(report,
						      selection_list_groups(selection,
									    &selection->programs))),
			    NULL);
	if (overlaps && selection->ranks > selection->rolls[0].hosts)
		report_warn(report,
			    "the ranks counted CPUs, cgroups or other processes: what several of "
			    "them counted is in the sums several times",
			    NULL);
	if (split)
		report_note(report,
			    "the rows of threads and CPUs are added up, and their metrics left out",
			    NULL);
}

static void note_work(struct merge_job *job)
{
	const struct selection *selection = &job->selection;
	struct report *report = &job->report;
	if (selection->passes < 2)
		return;
	report_field(report, "same_work", cell_boolean(selection->same_work));
	if (!selection->anchor)
		return;
	report_field(report, "anchor", cell_text(selection->anchor));
	report_field(report, "anchor_difference", cell_number(100 * selection->difference, 0));
	(selection->same_work ? report_note : report_warn)(
		report,
		report_printf(report, "the passes did %sthe same work: %s differs by %.2f%%",
			      selection->same_work ? "" : "not do ", selection->anchor,
			      100 * selection->difference),
		selection->same_work ? NULL
				     : "ranks that spin while they wait do more or less work each "
				       "time; without --pass, the events take turns in one launch");
}

static void note_figures(struct merge_job *job)
{
	struct report *report = &job->report;
	complaint_vec complaints = { 0 };
	string_vec of_node = { 0 }, repeated = { 0 };
	size_t explained = 0;
	bool has_tree = false;
	VEC_EACH(total, &job->totals) {
		const char *name = merge_name(job, total->quantity);
		if (total->sum.status != TALLY_EXACT && explained++ < MOST_EXPLAINED)
			complaints_add(report, &complaints, name, &total->sum,
				       !merge_is_by_ticks(total) &&
					       total->sum.status != TALLY_UNSUPPORTED);
		if (total->quantity->of_node && total->valued)
			names_add(report, total->repeated ? &repeated : &of_node, name);
		has_tree |= total->quantity->kind == QUANTITY_NODE;
	}
	complaints_tell(report, &complaints);
	if (of_node.count)
		report_note(report,
			    report_printf(report,
					  "%s: of whole hosts, each while its first rank ran",
					  names_list(report, &of_node)),
			    NULL);
	if (repeated.count)
		report_warn(report,
			    report_printf(report,
					  "%s: of whole hosts, but counted more than once under "
					  "one host's name; only the first count is used",
					  names_list(report, &repeated)),
			    NULL);
	if (has_tree)
		report_note(report,
			    "these shares are of each rank's own cycles; those of the whole job, "
			    "and any that need several passes, follow from the sums",
			    "perftally merge --format json ... | perftally topdown --import -");
}

struct tally_error *merge_add_notes(struct merge_job *job)
{
	struct report *report = &job->report;
	const struct rank_groups *warnings = &job->selection.warnings;
	note_files(job);
	note_missing(job);
	TRY(note_duplicates(job));
	note_likeness(job);
	note_work(job);
	note_figures(job);
	for (size_t i = 0; i < warnings->all.count &&
			   has_room(report, i, warnings->all.count, "warnings, in the files");
	     i++)
		report_warn(report,
			    report_printf(report, "%s: %s",
					  ranks_text(job, &warnings->all.items[i].ranks),
					  warnings->all.items[i].text),
			    NULL);
	return NULL;
}
