#include "tools/report/loops.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/complaints.h"
#include "report/readings.h"
#include "tools/report/branches.h"
#include "tools/report/loop_words.h"

enum {
	MOST_EXPLAINED = 5,
	MOST_UNSEARCHED = 3,
};

static const struct column ranking_columns[] = {
	{ "#", FOR_PEOPLE, .right = true },
	{ "self", FOR_PEOPLE,
	  PARTS(VALUE_PART(FOR_PEOPLE), { "", FOR_PEOPLE, .joined = true, .part = PART_MARGIN }) },
	{ "total", FOR_PEOPLE, .right = true },
	{ "needs", FOR_PEOPLE },
	{ "line", FOR_PEOPLE },
	{ "function", FOR_PEOPLE },
};

static const struct column shape_columns[] = {
	{ "#", FOR_PEOPLE, .right = true },
	{ "address", FOR_PEOPLE, .right = true },
	{ "nesting", FOR_PEOPLE },
	{ "size", FOR_PEOPLE, .right = true },
	{ "loads", FOR_PEOPLE, .right = true },
	{ "stores", FOR_PEOPLE, .right = true },
	{ "locks", FOR_PEOPLE, .right = true },
	{ "calls", FOR_PEOPLE, .right = true },
	{ "branches", FOR_PEOPLE, .right = true },
	{ "fusible", FOR_PEOPLE, .right = true },
	{ "vectors", FOR_PEOPLE, .right = true },
	{ "chain", FOR_PEOPLE, .right = true },
	{ "through", FOR_PEOPLE },
};

static const struct column data_columns[] = {
	{ "self", FOR_MACHINES, BARE_SHARE_PARTS, .prefixed = true },
	{ "total", FOR_MACHINES, BARE_SHARE_PARTS, .prefixed = true },
	{ "status", FOR_MACHINES },
	{ "samples", FOR_MACHINES },
	{ "function", FOR_MACHINES },
	{ "file", FOR_MACHINES },
	{ "line", FOR_MACHINES },
	{ "inlined", FOR_MACHINES },
	{ "shares_line", FOR_MACHINES },
	{ "module", FOR_MACHINES },
	{ "address", FOR_MACHINES },
	{ "outer", FOR_MACHINES },
	{ "depth", FOR_MACHINES },
	{ "inner_loops", FOR_MACHINES },
	{ "irreducible", FOR_MACHINES },
	{ "bytes", FOR_MACHINES },
	{ "instructions", FOR_MACHINES },
	{ "own_instructions", FOR_MACHINES },
	{ "loads", FOR_MACHINES },
	{ "stores", FOR_MACHINES },
	{ "locks", FOR_MACHINES },
	{ "prefetches", FOR_MACHINES },
	{ "calls", FOR_MACHINES },
	{ "branches", FOR_MACHINES },
	{ "divisions", FOR_MACHINES },
	{ "fusible_pairs", FOR_MACHINES },
	{ "vectors", FOR_MACHINES },
	{ "vector_bits", FOR_MACHINES },
	{ "undecoded", FOR_MACHINES },
	{ "path_instructions", FOR_MACHINES },
	{ "chain_cycles", FOR_MACHINES },
	{ "chain_iterations", FOR_MACHINES },
	{ "chain_through_load", FOR_MACHINES },
	{ "chain_through_variable", FOR_MACHINES },
	{ "chain_complete", FOR_MACHINES },
	{ "chain", FOR_JSON },
	{ "load_chain_cycles", FOR_MACHINES },
	{ "limit", FOR_MACHINES },
};

struct tables {
	struct report *report;
	const struct sample_sums *sums;
	const struct branch_history *history;
	const struct whole *whole;
	const struct loops *loops;
	struct anatomy *anatomies;
	size_t count;
	bool has_totals; /* that differ from the loops' own shares */
	struct table *ranking, *shapes, *timing, *data;
};

