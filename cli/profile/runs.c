/* Plans a profile's steps, and carries them out until the command fails or the user stops it. */
#include <sys/utsname.h>
#include <time.h>

#include "cli/common/delivery.h"
#include "cli/profile/profile.h"
#include "host/files.h"
#include "host/machine/cpu.h"
#include "host/process/child.h"
#include "report/escape.h"
#include "report/render.h"

void profile_job_free(struct profile_job *job)
{
	streams_free(&job->streams);
	replay_free(&job->input);
	supervisor_free(&job->supervisor);
	folder_close(&job->folder);
	arena_free(&job->arena);
}

struct tally_error *profile_refusal(struct reason why)
{
	struct tally_error *error = error_new(TALLY_ERROR_UNSUPPORTED, "%s", why.cause);
	return why.remedy ? error_advise(error, "%s", why.remedy) : error;
}

struct tally_error *profile_path(struct profile_job *job, const char *name, const char **path)
{
	TRY_ALLOC(name && (*path = folder_file(&job->arena, job->path, name)));
	return NULL;
}

struct tally_error *profile_save(struct profile_job *job, const char *name,
				 const struct report *report, enum format format)
{
	AUTO(delivery_free) struct delivery delivery = { .format = format };
	TRY(profile_path(job, name, &delivery.path));
	return delivery_open(&delivery, STDOUT_FILENO) ?: delivery_send(&delivery, report);
}

struct tally_error *profile_call(struct profile_job *job, const struct command *command,
				 const char *name, const char *const *words)
{
	string_vec argv = { 0 };
	struct ending ending = { 0 };
	const char *path;
	TRY(profile_path(job, name, &path));
	for (const char *const *word = WORDS(command->name, "-o", path); *word; word++)
		TRY_ALLOC(VEC_PUSH(&job->arena, &argv, *word));
	do
		TRY_ALLOC(VEC_PUSH(&job->arena, &argv, *words));
	while (*words++);
	return command->run((int)argv.count - 1, (char **)argv.items, &ending);
}

static void clear_progress(struct profile_job *job)
{
	if (job->progress_shown)
		fputs("\r\033[K", stderr);
	job->progress_shown = false;
}

/* The first total is that of "some", in microseconds. Not every kernel has the file. */
static void add_up_pressure(struct manifest *manifest, bool starting)
{
	char text[256];
	const char *total = host_read(NULL, text, sizeof(text), "/proc/pressure/cpu")
				    ? strstr(text, "total=")
				    : NULL;
	uint64_t now = total ? 1000 * strtoull(total + strlen("total="), NULL, 10) : 0;
	manifest->cpu_pressure += starting ? -now : now;
	manifest->has_pressure = now && !starting;
}

void profile_around_run(struct profile_job *job, bool starting)
{
	if (step_is_pending(job, STEP_COUNTS))
		add_up_pressure(&job->manifest, starting);
	bool shown = starting && (!job->manifest.runs || job->show_output);
	if (starting) {
		const struct profile_step *step = &profile_steps[job->current];
		job->manifest.runs++;
		job->records[job->current].runs++;
		streams_route(&job->streams,
			      job->output_is_taken ? STREAMS_TO_ERROR : STREAMS_AS_GIVEN);
		clear_progress(job);
		job->progress_shown = !job->quiet && !shown && isatty(STDERR_FILENO) &&
				      !text_equal(getenv("TERM"), "dumb");
		if (!job->quiet)
			fprintf(stderr, "[%zu/%zu] %s: %s%s", job->manifest.runs, job->most_runs,
				step->name, step->summary, job->progress_shown ? "" : "\n");
	}
	if (!shown)
		streams_route(&job->streams, STREAMS_HIDDEN);
}

/* An earlier profile goes only when there is something to take its place. */
static struct tally_error *take_folder(struct profile_job *job, const char *file)
{
	if (job->yielded)
		return NULL;
	return folder_clear(&job->folder, file) ?: manifest_write(&job->manifest, job->path);
}

static void take_interrupt(struct profile_job *job, int signal)
{
	if (!signal)
		return;
	job->ending = (struct ending){ EXIT_SIGNALLED + signal, signal };
	job->manifest.interrupted = true;
}

struct tally_error *profile_take_results(struct profile_job *job, const char *file, int wait_status,
					 int interrupted_by)
{
	take_interrupt(job, interrupted_by);
	if (wait_status && !interrupted_by && !job->failure) {
		AUTO(report_free) struct report words = { 0 };
		job->ending.status = job->manifest.exit_status = exit_status_of(wait_status);
		TRY_ALLOC(job->failure = arena_printf(&job->arena, "the command %s",
						      describe_failure(&words, wait_status)));
	}
	TRY(take_folder(job, file));
	job->yielded |= STEP_BIT(job->current);
	return NULL;
}

