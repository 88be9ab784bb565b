#include "tools/report/view.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/sched.h"
#include "report/complaints.h"

enum {
	NAME_SHOWN = 120, /* bytes; machine formats have the rest */
};

struct labels *view_labels(struct hotspots_view *view, unsigned keys)
{
	struct labels *labels = view->labels;
	while (labels->keys && labels->keys != keys)
		labels++;
	if (!labels->keys)
		*labels = (struct labels){ &view->recorded.sums, keys, view->request->inlines };
	return labels;
}

struct tally_error *view_tree(struct hotspots_view *view, unsigned keys)
{
	struct labels *labels = view_labels(view, keys);
	if (view->tree.labels == labels && view->tree_event == view->event)
		return NULL;
	calltree_free(&view->tree);
	view->tree_event = view->event;
	return calltree_build(&view->tree, labels, view->event);
}

unsigned view_graph_keys(const struct hotspots_view *view)
{
	bool by_name = view->request->callers || view->request->callees;
	return view->keys | (view->keys & BY_CODE && !by_name ? 0 : BY_FUNCTION);
}

bool view_is_for_people(const struct hotspots_view *view)
{
	return audience_of(view->request->format) == FOR_PEOPLE;
}

struct table *view_event_table(struct hotspots_view *view, struct table table)
{
	if (!view_is_for_people(view))
		VEC_EACH(earlier, &view->report.tables)
			if (text_equal((*earlier)->key, table.key))
				return *earlier;
	table.audience = audience_of(view->request->format);
	return report_table(&view->report, table);
}

const char *view_heading(struct hotspots_view *view, const char *what)
{
	const struct whole *whole = &view->recorded.wholes[view->event];
	if (whole->is_timed)
		return report_printf(&view->report, "%s%s%s: %s shares of %.3f s",
				     recorded_event_name(&view->recorded, view->event),
				     *what ? ", " : "", what,
				     tally_status_name(whole_share(whole, 0).status),
				     (double)whole->period / SECOND);
	return report_printf(&view->report, "%s%s%s: %s from %" PRIu64 " sample%s",
			     recorded_event_name(&view->recorded, view->event), *what ? ", " : "",
			     what, whole->damage ? "partial shares" : "shares estimated",
			     whole->samples, plural(whole->samples));
}

size_t view_top(struct hotspots_view *view, size_t count, const char *what)
{
	size_t top = view->request->top;
	if (!top || count <= top || !view_is_for_people(view))
		return count;
	bool several = view->recorded.events.count > 1;
	REPORT_NOTE(&view->report, NULL, "%s%s%zu of %zu %s left out (--top 0 shows all)",
		    several ? recorded_event_name(&view->recorded, view->event) : "",
		    several ? ": " : "", count - top, count, what);
	return top;
}

struct cell view_name_cell(struct hotspots_view *view, const char *before, const char *name,
			   const char *after)
{
	struct report *report = &view->report;
	if (!name || !view_is_for_people(view))
		return cell_text(name);
	return cell_printf(report, "%s%s%s", before, report_shorten(report, name, NAME_SHOWN),
			   after);
}

struct cell view_event_cell(const struct hotspots_view *view)
{
	return cell_text(recorded_event_name(&view->recorded, view->event));
}

struct cell cell_seconds(uint64_t time)
{
	return cell_scaled(cell_number(time, 0), (struct unit_scale){ "s", SECOND, 3 });
}

struct cell view_period_as_time(const struct hotspots_view *view, uint64_t period)
{
	const struct recorded *recorded = &view->recorded;
	return recorded_has_waits(recorded) &&
			       recorded_event_is_clock(
				       &recorded->sums.recording.events.items[view->event])
		       ? cell_seconds(period)
		       : CELL_NONE;
}

struct tally_error *view_code_cells(struct hotspots_view *view, const struct labels *labels,
				    uint32_t code, struct cell cells[static CODE_COLUMN_COUNT])
{
	const struct label *label = label_at(labels, code);
	const char *name;
	if (!label->module)
		return NULL;
	TRY(label_function(label, &name));
	cells[CODE_MODULE] =
		cell_toned(cell_text(module_name(label->module)), name ? TONE_QUIET : TONE_PLAIN);
	cells[CODE_PATH] = cell_text(module_path(label->module));
	cells[CODE_FILE] = cell_text(label->file);
	cells[CODE_LINE] = label->line ? cell_number(label->line, 0) : CELL_NONE;
	cells[CODE_INLINED] = labels->inlines ? cell_boolean(label->inlined) : CELL_NONE;
	cells[CODE_NAME] = view_name_cell(view, "", name, label->inlined ? " [inlined]" : "");
	if (label->file && view_is_for_people(view))
		cells[CODE_SOURCE] =
			cell_printf(&view->report, "%s:%u", basename(label->file), label->line);
	return NULL;
}