/* The row of @loop, from 1; or 0. */
static size_t row_of(const struct tables *tables, const struct loop *loop)
{
	return loop && loop->rank < tables->count ? loop->rank + 1 : 0;
}

static void add_ranking(const struct tables *tables, const struct loop *loop,
			const struct anatomy *anatomy)
{
	struct report *report = tables->report;
	const char *line = loop_line_text(report, loop);
	report_row(report, tables->ranking,
		   (struct cell[]){
			   cell_number(row_of(tables, loop), 0),
			   cell_of_part(report, tables->whole, loop->self.period),
			   tables->has_totals
				   ? cell_of_part(report, tables->whole, loop->total.period)
				   : CELL_NONE,
			   cell_text(limit_advice(anatomy->limit)),
			   cell_text_or_null(loop->shares_line ? report_printf(report, "%s*", line)
							       : line),
			   cell_text(loop_function_text(report, loop)),
		   });
}

static const char *nesting_text(const struct tables *tables, const struct loop *loop)
{
	struct report *report = tables->report;
	size_t outer = row_of(tables, loop->outer);
	const char *inside = outer	   ? report_printf(report, "in #%zu", outer)
			     : loop->outer ? report_printf(report, "level %u", loop->depth)
					   : "";
	return loop->inner_loops ? report_printf(report, "%s%sholds %u", inside,
						 *inside ? ", " : "", loop->inner_loops)
				 : inside;
}

static struct cell count_cell(unsigned count)
{
	return count ? cell_number(count, 0) : CELL_NONE;
}

static struct cell vectors_cell(struct report *report, const struct mix *mix)
{
	if (mix->vector_bits == VECTOR_SCALABLE)
		return cell_printf(report, "%u SVE", mix->vectors);
	return mix->vectors ? cell_printf(report, "%u of %u bits", mix->vectors, mix->vector_bits)
			    : CELL_NONE;
}

static void add_shape(const struct tables *tables, const struct loop *loop,
		      const struct anatomy *anatomy)
{
	struct report *report = tables->report;
	const struct mix *mix = &anatomy->mix;
	const struct chain *chain = &anatomy->longest.chain;
	report_row(report, tables->shapes,
		   (struct cell[]){
			   cell_number(row_of(tables, loop), 0),
			   cell_printf(report, "%" PRIx64, loop->header),
			   cell_text(nesting_text(tables, loop)),
			   cell_number(anatomy->own_instructions, 0),
			   cell_number(mix->loads, 0),
			   cell_number(mix->stores, 0),
			   count_cell(mix->locks),
			   count_cell(mix->calls),
			   cell_number(mix->branches, 0),
			   cell_number(mix->fusible, 0),
			   vectors_cell(report, mix),
			   cell_printf(report, "%.3g%s", chain->cycles, anatomy->hidden ? "+" : ""),
			   cell_text(chain->chases	   ? "a load"
				     : chain->through_load ? "a small table"
				     : chain->through_slot ? "a variable"
							   : NULL),
		   });
}

