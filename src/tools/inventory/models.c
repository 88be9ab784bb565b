#include "tools/inventory/models.h"

#include <sys/param.h>

#include "events/catalog/imports.h"
#include "host/machine/machine.h"

enum {
	NAMES_SHOWN = 4,
};

void model_list_free(struct model_list *list)
{
	report_free(&list->report);
	catalog_close(&list->catalog);
	collection_free(&list->collection);
}

static void count_metric(struct model_size *size, struct metric metric)
{
	size->metrics += !metric.pmu || text_after(metric.pmu, "cpu_");
	size->levels = MAX(size->levels, metric.level);
}

static struct model_size size_of(const struct catalog_model *model)
{
	struct model_size size = { 0 };
	for (size_t i = 0; model && i < model->event_count; i++)
		size.events += !model_event(model, i).compatible;
	for (size_t i = 0; model && i < model->metric_count; i++)
		count_metric(&size, model_metric(model, i));
	return size;
}

static struct tally_error *add_model(struct model_list *list, const struct catalog_model *model,
				     struct model_size size)
{
	TRY_ALLOC(
		VEC_PUSH(&list->report.arena, &list->models, (struct sized_model){ *model, size }));
	return NULL;
}

static struct tally_error *open_catalog(struct model_list *list)
{
	struct report *report = &list->report;
	string_vec places = { 0 };
	TRY(catalog_open(&list->catalog));
	TRY(catalog_check_descriptions(&list->catalog));
	if (catalog_is_built(&list->catalog))
		return NULL;
	TRY(catalog_built_paths(&report->arena, &places));
	const char *tried = report_keep(report, text_list(&report->arena, &places, NAMES_SHOWN));
	bool named = secure_getenv(CATALOG_VARIABLE);
	report_note(report,
		    places.count
			    ? report_printf(report, "no catalog was built: looked for %s", tried)
			    : "the catalog that was built is switched off",
		    named ? "unset " CATALOG_VARIABLE : "run 'make catalog' in perftally's source");
	return NULL;
}

static const char *advice_for(const char *id)
{
	if (text_after(id, "GenuineIntel"))
		return "'perftally catalog import' with a checkout of github.com/intel/perfmon, or "
		       "with a newer Linux tree";
	if (text_after(id, "0x0000000041"))
		return "'perftally catalog import' with this core's JSON file from Arm's "
		       "telemetry-solution, or with a newer Linux tree";
	return "'perftally catalog import' with a newer Linux tree, or its tools/perf/pmu-events";
}

static struct tally_error *find_kinds(struct model_list *list, const char *cpu_id)
{
	struct arena *arena = &list->report.arena;
	if (cpu_id) {
		TRY_ALLOC(VEC_PUSH(arena, &list->matches, (struct cpu_match){ 0 }));
		return cpu_id_parse(cpu_id, &list->matches.items[0].id);
	}
	AUTO(machine_free) struct machine machine = { 0 };
	CPU_EACH(cpu, machine_online(&machine)) {
		struct cpu_id id = cpu_identify(&machine.misread, cpu);
		struct cpu_match *same = NULL;
		VEC_EACH(match, &list->matches)
			same = text_equal(match->id.text, id.text) ? match : same;
		TRY_ALLOC(same || VEC_PUSH(arena, &list->matches, (struct cpu_match){ id }));
		cpus_add(&(same ?: VEC_LAST(&list->matches))->cpus, cpu);
	}
	return machine_check(&machine, NULL);
}

static void explain_match(struct report *report, const struct cpu_match *match)
{
	const char *id = match->id.text;
	if (!*id)
		report_note(report, "this machine does not say which CPU it has", NULL);
	else if (!match->model)
		report_note(
			report,
			report_printf(report,
				      "nothing matches %s: it has only the kernel's events, and "
				      "the top-down levels that can be made of those",
				      id),
			advice_for(id));
	else if (!match->size.levels)
		report_note(
			report,
			report_printf(report, "%s has no top-down tree here", match->model->name),
			text_after(id, "AuthenticAMD") ? NULL : advice_for(id));
}

struct tally_error *models_match(struct model_list *list, const char *cpu_id)
{
	TRY(find_kinds(list, cpu_id));
	TRY(open_catalog(list));
	VEC_EACH(match, &list->matches) {
		TRY(catalog_match(&list->catalog, match->id.text, &match->model));
		const struct catalog_model *model = match->model;
		match->size = size_of(model);
		explain_match(&list->report, match);
		for (size_t i = 0; model && i < MAX(model->layer_count, 1); i++) {
			const struct catalog_model *part =
				model->layers ? &model->layers[i] : model;
			TRY(add_model(list, part, size_of(part)));
		}
	}
	return NULL;
}

struct tally_error *models_list_all(struct model_list *list)
{
	model_vec models = { 0 };
	TRY(open_catalog(list));
	TRY(catalog_models(&list->catalog, &models));
	VEC_EACH(model, &models)
		TRY(add_model(list, *model, size_of(*model)));
	return NULL;
}

static void explain_gaps(struct report *report, const struct collection *collection)
{
	size_t missing = collection->missing.count;
	const char *names =
		report_keep(report, text_list(&report->arena, &collection->left_out, NAMES_SHOWN));
	if (collection->left_out.count)
		report_note(report, report_printf(report, "left out: %s", names), NULL);
	if (missing)
		report_note(report,
			    report_printf(report,
					  "passed over %zu path%s in mapfile.csv that %s not there",
					  missing, plural(missing), missing == 1 ? "is" : "are"),
			    NULL);
}

struct tally_error *models_import(struct model_list *list, const struct source *source,
				  const char **path)
{
	struct collection *collection = &list->collection;
	bool imported = !*path;
	TRY(source_read(source, collection));
	TRY(imported ? imports_add(collection, path) : collection_write(collection, *path));
	VEC_EACH(row, &collection->rows) {
		const struct collected *own = row->table;
		struct model_size size = { 0 };
		VEC_EACH(event, &own->events)
			size.events += !event->compatible;
		VEC_EACH(metric, &own->metrics)
			count_metric(&size, *metric);
		struct catalog_model model = { own->name, row->pattern, *path,
					       .source = own->source, .imported = imported };
		if (!collected_is_empty(own))
			TRY(add_model(list, &model, size));
	}
	explain_gaps(&list->report, collection);
	return NULL;
}
