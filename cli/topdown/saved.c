/* The tree of counts that were saved. */
#include "host/storage/claims.h"
#include <math.h>

#include "cli/topdown/import.h"
#include "cli/topdown/topdown.h"

static void release_import(struct import **import)
{
	import_close(*import);
}

static struct metric_set new_set(struct import *import, const struct book *book)
{
	return (struct metric_set){ .book = book, .circumstances = import_circumstances(import) };
}

static struct tally_error *covers_first_level(struct import *import, const struct book *book,
					      struct tree *tree, bool *covers)
{
	AUTO(metric_set_free) struct metric_set set = new_set(import, book);
	tree_want_level(tree, 1);
	TRY(tree_choose(tree, &set));
	*covers = set.chosen.count;
	for (size_t i = 0; i < set.chosen.count; i++)
		*covers &= import_covers(import, &set, i);
	return NULL;
}

static void replace_tree(struct topdown_job *job, struct tree *tree)
{
	struct tree former = job->tree;
	job->tree = *tree;
	*tree = former;
}

static struct tally_error *plant_printed(struct topdown_job *job, struct import *import,
					 struct book *book, struct tree *tree)
{
	struct arena *arena = &job->stat.arena;
	metric_vec printed = { 0 };
	TRY(import_printed(import, book, &printed));
	TRY(tree_build(tree, book, NULL));
	VEC_EACH(metric, &printed)
		TRY_ALLOC((*metric)->level || VEC_PUSH(arena, &job->extras, *metric));
	TRY_ALLOC(ARENA_NEW(arena, job->extra_places, job->extras.count) &&
		  ARENA_NEW(arena, job->work_places, tree->kinds.count));
	return NULL;
}

/*
 * A plain `perf stat` saves Intel's topdown-* events, but not those with which the vendor's
 * formulas correct them. Our own formulas need no more. Later versions save only the shares.
 * If one of these serves, *@book becomes @spare.
 */
static struct tally_error *fall_back(struct topdown_job *job, struct import *import,
				     struct book *spare, const struct book **book)
{
	const char *events[] = { "topdown-retiring", "topdown-mem-bound" };
	AUTO(tree_free) struct tree own = { 0 };
	bool covers;
	if (metric_request_is_made(&job->stat.request))
		return NULL;
	TRY(covers_first_level(import, *book, &job->tree, &covers));
	if (covers)
		return NULL;
	if (import_outline(import).has_printed_metrics) {
		TRY(plant_printed(job, import, spare, &own));
	} else if (job->tree.kinds.count <= 1) {
		struct core_traits core = { "cpu",
					    .events = &(string_vec){ events, COUNT_OF(events) } };
		TRY(book_add_builtin(spare, &core));
		TRY(tree_build(&own, spare, NULL));
		TRY(covers_first_level(import, spare, &own, &job->fell_back));
		if (!job->fell_back)
			return NULL;
	} else {
		return NULL;
	}
	replace_tree(job, &own);
	*book = spare;
	return NULL;
}

static const char add_model[] =
	"add --cpu-model ID, as sapphirerapids, amdzen4, GenuineIntel-6-6A or a MIDR; "
	"`perftally catalog show` prints it on that machine";

static struct tally_error *needs_model(const struct import_outline *outline, const char *for_what)
{
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "%s does not say which CPU it is from, and %s", outline->name,
				      for_what),
			    "%s", add_model);
}

/* Makes the tree and the other metrics. Their formulas are in *@book. */
static struct tally_error *plant(struct topdown_job *job, struct import *import, struct book *spare,
				 const struct book **book)
{
	struct import_outline outline = import_outline(import);
	bool has_model = import_circumstances(import).cpu_id;
	job->cpu_unknown = !has_model;
	if (!has_model && job->stat.request.names.count && !job->stat.request.files.count &&
	    !job->stat.request.formulas.count && !import_book(import)->metrics.count)
		return needs_model(&outline, "the metrics of -M depend on that");
	*book = import_book(import);
	TRY(topdown_plant(job, import_book(import)));
	TRY(fall_back(job, import, spare, book));
	if (job->extras.count || job->tree.nodes.count)
		return NULL;
	return has_model ? topdown_need_tree(job)
			 : needs_model(&outline, "the top-down formulas depend on that");
}

static struct tally_error *no_value(const struct import_outline *outline, bool has_model)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s gives no node or metric a value", outline->name),
		"the report names what it lacks; %s",
		outline->has_printed_metrics
			? "perf printed metrics, and hides counts that perf stat -M TopdownL1 saves"
		: has_model ? "is --cpu-model right?"
			    : add_model);
}

/* Without -l or --nodes, the tree is as deep as the file's events allow. */
static struct tally_error *want_covered(struct topdown_job *job, struct import *import,
					const struct book *book)
{
	AUTO(metric_set_free) struct metric_set all = new_set(import, book);
	struct tree *tree = &job->tree;
	tree_want_level(tree, LEVEL_MAX);
	TRY(tree_choose(tree, &all));
	struct node *nodes = tree->nodes.items;
	/* Whoever asks for other metrics has no use for a tree without a value. */
	bool shown = !job->extras.count;
	for (size_t i = 0; i < tree->nodes.count; i++)
		shown |= import_covers(import, &all, nodes[i].chosen);
	tree_want_level(tree, shown ? 1 : 0);
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (import_covers(import, &all, nodes[i].chosen))
			for (size_t at = i; at != NO_NODE; at = nodes[at].parent)
				nodes[at].wanted = true;
	return NULL;
}

