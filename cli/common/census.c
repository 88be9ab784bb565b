#include "cli/common/census.h"

#include "tools/inventory/capacities.h"

static const struct column columns[] = {
	{ "name", FOR_ALL, .title = "PMU" },
	{ "cpus", FOR_ALL, .title = "CPUs" },
	{ "general", FOR_ALL, .right = true },
	{ "free", FOR_ALL, .right = true },
	{ "free_if_pinned", FOR_ALL, .title = "free if pinned", .right = true },
	{ "fixed", FOR_ALL, .right = true },
	{ "fixed_free", FOR_ALL, .title = "fixed free", .right = true },
	{ "status", FOR_ALL },
	{ "remark", FOR_ALL },
};

static void add_row(struct report *report, struct table *table, const struct capacity_row *row)
{
	const struct census_entry *entry = &row->entry;
	const struct capacity *capacity = &entry->capacity;
	const unsigned numbers[] = {
		capacity->total.general,
		capacity->free.general,
		capacity->pinnable.general,
		(unsigned)__builtin_popcountll(capacity->total.fixed),
		(unsigned)__builtin_popcountll(capacity->free.fixed),
	};
	struct cell cells[COUNT_OF(columns)] = { cell_text(entry->pmu->name),
						 cell_text(row->cpus) },
		    *cell = cells + 2;
	bool known = entry->status == TALLY_EXACT && !entry->unlimited;
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		enum tone tone = numbers[i] < numbers[i < 3 ? 0 : 3] ? TONE_WARNING : TONE_PLAIN;
		*cell++ = known ? cell_toned(cell_number(numbers[i], 0), tone) : CELL_NO_VALUE;
	}
	*cell++ = cell_of_status(entry->status);
	*cell = cell_text(entry->unlimited ? "its events take no counter" : NULL);
	report_row(report, table, cells);
}

static void add_table(struct report *report, const char *key, enum audience audience,
		      const capacity_row_vec *rows)
{
	struct table *table =
		report_table(report, (struct table){ key, COLUMNS(columns), audience });
	VEC_EACH(row, rows)
		add_row(report, table, row);
}

static void add_nominal(struct report *report, const nominal_vec *models)
{
	static const struct column nominal_columns[] = {
		{ "model", FOR_ALL },
		{ "general", FOR_ALL, .right = true },
		{ "fixed", FOR_ALL, .right = true },
	};
	const char *title = "Nominal only: libpfm's constants for this model, which can be wrong";
	struct table *table =
		report_table(report, (struct table){ "nominal", title, COLUMNS(nominal_columns),
						     FOR_PEOPLE | FOR_JSON });
	VEC_EACH(model, models) {
		struct cell cells[] = {
			cell_text(model->model),
			model->general < 0 ? CELL_NO_VALUE : cell_number(model->general, 0),
			model->fixed < 0 ? CELL_NO_VALUE : cell_number(model->fixed, 0),
		};
		report_row(report, table, cells);
	}
}

struct tally_error *census_show(struct delivery *delivery, bool nominal)
{
	AUTO(capacities_free) struct capacities found = { .wants_nominal = nominal };
	TRY(delivery_open(delivery, STDOUT_FILENO));
	TRY(capacities_measure(&found));
	add_table(&found.report, "pmus", FOR_JSON, &found.pmus);
	add_table(&found.report, "cpu_sets", FOR_ALL, &found.cpu_sets);
	if (found.wants_nominal)
		add_nominal(&found.report, &found.nominal);
	return delivery_send(delivery, &found.report);
}
