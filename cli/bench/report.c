/* The report of `perftally bench`. As JSON it is also what --save writes and --baseline reads. */
#include <math.h>
#include <sys/param.h>

#include "cli/bench/bench.h"

enum {
	NAME_SHOWN_MAX = 60,
};

struct writer {
	struct bench_job *job;
	struct report *report;
	const struct trials *trials, *references; /* the same, or the saved ones */
	struct summary *summaries;		  /* for each contender, one for each metric */
	size_t *order;				  /* of the contenders, for people */
	struct table **nodes;			  /* for JSON, once there is one */
};

enum tone bench_tone(const struct measure *metric, enum verdict verdict)
{
	if (metric->direction == DIRECTION_UNKNOWN && verdict >= VERDICT_BETTER)
		return TONE_STRONG;
	return verdict == VERDICT_WORSE		 ? TONE_BAD
	       : verdict == VERDICT_BETTER	 ? TONE_GOOD
	       : verdict == VERDICT_INCONCLUSIVE ? TONE_WARNING
						 : TONE_PLAIN;
}

const char *bench_unit(const struct bench_job *job, const struct measure *metric, double value,
		       double *factor)
{
	*factor = 1;
	if (metric->kind == METRIC_TIME) {
		const char *unit = job->time_unit ?: value >= 1e9 ? "s" : "ms";
		*factor = text_equal(unit, "s") ? 1e-9 : text_equal(unit, "ms") ? 1e-6 : 1e-3;
		return unit;
	}
	/* A file's size is wanted to the byte. */
	if (!text_equal(metric->name, "peak-memory"))
		return metric->unit;
	*factor = 0x1p-20;
	return "MiB";
}

static const struct summary *summary_at(const struct writer *writer, size_t contender,
					size_t metric)
{
	return &writer->summaries[contender * writer->trials->metrics.count + metric];
}

static struct cell amount(double value, double factor, double largest)
{
	bool whole = factor == 1 && (largest >= 1000 || value == (double)(int)value);
	unsigned decimals = largest * factor < 100 ? 3 : 1;
	/* A formula's values can be tiny. */
	if (factor == 1)
		decimals = MAX(decimals, decimals_for(largest));
	return cell_number(value * factor, whole ? 0 : decimals);
}

static const char *short_name(struct report *report, const char *name)
{
	return report_keep(report, text_shorten(&report->arena, name, NAME_SHOWN_MAX));
}

static enum tally_status status_of(const struct writer *writer, const struct measure *metric)
{
	return writer->job->cut_short ? MAX(metric->status, TALLY_PARTIAL) : metric->status;
}

static struct cell status_cell(const struct writer *writer, const struct measure *metric)
{
	enum tally_status status = status_of(writer, metric);
	return cell_toned(cell_text(tally_status_name(status)), tone_of_status(status));
}

static const char *percent(struct report *report, double change, double scale)
{
	if (!isfinite(change))
		return change > 0 ? "+inf" : change < 0 ? "-inf" : "-";
	if (change > 1e5)
		return ">+100000%";
	return report_printf(report, "%+.*f%%",
			     scale && scale < 0.5 ? 3
			     : scale < 10	  ? 2
						  : 1,
			     change);
}

static const char *interval(struct report *report, const struct comparison *comparison)
{
	double scale = MAX(fabs(comparison->low), fabs(comparison->high));
	return isnan(comparison->low)
		       ? NULL
		       : report_printf(report, "%s to %s", percent(report, comparison->low, scale),
				       percent(report, comparison->high, scale));
}

static double seconds_needed(const struct trials *trials, const struct comparison *comparison)
{
	return comparison->rounds_needed
		       ? comparison->rounds_needed * trials->seconds / (double)trials->rounds.count
		       : NAN;
}

