#include "tools/diff/result.h"

#include "base/text.h"

static bool count_the_same(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2;
}

static bool have_same_modes(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel;
}

/* The first recording decides. */
static struct tally_error *choose_event(struct diff_result *result, struct recorded *recorded,
					size_t *event)
{
	const struct recorded *first = &result->firsts[SIDE_BEFORE];
	if (recorded == first) {
		if (recorded_one_event(recorded, &result->report, event) ||
		    result->request->runs_commands)
			return NULL;
		return error_new(TALLY_ERROR_INVALID, "%s has no samples to compare",
				 recorded->name);
	}
	size_t chosen = result->events[SIDE_BEFORE];
	const struct perf_event_attr *wanted = &first->sums.recording.events.items[chosen].attr;
	bool other_modes = false;
	for (*event = 0; *event < recorded->sums.recording.events.count; ++*event) {
		const struct perf_event_attr *attr =
			&recorded->sums.recording.events.items[*event].attr;
		if (count_the_same(wanted, attr) && have_same_modes(wanted, attr))
			return NULL;
		other_modes |= count_the_same(wanted, attr);
	}
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has samples of %s, and %s of %s: %s",
			  first->name, recorded_event_name(first, chosen), recorded->name,
			  recorded_event_name(
				  recorded, recorded->events.count ? recorded->events.items[0] : 0),
			  other_modes ? "they differ in whether user and kernel mode count"
				      : "different events cannot be compared"),
		"record both with the same -e, as the same user");
}

static struct tally_error *add_recording(struct diff_result *result, enum side side,
					 const char *path)
{
	AUTO(recorded_free) struct recorded later = { 0 };
	struct recorded *first = &result->firsts[side], *recorded = result->rounds ? &later : first;
	struct recorded_choice choice = {
		path, result->request->runs_commands ? NULL : result->request->choice.event,
		result->request->choice.search
	};
	size_t event = 0;
	TRY(recorded_load(recorded, &choice, (struct sample_sums_request){ 0 }));
	if (result->request->runs_commands)
		recorded->name =
			side == SIDE_BEFORE ? "the first run before" : "the first run after";
	TRY(choose_event(result, recorded, &event));
	if (recorded == first)
		result->events[side] = event;
	const struct sample_sums *sums = &recorded->sums;
	result->damaged |= sums->recording.damage != NULL;
	if (sums->recording.damage)
		result->diff.gap = "a recording is damaged";
	else if ((sums->lost + sums->throttles) * 100 > sums->samples * MISSING_PERCENT_MAX)
		result->diff.gap = "the kernel lost or held back more than 1% of a run's samples";
	return diff_add(&result->diff, side, result->rounds, &recorded->sums, event);
}

struct tally_error *diff_add_round(struct diff_result *result, const char *const paths[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		TRY(add_recording(result, side, paths[side]));
	result->rounds++;
	return NULL;
}

void diff_explain(struct diff_result *result)
{
	struct report *report = &result->report;
	const struct diff *diff = &result->diff;
	if (diff->judged)
		report_note(
			report,
			report_printf(report,
				      "all is estimated from samples. The intervals %s, and hold "
				      "together for the %zu row%s with %d samples or more",
				      result->rounds > 1 ? "are between runs" : "are of sampling",
				      diff->judged, plural(diff->judged), DIFF_SAMPLES_MIN),
			NULL);
	bool unmatched = false;
	VEC_EACH(row, &diff->rows)
		unmatched |=
			row->verdict == DIFF_VANISHED && row->spots[SIDE_BEFORE]->owner->nameless;
	if (unmatched)
		report_warn(report,
			    "functions without names match only if their code is the same, so one "
			    "that was changed shows as vanished and new",
			    "build without stripping");
	if (result->rounds == 1)
		report_warn(report,
			    "with one run a side, only sampling error is known: a busy machine or "
			    "another run of the same program can show a change too",
			    result->request->runs_commands
				    ? "--runs 10"
				    : "give diff the two commands, to run each ten times");
	if (diff->gap)
		report_warn(report,
			    report_printf(report,
					  "%s, so amounts are too low and nothing is judged",
					  diff->gap),
			    NULL);
	if (result->ending.signal)
		report_warn(report,
			    report_printf(report, "interrupted after %zu round%s", result->rounds,
					  plural(result->rounds)),
			    NULL);
	for (enum side side = 0; side < SIDES; side++)
		recorded_notes(&result->firsts[side], report, true);
}

void diff_result_free(struct diff_result *result)
{
	report_free(&result->report);
	for (enum side side = 0; side < SIDES; side++)
		recorded_free(&result->firsts[side]);
	diff_free(&result->diff);
}