static void add_data(const struct tables *tables, const struct loop *loop,
		     const struct anatomy *anatomy, const struct cell *timing)
{
	struct report *report = tables->report;
	const struct mix *mix = &anatomy->mix;
	const struct chain *chain = &anatomy->longest.chain;
	struct cell cells[COUNT_OF(data_columns) + TRIP_COLUMNS] = {
		cell_of_part(report, tables->whole, loop->self.period),
		cell_of_part(report, tables->whole, loop->total.period),
		cell_of_status(whole_share(tables->whole, 0).status),
		cell_number(loop->self.samples, 0),
		cell_text(report_keep(report, module_symbol_name(loop->module, loop->symbol))),
		cell_text_or_null(loop->file),
		loop->line ? cell_number(loop->line, 0) : CELL_NO_VALUE,
		cell_text_or_null(loop->inlined),
		cell_boolean(loop->shares_line),
		cell_text(module_path(loop->module)),
		cell_address(report, loop->header),
		loop->outer ? cell_address(report, loop->outer->header) : CELL_NO_VALUE,
		cell_number(loop->depth, 0),
		cell_number(loop->inner_loops, 0),
		cell_boolean(loop->irreducible),
		cell_number(loop->bytes, 0),
		cell_number(loop->instructions, 0),
		cell_number(anatomy->own_instructions, 0),
		cell_number(mix->loads, 0),
		cell_number(mix->stores, 0),
		cell_number(mix->locks, 0),
		cell_number(mix->prefetches, 0),
		cell_number(mix->calls, 0),
		cell_number(mix->branches, 0),
		cell_number(mix->divisions, 0),
		cell_number(mix->fusible, 0),
		cell_number(mix->vectors, 0),
		mix->vector_bits == VECTOR_SCALABLE ? CELL_NO_VALUE
						    : cell_number(mix->vector_bits, 0),
		cell_number(mix->undecoded, 0),
		cell_number(anatomy->path_length, 0),
		cell_number(chain->cycles, 2),
		cell_number(chain->iterations, 0),
		cell_boolean(chain->through_load),
		cell_boolean(chain->through_slot),
		cell_boolean(!anatomy->hidden),
		cell_list(&anatomy->longest.instructions),
		anatomy->chase.length ? cell_number(anatomy->chase.chain.cycles, 2) : CELL_NO_VALUE,
		cell_text(limit_key(anatomy->limit)),
	};
	memcpy(cells + COUNT_OF(data_columns), timing, TRIP_COLUMNS * sizeof(*timing));
	report_row(report, tables->data, cells);
}

static struct tally_error *add_tables(struct tables *tables)
{
	struct report *report = tables->report;
	tables->ranking = report_table(
		report, (struct table){ "ranking", NULL, COLUMNS(ranking_columns), FOR_PEOPLE });
	tables->shapes = report_table(
		report, (struct table){ "shapes", "Instructions, without those of inner loops",
					COLUMNS(shape_columns), FOR_PEOPLE });
	if (tables->history && tables->count)
		tables->timing =
			loops_timed_table(report, tables->history,
					  (struct table){ "timing", "From branch stacks",
							  ranking_columns, 1, FOR_PEOPLE });
	tables->data = loops_timed_table(
		report, tables->history,
		(struct table){ "loops", NULL, COLUMNS(data_columns), FOR_MACHINES });

	for (size_t i = 0; i < tables->count; i++) {
		const struct loop *loop = tables->loops->all.items[i];
		struct cell timing[1 + TRIP_COLUMNS] = { cell_number(i + 1, 0) };
		TRY(loops_branches_cells(report, tables->sums, tables->history, loop, timing + 1));
		add_ranking(tables, loop, &tables->anatomies[i]);
		add_shape(tables, loop, &tables->anatomies[i]);
		add_data(tables, loop, &tables->anatomies[i], timing + 1);
		report_row(report, tables->timing, timing);
		/* After the first, only loops with 1% of the samples are worth the words. */
		if (!i || (i < MOST_EXPLAINED && loop->self.period >= tables->whole->period / 100))
			loop_explain(report, i + 1, loop, &tables->anatomies[i]);
	}
	return NULL;
}