static void settle(struct profile_job *job, enum step_state state, const char *reason,
		   const char *remedy)
{
	struct step_record *record = &job->records[job->current];
	job->pending &= ~STEP_BIT(job->current);
	record->state = state;
	record->reason = reason;
	record->remedy = remedy;
}

static void pass_over(struct profile_job *job, const char *reason)
{
	settle(job, STEP_SKIPPED, reason, NULL);
	job->records[job->current].needless = true;
}

static void give_up(struct profile_job *job, enum step_state state, struct tally_error *error)
{
	settle(job, state, arena_copy(&job->arena, error->cause),
	       error->remedy ? arena_copy(&job->arena, error->remedy) : NULL);
	tally_error_free(error);
}

static struct tally_error *describe(struct profile_job *job)
{
	struct manifest *manifest = &job->manifest;
	AUTO(machine_free) struct machine machine = { 0 };
	struct utsname system;
	struct tm parts;
	char started[32];
	uname(&system);
	strftime(started, sizeof(started), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &parts));
	struct cpu_model model = cpu_model_read(&machine.misread);
	TRY_ALLOC((manifest->started = arena_copy(&job->arena, started)) &&
		  (manifest->host = arena_copy(&job->arena, system.nodename)) &&
		  (manifest->kernel = arena_copy(&job->arena, system.release)) &&
		  (manifest->cpu =
			   arena_copy(&job->arena, *model.name ? model.name : system.machine)));
	manifest->cpus = cpus_count(machine_online(&machine));
	TRY(machine_check(&machine, NULL));
	for (char **word = job->argv; *word; word++)
		TRY_ALLOC(VEC_PUSH(&job->arena, &manifest->command, *word));
	/* This is what the manifest goes on saying if perftally is killed. */
	for (size_t id = 0; id < STEP_COUNT; id++)
		TRY_ALLOC(VEC_PUSH(&job->arena, &manifest->steps,
				   (struct step_record){ profile_steps[id].name, STEP_SKIPPED,
							 "the profile did not get this far" }));
	job->records = manifest->steps.items;
	return NULL;
}

/* Skips the current step if it needs one that is not among @available. */
static bool lacks_a_need(struct profile_job *job, unsigned available)
{
	unsigned lacking = profile_steps[job->current].needs & ~available;
	if (!lacking)
		return false;
	const struct step_record *need = &job->records[__builtin_ctz(lacking)];
	const char *reason = need->reason;
	if (job->left_out & lacking)
		reason = arena_printf(&job->arena, "it needs the step %s, which was left out",
				      profile_steps[__builtin_ctz(job->left_out & lacking)].name);
	settle(job, STEP_SKIPPED, reason, need->remedy);
	job->records[job->current].needless = need->needless || job->left_out & lacking;
	return true;
}

/* Sampling gives the most, and counts come with it. Otherwise the first step has the run. */
static void keep_one_run(struct profile_job *job)
{
	bool sampled = step_is_pending(job, STEP_SAMPLES), taken = sampled;
	for (job->current = 0; job->current < STEP_COUNT; job->current++) {
		if (!step_is_pending(job, job->current) || !profile_steps[job->current].runs ||
		    (sampled && job->current <= STEP_SAMPLES))
			continue;
		if (taken)
			pass_over(job, "it takes a run of its own, and --once allows one");
		taken = true;
	}
}

static void plan(struct profile_job *job)
{
	job->pending = job->named ?: STEP_BIT(STEP_COUNT) - 1;
	for (size_t id = 0; id < STEP_COUNT; id++)
		job->pending |= job->named & STEP_BIT(id) ? profile_steps[id].needs : 0;
	job->pending &= ~job->left_out;
	for (job->current = 0; job->current < STEP_COUNT; job->current++) {
		const struct profile_step *step = &profile_steps[job->current];
		struct tally_error *error;
		if (!step_is_pending(job, job->current))
			pass_over(job, "it was not asked for");
		else if (!lacks_a_need(job, job->pending) && step->check &&
			 (error = step->check(job)))
			give_up(job, STEP_SKIPPED, error);
	}
	if (job->once)
		keep_one_run(job);
	for (job->current = 0; job->current < STEP_COUNT; job->current++)
		if (step_is_pending(job, job->current) && !lacks_a_need(job, job->pending))
			job->most_runs += job->current == STEP_COUNTS
						  ? job->repeats
						  : profile_steps[job->current].runs;
	if (job->once && job->most_runs)
		job->most_runs = 1;
}

static struct tally_error *nothing_to_do(const struct profile_job *job)
{
	VEC_EACH(record, &job->manifest.steps) {
		if (record->needless)
			continue;
		return error_reword(
			profile_refusal((struct reason){ record->reason, record->remedy }),
			"no step could be done; %s: %s", record->name, record->reason);
	}
	return usage_error(&profile_command, "no step is left to do");
}