static const char *remark(const struct writer *writer, const struct comparison *comparison)
{
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	struct report *report = writer->report;
	const char *gate = comparison->gate == GATE_FAILED   ? "fails"
			   : comparison->gate == GATE_PASSED ? "passes"
							     : "leaves open";
	const char *unit = metric->in_points ? "-point" : "%";
	const char *text = comparison->gate ? report_printf(report, "%s the %g%s gate", gate,
							    metric->gate, unit)
			   : comparison->verdict == VERDICT_EQUIVALENT
				   ? report_printf(report, "within %g%s", metric->margin,
						   !metric->in_points	 ? "%"
						   : metric->margin == 1 ? " point"
									 : " points")
				   : "";
	if (!comparison->rounds_needed)
		return text;
	return report_printf(report, "%s%sneeds about %s", text, *text ? "; " : "",
			     duration_text(seconds_needed(writer->trials, comparison)).text);
}

static const char *headline(const struct writer *writer, const struct comparison *comparison)
{
	static const char *const relations[] = { "cannot yet be told from", "is equivalent to",
						 "is better than", "is worse than" };
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	struct report *report = writer->report;
	return report_printf(
		report, "'%s' %s %s'%s' in %s",
		short_name(report, writer->trials->contenders.items[comparison->contender].name),
		comparison->obstacle ? "cannot be compared with"
		: metric->direction == DIRECTION_UNKNOWN && comparison->verdict >= VERDICT_BETTER
			? report_printf(report, "is %s than",
					verdict_word(metric, comparison->verdict))
			: relations[comparison->verdict],
		writer->references == writer->trials ? "" : "the saved ",
		short_name(report,
			   writer->references->contenders.items[comparison->reference].name),
		metric->name);
}

static struct tally_error *add_verdict_row(const struct writer *writer, struct table *table,
					   const struct comparison *comparison)
{
	struct report *report = writer->report;
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	const struct baseline *baseline = writer->job->contest.baseline;
	struct summary reference = { .median = NAN, .mean = NAN };
	if (!baseline)
		reference = *summary_at(writer, comparison->reference, comparison->metric);
	else if (baseline->metric_of[comparison->metric] != SIZE_MAX)
		TRY(summary_of(baseline->trials, comparison->reference,
			       baseline->metric_of[comparison->metric], &reference));
	/* The figures that the change is of: against saved results, it is one of means. */
	const struct summary *ours = summary_at(writer, comparison->contender, comparison->metric);
	double theirs = baseline ? reference.mean : reference.median,
	       own = baseline ? ours->mean : ours->median;
	struct bench_row row = {
		theirs,
		own,
		status_cell(writer, metric),
		cell_toned(cell_text(verdict_word(metric, comparison->verdict)),
			   bench_tone(metric, comparison->verdict)),
		cell_toned(cell_text(remark(writer, comparison)),
			   comparison->gate == GATE_FAILED ? TONE_BAD : TONE_QUIET),
	};
	if (metric->in_points) {
		bench_tree_row(writer->job, table, comparison, &row);
		bench_tree_describe(writer->job, writer->nodes, comparison, &row);
		return NULL;
	}
	double largest = isnan(theirs) ? own : MAX(theirs, own), factor;
	const char *unit = bench_unit(writer->job, metric, largest, &factor);
	report_row(report, table,
		   (struct cell[]){
			   cell_toned(cell_text(metric->name),
				      comparison->metric == writer->trials->primary ? TONE_STRONG
										    : TONE_PLAIN),
			   amount(theirs, factor, largest),
			   amount(own, factor, largest),
			   cell_text(unit),
			   row.status,
			   cell_text(percent(report, comparison->change,
					     MAX(fabs(comparison->low), fabs(comparison->high)))),
			   cell_text(interval(report, comparison)),
			   row.verdict,
			   row.remark,
		   });
	return NULL;
}

