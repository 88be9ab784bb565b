#include "tools/stat/metrics.h"

#include "count/engine/kinds.h"

bool stat_metric_applies(const struct stat_result *stat, const struct row *row, size_t metric)
{
	const struct binding *binding = &stat->binding;
	if (binding_refuses(binding, metric))
		return true;
	bool some = false, all = true;
	VEC_EACH(operand, &binding->set.chosen.items[metric].operands) {
		if (binding_event(binding, *operand)->source == SOURCE_USAGE)
			continue;
		bool applies = row->counts[binding->operands[*operand].event].applies;
		some |= applies;
		all &= applies;
	}
	/* No row has both a device's events and the cores' then, so this one says why. */
	return all || (some && row->subject.is_wider);
}

struct tally_error *stat_compute_metrics(const struct stat_result *stat,
					 const struct results *results, const struct row *row,
					 struct arena *arena, struct metric_result **computed)
{
	static const struct reason elsewhere = {
		.cause = "one of its events is not counted for this row alone"
	};
	const struct work_check *work = &stat->outcome.work;
	struct reading *readings;
	TRY_ALLOC(ARENA_NEW(arena, readings, stat->events.events.count));
	for (size_t i = 0; i < stat->events.events.count; i++) {
		const struct event *event = &stat->events.events.items[i];
		bool of_all_rows = event->source == SOURCE_USAGE && results->rows.count > 1;
		if (event->usage == USAGE_WALL_TIME)
			readings[i] = results->usage[USAGE_WALL_TIME].reading;
		else if (of_all_rows || !row->counts[i].applies)
			readings[i] = reading_missing(TALLY_NOT_COUNTED, elsewhere);
		else
			readings[i] = stat_reading(stat, &row->counts[i], event);
	}
	struct binding_inputs inputs = { readings, stat->arrangement.plan.pass_of,
					 !stat->experiment.run_each_pass ? PASSES_ROTATED
					 : work_is_same(work)		 ? PASSES_ALIKE
									 : PASSES_UNLIKE };
	/* Only the work of all rows together is compared. */
	if (results->rows.count > 1 && inputs.passes == PASSES_ALIKE)
		inputs.passes = PASSES_MOVED;
	else if (results->rows.count == 1 && stat->outcome.by_kind)
		TRY(kinds_compare(&stat->arrangement.plan, stat->outcome.by_kind, work->tolerance,
				  arena, &inputs));
	return binding_compute(&stat->binding, &inputs, arena, computed);
}

static struct tally_error *add_row(const struct lines *counts, const struct row *row,
				   struct arena *arena, metric_line_vec *lines)
{
	const struct stat_result *stat = counts->stat;
	const struct binding *binding = &stat->binding;
	struct metric_result *computed;
	TRY(stat_compute_metrics(stat, counts->results, row, arena, &computed));
	for (size_t i = 0; i < binding->set.chosen.count; i++) {
		struct metric_line line = { row, i, binding->set.chosen.items[i].metric,
					    .result = computed[i],
					    .modes = binding_modes(binding, i) };
		TRY_ALLOC(line.label = binding_label(binding, i, arena));
		TRY_ALLOC(!stat_metric_applies(stat, row, i) || VEC_PUSH(arena, lines, line));
	}
	return NULL;
}

static int by_row(const void *left, const void *right)
{
	const struct metric_line *a = left, *b = right;
	return ORDER_OF(a->row, b->row) ?: ORDER_OF(a->index, b->index);
}

static struct tally_error *add_derived(const struct lines *counts, struct arena *arena,
				       metric_line_vec *lines)
{
	const struct stat_result *stat = counts->stat;
	struct metric *metrics;
	TRY_ALLOC(ARENA_NEW(arena, metrics, stat->derivations.count));
	for (size_t i = 0; i < counts->count; i++) {
		struct line count = stat_line(counts, i);
		if (!count.derivation)
			continue;
		size_t index = (size_t)(count.derivation - stat->derivations.items);
		struct metric *metric = &metrics[index];
		metric->name = count.derivation->name;
		metric->unit = count.derivation->factor == 100 ? "%" : "";
		struct metric_line line = {
			count.row, index, metric, metric->name, { count.derived }
		};
		TRY_ALLOC(VEC_PUSH(arena, lines, line));
	}
	VEC_SORT(lines, by_row);
	return NULL;
}

struct tally_error *stat_metric_lines(const struct lines *counts, struct arena *arena,
				      metric_line_vec *lines)
{
	const struct stat_result *stat = counts->stat;
	const struct results *results = counts->results;
	bool *done;
	if (!stat->binding.set.chosen.count)
		return stat->request->listing.only_metrics ? add_derived(counts, arena, lines)
							   : NULL;
	TRY_ALLOC(ARENA_NEW(arena, done, results->rows.count));
	for (size_t i = 0; i < counts->count; i++) {
		const struct row *row = stat_line(counts, i).row;
		bool *row_done = &done[row - results->rows.items];
		if (!*row_done)
			TRY(add_row(counts, row, arena, lines));
		*row_done = true;
	}
	for (size_t i = 0; !stat->events.events.count && i < results->rows.count; i++)
		TRY(add_row(counts, &results->rows.items[i], arena, lines));
	return NULL;
}