static struct tally_error *announce(struct profile_job *job)
{
	string_vec impossible = { 0 };
	for (size_t id = 0; id < STEP_COUNT; id++)
		if (!step_is_pending(job, id) && !job->records[id].needless)
			TRY_ALLOC(VEC_PUSH(&job->arena, &impossible, profile_steps[id].name));
	fputs("Profiling ", stderr);
	escape_write(text_shorten(&job->arena, job->argv[0], 60) ?: "", ESCAPE_TERMINAL, stderr);
	fprintf(stderr, " in %s%zu run%s.", job->most_runs > 1 ? "at most " : "", job->most_runs,
		plural(job->most_runs));
	if (job->most_runs > 1 && !job->show_output)
		fputs(" Only the first one's output is shown.", stderr);
	if (impossible.count)
		fprintf(stderr, "\nNot possible here: %s.",
			text_list(&job->arena, &impossible, STEP_COUNT) ?: "some steps");
	fputc('\n', stderr);
	return NULL;
}

/* Says so in the current step's record if no more runs are to be made. */
static bool has_stopped(struct profile_job *job, enum step_state state)
{
	if (job->ending.signal)
		settle(job, state, "the profile was interrupted", NULL);
	else if (job->failure && !job->ignore_failure)
		settle(job, state, job->failure,
		       job->records[job->current].runs && job->manifest.runs > 1 &&
				       !job->show_output
			       ? "--show-output shows every run's output; --ignore-failure goes on"
			       : "--ignore-failure goes on");
	return !step_is_pending(job, job->current);
}

static struct tally_error *carry_out(struct profile_job *job)
{
	const struct profile_step *step = &profile_steps[job->current];
	const char *excuse = step->excuse ? step->excuse(job) : NULL;
	take_interrupt(job, host_wait(&job->supervisor, 0, NULL, 0).interrupt.signal);
	if (step->runs && has_stopped(job, STEP_SKIPPED))
		return NULL;
	if (lacks_a_need(job, job->yielded | (job->pending & ~(STEP_BIT(job->current) - 1))))
		return NULL;
	if (excuse) {
		pass_over(job, excuse);
		return NULL;
	}
	/* This alone must not replace an earlier profile, unless nothing else was asked for.
	 */
	if (job->current == STEP_SETUP && job->most_runs && !job->yielded)
		return NULL;

	streams_route(&job->streams, STREAMS_HIDDEN);
	struct tally_error *error = step->carry_out ? step->carry_out(job) : NULL;
	streams_route(&job->streams, STREAMS_AS_GIVEN);
	if (error && job->not_started) {
		job->ending.status = exit_status_unstarted(error);
		return error;
	}
	bool ran = job->records[job->current].runs;
	if (error && !ran &&
	    (error->code == TALLY_ERROR_UNSUPPORTED || error->code == TALLY_ERROR_DENIED)) {
		give_up(job, STEP_SKIPPED, error);
	} else if (error) {
		give_up(job, STEP_FAILED, error);
		job->ending.status = job->ending.status ?: EXIT_OWN_FAILURE;
	} else if (!ran || !has_stopped(job, STEP_FAILED)) {
		settle(job, STEP_DONE, NULL, NULL);
	}
	return NULL;
}

static struct tally_error *carry_out_all(struct profile_job *job)
{
	if (!job->folder.has_earlier)
		TRY(manifest_write(&job->manifest, job->path));
	if (!job->quiet)
		TRY(announce(job));
	for (job->current = 0; job->current < STEP_COUNT; job->current++) {
		bool shares_run = job->current == STEP_COUNTS && job->once &&
				  step_is_pending(job, STEP_SAMPLES);
		if (!step_is_pending(job, job->current) || shares_run)
			continue;
		struct tally_error *error = carry_out(job);
		if (error)
			give_up(job, STEP_FAILED, error_new(error->code, "%s", error->cause));
		TRY(error_first(error,
				job->yielded ? manifest_write(&job->manifest, job->path) : NULL));
	}
	return job->yielded ? NULL : nothing_to_do(job);
}

struct tally_error *profile_measure(struct profile_job *job)
{
	const char *program;
	struct tally_error *error = child_find_program(&job->arena, job->argv[0], &program);
	if (error) {
		job->ending.status = exit_status_unstarted(error);
		return error;
	}
	TRY(format_prepare(FORMAT_JSON));
	TRY(supervisor_start(&job->supervisor));
	TRY(streams_start(&job->streams));
	TRY(describe(job));
	plan(job);
	if (!job->pending)
		TRY(nothing_to_do(job));
	replay_start(&job->input, job->most_runs > 1);
	TRY(folder_open(&job->folder, job->path));
	TRY(folder_spare_inputs(&job->folder, job->argv));
	error = carry_out_all(job);
	clear_progress(job);
	if (!job->yielded)
		folder_abandon(&job->folder);
	return error;
}
