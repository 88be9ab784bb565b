#include "tools/bench/bench.h"

#include <sys/param.h>

#include "base/stats/maths.h"
#include "tools/bench/contest.h"
#include "tools/bench/limits.h"
#include "tools/bench/notes.h"

void bench_result_free(struct bench_result *result)
{
	if (result->contest)
		gauges_free(&result->contest->gauges);
	report_free(&result->report);
	trials_free(&result->trials);
}

struct tally_error *bench_check(const struct bench_request *request)
{
	AUTO(trials_free) struct trials trials = { 0 };
	return lineup_make(&(struct lineup){ 0 }, request, &trials);
}

static struct tally_error *check_cpus(const struct cpus *wanted, struct machine *machine)
{
	const struct cpus *online = machine_online(machine);
	CPU_EACH(cpu, wanted)
		if (!cpus_has(online, cpu))
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "--tune takes CPU %d offline", cpu),
				"give --cpu some of %s",
				cpus_format(&machine->arena, online) ?: "the rest");
	return NULL;
}

/* Without the metric that decides, the runs would be for nothing. */
static struct tally_error *check_primary(const struct contest *contest)
{
	const struct trials *trials = contest->trials;
	const struct reading *absence = &contest->gauges.all.items[trials->primary].absence;
	if (reading_has_value(absence))
		return NULL;
	return error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "%.80s is %s: %s",
				      trials->metrics.items[trials->primary].name,
				      tally_status_name(absence->status), absence->reason.cause),
			    "%s", absence->reason.remedy ?: "perftally doctor");
}

static struct tally_error *prepare(struct contest *contest, struct supervisor *supervisor)
{
	const struct bench_request *request = contest->request;
	struct trials *trials = contest->trials;
	struct machine *machine = &contest->gauges.instruments.machine;
	/* What the verdicts will need must not turn out to be missing after the runs. */
	TRY(maths_load(&(struct maths){ 0 }));
	trials->seed = request->schedule.seed;
	TRY_ALLOC(trials->tuned = tuner_summary(request->tuner, &trials->arena));
	if (request->series.cpus)
		TRY(check_cpus(request->series.cpus, machine));
	TRY(trials_identify_machine(trials, machine));
	TRY(lineup_make(&contest->lineup, request, trials));
	TRY(gauges_choose_events(&contest->gauges, request));
	TRY(supervisor_start(supervisor));
	TRY(gauges_make(&contest->gauges, request, trials));
	TRY(limits_set(request, trials));
	return check_primary(contest);
}

static struct tally_error *judge(const struct contest *contest, struct bench_result *result)
{
	struct trials *trials = &result->trials;
	size_t metrics = trials->metrics.count, count = trials->contenders.count * metrics;
	TRY_ALLOC(ARENA_NEW(&trials->arena, result->summaries, count));
	for (size_t i = 0; i < count; i++)
		TRY(summary_of(trials, i / metrics, i % metrics, &result->summaries[i]));
	TRY(verdicts_find(trials, contest->baseline, contest->risk_share, &trials->arena,
			  &result->comparisons));
	const struct baseline *baseline = contest->baseline;
	VEC_EACH(comparison, &result->comparisons) {
		size_t metric = comparison->metric;
		const struct summary *ours = bench_summary(result, comparison->contender, metric);
		struct summary saved = { .mean = NAN };
		if (baseline && baseline->metric_of[metric] != SIZE_MAX)
			TRY(summary_of(baseline->trials, comparison->reference,
				       baseline->metric_of[metric], &saved));
		comparison->ours = baseline ? ours->mean : ours->median;
		comparison->theirs =
			baseline ? saved.mean : bench_summary(result, 0, metric)->median;
		result->gate = MAX(result->gate, comparison->gate);
	}
	result->references = baseline ? baseline->trials : trials;
	bench_notes(result);
	return NULL;
}

struct tally_error *bench_run(const struct bench_request *request, struct bench_result *result,
			      struct ending *ending)
{
	struct contest *contest = ARENA_NEW(&result->trials.arena, result->contest, 1);
	TRY_ALLOC(contest);
	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	*contest = (struct contest){ request, &result->trials, &supervisor };
	TRY(prepare(contest, &supervisor));
	struct tally_error *error = contest_run(contest);
	*ending = (struct ending){ contest->command_failed ? EXIT_COMMAND_FAILED : 0,
				   contest->interrupted_by };
	result->cut_short = error || ending->signal;
	return result->trials.rounds.count ? error_first(error, judge(contest, result)) : error;
}
