#include "cli/kernel/report.h"

#include <inttypes.h>

#include "report/complaints.h"
#include "report/readings.h"

static struct cell number_if(bool known, long double number)
{
	return known ? cell_number(number, 3) : CELL_NONE;
}

static struct cell show_margin(struct report *texts, struct cell cell)
{
	double margin = (cell.reading->high - cell.reading->low) / 2;
	return cell_toned(cell_printf(texts, "+-%.3f", margin), TONE_QUIET);
}

static void add_counts(struct report *report, const struct microbench_result *result)
{
	const struct column columns[] = {
		{ "event", FOR_ALL },
		{ "value", FOR_ALL, "an iteration",
		  PARTS(VALUE_PART(FOR_ALL),
			{ "95%", FOR_PEOPLE, .right = true, .part = PART_MARGIN,
			  .show = show_margin },
			INTERVAL_PARTS(.lacking = LACKING_ABSENT), UNIT_PART(FOR_ALL),
			STATUS_PART(FOR_ALL)) },
		{ "expected", FOR_PEOPLE, .right = true },
		{ "computed", FOR_MACHINES },
		{ "expected_low", FOR_MACHINES },
		{ "expected_high", FOR_MACHINES },
	};
	struct table *table =
		report_table(report, (struct table){ "counts", COLUMNS(columns), FOR_ALL });
	VEC_EACH(count, &result->counts) {
		const struct expected *expected = &count->expected;
		struct cell value = cell_of_reading(report, &count->reading, count->unit);
		report_row(report, table,
			   (struct cell[]){
				   cell_text(count->name),
				   cell_styled(value, NUMBER_GROUPED, 3),
				   cell_expected(report, expected),
				   number_if(expected->computed > 0, expected->computed),
				   number_if(expected->high > 0, expected->low),
				   number_if(expected->high > 0, expected->high),
			   });
		note_reason(report, &count->reading);
		if (count->miscounts)
			report_warn(report,
				    "the instructions that were counted are not those computed",
				    "give more --iterations, or check the counters with 'perftally "
				    "doctor --self-test'");
	}
}

void kernel_report(struct report *report, int cpu, const struct microbench_result *result)
{
	const struct loop_program *loop = &result->program;
	report->title = report_printf(
		report, "An iteration of %s on CPU %d, from runs of %" PRIu64 " and %" PRIu64 "%s",
		loop->name, cpu, result->shorter, result->longer,
		loop->reckoning.loops > 1 ? " in each loop" : "");
	report_field(report, "kernel", cell_text(loop->name));
	report_field(report, "cpu", cell_number(cpu, 0));
	report_field(report, "shorter", cell_number(result->shorter, 0));
	report_field(report, "longer", cell_number(result->longer, 0));
	report_field(report, "rounds", cell_number(result->rounds, 0));
	report_field(report, "memory", number_if(loop->memory, loop->memory));
	add_counts(report, result);
	if (loop->doubt)
		REPORT_NOTE(report, NULL, "no count is computed, since that depends on '%.200s'",
			    loop->doubt);
	if (loop->is_foreign)
		report_note(report,
			    "no count is computed, since perftally did not write this program",
			    NULL);
}

void kernel_report_builtins(struct report *report, int cpu)
{
	static const struct column columns[] = {
		{ "name", FOR_ALL },
		{ "memory", FOR_ALL, "bytes", .right = true },
		{ "summary", FOR_ALL, "an iteration" },
	};
	struct table *table =
		report_table(report, (struct table){ "kernels", COLUMNS(columns), FOR_ALL });
	for (const struct builtin *builtin = builtins; builtin < builtins + BUILTIN_COUNT;
	     builtin++) {
		uint64_t bytes;
		tally_error_free(builtin_memory(builtin, cpu, &bytes));
		report_row(report, table,
			   (struct cell[]){ cell_text(builtin->name),
					    bytes		   ? cell_number(bytes, 0)
					    : builtin->cache_level ? CELL_NO_VALUE
								   : CELL_NONE,
					    cell_text(builtin->summary) });
	}
}
