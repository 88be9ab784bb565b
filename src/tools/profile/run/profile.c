/* Plans a profile's steps, and carries them out until the command fails or the user stops it. */
#include "tools/profile/run/profile.h"

#include <sys/utsname.h>
#include <time.h>

#include "host/identity.h"
#include "host/machine/cpu.h"
#include "host/machine/machine.h"
#include "host/process/child.h"
#include "host/processes.h"
#include "tools/profile/run/sampling.h"
#include "tools/profile/run/steps.h"
#include "tools/profile/runtimes.h"

static void settle(struct profiler *profiler, enum step_id id, enum step_state state,
		   const char *reason, const char *remedy)
{
	struct step_record *record = &profiler->records[id];
	profiler->pending &= ~STEP_BIT(id);
	record->state = state;
	record->reason = reason;
	record->remedy = remedy;
}

static void pass_over(struct profiler *profiler, enum step_id id, const char *reason)
{
	settle(profiler, id, STEP_SKIPPED, reason, NULL);
	profiler->records[id].needless = true;
}

static void give_up(struct profiler *profiler, enum step_id id, enum step_state state,
		    struct tally_error *error)
{
	settle(profiler, id, state, arena_copy(&profiler->arena, error->cause),
	       error->remedy ? arena_copy(&profiler->arena, error->remedy) : NULL);
	tally_error_free(error);
}

static struct tally_error *add_id(struct arena *arena, const char **list, pid_t pid)
{
	TRY_ALLOC(*list = arena_printf(arena, "%s%s%d", *list ?: "", *list ? "," : "", pid));
	return NULL;
}

static struct tally_error *describe_processes(struct manifest *manifest, struct arena *arena,
					      const int_vec *pids)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct misread misread = { 0 };
	process_vec all = { 0 };
	VEC_EACH(pid, pids)
		TRY(add_id(arena, &manifest->processes, *pid));
	manifest->process = host_command_of(&misread, arena, pids->items[0]);
	TRY(misread_check(&misread, host_list_processes(&scratch, &all)));
	VEC_EACH(other, &all)
		if (VEC_HAS(pids, other->parent) && !VEC_HAS(pids, other->pid) && !other->ended &&
		    other->pid != getpid())
			TRY(add_id(arena, &manifest->children, other->pid));
	return NULL;
}

static struct tally_error *describe(struct profiler *profiler)
{
	struct manifest *manifest = &profiler->manifest;
	AUTO(machine_free) struct machine machine = { 0 };
	struct utsname system;
	struct tm parts;
	char started[32];
	uname(&system);
	strftime(started, sizeof(started), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &parts));
	struct cpu_model model = cpu_model_read(&machine.misread);
	TRY_ALLOC((manifest->started = arena_copy(&profiler->arena, started)) &&
		  (manifest->host = arena_copy(&profiler->arena, system.nodename)) &&
		  (manifest->kernel = arena_copy(&profiler->arena, system.release)) &&
		  (manifest->cpu = arena_copy(&profiler->arena,
					      *model.name ? model.name : system.machine)));
	manifest->cpus = cpus_count(machine_online(&machine));
	TRY(machine_check(&machine, NULL));
	manifest->target = profiler->request->target.kind;
	if (manifest->target == TARGET_TASKS)
		TRY(describe_processes(manifest, &profiler->arena,
				       &profiler->request->target.pids));
	for (char **word = profiler->request->argv; *word; word++)
		TRY_ALLOC(VEC_PUSH(&profiler->arena, &manifest->command, *word));
	/* This is what the manifest goes on saying if perftally is killed. */
	for (size_t id = 0; id < STEP_COUNT; id++)
		TRY_ALLOC(VEC_PUSH(&profiler->arena, &manifest->steps,
				   (struct step_record){ profile_steps[id].name, STEP_SKIPPED,
							 "the profile did not get this far" }));
	profiler->records = manifest->steps.items;
	return NULL;
}

/* Skips the step if it needs one that is not among @available. */
static bool lacks_a_need(struct profiler *profiler, enum step_id id, unsigned available)
{
	unsigned lacking = profile_steps[id].needs & ~available;
	if (!lacking)
		return false;
	const struct step_record *need = &profiler->records[__builtin_ctz(lacking)];
	const char *reason = need->reason;
	unsigned left_out = profiler->request->left_out & lacking;
	if (left_out)
		reason = arena_printf(&profiler->arena, "it needs the step %s, which was left out",
				      profile_steps[__builtin_ctz(left_out)].name);
	settle(profiler, id, STEP_SKIPPED, reason, need->remedy);
	profiler->records[id].needless = need->needless || left_out;
	return true;
}

