/* What `perftally merge` says of its inputs, and of every figure that is not exact. */
#include "report/complaints.h"
#include "tools/merge/merge.h"

enum {
	MOST_TOLD = 10,	       /* of one kind; the rest are counted */
	MOST_EXPLAINED = 1000, /* figures: each is compared with all the causes before it */
};

static const char *ranks_text(const struct merge_result *result, struct report *report,
			      const struct rank_set *ranks)
{
	return report_keep(
		report, rank_set_text(ranks, &report->arena, selection_noun(&result->selection)));
}

/* Whether the one at @index is still to be told. After the last that is, this counts the rest. */
static bool has_room(struct report *report, size_t index, size_t count, const char *what)
{
	if (index == MOST_TOLD)
		REPORT_WARN(report, NULL, "and %zu more %s", count - index, what);
	return index < MOST_TOLD;
}

static void note_files(const struct merge_result *result, struct report *report)
{
	const string_vec *damage = &result->damage, *foreign = &result->foreign;
	for (size_t i = 0; i < damage->count && has_room(report, i, damage->count, "bad files");
	     i++)
		REPORT_WARN(report, NULL, "left out: %s", damage->items[i]);
	if (foreign->count)
		REPORT_NOTE(report, NULL, "passed over: %s",
			    report_keep(report, text_list(&report->arena, foreign, 2)));
	if (result->selection.stale)
		REPORT_NOTE(report, NULL, "left out: %zu file%s of earlier jobs",
			    result->selection.stale, plural(result->selection.stale));
	if (result->selection.apart_in_time)
		report_warn(report,
			    "some ranks had ended long before others began, and the launcher gave "
			    "the job no name: they may be of different jobs",
			    "--latest leaves the earlier ones out");
}

static void note_missing(const struct merge_result *result, struct report *report)
{
	static const char gather[] = "a rank that is killed leaves no file; where hosts do not "
				     "share the folder, copy their files together";
	const struct selection *selection = &result->selection;
	size_t short_passes = 0, told = 0;
	for (unsigned pass = 0; pass < selection->passes; pass++)
		short_passes += selection->rolls[pass].missing.count > 0;
	for (unsigned pass = 0; pass < selection->passes; pass++) {
		const struct rank_set *missing = &selection->rolls[pass].missing;
		if (!missing->count || !has_room(report, told++, short_passes, "passes lack ranks"))
			continue;
		if (missing->count == selection->size)
			REPORT_WARN(
				report,
				report_printf(report, "launch the job with --pass %u", pass + 1),
				"missing: pass %u of %u", pass + 1, selection->passes);
		else
			REPORT_WARN(report, gather, "missing%s: %s, of %u",
				    selection->passes > 1
					    ? report_printf(report, " in pass %u", pass + 1)
					    : "",
				    ranks_text(result, report, missing), selection->size);
	}
	if (!selection->size_is_known)
		REPORT_WARN(report, NULL,
			    "the launcher did not say how many ranks there were: any "
			    "after rank %u would not be missed",
			    selection->size - 1);
}

static void note_duplicates(const struct merge_result *result, struct report *report)
{
	struct rank_set ranks = { 0 };
	string_vec files = { 0 };
	VEC_EACH(each, &result->selection.duplicates) {
		const struct part *part = *each;
		report_had_memory(report,
				  rank_set_add(&ranks, &report->arena, part->rank, part->rank));
		names_add(report, &files, part->file);
	}
	if (ranks.count)
		REPORT_WARN(report, NULL,
			    "duplicate: %s; only the latest result of each is used, "
			    "and not that in %s",
			    ranks_text(result, report, &ranks), names_list(report, &files));
}

static void note_likeness(const struct merge_result *result, struct report *report)
{
	const struct selection *selection = &result->selection;
	bool overlaps = false, split = false;
	VEC_EACH(part, &selection->parts) {
		overlaps |= (*part)->may_overlap;
		split |= (*part)->is_split;
	}
	if (selection->cpus.all.count > 1)
		REPORT_WARN(
			report, NULL, "different CPU models are added up: %s",
			report_keep(report, selection_list_groups(selection, &selection->cpus)));
	if (selection->left_out.count)
		REPORT_WARN(report, NULL, "left out, as of another CPU model: %s",
			    ranks_text(result, report, &selection->left_out));
	if (selection->programs.all.count > 1)
		REPORT_WARN(report, NULL, "the programs differ: %s",
			    report_keep(report,
					selection_list_groups(selection, &selection->programs)));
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

static void note_work(const struct merge_result *result, struct report *report)
{
	const struct selection *selection = &result->selection;
	if (selection->anchor && selection->same_work)
		REPORT_NOTE(report, NULL, "the passes did the same work: %s differs by %.2f%%",
			    selection->anchor, 100 * selection->difference);
	else if (selection->anchor)
		REPORT_WARN(report,
			    "ranks that spin while they wait do more or less work each time; "
			    "without --pass, the events take turns in one launch",
			    "the passes did not do the same work: %s differs by %.2f%%",
			    selection->anchor, 100 * selection->difference);
}

static void note_figures(const struct merge_result *result, struct report *report)
{
	complaint_vec complaints = { 0 };
	string_vec of_node = { 0 }, repeated = { 0 };
	size_t explained = 0;
	bool has_tree = false;
	VEC_EACH(total, &result->totals) {
		if (total->sum.status != TALLY_EXACT && explained++ < MOST_EXPLAINED)
			complaints_add(report, &complaints, total->label, &total->sum,
				       !total_is_by_ticks(total) &&
					       total->sum.status != TALLY_UNSUPPORTED);
		if (total->quantity->of_node && total->valued)
			names_add(report, total->repeated ? &repeated : &of_node, total->label);
		has_tree |= total->quantity->kind == QUANTITY_NODE;
	}
	complaints_tell(report, &complaints);
	if (of_node.count)
		REPORT_NOTE(report, NULL, "%s: of whole hosts, each while its first rank ran",
			    names_list(report, &of_node));
	if (repeated.count)
		REPORT_WARN(report, NULL,
			    "%s: of whole hosts, but counted more than once under "
			    "one host's name; only the first count is used",
			    names_list(report, &repeated));
	if (has_tree)
		report_note(report,
			    "these shares are of each rank's own cycles; those of the whole job, "
			    "and any that need several passes, follow from the sums",
			    "perftally merge --format json ... | perftally topdown --import -");
}

void merge_explain(const struct merge_result *result, struct report *report)
{
	const struct rank_groups *warnings = &result->selection.warnings;
	note_files(result, report);
	note_missing(result, report);
	note_duplicates(result, report);
	note_likeness(result, report);
	note_work(result, report);
	note_figures(result, report);
	for (size_t i = 0; i < warnings->all.count &&
			   has_room(report, i, warnings->all.count, "warnings, in the files");
	     i++)
		REPORT_WARN(report, NULL, "%s: %s",
			    ranks_text(result, report, &warnings->all.items[i].ranks),
			    warnings->all.items[i].text);
}
