#include "tools/topdown/notes.h"

#include <sys/param.h>

#include "tools/stat/ranks.h"
#include "tools/topdown/advice.h"

enum {
	PMU = LABEL_COUNT,
	WORK,
	NAME,
	PATH,
	CERTAINTY,
	CONTENDERS,
	MEANING,
	ADVICE,
	SAMPLE,
	COLUMN_COUNT,
};

void view_start_findings(struct view *view)
{
	struct column columns[COLUMN_COUNT] = {
		[PMU] = { "pmu", FOR_JSON },
		[WORK] = { "work", FOR_JSON },
		[NAME] = { "name", FOR_JSON },
		[PATH] = { "path", FOR_JSON },
		[CERTAINTY] = { "certainty", FOR_JSON },
		[CONTENDERS] = { "contenders", FOR_JSON },
		[MEANING] = { "meaning", FOR_JSON },
		[ADVICE] = { "advice", FOR_JSON },
		[SAMPLE] = { "sample_event", FOR_JSON },
	};
	view->findings = view_table(view, (struct table){ "bottlenecks", .audience = FOR_JSON },
				    columns, COLUMN_COUNT);
}

static struct cell contenders_of(struct view *view, const struct finding *finding)
{
	const struct node *nodes = view->topdown->tree.nodes.items;
	struct cell names = cell_list(NULL);
	for (size_t i = 0; i < finding->contender_count; i++)
		names = cell_append(view->report, names, nodes[finding->contenders[i]].name);
	return names;
}

static struct cell path_to(struct view *view, size_t at)
{
	if (at == NO_NODE)
		return cell_list(NULL);
	const struct node *node = &view->topdown->tree.nodes.items[at];
	return cell_append(view->report, path_to(view, node->parent), node->name);
}

static const char *joined(struct view *view, struct cell names, const char *between)
{
	const char *text = NULL;
	VEC_EACH(name, names.list)
		text = text ? report_printf(view->report, "%s%s%s", text, between, *name) : *name;
	return text ?: "";
}

const char *finding_in_brief(struct view *view, const struct finding *finding)
{
	if (finding->contender_count)
		return report_printf(view->report, "%s?",
				     joined(view, contenders_of(view, finding), " or "));
	if (finding->node == NO_NODE)
		return finding->certainty == CERTAIN ? "none" : "unknown";
	return report_printf(view->report, "%s%s",
			     view->topdown->tree.nodes.items[finding->node].name,
			     finding->certainty == CERTAIN ? "" : "?");
}

static const char *headline(struct view *view, const struct breakdown *breakdown,
			    const struct finding *finding)
{
	static const char starts[][10] = { "", "probably ", "perhaps ", "perhaps " };
	if (finding->node != NO_NODE)
		return report_printf(view->report, "%s%s, %.1f%%", starts[finding->certainty],
				     joined(view, path_to(view, finding->node), " > "),
				     (double)breakdown->shares[finding->node].reading.value);
	return finding->contender_count		  ? "unclear"
	       : finding->certainty >= INCOMPLETE ? "unknown"
						  : "none: no node is over its threshold";
}

static void say(struct view *view, const char *label, const char *text)
{
	if (text)
		report_paragraph(view->report, (struct paragraph){ label, text });
}

static void say_doubts(struct view *view, const struct finding *finding)
{
	static const char doubts[][80] = {
		[UNBOUNDED] = "it rests on values that are not exact, and whose error is not known",
		[INCOMPLETE] = "some of the nodes that it could be have no value",
		[UNSOUND] = "the shares that it rests on cannot all be right",
	};
	const struct stat_result *counts = view->topdown->counts;
	const char *within = finding->node == NO_NODE ? "" : "within that, ";
	const char *why = finding->contender_count > 1
				  ? "their intervals overlap"
				  : "its interval reaches across the threshold";
	const char *remedy = counts && counts->experiment.run_each_pass
				     ? "More runs, with -r"
				     : "A longer run, or --passes";
	if (finding->contender_count)
		say(view, "doubt",
		    report_printf(view->report, "%sit may be %s: %s. %s, would narrow that", within,
				  joined(view, contenders_of(view, finding), " or "), why, remedy));
	say(view, "doubt", finding->certainty == CERTAIN ? NULL : doubts[finding->certainty]);
}

static void explain(struct view *view, const struct breakdown *breakdown, size_t kind,
		    const struct advice *advice)
{
	const struct topdown_result *topdown = view->topdown;
	const struct finding *finding = &breakdown->kinds[kind].finding;
	const char *pmu = topdown->tree.kinds.items[kind];
	const char *text = headline(view, breakdown, finding);
	if (pmu)
		text = report_printf(view->report, "on %s, %s", pmu, text);
	report_paragraph(view->report, (struct paragraph){ "bottleneck", text, .leads = true });
	say_doubts(view, finding);
	say(view, "meaning", advice->meaning);
	say(view, "try", advice->remedy);
	say(view, "sample", advice->sample_event);
	size_t node = finding->node;
	if (node != NO_NODE && topdown->tree.nodes.items[node].end > node + 1 &&
	    !breakdown->shares[node + 1].measured && !topdown->request->drill &&
	    topdown->steps.count)
		say(view, "next",
		    report_printf(view->report,
				  "--drill looks deeper, with more runs; -l %u does in one",
				  topdown->tree.nodes.items[node].level + 1));
}

