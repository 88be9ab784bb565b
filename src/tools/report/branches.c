#include "tools/report/branches.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "sample/branches/origins.h"
#include "sample/branches/trips.h"
#include "tools/report/cells.h"

enum {
	NAME_SHOWN = 48,   /* bytes */
	TARGETS_SHOWN = 4, /* to people, of each indirect branch */
};

/* clang-format off */
#define READING_COLUMNS(key) \
	{ key, FOR_MACHINES }, { key "_low", FOR_MACHINES }, { key "_high", FOR_MACHINES }, \
	{ key "_status", FOR_MACHINES }
#define SHARE_COLUMNS(key, title) \
	READING_COLUMNS(key), { title, FOR_PEOPLE, .right = true }, \
	{ "95%", FOR_PEOPLE, .right = true, .joined = true }
#define PLACE_COLUMNS(title) \
	{ "function", FOR_MACHINES }, { "module", FOR_MACHINES }, { "address", FOR_MACHINES }, \
	{ "file", FOR_MACHINES }, { "line", FOR_MACHINES }, { title, FOR_PEOPLE }
/* clang-format on */

enum {
	READING_CELLS = 4,
	SHARE_CELLS = READING_CELLS + 2,
	PLACE_CELLS = 6,
};

static const char transfer_names[TRANSFER_COUNT][16] = {
	"unknown", "conditional",   "jump",   "indirect jump",
	"call",	   "indirect call", "return", "system",
};

/* What the tables are made from. */
struct branch_view {
	struct report *report;
	struct sample_sums *sums;
	const struct history *history;
	struct origins origins;
	size_t most;
};

/* These fill in cells, and give the next. */
static struct cell *put_reading(struct cell *cells, const struct reading *reading)
{
	cells_of_share(cells, reading);
	cells[3] = cell_text(tally_status_name(reading->status));
	return cells + READING_CELLS;
}

static struct cell *put_share(struct report *report, struct cell *cells, struct reading share)
{
	cells = put_reading(cells, &share);
	*cells = cell_share(report, &share);
	if (share.status == TALLY_PARTIAL)
		*cells = cell_text(report_printf(report, "≥ %s", cells->text));
	cells[1] = cell_share_margin(report, &share);
	return cells + 2;
}

static struct cell *put_amount(struct report *report, struct cell *cells,
			       const struct reading *amount)
{
	cells = put_reading(cells, amount);
	double value = (double)amount->value;
	int decimals = value < 100 && (amount->has_interval || value != (int)value);
	cells[0] = reading_has_value(amount)
			   ? cell_text(report_printf(report, "%s%.*f",
						     amount->status == TALLY_PARTIAL ? "≥ " : "",
						     decimals, value))
			   : CELL_NO_VALUE;
	cells[1] =
		amount->has_interval
			? cell_toned(cell_text(report_printf(report, "%.*f to %.*f", decimals,
							     amount->low, decimals, amount->high)),
				     TONE_QUIET)
			: CELL_NONE;
	return cells + 2;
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
	const char *name = named ? report_keep(report, sample_sums_function_name(view->sums,
										 place.function))
				 : NULL,
		   *module = module_name(function->module),
		   *shown = named ? report_keep(report,
						text_shorten(&report->arena, name, NAME_SHOWN))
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

void loops_branches_columns(const struct history *history,
			    struct column columns[static LOOP_BRANCH_COLUMNS])
{
	enum audience machines = history ? FOR_MACHINES : 0,
		      counted = history && history->filter == FILTER_NONE ? FOR_PEOPLE : 0,
		      timed = counted && history->timed ? FOR_PEOPLE : 0;
	const struct column all[LOOP_BRANCH_COLUMNS] = {
		READING_COLUMNS("trips"),
		{ "trips", counted, .right = true },
		{ "95%", counted },
		{ "trips_basis", FOR_MACHINES },
		{ "by", counted },
		{ "trips_reason", FOR_MACHINES },
		{ "longest_visit", FOR_MACHINES },
		{ "whole_visits", FOR_MACHINES },
		{ "branch_stacks", machines | counted, "stacks", .right = true },
		READING_COLUMNS("cycles"),
		{ "cycles", timed, .right = true },
		{ "95%", timed },
		{ "cycles_reason", FOR_MACHINES },
		{ "timed_iterations", FOR_MACHINES },
	};
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		columns[i] = all[i];
		columns[i].audience &= machines | FOR_PEOPLE;
	}
}

static struct tally_error *put_trips(struct report *report, const struct sample_sums *sums,
				     const struct history *history, const struct circuit *circuit,
				     struct cell *cells)
{
	static const char bases[][12] = { [BASIS_CONSTANT] = "constant",
					  [BASIS_AGE] = "age",
					  [BASIS_RATIO] = "ratio",
					  [BASIS_BOUND] = "bound" };
	struct trips trips;
	TRY(trips_measure(sums, history, circuit, &trips));
	cells = put_amount(report, cells, &trips.count);
	*cells++ = cell_text_or_null(bases[trips.basis]);
	*cells++ = cell_toned(cell_text(trips.basis ? bases[trips.basis] : NULL), TONE_QUIET);
	*cells++ = cell_text(trips.count.reason.cause);
	*cells++ = cell_number(trips.longest ? (double)trips.longest : NAN, 0);
	*cells++ = cell_number(trips.basis ? (double)trips.whole_visits : NAN, 0);
	*cells++ = cell_number(history->filter ? NAN : (double)trips.stacks, 0);
	cells = put_amount(report, cells, &trips.cycles);
	*cells++ = cell_text(trips.cycles.reason.cause);
	*cells = cell_number(trips.timed_iterations, 0);
	return NULL;
}

