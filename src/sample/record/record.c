#include "sample/record/record.h"

#include <sys/param.h>

#include "binary/perfdata/format.h"
#include "binary/perfdata/notes.h"
#include "count/engine/ends.h"
#include "count/engine/job.h"
#include "host/process/descendants.h"
#include "host/sched.h"
#include "host/storage/claims.h"
#include "host/tasks.h"
#include "sample/record/admission.h"
#include "sample/record/coverage.h"
#include "sample/record/describe.h"
#include "sample/record/existing.h"
#include "sample/record/intake.h"
#include "sample/record/pace.h"
#include "sample/record/sources.h"

/* A recorder that is killed loses no more than this. */
#define BETWEEN_DRAINS (500 * MILLISECOND)

/*
 * No record of an exec or a map wakes us, yet a process must be met alive for its command line, and
 * for files that only it can reach. So we look: ever less often, but often while processes come.
 */
#define BETWEEN_FIRST_LOOKS MILLISECOND
#define BETWEEN_BUSY_LOOKS (4 * MILLISECOND)
#define BETWEEN_QUIET_LOOKS (20 * MILLISECOND)

/* The higher rate lasts until there are enough samples for a profile. */
#define BETWEEN_FIRST_DRAINS (10 * MILLISECOND)
#define LONGEST_START SECOND
#define SAMPLES_OF_START 300

struct session {
	const struct record_request *request;
	const struct supervisor *supervisor;
	struct record_outcome *outcome;
	struct arena arena;
	const char *program; /* NULL without a command */
	struct replay *input;

	struct job job;
	struct ends ends;
	struct sources sources;
	struct taps taps;
	struct preface preface;
	struct writer writer;
	struct hits hits;
	struct intake intake;

	uint64_t started;
	bool time_is_up;
	uint64_t between_looks, turns_seen;
	uint64_t drains;			   /* since TAP_STEADY was switched on */
	uint64_t drains_switched, births_switched; /* as of its last repeat */
};

static void session_free(struct session *session)
{
	job_free(&session->job);
	ends_free(&session->ends);
	intake_free(&session->intake);
	taps_free(&session->taps);
	writer_free(&session->writer);
	hits_free(&session->hits);
	record_sources_free(&session->sources);
	arena_free(&session->arena);
}

static struct tally_error *add_existing(struct session *session)
{
	const struct target *target = &session->request->target;
	bool hidden = false;
	if (session->sources.in_kernel)
		TRY(existing_kernel(&session->writer, &session->hits, &hidden));
	if (hidden)
		TRY(note_warning(session->outcome, "sudo sysctl kernel.kptr_restrict=0",
				 "the kernel's addresses are hidden from this user, so its samples "
				 "will have no names"));
	if (target->kind != TARGET_COMMAND) {
		TRY(existing_tasks(&session->writer, &session->hits, &session->intake.unwinder,
				   target, session->sources.tracker.mmap_data));
	} else {
		/* Sampling starts within the exec, a little before the name changes. */
		pid_t pid = session->job.child.pid;
		char name[16];
		snprintf(name, sizeof(name), "%s", basename(session->program));
		writer_add_change(&session->writer, &(struct change){ CHANGE_NAME, .pid = pid,
								      .tid = pid, .name = name });
	}
	writer_add_mark(&session->writer, RECORD_FINISHED_INIT);
	return NULL;
}

/* All that can fail before the command runs. */
static struct tally_error *prepare(struct session *session)
{
	const struct record_request *request = session->request;
	struct record_outcome *outcome = session->outcome;
	if (request->argv[0]) {
		struct tally_error *error =
			child_find_program(&session->arena, request->argv[0], &session->program);
		outcome->not_started = error;
		TRY(error);
	}
	session->preface.compression = request->compression;
	TRY(writer_open(&session->writer, request->path, &session->preface));
	TRY(claims_check_command(request->argv));
	TRY(record_sources_choose(&session->sources, request, outcome));
	if (session->program) {
		struct launch launch = { session->program, request->argv,
					 .output_is_taken =
						 session->writer.output.fd == STDOUT_FILENO,
					 .environment = request->environment };
		TRY(replay_begin_run(session->input, &launch.input));
		TRY(child_create(&session->job.child, session->supervisor, launch));
	}
	TRY(taps_open(&session->taps, &session->sources, request, session->job.child.pid, outcome));
	TRY(describe_recording(&session->preface, &session->arena, &session->taps));
	hits_start(&session->hits, &session->writer, request);
	session->intake =
		(struct intake){ &session->writer, &session->hits, outcome, &session->taps };
	if (request->target.kind == TARGET_CPUS)
		taps_switch(&session->taps, TAP_TRACKER, true);
	TRY(intake_start(&session->intake));
	return add_existing(session);
}

static struct tally_error *tell_listener(const struct record_request *request, bool starting)
{
	return request->around_sampling ? request->around_sampling(request->listener, starting)
					: NULL;
}

