/* Whom `perftally stat` counts: pids, threads, CPUs and cgroups as users type them. */
#include "cli/stat/stat.h"
#include "host/cgroups.h"
#include "tools/common/tasks.h"

struct tally_error *stat_add_processes(struct stat_job *job, const char *list)
{
	job->typed_pids = list;
	return target_add_tasks(&job->arena, &job->experiment.target, list, true);
}

struct tally_error *stat_add_threads(struct stat_job *job, const char *list)
{
	job->typed_tids = list;
	return target_add_tasks(&job->arena, &job->experiment.target, list, false);
}

static struct tally_error *add_cgroup(struct stat_job *job, const char *name)
{
	string_vec *cgroups = &job->experiment.target.cgroups;
	VEC_EACH(known, cgroups)
		if (text_equal(*known, name))
			return NULL;
	TRY_ALLOC(VEC_PUSH(&job->arena, cgroups, name));
	return NULL;
}

/* A name that exists is taken as it is: systemd's have dots and backslashes in them. */
static struct tally_error *add_matching_cgroups(struct stat_job *job, const char *text)
{
	const char *root;
	AUTO_CLOSE int fd = -1;
	TRY(cgroups_find_root(&job->arena, &root));
	struct tally_error *error = cgroups_open(root, text, &fd);
	if (!error || !strpbrk(text, "{}[]()|*+?^$"))
		return error ?: add_cgroup(job, text);
	tally_error_free(error);
	string_vec names = { 0 };
	TRY(cgroups_match(&job->arena, root, text, &names));
	VEC_EACH(name, &names)
		TRY(add_cgroup(job, *name));
	return NULL;
}

/* As in perf, -G gives its names to the events before it that have none yet, in order. */
struct tally_error *stat_add_cgroups(struct stat_job *job, const char *list, bool for_each)
{
	if (job->experiment.target.cgroups.count && for_each != job->for_each_cgroup)
		return usage_error(&stat_command, "-G and --for-each-cgroup cannot go together");
	job->for_each_cgroup = for_each;
	char *rest = arena_copy(&job->arena, list);
	TRY_ALLOC(rest);
	size_t next = 0, count = job->events.events.count;
	struct event *events = job->events.events.items;
	while (next < count && events[next].cgroup)
		next++;
	for (char *name; (name = strsep(&rest, ","));) {
		if (for_each) {
			TRY(add_matching_cgroups(job, name));
			continue;
		}
		if (next < count)
			events[next++].cgroup = name;
		else if (job->experiment.target.cgroups.count)
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "-G names more cgroups than there are events before it"),
				"--for-each-cgroup counts every event in each");
		TRY(add_cgroup(job, name));
	}
	return NULL;
}

static struct tally_error *check_target(const struct stat_job *job)
{
	const struct experiment *experiment = &job->experiment;
	const struct target *target = &experiment->target;
	bool has_command = experiment->argv[0],
	     has_tasks = target->pids.count || target->tids.count;
	const struct usage_check checks[] = {
		{ has_tasks && (job->system_wide || target->cgroups.count),
		  "-p and -t cannot go with -a or a cgroup" },
		{ target->cgroups.count && experiment->split.threads,
		  "--per-thread cannot go with a cgroup" },
		{ target->kind == TARGET_COMMAND && !has_command && !job->only_plan,
		  "no command to count; -a counts the whole system, and -p a process" },
		{ experiment->rounds > 1 && !has_command, "-r needs a command to repeat" },
		{ experiment->run_each_pass && target->kind != TARGET_COMMAND,
		  "--passes runs a command again, which cannot be done with -p, -t, -a, -C or a "
		  "cgroup; their events take turns" },
		{ experiment->run_each_pass && experiment->timing.interval,
		  "--passes cannot go with -I" },
		{ experiment->split.threads &&
			  (experiment->rounds > 1 || experiment->run_each_pass),
		  "--per-thread cannot go with -r or --passes: each run has other threads" },
	};
	return usage_check(&stat_command, checks, COUNT_OF(checks));
}

struct tally_error *stat_settle_target(struct stat_job *job)
{
	struct experiment *experiment = &job->experiment;
	struct target *target = &experiment->target;
	/* With nothing else to count, perf counts the system. A bare `stat` is more likely a slip.
	 */
	bool timed = experiment->timing.interval || experiment->timing.duration ||
		     job->presenter == &perf_presenter;
	if (target->pids.count || target->tids.count)
		target->kind = TARGET_TASKS;
	else if (job->system_wide || job->typed_cpus || target->cgroups.count ||
		 (!experiment->argv[0] && timed))
		target->kind = experiment->split.threads ? TARGET_TASKS : TARGET_CPUS;

	/* What runs already may have counters of its own, or be counted by others. */
	if (target->kind != TARGET_COMMAND && job->pinning == PIN_IF_NEEDED)
		job->pinning = PIN_NEVER;
	return check_target(job);
}
