#include "cli/report/view.h"

#include <inttypes.h>

#include "base/text.h"
#include "sample/hotspots/flames.h"

enum {
	NAME_SHOWN = 120, /* bytes; machine formats have the rest */
};

struct tally_error *report_view_load(struct report_view *view, const struct recorded_choice *from)
{
	struct report_choice *choice = &view->choice;
	choice->keys = choice->keys ?: BY_FUNCTION;
	bool by_thread = choice->needs_threads || choice->keys & ~(BY_CODE | BY_CPU) ||
			 filter_is_set(&from->filter);
	struct sample_sums_request request = {
		.stacks = !choice->flat,
		.cpus = choice->keys & BY_CPU,
		.whole_functions = !(choice->keys & BY_LINE) && !choice->inlines,
		.mixed_threads = !by_thread,
		.on_sample = accesses_listen,
		.listener = &view->accesses,
	};
	TRY(recorded_load(&view->recorded, from, request));
	return filter_is_set(&from->filter) ? accesses_filter(&view->accesses, &view->recorded.sums)
					    : NULL;
}

void report_view_free(struct report_view *view)
{
	calltree_free(&view->tree);
	for (size_t i = 0; i < COUNT_OF(view->labels); i++)
		labels_free(&view->labels[i]);
	accesses_free(&view->accesses);
	recorded_free(&view->recorded);
}

struct labels *report_view_labels(struct report_view *view, unsigned keys)
{
	struct labels *labels = view->labels;
	while (labels->keys && labels->keys != keys)
		labels++;
	if (!labels->keys)
		*labels = (struct labels){ &view->recorded.sums, keys, view->choice.inlines };
	return labels;
}

struct tally_error *report_view_tree(struct report_view *view, unsigned keys)
{
	struct labels *labels = report_view_labels(view, keys);
	if (view->tree.labels == labels && view->tree_event == view->event)
		return NULL;
	calltree_free(&view->tree);
	view->tree_event = view->event;
	return calltree_build(&view->tree, labels, view->event);
}

unsigned report_graph_keys(const struct report_choice *choice)
{
	bool by_name = choice->callers || choice->callees;
	return choice->keys | (choice->keys & BY_CODE && !by_name ? 0 : BY_FUNCTION);
}

bool report_for_people(const struct report_choice *choice)
{
	return choice->format != FORMAT_JSON && choice->format != FORMAT_CSV;
}

bool report_has_stacks(const struct report_view *view)
{
	return !view->choice.flat && view->recorded.sums.totals[view->event].stacks;
}

struct table *report_view_table(struct report_view *view, struct table table)
{
	if (!report_for_people(&view->choice))
		VEC_EACH(earlier, &view->report->tables)
			if (text_equal((*earlier)->key, table.key))
				return *earlier;
	return report_table(view->report, table);
}

const char *report_view_heading(struct report_view *view, const char *what)
{
	const struct whole *whole = &view->recorded.wholes[view->event];
	return report_printf(view->report, "%s%s%s: %s from %" PRIu64 " sample%s",
			     recorded_event_name(&view->recorded, view->event), *what ? ", " : "",
			     what, whole->damage ? "partial shares" : "shares estimated",
			     whole->samples, plural(whole->samples));
}

size_t report_view_top(struct report_view *view, size_t count, const char *what)
{
	size_t top = view->choice.top;
	if (!top || count <= top || !report_for_people(&view->choice))
		return count;
	bool several = view->recorded.events.count > 1;
	report_note(view->report,
		    report_printf(view->report, "%s%s%zu of %zu %s left out (--top 0 shows all)",
				  several ? recorded_event_name(&view->recorded, view->event) : "",
				  several ? ": " : "", count - top, count, what),
		    NULL);
	return top;
}

struct cell report_name_cell(struct report_view *view, const char *name)
{
	struct report *report = view->report;
	return cell_text(name ? report_keep(report, text_shorten(&report->arena, name, NAME_SHOWN))
			      : NULL);
}

void report_code_cells(struct report_view *view, const struct labels *labels, uint32_t code,
		       struct cell cells[static CODE_COLUMN_COUNT])
{
	const struct label *label = label_at(labels, code);
	const char *name = label_function(labels, code);
	if (!label->module)
		return;
	cells[CODE_MODULE] = cell_text(module_name(label->module));
	cells[CODE_PATH] = cell_text(module_path(label->module));
	cells[CODE_FILE] = cell_text(label->file);
	cells[CODE_LINE] = label->line ? cell_number(label->line, 0) : CELL_NONE;
	cells[CODE_INLINED] = labels->inlines ? cell_boolean(label->inlined) : CELL_NONE;
	cells[CODE_NAME] = cell_text(name);
	if (!report_for_people(&view->choice))
		return;
	cells[CODE_SHOWN_MODULE] = cell_toned(cells[CODE_MODULE], name ? TONE_QUIET : TONE_PLAIN);
	cells[CODE_SHOWN_NAME] = report_name_cell(view, name);
	if (label->inlined)
		cells[CODE_SHOWN_NAME].text =
			report_printf(view->report, "%s [inlined]", cells[CODE_SHOWN_NAME].text);
	if (label->file)
		cells[CODE_SHOWN_LINE] = cell_text(
			report_printf(view->report, "%s:%u", basename(label->file), label->line));
}

