/* Counts an iteration of a kernel as the difference between a longer run and a shorter. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/stats/spread.h"
#include "cli/kernel/kernel.h"
#include "count/counters/arrange.h"
#include "count/counters/survey.h"
#include "count/engine/job.h"
#include "count/engine/simulation.h"
#include "host/sched.h"
#include "host/storage/storage.h"

enum {
	MOST_SAID = 16384,
	SHORTER_BY = 8,
	SIMULATED_INSTRUCTIONS = 4000000,
	SIMULATED_ITERATIONS = 10000, /* where the instructions are not known */
};

#define MOST_ITERATIONS 1e11L

struct measurement {
	struct microbench *microbench;
	const struct loop_program *loop;
	struct yield *yield;
	struct survey survey;
	struct arrangement arrangement;
	struct simulation simulation;
};

static void measurement_free(struct measurement *measurement)
{
	simulation_free(&measurement->simulation);
	arrangement_free(&measurement->arrangement);
	survey_free(&measurement->survey);
}

struct tally_error *microbench_begin(struct microbench *microbench)
{
	if (!host_allowed_cpus(&microbench->allowed) || !host_move_to(microbench->cpu))
		return error_advise(error_system(errno, "cannot run on CPU %d", microbench->cpu),
				    "choose another with --cpu");
	return supervisor_start(&microbench->supervisor);
}

void microbench_free(struct microbench *microbench)
{
	scratch_folder_free(&microbench->folder);
	supervisor_free(&microbench->supervisor);
	if (cpus_count(&microbench->allowed))
		host_confine(&microbench->allowed);
	arena_free(&microbench->arena);
}

void yield_free(struct yield *yield)
{
	event_list_free(&yield->events);
	arena_free(&yield->arena);
}

struct tally_error *microbench_run(struct microbench *microbench, char *const *argv,
				   const struct experiment *experiment, struct outcome *outcome,
				   const char **said)
{
	AUTO_CLOSE int file = host_scratch_file(), out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0),
		       errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (file < 0 || out < 0 || errors < 0)
		return host_scratch_advise(error_system(errno, "cannot make a file in TMPDIR"),
					   NULL);
	AUTO(job_free) struct job job = { 0 };
	dup2(file, STDOUT_FILENO);
	dup2(file, STDERR_FILENO);
	struct tally_error *error =
		experiment
			? experiment_run(experiment, &microbench->supervisor, outcome)
			: job_run(&job, &microbench->supervisor, argv, -1, &outcome->wait_status);
	dup2(out, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	microbench->ending->signal = outcome->interrupted_by ?: job.interrupted_by;
	TRY(error);
	if (microbench->ending->signal)
		return error_new(TALLY_ERROR_SYSTEM, "interrupted");

	char text[MOST_SAID];
	ssize_t length = outcome->wait_status ? pread(file, text, sizeof(text), 0) : 0;
	while (length > 0 && text[length - 1] == '\n')
		length--;
	TRY_ALLOC(*said = arena_copy_n(&microbench->arena, text, length > 0 ? (size_t)length : 0));
	return NULL;
}

static const char *explain_signal(int signal, bool simulated)
{
	switch (signal) {
	case SIGILL:
		return simulated
			       ? "Valgrind lacks one of its instructions, as all of AVX-512 and SVE"
			       : "this CPU lacks one of its instructions, or keeps it from "
				 "programs; "
				 "/proc/cpuinfo lists the extensions";
	case SIGSEGV:
	case SIGBUS:
		return "keep addresses aligned, and within 1 MiB of where base registers start; a "
		       "privileged instruction does this too";
	case SIGFPE:
		return "a divisor became 0, or a quotient too large: set the operands in the loop";
	default:
		return NULL;
	}
}

static struct tally_error *explain_ending(const struct measurement *measurement, int status,
					  const char *said)
{
	AUTO(report_free) struct report scratch = { 0 };
	const char *name = measurement->loop->name, *remedy = NULL;
	measurement->microbench->ending->status = exit_status_of(status);
	if (!WIFSIGNALED(status) && text_after(said, "the kernel left"))
		return error_advise(error_new(TALLY_ERROR_INVALID, "%.200s", said),
				    "set what the branch tests, with --init-regs or -p");
	if (WIFSIGNALED(status))
		remedy = explain_signal(WTERMSIG(status), measurement->microbench->simulates);
	struct tally_error *error =
		error_new(TALLY_ERROR_SYSTEM, "%.200s %s%s%.400s", name,
			  describe_failure(&scratch, status), *said ? ": " : "", said);
	return remedy ? error_advise(error, "%s", remedy) : error;
}

