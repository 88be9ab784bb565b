#include "count/tracking/unwaited.h"

#include <errno.h>
#include <sys/param.h>

#include "host/sched.h"

#define SOONEST_LOOK (5 * MILLISECOND)
#define LATEST_LOOK (50 * MILLISECOND) /* unless looks are slow */

enum {
	LOOK_SHARE = 16, /* the time between looks to that of the run, and of one look to that */
	RESIDENT_KINDS = 3,
	LEAST_BATCH = 32,
	STARTER_FAULTS = 16, /* before its exec, which are taken off a command's accounts */
};

void unwaited_begin(struct unwaited_search *search, const struct supervisor *ancestor,
		    bool births_unknown)
{
	if (search->ancestor || !ancestor)
		return;
	uint64_t now = host_now();
	*search = (struct unwaited_search){ ancestor, births_unknown, now, now + SOONEST_LOOK };
}

void unwaited_free(struct unwaited_search *search)
{
	arena_free(&search->arena);
	*search = (struct unwaited_search){ 0 };
}

/* A wait adds the child's faults to its parent's accounts before the child's id is free. */
static bool settle(struct unwaited_search *search, const struct child_sighting *child)
{
	struct process parent;
	if (!kill(child->pid, 0) || errno != ESRCH)
		return false;
	search->faults += child->faults;
	search->found |= host_describe_thread(NULL, child->parent, &parent) && !parent.ended &&
			 parent.children_faults < child->parents_due;
	return true;
}

static struct tally_error *survey(struct unwaited_search *search)
{
	AUTO(arena_free) struct arena fresh = { 0 };
	process_vec living = { 0 };
	child_sighting_vec children = { 0 };
	TRY(descendants_list(search->ancestor, &fresh, &living));
	/* A zombie may be in its parent's accounts already, so its earlier sighting stands. */
	VEC_EACH(child, &search->children) {
		const struct process *again = process_find(&living, child->pid);
		if (again ? again->zombie : !settle(search, child))
			TRY_ALLOC(VEC_PUSH(&fresh, &children, *child));
	}
	VEC_EACH(process, &living) {
		const struct process *parent = process_find(&living, process->parent);
		search->found |= (parent && parent->ignores_children) ||
				 (search->births_unknown && process->ignores_children &&
				  process->pid != search->latest_pid);
		if (!parent || process->zombie)
			continue;
		search->most_memory = MAX(search->most_memory, process->memory);
		/* The parent was described before the child, so it did not have its faults then. */
		struct child_sighting child = { process->pid, parent->pid, process->faults,
						parent->children_faults + process->faults };
		TRY_ALLOC(VEC_PUSH(&fresh, &children, child));
	}
	arena_free(&search->arena);
	search->arena = fresh;
	search->children = children;
	search->has_several = living.count > 1;
	fresh = (struct arena){ 0 };
	return NULL;
}

struct tally_error *unwaited_look(struct unwaited_search *search)
{
	uint64_t began = host_now();
	if (!search->next_look || began < search->next_look)
		return NULL;
	pid_t before = search->latest_pid;
	search->latest_pid = host_latest_pid(NULL);
	if (search->latest_pid != before || !before || search->has_several ||
	    search->children.count)
		TRY(survey(search));
	uint64_t now = host_now(), wait = MIN((now - search->since) / LOOK_SHARE, LATEST_LOOK);
	search->next_look = now + MAX(MAX(wait, SOONEST_LOOK), (now - began) * LOOK_SHARE);
	return NULL;
}

/* Each CPU holds back a batch of changes to each of a process's counts of resident pages. */
static uint64_t memory_tolerance(void)
{
	uint64_t cpus = (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return RESIDENT_KINDS * cpus * MAX(LEAST_BATCH, 2 * cpus) * (uint64_t)getpagesize();
}

bool unwaited_exceed(const struct unwaited_search *search, const struct usage *accounts)
{
	uint64_t faults = search->faults;
	VEC_EACH(child, &search->children)
		faults += child->faults;
	return faults > accounts->minor_faults + STARTER_FAULTS ||
	       (search->most_memory > accounts->peak_memory &&
		search->most_memory - accounts->peak_memory > memory_tolerance());
}
