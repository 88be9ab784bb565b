#include "tools/report/hotspots.h"

#include "base/text.h"
#include "sample/hotspots/exports.h"
#include "sample/hotspots/flames.h"
#include "sample/samples/wall_time.h"
#include "tools/report/tables.h"

static struct tally_error *load(struct hotspots_view *view)
{
	const struct hotspots_request *request = view->request;
	bool filtered = filter_is_set(&request->from.filter);
	bool by_thread = request->export || view->keys & ~(BY_CODE | BY_CPU) || filtered;
	struct sample_sums_request detail = {
		.stacks = !request->flat,
		.cpus = view->keys & BY_CPU,
		.whole_functions = !(view->keys & BY_LINE) && !request->inlines,
		.mixed_threads = !by_thread,
		.on_sample = accesses_listen,
		.listener = &view->accesses,
		.listens_for = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE,
	};
	TRY(recorded_load(&view->recorded, &request->from, detail));
	return filtered ? accesses_filter(&view->accesses, &view->recorded.sums) : NULL;
}

static void add_events(struct hotspots_view *view)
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
	struct report *report = &view->report;
	report_field(report, "samples", cell_number(sums->samples, 0));
	report_field(report, "lost", cell_number(sums->lost, 0));
	report_field(report, "throttled", cell_number(sums->throttles, 0));
	report_field(report, "damage", cell_text(sums->recording.damage));
	struct table *table = report_table(
		report, (struct table){ "events", COLUMNS(columns), .audience = FOR_JSON });
	for (size_t i = 0; i < sums->recording.events.count; i++) {
		const struct event_total *total = &sums->totals[i];
		bool read = !view->request->flat, left_out = total->launcher_samples;
		struct cell cells[] = {
			cell_text(recorded_event_name(&view->recorded, i)),
			cell_number(total->samples, 0),
			cell_number(total->period, 0),
			read ? cell_number(total->stacks, 0) : CELL_NO_VALUE,
			read ? cell_number(total->broken_stacks, 0) : CELL_NO_VALUE,
			read ? cell_number(total->broken_period, 0) : CELL_NO_VALUE,
			left_out ? cell_number(total->launcher_samples, 0) : CELL_NONE,
			left_out ? cell_number(total->launcher_period, 0) : CELL_NONE,
		};
		report_row(report, table, cells);
	}
}

static struct tally_error *add_flame(struct hotspots_view *view)
{
	const struct recorded *recorded = &view->recorded;
	TRY(view_tree(view, view_graph_keys(view)));
	return flames_add(&view->report, &view->tree,
			  report_printf(&view->report, "Flame graph of %s",
					recorded_event_name(recorded, view->event)),
			  tally_status_name(whole_share(&recorded->wholes[view->event], 0).status));
}

static void tell_what_is_missing(struct hotspots_view *view)
{
	const struct hotspots_request *request = view->request;
	const struct recorded *recorded = &view->recorded;
	bool stacks = false, cpus = false;
	if (!recorded->events.count)
		return;
	VEC_EACH(event, &recorded->events) {
		stacks |= recorded->sums.totals[*event].stacks;
		cpus |= recorded->sums.recording.events.items[*event].attr.sample_type &
			PERF_SAMPLE_CPU;
	}
	if (!stacks && !request->flat &&
	    (request->tree || request->callers || request->callees || request->by_total ||
	     request->format == FORMAT_HTML))
		report_note(&view->report, "the recording has no stacks, so no callers are known",
			    "record with -g");
	if (!cpus && view->keys & BY_CPU)
		report_warn(&view->report, "the recording does not say which CPU a sample is from",
			    "perftally record, or perf record --sample-cpu");
}

static struct tally_error *add_tables(struct hotspots_view *view)
{
	const struct hotspots_request *request = view->request;
	bool trees = request->tree || request->callers || request->callees;
	add_events(view);
	TRY(tables_check_name(view, request->callers));
	TRY(tables_check_name(view, request->callees));
	/* Scripts find the functions in JSON whatever else is asked for, and without samples. */
	if (request->format == FORMAT_JSON || !view->recorded.events.count)
		tables_start_hotspots(view, BY_FUNCTION);
	if (request->from.with_waits)
		TRY(tables_add_threads(view));
	VEC_EACH(event, &view->recorded.events) {
		view->event = *event;
		if (request->format == FORMAT_HTML && view->recorded.wholes[*event].period)
			TRY(add_flame(view));
		if (trees)
			TRY(tables_add_trees(view));
		if (view->recorded.wholes[*event].is_timed) {
			sample_sums_credit_callers(&view->recorded.sums, *event);
			calltree_free(&view->tree);
		}
		if (request->format == FORMAT_JSON && (trees || view->keys != BY_FUNCTION))
			TRY(tables_add_hotspots(view, BY_FUNCTION));
		if (!trees) {
			TRY(tables_add_hotspots(view, view->keys));
			TRY(tables_add_accesses(view));
		}
	}
	tell_what_is_missing(view);
	if (filter_is_set(&request->from.filter) && view->recorded.events.count)
		report_note(&view->report, "shares are of the samples that the filters keep", NULL);
	return NULL;
}

static const char *title_of(struct report *report, const struct recorded *recorded)
{
	const string_vec *words = &recorded->sums.recording.command_line;
	size_t command = 0;
	while (command < words->count && !text_equal(words->items[command++], "--"))
		continue;
	return command < words->count
		       ? report_printf(report, "%s in %s", words->items[command], recorded->name)
		       : recorded->name;
}

struct tally_error *hotspots_report(const struct hotspots_request *request,
				    struct hotspots_view *view)
{
	struct report *report = &view->report;
	*view = (struct hotspots_view){ .request = request, .keys = request->keys ?: BY_FUNCTION };
	TRY(load(view));
	report->title = title_of(report, &view->recorded);
	if (request->export == EXPORT_FOLDED) {
		recorded_one_event(&view->recorded, report, &view->event);
		/* The format has no room for notes, and only warnings are shown beside it. */
		VEC_EACH(note, &report->notes)
			note->warning = true;
	} else if (!request->export) {
		TRY(add_tables(view));
	}
	recorded_notes(&view->recorded, report, false);
	if (!request->from.event && recorded_has_waits(&view->recorded) &&
	    (request->from.with_waits || request->export))
		report_note(report, "--wall shows the time on a CPU and the waits together", NULL);
	TRY_ALLOC(!report->out_of_memory);
	return NULL;
}

struct tally_error *hotspots_export(void *state, FILE *out)
{
	struct hotspots_view *view = state;
	unsigned keys = view_graph_keys(view);
	struct labels *labels = view_labels(view, keys | (keys & ~BY_CODE ? 0 : BY_COMM));
	if (view->request->export == EXPORT_SPEEDSCOPE)
		return export_speedscope(labels, &view->recorded.events, view->recorded.name, out);
	return view->recorded.events.count ? export_folded(labels, view->event, out) : NULL;
}

void hotspots_view_free(struct hotspots_view *view)
{
	report_free(&view->report);
	calltree_free(&view->tree);
	for (size_t i = 0; i < COUNT_OF(view->labels); i++)
		labels_free(&view->labels[i]);
	recorded_free(&view->recorded);
}
