#include "count/engine/job.h"

#include "host/process/descendants.h"
#include "host/sched.h"
#include "host/storage/output.h"

#define GRACE (2 * SECOND)

/* The command may take its time to end. Only a second request, clearly a new one, kills it. */
void job_pass_on(struct job *job, struct interrupt interrupt)
{
	uint64_t now = host_now();
	if (!job->interrupted_by)
		job->interrupted_at = now;
	job->interrupted_by = interrupt.signal;
	if (!interrupt.from_terminal)
		child_signal(&job->child,
			     now - job->interrupted_at > SECOND ? SIGKILL : interrupt.signal);
}

void job_end(struct job *job)
{
	const struct supervisor *supervisor = job->child.supervisor;
	uint64_t deadline = host_now() + GRACE;
	/* Not the interrupt's own signal: a shell's background jobs ignore SIGINT. */
	for (int signal = SIGTERM; supervisor && host_now() < deadline + GRACE;) {
		child_signal(&job->child, signal);
		if (!descendants_signal(supervisor, signal) && child_collect(&job->child))
			break;
		struct wakeup wakeup =
			host_wait(supervisor, host_now() + 20 * MILLISECOND, NULL, 0);
		job->interrupted_by = job->interrupted_by ?: wakeup.interrupt.signal;
		child_collect(&job->child);
		signal = host_now() < deadline ? 0 : SIGKILL;
	}
}

struct tally_error *job_run(struct job *job, const struct supervisor *supervisor, char *const *argv,
			    int stop_fd, int *wait_status)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct launch launch = { .argv = argv, .input = -1 };
	TRY(child_find_program(&scratch, argv[0], &launch.path));
	TRY(child_create(&job->child, supervisor, launch));
	child_release(&job->child);
	do {
		struct wakeup wakeup = host_wait(supervisor, NEVER, NULL, 0);
		if (wakeup.interrupt.signal && (stop_fd < 0 || !host_write_all(stop_fd, "", 1)))
			job_pass_on(job, wakeup.interrupt);
	} while (!child_collect(&job->child));
	if (job->interrupted_by)
		job_end(job);
	*wait_status = job->child.wait_status;
	return job->child.exec_error
		       ? error_system(job->child.exec_error, "cannot run '%.200s'", launch.path)
		       : NULL;
}

void job_free(struct job *job)
{
	child_free(&job->child);
}
