/* The call graph of `perftally report`, and a function's callers and callees. */
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/complaints.h"
#include "sample/hotspots/ranking.h"
#include "tools/report/tables.h"

static const struct column columns[] = {
	{ "event", FOR_MACHINES },
	{ "depth", FOR_MACHINES },
	{ "total", FOR_ALL, BARE_SHARE_PARTS },
	{ "total_time", FOR_ALL, "seconds", .right = true },
	{ "self", FOR_ALL, .right = true },
	{ "status", FOR_MACHINES },
	{ "name", FOR_ALL, "function" },
	{ "module", FOR_MACHINES },
};

enum {
	SUGGESTIONS = 3,
};

struct branch_row {
	const struct call *call;
	uint32_t depth, indent;
	bool follows; /* it is the only child shown, and is not indented further */
	bool upward;  /* it calls its parent, so it has no self */
};

static void add_row(struct hotspots_view *view, struct table *table, struct labels *labels,
		    struct branch_row row)
{
	struct report *report = &view->report;
	const struct whole *whole = &view->recorded.wholes[view->event];
	const struct module *module = label_at(labels, row.call->label)->module;
	struct cell name =
		view_name_cell(view, row.follows ? "↳ " : "",
			       report_keep(report, label_text(labels, row.call->label)), "");
	struct reading self = whole_share(whole, row.call->self);
	struct cell own = cell_percent(reading_has_value(&self) ? self.value : NAN, 2);
	name.depth = (uint8_t)MIN(row.indent, UINT8_MAX);
	report_row(report, table,
		   (struct cell[]){
			   view_event_cell(view),
			   cell_number(row.depth, 0),
			   cell_of_part(&view->report, whole, row.call->total),
			   view_period_as_time(view, row.call->total),
			   row.upward ? CELL_NONE : cell_unseen_if(!row.call->self, own),
			   cell_of_status(self.status),
			   name,
			   cell_text(module ? module_name(module) : NULL),
		   });
}

static struct tally_error *add_tree(struct hotspots_view *view, const struct calltree *tree,
				    const char *key, const char *title)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	listed_call_vec list = { 0 };
	VEC(uint32_t) indents = { 0 }; /* along the present path */
	bool whole_graph = tree == &view->tree;
	double least = view->request->least_share / 100 * (double)calltree_total(tree);
	TRY(calltree_list(tree, (uint64_t)(least + 0.5), UINT32_MAX, &scratch, &list));
	struct table *table = view_event_table(
		view, (struct table){ key, view_heading(view, title), COLUMNS(columns) });
	bool hidden_root = whole_graph && !(tree->labels->keys & ~BY_CODE);
	VEC_EACH(listed, &list) {
		if (hidden_root && !listed->depth)
			continue;
		struct branch_row row = { &tree->calls[listed->call], listed->depth - hidden_root,
					  .upward = text_equal(key, "callers") };
		row.follows = row.depth && listed->alone;
		indents.count = MIN(indents.count, row.depth);
		row.indent = indents.count ? *VEC_LAST(&indents) + !row.follows : 0;
		TRY_ALLOC(VEC_PUSH(&scratch, &indents, row.indent));
		add_row(view, table, tree->labels, row);
	}
	size_t left_out = tree->count - list.count;
	if (left_out)
		REPORT_NOTE(&view->report, NULL,
			    "%s: %zu call%s left out, each under %g%% of the tree (--min-share 0 "
			    "shows all)",
			    title, left_out, plural(left_out), view->request->least_share);
	return NULL;
}

/* A function goes by its name, with or without parameters, and by the linker's. */
static struct tally_error *choose_named(const struct labels *labels, const char *typed,
					bool *chosen)
{
	size_t length = strlen(typed);
	for (uint32_t i = 0; i < labels->all.count; i++) {
		const struct function *function = label_at(labels, i)->function;
		const char *name;
		TRY(label_function(label_at(labels, i), &name));
		chosen[i] = (name && text_after(name, typed) &&
			     (!name[length] || name[length] == '(')) ||
			    (function && function->symbol &&
			     text_equal(function->symbol->linker_name, typed));
	}
	return NULL;
}

static struct tally_error *refuse_name(struct hotspots_view *view, const char *typed)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	hotspot_vec hotspots = { 0 };
	string_vec names = { 0 }, holding = { 0 };
	TRY(hotspots_rank(&view->tree, true, &scratch, &hotspots));
	VEC_EACH(hotspot, &hotspots) {
		const char *name;
		TRY(label_function(label_at(view->tree.labels, hotspot->code), &name));
		string_vec *list = name && strcasestr(name, typed) ? &holding : &names;
		TRY_ALLOC(!name || VEC_PUSH(&scratch, list, name));
	}
	struct tally_error *error = error_new(
		TALLY_ERROR_INVALID, "no sample is in or under a function '%.200s'", typed);
	const char *near = holding.count ? text_list(&scratch, &holding, SUGGESTIONS)
					 : text_nearest(&scratch, typed, &names);
	return near ? error_advise(error, "there are samples in %s", near)
		    : error_advise(error, "--inline, if it was inlined");
}

struct tally_error *tables_check_name(struct hotspots_view *view, const char *typed)
{
	if (!typed || !view->recorded.events.count)
		return NULL;
	VEC_EACH(event, &view->recorded.events) {
		view->event = *event;
		TRY(view_tree(view, view_graph_keys(view)));
		size_t count = view->tree.labels->all.count;
		AUTO_FREE bool *chosen = calloc(count + 1, sizeof(*chosen));
		TRY_ALLOC(chosen);
		TRY(choose_named(view->tree.labels, typed, chosen));
		if (memchr(chosen, true, count))
			return NULL;
	}
	return refuse_name(view, typed);
}

static struct tally_error *add_neighbours(struct hotspots_view *view, const char *typed,
					  bool callers)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(calltree_free) struct calltree tree = { 0 };
	const struct labels *labels = view->tree.labels;
	const char *key = callers ? "callers" : "callees";
	bool *chosen;
	TRY_ALLOC(ARENA_NEW(&scratch, chosen, labels->all.count));
	TRY(choose_named(labels, typed, chosen));
	TRY((callers ? calltree_callers : calltree_callees)(&tree, &view->tree, chosen));
	return add_tree(view, &tree, key, report_printf(&view->report, "%s of %s", key, typed));
}

struct tally_error *tables_add_trees(struct hotspots_view *view)
{
	const struct hotspots_request *request = view->request;
	TRY(view_tree(view, view_graph_keys(view)));
	if (request->callers)
		TRY(add_neighbours(view, request->callers, true));
	if (request->callees)
		TRY(add_neighbours(view, request->callees, false));
	return request->tree ? add_tree(view, &view->tree, "tree", "call graph") : NULL;
}
