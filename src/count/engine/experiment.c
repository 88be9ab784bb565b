#include "count/engine/experiment.h"

#include <sys/param.h>
#include <sys/wait.h>

#include "base/stats/random.h"
#include "count/engine/interference.h"
#include "count/engine/job.h"
#include "count/engine/rounds.h"
#include "count/engine/run.h"
#include "host/sched.h"
#include "host/storage/claims.h"

#define IN_SHELL(script) ((char *[]){ (char[]){ "sh" }, (char[]){ "-c" }, (char *)(script), NULL })

struct conductor {
	struct arena arena;
	struct stage stage;
	struct replay own_input;
	struct outcome *outcome;
	struct rounds rounds;
	uint64_t random;
};

static void conductor_free(struct conductor *conductor)
{
	replay_free(&conductor->own_input);
	birth_cost_free(&conductor->stage.birth_cost);
	arena_free(&conductor->arena);
}

void outcome_free(struct outcome *outcome)
{
	arena_free(&outcome->arena);
}

static bool must_stop(const struct conductor *conductor)
{
	const struct outcome *outcome = conductor->outcome;
	return outcome->interrupted_by ||
	       (outcome->failures && !conductor->stage.experiment->ignore_failure);
}

static struct tally_error *run_hook(struct conductor *conductor, const char *script)
{
	if (!script || conductor->outcome->interrupted_by)
		return NULL;
	AUTO(job_free) struct job job = { 0 };
	int status;
	TRY(job_run(&job, conductor->stage.supervisor, IN_SHELL(script), -1, &status));
	conductor->outcome->interrupted_by = job.interrupted_by;
	if (!status || job.interrupted_by)
		return NULL;
	return error_new(TALLY_ERROR_SYSTEM, "'%.200s' %s %d", script,
			 WIFSIGNALED(status) ? "was killed by signal" : "exited with status",
			 WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static struct tally_error *tell_listener(const struct experiment *experiment, bool starting)
{
	return experiment->around_run ? experiment->around_run(experiment->listener, starting)
				      : NULL;
}

static struct tally_error *run_pass(struct conductor *conductor, int pass, struct arena *arena,
				    struct run *run)
{
	struct outcome *outcome = conductor->outcome;
	birth_cost_await_quiet(&conductor->stage.birth_cost);
	TRY(run_hook(conductor, conductor->stage.experiment->before));
	if (outcome->interrupted_by)
		return error_new(TALLY_ERROR_SYSTEM, "interrupted before the command ran");
	TRY(tell_listener(conductor->stage.experiment, true));
	TRY(run_once(&conductor->stage, pass, arena, run));
	TRY(tell_listener(conductor->stage.experiment, false));
	outcome->not_started = run->exec_error;
	if (run->exec_error)
		return error_system(run->exec_error, "cannot run '%.200s'",
				    conductor->stage.program);
	outcome->runs++;
	if (outcome->by_kind)
		kinds_add(&outcome->by_kind[pass], &run->by_kind);
	outcome->turns = run->turns;
	outcome->interrupted_by = run->interrupted_by;
	outcome->remarks |= run->remarks;
	if (run->wait_status && !run->interrupted_by && !outcome->failures++) {
		outcome->failed_run = outcome->runs;
		outcome->wait_status = run->wait_status;
	}
	return NULL;
}

/* Instructions repeat closely; cycles and time vary even when the work is the same. */
void work_check_add(struct work_check *check, const struct plan *plan, double least, double most)
{
	const struct event *anchor = plan_measure_of_work(plan);
	check->anchor = anchor ? anchor->name : "task-clock";
	check->tolerance = anchor && text_equal(anchor->meaning, "instructions") ? 0.02 : 0.1;
	if (most > 0)
		check->difference = MAX(check->difference, 2 * (most - least) / (most + least));
}

/* What is not tied to a pass comes from the first run. */
static struct tally_error *run_later_passes(struct conductor *conductor, struct run *first)
{
	const struct experiment *experiment = conductor->stage.experiment;
	const struct plan *plan = experiment->plan;
	double least = first->work, most = first->work;
	for (int pass = 1; (size_t)pass < plan->passes && !must_stop(conductor); pass++) {
		AUTO(arena_free) struct arena scratch = { 0 };
		struct run run;
		TRY(run_hook(conductor, experiment->after));
		TRY(run_pass(conductor, pass, &scratch, &run));
		for (size_t row = 0; row < first->results.rows.count; row++)
			for (size_t i = 0; i < plan->events->events.count; i++)
				if (plan->pass_of[i] == pass)
					first->results.rows.items[row].counts[i] =
						run.results.rows.items[row].counts[i];
		least = MIN(least, run.work);
		most = MAX(most, run.work);
		if (!run.interrupted_by)
			work_check_add(&conductor->outcome->work, plan, least, most);
	}
	return NULL;
}

static struct tally_error *run_round(struct conductor *conductor)
{
	const struct experiment *experiment = conductor->stage.experiment;
	struct outcome *outcome = conductor->outcome;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct run run;
	/* The first turn sees the program's start, so over the rounds every pass should have it. */
	int first = experiment->run_each_pass
			    ? 0
			    : (int)random_below(&conductor->random, experiment->plan->passes);
	TRY(run_pass(conductor, first, conductor->rounds.count ? &scratch : &outcome->arena, &run));
	if (experiment->run_each_pass)
		TRY(run_later_passes(conductor, &run));

	/* A round that failed or was cut short is reported only if there is no other. */
	if (!must_stop(conductor) || !conductor->rounds.count) {
		TRY(rounds_add(&conductor->rounds, &run.results));
		TRY_ALLOC(!experiment->keep_wall_times ||
			  VEC_PUSH(&outcome->arena, &outcome->wall_times,
				   (uint64_t)run.results.usage[USAGE_WALL_TIME].reading.value));
	}
	return run_hook(conductor, experiment->after);
}

static struct tally_error *prepare(struct conductor *conductor)
{
	struct stage *stage = &conductor->stage;
	const struct experiment *experiment = stage->experiment;
	const struct plan *plan = experiment->plan;
	if (experiment->argv[0]) {
		struct tally_error *error =
			child_find_program(&conductor->arena, experiment->argv[0], &stage->program);
		conductor->outcome->not_started = error;
		TRY(error);
		TRY(claims_check_command(experiment->argv));
	}
	if (experiment->before)
		TRY(claims_check_hook(IN_SHELL(experiment->before)));
	if (experiment->after)
		TRY(claims_check_hook(IN_SHELL(experiment->after)));
	VEC_EACH(event, &plan->events->events)
		stage->needs_peak_memory |= event->usage == USAGE_PEAK_MEMORY;
	if (plan->passes > 1 && experiment->run_each_pass) {
		TRY_ALLOC(ARENA_NEW(&conductor->outcome->arena, conductor->outcome->by_kind,
				    plan->passes));
		/* The planner has just closed a hundred trial events, or thousands. */
		if (plan_sees_kernel_work(plan))
			host_sleep(host_now() + host_grace_period());
	}
	if (plan->passes < 2 || experiment->run_each_pass)
		return NULL;
	/* On a whole CPU, what we do is a part of what happens there. */
	return interference_measure(&conductor->arena, plan,
				    experiment->target.kind == TARGET_CPUS ? NULL
									   : stage->supervisor,
				    &stage->interference);
}

struct tally_error *experiment_run(const struct experiment *experiment,
				   const struct supervisor *supervisor, struct outcome *outcome)
{
	*outcome = (struct outcome){ 0 };
	size_t event_count = experiment->plan->events->events.count;
	AUTO(conductor_free)
	struct conductor conductor = {
		.stage = { .experiment = experiment, .supervisor = supervisor },
		.outcome = outcome,
		.rounds = { &outcome->arena, experiment->plan->events },
		.random = host_now(),
	};
	bool repeats = experiment->rounds > 1 ||
		       (experiment->plan->passes > 1 && experiment->run_each_pass);
	replay_start(&conductor.own_input, repeats && experiment->argv[0] && !experiment->input);
	conductor.stage.input = experiment->input ?: &conductor.own_input;
	struct tally_error *error = prepare(&conductor);
	while (!error && conductor.rounds.count < experiment->rounds && !must_stop(&conductor))
		error = run_round(&conductor);

	rounds_finish(&conductor.rounds);
	outcome->results = conductor.rounds.mean;
	outcome->rounds = conductor.rounds.count;
	if (outcome->interrupted_by && experiment->rounds > 1)
		results_demote(&outcome->results, event_count, TALLY_PARTIAL,
			       (struct reason){ .cause = "the runs were interrupted" });
	return error;
}
