#include "tools/profile/comparison.h"

#include <math.h>
#include <sys/param.h>

#include "base/dictionary.h"
#include "base/text.h"
#include "report/complaints.h"
#include "tools/profile/budget.h"

struct pairing {
	struct arena *arena;
	figure_pair_vec *pairs;
	struct dictionary *places;
	int side; /* that is being added */
};

/* Gives this side of the pair with the name and detail of @fresh a @reading, or @adds to it. */
static struct tally_error *pair_up(struct pairing *pairing, struct figure_pair fresh,
				   struct reading reading, bool adds)
{
	const char *key = arena_printf(pairing->arena, "%s\n%s", fresh.name, fresh.detail ?: "");
	uint32_t place;
	TRY_ALLOC(key);
	TRY(dictionary_add(pairing->places, key, &place));
	fresh.place = place;
	fresh.sides[0] = fresh.sides[1] = reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
	if (place == pairing->pairs->count)
		TRY_ALLOC(VEC_PUSH(pairing->arena, pairing->pairs, fresh));
	struct reading *known = &pairing->pairs->items[place].sides[pairing->side];
	*known = adds && reading_has_value(known) ? reading_sum(known, &reading) : reading;
	return NULL;
}

static struct tally_error *pair_nodes(struct pairing *pairing, const struct diagnosis *side)
{
	const char *paths[TREE_LEVELS_MAX + 1] = { 0 };
	VEC_EACH(node, &side->saved.nodes) {
		const char *above = paths[node->level - 1] ?: node->pmu ?: "";
		/* The path keeps a node under its parent when the rows are sorted. */
		TRY_ALLOC(paths[node->level] =
				  arena_printf(pairing->arena, "%s/%s", above, node->name));
		struct figure_pair fresh = { node->name, paths[node->level], "%",
					     .depth = node->level - 1, .by_difference = true };
		TRY(pair_up(pairing, fresh, node->share, false));
	}
	return NULL;
}

/* A share of the samples as nanoseconds a run, with the errors of both. */
static struct reading time_of(const struct saved_profile *saved, const struct budget *budget,
			      struct reading share)
{
	struct reading cpu = figure_named(&saved->counts, "task-clock"),
		       time = reading_combine(&share, &cpu);
	time.value = share.value * cpu.value;
	time.low = share.low * MAX(cpu.low, 0);
	time.high = share.high * cpu.high;
	time.has_interval &= share.has_interval && cpu.has_interval;
	reading_scale(&time, budget->sampled / 100);
	return time;
}

/* By name alone, since two builds of a program seldom share a file name. */
static struct tally_error *pair_functions(struct pairing *pairing, const struct diagnosis *side)
{
	const struct saved_profile *saved = &side->saved;
	struct budget budget = budget_of(saved);
	VEC_EACH(function, &saved->time.functions)
		if (value_or_zero(function->self))
			TRY(pair_up(pairing,
				    (struct figure_pair){ function->spot.function, .unit = "ns" },
				    time_of(saved, &budget, function->self), true));
	return NULL;
}

static struct tally_error *pair_findings(struct pairing *pairing, const struct diagnosis *side)
{
	VEC_EACH(lead, &side->leads) {
		struct figure_pair fresh = { lead->kind, lead->spot.function, "%",
					     .by_difference = true };
		if (fresh.detail)
			TRY_ALLOC(fresh.label = arena_printf(pairing->arena, "%s in %s", fresh.name,
							     fresh.detail));
		TRY(pair_up(pairing, fresh, lead->share, false));
	}
	return NULL;
}

static struct tally_error *pair_counts(struct pairing *pairing, const struct diagnosis *side)
{
	VEC_EACH(count, &side->saved.counts)
		TRY(pair_up(pairing, (struct figure_pair){ count->name, .unit = count->unit },
			    count->reading, false));
	return NULL;
}

static struct reading change_of(const struct figure_pair *pair)
{
	struct reading before = pair->sides[0], after = pair->sides[1], change;
	if (pair->by_difference) {
		before = (struct reading){ -before.value, -before.high, -before.low,
					   .status = before.status,
					   .has_interval = before.has_interval };
		change = reading_sum(&after, &before);
	} else {
		struct reading less_one = reading_exact(-1);
		change = reading_ratio(&after, &before);
		change = reading_sum(&change, &less_one);
		reading_scale(&change, 100);
	}
	/* A single run is exact, but says nothing of the next one. */
	change.has_interval &=
		before.has_interval && after.has_interval && reading_has_value(&change);
	return change;
}

static int by_path(const void *a, const void *b)
{
	const struct figure_pair *x = a, *y = b;
	return strcmp(x->detail, y->detail);
}

static int by_difference(const void *a, const void *b)
{
	const struct figure_pair *x = a, *y = b;
	double first = fabs(value_or_zero(x->sides[1]) - value_or_zero(x->sides[0])),
	       second = fabs(value_or_zero(y->sides[1]) - value_or_zero(y->sides[0]));
	return ORDER_OF(second, first) ?: ORDER_OF(x->place, y->place);
}

static struct tally_error *pair_sides(figure_pair_vec *pairs, struct arena *arena,
				      const struct diagnosis sides[2],
				      __typeof__(pair_counts) *pair_side)
{
	AUTO(dictionary_free) struct dictionary places = { 0 };
	for (int side = 0; side < 2; side++)
		TRY(pair_side(&(struct pairing){ arena, pairs, &places, side }, &sides[side]));
	VEC_EACH(pair, pairs)
		pair->change = change_of(pair);
	return NULL;
}

struct tally_error *comparison_make(struct comparison *made, struct arena *arena,
				    const struct diagnosis sides[2])
{
	TRY(pair_sides(&made->counts, arena, sides, pair_counts));
	TRY(pair_sides(&made->findings, arena, sides, pair_findings));
	TRY(pair_sides(&made->nodes, arena, sides, pair_nodes));
	TRY(pair_sides(&made->functions, arena, sides, pair_functions));
	VEC_SORT(&made->nodes, by_path);
	VEC_SORT(&made->functions, by_difference);
	return NULL;
}

static void warn_if_unlike(struct report *report, const char *what, const char *before,
			   const char *after)
{
	if (before && after && !text_equal(before, after))
		REPORT_WARN(report, NULL, "the %s differ: %s, then %s", what, before, after);
}

void comparison_explain(const struct diagnosis sides[2], struct report *report)
{
	report_note(
		report,
		"the two were measured at different times, so a change may be the machine's; the "
		"intervals cover only the scatter within each",
		"for a verdict, 'perftally bench COMMAND COMMAND' interleaves their runs");
	diagnosis_warn(&sides[0], report);
	diagnosis_warn(&sides[1], report);
	const struct manifest *before = &sides[0].saved.manifest, *after = &sides[1].saved.manifest;
	bool same = before->command.count == after->command.count;
	for (size_t i = 0; same && i < before->command.count; i++)
		same = text_equal(before->command.items[i], after->command.items[i]);
	if (!same)
		REPORT_WARN(report, NULL, "the commands differ: %s, then %s", sides[0].command,
			    sides[1].command);
	warn_if_unlike(report, "machines", before->host, after->host);
	warn_if_unlike(report, "CPUs", before->cpu, after->cpu);
	if (before->cpus && after->cpus)
		warn_if_unlike(report, "numbers of CPUs",
			       report_printf(report, "%zu", before->cpus),
			       report_printf(report, "%zu", after->cpus));
	warn_if_unlike(report, "kernels", before->kernel, after->kernel);
	warn_if_unlike(report, "sampled events", sides[0].saved.time.event,
		       sides[1].saved.time.event);
}
