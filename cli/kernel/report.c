/* A kernel's counts beside what was expected of them. */
#include <inttypes.h>

#include "cli/kernel/kernel.h"

/* Interrupts add a few to both on some CPUs, and no two starts of a program are quite alike. */
#define INSTRUCTION_TOLERANCE 0.005
#define BRANCH_TOLERANCE 0.02

struct expected yield_expected(const struct yield *yield, const struct loop_program *loop,
			       const char *meaning)
{
	bool branches = text_equal(meaning, "branches");
	long double computed = branches				     ? yield->computed.branches
			       : text_equal(meaning, "instructions") ? yield->computed.instructions
								     : 0;
	double slack = (double)computed * (branches ? BRANCH_TOLERANCE : INSTRUCTION_TOLERANCE);
	for (size_t i = 0; loop->builtin && i < BUILTIN_MOST_EXPECTATIONS; i++) {
		const struct expectation *known = &loop->builtin->expectations[i];
		if (known->high > 0 && text_equal(known->event, meaning))
			return (struct expected){ 0, known->low, known->high };
	}
	return (struct expected){ computed, (double)computed - slack, (double)computed + slack };
}

bool expected_holds(const struct expected *expected, const struct reading *reading)
{
	/* A difference of two runs can fall a little below 0. */
	return reading->value <= expected->high &&
	       reading->value >= (expected->low > 0 ? expected->low : -expected->high);
}

struct cell cell_expected(struct report *report, const struct expected *expected)
{
	if (expected->computed > 0)
		return cell_number(expected->computed, 3);
	return expected->high > 0 ? cell_text(report_printf(report, "%.5g to %.5g", expected->low,
							    expected->high))
				  : CELL_NONE;
}

struct cell cell_reading(const struct reading *reading)
{
	return reading_has_value(reading) ? cell_number(reading->value, 3) : CELL_NO_VALUE;
}

void note_reason(struct report *report, const struct reading *reading)
{
	const struct reason *why = &reading->reason;
	if (reading->status == TALLY_EXACT || !why->cause)
		return;
	const char *text =
		report_printf(report, "%s: %s", tally_status_name(reading->status), why->cause);
	VEC_EACH(note, &report->notes)
		if (text_equal(note->text, text))
			return;
	report_note(report, text, why->remedy ? report_printf(report, "%s", why->remedy) : NULL);
}

static const struct column count_columns[] = {
	{ "event", FOR_ALL },
	{ "value", FOR_ALL, "an iteration", .right = true },
	{ "margin", FOR_PEOPLE, "95%", .right = true },
	{ "low", FOR_MACHINES },
	{ "high", FOR_MACHINES },
	{ "unit", FOR_ALL },
	{ "status", FOR_ALL },
	{ "expected", FOR_PEOPLE, .right = true },
	{ "computed", FOR_MACHINES },
	{ "expected_low", FOR_MACHINES },
	{ "expected_high", FOR_MACHINES },
};

static struct cell number_if(bool known, long double number)
{
	return known ? cell_number(number, 3) : CELL_NONE;
}

static void add_count(struct report *report, struct table *table, const char *name,
		      const char *unit, const struct reading *reading, struct expected expected)
{
	bool spread = reading->has_interval;
	report_row(report, table,
		   (struct cell[]){
			   cell_text(name),
			   cell_reading(reading),
			   spread ? cell_toned(cell_text(report_printf(
						       report, "+-%.3f",
						       (reading->high - reading->low) / 2)),
					       TONE_QUIET)
				  : CELL_NONE,
			   number_if(spread, reading->low),
			   number_if(spread, reading->high),
			   cell_text(unit),
			   cell_toned(cell_text(tally_status_name(reading->status)),
				      tone_of_status(reading->status)),
			   cell_expected(report, &expected),
			   number_if(expected.computed > 0, expected.computed),
			   number_if(expected.high > 0, expected.low),
			   number_if(expected.high > 0, expected.high),
		   });
	note_reason(report, reading);
}

static void add_counts(struct report *report, const struct microbench *microbench,
		       const struct loop_program *loop, const struct yield *yield)
{
	struct table *table =
		report_table(report, (struct table){ "counts", COLUMNS(count_columns), FOR_ALL });
	const struct reading *cycles = NULL, *instructions = NULL;
	for (size_t i = 0; i < yield->events.events.count; i++) {
		const struct event *event = &yield->events.events.items[i];
		const struct reading *reading = &yield->counts[i];
		bool has_user =
			!(event->modifiers & MODIFIER_MODES) || event->modifiers & MODIFIER_USER;
		const char *meaning = has_user ? event->meaning : NULL;
		/* Valgrind counts no branch that always goes one way. */
		bool modelled = !microbench->simulates || !text_equal(meaning, "branches");
		struct expected expected = yield_expected(yield, loop, modelled ? meaning : NULL);
		add_count(report, table, event->name, event->unit, reading, expected);
		if (!reading_has_value(reading))
			continue;
		cycles = text_equal(meaning, "cycles") ? reading : cycles;
		instructions = text_equal(meaning, "instructions") ? reading : instructions;
		if (reading == instructions && expected.high > 0 && !event_counts_kernel(event) &&
		    !expected_holds(&expected, reading))
			report_warn(report,
				    "the instructions that were counted are not those computed",
				    "give more --iterations, or check the counters with 'perftally "
				    "doctor --self-test'");
	}
	if (!microbench->simulates)
		add_count(report, table, "time", "ns", &yield->time, (struct expected){ 0 });
	if (cycles && instructions) {
		struct reading ratio = reading_ratio(instructions, cycles);
		add_count(report, table, "ipc", "", &ratio, (struct expected){ 0 });
	}
}

void yield_report(struct report *report, const struct microbench *microbench,
		  const struct loop_program *loop, const struct yield *yield)
{
	report->title = report_printf(
		report, "An iteration of %s on CPU %d, from runs of %" PRIu64 " and %" PRIu64 "%s",
		loop->name, microbench->cpu, yield->shorter, yield->longer,
		loop->reckoning.loops > 1 ? " in each loop" : "");
	report_field(report, "kernel", cell_text(loop->name));
	report_field(report, "cpu", cell_number(microbench->cpu, 0));
	report_field(report, "shorter", cell_number(yield->shorter, 0));
	report_field(report, "longer", cell_number(yield->longer, 0));
	report_field(report, "rounds",
		     cell_number(microbench->simulates ? 1 : microbench->rounds, 0));
	report_field(report, "memory", number_if(loop->memory, loop->memory));
	add_counts(report, microbench, loop, yield);
	if (loop->doubt)
		report_note(report,
			    report_printf(report,
					  "no count is computed, since that depends on '%.200s'",
					  loop->doubt),
			    NULL);
	if (loop->is_foreign)
		report_note(report,
			    "no count is computed, since perftally did not write this program",
			    NULL);
}

void builtins_report(struct report *report, int cpu)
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
