#include "tools/bench/saved.h"

#include <math.h>

#include "base/text.h"
#include "report/document.h"

enum {
	BASELINE_BYTES_MAX = 256 << 20, /* about a million runs */
};

static const char trial_keys[][12] = TRIAL_KEYS;

static bool make_run(const void *state, size_t index, __attribute__((unused)) struct report *texts,
		     struct cell *cells)
{
	const struct trials *trials = state;
	size_t round = index / trials->contenders.count,
	       contender = index % trials->contenders.count;
	const struct trial *trial = &trials->rounds.items[round][contender];
	const long double own[COUNT_OF(trial_keys)] = { round + 1, contender, trial->position,
							trial->started, trial->exit_status };
	for (size_t i = 0; i < COUNT_OF(own); i++)
		*cells++ = cell_number(own[i], 0);
	for (size_t i = 0; i < trials->metrics.count; i++)
		*cells++ = cell_number(trial->values[i], 0);
	return true;
}

static struct tally_error *describe_runs(struct report *report, const struct trials *trials)
{
	VEC(struct column) columns = { 0 };
	for (size_t i = 0; i < COUNT_OF(trial_keys); i++)
		TRY_ALLOC(VEC_PUSH(&report->arena, &columns,
				   (struct column){ trial_keys[i], FOR_JSON }));
	VEC_EACH(metric, &trials->metrics)
		TRY_ALLOC(VEC_PUSH(&report->arena, &columns,
				   (struct column){ metric->name, FOR_JSON }));
	struct table runs = { "runs", NULL, columns.items, columns.count, FOR_JSON };
	report_rows(report, report_table(report, runs),
		    trials->rounds.count * trials->contenders.count, make_run, trials);
	return NULL;
}

struct tally_error *saved_describe(struct report *report, const struct trials *trials)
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
	const struct machine_identity *machine = &trials->machine;
	report_field(report, "rounds", cell_number(trials->rounds.count, 0));
	report_field(report, "seconds", cell_number(trials->seconds, 0));
	report_field(report, "seed", cell_number(trials->seed, 0));
	report_field(report, "tuned", cell_text(trials->tuned));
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
	return describe_runs(report, trials);
}

/* They are in order, round by round. */
static struct tally_error *read_runs(struct document *document, struct trials *trials)
{
	struct arena *arena = document->arena;
	size_t count = 0;
	EACH_ROW(row, document->top, "runs") {
		size_t contender = count++ % trials->contenders.count;
		struct trial *round;
		if (!contender)
			TRY_ALLOC(ARENA_NEW(arena, round, trials->contenders.count) &&
				  VEC_PUSH(arena, &trials->rounds, round));
		struct trial *trial = &(*VEC_LAST(&trials->rounds))[contender];
		TRY_ALLOC(ARENA_NEW(arena, trial->values, trials->metrics.count));
		document_require(document, number_in(row, "command") == (double)contender,
				 "a run is out of order");
		for (size_t i = 0; i < trials->metrics.count; i++) {
			enum member_kind kind = kind_in(row, trials->metrics.items[i].name);
			document_require(document, kind == MEMBER_NUMBER || kind == MEMBER_NULL,
					 "a run lacks a value");
			trial->values[i] = number_in(row, trials->metrics.items[i].name);
		}
		if (document->damage)
			break;
	}
	document_require(document, count && count % trials->contenders.count == 0,
			 "runs are missing");
	return NULL;
}

static struct tally_error *read_file(struct arena *arena, const char *path, struct trials *trials)
{
	AUTO(document_close) struct document document = { 0 };
	TRY(document_read(&document, arena, path, BASELINE_BYTES_MAX));
	struct document_row machine = row_in(document.top, "machine", 0);
	trials->machine =
		(struct machine_identity){ name_in(machine, "architecture"),
					   name_in(machine, "cpu"), name_in(machine, "kernel") };
	trials->tuned = member_in(document.top, "tuned") ? name_in(document.top, "tuned") : "";
	EACH_ROW(row, document.top, "commands")
		DOCUMENT_PUSH(&document, &trials->contenders,
			      (struct contender){ name_in(row, "name") });
	EACH_ROW(row, document.top, "metrics") {
		struct measure metric = { name_in(row, "name"), .scope = name_in(row, "scope") };
		if (!status_from_name(name_in(row, "status"), &metric.status))
			metric.status = TALLY_DENIED;
		DOCUMENT_PUSH(&document, &trials->metrics, metric);
	}
	TRY_ALLOC(!document.out_of_memory);
	bool whole = !document.damage && trials->contenders.count && trials->metrics.count &&
		     trials->metrics.count <= METRICS_MAX;
	if (whole)
		TRY(read_runs(&document, trials));
	if (document.newer)
		return error_new(TALLY_ERROR_UNSUPPORTED, "%.200s is from a newer perftally", path);
	if (!whole || document.damage)
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%.200s is no result of perftally bench, or is damaged", path),
			"make one with --save");
	return NULL;
}