static struct tally_error *start(struct session *session)
{
	const struct target *target = &session->request->target;
	TRY(tell_listener(session->request, true));
	ends_start(&session->ends, session->program ? NULL : target);
	if (target->kind != TARGET_COMMAND)
		taps_switch(&session->taps, TAP_STEADY, true);
	taps_switch(&session->taps, TAP_WHOLE_CPU, true);
	session->started = host_now();
	wall_begin(&session->intake.wall, session->started);
	if (session->program) {
		child_release(&session->job.child);
		int number = child_await_exec(&session->job.child);
		session->outcome->not_started = number;
		if (number)
			return error_system(number, "cannot run '%.200s'", session->program);
	}
	return writer_flush(&session->writer);
}

/*
 * A thread that was being born as TAP_STEADY was switched on has copied the state from before, and
 * passes it on. So while threads are born the switch is repeated, ever less often.
 */
static void repeat_switch(struct session *session)
{
	if (session->taps.first_frequency)
		return;
	session->drains++;
	if (session->intake.births == session->births_switched ||
	    session->drains < 2 * session->drains_switched)
		return;
	taps_switch(&session->taps, TAP_STEADY, true);
	session->births_switched = session->intake.births;
	session->drains_switched = session->drains;
}

/* Gives the time by which to do so again. */
static struct tally_error *drain(struct session *session, uint64_t *next)
{
	struct taps *taps = &session->taps;
	TRY(intake_drain(&session->intake));
	uint64_t now = host_now();
	repeat_switch(session);
	bool at_start = taps->first_frequency;
	if (at_start &&
	    (session->outcome->samples >= SAMPLES_OF_START * session->outcome->events.count ||
	     now - session->started >= LONGEST_START))
		taps_slow_down(taps);
	*next = now + (session->request->sampling.wall	 ? WALL_TICK
		       : at_start || session->drains < 2 ? BETWEEN_FIRST_DRAINS
							 : BETWEEN_DRAINS);
	return NULL;
}

static uint64_t plan_look(struct session *session)
{
	bool busy = session->hits.turns != session->turns_seen;
	session->turns_seen = session->hits.turns;
	session->between_looks = MIN(MAX(session->between_looks * 3 / 2, BETWEEN_FIRST_LOOKS),
				     busy ? BETWEEN_BUSY_LOOKS : BETWEEN_QUIET_LOOKS);
	return host_now() + MIN(session->between_looks, intake_patience(&session->intake));
}

static struct tally_error *watch(struct session *session)
{
	struct job *job = &session->job;
	struct ends *ends = &session->ends;
	uint64_t duration = session->request->duration,
		 stop_at = duration ? session->started + duration : NEVER,
		 drain_at = session->started + BETWEEN_FIRST_DRAINS, look_at = plan_look(session);
	enum {
		INPUT,
		ENDS,
		RINGS,
		WATCHED
	};
	for (;;) {
		struct pollfd fds[WATCHED] = {
			[INPUT] = replay_wanted(session->input),
			[ENDS] = { ends->fd, POLLIN },
			[RINGS] = { backlog_bell(&session->intake.backlog), POLLIN },
		};
		struct wakeup wakeup = host_wait(
			session->supervisor,
			MIN(MIN(stop_at, drain_at), MIN(look_at, ends->next_look)), fds, WATCHED);
		if (wakeup.interrupt.signal)
			job_pass_on(job, wakeup.interrupt);
		if (session->program ? wakeup.child_ended && child_collect(&job->child)
				     : job->interrupted_by)
			return NULL;
		uint64_t now = host_now();
		session->time_is_up = now >= stop_at;
		if (session->time_is_up ||
		    ((fds[ENDS].revents || now >= ends->next_look) && ends_check(ends)))
			return misread_check(&ends->misread, NULL);
		if (fds[INPUT].revents)
			TRY(replay_feed(session->input));
		if (fds[RINGS].revents || now >= drain_at)
			TRY(drain(session, &drain_at));
		else if (now >= look_at)
			TRY(intake_take(&session->intake));
		else
			continue;
		look_at = plan_look(session);
	}
}

