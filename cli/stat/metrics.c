/* The metrics of `perftally stat`: which are chosen, and their values in a row. */
#include "cli/stat/stat.h"
#include "count/engine/kinds.h"
#include "count/engine/simulation.h"
#include "count/metrics/circumstances.h"
#include "count/metrics/tree.h"

struct tally_error *stat_open_book(struct stat_job *job)
{
	if (job->binding.set.book)
		return NULL;
	job->binding.set.book = &job->book;
	job->events.lent_catalog = &job->book.catalog;
	return book_open(&job->book, &job->machine);
}

static struct tally_error *read_circumstances(struct stat_job *job, struct circumstances *found)
{
	const struct experiment *experiment = &job->experiment;
	const struct target *target = &experiment->target;
	bool whole = target->kind == TARGET_CPUS && !target->cgroups.count &&
		     experiment->split.scope != SCOPE_CPU;
	return circumstances_read(found, &job->machine, &job->events,
				  whole ? target->cpus ?: machine_online(&job->machine) : NULL);
}

bool stat_has_metrics(const struct stat_job *job)
{
	return job->presenter->choose || metric_request_is_made(&job->request);
}

struct tally_error *stat_bind_metrics(struct stat_job *job)
{
	struct metric_set *set = &job->binding.set;
	AUTO(tree_free) struct tree tree = { 0 };
	TRY(stat_open_book(job));
	TRY(read_circumstances(job, &set->circumstances));
	job->request.per_kind_of_core = job->per_pmu || job->perf.splits_kinds_of_core;
	TRY(job->presenter->choose
		    ? job->presenter->choose(job)
		    : metric_request_meet(&job->request, &job->machine, &job->book, set, &tree));
	return binding_bind(
		&job->binding, &job->machine, &job->events,
		(struct binding_options){ job->modes, job->presenter->has_notes, job->no_thresholds,
					  job->simulate ? simulation_objection : NULL });
}

bool stat_metric_applies(const struct stat_job *job, const struct row *row, size_t metric)
{
	const struct binding *binding = &job->binding;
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

struct tally_error *stat_compute_metrics(const struct stat_job *job, const struct results *results,
					 const struct row *row, struct arena *arena,
					 struct metric_result **computed)
{
	static const struct reason elsewhere = {
		.cause = "one of its events is not counted for this row alone"
	};
	const struct work_check *work = &job->outcome.work;
	struct reading *readings;
	TRY_ALLOC(ARENA_NEW(arena, readings, job->events.events.count));
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		bool of_all_rows = event->source == SOURCE_USAGE && results->rows.count > 1;
		if (event->usage == USAGE_WALL_TIME)
			readings[i] = results->usage[USAGE_WALL_TIME].reading;
		else if (of_all_rows || !row->counts[i].applies)
			readings[i] = reading_missing(TALLY_NOT_COUNTED, elsewhere);
		else
			readings[i] = stat_reading(job, &row->counts[i], event);
	}
	struct binding_inputs inputs = { readings, job->arrangement.plan.pass_of,
					 !job->experiment.run_each_pass ? PASSES_ROTATED
					 : work_is_same(work)		? PASSES_ALIKE
									: PASSES_UNLIKE };
	/* Only the work of all rows together is compared. */
	if (results->rows.count > 1 && inputs.passes == PASSES_ALIKE)
		inputs.passes = PASSES_MOVED;
	else if (results->rows.count == 1 && job->outcome.by_kind)
		TRY(kinds_compare(&job->arrangement.plan, job->outcome.by_kind, work->tolerance,
				  arena, &inputs));
	return binding_compute(&job->binding, &inputs, arena, computed);
}

static struct tally_error *add_row(const struct stat_job *job, const struct results *results,
				   const struct row *row, struct arena *arena,
				   metric_line_vec *lines)
{
	struct metric_result *computed;
	TRY(stat_compute_metrics(job, results, row, arena, &computed));
	for (size_t i = 0; i < job->binding.set.chosen.count; i++) {
		struct metric_line line = { row,
					    i,
					    job->binding.set.chosen.items[i].metric,
					    binding_label(&job->binding, i, arena),
					    computed[i],
					    binding_modes(&job->binding, i) };
		TRY_ALLOC(line.label);
		TRY_ALLOC(!stat_metric_applies(job, row, i) || VEC_PUSH(arena, lines, line));
	}
	return NULL;
}

static int by_row(const void *left, const void *right)
{
	const struct metric_line *a = left, *b = right;
	return ORDER_OF(a->row, b->row) ?: ORDER_OF(a->index, b->index);
}