static struct tally_error *match_contenders(const struct baseline *saved, const char *path,
					    const struct trials *ours)
{
	const struct trials *theirs = saved->trials;
	size_t *contender_of = saved->contender_of;
	bool in_place = theirs->contenders.count == ours->contenders.count;
	for (size_t i = 0; i < ours->contenders.count; i++) {
		contender_of[i] = SIZE_MAX;
		/* Backwards: of equal names, the one at the same place stays, or the first. */
		for (size_t other = theirs->contenders.count; other--;)
			if (text_equal(ours->contenders.items[i].name,
				       theirs->contenders.items[other].name) &&
			    contender_of[i] != i)
				contender_of[i] = other;
		in_place &= contender_of[i] == SIZE_MAX || contender_of[i] == i;
	}
	for (size_t i = 0; i < ours->contenders.count; i++) {
		if (contender_of[i] != SIZE_MAX)
			continue;
		if (theirs->contenders.count > 1 && !in_place)
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "%.200s has no command called '%.200s'", path,
						      ours->contenders.items[i].name),
					    "give the commands the same names with -n");
		contender_of[i] = theirs->contenders.count > 1 ? i : 0;
	}
	return NULL;
}

static bool only_one_has_modifiers(const char *a, const char *b)
{
	size_t length = strcspn(a, ":");
	return length == strcspn(b, ":") && strncasecmp(a, b, length) == 0 &&
	       a[length] != b[length];
}

static struct tally_error *match_metrics(const struct baseline *saved, const char *path,
					 const struct trials *ours)
{
	for (size_t i = 0; i < ours->metrics.count; i++) {
		const struct measure *metric = &ours->metrics.items[i];
		size_t found = saved->metric_of[i] =
			trials_find_metric(saved->trials, metric->name);
		const struct measure *theirs =
			found == SIZE_MAX ? NULL : &saved->trials->metrics.items[found];
		VEC_EACH(other, &saved->trials->metrics)
			if (found == SIZE_MAX && only_one_has_modifiers(other->name, metric->name))
				theirs = other;
		if (theirs && (found == SIZE_MAX || !text_equal(theirs->scope, metric->scope)))
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "the scopes differ: %.200s has %s (%s), but "
						      "here it is %s (%s)",
						      path, theirs->name, theirs->scope,
						      metric->name, metric->scope),
					    "measure both with the same options and privileges");
		if (!theirs && (i == ours->primary || metric->gated))
			return error_advise(error_new(TALLY_ERROR_INVALID, "%.200s has no %s", path,
						      metric->name),
					    "measure both with the same options");
	}
	return NULL;
}

struct tally_error *saved_load(const char *path, struct trials *ours,
			       const struct baseline **baseline)
{
	struct arena *arena = &ours->arena;
	struct baseline *saved;
	struct trials *theirs;
	TRY_ALLOC((*baseline = ARENA_NEW(arena, saved, 1)) &&
		  (saved->trials = ARENA_NEW(arena, theirs, 1)) &&
		  ARENA_NEW(arena, saved->contender_of, ours->contenders.count) &&
		  ARENA_NEW(arena, saved->metric_of, ours->metrics.count));
	TRY(read_file(arena, path, theirs));
	const struct machine_identity *here = &ours->machine, *there = &theirs->machine;
	if (!text_equal(there->architecture, here->architecture) ||
	    !text_equal(there->cpu, here->cpu))
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "the machines differ: %.200s is from %s, %s, and this is %s, %s",
				  path, there->architecture, there->cpu, here->architecture,
				  here->cpu),
			"libraries choose their code by the CPU, so even counts differ; measure "
			"both commands here, in one run");
	return match_contenders(saved, path, ours) ?: match_metrics(saved, path, ours);
}
