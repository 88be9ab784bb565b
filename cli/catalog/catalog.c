/* perftally catalog: what is known of this CPU, and how to add to it. */
#include <sys/param.h>

#include "cli/common/delivery.h"
#include "events/catalog/imports.h"
#include "events/catalog/places.h"
#include "events/catalog/source.h"
#include "host/machine/cpu.h"

enum {
	OPTION_CPU_MODEL = OPTION_LONG_ONLY,
	OPTION_PMU,
	OPTION_ALL,
	NAMES_SHOWN = 4,
};

static const struct option_spec options[] = {
	{ OPTION_CPU_MODEL, "cpu-model", "ID",
	  "show or import for this CPU: as GenuineIntel-6-6A, or a MIDR" },
	{ OPTION_PMU, "pmu", "NAME", "import a lone file for this kind of core, as cpu_atom" },
	{ OPTION_ALL, "all", NULL, "remove every import" },
	REPORT_OPTIONS,
};

struct request {
	struct delivery delivery;
	struct report report;
	struct catalog catalog;
	struct collection collection;
	struct source source;
	bool all;
	char **operands; /* after the action */
};

static void request_free(struct request *request)
{
	delivery_free(&request->delivery);
	report_free(&request->report);
	catalog_close(&request->catalog);
	collection_free(&request->collection);
}

/* Without what every Arm model has for the devices of various systems. */
struct size {
	size_t events, metrics;
	unsigned levels;
};

#define SIZE_COLUMN(key)                                                                           \
	{                                                                                          \
		key, FOR_ALL, .right = true                                                        \
	}
#define SIZE_COLUMNS SIZE_COLUMN("events"), SIZE_COLUMN("metrics"), SIZE_COLUMN("levels")
#define SIZE_CELLS(size)                                                                           \
	cell_number((size).events, 0), cell_number((size).metrics, 0), cell_number((size).levels, 0)

static void count_metric(struct size *size, struct metric metric)
{
	size->metrics += !metric.pmu || text_after(metric.pmu, "cpu_");
	size->levels = MAX(size->levels, metric.level);
}

static struct size size_of(const struct catalog_model *model)
{
	struct size size = { 0 };
	for (size_t i = 0; model && i < model->event_count; i++)
		size.events += !model_event(model, i).compatible;
	for (size_t i = 0; model && i < model->metric_count; i++)
		count_metric(&size, model_metric(model, i));
	return size;
}

static struct table *add_models_table(struct report *report, const char *key, const char *title)
{
	static const struct column columns[] = {
		{ "model", FOR_ALL },
		{ "pattern", FOR_ALL, .title = "CPUs" },
		SIZE_COLUMNS,
		{ "from", FOR_PEOPLE },
		{ "imported", FOR_MACHINES },
		{ "source", FOR_MACHINES },
		{ "file", FOR_MACHINES },
	};
	return report_table(report, (struct table){ key, title, COLUMNS(columns), FOR_ALL });
}

static void add_model(struct report *report, struct table *table, const struct catalog_model *model,
		      struct size size)
{
	report_row(report, table,
		   (struct cell[]){ cell_text(model->name), cell_text(model->pattern),
				    SIZE_CELLS(size),
				    cell_text(model->imported ? model->source : "the build"),
				    cell_boolean(model->imported), cell_text(model->source),
				    cell_text(model->file) });
}

