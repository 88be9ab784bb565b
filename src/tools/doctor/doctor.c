#include "tools/doctor/doctor.h"

#include <sys/param.h>

#include "count/counters/census.h"
#include "count/holders/rivals.h"
#include "events/errata.h"
#include "host/machine/tenants.h"

void doctor_result_free(struct doctor_result *result)
{
	survey_free(&result->survey);
	machine_free(&result->machine);
}

static struct tally_error *try_counting(struct doctor_result *result)
{
	AUTO(event_list_free) struct event_list events = { 0 };
	TRY(survey_start(&result->survey));
	TRY(event_list_parse(&events, &result->machine, "cycles"));
	TRY(survey_events(&result->survey, &result->machine, &events, false));

	bool whole_cpus = !access_try_whole_cpu(cpus_next(machine_online(&result->machine), 0));
	result->checkup =
		(struct checkup){ &result->machine, &result->survey.arena, &result->survey.access,
				  whole_cpus, result->survey.no_pmu };
	return NULL;
}

/* The most general counters that are taken on one CPU, but for the watchdog's. */
static struct tally_error *count_taken(struct doctor_result *result, unsigned *most)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	census_vec entries = { 0 };
	TRY(census_take(&scratch, &result->machine, &result->survey, NULL, &entries));
	bool watchdog = tenants_watchdog(&result->machine.misread) == WATCHDOG_COUNTS;
	VEC_EACH(entry, &entries) {
		const struct capacity *capacity = &entry->capacity;
		unsigned taken = capacity->total.general - capacity->free.general;
		if (entry->pmu->core && entry->status == TALLY_EXACT && taken)
			*most = MAX(*most, taken - (watchdog && !capacity->total.fixed));
	}
	return machine_check(&result->machine, NULL);
}

static struct tally_error *check_holders(struct doctor_result *result)
{
	struct checkup *checkup = &result->checkup;
	AUTO(holders_free) struct holders holders = { 0 };
	const char *rivals = NULL;
	struct tally_error *error =
		holders_find(&holders) ?: rivals_describe(&holders, false, checkup->arena, &rivals);
	/* Another user's, or one outside the container, shows only in what is left. */
	unsigned taken = 0;
	if (!error && !rivals && !checkup->no_pmu)
		error = count_taken(result, &taken);
	if (error) {
		const char *cause = arena_copy(checkup->arena, error->cause);
		tally_error_free(error);
		return checkup_add(checkup, "holders", VERDICT_LIMIT, cause, "perftally holders");
	}
	if (rivals && !checkup->no_pmu)
		return checkup_add(checkup, "holders", VERDICT_LIMIT, rivals,
				   holders.inspected ? "perftally holders"
						     : "sudo perftally holders");
	if (taken)
		return checkup_add(checkup, "holders", VERDICT_LIMIT,
				   arena_printf(checkup->arena,
						"others hold %u of the general counters, but who "
						"cannot be seen from here",
						taken),
				   "sudo perftally holders");
	if (!holders.unreadable || checkup->no_pmu)
		return checkup_add(checkup, "holders", VERDICT_OK, "no program takes counters",
				   NULL);
	return checkup_add(checkup, "holders", VERDICT_OK,
			   arena_printf(checkup->arena,
					"none seen, but %zu process%s cannot be read",
					holders.unreadable, holders.unreadable == 1 ? "" : "es"),
			   "sudo perftally holders");
}

static struct tally_error *check_errata(struct checkup *checkup)
{
	reason_vec errata = { 0 };
	TRY(errata_of_machine(checkup->machine, checkup->arena, &errata));
	VEC_EACH(erratum, &errata)
		TRY(checkup_add(checkup, "errata", VERDICT_LIMIT, erratum->cause, erratum->remedy));
	return errata.count ? NULL
			    : checkup_add(checkup, "errata", VERDICT_OK, "none on record", NULL);
}

struct tally_error *doctor_examine(struct doctor_result *result)
{
	TRY(try_counting(result));
	TRY(checkup_counting(&result->checkup));
	TRY(check_holders(result));
	TRY(checkup_settings(&result->checkup));
	return check_errata(&result->checkup);
}

void doctor_add_findings(struct report *report, const struct checkup *checkup, enum format format)
{
	static const struct column columns[] = { { "status", FOR_ALL },
						 { "check", FOR_ALL },
						 { "finding", FOR_ALL },
						 { "fix", FOR_ALL } };
	static const struct {
		char name[8];
		enum tone tone;
	} verdicts[] = {
		{ "ok", TONE_GOOD },
		{ "noise", TONE_PLAIN },
		{ "limit", TONE_WARNING },
		{ "problem", TONE_BAD },
	};
	struct table *table = report_table(
		report, (struct table){ "checks", COLUMNS(columns), FOR_ALL, .bare = true });
	VEC_EACH(finding, &checkup->findings) {
		/* A terminal has no room for the fix beside the finding. */
		bool below = format == FORMAT_TEXT;
		struct cell fix = format == FORMAT_JSON ? cell_text_or_null(finding->fix)
							: cell_text(finding->fix);
		report_row(report, table,
			   (struct cell[]){ cell_toned(cell_text(verdicts[finding->verdict].name),
						       verdicts[finding->verdict].tone),
					    cell_text(finding->check), cell_text(finding->text),
					    below ? CELL_NONE : fix });
		if (below && finding->fix)
			report_row(report, table,
				   (struct cell[]){
					   CELL_NONE, CELL_NONE,
					   cell_toned(cell_printf(report, "try: %s", finding->fix),
						      TONE_QUIET),
					   CELL_NONE });
	}
}
