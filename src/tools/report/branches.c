#include "tools/report/branches.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "report/complaints.h"
#include "report/readings.h"
#include "sample/branches/origins.h"
#include "sample/branches/trips.h"

enum {
	NAME_SHOWN = 48,   /* bytes */
	TARGETS_SHOWN = 4, /* to people, of each indirect branch */
	PLACE_CELLS = 6,
};

/* A value that is partial is a lower bound. */
static struct cell show_share(struct report *texts, struct cell cell)
{
	return cell_printf(texts, "%s%.2f%%", cell.reading->status == TALLY_PARTIAL ? "≥ " : "",
			   (double)cell.reading->value);
}

static struct cell show_amount(struct report *texts, struct cell cell)
{
	return cell_printf(texts, "%s%.*f", cell.reading->status == TALLY_PARTIAL ? "≥ " : "",
			   cell.decimals, (double)cell.reading->value);
}

static struct cell show_range(struct report *texts, struct cell cell)
{
	return cell_toned(cell_printf(texts, "%.*f to %.*f", cell.decimals, cell.reading->low,
				      cell.decimals, cell.reading->high),
			  TONE_QUIET);
}

static const struct column bounded_share_parts[] = {
	VALUE_PART(FOR_ALL, .show = show_share),
	MARGIN_PART(),
	INTERVAL_PARTS(.lacking = LACKING_NULL),
	STATUS_PART(FOR_MACHINES),
	{ 0 },
};

static const struct column amount_parts[] = {
	VALUE_PART(FOR_ALL, .show = show_amount),
	{ "95%", FOR_PEOPLE, .part = PART_MARGIN, .show = show_range },
	INTERVAL_PARTS(.lacking = LACKING_NULL),
	STATUS_PART(FOR_MACHINES),
	{ 0 },
};

/* clang-format off */
#define SHARE_COLUMN(key, title) \
	{ key, FOR_ALL, title, .prefixed = true, .part = PART_SEVERAL, .parts = bounded_share_parts }
#define AMOUNT_COLUMN(key, audience) \
	{ key, audience, .prefixed = true, .part = PART_SEVERAL, .parts = amount_parts }
#define PLACE_COLUMNS(title) \
	{ "function", FOR_MACHINES }, { "module", FOR_MACHINES }, { "address", FOR_MACHINES }, \
	{ "file", FOR_MACHINES }, { "line", FOR_MACHINES }, { title, FOR_PEOPLE }
/* clang-format on */

static const char transfer_names[TRANSFER_COUNT][16] = {
	"unknown", "conditional",   "jump",   "indirect jump",
	"call",	   "indirect call", "return", "system",
};

/* What the tables are made from. */
struct branch_view {
	struct report *report;
	struct sample_sums *sums;
	const struct branch_history *history;
	struct origins origins;
	size_t most;
};

static struct cell share_cell(struct branch_view *view, struct reading share)
{
	return cell_of_share(view->report, &share);
}

static struct cell amount_cell(struct report *report, const struct reading *amount)
{
	double value = (double)amount->value;
	bool fraction = value < 100 && (amount->has_interval || value != (int)value);
	return cell_styled(cell_of_reading(report, amount, NULL), NUMBER_PLAIN, fraction);
}

static struct tally_error *put_place(struct branch_view *view, struct cell *cells,
				     struct place place)
{
	struct report *report = view->report;
	const struct function *function = &view->sums->functions.items[place.function];
	source_frame_vec frames = { 0 };
	TRY(module_source(function->module, place.address, &report->arena, &frames));
	const struct source_frame *source =
		frames.count && frames.items->file && frames.items->line ? frames.items : NULL;
	bool named = function->named;
	const char *name = named ? report_keep(report, function_name(function)) : NULL,
		   *module = module_name(function->module),
		   *shown = named ? report_shorten(report, name, NAME_SHOWN)
				  : report_printf(report, "%s %#" PRIx64, module, place.address);
	if (named && place.address != function->symbol->start)
		shown = report_printf(report, "%s+%#" PRIx64, shown,
				      place.address - function->symbol->start);
	cells[0] = cell_text_or_null(name);
	cells[1] = cell_text(module);
	cells[2] = cell_address(report, place.address);
	cells[3] = source ? cell_text(source->file) : CELL_NO_VALUE;
	cells[4] = source ? cell_number(source->line, 0) : CELL_NO_VALUE;
	cells[5] = cell_text(source ? report_printf(report, "%s  %s:%u", shown,
						    basename(source->file), source->line)
				    : shown);
	return NULL;
}

