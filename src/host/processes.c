#include "host/processes.h"

#include <signal.h>
#include <stdio.h>

#include "host/sched.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_SESSION = 6,
	STAT_FLAGS = 9,
	STAT_FAULTS = 10,
	STAT_CHILDREN_FAULTS = 11,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_CHILDREN_USER_TIME = 16,
	STAT_CHILDREN_SYSTEM_TIME = 17,
	STAT_THREADS = 20,
	STAT_STARTED = 22,
	STAT_RESIDENT_PAGES = 24,
	STAT_IGNORED_SIGNALS = 33,
	STAT_CPU = 39,
};

enum {
	FLAG_KERNEL_THREAD = 0x200000,
	STAT_SIZE = 1024,
};

static bool describe(pid_t pid, char *line, struct process *process)
{
	/* The name is in brackets, and may hold brackets and spaces itself. */
	char *name = strchr(line, '('), *rest = strrchr(line, ')');
	if (!name || !rest || !rest[1])
		return false;
	*process = (struct process){ .pid = pid };
	snprintf(process->comm, sizeof(process->comm), "%.*s", (int)(rest - name - 1), name + 1);

	rest += 2;
	bool zombie = *rest == 'Z' || *rest == 'X';
	process->busy = *rest == 'R' || *rest == 'D';
	rest++;
	long fields[STAT_CPU + 1];
	for (int field = STAT_STATE + 1; field <= STAT_CPU; field++)
		fields[field] = strtol(rest, &rest, 10);
	process->parent = (pid_t)fields[STAT_PARENT];
	process->session = (pid_t)fields[STAT_SESSION];
	process->cpu = (int)fields[STAT_CPU];
	process->zombie = zombie;
	process->ended = zombie && fields[STAT_THREADS] <= 1;
	process->of_kernel = fields[STAT_FLAGS] & FLAG_KERNEL_THREAD;
	process->ignores_children = fields[STAT_IGNORED_SIGNALS] & 1L << (SIGCHLD - 1);
	process->threads = (size_t)fields[STAT_THREADS];
	process->faults = (uint64_t)fields[STAT_FAULTS];
	process->children_faults = (uint64_t)fields[STAT_CHILDREN_FAULTS];
	process->user_ticks = (uint64_t)(fields[STAT_USER_TIME] + fields[STAT_CHILDREN_USER_TIME]);
	process->system_ticks =
		(uint64_t)(fields[STAT_SYSTEM_TIME] + fields[STAT_CHILDREN_SYSTEM_TIME]);
	process->memory = (uint64_t)fields[STAT_RESIDENT_PAGES] * (uint64_t)getpagesize();
	process->started =
		(uint64_t)fields[STAT_STARTED] * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	return true;
}

static int by_pid(const void *one, const void *other)
{
	return ORDER_OF(((const struct process *)one)->pid, ((const struct process *)other)->pid);
}

const struct process *process_find(const process_vec *list, pid_t pid)
{
	return list->count ? bsearch(&(struct process){ pid }, list->items, list->count,
				     sizeof(*list->items), by_pid)
			   : NULL;
}

void process_sort(process_vec *list)
{
	VEC_SORT(list, by_pid);
}

bool host_describe_process(struct misread *misread, pid_t pid, struct process *process)
{
	char line[STAT_SIZE];
	return host_read(misread, line, sizeof(line), "/proc/%d/stat", pid) &&
	       describe(pid, line, process);
}

bool host_describe_thread(struct misread *misread, pid_t tid, struct process *process)
{
	char line[STAT_SIZE];
	return host_read(misread, line, sizeof(line), "/proc/%d/task/%d/stat", tid, tid) &&
	       describe(tid, line, process);
}

pid_t host_latest_pid(struct misread *misread)
{
	char line[128];
	const char *last =
		host_read(misread, line, sizeof(line), "/proc/loadavg") ? strrchr(line, ' ') : NULL;
	return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

struct tally_error *host_list_processes(struct arena *arena, process_vec *all)
{
	struct misread misread = { 0 };
	string_vec names = { 0 };
	host_list(&misread, arena, &names, "/proc");
	VEC_EACH(name, &names) {
		uint64_t pid;
		struct process process;
		if (text_to_u64(*name, 10, &pid) &&
		    host_describe_process(&misread, (pid_t)pid, &process))
			TRY_ALLOC(VEC_PUSH(arena, all, process));
	}
	return misread_check(&misread, NULL);
}
