#include "tools/microbench/expected.h"

#include "base/text.h"

/* Interrupts add a few to both on some CPUs, and no two starts of a program are quite alike. */
#define INSTRUCTION_TOLERANCE 0.005
#define BRANCH_TOLERANCE 0.02

struct expected expected_of(const char *meaning, const struct computed *computed,
			    const struct builtin *builtin)
{
	bool branches = text_equal(meaning, "branches");
	long double count = branches				  ? computed->branches
			    : text_equal(meaning, "instructions") ? computed->instructions
								  : 0;
	double slack = (double)count * (branches ? BRANCH_TOLERANCE : INSTRUCTION_TOLERANCE);
	for (size_t i = 0; builtin && i < BUILTIN_MOST_EXPECTATIONS; i++) {
		const struct expectation *known = &builtin->expectations[i];
		if (known->high > 0 && text_equal(known->event, meaning))
			return (struct expected){ 0, known->low, known->high };
	}
	return (struct expected){ count, (double)count - slack, (double)count + slack };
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
	return expected->high > 0
		       ? cell_printf(report, "%.5g to %.5g", expected->low, expected->high)
		       : CELL_NONE;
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
