#include "host/processes.h"

#include <stdio.h>

#include "host/files.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_SESSION = 6,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_CPU = 39,
};

enum {
	FLAG_KERNEL_THREAD = 0x200000,
};

bool host_describe_process(pid_t pid, struct process *process)
{
	char line[1024];
	if (!host_read(line, sizeof(line), "/proc/%d/stat", pid))
		return false;
	/* The name is in brackets, and may hold brackets and spaces itself. */
	char *name = strchr(line, '('), *rest = strrchr(line, ')');
	if (!name || !rest || !rest[1])
		return false;
	*process = (struct process){ .pid = pid };
	snprintf(process->comm, sizeof(process->comm), "%.*s", (int)(rest - name - 1), name + 1);

	rest += 2;
	bool zombie = *rest == 'Z' || *rest == 'X';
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
	return true;
}

bool host_list_processes(struct arena *arena, process_vec *all)
{
	string_vec names = { 0 };
	if (!host_list(arena, &names, "/proc"))
		return false;
	VEC_EACH(name, &names) {
		uint64_t pid;
		struct process process;
		if (text_to_u64(*name, 10, &pid) && host_describe_process((pid_t)pid, &process) &&
		    !VEC_PUSH(arena, all, process))
			return false;
	}
	return true;
}
