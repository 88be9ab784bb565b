#include "tools/bench/hyperfine.h"

#include <math.h>

#include "base/text.h"
#include "report/escape.h"
#include "report/jansson.h"
#include "report/render.h"
#include "report/report.h"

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

static struct tally_error *find_figures(const struct trials *trials, size_t contender,
					double figures[FIGURES])
{
	struct summary wall, user, system;
	TRY(summary_of(trials, contender, trials_find_metric(trials, "wall-time"), &wall));
	TRY(summary_of(trials, contender, trials_find_metric(trials, "user-time"), &user));
	TRY(summary_of(trials, contender, trials_find_metric(trials, "system-time"), &system));
	const double nanoseconds[FIGURES] = { wall.mean,   wall.deviation, wall.median, user.mean,
					      system.mean, wall.least,	   wall.most };
	for (int i = 0; i < FIGURES; i++)
		figures[i] = nanoseconds[i] / 1e9;
	return NULL;
}

/* A reference command has none. */
static struct cell parameter_of(const struct contender *contender, size_t index)
{
	return cell_text(index < contender->parameter_values.count
				 ? contender->parameter_values.items[index]
				 : NULL);
}

static struct tally_error *add_result(struct json_builder *builder, json_t *results,
				      const struct trials *trials, size_t index)
{
	const struct contender *contender = &trials->contenders.items[index];
	const struct jansson *call = &builder->call;
	double figures[FIGURES];
	TRY(find_figures(trials, index, figures));
	json_t *result = json_add(builder, results, call->json_object());
	json_set_cell(builder, result, "command", cell_text(contender->name));
	for (int i = 0; i < FIGURES; i++)
		json_set_cell(builder, result, figure_keys[i], cell_number(figures[i], 0));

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
	return NULL;
}

static struct tally_error *export_json(const struct trials *trials, FILE *out)
{
	struct json_builder builder;
	TRY(json_begin(&builder));
	json_t *results =
		json_set(&builder, builder.document, "results", builder.call.json_array());
	struct tally_error *error = NULL;
	for (size_t i = 0; !error && i < trials->contenders.count; i++)
		error = add_result(&builder, results, trials, i);
	return error_first(error, json_finish(&builder, false, out));
}

static struct tally_error *export_csv(const struct trials *trials, FILE *out)
{
	AUTO(report_free) struct report report = { 0 };
	size_t parameters = trials->parameter_names.count, width = 1 + FIGURES + parameters;
	struct column *columns;
	struct cell *cells;
	TRY_ALLOC(ARENA_NEW(&report.arena, columns, width) &&
		  ARENA_NEW(&report.arena, cells, width));
	for (size_t i = 0; i < width; i++)
		columns[i] = (struct column){
			!i ? "command"
			: i <= FIGURES
				? figure_keys[i - 1]
				: report_printf(&report, "parameter_%s",
						trials->parameter_names.items[i - 1 - FIGURES]),
			FOR_CSV
		};
	struct table *table = report_table(
		&report,
		(struct table){ .columns = columns, .column_count = width, .audience = FOR_CSV });
	for (size_t index = 0; index < trials->contenders.count; index++) {
		const struct contender *contender = &trials->contenders.items[index];
		double figures[FIGURES];
		TRY(find_figures(trials, index, figures));
		for (size_t i = 0; i < width; i++)
			cells[i] =
				!i ? cell_text(contender->name)
				: i <= FIGURES
					? cell_number(isnan(figures[i - 1]) ? 0 : figures[i - 1], 0)
					: parameter_of(contender, i - 1 - FIGURES);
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

static struct tally_error *export_markdown(const struct trials *trials, const char *unit, FILE *out)
{
	double figures[FIGURES], fastest[FIGURES] = { INFINITY };
	size_t winner = 0;
	for (size_t i = 0; i < trials->contenders.count; i++) {
		TRY(find_figures(trials, i, figures));
		unit = unit ?: figures[MEAN] < 1 ? "ms" : "s";
		if (figures[MEAN] < fastest[MEAN]) {
			memcpy(fastest, figures, sizeof(figures));
			winner = i;
		}
	}
	double factor = 1e9 / scale_called(unit, 0).size;
	int decimals = factor == 1 ? 3 : 1;
	fprintf(out,
		"| Command | Mean [%s] | Min [%s] | Max [%s] | Relative "
		"|\n|:---|---:|---:|---:|---:|\n",
		unit, unit, unit);
	for (size_t i = 0; i < trials->contenders.count; i++) {
		TRY(find_figures(trials, i, figures));
		bool spread = !isnan(figures[STDDEV]);
		double ratio = figures[MEAN] / fastest[MEAN], own = figures[STDDEV] / figures[MEAN],
		       other = fastest[STDDEV] / fastest[MEAN];
		write_name(trials->contenders.items[i].name, out);
		fprintf(out, "%.*f", decimals, figures[MEAN] * factor);
		if (spread)
			fprintf(out, " ± %.*f", decimals, figures[STDDEV] * factor);
		fprintf(out, " | %.*f | %.*f | %.2f", decimals, figures[MIN] * factor, decimals,
			figures[MAX] * factor, ratio);
		if (spread && i != winner)
			fprintf(out, " ± %.2f", ratio * sqrt(own * own + other * other));
		fputs(" |\n", out);
	}
	return NULL;
}

struct tally_error *hyperfine_export(const struct trials *trials, enum export_kind kind,
				     const char *unit, FILE *out)
{
	return kind == EXPORT_JSON  ? export_json(trials, out)
	       : kind == EXPORT_CSV ? export_csv(trials, out)
				    : export_markdown(trials, unit, out);
}
