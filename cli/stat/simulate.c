/* `perftally stat --simulate`: the command runs under Valgrind, and no counter is opened. */
#include "cli/stat/stat.h"
#include "count/engine/simulation.h"

static struct tally_error *check_options(const struct stat_job *job)
{
	const struct experiment *experiment = &job->experiment;
	if (experiment->rounds > 1)
		return usage_error(
			&stat_command,
			"simulated counts repeat, so --simulate takes no -r; bench compares them");
	if (!experiment_can_use_accounts(experiment) || job->only_plan)
		return usage_error(&stat_command, "--simulate counts the whole run of a command: "
						  "no other target, split or interval");
	return NULL;
}

/* The run's own results have no events, and its times are Valgrind's. */
static struct tally_error *replace_results(struct stat_job *job, struct simulation *simulation)
{
	struct outcome *outcome = &job->outcome;
	size_t count = job->events.events.count;
	struct reading *readings;
	outcome->results = (struct results){ 0 };
	TRY_ALLOC(ARENA_NEW(&outcome->arena, readings, count));
	TRY(results_add_row(&outcome->results, &outcome->arena, &(struct subject){ .cpu = -1 },
			    count));
	struct row *row = outcome->results.rows.items;
	row->cpu_time.reading = reading_missing(
		TALLY_NOT_COUNTED, (struct reason){ .cause = "a simulation has no time" });
	simulation_take(simulation, &job->events, outcome->wait_status, readings);
	for (size_t i = 0; i < count; i++)
		row->counts[i] = (struct result){ readings[i], .raw = (uint64_t)readings[i].value,
						  .applies = true };
	if (outcome->interrupted_by)
		results_demote(
			&outcome->results, count, TALLY_PARTIAL,
			(struct reason){ .cause = "it is simulated, and the run was interrupted" });

	TRY(stat_find_derivations(job));
	TRY_ALLOC(ARENA_NEW(&job->arrangement.plan.arena, job->arrangement.plan.pass_of, count));
	return NULL;
}

struct tally_error *stat_simulate(struct stat_job *job, const struct supervisor *supervisor)
{
	static const struct event_list none;
	AUTO(simulation_free) struct simulation simulation = { 0 };
	struct experiment experiment = job->experiment;
	const char *program;
	TRY(check_options(job));
	TRY(simulation_start(&simulation, &job->events));
	TRY(plan_build(&job->arrangement.plan, &none, &(struct plan_layout){ 0 }));
	struct tally_error *error = child_find_program(&job->arena, experiment.argv[0], &program);
	job->outcome.not_started = error;
	TRY(error);

	experiment.plan = &job->arrangement.plan;
	TRY(simulation_wrap(&simulation, job->experiment.argv, &experiment.argv));
	error = experiment_run(&experiment, supervisor, &job->outcome);
	return job->outcome.rounds ? error_first(error, replace_results(job, &simulation)) : error;
}