struct table *loops_timed_table(struct report *report, const struct branch_history *history,
				struct table table)
{
	bool counts = history && history->filter == FILTER_NONE;
	enum audience machines = history ? FOR_MACHINES : 0, counted = counts ? FOR_ALL : machines,
		      timed = counts && history->timed ? FOR_ALL : machines;
	const struct column trips[TRIP_COLUMNS] = {
		AMOUNT_COLUMN("trips", counted),
		{ "trips_basis", counted, "by" },
		{ "trips_reason", machines },
		{ "longest_visit", machines },
		{ "whole_visits", machines },
		{ "branch_stacks", counted, "stacks", .right = true },
		AMOUNT_COLUMN("cycles", timed),
		{ "cycles_reason", machines },
		{ "timed_iterations", machines },
	};
	struct column *columns;
	if (!ARENA_NEW(&report->arena, columns, table.column_count + TRIP_COLUMNS)) {
		report->out_of_memory = true;
		return NULL;
	}
	memcpy(mempcpy(columns, table.columns, table.column_count * sizeof(*columns)), trips,
	       sizeof(trips));
	table.columns = columns;
	table.column_count += TRIP_COLUMNS;
	return report_table(report, table);
}

static struct tally_error *put_trips(struct report *report, const struct sample_sums *sums,
				     const struct branch_history *history,
				     const struct circuit *circuit, struct cell *cells)
{
	static const char bases[][12] = { [BASIS_CONSTANT] = "constant",
					  [BASIS_AGE] = "age",
					  [BASIS_RATIO] = "ratio",
					  [BASIS_BOUND] = "bound" };
	struct trips trips;
	TRY(trips_measure(sums, history, circuit, &trips));
	*cells++ = amount_cell(report, &trips.count);
	*cells++ = trips.basis ? cell_toned(cell_text(bases[trips.basis]), TONE_QUIET)
			       : cell_unseen_if(true, CELL_NO_VALUE);
	*cells++ = cell_text(trips.count.reason.cause);
	*cells++ = cell_number(trips.longest ? (double)trips.longest : NAN, 0);
	*cells++ = cell_number(trips.basis ? (double)trips.whole_visits : NAN, 0);
	*cells++ = cell_number(history->filter ? NAN : (double)trips.stacks, 0);
	*cells++ = amount_cell(report, &trips.cycles);
	*cells++ = cell_text(trips.cycles.reason.cause);
	*cells = cell_number(trips.timed_iterations, 0);
	return NULL;
}

static bool holds(const void *loop, uint64_t address)
{
	return loop_holds(loop, address);
}

struct tally_error *loops_branches_cells(struct report *report, const struct sample_sums *sums,
					 const struct branch_history *history,
					 const struct loop *loop,
					 struct cell cells[static TRIP_COLUMNS])
{
	if (!history)
		return NULL;
	struct circuit circuit = { loop->function,
				   loop->header,
				   loop->ranges.items->start,
				   VEC_LAST(&loop->ranges)->end,
				   holds,
				   loop };
	return put_trips(report, sums, history, &circuit, cells);
}

static struct tally_error *add_circuits(struct branch_view *view)
{
	static const struct column first[] = {
		PLACE_COLUMNS("loop"),
		{ "bytes", FOR_ALL, .right = true },
		{ "taken", FOR_ALL, "repeats", .right = true },
	};
	struct report *report = view->report;
	circuit_vec circuits = { 0 };
	TRY(circuits_find(view->sums, view->history, &report->arena, &circuits));
	if (!circuits.count)
		return NULL;
	struct cell cells[COUNT_OF(first) + TRIP_COLUMNS];
	struct table *table = loops_timed_table(
		report, view->history,
		(struct table){ "branch_loops",
				"Loops in code that is not at hand, by their backward branches",
				COLUMNS(first), FOR_ALL });
	for (size_t i = 0; i < circuits.count && i < view->most; i++) {
		const struct circuit *circuit = &circuits.items[i];
		TRY(put_place(view, cells, (struct place){ circuit->header, circuit->function }));
		cells[PLACE_CELLS] = cell_number(circuit->end - circuit->start, 0);
		cells[PLACE_CELLS + 1] = cell_number(circuit->taken, 0);
		TRY(put_trips(report, view->sums, view->history, circuit, cells + COUNT_OF(first)));
		report_row(report, table, cells);
	}
	return NULL;
}

