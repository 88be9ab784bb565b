#include "tools/common/tasks.h"

#include <limits.h>

#include "base/pattern.h"
#include "host/processes.h"
#include "host/tasks.h"

static struct tally_error *add_id(struct arena *arena, struct target *target, uint64_t id,
				  bool whole_process)
{
	const char *kind = whole_process ? "process" : "thread";
	struct misread misread = { 0 };
	pid_t pid = id && id <= INT_MAX ? host_process_of(&misread, (pid_t)id) : 0;
	bool ended =
		pid && host_has_ended(&misread, whole_process ? pid : (pid_t)id, whole_process);
	TRY(misread_check(&misread, NULL));
	if (!pid)
		return error_new(TALLY_ERROR_INVALID, "%s %llu does not exist", kind,
				 (unsigned long long)id);
	if (ended)
		return error_new(
			TALLY_ERROR_INVALID,
			"%s %d has ended: it is a zombie, which its parent has yet to reap", kind,
			(int)id);
	TRY_ALLOC(whole_process ? VEC_PUSH(arena, &target->pids, pid)
				: VEC_PUSH(arena, &target->tids, (pid_t)id));
	return NULL;
}

static struct tally_error *add_by_name(struct arena *arena, struct target *target, const char *text)
{
	AUTO(pattern_free) struct pattern pattern = { 0 };
	AUTO(arena_free) struct arena scratch = { 0 };
	TRY(pattern_compile(&pattern, text));
	int_vec *pids = &target->pids;
	size_t before = pids->count;
	process_vec all = { 0 };
	struct misread misread = { 0 };
	TRY(host_list_processes(&scratch, &all));
	VEC_EACH(process, &all) {
		/* The kernel cuts a name at 15 bytes; the command line has all of it. */
		const char *program = host_program_name(&misread, &scratch, process->pid);
		bool matches = pattern_find(&pattern, process->comm) ||
			       (program && pattern_find(&pattern, basename(program)));
		if (matches && !process->ended && process->pid != getpid())
			TRY_ALLOC(VEC_PUSH(arena, pids, process->pid));
	}
	TRY(misread_check(&misread, NULL));
	return pids->count > before
		       ? NULL
		       : error_new(TALLY_ERROR_INVALID,
				   "no process has a name that matches '%.200s'", text);
}

/* Ids may also stand apart by blanks, as pidof and pgrep print them. */
struct tally_error *target_add_tasks(struct arena *arena, struct target *target, const char *list,
				     bool processes)
{
	char *rest = arena_copy(arena, list);
	TRY_ALLOC(rest);
	const char *separators = list[strspn(list, "0123456789, \t\r\n")] ? "," : ", \t\r\n";
	bool any = false;
	for (char *item; (item = strtok_r(rest, separators, &rest)); any = true) {
		uint64_t id;
		if (text_to_u64(item, 10, &id))
			TRY(add_id(arena, target, id, processes));
		else
			TRY(processes ? add_by_name(arena, target, item)
				      : error_new(TALLY_ERROR_INVALID, "'%.40s' is no thread id",
						  item));
	}
	return any ? NULL
		   : error_new(TALLY_ERROR_INVALID, "the list of %s is empty",
			       processes ? "processes" : "threads");
}
