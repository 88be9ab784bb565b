/* perftally stat: options in, report out. */
#include "stat.h"

#include <errno.h>
#include <sys/wait.h>

enum {
	OPTION_STRICT = OPTION_LONG_ONLY,
	OPTION_PIN,
	OPTION_NO_PIN,
	OPTION_PASSES,
	OPTION_PLAN,
	OPTION_WAIT_DESCENDANTS,
	OPTION_IGNORE_FAILURE,

	ROUNDS_MAX = 100000000,
};

static const struct option_spec options[] = {
	{ 'e', "event", "EVENTS", "count these, as in cycles:u,{branches,branch-misses}" },
	{ 'r', "repeat", "N", "run N times, and give means with 95% intervals" },
	{ OPTION_PASSES, "passes", NULL, "run once for each set of events that fits: all exact" },
	{ OPTION_PLAN, "plan", NULL, "show the passes, and run nothing" },
	{ OPTION_STRICT, "strict", NULL, "exit with 125 unless every value is exact" },
	{ OPTION_PIN, "pin", NULL, "always take counters from holders that are not pinned" },
	{ OPTION_NO_PIN, "no-pin", NULL, "never do that" },
	{ OPTION_WAIT_DESCENDANTS, "wait-descendants", NULL,
	  "count until all that the command started has ended" },
	{ OPTION_IGNORE_FAILURE, "ignore-failure", NULL, "go on repeating when the command fails" },
	REPORT_OPTIONS,
};

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct stat_job *job = state;
	switch (option->id) {
	case 'e':
		TRY_ALLOC(VEC_PUSH(&job->arena, &job->event_texts, argument));
		break;
	case 'r':
		return option_number(option, argument, 1, ROUNDS_MAX, &job->experiment.rounds);
	case OPTION_PASSES:
		job->experiment.run_each_pass = true;
		break;
	case OPTION_PLAN:
		job->only_plan = true;
		break;
	case OPTION_STRICT:
		job->strict = true;
		break;
	case OPTION_PIN:
	case OPTION_NO_PIN:
		job->pinning = option->id == OPTION_PIN ? PIN_ALWAYS : PIN_NEVER;
		break;
	case OPTION_WAIT_DESCENDANTS:
		job->experiment.wait_for_descendants = true;
		break;
	case OPTION_IGNORE_FAILURE:
		job->experiment.ignore_failure = true;
		break;
	default:
		return delivery_option(&job->delivery, option, argument);
	}
	return NULL;
}

static void stat_job_free(struct stat_job *job)
{
	report_free(&job->report);
	outcome_free(&job->outcome);
	arrangement_free(&job->arrangement);
	survey_free(&job->survey);
	event_list_free(&job->events);
	machine_free(&job->machine);
	delivery_free(&job->delivery);
	arena_free(&job->arena);
}

static struct tally_error *choose_events(struct stat_job *job)
{
	VEC_EACH(text, &job->event_texts)
		TRY(event_list_parse(&job->events, &job->machine, *text));
	if (job->event_texts.count)
		return NULL;
	/* The counters go to the first that fit. */
	TRY(event_list_parse(&job->events, &job->machine,
			     "task-clock,context-switches,cpu-migrations,page-faults,peak-memory,"
			     "cycles,instructions,branches,branch-misses,stalled-cycles-frontend,"
			     "stalled-cycles-backend,wall-time,user-time,system-time"));
	VEC_EACH(event, &job->events.events)
		event->optional = true;
	return NULL;
}

static struct tally_error *make_plan(struct stat_job *job)
{
	TRY(survey_start(&job->survey));
	TRY(survey_events(&job->survey, &job->machine, &job->events, true));
	TRY(derivations_find(&job->arena, &job->events, &job->derivations));
	pair_vec ties = { 0 };
	VEC_EACH(derivation, &job->derivations)
		if (derivation_has_other(derivation))
			TRY_ALLOC(VEC_PUSH(
				&job->arena, &ties,
				(struct event_pair){ derivation->other, derivation->event }));
	job->experiment.plan = &job->arrangement.plan;
	return arrange(&job->arrangement, &job->machine, &job->events, &ties, job->pinning);
}

static bool all_exact(const struct stat_job *job)
{
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		if (job->outcome.counts[i].reading.status != TALLY_EXACT &&
		    !(event->optional && event_is_absent(event)))
			return false;
	}
	return true;
}

static struct tally_error *count(struct stat_job *job, const struct supervisor *supervisor,
				 struct ending *ending)
{
	const struct outcome *outcome = &job->outcome;
	struct tally_error *error = experiment_run(&job->experiment, supervisor, &job->outcome);
	if (error && outcome->not_started)
		ending->status =
			error->system_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
	TRY(error);

	int status = outcome->wait_status;
	status = WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
	ending->signal = outcome->interrupted_by;
	report_field(&job->report, "exit_status",
		     cell_number(ending->signal ? EXIT_SIGNALLED + ending->signal : status, 0));
	stat_report_counts(job);
	stat_note_setup(job);
	stat_note_outcome(job);
	TRY(delivery_send(&job->delivery, &job->report));
	ending->status = status ?: job->strict && !all_exact(job) ? EXIT_OWN_FAILURE : 0;
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(stat_job_free) struct stat_job job = { .experiment.rounds = 1 };
	char **operands;
	TRY(options_parse(&stat_command, argc, argv, take_option, &job, &operands));
	job.experiment.argv = operands;
	if (!*operands && !job.only_plan)
		return usage_error(&stat_command, "no command to count");
	TRY(choose_events(&job));
	TRY(delivery_open(&job.delivery, job.only_plan ? STDOUT_FILENO : STDERR_FILENO));

	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	TRY(supervisor_start(&supervisor));
	TRY(make_plan(&job));
	if (!job.only_plan)
		return count(&job, &supervisor, ending);
	stat_report_plan(&job);
	stat_note_setup(&job);
	return delivery_send(&job.delivery, &job.report);
}

const struct command stat_command = {
	"stat",		  "[--] COMMAND [ARGUMENT]...", "Count events while a command runs",
	OPTIONS(options), .wraps_command = true,	.run = run,
};