static struct tally_error *add_verdicts(const struct writer *writer)
{
	static const struct column columns[] = {
		{ "metric", FOR_PEOPLE },
		{ "reference", FOR_PEOPLE, .right = true },
		{ "this", FOR_PEOPLE, .right = true },
		{ "", FOR_PEOPLE, .joined = true },
		{ "status", FOR_PEOPLE },
		{ "change", FOR_PEOPLE, .right = true },
		{ "95% interval", FOR_PEOPLE, .right = true },
		{ "verdict", FOR_PEOPLE },
		{ "", FOR_PEOPLE },
	};
	const comparison_vec *comparisons = &writer->job->comparisons;
	size_t metrics = writer->trials->metrics.count;
	bool has_reference = writer->references == writer->trials;
	for (size_t i = 0; i < writer->trials->contenders.count; i++) {
		size_t contender = writer->order[i];
		if (has_reference && contender == writer->trials->reference)
			continue;
		const struct comparison *first =
			&comparisons->items[(contender - (has_reference &&
							  contender > writer->trials->reference)) *
					    metrics];
		struct table *table = report_table(
			writer->report,
			(struct table){ NULL, headline(writer, &first[writer->trials->primary]),
					COLUMNS(columns), FOR_PEOPLE });
		struct table *tree =
			writer->job->request.tree_level
				? bench_tree_table(writer->job, "How the top-down tree moved")
				: NULL;
		for (size_t metric = 0; metric < metrics; metric++)
			TRY(add_verdict_row(writer, bench_node(writer->job, metric) ? tree : table,
					    &first[metric]));
	}
	return NULL;
}