static void tell_of_rows(const struct tables *tables)
{
	struct report *report = tables->report;
	bool shares = false, lineless = false, hidden = false;
	unsigned undecoded = 0, guessed = 0;
	for (size_t i = 0; i < tables->count; i++) {
		shares |= tables->loops->all.items[i]->shares_line;
		const struct loop *loop = tables->loops->all.items[i];
		if (!loop->line && module_line_problem(loop->module))
			recorded_tell_of_lines(report, loop->module);
		else
			lineless |= !loop->line;
		hidden |= tables->anatomies[i].hidden;
		undecoded += tables->anatomies[i].mix.undecoded;
		guessed += tables->anatomies[i].guessed;
	}
	REPORT_NOTE(report, NULL,
		    "chains are in cycles, from a model and not measured: typical latencies along "
		    "the hottest way round, with every load in the first cache%s",
		    hidden ? "; with +, calls or unknown instructions may hide a longer one" : "");
	if (shares)
		report_note(report,
			    "* several loops of the function come from this line, as when the "
			    "compiler inlines, vectorises or peels one",
			    NULL);
	if (lineless)
		report_note(report,
			    "a loop has no line if its file was compiled without -g, or if no "
			    "line is the loop's own",
			    NULL);
	if (guessed)
		REPORT_NOTE(report, NULL,
			    "the extent of %u loop%s is a guess, since the targets of an indirect "
			    "jump were not found",
			    guessed, plural(guessed));
	if (undecoded)
		REPORT_WARN(report, NULL,
			    "the installed capstone cannot decode %u instruction%s in these loops, "
			    "so their mix and chains are incomplete",
			    undecoded, plural(undecoded));
}

static void tell_of_unsearched(const struct tables *tables)
{
	struct report *report = tables->report;
	uint64_t all = 0;
	VEC_EACH(each, &tables->loops->unsearched) {
		double share = (double)whole_share(tables->whole, each->self.period).value;
		all += each->self.period;
		if (each - tables->loops->unsearched.items < MOST_UNSEARCHED && share >= 1)
			REPORT_NOTE(report, NULL,
				    "%.3g%% of the samples are in %s, which was not searched for "
				    "loops: %s",
				    share, module_name(each->module), each->why);
	}
	report_field(report, "unsearched", cell_number(whole_share(tables->whole, all).value, 2));
}

static struct tally_error *add_loops(struct hot_loops *result, const struct loops_request *request)
{
	struct report *report = &result->report;
	struct recorded *recorded = &result->recorded;
	struct loops *loops = &result->loops;
	struct tables tables = { report, &recorded->sums, .loops = loops };
	if (!recorded->events.count)
		return add_tables(&tables);
	tables.whole = &recorded->wholes[request->event];
	TRY(branches_history(&result->branches, &recorded->sums, request->event, &tables.history));
	TRY(loops_find(loops, &recorded->sums, request));
	VEC_EACH(loop, &loops->all) {
		if ((request->most && tables.count == request->most) ||
		    !(request->by_total || (*loop)->self.samples))
			break;
		tables.count++;
		tables.has_totals |= (*loop)->total.samples != (*loop)->self.samples;
	}
	TRY(anatomies_find(loops, tables.count, &tables.anatomies));

	const char *event = recorded_event_name(recorded, request->event);
	report->title =
		report_printf(report, "Loops in %s: %" PRIu64 " sample%s of %s", recorded->name,
			      tables.whole->samples, plural(tables.whole->samples), event);
	report_field(report, "event", cell_text(event));
	report_field(report, "samples", cell_number(tables.whole->samples, 0));
	TRY(add_tables(&tables));
	if (tables.count)
		tell_of_rows(&tables);
	else
		report_note(report, "no sample is in a loop of code that could be read",
			    recorded->sums.totals[request->event].stacks && !request->by_total
				    ? "--total, for loops that spend their time in calls"
				    : NULL);
	tell_of_unsearched(&tables);
	return loops_branches_report(report, &recorded->sums, tables.history, request->most);
}

struct tally_error *hot_loops_report(const struct hot_loops_request *request,
				     struct hot_loops *result)
{
	struct sample_sums_request detail = { .stacks = true };
	size_t event = 0;
	*result = (struct hot_loops){ 0 };
	branches_listen(&result->branches, &detail);
	TRY(recorded_load(&result->recorded, &request->from, detail));
	recorded_one_event(&result->recorded, &result->report, &event);
	TRY(add_loops(result, &(struct loops_request){ event, request->most, request->by_total }));
	recorded_notes(&result->recorded, &result->report, false);
	return NULL;
}

void hot_loops_free(struct hot_loops *result)
{
	report_free(&result->report);
	loops_free(&result->loops);
	branches_free(&result->branches);
	recorded_free(&result->recorded);
}
