#include "tools/stat/substitutes.h"

#include "count/engine/simulation.h"
#include "count/engine/usage.h"
#include "host/process/descendants.h"

/* Replaces the results by one row, to which all events apply. */
static struct tally_error *start_row(struct stat_result *stat, struct reading cpu_time)
{
	struct outcome *outcome = &stat->outcome;
	outcome->results = (struct results){ 0 };
	TRY(results_add_row(&outcome->results, &outcome->arena, &(struct subject){ .cpu = -1 },
			    stat->events.events.count));
	struct row *row = outcome->results.rows.items;
	row->cpu_time.reading = cpu_time;
	for (size_t i = 0; i < stat->events.events.count; i++)
		row->counts[i].applies = true;
	return NULL;
}

static void cut_short(struct stat_result *stat, const char *cause)
{
	results_demote(&stat->outcome.results, stat->events.events.count, TALLY_PARTIAL,
		       (struct reason){ .cause = cause });
}

/* The run's own results have no events, and its times are Valgrind's. */
static struct tally_error *take_simulated(struct stat_result *stat, struct simulation *simulation)
{
	static const struct reason no_time = { .cause = "a simulation has no time" };
	struct plan *plan = &stat->arrangement.plan;
	size_t count = stat->events.events.count;
	struct reading *readings;
	TRY(start_row(stat, reading_missing(TALLY_NOT_COUNTED, no_time)));
	TRY_ALLOC(ARENA_NEW(&stat->arena, readings, count) &&
		  ARENA_NEW(&plan->arena, plan->pass_of, count));
	simulation_take(simulation, &stat->events, stat->outcome.wait_status, readings);
	for (size_t i = 0; i < count; i++)
		stat->outcome.results.rows.items->counts[i] =
			(struct result){ readings[i], .raw = (uint64_t)readings[i].value,
					 .applies = true };
	if (stat->outcome.interrupted_by)
		cut_short(stat, "it is simulated, and the run was interrupted");
	return NULL;
}

struct tally_error *stat_simulate(struct stat_result *stat)
{
	static const struct event_list none;
	AUTO(simulation_free) struct simulation simulation = { 0 };
	struct experiment experiment = stat->experiment;
	const char *program;
	TRY(simulation_start(&simulation, &stat->events));
	TRY(plan_build(&stat->arrangement.plan, &none, &(struct plan_layout){ 0 }));
	struct tally_error *error = child_find_program(&stat->arena, experiment.argv[0], &program);
	stat->outcome.not_started = error;
	TRY(error);

	TRY(simulation_wrap(&simulation, stat->experiment.argv, &experiment.argv));
	error = experiment_run(&experiment, stat->supervisor, &stat->outcome);
	struct tally_error *untaken =
		stat->outcome.rounds ? take_simulated(stat, &simulation) : NULL;
	if (untaken)
		stat->outcome.rounds = 0;
	return error_first(error, untaken);
}

struct tally_error *stat_read_accounts(struct stat_result *stat, const struct child *command,
				       int interrupted_by, struct reason disturbance)
{
	struct outcome *outcome = &stat->outcome;
	TRY(start_row(stat, reading_exact(usage_value(&command->usage, USAGE_CPU_TIME))));
	outcome->runs = outcome->rounds = 1;
	outcome->interrupted_by = interrupted_by;
	if (command->wait_status && !interrupted_by) {
		outcome->wait_status = command->wait_status;
		outcome->failures = outcome->failed_run = 1;
	}
	usage_fill(&outcome->results, &stat->experiment, command, &(struct tracker){ 0 },
		   END_OF_ALL);
	if (interrupted_by)
		cut_short(stat, "the run was interrupted");
	else if (descendants_remain(stat->supervisor))
		cut_short(stat, "the command left processes running");
	else
		results_demote(&outcome->results, stat->events.events.count, TALLY_ESTIMATED,
			       disturbance);
	return NULL;
}