static void add_kinds(struct branch_view *view)
{
	static const struct column columns[] = {
		{ "kind", FOR_ALL },
		{ "taken", FOR_ALL, .right = true },
		SHARE_COLUMN("share", "share"),
		SHARE_COLUMN("missed_when_taken", "mispredicted"),
	};
	struct table *table =
		report_table(view->report, (struct table){ "branch_kinds", "Taken branches by kind",
							   COLUMNS(columns), FOR_ALL });
	for (size_t i = 1; i <= TRANSFER_COUNT; i++) {
		const struct transfer_total *total = &view->origins.totals[i % TRANSFER_COUNT];
		if (!total->taken)
			continue;
		struct cell cells[COUNT_OF(columns)] = {
			cell_text(transfer_names[i % TRANSFER_COUNT]),
			cell_number(total->taken, 0),
			share_cell(view, branch_share(total->taken, view->origins.taken,
						      view->history->samples)),
			share_cell(view,
				   branch_share(total->mispredicted, total->judged, total->stacks)),
		};
		report_row(view->report, table, cells);
	}
}

static int by_misses(const void *a, const void *b)
{
	const struct origin *x = a, *y = b;
	return ORDER_OF(y->mispredicted, x->mispredicted) ?: ORDER_OF(x->edges, y->edges);
}

static int by_taken(const void *a, const void *b)
{
	const struct origin *x = a, *y = b;
	return ORDER_OF(y->taken, x->taken) ?: ORDER_OF(x->edges, y->edges);
}

static struct tally_error *add_mispredicted(struct branch_view *view)
{
	static const struct column columns[] = {
		PLACE_COLUMNS("branch"),
		{ "kind", FOR_ALL },
		{ "mispredicted", FOR_ALL, "misses", .right = true },
		{ "taken", FOR_MACHINES },
		{ "branch_stacks", FOR_ALL, "stacks", .right = true },
		SHARE_COLUMN("missed_when_taken", "of taken"),
		SHARE_COLUMN("taken_rate", "is taken"),
		SHARE_COLUMN("missed_rate", "of all runs"),
	};
	struct report *report = view->report;
	if (!view->origins.mispredicted)
		return NULL;
	struct table *table =
		report_table(report, (struct table){ "mispredicted", "The worst predicted branches",
						     COLUMNS(columns), FOR_ALL });
	VEC_SORT(&view->origins.all, by_misses);
	for (size_t i = 0; i < view->origins.all.count && i < view->most; i++) {
		const struct origin *origin = &view->origins.all.items[i];
		if (!origin->mispredicted)
			break;
		struct cell cells[COUNT_OF(columns)] = {
			[PLACE_CELLS] = cell_text(transfer_names[origin->transfer]),
			cell_number(origin->mispredicted, 0),
			cell_number(origin->taken, 0),
			cell_number(origin->stacks, 0),
			share_cell(view, origin_missed_when_taken(origin)),
			share_cell(view, origin_taken(origin)),
			share_cell(view, origin_missed(origin)),
		};
		TRY(put_place(view, cells, view->sums->places.items[origin->place]));
		report_row(report, table, cells);
	}
	return NULL;
}

/* For people, the targets are rows below their branch; for JSON, a table within its row. */
static const struct column indirect_columns[] = {
	PLACE_COLUMNS("branch, and its targets"),
	{ "taken", FOR_ALL, .right = true },
	{ "branch_stacks", FOR_ALL, "stacks", .right = true },
	SHARE_COLUMN("share", "share"),
	SHARE_COLUMN("missed_when_taken", "mispredicted"),
	{ "kind", FOR_ALL },
	{ "target_count", FOR_ALL, "targets", .right = true },
	{ "targets", FOR_JSON },
};