static bool holds(const void *loop, uint64_t address)
{
	return loop_holds(loop, address);
}

struct tally_error *loops_branches_cells(struct report *report, const struct sample_sums *sums,
					 const struct history *history, const struct loop *loop,
					 struct cell cells[static LOOP_BRANCH_COLUMNS])
{
	memset(cells, 0, LOOP_BRANCH_COLUMNS * sizeof(*cells));
	if (!history)
		return NULL;
	struct circuit circuit = {
		loop->function,
		loop->header,
		loop->ranges.items->start,
		VEC_LAST(&loop->ranges)->end,
		holds,
		loop,
	};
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
	struct cell cells[COUNT_OF(first) + LOOP_BRANCH_COLUMNS];
	struct column *columns;
	TRY_ALLOC(ARENA_NEW(&report->arena, columns, COUNT_OF(cells)));
	memcpy(columns, first, sizeof(first));
	loops_branches_columns(view->history, columns + COUNT_OF(first));
	struct table *table = report_table(
		report,
		(struct table){ "branch_loops",
				"Loops in code that is not at hand, by their backward branches",
				columns, COUNT_OF(cells), FOR_ALL });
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
		SHARE_COLUMNS("share", "share"),
		SHARE_COLUMNS("missed_when_taken", "mispredicted"),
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
		};
		put_share(view->report, cells + 2,
			  branch_share(total->taken, view->origins.taken, view->history->samples));
		put_share(view->report, cells + 2 + SHARE_CELLS,
			  branch_share(total->mispredicted, total->judged, total->stacks));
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
		SHARE_COLUMNS("missed_when_taken", "of taken"),
		SHARE_COLUMNS("taken_rate", "is taken"),
		SHARE_COLUMNS("missed_rate", "of all runs"),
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
		struct cell cells[COUNT_OF(columns)], *next = cells + PLACE_CELLS;
		TRY(put_place(view, cells, view->sums->places.items[origin->place]));
		*next++ = cell_text(transfer_names[origin->transfer]);
		*next++ = cell_number(origin->mispredicted, 0);
		*next++ = cell_number(origin->taken, 0);
		*next++ = cell_number(origin->stacks, 0);
		next = put_share(report, next, origin_missed_when_taken(origin));
		next = put_share(report, next, origin_taken(origin));
		put_share(report, next, origin_missed(origin));
		report_row(report, table, cells);
	}
	return NULL;
}

/* For people, the targets are rows below their branch; for JSON, a table within its row. */
static const struct column indirect_columns[] = {
	PLACE_COLUMNS("branch, and its targets"),
	{ "taken", FOR_ALL, .right = true },
	{ "branch_stacks", FOR_ALL, "stacks", .right = true },
	SHARE_COLUMNS("share", "share"),
	SHARE_COLUMNS("missed_when_taken", "mispredicted"),
	{ "kind", FOR_ALL },
	{ "target_count", FOR_ALL, "targets", .right = true },
	{ "targets", FOR_JSON },
};

static struct tally_error *put_target(struct branch_view *view, const struct origin *origin,
				      const struct edge *edge, struct cell *cells)
{
	TRY(put_place(view, cells, view->sums->places.items[edge->to]));
	cells[PLACE_CELLS - 1].depth = 1;
	cells[PLACE_CELLS] = cell_number(edge->taken, 0);
	cells[PLACE_CELLS + 1] = cell_number(edge->stacks, 0);
	cells = put_share(view->report, cells + PLACE_CELLS + 2,
			  branch_share(edge->taken, origin->taken, origin->stacks));
	put_share(view->report, cells,
		  branch_share(edge->mispredicted, edge->judged, edge->stacks));
	return NULL;
}

static struct tally_error *add_indirect_branch(struct branch_view *view,
					       const struct origin *origin,
					       struct table *for_people, struct table *for_json)
{
	struct report *report = view->report;
	struct table *targets = report_inner_table(
		report, (struct table){ "targets", COLUMNS(indirect_columns), FOR_JSON });
	struct cell cells[COUNT_OF(indirect_columns)] = { 0 }, *next = cells + PLACE_CELLS;
	TRY(put_place(view, cells, view->sums->places.items[origin->place]));
	*next++ = cell_number(origin->taken, 0);
	*next++ = cell_number(origin->stacks, 0);
	next = put_share(report, next + SHARE_CELLS, origin_missed_when_taken(origin));
	*next++ = cell_text(transfer_names[origin->transfer]);
	*next++ = cell_number(origin->edge_count, 0);
	*next = cell_rows(targets);
	report_row(report, for_people, cells);
	report_row(report, for_json, cells);
	for (size_t i = 0; i < origin->edge_count; i++) {
		struct cell target[COUNT_OF(indirect_columns)] = { 0 };
		TRY(put_target(view, origin, origin->edges[i], target));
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
	const struct history *history = view->history;
	report_note(report,
		    report_printf(report,
				  "%" PRIu64 " stack%s of up to %u branches: all that comes from "
				  "them is estimated. Samples by time or cycles see the branches "
				  "before slow code more often than others",
				  history->samples, plural(history->samples), history->depth),
		    NULL);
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
					  const struct history *history, size_t most)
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