/* For people: every metric of a lone command, or else the primary one of each. */
static void add_spreads(const struct writer *writer)
{
	static const struct column columns[] = {
		{ "command", FOR_PEOPLE },
		{ "metric", FOR_PEOPLE },
		{ "median", FOR_PEOPLE, .right = true },
		{ "mean", FOR_PEOPLE, .right = true },
		{ "deviation", FOR_PEOPLE, .right = true },
		{ "min", FOR_PEOPLE, .right = true },
		{ "max", FOR_PEOPLE, .right = true },
		{ "", FOR_PEOPLE, .joined = true },
		{ "status", FOR_PEOPLE },
	};
	const struct trials *trials = writer->trials;
	bool alone = !writer->job->comparisons.count;
	struct table *table =
		report_table(writer->report, (struct table){ COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0; i < (alone ? trials->metrics.count : trials->contenders.count); i++) {
		size_t contender = alone ? 0 : writer->order[i],
		       index = alone ? i : trials->primary;
		const struct measure *metric = &trials->metrics.items[index];
		const struct summary *summary = summary_at(writer, contender, index);
		double factor, size = summary_at(writer, 0, index)->median;
		const char *unit = bench_unit(writer->job, metric, size, &factor);
		report_row(writer->report, table,
			   (struct cell[]){
				   cell_text(alone ? NULL
						   : short_name(writer->report,
								trials->contenders.items[contender]
									.name)),
				   cell_text(metric->name),
				   cell_toned(amount(summary->median, factor, size), TONE_STRONG),
				   amount(summary->mean, factor, size),
				   amount(summary->deviation, factor, size),
				   amount(summary->least, factor, size),
				   amount(summary->most, factor, size),
				   cell_text(unit),
				   status_cell(writer, metric),
			   });
	}
}

static void add_comparisons(const struct writer *writer)
{
	static const struct column columns[] = {
		{ "command", FOR_MACHINES },	{ "reference", FOR_MACHINES },
		{ "metric", FOR_MACHINES },	{ "status", FOR_MACHINES },
		{ "change", FOR_MACHINES },	{ "low", FOR_MACHINES },
		{ "high", FOR_MACHINES },	{ "verdict", FOR_MACHINES },
		{ "difference", FOR_MACHINES }, { "margin", FOR_MACHINES },
		{ "gate", FOR_MACHINES },	{ "seconds_needed", FOR_MACHINES },
		{ "cause", FOR_MACHINES },	{ "change_unit", FOR_MACHINES },
	};
	static const char *const gates[] = { NULL, "passed", "open", "failed" };
	const comparison_vec *comparisons = &writer->job->comparisons;
	struct table *table = report_table(
		writer->report, (struct table){ "comparisons", COLUMNS(columns),
						comparisons->count ? FOR_MACHINES : FOR_JSON });
	VEC_EACH(comparison, comparisons) {
		const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
		report_row(
			writer->report, table,
			(struct cell[]){
				cell_text(writer->trials->contenders.items[comparison->contender]
						  .name),
				cell_text(
					writer->references->contenders.items[comparison->reference]
						.name),
				cell_text(metric->name),
				status_cell(writer, metric),
				cell_number(comparison->change, 0),
				cell_number(comparison->low, 0),
				cell_number(comparison->high, 0),
				cell_text(verdict_word(metric, comparison->verdict)),
				cell_number(comparison->difference, 0),
				cell_number(metric->margin, 0),
				cell_text(gates[comparison->gate]),
				comparison->rounds_needed
					? cell_number(seconds_needed(writer->trials, comparison), 0)
					: CELL_NONE,
				cell_text(comparison->obstacle),
				cell_text(metric->in_points ? "points" : "percent"),
			});
	}
}

static void add_summaries(const struct writer *writer)
{
	static const struct column columns[] = {
		{ "command", FOR_MACHINES }, { "metric", FOR_MACHINES }, { "unit", FOR_MACHINES },
		{ "status", FOR_MACHINES },  { "median", FOR_MACHINES }, { "mean", FOR_MACHINES },
		{ "stddev", FOR_MACHINES },  { "min", FOR_MACHINES },	 { "max", FOR_MACHINES },
		{ "drift", FOR_MACHINES },
	};
	const struct trials *trials = writer->trials;
	struct table *table = report_table(
		writer->report,
		(struct table){ "summaries", COLUMNS(columns),
				writer->job->comparisons.count ? FOR_JSON : FOR_MACHINES });
	for (size_t i = 0; i < trials->contenders.count * trials->metrics.count; i++) {
		const struct measure *metric = &trials->metrics.items[i % trials->metrics.count];
		const struct summary *summary = &writer->summaries[i];
		report_row(
			writer->report, table,
			(struct cell[]){
				cell_text(trials->contenders.items[i / trials->metrics.count].name),
				cell_text(metric->name),
				cell_text(metric->unit),
				status_cell(writer, metric),
				cell_number(summary->median, 0),
				cell_number(summary->mean, 0),
				cell_number(summary->deviation, 0),
				cell_number(summary->least, 0),
				cell_number(summary->most, 0),
				summary->drift ? cell_number(summary->drift, 0) : CELL_NONE,
			});
	}
}

static void add_description(const struct writer *writer)
{
	static const struct column machine_columns[] = { { "architecture", FOR_JSON },
							 { "cpu", FOR_JSON },
							 { "cpus", FOR_JSON },
							 { "kernel", FOR_JSON } };
	static const struct column command_columns[] = { { "name", FOR_JSON },
							 { "command", FOR_JSON },
							 { "parameter_values", FOR_JSON } };
	static const struct column metric_columns[] = {
		{ "name", FOR_JSON },	{ "unit", FOR_JSON },	    { "scope", FOR_JSON },
		{ "status", FOR_JSON }, { "repeatable", FOR_JSON }, { "better", FOR_JSON }
	};
	static const char *const directions[] = { "lower", "higher", NULL };
	struct report *report = writer->report;
	const struct trials *trials = writer->trials;
	const struct machine_identity *machine = &writer->job->identity;
	report_field(report, "rounds", cell_number(trials->rounds.count, 0));
	report_field(report, "seconds", cell_number(trials->seconds, 0));
	report_field(report, "seed", cell_number(writer->job->contest.schedule.seed, 0));
	report_field(report, "tuned", cell_text(writer->job->tuned));
	report_field(report, "primary", cell_text(trials->metrics.items[trials->primary].name));
	report_field(report, "parameters", cell_list(&trials->parameter_names));
	report_row(report,
		   report_table(report,
				(struct table){ "machine", COLUMNS(machine_columns), FOR_JSON }),
		   (struct cell[]){ cell_text(machine->architecture), cell_text(machine->cpu),
				    cell_number(machine->cpu_count, 0),
				    cell_text(machine->kernel) });
	struct table *table = report_table(
		report, (struct table){ "commands", COLUMNS(command_columns), FOR_JSON });
	VEC_EACH(contender, &trials->contenders)
		report_row(report, table,
			   (struct cell[]){ cell_text(contender->name), cell_text(contender->line),
					    cell_list(&contender->parameter_values) });
	table = report_table(report,
			     (struct table){ "metrics", COLUMNS(metric_columns), FOR_JSON });
	VEC_EACH(metric, &trials->metrics)
		report_row(report, table,
			   (struct cell[]){
				   cell_text(metric->name),
				   cell_text(metric->unit),
				   cell_text(metric->scope),
				   cell_text(tally_status_name(metric->status)),
				   cell_boolean(metric->kind == METRIC_REPEATABLE),
				   cell_text(directions[metric->direction]),
			   });
}

static struct tally_error *add_runs(const struct writer *writer)
{
	static const char *const keys[] = { "round", "command", "position", "started",
					    "exit_status" };
	struct report *report = writer->report;
	const struct trials *trials = writer->trials;
	size_t width = COUNT_OF(keys) + trials->metrics.count;
	struct column *columns;
	struct cell *cells;
	TRY_ALLOC(ARENA_NEW(&report->arena, columns, width) &&
		  ARENA_NEW(&report->arena, cells, width));
	for (size_t i = 0; i < width; i++)
		columns[i] =
			(struct column){ i < COUNT_OF(keys)
						 ? keys[i]
						 : trials->metrics.items[i - COUNT_OF(keys)].name,
					 FOR_JSON };
	struct table *table =
		report_table(report, (struct table){ "runs", .columns = columns,
						     .column_count = width, .audience = FOR_JSON });
	for (size_t run = 0; run < trials->rounds.count * trials->contenders.count; run++) {
		size_t round = run / trials->contenders.count,
		       contender = run % trials->contenders.count;
		const struct trial *trial = &trials->rounds.items[round][contender];
		const double own[COUNT_OF(keys)] = { (double)round + 1, (double)contender,
						     (double)trial->position, trial->started,
						     trial->exit_status };
		for (size_t i = 0; i < width; i++)
			cells[i] = cell_number(
				i < COUNT_OF(keys) ? own[i] : trial->values[i - COUNT_OF(keys)], 0);
		report_row(report, table, cells);
	}
	return NULL;
}

static int by_mean(const void *a, const void *b, void *state)
{
	const struct writer *writer = state;
	return ORDER_OF(summary_at(writer, *(const size_t *)a, writer->trials->primary)->mean,
			summary_at(writer, *(const size_t *)b, writer->trials->primary)->mean);
}

struct tally_error *bench_report(struct bench_job *job)
{
	const struct trials *trials = &job->trials;
	struct report *report = &job->report;
	struct table *nodes = NULL;
	struct writer writer = { job, report, trials,
				 job->contest.baseline ? job->contest.baseline->trials : trials,
				 .nodes = &nodes };
	size_t contenders = trials->contenders.count, metrics = trials->metrics.count;
	TRY_ALLOC(ARENA_NEW(&report->arena, writer.summaries, contenders * metrics) &&
		  ARENA_NEW(&report->arena, writer.order, contenders));
	for (size_t i = 0; i < contenders * metrics; i++)
		TRY(summary_of(trials, i / metrics, i % metrics, &writer.summaries[i]));
	for (size_t i = 0; i < contenders; i++)
		writer.order[i] = i;
	if (job->sorts_by_time)
		qsort_r(writer.order, contenders, sizeof(size_t), by_mean, &writer);

	report->title = report_printf(
		report, "%s: %zu round%s in %s, seed %u",
		contenders > 1 ? report_printf(report, "%zu commands", contenders)
			       : short_name(report, trials->contenders.items[0].name),
		trials->rounds.count, plural(trials->rounds.count),
		duration_text(trials->seconds).text, (unsigned)job->contest.schedule.seed);
	add_spreads(&writer);
	if (job->comparisons.count)
		TRY(add_verdicts(&writer));
	add_comparisons(&writer);
	add_summaries(&writer);
	add_description(&writer);
	bench_notes(job, writer.summaries);
	return job->delivery.format == FORMAT_JSON || job->save.path ? add_runs(&writer) : NULL;
}