static struct tally_error *command_for(const struct loop_program *loop, uint64_t iterations,
				       struct arena *arena, char *const **argv)
{
	string_vec words = { 0 };
	VEC_EACH(word, &loop->command)
		TRY_ALLOC(VEC_PUSH(arena, &words, *word));
	/* Of one length, so that every run starts alike. */
	const char *count =
			   arena_printf(arena, "%0*" PRIu64, loop->is_foreign ? 1 : 12, iterations),
		   *bytes = arena_printf(arena, "%" PRIu64, loop->memory);
	TRY_ALLOC(count && bytes && VEC_PUSH(arena, &words, count) &&
		  VEC_PUSH(arena, &words, loop->memory ? bytes : NULL) &&
		  VEC_PUSH(arena, &words, NULL));
	*argv = (char *const *)words.items;
	return NULL;
}

static struct tally_error *keep_reason(struct yield *yield, struct reason *why)
{
	TRY_ALLOC(!why->cause || (why->cause = arena_copy(&yield->arena, why->cause)));
	TRY_ALLOC(!why->remedy || (why->remedy = arena_copy(&yield->arena, why->remedy)));
	return NULL;
}

/* @readings gets one for each event, and then the CPU time. */
static struct tally_error *count_run(struct measurement *measurement, uint64_t iterations,
				     struct reading *readings)
{
	struct microbench *microbench = measurement->microbench;
	const struct event_list *events = &measurement->yield->events;
	size_t count = events->events.count;
	AUTO(outcome_free) struct outcome outcome = { 0 };
	struct experiment experiment = { .plan = &measurement->arrangement.plan,
					 .machine = microbench->machine,
					 .rounds = 1,
					 .run_each_pass = true };
	const char *said;
	TRY(command_for(measurement->loop, iterations, &microbench->arena, &experiment.argv));
	if (microbench->simulates)
		TRY(simulation_wrap(&measurement->simulation, experiment.argv, &experiment.argv));
	TRY(microbench_run(microbench, NULL, &experiment, &outcome, &said));
	if (outcome.wait_status)
		return explain_ending(measurement, outcome.wait_status, said);
	if (microbench->simulates) {
		simulation_take(&measurement->simulation, events, 0, readings);
		readings[count] = reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
		return NULL;
	}
	const struct row *row = outcome.results.rows.items;
	for (size_t i = 0; i <= count; i++) {
		readings[i] = i < count ? row->counts[i].reading : row->cpu_time.reading;
		TRY(keep_reason(measurement->yield, &readings[i].reason));
	}
	return NULL;
}

/* The least length from 2 at which the innermost loop has @wanted iterations, or a little more. */
static uint64_t length_for(const struct reckoning *reckoning, long double wanted)
{
	uint64_t length = 2;
	while (reckoning_between(reckoning, 0, length).iterations < wanted)
		length += length / 8 + 1;
	return length;
}

/* Lengthens the run until it takes long enough, beside its start, for that to drop out. */
static struct tally_error *choose_length(struct measurement *measurement, struct reading *readings)
{
	const struct reckoning *reckoning = &measurement->loop->reckoning;
	struct yield *yield = measurement->yield;
	if (measurement->microbench->simulates) {
		yield->longer = length_for(
			reckoning, reckoning->instructions ? (long double)SIMULATED_INSTRUCTIONS /
								     reckoning->instructions
							   : SIMULATED_ITERATIONS);
		return NULL;
	}
	const struct reading *time = &readings[yield->events.events.count];
	TRY(count_run(measurement, 1, readings));
	long double start = time->value, goal = MAX(measurement->microbench->duration, start),
		    spent = 0;
	for (long double done = 1; spent < goal;) {
		if (done > MOST_ITERATIONS)
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "%.200s takes no longer for more iterations",
						      measurement->loop->name),
					    "a kernel takes their number as its first argument");
		yield->longer = length_for(reckoning,
					   done * (spent > goal / 16 ? 1.2L * goal / spent : 16));
		TRY(count_run(measurement, yield->longer, readings));
		done = reckoning_between(reckoning, 0, yield->longer).iterations;
		spent = time->value - start;
	}
	return NULL;
}

