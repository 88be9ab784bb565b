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
		report_warn(report, report_printf(report, "and %zu more %s", count - index, what),
			    NULL);
	return index < MOST_TOLD;
}

static void note_files(const struct merge_result *result, struct report *report)
{
	const string_vec *damage = &result->damage, *foreign = &result->foreign;
	for (size_t i = 0; i < damage->count && has_room(report, i, damage->count, "bad files");
	     i++)
		report_warn(report, report_printf(report, "left out: %s", damage->items[i]), NULL);
	if (foreign->count)
		report_note(
			report,
			report_printf(report, "passed over: %s",
				      report_keep(report, text_list(&report->arena, foreign, 2))),
			NULL);
	if (result->selection.stale)
		report_note(report,
			    report_printf(report, "left out: %zu file%s of earlier jobs",
					  result->selection.stale, plural(result->selection.stale)),
			    NULL);
	if (result->selection.apart_in_time)
		report_warn(report,
			    "some ranks had ended long before others began, and the launcher gave "
			    "the job no name: they may be of different jobs",
			    "--latest leaves the earlier ones out");
}

static void note_missing(const struct merge_result *result, struct report *report)
{
	const struct selection *selection = &result->selection;
	size_t short_passes = 0, told = 0;
	for (unsigned pass = 0; pass < selection->passes; pass++)
		short_passes += selection->rolls[pass].missing.count > 0;
	for (unsigned pass = 0; pass < selection->passes; pass++) {
		const struct rank_set *missing = &selection->rolls[pass].missing;
		if (!missing->count || !has_room(report, told++, short_passes, "passes lack ranks"))
			continue;
		report_warn(
			report,
			missing->count == selection->size
				? report_printf(report, "missing: pass %u of %u", pass + 1,
						selection->passes)
				: report_printf(
					  report, "missing%s: %s, of %u",
					  selection->passes > 1
						  ? report_printf(report, " in pass %u", pass + 1)
						  : "",
					  ranks_text(result, report, missing), selection->size),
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

static struct tally_error *note_duplicates(const struct merge_result *result, struct report *report)
{
	struct rank_set ranks = { 0 };
	string_vec files = { 0 };
	VEC_EACH(each, &result->selection.duplicates) {
		const struct part *part = *each;
		TRY_ALLOC(rank_set_add(&ranks, &report->arena, part->rank, part->rank));
		names_add(report, &files, part->file);
	}
	if (ranks.count)
		report_warn(report,
			    report_printf(report,
					  "duplicate: %s; only the latest result of each is used, "
					  "and not that in %s",
					  ranks_text(result, report, &ranks),
					  names_list(report, &files)),
			    NULL);
	return NULL;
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
		report_warn(
			report,
			report_printf(report, "different CPU models are added up: %s",
				      report_keep(report, selection_list_groups(selection,
										&selection->cpus))),
			NULL);
	if (selection->left_out.count)
		report_warn(report,
			    report_printf(report, "left out, as of another CPU model: %s",
					  ranks_text(result, report, &selection->left_out)),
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

static void note_work(const struct merge_result *result, struct report *report)
{
	const struct selection *selection = &result->selection;
	if (!selection->anchor)
		return;
	(selection->same_work ? report_note : report_warn)(
		report,
		report_printf(report, "the passes did %sthe same work: %s differs by %.2f%%",
			      selection->same_work ? "" : "not do ", selection->anchor,
			      100 * selection->difference),
		selection->same_work ? NULL
				     : "ranks that spin while they wait do more or less work each "
				       "time; without --pass, the events take turns in one launch");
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

struct tally_error *merge_explain(const struct merge_result *result, struct report *report)
{
	const struct rank_groups *warnings = &result->selection.warnings;
	note_files(result, report);
	note_missing(result, report);
	TRY(note_duplicates(result, report));
	note_likeness(result, report);
	note_work(result, report);
	note_figures(result, report);
	for (size_t i = 0; i < warnings->all.count &&
			   has_room(report, i, warnings->all.count, "warnings, in the files");
	     i++)
		report_warn(report,
			    report_printf(report, "%s: %s",
					  ranks_text(result, report, &warnings->all.items[i].ranks),
					  warnings->all.items[i].text),
			    NULL);
	return NULL;
}
