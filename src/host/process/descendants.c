#include "host/process/descendants.h"

#include "host/files.h"
#include "host/guardian.h"
#include "host/tasks.h"

static bool descends(const struct supervisor *supervisor, const process_vec *all,
		     const struct process *process)
{
	/* The list is no snapshot, so reused pids could make a ring. */
	for (size_t steps = 0; process && steps < all->count; steps++) {
		if (process->parent == supervisor->pid)
			return !supervisor_has_stranger(supervisor, process->pid);
		process = process_find(all, process->parent);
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

static struct tally_error *list_children(struct arena *arena, pid_t pid, int_vec *children)
{
	struct misread misread = { 0 };
	int_vec tids = { 0 };
	TRY(host_list_threads(arena, pid, &tids));
	VEC_EACH(tid, &tids) {
		char *rest = host_read_all(&misread, arena, NULL, "/proc/%d/task/%d/children", pid,
					   *tid);
		for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10));)
			TRY_ALLOC(VEC_PUSH(arena, children, child));
	}
	return misread_check(&misread, NULL);
}

struct tally_error *descendants_list(const struct supervisor *supervisor, struct arena *arena,
				     process_vec *living)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct misread misread = { 0 };
	int_vec pids = { 0 };
	TRY(list_children(&scratch, supervisor->pid, &pids));
	for (size_t i = 0; i < pids.count; i++) {
		struct process process;
		pid_t pid = pids.items[i];
		if (supervisor_has_stranger(supervisor, pid) ||
		    !host_describe_thread(&misread, pid, &process))
			continue;
		TRY_ALLOC(VEC_PUSH(arena, living, process));
		TRY(list_children(&scratch, pid, &pids));
	}
	process_sort(living);
	return misread_check(&misread, NULL);
}

size_t descendants_signal(const struct supervisor *supervisor, int signal)
{
	return host_has_children() ? signal_in(supervisor, getsid(0), signal) : 0;
}