static struct tally_error *open_catalog(struct request *request)
{
	struct report *report = &request->report;
	string_vec places = { 0 };
	TRY(catalog_open(&request->catalog));
	TRY(catalog_check_descriptions(&request->catalog));
	if (catalog_is_built(&request->catalog))
		return NULL;
	TRY(catalog_built_paths(&report->arena, &places));
	const char *list = report_keep(report, text_list(&report->arena, &places, NAMES_SHOWN));
	bool named = secure_getenv(CATALOG_VARIABLE);
	report_note(report,
		    places.count
			    ? report_printf(report, "no catalog was built: looked for %s", list)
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

/* One kind of CPU: a machine with Arm cores may have several. */
struct subject {
	struct cpu_id id;
	struct cpus cpus;
	const struct catalog_model *model;
};

typedef VEC(struct subject) subject_vec;

static struct tally_error *find_subjects(struct request *request, subject_vec *subjects)
{
	struct arena *arena = &request->report.arena;
	if (request->source.cpu_id) {
		TRY_ALLOC(VEC_PUSH(arena, subjects, (struct subject){ 0 }));
		return cpu_id_parse(request->source.cpu_id, &subjects->items[0].id);
	}
	AUTO(machine_free) struct machine machine = { 0 };
	CPU_EACH(cpu, machine_online(&machine)) {
		struct cpu_id id = cpu_identify(&machine.misread, cpu);
		struct subject *same = NULL;
		VEC_EACH(subject, subjects)
			same = text_equal(subject->id.text, id.text) ? subject : same;
		TRY_ALLOC(same || VEC_PUSH(arena, subjects, (struct subject){ id }));
		cpus_add(&(same ?: VEC_LAST(subjects))->cpus, cpu);
	}
	return machine_check(&machine, NULL);
}

static void add_subject(struct report *report, struct table *table, const struct subject *subject)
{
	const struct catalog_model *model = subject->model;
	const char *id = subject->id.text;
	struct size size = size_of(model);
	report_row(report, table,
		   (struct cell[]){
			   *id ? cell_text(id) : CELL_NO_VALUE,
			   cell_text(cpus_count(&subject->cpus)
					     ? report_keep(report, cpus_format(&report->arena,
									       &subject->cpus))
					     : NULL),
			   model ? cell_text(model->name) : CELL_NO_VALUE, SIZE_CELLS(size),
			   model ? cell_text(model->file) : CELL_NO_VALUE });
	if (!*id)
		report_note(report, "this machine does not say which CPU it has", NULL);
	else if (!model)
		report_note(
			report,
			report_printf(report,
				      "nothing matches %s: it has only the kernel's events, and "
				      "the top-down levels that can be made of those",
				      id),
			advice_for(id));
	else if (!size.levels)
		report_note(report,
			    report_printf(report, "%s has no top-down tree here", model->name),
			    text_after(id, "AuthenticAMD") ? NULL : advice_for(id));
}

static struct tally_error *show(struct request *request)
{
	static const struct column columns[] = {
		{ "id", FOR_ALL, .title = "identifier" },
		{ "cpus", FOR_ALL, .title = "CPUs" },
		{ "model", FOR_ALL },
		SIZE_COLUMNS,
		{ "file", FOR_ALL },
	};
	struct report *report = &request->report;
	subject_vec subjects = { 0 };
	TRY(find_subjects(request, &subjects));
	TRY(open_catalog(request));
	struct table *table =
		report_table(report, (struct table){ "matches", COLUMNS(columns), FOR_ALL });
	struct table *parts = NULL;
	bool imported = false;
	VEC_EACH(subject, &subjects) {
		TRY(catalog_match(&request->catalog, subject->id.text, &subject->model));
		add_subject(report, table, subject);
		const struct catalog_model *model = subject->model;
		for (size_t i = 0; model && i < MAX(model->layer_count, 1); i++) {
			const struct catalog_model *part =
				model->layers ? &model->layers[i] : model;
			parts = parts ?: add_models_table(report, "models", "Made of");
			add_model(report, parts, part, size_of(part));
			imported |= part->imported;
		}
	}
	if (parts)
		parts->audience = imported ? FOR_PEOPLE | FOR_JSON : FOR_JSON;
	return NULL;
}

static struct tally_error *list(struct request *request)
{
	model_vec models = { 0 };
	TRY(open_catalog(request));
	TRY(catalog_models(&request->catalog, &models));
	struct table *table = add_models_table(&request->report, "models", NULL);
	VEC_EACH(model, &models)
		add_model(&request->report, table, *model, size_of(*model));
	return NULL;
}

static void tell_of(struct report *report, const char *key, const string_vec *names,
		    const char *what)
{
	report_field(report, key, cell_list(names));
	if (names->count)
		report_note(report,
			    report_printf(report, "%s: %s", what,
					  report_keep(report, text_list(&report->arena, names,
									NAMES_SHOWN))),
			    NULL);
}

static void add_collection(struct request *request, const char *path, bool imported)
{
	struct report *report = &request->report;
	const struct collection *collection = &request->collection;
	struct table *table =
		add_models_table(report, "models", report_printf(report, "Now in %s", path));
	VEC_EACH(row, &collection->rows) {
		const struct collected *own = row->table;
		struct size size = { 0 };
		VEC_EACH(event, &own->events)
			size.events += !event->compatible;
		VEC_EACH(metric, &own->metrics)
			count_metric(&size, *metric);
		struct catalog_model model = { own->name, row->pattern, path, .source = own->source,
					       .imported = imported };
		if (!collected_is_empty(own))
			add_model(report, table, &model, size);
	}
	tell_of(report, "left_out", &collection->left_out, "left out");
	report_field(report, "missing", cell_list(&collection->missing));
	if (collection->missing.count)
		report_note(report,
			    report_printf(report,
					  "passed over %zu path%s in mapfile.csv that %s not there",
					  collection->missing.count,
					  plural(collection->missing.count),
					  collection->missing.count == 1 ? "is" : "are"),
			    NULL);
}

static struct tally_error *import(struct request *request)
{
	const char *path;
	request->source.path = request->operands[0];
	TRY(source_read(&request->source, &request->collection));
	TRY(imports_add(&request->collection, &path));
	add_collection(request, path, true);
	return NULL;
}

static struct tally_error *compile(struct request *request)
{
	request->source.path = request->operands[0];
	TRY(source_read(&request->source, &request->collection));
	TRY(collection_write(&request->collection, request->operands[1]));
	add_collection(request, request->operands[1], false);
	return NULL;
}

static struct tally_error *remove_imports(struct request *request)
{
	static const struct column columns[] = { { "model", FOR_ALL, .title = "removed" } };
	struct report *report = &request->report;
	string_vec names = { 0 };
	bool had_any;
	if (request->all) {
		TRY(imports_remove_all(&had_any));
		report_note(report, had_any ? "removed every import" : "there were no imports",
			    NULL);
		return NULL;
	}
	TRY(imports_remove(&report->arena, request->operands[0], &names));
	struct table *table =
		report_table(report, (struct table){ "removed", COLUMNS(columns), FOR_ALL });
	VEC_EACH(name, &names)
		report_row(report, table, (struct cell[]){ cell_text(*name) });
	return NULL;
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct request *request = state;
	if (option->id == OPTION_PMU && !text_after(argument, "cpu_"))
		return usage_error(&catalog_command,
				   "--pmu takes a kind of core, as cpu_core or cpu_atom");
	if (option->id == OPTION_CPU_MODEL)
		request->source.cpu_id = argument;
	else if (option->id == OPTION_PMU)
		request->source.core = argument;
	else if (option->id == OPTION_ALL)
		request->all = true;
	else
		return delivery_option(&request->delivery, option, argument);
	return NULL;
}

struct action {
	char name[8], operands[32];
	size_t operand_count;
	bool takes_cpu, takes_pmu;
	struct tally_error *(*run)(struct request *request);
};

static struct tally_error *check_call(const struct request *request, const struct action *action)
{
	size_t count = request->all;
	for (char **operand = request->operands; *operand; operand++)
		count++;
	const char *stray = request->all && action->run != remove_imports  ? "--all"
			    : request->source.cpu_id && !action->takes_cpu ? "--cpu-model"
			    : request->source.core && !action->takes_pmu   ? "--pmu"
									   : NULL;
	if (stray)
		return usage_error(&catalog_command, "%s does not go with %s", stray, action->name);
	if (count != action->operand_count)
		return usage_error(&catalog_command, "%s takes %s", action->name, action->operands);
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	const struct action actions[] = {
		{ "show", "no argument", 0, true, false, show },
		{ "list", "no argument", 0, false, false, list },
		{ "import", "one folder or file", 1, true, true, import },
		{ "remove", "a model, a path or --all", 1, false, false, remove_imports },
		{ "compile", "a source and a file to write", 2, true, true, compile },
	};
	(void)ending;
	AUTO(request_free) struct request request = { 0 };
	TRY(options_parse(&catalog_command, argc, argv, take_option, &request, &request.operands));
	const char *name = *request.operands ? *request.operands++ : "show";
	for (const struct action *action = actions; action < actions + COUNT_OF(actions);
	     action++) {
		if (!text_equal(name, action->name))
			continue;
		TRY(check_call(&request, action));
		TRY(delivery_open(&request.delivery, STDOUT_FILENO));
		TRY(action->run(&request));
		return delivery_send(&request.delivery, &request.report);
	}
	return usage_error(&catalog_command, "'%.80s' is not show, list, import, remove or compile",
			   name);
}

const struct command catalog_command = {
	"catalog",
	"[show | list | import PATH | remove MODEL|PATH | compile PATH FILE]",
	"Show vendors' tables for this CPU, and import more",
	OPTIONS(options),
	.run = run,
};