static void add_events(struct report_view *view)
{
	static const struct column columns[] = {
		{ "name", FOR_JSON },
		{ "samples", FOR_JSON },
		{ "period", FOR_JSON },
		{ "stacks", FOR_JSON },
		{ "broken_stacks", FOR_JSON },
		{ "broken_period", FOR_JSON },
		{ "launcher_samples", FOR_JSON },
		{ "launcher_period", FOR_JSON },
	};
	const struct sample_sums *sums = &view->recorded.sums;
	struct report *report = view->report;
	report_field(report, "samples", cell_number(sums->samples, 0));
	report_field(report, "lost", cell_number(sums->lost, 0));
	report_field(report, "throttled", cell_number(sums->throttles, 0));
	report_field(report, "damage", cell_text(sums->recording.damage));
	struct table *table = report_table(
		report, (struct table){ "events", COLUMNS(columns), .audience = FOR_JSON });
	for (size_t i = 0; i < sums->recording.events.count; i++) {
		const struct event_total *total = &sums->totals[i];
		bool read = !view->choice.flat;
		report_row(report, table,
			   (struct cell[]){
				   cell_text(recorded_event_name(&view->recorded, i)),
				   cell_number(total->samples, 0),
				   cell_number(total->period, 0),
				   read ? cell_number(total->stacks, 0) : CELL_NO_VALUE,
				   read ? cell_number(total->broken_stacks, 0) : CELL_NO_VALUE,
				   read ? cell_number(total->broken_period, 0) : CELL_NO_VALUE,
				   total->launcher_samples ? cell_number(total->launcher_samples, 0)
							   : CELL_NONE,
				   total->launcher_samples ? cell_number(total->launcher_period, 0)
							   : CELL_NONE,
			   });
	}
}

static struct tally_error *add_flame(struct report_view *view)
{
	const struct recorded *recorded = &view->recorded;
	TRY(report_view_tree(view, report_graph_keys(&view->choice)));
	return flames_add(view->report, &view->tree,
			  report_printf(view->report, "Flame graph of %s",
					recorded_event_name(recorded, view->event)),
			  tally_status_name(whole_share(&recorded->wholes[view->event], 0).status));
}

static void tell_what_is_missing(struct report_view *view)
{
	const struct report_choice *choice = &view->choice;
	const struct recorded *recorded = &view->recorded;
	bool stacks = false, cpus = false;
	if (!recorded->events.count)
		return;
	VEC_EACH(event, &recorded->events) {
		stacks |= recorded->sums.totals[*event].stacks;
		cpus |= recorded->sums.recording.events.items[*event].attr.sample_type &
			PERF_SAMPLE_CPU;
	}
	if (!stacks && !choice->flat &&
	    (choice->tree || choice->callers || choice->callees || choice->by_total ||
	     choice->format == FORMAT_HTML))
		report_note(view->report, "the recording has no stacks, so no callers are known",
			    "record with -g");
	if (!cpus && choice->keys & BY_CPU)
		report_warn(view->report, "the recording does not say which CPU a sample is from",
			    "perftally record, or perf record --sample-cpu");
}

struct tally_error *report_view_add(struct report_view *view, struct report *report)
{
	const struct report_choice *choice = &view->choice;
	bool trees = choice->tree || choice->callers || choice->callees;
	view->report = report;
	add_events(view);
	TRY(report_check_names(view));
	/* Scripts find the functions in JSON whatever else is asked for, and without samples. */
	if (choice->format == FORMAT_JSON || !view->recorded.events.count)
		report_start_hotspots(view, BY_FUNCTION);
	VEC_EACH(event, &view->recorded.events) {
		view->event = *event;
		if (choice->format == FORMAT_JSON && (trees || choice->keys != BY_FUNCTION))
			TRY(report_add_hotspots(view, BY_FUNCTION));
		if (choice->format == FORMAT_HTML && view->recorded.wholes[*event].period)
			TRY(add_flame(view));
		TRY(trees ? report_add_trees(view) : report_add_hotspots(view, choice->keys));
		if (!trees)
			TRY(report_add_accesses(view));
	}
	tell_what_is_missing(view);
	return NULL;
}