static void deny_run(struct profiler *profiler, enum step_id id)
{
	pass_over(profiler, id,
		  profiler->request->target.kind != TARGET_COMMAND
			  ? "it takes a run of its own, and what runs already cannot be run again"
		  : profiler->request->duration
			  ? "it takes a run of its own, and --duration allows one"
			  : "it takes a run of its own, and --once allows one");
}

/* Whether the step can have its results from the run that is sampled. */
static bool comes_with_samples(const struct profiler *profiler, enum step_id id)
{
	return id == STEP_COUNTS ||
	       (id == STEP_TIMELINE && profiler->request->target.kind != TARGET_COMMAND);
}

/* Of a single run. The first step that needs one gets it: sampling, which gives the most. */
static bool run_is_taken(const struct profiler *profiler, enum step_id id)
{
	if (!profiler->request->once || !profile_steps[id].runs ||
	    (step_is_pending(profiler, STEP_SAMPLES) && comes_with_samples(profiler, id)))
		return false;
	for (enum step_id earlier = 0; earlier < id; earlier++)
		if (step_is_pending(profiler, earlier) && profile_steps[earlier].runs)
			return true;
	return false;
}

static void plan(struct profiler *profiler)
{
	const struct profile_request *request = profiler->request;
	/* The samples say how long threads are off the CPU, which matters more than how often. */
	profiler->pending = request->named ?: STEP_BIT(STEP_COUNT) - 1 - STEP_BIT(STEP_SWITCHES);
	for (size_t id = 0; id < STEP_COUNT; id++)
		profiler->pending |= request->named & STEP_BIT(id) ? profile_steps[id].needs : 0;
	profiler->pending &= ~request->left_out;
	for (enum step_id id = 0; id < STEP_COUNT; id++) {
		const struct profile_step *step = &profile_steps[id];
		struct tally_error *error;
		profiler->current = id;
		if (!step_is_pending(profiler, id))
			pass_over(profiler, id, "it was not asked for");
		else if (run_is_taken(profiler, id))
			deny_run(profiler, id);
		else if (!lacks_a_need(profiler, id, profiler->pending) && step->check &&
			 (error = step->check(profiler)))
			give_up(profiler, id, STEP_SKIPPED, error);
	}
	for (enum step_id id = 0; id < STEP_COUNT; id++)
		if (step_is_pending(profiler, id) && !lacks_a_need(profiler, id, profiler->pending))
			profiler->most_runs +=
				id == STEP_COUNTS ? request->repeats : profile_steps[id].runs;
	profiler->most_runs +=
		step_is_pending(profiler, STEP_SAMPLES) && samples_may_be_retaken(profiler);
	if (request->once && profiler->most_runs)
		profiler->most_runs = 1;
}

static struct tally_error *nothing_to_do(const struct profiler *profiler)
{
	VEC_EACH(record, &profiler->manifest.steps)
		if (!record->needless)
			return error_reword(
				step_refusal((struct reason){ record->reason, record->remedy }),
				"no step could be done; %s: %s", record->name, record->reason);
	return error_advise(error_new(TALLY_ERROR_INVALID, "no step is left to do"),
			    "perftally profile --help");
}

static void announce(const struct profiler *profiler)
{
	const struct profile_listener *listener = &profiler->request->listener;
	const char *names[STEP_COUNT];
	string_vec impossible = { names };
	for (size_t id = 0; id < STEP_COUNT; id++)
		if (!step_is_pending(profiler, id) && !profiler->records[id].needless)
			names[impossible.count++] = profile_steps[id].name;
	if (listener->planned)
		listener->planned(listener->state, profiler->most_runs, &impossible);
}

/* Says so in the step's record if no more runs are to be made. */
static bool has_stopped(struct profiler *profiler, enum step_id id, enum step_state state)
{
	if (profiler->manifest.interrupted)
		settle(profiler, id, state, "the profile was interrupted", NULL);
	else if (profiler->failure && !profiler->request->ignore_failure)
		settle(profiler, id, state, profiler->failure,
		       profiler->records[id].runs && profiler->manifest.runs > 1 &&
				       !profiler->request->show_output
			       ? "--show-output shows every run's output; --ignore-failure goes on"
			       : "--ignore-failure goes on");
	else if (profiler->manifest.other_work && id != STEP_SAMPLES && id != STEP_COUNTS)
		pass_over(profiler, id, "the command does not do the same work each time");
	return !step_is_pending(profiler, id);
}

