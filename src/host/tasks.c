#include "host/tasks.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "host/processes.h"

struct tally_error *host_list_threads(struct arena *arena, pid_t pid, int_vec *tids)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct misread misread = { 0 };
	string_vec names = { 0 };
	if (!host_list(&misread, &scratch, &names, "/proc/%d/task", pid))
		return misread_check(&misread, NULL);
	uint64_t tid;
	VEC_EACH(name, &names)
		if (text_to_u64(*name, 10, &tid))
			TRY_ALLOC(VEC_PUSH(arena, tids, (int)tid));
	return NULL;
}

pid_t host_process_of(struct misread *misread, pid_t tid)
{
	char status[512] = "";
	host_read(misread, status, sizeof(status), "/proc/%d/status", tid);
	return (pid_t)strtol(host_field(status, "Tgid") ?: "", NULL, 10);
}

const char *host_program_name(struct misread *misread, struct arena *arena, pid_t pid)
{
	char line[HOST_LINE_MAX];
	return host_read(misread, line, sizeof(line), "/proc/%d/cmdline", pid) && *line
		       ? arena_copy(arena, line)
		       : NULL;
}

bool host_has_ended(struct misread *misread, pid_t id, bool whole_process)
{
	struct process process;
	return !host_describe_process(misread, id, &process) ||
	       (whole_process ? process.ended : process.zombie);
}

/* How often it was put on a CPU. Kernels that keep no such figure show 0 for everybody. */
static bool has_no_turns(struct misread *misread, const char *who)
{
	char line[96];
	return host_read(misread, line, sizeof(line), "/proc/%s/schedstat", who) &&
	       text_equal(strrchr(line, ' '), " 0");
}

bool host_has_yet_to_run(pid_t tid)
{
	struct misread misread = { 0 };
	char who[16];
	snprintf(who, sizeof(who), "%d", tid);
	return has_no_turns(NULL, who) && !has_no_turns(&misread, "self") && !misread.number;
}

void host_await_memory_map(struct misread *misread, pid_t tid)
{
	char start[2];
	host_read(misread, start, sizeof(start), "/proc/%d/maps", tid);
}

bool host_run_empty_child(void)
{
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, NULL, 0)) == child;
}

int host_watch_process(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

struct tally_error *host_bell_create(int *bell)
{
	*bell = epoll_create1(EPOLL_CLOEXEC);
	return *bell < 0 ? error_system(errno, "cannot watch descriptors") : NULL;
}

bool host_bell_add(int bell, int fd)
{
	return epoll_ctl(bell, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) == 0;
}

void host_bell_silence(int bell)
{
	struct epoll_event events[64];
	while (epoll_wait(bell, events, COUNT_OF(events), 0) == COUNT_OF(events))
		continue;
}

void host_thread_name(char name[16])
{
	prctl(PR_GET_NAME, name);
}
