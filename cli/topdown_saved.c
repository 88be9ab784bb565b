/* The tree of counts that were saved. */
#include "topdown.h"
#include "topdown_import.h"

static void release_import(struct import **import)
{
	import_close(*import);
}

static struct metric_set new_set(struct import *import)
{
	return (struct metric_set){ .book = import_book(import),
				    .circumstances = import_circumstances(import) };
}

/* Without -l or --nodes, the tree is as deep as the file's events allow. */
static struct tally_error *want_covered(struct tree *tree, struct import *import)
{
	AUTO(metric_set_free) struct metric_set all = new_set(import);
	tree_want_level(tree, LEVEL_MAX);
	TRY(tree_choose(tree, &all));
	tree_want_level(tree, 1);
	struct node *nodes = tree->nodes.items;
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (import_covers(import, &all, nodes[i].chosen))
			for (size_t at = i; at != NO_NODE; at = nodes[at].parent)
				nodes[at].wanted = true;
	return NULL;
}

static struct tally_error *add_rows(struct topdown_job *job, struct import *import,
				    const struct metric_set *set, struct view *view,
				    bool *any_value)
{
	for (;;) {
		AUTO(arena_free) struct arena scratch = { 0 };
		const struct import_row *row;
		struct scene scene;
		TRY(import_next(import, set, &row));
		if (!row)
			return NULL;
		TRY(scene_start(&scene, job, &scratch));
		scene.run = row->run;
		scene.time = row->time;
		scene.place = row->place ? report_printf(view->report, "%s", row->place) : NULL;
		scene_take(&scene, job, row->results, true);
		scene_judge(&scene, &job->tree);
		job->inexact |= !scene_is_exact(&scene, &job->tree);
		for (size_t i = 0; i < job->tree.nodes.count; i++)
			*any_value |= share_has_value(&scene.shares[i]);
		TRY(view_add(view, &scene));
	}
}

struct tally_error *topdown_analyse_saved(struct topdown_job *job,
					  const struct import_options *options,
					  struct ending *ending)
{
	AUTO(release_import) struct import *import = NULL;
	struct report *report = &job->stat.report;
	TRY(import_open(options, &import));
	TRY(topdown_plant(job, import_book(import)));
	struct import_outline outline = import_outline(import);
	TRY(topdown_need_tree(job));
	AUTO(metric_set_free) struct metric_set set = new_set(import);
	TRY(topdown_want(job, &set));
	TRY(job->level || job->node_lists.count ? NULL : want_covered(&job->tree, import));
	TRY(topdown_choose(job, &set, true));
	TRY(delivery_open(&job->stat.delivery, STDOUT_FILENO));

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
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "%s gives no node a value", outline.name),
			"the report names what it lacks; is --cpu-model right?");
	ending->status = outline.damaged		    ? 1
			 : job->stat.strict && job->inexact ? EXIT_OWN_FAILURE
							    : 0;
	return NULL;
}