static struct tally_error *carry_out(struct profiler *profiler, enum step_id id)
{
	profiler->current = id;
	const struct profile_step *step = &profile_steps[id];
	const char *excuse = step->excuse ? step->excuse(profiler) : NULL;
	profiler_take_interrupt(profiler,
				host_wait(&profiler->supervisor, 0, NULL, 0).interrupt.signal);
	/* The run that was sampled has left its counts. */
	if (comes_with_samples(profiler, id) && profiler->sampled.known &&
	    (profiler->request->once || !profiler_goes_on(profiler))) {
		settle(profiler, id, profiler->uncounted.cause ? STEP_FAILED : STEP_DONE,
		       profiler->uncounted.cause, profiler->uncounted.remedy);
		return NULL;
	}
	if (step->runs && has_stopped(profiler, id, STEP_SKIPPED))
		return NULL;
	if (lacks_a_need(profiler, id,
			 profiler->yielded | (profiler->pending & ~(STEP_BIT(id) - 1))))
		return NULL;
	if (excuse) {
		pass_over(profiler, id, excuse);
		return NULL;
	}
	/* This alone must not replace an earlier profile, unless nothing else was asked for. */
	if (id == STEP_SETUP && profiler->most_runs && !profiler->yielded)
		return NULL;

	struct tally_error *error = step->carry_out ? step->carry_out(profiler) : NULL;
	streams_route(&profiler->streams, STREAMS_AS_GIVEN);
	if (error && profiler->not_started) {
		profiler->ending.status = exit_status_unstarted(error);
		give_up(profiler, id, STEP_FAILED, error_new(error->code, "%s", error->cause));
		return error;
	}
	bool ran = profiler->records[id].runs;
	if (error && !ran &&
	    (error->code == TALLY_ERROR_UNSUPPORTED || error->code == TALLY_ERROR_DENIED)) {
		give_up(profiler, id, STEP_SKIPPED, error);
	} else if (error) {
		give_up(profiler, id, STEP_FAILED, error);
		profiler->ending.status = profiler->ending.status ?: EXIT_OWN_FAILURE;
	} else if (!ran || !has_stopped(profiler, id, STEP_FAILED)) {
		settle(profiler, id, STEP_DONE, NULL, NULL);
	}
	return NULL;
}

static struct tally_error *carry_out_all(struct profiler *profiler)
{
	const char *folder = profiler->folder->path;
	if (!profiler->folder->has_earlier)
		TRY(manifest_write(&profiler->manifest, folder));
	announce(profiler);
	for (enum step_id id = 0; id < STEP_COUNT; id++) {
		if (!step_is_pending(profiler, id))
			continue;
		/* The samples may have failed after their run. */
		if (profiler->request->once && profiler->manifest.runs && profile_steps[id].runs &&
		    !profiler->sampled.known) {
			deny_run(profiler, id);
			continue;
		}
		struct tally_error *error = carry_out(profiler, id);
		if (profiler->yielded)
			error = error_first(error, manifest_write(&profiler->manifest, folder));
		TRY(error);
	}
	return profiler->yielded ? NULL : nothing_to_do(profiler);
}

static struct tally_error *join_job(const struct profile_request *request,
				    struct profile_result *result)
{
	const struct membership *member = &request->member;
	if (text_equal(launcher_in((const char *const *)request->argv), "srun"))
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "Slurm's daemons start the tasks of srun, so none of "
					      "them would be measured"),
				    "srun perftally profile --once -o FOLDER/ -- PROGRAM");
	if (!member->label)
		return NULL;
	if (!request->once)
		return error_advise(membership_refuse_rerun("profile"),
				    "add --once; or profile the launcher, which can be run again: "
				    "perftally profile -- mpirun ...");
	return membership_enter_folder(member, &result->arena, "", &result->folder.path);
}

struct tally_error *profile_run(const struct profile_request *request,
				struct profile_result *result)
{
	AUTO(profiler_free)
	struct profiler profiler = { .request = request, .folder = &result->folder };
	const char *program = NULL;
	result->folder.path = request->folder;
	TRY(join_job(request, result));
	struct tally_error *error =
		request->argv[0] ? child_find_program(&profiler.arena, request->argv[0], &program)
				 : NULL;
	if (error) {
		result->ending.status = exit_status_unstarted(error);
		return error;
	}
	if (!request->keeps_environment && request->target.kind == TARGET_COMMAND)
		TRY(runtimes_environment(&profiler.arena, program, request->argv,
					 &profiler.environment));
	TRY(format_prepare(FORMAT_JSON));
	TRY(supervisor_start(&profiler.supervisor));
	TRY(streams_start(&profiler.streams));
	TRY(describe(&profiler));
	plan(&profiler);
	if (!profiler.pending)
		return nothing_to_do(&profiler);
	replay_start(&profiler.input, profiler.most_runs > 1);
	TRY(folder_open(&result->folder));
	TRY(folder_spare_inputs(&result->folder, request->argv));
	error = carry_out_all(&profiler);
	result->ending = profiler.ending;
	result->has_results = profiler.yielded;
	if (!result->has_results)
		folder_abandon(&result->folder);
	return error;
}

void profile_result_free(struct profile_result *result)
{
	folder_close(&result->folder);
	arena_free(&result->arena);
}
