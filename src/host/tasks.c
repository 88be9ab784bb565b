#include "host/tasks.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "host/processes.h"
#include "host/sched.h"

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

bool host_credentials_of(pid_t pid, struct credentials *credentials)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *status = host_read_all(NULL, &scratch, NULL, "/proc/%d/status", pid);
	const char *user = status ? host_field(status, "Uid") : NULL;
	if (!user)
		return false;
	*credentials = (struct credentials){ (uid_t)strtoul(user, NULL, 10), pid };
	/* One for each namespace, from ours inwards. */
	for (char *ids = (char *)host_field(status, "NSpid"); ids && isdigit((unsigned char)*ids);
	     ids += *ids == '\t')
		credentials->inner_pid = (pid_t)strtol(ids, &ids, 10);
	return true;
}

bool host_procfs_is_ours(void)
{
	char link[16] = "";
	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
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

int64_t host_clock_offset(struct misread *misread)
{
	char text[256], *end;
	if (!host_read(misread, text, sizeof(text), "/proc/self/timens_offsets"))
		return 0;
	int64_t seconds = strtoll(text_after(text, "monotonic") ?: "", &end, 10);
	return seconds * (int64_t)SECOND + strtoll(end, NULL, 10);
}

bool host_has_yet_to_run(pid_t tid)
{
	struct misread misread = { 0 };
	char who[16];
	snprintf(who, sizeof(who), "%d", tid);
	return has_no_turns(NULL, who) && !has_no_turns(&misread, "self") && !misread.number;
}

bool host_run_delay(struct misread *misread, pid_t tid, uint64_t *delay)
{
	char line[96], *rest;
	if (!host_read(misread, line, sizeof(line), "/proc/%d/schedstat", tid))
		return false;
	*delay = strtoull(strchrnul(line, ' '), &rest, 10);
	return strtoull(rest, NULL, 10);
}

/* The line is "running", or else ends with the two addresses. */
bool host_sleeps_at(struct misread *misread, pid_t tid, uint64_t *stack_pointer, uint64_t *address)
{
	char line[256];
	if (!host_read(misread, line, sizeof(line), "/proc/%d/syscall", tid))
		return false;
	char *last = strrchr(line, ' '), *before = last ? memrchr(line, ' ', last - line) : NULL;
	if (!before)
		return false;
	*stack_pointer = strtoull(before, NULL, 16);
	*address = strtoull(last, NULL, 16);
	return true;
}

size_t host_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's. */
	struct iovec ours = { bytes, size }, theirs = { (void *)(uintptr_t)address, size };
	ssize_t length = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	return length < 0 ? 0 : (size_t)length;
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