static struct tally_error *add_indirect_branch(struct branch_view *view,
					       const struct origin *origin,
					       struct table *for_people, struct table *for_json)
{
	struct report *report = view->report;
	struct table *targets = report_inner_table(
		report, (struct table){ "targets", COLUMNS(indirect_columns), FOR_JSON });
	struct cell cells[COUNT_OF(indirect_columns)] = {
		[PLACE_CELLS] = cell_number(origin->taken, 0),
		cell_number(origin->stacks, 0),
		CELL_NONE,
		share_cell(view, origin_missed_when_taken(origin)),
		cell_text(transfer_names[origin->transfer]),
		cell_number(origin->edge_count, 0),
		cell_rows(targets),
	};
	TRY(put_place(view, cells, view->sums->places.items[origin->place]));
	report_row(report, for_people, cells);
	report_row(report, for_json, cells);
	for (size_t i = 0; i < origin->edge_count; i++) {
		const struct edge *edge = origin->edges[i];
		struct cell target[COUNT_OF(indirect_columns)] = {
			[PLACE_CELLS] = cell_number(edge->taken, 0),
			cell_number(edge->stacks, 0),
			share_cell(view, branch_share(edge->taken, origin->taken, origin->stacks)),
			share_cell(view,
				   branch_share(edge->mispredicted, edge->judged, edge->stacks)),
		};
		TRY(put_place(view, target, view->sums->places.items[edge->to]));
		target[PLACE_CELLS - 1].depth = 1;
		report_row(report, targets, target);
		if (i < TARGETS_SHOWN)
			report_row(report, for_people, target);
	}
	return NULL;
}

static struct tally_error *add_indirect(struct branch_view *view)
{
	struct table *for_people = NULL, *for_json = NULL;
	struct table table = { "indirect", "Indirect branches", COLUMNS(indirect_columns) };
	size_t shown = 0;
	VEC_SORT(&view->origins.all, by_taken);
	VEC_EACH(origin, &view->origins.all) {
		if (!origin_is_indirect(origin) || shown == view->most)
			continue;
		if (!shown++) {
			table.audience = FOR_PEOPLE | FOR_CSV;
			for_people = report_table(view->report, table);
			table.audience = FOR_JSON;
			for_json = report_table(view->report, table);
		}
		TRY(add_indirect_branch(view, origin, for_people, for_json));
	}
	return NULL;
}

static void add_notes(const struct branch_view *view)
{
	struct report *report = view->report;
	const struct branch_history *history = view->history;
	REPORT_NOTE(report, NULL,
		    "%" PRIu64
		    " stack%s of up to %u branches: all that comes from them is estimated. Samples "
		    "by time or cycles see the branches before slow code more often than others",
		    history->samples, plural(history->samples), history->depth);
	if (history->filter == FILTER_KINDS)
		report_note(
			report,
			"the stacks hold only some kinds of branch, so they give no trip counts "
			"and no untaken branches",
			"record with -b");
	else
		report_note(
			report,
			"trips are iterations a visit, by: constant, if all visits seen whole "
			"agree; age, from the share of samples in the first iterations; ratio, "
			"from repeats against entries and exits; bound, if too few of those were "
			"seen, and some visits are at least this long",
			NULL);
	if (!view->origins.judged)
		report_note(report, "the stacks do not say which branches were mispredicted", NULL);
	else if (view->origins.mispredicted)
		report_note(report,
			    "stacks hold taken branches only, so a conditional branch's misses in "
			    "all its runs are a lower bound",
			    NULL);
	if (view->origins.totals[TRANSFER_UNKNOWN].taken)
		report_note(report,
			    "a branch's kind is unknown where its binary is not at hand; if it has "
			    "several targets, it is listed as indirect, but may be a return",
			    "give --symfs, or record with -j any,save_type");
}

struct tally_error *loops_branches_report(struct report *report, struct sample_sums *sums,
					  const struct branch_history *history, size_t most)
{
	static const char filters[][12] = { "none", "kinds", "call-stack" };
	if (!history)
		return NULL;
	report_field(report, "branch_stacks", cell_number(history->samples, 0));
	report_field(report, "branch_filter", cell_text(filters[history->filter]));
	if (history->filter == FILTER_CALL_STACK) {
		report_note(report,
			    "the branch stacks are call stacks, which say nothing of loops or of "
			    "prediction",
			    "record with -b");
		return NULL;
	}
	struct branch_view view = { report, sums, history, .most = most ?: SIZE_MAX };
	TRY(origins_find(sums, history, &report->arena, &view.origins));
	report_field(report, "branches", cell_number(view.origins.taken, 0));
	TRY(add_circuits(&view));
	add_kinds(&view);
	TRY(add_mispredicted(&view));
	TRY(add_indirect(&view));
	add_notes(&view);
	return NULL;
}
