#include "tools/stat/app.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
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
static struct tally_error *look_for(const char *package, struct arena *arena, int_vec *pids)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	process_vec all = { 0 };
	size_t length = strlen(package);
	struct misread misread = { 0 };
	TRY(host_list_processes(&scratch, &all));
	VEC_EACH(process, &all) {
		const char *name = host_program_name(&misread, &scratch, process->pid);
		if (name && strncmp(name, package, length) == 0 &&
		    (!name[length] || name[length] == ':'))
			TRY_ALLOC(VEC_PUSH(arena, pids, process->pid));
	}
	return misread_check(&misread, NULL);
}

struct tally_error *app_await(const char *package, int stop_fd,
			      void (*on_wait)(const char *package), struct arena *arena,
			      int_vec *pids)
{
	struct pollfd stop = { stop_fd ?: -1, POLLIN };
	size_t before = pids->count;
	TRY(check_package(package) ?: look_for(package, arena, pids));
	if (pids->count == before)
		on_wait(package);
	while (pids->count == before) {
		if (poll(&stop, 1, BETWEEN_LOOKS / MILLISECOND) > 0)
			return error_new(TALLY_ERROR_INVALID, "%s did not start", package);
		TRY(look_for(package, arena, pids));
	}
	return NULL;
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

static bool add_words(struct arena *arena, string_vec *call, const char *const *words)
{
	while (*words && VEC_PUSH(arena, call, *words))
		words++;
	return !*words;
}

/* The copy may not open our file, and we may not signal it. It gets a descriptor for each. */
struct tally_error *app_delegate(const char *package, const char *const *command,
				 char *const *arguments, struct output *file, struct ending *ending)
{
	TRY(check_package(package));
	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	TRY(supervisor_start(&supervisor));
	TRY(copy_into_app(&supervisor, package, ending));
	if (file) {
		TRY(output_write(file, "", 0));
		fcntl(file->fd, F_SETFD, 0);
	}

	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	AUTO_CLOSE int stop_read = ends[0], stop_write = ends[1];
	fcntl(stop_read, F_SETFD, 0);
	char stop[32], log[32];
	snprintf(stop, sizeof(stop), "--in-app=%d", stop_read);
	snprintf(log, sizeof(log), "--log-fd=%d", file ? file->fd : -1);
	AUTO(arena_free) struct arena arena = { 0 };
	string_vec call = { 0 };
	TRY_ALLOC(add_words(&arena, &call, (const char *[]){ "run-as", package, COPY, NULL }) &&
		  add_words(&arena, &call, command) &&
		  add_words(&arena, &call, (const char *[]){ stop, file ? log : NULL, NULL }) &&
		  add_words(&arena, &call, (const char *const *)arguments) &&
		  VEC_PUSH(&arena, &call, NULL));

	AUTO(job_free) struct job inner = { 0 };
	int status;
	TRY(job_run(&inner, &supervisor, (char *const *)call.items, stop_write, &status));
	ending->status = exit_status_of(status);
	return NULL;
}
