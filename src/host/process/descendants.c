#include "host/process/descendants.h"

#include "host/files.h"
#include "host/guardian.h"
#include "host/processes.h"
#include "host/tasks.h"

static int by_pid(const void *key, const void *process)
{
	return ORDER_OF(*(const pid_t *)key, ((const struct process *)process)->pid);
}

static bool descends(const struct supervisor *supervisor, const process_vec *all,
		     const struct process *process)
{
	/* The list is no snapshot, so reused pids could make a ring. */
	for (size_t steps = 0; process && steps < all->count; steps++) {
		if (process->parent == supervisor->pid)
			return !supervisor_has_stranger(supervisor, process->pid);
		process =
			bsearch(&process->parent, all->items, all->count, sizeof(*process), by_pid);
	}
	return false;
}

/* @session 0 stands for any. */
static size_t signal_in(const struct supervisor *supervisor, pid_t session, int signal)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	process_vec all = { 0 };
	struct tally_error *unlisted = host_list_processes(&scratch, &all);
	size_t count = unlisted != NULL; /* some may be there */
	tally_error_free(unlisted);
	VEC_EACH(process, &all) {
		if (process->ended || (session && process->session != session) ||
		    !descends(supervisor, &all, process))
			continue;
		if (signal)
			kill(process->pid, signal);
		count++;
	}
	return count;
}

bool descendants_remain(const struct supervisor *supervisor)
{
	bool all_descend = !supervisor->strangers.count && !guardian_is_running(0);
	return host_has_children() && (all_descend || signal_in(supervisor, 0, 0));
}

static bool list_children(struct arena *arena, pid_t pid, int_vec *children)
{
	int_vec tids = { 0 };
	if (!host_list_threads(arena, pid, &tids))
		return false;
	VEC_EACH(tid, &tids) {
		char *rest = host_read_all(arena, NULL, "/proc/%d/task/%d/children", pid, *tid);
		for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10));)
			if (!VEC_PUSH(arena, children, child))
				return false;
	}
	return true;
}

bool descendants_hide_children(const struct supervisor *supervisor, pid_t latest)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	int_vec pids = { 0 };
	bool listed = list_children(&scratch, supervisor->pid, &pids);
	for (size_t i = 0; listed && i < pids.count; i++) {
		struct process process;
		pid_t pid = pids.items[i];
		if (supervisor_has_stranger(supervisor, pid) ||
		    !host_describe_thread(pid, &process))
			continue;
		if (process.ignores_children && pid != latest)
			return true;
		listed = list_children(&scratch, pid, &pids);
	}
	return false;
}

size_t descendants_signal(const struct supervisor *supervisor, int signal)
{
	return host_has_children() ? signal_in(supervisor, getsid(0), signal) : 0;
}
