/*
 * floor N COMMAND...: the least that counting a command can cost. Opens N software events, runs the
 * command, and prints the counts; it parses no names and verifies nothing.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MAX_EVENTS = 1000
};

static int open_event(long index)
{
	static const int events[] = { PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES,
				      PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_PAGE_FAULTS };
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = events[index % 4],
		.disabled = 1,
		.inherit = 1,
		.enable_on_exec = 1,
		.exclude_kernel = geteuid() != 0,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static int run(char **command)
{
	int status;
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): nothing is quicker */
	pid_t child = vfork();

	if (!child) {
		execv(command[0], command);
		_exit(127);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "%s", command[0]);
	return status != 0;
}

int main(int argc, char **argv)
{
	long events = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	int fds[MAX_EVENTS], failed;

	if (events < 1 || events > MAX_EVENTS)
		errx(2, "usage: floor N COMMAND...");
	for (long i = 0; i < events; i++)
		fds[i] = open_event(i);
	failed = run(argv + 2);
	for (long i = 0; i < events; i++) {
		uint64_t count;

		if (read(fds[i], &count, sizeof(count)) != sizeof(count))
			err(1, "read");
		printf("%" PRIu64 "\n", count);
	}
	return failed;
}