struct tally_error *view_add_finding(struct view *view, const struct breakdown *breakdown,
				     size_t kind)
{
	static const char certainties[][12] = { "certain", "unbounded", "incomplete", "unsound" };
	const struct tree *tree = &view->topdown->tree;
	const struct finding *finding = &breakdown->kinds[kind].finding;
	bool explained = !view->has_runs && !view->has_times && !view->has_places &&
			 breakdown->kinds[kind].percent != 0;
	struct advice advice = { 0 };
	if (finding->node != NO_NODE && (explained || view->findings))
		TRY(advice_for(tree, finding->node, view->topdown->cpu_id, &view->report->arena,
			       &advice));
	if (explained)
		explain(view, breakdown, kind, &advice);
	if (!view->findings)
		return NULL;
	struct cell cells[COLUMN_COUNT] = {
		[PMU] = cell_text(tree->kinds.items[kind] ?: view->topdown->only_pmu),
		[WORK] = cell_number(tree->kinds.count > 1 ? breakdown->kinds[kind].percent : 100,
				     0),
		[NAME] = finding->node == NO_NODE
				 ? CELL_NO_VALUE
				 : cell_text(tree->nodes.items[finding->node].name),
		[PATH] = path_to(view, finding->node),
		[CERTAINTY] = cell_text(finding->contender_count && finding->certainty == CERTAIN
						? "open"
						: certainties[finding->certainty]),
		[CONTENDERS] = contenders_of(view, finding),
		[MEANING] = cell_text(advice.meaning),
		[ADVICE] = cell_text(advice.remedy),
		[SAMPLE] = cell_text(advice.sample_event),
	};
	view_row(view, view->findings, breakdown, cells);
	return NULL;
}

const char *share_remark(struct view *view, const struct share *share)
{
	if (!share_has_value(share))
		return share->reading.reason.cause;
	if (share->doubts & DOUBT_RANGE)
		return share->reading.value < 0 ? "out of range: below 0"
						: "out of range: above 100%";
	if (share->doubts & DOUBT_SUM)
		return report_printf(view->report, "with its siblings, it adds up to %.1f%%",
				     share->sum);
	return share->zero_events ? report_printf(view->report, "read 0: %s", share->zero_events)
				  : NULL;
}

void view_gather_notes(struct view *view, const struct breakdown *breakdown, size_t at)
{
	struct report *report = view->report;
	const struct node *nodes = view->topdown->tree.nodes.items;
	const struct share *share = &breakdown->shares[at];
	/* Where we counted, the notes on the events explain the estimates. */
	bool explained = view->topdown->steps.count == 1 && share->reading.has_interval &&
			 !share->approximate;
	if (share->reading.status != TALLY_EXACT && !explained)
		complaints_add(report, &view->complaints, nodes[at].name, &share->reading,
			       !stat_is_left_to_others(share->reading.reason));
	if (share->doubts & DOUBT_RANGE)
		names_add(report, &view->out_of_range, nodes[at].name);
	if (share->doubts & DOUBT_SUM)
		names_add(report, &view->bad_sums,
			  nodes[at].parent == NO_NODE ? "100%" : nodes[nodes[at].parent].name);
}

static void note_tree(struct view *view)
{
	struct report *report = view->report;
	const struct topdown_result *topdown = view->topdown;
	unsigned depth = tree_depth(&topdown->tree);
	string_vec strays = { 0 };
	const char *own_kind = NULL;
	unsigned own_depth = 0;
	bool vendors = false;
	VEC_EACH(node, &topdown->tree.nodes) {
		if (metric_is_builtin(node->metric)) {
			own_kind = node->pmu;
			own_depth = MAX(own_depth, node->level);
		} else {
			vendors |= !node->metric->by_user;
		}
	}
	bool builtin = own_depth;
	report_field(report, "depth", cell_number(depth, 0));
	report_field(report, "builtin", cell_boolean(builtin));
	if (topdown->import && !topdown->cpu_id && builtin)
		report_note(report,
			    "the file does not say which CPU it is from, so the formulas are "
			    "perftally's own",
			    "--cpu-model selects the vendor's");
	else if (topdown->fell_back)
		report_note(report,
			    "the formulas are perftally's own, over the topdown-* events alone; a "
			    "vendor's, which correct those a little, need a catalog and more "
			    "events in the file",
			    NULL);
	else if (builtin)
		REPORT_NOTE(report,
			    "'perftally catalog import' takes the vendor's files, if there are any",
			    "no catalog has a tree for %s, so the formulas are perftally's own, "
			    "which end at level %u",
			    vendors && own_kind ? own_kind : "this CPU", own_depth);
	else if (topdown->request->level > depth)
		REPORT_NOTE(report, NULL, "this tree ends at level %u", depth);
	VEC_EACH(metric, &topdown->tree.strays)
		if ((*metric)->level <= topdown->request->level || (*metric)->by_user)
			names_add(report, &strays, (*metric)->name);
	if (strays.count)
		REPORT_NOTE(report, "'perftally stat -M' computes any metric",
			    "%s: left out, for want of a parent in the tree",
			    names_list(report, &strays));
}

void view_finish(struct view *view)
{
	static const char causes[] = "--passes rules out errors of estimation; otherwise a formula "
				     "does not fit this CPU, or needs both threads of a core";
	struct report *report = view->report;
	note_tree(view);
	if (view->hidden)
		REPORT_NOTE(report, "--all shows every node",
			    "%zu node%s under parents that are below their thresholds %s not shown",
			    view->hidden, plural(view->hidden), view->hidden == 1 ? "is" : "are");
	complaints_tell(report, &view->complaints);
	if (view->out_of_range.count)
		REPORT_WARN(
			report, view->bad_sums.count ? NULL : causes,
			"%s: out of the range from 0 to 100%%, so not to be taken at face value",
			names_list(report, &view->out_of_range));
	if (view->bad_sums.count)
		REPORT_WARN(report, causes, "the shares that make up %s do not add up to it",
			    names_list(report, &view->bad_sums));
}
