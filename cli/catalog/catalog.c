/* perftally catalog: what is known of this CPU, and how to add to it. */

#include "cli/common/delivery.h"
#include "events/catalog/imports.h"
#include "tools/inventory/models.h"

enum {
	OPTION_CPU_MODEL = OPTION_LONG_ONLY,
	OPTION_PMU,
	OPTION_ALL,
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
	struct model_list list;
	struct source source;
	bool all;
	char **operands; /* after the action */
};

static void request_free(struct request *request)
{
	delivery_free(&request->delivery);
	model_list_free(&request->list);
}

/* clang-format off */
#define SIZE_COLUMNS \
	{ "events", FOR_ALL, .right = true }, { "metrics", FOR_ALL, .right = true }, \
	{ "levels", FOR_ALL, .right = true }
/* clang-format on */
#define SIZE_CELLS(size)                                                                           \
	cell_number((size).events, 0), cell_number((size).metrics, 0), cell_number((size).levels, 0)

static void add_models(struct model_list *list, const char *title, enum audience audience)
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
	struct table *table = report_table(
		&list->report, (struct table){ "models", title, COLUMNS(columns), audience });
	VEC_EACH(row, &list->models) {
		const struct catalog_model *model = &row->model;
		report_row(
			&list->report, table,
			(struct cell[]){ cell_text(model->name), cell_text(model->pattern),
					 SIZE_CELLS(row->size),
					 cell_text(model->imported ? model->source : "the build"),
					 cell_boolean(model->imported), cell_text(model->source),
					 cell_text(model->file) });
	}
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
	struct report *report = &request->list.report;
	TRY(models_match(&request->list, request->source.cpu_id));
	struct table *table =
		report_table(report, (struct table){ "matches", COLUMNS(columns), FOR_ALL });
	VEC_EACH(match, &request->list.matches) {
		const struct catalog_model *model = match->model;
		const char *cpus = report_keep(report, cpus_format(&report->arena, &match->cpus));
		report_row(report, table,
			   (struct cell[]){ cell_text_or_null(match->id.text),
					    cell_text(*cpus ? cpus : NULL),
					    model ? cell_text(model->name) : CELL_NO_VALUE,
					    SIZE_CELLS(match->size),
					    model ? cell_text(model->file) : CELL_NO_VALUE });
	}
	bool imported = false;
	VEC_EACH(part, &request->list.models)
		imported |= part->model.imported;
	if (request->list.models.count)
		add_models(&request->list, "Made of", imported ? FOR_PEOPLE | FOR_JSON : FOR_JSON);
	return NULL;
}

static struct tally_error *list(struct request *request)
{
	TRY(models_list_all(&request->list));
	add_models(&request->list, NULL, FOR_ALL);
	return NULL;
}

/* With a second operand, it compiles into that file. */
static struct tally_error *import(struct request *request)
{
	struct report *report = &request->list.report;
	const char *path = request->operands[1];
	request->source.path = request->operands[0];
	TRY(models_import(&request->list, &request->source, &path));
	add_models(&request->list, report_printf(report, "Now in %s", path), FOR_ALL);
	report_field(report, "left_out", cell_list(&request->list.collection.left_out));
	report_field(report, "missing", cell_list(&request->list.collection.missing));
	return NULL;
}

static struct tally_error *remove_imports(struct request *request)
{
	static const struct column columns[] = { { "model", FOR_ALL, .title = "removed" } };
	struct report *report = &request->list.report;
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
		{ "compile", "a source and a file to write", 2, true, true, import },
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
		return delivery_send(&request.delivery, &request.list.report);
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
