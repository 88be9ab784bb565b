/* Leaves out the metrics whose formulas are in a language newer than ours. */
#include "events/catalog/reader.h"
#include "events/formula/references.h"

struct sieve {
	struct arena *scratch;
	struct collection *collection;
	const struct collected *table;
	struct roster roster;
	struct formula *formulas; /* for each metric */
	bool *dropped;		  /* likewise */
};

static struct tally_error *name_it(struct sieve *sieve, const struct metric *metric,
				   const char *why, const char *detail)
{
	struct arena *arena = &sieve->collection->arena;
	const char *line =
		arena_printf(arena, "%s in %s (%s%.*s)", metric->name, sieve->table->name, why,
			     (int)strcspn(detail, "\n"), detail);
	TRY_ALLOC(line && VEC_PUSH(arena, &sieve->collection->left_out, line));
	return NULL;
}

/* If @text does not parse, sets *@failed and names @metric among what was left out. */
static struct tally_error *try_parsing(struct sieve *sieve, const struct metric *metric,
				       const char *text, struct formula *formula, bool *failed)
{
	struct tally_error *fault = formula_parse(sieve->scratch, text, formula);
	if (!fault || fault->code == TALLY_ERROR_MEMORY)
		return fault;
	*failed = true;
	struct tally_error *error = name_it(
		sieve, metric,
		text == metric->formula ? "its formula: " : "only its threshold: ", fault->cause);
	tally_error_free(fault);
	return error;
}

/* A dropped metric that @formula, which is @metric's, refers to; or NULL. */
static const struct metric *dropped_part(const struct sieve *sieve, const struct metric *metric,
					 const struct formula *formula)
{
	VEC_EACH(node, &formula->nodes) {
		const struct metric *part =
			node->operation == OP_NAME
				? roster_find(&sieve->roster, node->name, metric->pmu, false)
				: NULL;
		if (part && sieve->dropped[part - sieve->table->metrics.items])
			return part;
	}
	return NULL;
}

/* Their names would otherwise pass for those of events, or of an older table's metrics. */
static struct tally_error *drop_dependents(struct sieve *sieve, bool *any)
{
	*any = false;
	for (size_t i = 0; i < sieve->table->metrics.count; i++) {
		const struct metric *metric = &sieve->table->metrics.items[i];
		const struct metric *part =
			sieve->dropped[i] ? NULL : dropped_part(sieve, metric, &sieve->formulas[i]);
		if (!part)
			continue;
		*any = sieve->dropped[i] = true;
		TRY(name_it(sieve, metric, "needs ", part->name));
	}
	return NULL;
}

static struct tally_error *sift_threshold(struct sieve *sieve, struct metric *metric)
{
	struct formula formula;
	bool failed = false;
	TRY(try_parsing(sieve, metric, metric->threshold, &formula, &failed));
	const struct metric *part = failed ? NULL : dropped_part(sieve, metric, &formula);
	if (failed || part)
		metric->threshold = NULL;
	return part ? name_it(sieve, metric, "only its threshold: needs ", part->name) : NULL;
}

struct tally_error *sift_metrics(struct collection *collection, struct collected *table)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct sieve sieve = { &scratch, collection, table };
	struct metric *metrics = table->metrics.items;
	size_t count = table->metrics.count, kept = 0;
	bool any = false;
	TRY_ALLOC(ARENA_NEW(sieve.scratch, sieve.formulas, count) &&
		  ARENA_NEW(sieve.scratch, sieve.dropped, count));
	for (size_t i = 0; i < count; i++) {
		TRY(try_parsing(&sieve, &metrics[i], metrics[i].formula, &sieve.formulas[i],
				&sieve.dropped[i]));
		any |= sieve.dropped[i];
	}
	TRY(roster_of(&scratch, metrics, count, &sieve.roster));
	for (unsigned round = 0; any && round < REFERENCE_CHAIN_MAX; round++)
		TRY(drop_dependents(&sieve, &any));
	for (size_t i = 0; i < count; i++)
		if (!sieve.dropped[i] && metrics[i].threshold)
			TRY(sift_threshold(&sieve, &metrics[i]));
	for (size_t i = 0; i < count; i++)
		if (!sieve.dropped[i])
			metrics[kept++] = metrics[i];
	table->metrics.count = kept;
	return NULL;
}
