/* Counting an Android app. Only root and the app's own user may; run-as makes us that user. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/wait.h>

#include "cli/stat/stat.h"
#include "count/engine/job.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/tasks.h"

#define BETWEEN_LOOKS (10 * MILLISECOND)

/* In the app's own folder, where run-as starts: it may execute nothing in ours. */
#define COPY "./perftally"

static struct tally_error *check_package(const char *package)
{
	const char *letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
	if (*package && !package[strspn(package, letters)])
		return NULL;
	return error_new(TALLY_ERROR_INVALID, "'%.80s' is no package name, such as com.example.app",
			 package);
}

/* Its processes are called PACKAGE, or PACKAGE:SOMETHING. */
static struct tally_error *look_for_app(struct stat_job *job)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	process_vec all = { 0 };
	size_t length = strlen(job->app);
	struct misread misread = { 0 };
	TRY(host_list_processes(&scratch, &all));
	VEC_EACH(process, &all) {
		const char *name = host_program_name(&misread, &scratch, process->pid);
		if (name && strncmp(name, job->app, length) == 0 &&
		    (!name[length] || name[length] == ':'))
			TRY_ALLOC(
				VEC_PUSH(&job->arena, &job->experiment.target.pids, process->pid));
	}
	return misread_check(&misread, NULL);
}

struct tally_error *android_wait_for_app(struct stat_job *job)
{
	TRY(check_package(job->app));
	const int_vec *pids = &job->experiment.target.pids;
	struct pollfd stop = { job->experiment.timing.stop_fd ?: -1, POLLIN };
	for (size_t before = pids->count, looks = 0;; looks++) {
		TRY(look_for_app(job));
		if (pids->count > before)
			return NULL;
		if (!looks && isatty(STDERR_FILENO))
			fprintf(stderr, "perftally: waiting for %s to start\n", job->app);
		if (poll(&stop, 1, BETWEEN_LOOKS / MILLISECOND) > 0)
			return error_new(TALLY_ERROR_INVALID, "%s did not start", job->app);
	}
}

static struct tally_error *copy_into_app(const struct supervisor *supervisor, const char *package,
					 struct ending *ending)
{
	char self[PATH_MAX] = "";
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return error_system(errno, "cannot find perftally's own file");
	AUTO(job_free) struct job copying = { 0 };
	const char *argv[] = { "run-as", package, "cp", "-f", self, COPY, NULL };
	int status;
	struct tally_error *error = job_run(&copying, supervisor, (char *const *)argv, -1, &status);
	ending->signal = copying.interrupted_by;
	if (error || status)
		return error_advise(
			error ?: error_new(TALLY_ERROR_DENIED, "run-as cannot enter %s", package),
			"--app needs Android, and an app that is debuggable; otherwise run "
			"perftally as root");
	return NULL;
}

static struct tally_error *make_call(struct stat_job *job, char *const *command,
				     char *const *arguments, int stop_fd, string_vec *call)
{
	struct arena *arena = &job->arena;
	TRY_ALLOC(VEC_PUSH(arena, call, "run-as") && VEC_PUSH(arena, call, job->app) &&
		  VEC_PUSH(arena, call, COPY));
	for (; *command; command++)
		TRY_ALLOC(VEC_PUSH(arena, call, *command));
	const char *own[] = {
		arena_printf(arena, "--in-app=%d", stop_fd),
		job->delivery.path ? arena_printf(arena, "--log-fd=%d", job->delivery.output.fd)
				   : "",
		job->presenter == &perf_presenter ? "-B" : "",
	};
	for (size_t i = 0; i < COUNT_OF(own); i++)
		TRY_ALLOC(own[i] && (!*own[i] || VEC_PUSH(arena, call, own[i])));
	for (; *arguments; arguments++)
		TRY_ALLOC(VEC_PUSH(arena, call, *arguments));
	TRY_ALLOC(VEC_PUSH(arena, call, NULL));
	return NULL;
}

/* The copy may not open our file, and we may not signal it. It gets a descriptor for each. */
struct tally_error *android_run_as_app(struct stat_job *job, char *const *command,
				       char *const *arguments, struct ending *ending)
{
	TRY(check_package(job->app));
	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	TRY(supervisor_start(&supervisor));
	job->delivery.streams = true;
	TRY(delivery_open(&job->delivery, job->presenter->fd));
	TRY(copy_into_app(&supervisor, job->app, ending));
	if (job->delivery.path) {
		TRY(output_write(&job->delivery.output, "", 0));
		fcntl(job->delivery.output.fd, F_SETFD, 0);
	}

	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	AUTO_CLOSE int stop_read = ends[0], stop_write = ends[1];
	fcntl(stop_read, F_SETFD, 0);
	string_vec call = { 0 };
	TRY(make_call(job, command, arguments, stop_read, &call));

	AUTO(job_free) struct job inner = { 0 };
	int status;
	TRY(job_run(&inner, &supervisor, (char *const *)call.items, stop_write, &status));
	ending->status = exit_status_of(status);
	return NULL;
}