static struct tally_error *prepare(struct measurement *measurement)
{
	static const struct event_list none;
	struct microbench *microbench = measurement->microbench;
	struct event_list *events = &measurement->yield->events;
	if (microbench->simulates)
		return simulation_start(&measurement->simulation, events)
			       ?: plan_build(&measurement->arrangement.plan, &none,
					     &(struct plan_layout){ 0 });
	TRY(survey_start(&measurement->survey));
	TRY(survey_events(&measurement->survey, microbench->machine, events, true));
	return arrange(&measurement->arrangement, microbench->machine, events,
		       (struct arrange_options){ 0 });
}

static const struct reason lost_in_start = {
	"the runs differ too little, beside how much the program's start varies",
	"give more --iterations, if this is what you want to know",
};

/* No iteration counts less than nothing. A start's time varies by much of its own size. */
static bool is_lost_in_start(const struct reading *few, const struct reading *many, bool is_time)
{
	return many->value < (is_time ? 1.5L : 1) * few->value;
}

static struct tally_error *count_rounds(struct measurement *measurement, struct reading *few,
					struct reading *many)
{
	struct yield *yield = measurement->yield;
	size_t count = yield->events.events.count + 1;
	struct spread *spreads;
	TRY_ALLOC(ARENA_NEW(&yield->arena, spreads, count));
	uint64_t rounds = measurement->microbench->simulates ? 1 : measurement->microbench->rounds;
	for (uint64_t round = 0; round < rounds; round++) {
		TRY(count_run(measurement, yield->shorter, few));
		TRY(count_run(measurement, yield->longer, many));
		for (size_t i = 0; i < count; i++) {
			struct reading both = reading_combine(&few[i], &many[i]);
			yield->counts[i] = round ? reading_combine(&yield->counts[i], &both) : both;
			/* The difference of two lower bounds is no bound. */
			if (both.status == TALLY_PARTIAL)
				reading_demote(&yield->counts[i], TALLY_NOT_COUNTED, both.reason);
			if (is_lost_in_start(&few[i], &many[i], i == count - 1))
				reading_demote(&yield->counts[i], TALLY_ESTIMATED, lost_in_start);
			spread_add(&spreads[i],
				   (many[i].value - few[i].value) / yield->computed.iterations);
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct reading *reading = &yield->counts[i];
		double margin = rounds > 1 ? spread_margin(&spreads[i]) : 0;
		reading->value = spreads[i].mean;
		reading->has_interval = rounds > 1 && reading_has_value(reading);
		reading->low = (double)reading->value - margin;
		reading->high = (double)reading->value + margin;
	}
	yield->time = yield->counts[count - 1];
	return NULL;
}

/* Gives each event its absence, and says whether any has none. */
static struct tally_error *take_absences(struct yield *yield, bool *any_left)
{
	*any_left = false;
	for (size_t i = 0; i < yield->events.events.count; i++) {
		const struct event *event = &yield->events.events.items[i];
		*any_left |= !event_is_absent(event);
		yield->counts[i] = reading_missing(event->absence, event->why_absent);
		TRY(keep_reason(yield, &yield->counts[i].reason));
	}
	return NULL;
}

struct tally_error *microbench_measure(struct microbench *microbench,
				       const struct loop_program *loop, bool needs_events,
				       struct yield *yield)
{
	AUTO(measurement_free) struct measurement measurement = { microbench, loop, yield };
	size_t count = yield->events.events.count + 1;
	struct reading *few, *many;
	bool any_left;
	TRY_ALLOC(ARENA_NEW(&yield->arena, yield->counts, count) &&
		  ARENA_NEW(&yield->arena, few, count) && ARENA_NEW(&yield->arena, many, count));
	TRY(prepare(&measurement));
	TRY(take_absences(yield, &any_left));
	yield->computed = reckoning_between(&loop->reckoning, 1, 2);
	if (needs_events && !any_left)
		return NULL;
	yield->longer = microbench->iterations;
	if (!yield->longer)
		TRY(choose_length(&measurement, few));
	yield->shorter = MAX(yield->longer / SHORTER_BY, 1);
	yield->computed = reckoning_between(&loop->reckoning, yield->shorter, yield->longer);
	return count_rounds(&measurement, few, many);
}
