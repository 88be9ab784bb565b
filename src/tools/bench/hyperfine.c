#include "tools/bench/hyperfine.h"

#include <math.h>

#include "report/escape.h"
#include "report/jansson.h"
#include "report/render.h"

/* In the order of the CSV's columns, and in seconds. */
enum {
	MEAN,
	STDDEV,
	MEDIAN,
	USER,
	SYSTEM,
	MIN,
	MAX,
	FIGURES
};
static const char *const figure_keys[FIGURES] = { "mean",   "stddev", "median", "user",
						  "system", "min",    "max" };

struct figures {
	double of[FIGURES];
};

static struct figures figures_of(const struct bench_result *result, size_t contender)
{
	const struct trials *trials = &result->trials;
	const struct summary *all = bench_summary(result, contender, 0),
			     *wall = &all[trials_find_metric(trials, "wall-time")];
	struct figures figures = { { wall->mean, wall->deviation, wall->median,
				     all[trials_find_metric(trials, "user-time")].mean,
				     all[trials_find_metric(trials, "system-time")].mean,
				     wall->least, wall->most } };
	for (int i = 0; i < FIGURES; i++)
		figures.of[i] /= 1e9;
	return figures;
}

/* A reference command has none. */
static struct cell parameter_of(const struct contender *contender, size_t index)
{
	return cell_text(index < contender->parameter_values.count
				 ? contender->parameter_values.items[index]
				 : NULL);
}

static void add_result(struct json_builder *builder, json_t *results, const struct trials *trials,
		       size_t index, struct figures figures)
{
	const struct contender *contender = &trials->contenders.items[index];
	const struct jansson *call = &builder->call;
	json_t *result = json_add(builder, results, call->json_object());
	json_set_cell(builder, result, "command", cell_text(contender->name));
	for (int i = 0; i < FIGURES; i++)
		json_set_cell(builder, result, figure_keys[i], cell_number(figures.of[i], 0));

	json_t *times = json_set(builder, result, "times", call->json_array());
	json_t *memory = json_set(builder, result, "memory_usage_byte", call->json_array());
	json_t *codes = json_set(builder, result, "exit_codes", call->json_array());
	size_t wall = trials_find_metric(trials, "wall-time"),
	       peak = trials_find_metric(trials, "peak-memory");
	VEC_EACH(round, &trials->rounds) {
		const struct trial *trial = &(*round)[index];
		json_add(builder, times, call->json_real(trial->values[wall] / 1e9));
		json_add(builder, memory, call->json_integer((json_int_t)trial->values[peak]));
		json_add(builder, codes,
			 trial->signalled ? call->json_null()
					  : call->json_integer(trial->exit_status));
	}
	json_t *parameters = trials->parameter_names.count
				     ? json_set(builder, result, "parameters", call->json_object())
				     : NULL;
	for (size_t i = 0; i < trials->parameter_names.count; i++)
		json_set_cell(builder, parameters, trials->parameter_names.items[i],
			      parameter_of(contender, i));
}

static struct tally_error *export_json(const struct bench_result *result, FILE *out)
{
	struct json_builder builder;
	TRY(json_begin(&builder));
	json_t *results =
		json_set(&builder, builder.document, "results", builder.call.json_array());
	for (size_t i = 0; i < result->trials.contenders.count; i++)
		add_result(&builder, results, &result->trials, i, figures_of(result, i));
	return json_finish(&builder, false, out);
}

static struct tally_error *export_csv(const struct bench_result *result, FILE *out)
{
	const struct trials *trials = &result->trials;
	AUTO(report_free) struct report report = { 0 };
	size_t parameters = trials->parameter_names.count, width = 1 + FIGURES + parameters;
	struct column *columns;
	struct cell *cells;
	TRY_ALLOC(ARENA_NEW(&report.arena, columns, width) &&
		  ARENA_NEW(&report.arena, cells, width));
	for (size_t i = 0; i <= FIGURES; i++)
		columns[i] = (struct column){ i ? figure_keys[i - 1] : "command", FOR_CSV };
	for (size_t i = 0; i < parameters; i++)
		columns[1 + FIGURES + i] =
			(struct column){ report_printf(&report, "parameter_%s",
						       trials->parameter_names.items[i]),
					 FOR_CSV };
	struct table *table =
		report_table(&report, (struct table){ NULL, NULL, columns, width, FOR_CSV });
	for (size_t index = 0; index < trials->contenders.count; index++) {
		const struct contender *contender = &trials->contenders.items[index];
		struct figures figures = figures_of(result, index);
		cells[0] = cell_text(contender->name);
		for (size_t i = 0; i < FIGURES; i++)
			cells[1 + i] = cell_number(isnan(figures.of[i]) ? 0 : figures.of[i], 0);
		for (size_t i = 0; i < parameters; i++)
			cells[1 + FIGURES + i] = parameter_of(contender, i);
		report_row(&report, table, cells);
	}
	return report_render(&report, (struct style){ FORMAT_CSV }, out);
}

/* In backticks, as hyperfine has it, unless the name could break out of them or of the table. */
static void write_name(const char *name, FILE *out)
{
	bool plain = !strpbrk(name, "`|\\<");
	fputs(plain ? "| `" : "| ", out);
	escape_write(name, plain ? ESCAPE_TERMINAL : ESCAPE_MARKDOWN, out);
	fputs(plain ? "` | " : " | ", out);
}

static struct tally_error *export_markdown(const struct bench_result *result, const char *unit,
					   FILE *out)
{
	const struct trials *trials = &result->trials;
	size_t winner = 0;
	for (size_t i = 1; i < trials->contenders.count; i++)
		if (figures_of(result, i).of[MEAN] < figures_of(result, winner).of[MEAN])
			winner = i;
	struct figures fastest = figures_of(result, winner);
	unit = unit ?: figures_of(result, 0).of[MEAN] < 1 ? "ms" : "s";
	double factor = 1e9 / scale_called(unit, 0).size;
	int decimals = factor == 1 ? 3 : 1;
	fprintf(out,
		"| Command | Mean [%s] | Min [%s] | Max [%s] | Relative "
		"|\n|:---|---:|---:|---:|---:|\n",
		unit, unit, unit);
	for (size_t i = 0; i < trials->contenders.count; i++) {
		struct figures figures = figures_of(result, i);
		bool spread = !isnan(figures.of[STDDEV]);
		double ratio = figures.of[MEAN] / fastest.of[MEAN],
		       own = figures.of[STDDEV] / figures.of[MEAN],
		       other = fastest.of[STDDEV] / fastest.of[MEAN];
		write_name(trials->contenders.items[i].name, out);
		fprintf(out, "%.*f", decimals, figures.of[MEAN] * factor);
		if (spread)
			fprintf(out, " ± %.*f", decimals, figures.of[STDDEV] * factor);
		fprintf(out, " | %.*f | %.*f | %.2f", decimals, figures.of[MIN] * factor, decimals,
			figures.of[MAX] * factor, ratio);
		if (spread && i != winner)
			fprintf(out, " ± %.2f", ratio * sqrt(own * own + other * other));
		fputs(" |\n", out);
	}
	return NULL;
}

struct tally_error *hyperfine_compose(void *context, FILE *out)
{
	const struct hyperfine_export *export = context;
	if (export->kind == EXPORT_MARKDOWN)
		return export_markdown(export->result, export->unit, out);
	return (export->kind == EXPORT_JSON ? export_json : export_csv)(export->result, out);
}