static struct tally_error *close_file(struct session *session)
{
	struct record_outcome *outcome = session->outcome;
	const struct intake *intake = &session->intake;
	TRY(wall_end(&session->intake.wall));
	uint64_t lost = taps_stop(&session->taps);
	outcome->wall_time = host_now() - session->started;
	TRY(tell_listener(session->request, false));
	coverage_assess(&session->taps, outcome);
	backlog_stop(&session->intake.backlog);
	TRY(intake_drain(&session->intake));
	sheds_judge(&session->intake.sheds);
	/*
	 * A ring tells of a loss only with the next record that fits. Some kernels also count as
	 * lost the periods that a late clock skips, which others drop without a word.
	 */
	bool lost_at_end = lost > outcome->lost && intake->backlog.was_full;
	if (lost_at_end) {
		writer_add_change(&session->writer,
				  &(struct change){ CHANGE_LOST, .time = intake->last_time,
						    .lost = lost - outcome->lost });
		outcome->lost = lost;
	}
	TRY(wall_finish(&session->intake.wall, lost_at_end, outcome));
	outcome->skipped = lost - MIN(lost, outcome->lost);
	/* Its records would look the same with that of a mapping lost. */
	if (intake->sheds.found && !outcome->lost) {
		outcome->partial = true;
		writer_add_change(&session->writer, &(struct change){ CHANGE_SHED });
		TRY(note_warning(outcome, SHED_REMEDY, SHED_CAUSE));
	}
	TRY(intake_conclude(intake));
	TRY(hits_conclude(&session->hits, &session->preface));
	uint64_t times[] = { intake->first_time, intake->last_time };
	TRY(describe_feature(&session->preface, &session->arena, FEATURE_SAMPLE_TIME, times,
			     sizeof(times)));
	session->preface.ended = host_date();
	TRY(writer_finish(&session->writer));
	outcome->bytes = session->writer.size;
	return NULL;
}

static bool left_processes(const struct session *session)
{
	const struct target *target = &session->request->target;
	if (session->time_is_up || session->job.interrupted_by || target->no_inherit)
		return false;
	if (target->kind == TARGET_COMMAND)
		return descendants_remain(session->supervisor);
	return target->kind == TARGET_TASKS && !session->program &&
	       taps_have_living(&session->taps);
}

static struct tally_error *note_ending(struct session *session)
{
	const struct record_request *request = session->request;
	struct record_outcome *outcome = session->outcome;
	bool follows_command = request->target.kind == TARGET_COMMAND;
	size_t before = outcome->warnings.count;
	/* Where nothing else was to end the recording, an interrupt is its proper end. */
	if (session->job.interrupted_by && (session->program || request->duration))
		TRY(note_warning(outcome, NULL, "the run was interrupted by SIG%s",
				 sigabbrev_np(session->job.interrupted_by)));
	else if ((outcome->left_running = left_processes(session)))
		TRY(note_warning(outcome,
				 request->offers_only_rate
					 ? "have the command wait for them"
					 : "have the command wait for them, or record with -a",
				 "%s left processes running, and what they do from now on "
				 "is not sampled",
				 follows_command ? "the command" : "the target"));
	outcome->partial |= outcome->warnings.count > before;
	return NULL;
}

static struct tally_error *tell_what_is_left(struct writer *writer, struct tally_error *error)
{
	struct output *output = &writer->output;
	if (!writer->size || writer->streams) {
		output_discard_partial(output);
		return error;
	}
	if (output->grows_elsewhere)
		return error_advise(error,
				    "%s is still the earlier recording; its folder takes no new "
				    "files, so the new one was in TMPDIR",
				    output->name);
	if (!*output->partial)
		return error_advise(error, "%s can be read up to its last whole record",
				    output->name);
	return error_advise(error,
			    "%s is still the earlier recording; %s, beside it, can be read up to "
			    "its last whole record",
			    output->name, output->partial);
}

struct tally_error *record_run(const struct record_request *request,
			       const struct supervisor *supervisor, struct record_outcome *outcome)
{
	struct replay plain_input;
	replay_start(&plain_input, false);
	AUTO(session_free)
	struct session session = { request, supervisor, outcome,
				   .input = request->input ?: &plain_input };
	*outcome = (struct record_outcome){ 0 };
	TRY(prepare(&session));
	struct tally_error *error =
		start(&session) ?: watch(&session) ?: note_ending(&session) ?: close_file(&session);
	outcome->wait_status = session.job.child.wait_status;
	if (error || session.time_is_up || session.job.interrupted_by)
		job_end(&session.job);
	outcome->usage = session.job.child.usage;
	outcome->ignored_child_signal = session.job.child.ignored_child_signal;
	outcome->interrupted_by = session.job.interrupted_by;
	struct tally_error *unsaid = pace_restore_limit(&session.sources, outcome);
	if (error)
		return error_first(tell_what_is_left(&session.writer, error), unsaid);
	TRY(unsaid);
	if (session.program)
		TRY(replay_end_run(session.input));
	if (!request->keeps_no_binaries)
		TRY(hits_keep(&session.hits, outcome));
	return note_shortfalls(outcome, request);
}

struct tally_error *record_check(const struct record_request *request)
{
	AUTO(record_outcome_free) struct record_outcome outcome = { 0 };
	AUTO(record_sources_free) struct sources sources = { 0 };
	TRY(record_sources_choose(&sources, request, &outcome));
	/* That has tried only the events of PMUs. */
	VEC_EACH(source, &sources.all) {
		int number = source->pmu ? 0 : admit_attr(source->attr);
		if (number)
			return error_system(number, "cannot sample %s", source->name);
	}
	return NULL;
}
