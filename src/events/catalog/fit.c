#include "events/catalog/fit.h"

#include <stdio.h>

#include "base/text.h"
#include "host/machine/cpu.h"

/* One CPU that @pattern is for, if its vendor and family are spelt out. */
static bool find_example(const char *pattern, struct cpu_id *id)
{
	uint32_t midr;
	if (cpu_id_to_midr(pattern, &midr)) {
		*id = cpu_id_of_midr(midr);
		return true;
	}
	const char *family = strchr(pattern, '-'), *model = family ? strchr(family + 1, '-') : NULL;
	char start[sizeof(id->text) / 2];
	snprintf(start, sizeof(start), "%.*s", model ? (int)(model - pattern) : 0, pattern);
	if (!model || strpbrk(start, "([|.*+?"))
		return false;
	bool by_stepping = strchr(model + 1, '-') && !strchr(model, '(');
	for (unsigned number = 0; number <= 0xfff; number += by_stepping ? 1 : 0x10) {
		snprintf(id->text, sizeof(id->text), "%s-%X-%X", start, number >> 4, number & 0xf);
		if (cpu_id_matches(pattern, id->text))
			return true;
	}
	return false;
}

static bool is_hybrid(const struct catalog_model *model)
{
	for (size_t i = 0; i < model->event_count; i++)
		if (text_after(model_event(model, i).pmu ?: "", "cpu_"))
			return true;
	return false;
}

static bool is_for_any_core(const struct collected *table)
{
	bool any = false;
	VEC_EACH(event, &table->events)
		any |= !event->pmu;
	VEC_EACH(metric, &table->metrics)
		any |= metric->level && !metric->pmu;
	return any;
}

static struct tally_error *check_model(const struct collected *table,
				       const struct catalog_model *model, const char *id)
{
	/* One code is two different events on the two kinds. */
	if (table->chosen_id && is_for_any_core(table) && is_hybrid(model))
		return error_advise(
			error_new(
				TALLY_ERROR_INVALID,
				"%s has several kinds of core, and %s does not say which it is for",
				table->chosen_id, table->source),
			"add --pmu cpu_core or --pmu cpu_atom");
	if (!table->metrics.count || !model->layer_count)
		return NULL;
	AUTO_FREE struct metric *metrics = calloc(model->metric_count, sizeof(*metrics));
	TRY_ALLOC(metrics);
	for (size_t i = 0; i < model->metric_count; i++)
		metrics[i] = model_metric(model, i);
	struct tally_error *error = metrics_check(metrics, model->metric_count);
	return error ? error_reword(error, "%s, with what the catalog has for %s: %s",
				    table->source, id, error->cause)
		     : NULL;
}

struct tally_error *check_fit(const struct collection *added, const char *imports)
{
	VEC_EACH(table, &added->tables) {
		const struct collected_row *row = added->rows.items;
		while (row->table != *table)
			row++;
		struct cpu_id id;
		const struct catalog_model *model;
		if (collected_is_empty(*table) || !find_example(row->pattern, &id))
			continue;
		AUTO(catalog_close) struct catalog catalog = { 0 };
		TRY(catalog_open_with(&catalog, imports));
		TRY(catalog_match(&catalog, id.text, &model));
		if (model)
			TRY(check_model(*table, model, id.text));
	}
	return NULL;
}