static struct tally_error *add_derived(const struct stat_job *job, const struct lines *counts,
				       struct arena *arena, metric_line_vec *lines)
{
	struct metric *metrics;
	TRY_ALLOC(ARENA_NEW(arena, metrics, job->derivations.count));
	for (size_t i = 0; i < counts->count; i++) {
		struct line count = stat_line(counts, i);
		if (!count.derivation)
			continue;
		size_t index = (size_t)(count.derivation - job->derivations.items);
		metrics[index] =
			(struct metric){ .name = count.derivation->name,
					 .unit = count.derivation->factor == 100 ? "%" : "" };
		TRY_ALLOC(VEC_PUSH(arena, lines,
				   (struct metric_line){ count.row,
							 index,
							 &metrics[index],
							 metrics[index].name,
							 { count.derived } }));
	}
	VEC_SORT(lines, by_row);
	return NULL;
}

struct tally_error *stat_metric_lines(const struct stat_job *job, const struct results *results,
				      const struct lines *counts, struct arena *arena,
				      metric_line_vec *lines)
{
	bool *done;
	if (!job->binding.set.chosen.count)
		return job->only_metrics ? add_derived(job, counts, arena, lines) : NULL;
	TRY_ALLOC(ARENA_NEW(arena, done, results->rows.count));
	for (size_t i = 0; i < counts->count; i++) {
		const struct row *row = stat_line(counts, i).row;
		bool *row_done = &done[row - results->rows.items];
		if (!*row_done)
			TRY(add_row(job, results, row, arena, lines));
		*row_done = true;
	}
	for (size_t i = 0; !job->events.events.count && i < results->rows.count; i++)
		TRY(add_row(job, results, &results->rows.items[i], arena, lines));
	return NULL;
}

static int by_metric(const void *left, const void *right)
{
	const struct metric_line *a = left, *b = right;
	return ORDER_OF(a->index, b->index) ?: ORDER_OF(a->row, b->row);
}

struct tally_error *stat_check_metrics(struct stat_job *job, const struct results *results,
				       complaint_vec *complaints)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct lines counts;
	metric_line_vec lines = { 0 };
	struct report *report = &job->report;
	if (!job->binding.set.chosen.count)
		return NULL;
	TRY(stat_lines(job, results, &scratch, &counts));
	TRY(stat_metric_lines(job, results, &counts, &scratch, &lines));
	/* A note names each metric once, however many rows have it. */
	VEC_SORT(&lines, by_metric);
	const char *name = NULL;
	VEC_EACH(line, &lines) {
		enum tally_status status = line->result.reading.status;
		if (status == TALLY_EXACT ||
		    (job->perf.shows_defaults && status >= TALLY_UNSUPPORTED) ||
		    stat_is_left_to_others(line->result.reading.reason))
			continue;
		job->inexact = true;
		if (!complaints || job->presenter->choose)
			continue;
		name = text_equal(name, line->label) ? name
						     : report_printf(report, "%s", line->label);
		complaints_add(report, complaints, name, &line->result.reading, true);
	}
	return NULL;
}

void stat_note_metrics(struct stat_job *job)
{
	struct report *report = &job->report;
	const struct binding *binding = &job->binding;
	complaint_vec refused = { 0 };
	for (size_t i = 0; i < binding->set.chosen.count; i++) {
		const char *name = binding->set.chosen.items[i].metric->name;
		if (job->only_plan && binding_refuses(binding, i))
			complaints_add(report, &refused, name, &binding->metrics[i].refusal, true);
	}
	complaints_tell(report, &refused);
}

struct tally_error *stat_describe_machine(struct stat_job *job, struct report *report)
{
	static const struct column columns[] = {
		{ "cpu_id", FOR_JSON },	      { "smt_on", FOR_JSON },
		{ "core_wide", FOR_JSON },    { "system_tsc_freq", FOR_JSON },
		{ "has_pmem", FOR_JSON },     { "slots", FOR_JSON },
		{ "num_cpus", FOR_JSON },     { "num_cpus_online", FOR_JSON },
		{ "num_cores", FOR_JSON },    { "num_dies", FOR_JSON },
		{ "num_packages", FOR_JSON },
	};
	struct circumstances here = job->binding.set.circumstances;
	if (!stat_has_metrics(job))
		TRY(read_circumstances(job, &here));
	report_row(report,
		   report_table(report, (struct table){ "machine", COLUMNS(columns), FOR_JSON }),
		   (struct cell[]){
			   here.cpu_id ? cell_text(here.cpu_id) : CELL_NO_VALUE,
			   cell_number(here.smt_on, 0),
			   cell_number(here.core_wide, 0),
			   cell_number(here.system_tsc_freq, 0),
			   cell_number(here.has_pmem, 0),
			   cell_number(here.slots, 0),
			   cell_number(here.num_cpus, 0),
			   cell_number(here.num_cpus_online, 0),
			   cell_number(here.num_cores, 0),
			   cell_number(here.num_dies, 0),
			   cell_number(here.num_packages, 0),
		   });
	return NULL;
}
