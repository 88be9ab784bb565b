#include "engine/experiment.h"

#include <float.h>
#include <sys/param.h>

#include "engine/interference.h"
#include "engine/rounds.h"
#include "engine/run.h"
#include "host/sched.h"
#include "stats/random.h"

struct conductor {
	struct arena arena;
	struct stage stage;
	struct outcome *outcome;
	size_t event_count;
	struct result *round;	/* each event, then the usage fields */
	struct rounds *figures; /* the same */
	struct run run;
	uint64_t random;
};

static void conductor_free(struct conductor *conductor)
{
	replay_free(&conductor->stage.input);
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

static struct tally_error *run_once(struct conductor *conductor, int pass)
{
	struct outcome *outcome = conductor->outcome;
	struct run *run = &conductor->run;
	TRY(run_command(&conductor->stage, pass, run));
	outcome->not_started = run->exec_error;
	if (run->exec_error)
		return error_system(run->exec_error, "cannot run '%.200s'",
				    conductor->stage.program);
	outcome->runs++;
	outcome->turns = run->turns;
	outcome->interrupted_by = run->interrupted_by;
	outcome->left_processes |= run->left_processes;
	if (run->wait_status && !run->interrupted_by && !outcome->failures++) {
		outcome->failed_run = outcome->runs;
		outcome->wait_status = run->wait_status;
	}
	return NULL;
}

/* Instructions repeat closely; cycles and time vary even when the work is the same. */
static void check_work(struct conductor *conductor, double least, double most)
{
	const struct event *anchor = conductor->stage.experiment->plan->anchor;
	struct work_check *check = &conductor->outcome->work;
	check->anchor = anchor ? anchor->name : "task-clock";
	check->tolerance = anchor && text_equal(anchor->meaning, "instructions") ? 0.02 : 0.1;
	if (most > 0)
		check->difference = MAX(check->difference, 2 * (most - least) / (most + least));
}

/* What is not tied to a pass comes from the first run. */
static struct tally_error *run_round(struct conductor *conductor)
{
	const struct experiment *experiment = conductor->stage.experiment;
	const struct plan *plan = experiment->plan;
	const struct run *run = &conductor->run;
	/* The first turn sees the program's start, so over the rounds every pass should have it. */
	int first =
		experiment->run_each_pass ? 0 : (int)random_below(&conductor->random, plan->passes);
	TRY(run_once(conductor, first));
	memcpy(conductor->round, run->counts, conductor->event_count * sizeof(*run->counts));
	memcpy(conductor->round + conductor->event_count, run->usage, sizeof(run->usage));

	double least = run->work, most = run->work;
	for (int pass = 1;
	     experiment->run_each_pass && (size_t)pass < plan->passes && !must_stop(conductor);
	     pass++) {
		TRY(run_once(conductor, pass));
		for (size_t i = 0; i < conductor->event_count; i++)
			if (plan->pass_of[i] == pass)
				conductor->round[i] = run->counts[i];
		least = MIN(least, run->work);
		most = MAX(most, run->work);
		if (!run->interrupted_by)
			check_work(conductor, least, most);
	}
	return NULL;
}

static struct tally_error *run_rounds(struct conductor *conductor)
{
	struct outcome *outcome = conductor->outcome;
	size_t figures = conductor->event_count + USAGE_KEPT;
	while (outcome->rounds < conductor->stage.experiment->rounds && !must_stop(conductor)) {
		TRY(run_round(conductor));
		/* A round that failed or was cut short is reported only if there is no other. */
		if (must_stop(conductor) && outcome->rounds)
			break;
		for (size_t i = 0; i < figures; i++)
			rounds_add(&conductor->figures[i], &conductor->round[i]);
		outcome->rounds++;
	}

	TRY_ALLOC(ARENA_NEW(&outcome->arena, outcome->counts, conductor->event_count));
	for (size_t i = 0; i < figures; i++) {
		struct result *mean = i < conductor->event_count
					      ? &outcome->counts[i]
					      : &outcome->usage[i - conductor->event_count];
		*mean = rounds_mean(&conductor->figures[i]);
		if (outcome->interrupted_by)
			reading_demote(&mean->reading, TALLY_PARTIAL,
				       (struct reason){ .cause = "the runs were interrupted" });
	}
	return NULL;
}

struct tally_error *experiment_run(const struct experiment *experiment,
				   const struct supervisor *supervisor, struct outcome *outcome)
{
	*outcome = (struct outcome){ 0 };
	const struct plan *plan = experiment->plan;
	AUTO(conductor_free)
	struct conductor conductor = {
		.stage = { .experiment = experiment, .supervisor = supervisor },
		.outcome = outcome,
		.event_count = plan->events->events.count,
		.random = host_now(),
	};
	struct stage *stage = &conductor.stage;
	struct arena *arena = &conductor.arena;
	struct tally_error *error = child_find_program(arena, experiment->argv[0], &stage->program);
	outcome->not_started = error;
	TRY(error);
	stage->program_is_privileged = child_program_is_privileged(stage->program);

	VEC_EACH(event, &plan->events->events)
		stage->needs_peak_memory |= event->usage == USAGE_PEAK_MEMORY;

	size_t figures = conductor.event_count + USAGE_KEPT;
	TRY_ALLOC(ARENA_NEW(arena, conductor.round, figures) &&
		  ARENA_NEW(arena, conductor.figures, figures) &&
		  ARENA_NEW(arena, conductor.run.counts, conductor.event_count));
	bool several_passes = plan->passes > 1;
	replay_start(&stage->input,
		     experiment->rounds > 1 || (several_passes && experiment->run_each_pass));
	if (several_passes && !experiment->run_each_pass)
		TRY(interference_measure(arena, plan, supervisor, &stage->interference));
	return run_rounds(&conductor);
}