/* Only its notes stay in @whole. */
static struct tally_error *send_breakdown(struct topdown_job *job, struct view *whole,
					  const struct breakdown *breakdown)
{
	AUTO(report_free) struct report report = { 0 };
	struct view view = {
		job, &report, whole->cpu_id, whole->has_runs, whole->has_times, whole->has_places
	};
	TRY(view_start(&view));
	TRY(view_add(&view, breakdown));
	for (size_t i = 0; i < job->tree.nodes.count; i++)
		if (breakdown->shares[i].measured &&
		    !breakdown_is_idle(breakdown, &job->tree, job->tree.nodes.items[i].pmu))
			view_gather_notes(whole, breakdown, i);
	return delivery_send_part(&job->stat.delivery, &report, false);
}

/* A report is made in memory, but for the CSV of a log, which is written as it goes. */
static struct tally_error *open_delivery(struct delivery *delivery,
					 const struct import_outline *outline, size_t metrics)
{
	size_t most = delivery->format == FORMAT_JSON ? 50000 : 200000;
	bool large = outline->row_count * metrics > most;
	delivery->streams = delivery->format == FORMAT_CSV && (outline->has_times || large);
	if (delivery->streams || !large)
		return delivery_open(delivery, STDOUT_FILENO);
	return error_advise(error_new(TALLY_ERROR_LIMIT,
				      "%s gives %zu values, and this format takes at most %zu",
				      outline->name, outline->row_count * metrics, most),
			    "--format csv takes any number; -l 1 asks for fewer");
}

/* Scaled cycles do not tell how the work was divided, unless one kind of core did it all. */
static void forget_scaled_work(const struct topdown_job *job, const struct import_row *row,
			       struct breakdown *breakdown)
{
	size_t kinds = job->tree.kinds.count;
	bool scaled = false;
	for (size_t i = 0; kinds > 1 && i < kinds; i++)
		scaled |= row->results[job->work_places[i]].reading.status == TALLY_ESTIMATED;
	for (size_t i = 0; scaled && i < kinds; i++)
		if (breakdown->kinds[i].percent > 0 && breakdown->kinds[i].percent < 100)
			breakdown->kinds[i].percent = NAN;
}

static struct tally_error *add_rows(struct topdown_job *job, struct import *import,
				    const struct metric_set *set, struct view *view,
				    bool *any_value)
{
	bool may_inflate_kinds = import_outline(import).may_inflate_kinds;
	for (;;) {
		AUTO(arena_free) struct arena scratch = { 0 };
		const struct import_row *row;
		struct breakdown breakdown;
		TRY(import_next(import, set, &row));
		if (!row)
			return NULL;
		TRY(breakdown_start(&breakdown, job, &scratch));
		breakdown.run = row->run;
		breakdown.time = row->time;
		breakdown.place = row->place;
		breakdown_take(&breakdown, job, row->results, true);
		if (may_inflate_kinds)
			forget_scaled_work(job, row, &breakdown);
		breakdown_judge(&breakdown, &job->tree);
		job->inexact |= !breakdown_is_exact(&breakdown, &job->tree);
		for (size_t i = 0; i < job->tree.nodes.count; i++)
			*any_value |= share_has_value(&breakdown.shares[i]);
		for (size_t i = 0; i < job->extras.count; i++) {
			*any_value |= reading_has_value(&breakdown.extras[i].reading);
			job->inexact |= breakdown.extras[i].reading.status != TALLY_EXACT;
		}
		TRY(job->stat.delivery.streams ? send_breakdown(job, view, &breakdown)
					       : view_add(view, &breakdown));
	}
}

struct tally_error *topdown_analyse_saved(struct topdown_job *job,
					  const struct import_options *options,
					  struct ending *ending)
{
	AUTO(release_import) struct import *import = NULL;
	struct report *report = &job->stat.report;
	claim_input(options->path);
	TRY(import_open(options, &import));
	struct import_outline outline = import_outline(import);
	AUTO(book_close) struct book spare = { 0 };
	const struct book *book = NULL;
	TRY(plant(job, import, &spare, &book));
	AUTO(metric_set_free) struct metric_set set = new_set(import, book);
	if (job->tree.nodes.count)
		TRY(topdown_want(job));
	if (!job->level && !job->node_lists.count)
		TRY(want_covered(job, import, book));
	TRY(topdown_choose(job, &set, true));
	TRY(open_delivery(&job->stat.delivery, &outline, set.chosen.count));

	struct view view = { job,
			     report,
			     set.circumstances.cpu_id,
			     outline.has_runs,
			     outline.has_times,
			     outline.has_places };
	bool any_value = false;
	report->title = report_printf(report, "Top-down for: %s  (from %s)",
				      outline.subject ?: "saved counts", outline.name);
	TRY(view_start(&view));
	TRY(add_rows(job, import, &set, &view, &any_value));
	view_finish(&view);
	import_notes(import, report);
	TRY(delivery_send(&job->stat.delivery, report));
	if (!any_value && !outline.damaged)
		return no_value(&outline, set.circumstances.cpu_id);
	ending->status = outline.damaged		    ? 1
			 : job->stat.strict && job->inexact ? EXIT_OWN_FAILURE
							    : 0;
	return NULL;
}
