#include "tools/stat/request.h"

#include "host/cgroups.h"

enum target_kind stat_target_kind(const struct stat_request *request)
{
	const struct experiment *experiment = &request->experiment;
	const struct target *target = &experiment->target;
	/* With nothing else to count, perf counts the system. A bare `stat` is likely a slip. */
	bool timed = experiment->timing.interval || experiment->timing.duration;
	if (target->pids.count || target->tids.count || request->target.app)
		return TARGET_TASKS;
	if (target->kind == TARGET_CPUS || request->target.system_wide || request->target.cpus ||
	    target->cgroups.count || (!experiment->argv[0] && timed))
		return experiment->split.threads ? TARGET_TASKS : TARGET_CPUS;
	return TARGET_COMMAND;
}

struct tally_error *stat_add_optional_events(struct event_list *events, struct machine *machine,
					     const char *text)
{
	size_t first = events->events.count;
	TRY(event_list_parse(events, machine, text));
	for (size_t i = first; i < events->events.count; i++)
		events->events.items[i].optional = true;
	return NULL;
}

static struct tally_error *add_cgroup(struct arena *arena, string_vec *cgroups, const char *name)
{
	TRY_ALLOC(texts_have(cgroups, name) || VEC_PUSH(arena, cgroups, name));
	return NULL;
}

/* A name that exists is taken as it is: systemd's have dots and backslashes in them. */
static struct tally_error *add_matching_cgroups(struct arena *arena, string_vec *cgroups,
						const char *text)
{
	const char *root;
	AUTO_CLOSE int fd = -1;
	TRY(cgroups_find_root(arena, &root));
	struct tally_error *error = cgroups_open(root, text, &fd);
	if (!error || !strpbrk(text, "{}[]()|*+?^$"))
		return error ?: add_cgroup(arena, cgroups, text);
	tally_error_free(error);
	string_vec names = { 0 };
	TRY(cgroups_match(arena, root, text, &names));
	VEC_EACH(name, &names)
		TRY(add_cgroup(arena, cgroups, *name));
	return NULL;
}

/* As in perf, -G gives its names to the events before it that have none yet, in order. */
struct tally_error *stat_add_cgroups(struct stat_request *request, struct arena *arena,
				     const char *list)
{
	string_vec *cgroups = &request->experiment.target.cgroups;
	char *rest = arena_copy(arena, list);
	TRY_ALLOC(rest);
	size_t next = 0, count = request->events.named.events.count;
	struct event *events = request->events.named.events.items;
	while (next < count && events[next].cgroup)
		next++;
	for (char *name; (name = strsep(&rest, ","));) {
		if (request->target.for_each_cgroup) {
			TRY(add_matching_cgroups(arena, cgroups, name));
			continue;
		}
		if (next < count)
			events[next++].cgroup = name;
		else if (cgroups->count)
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "-G names more cgroups than there are events before it"),
				"--for-each-cgroup counts every event in each");
		TRY(add_cgroup(arena, cgroups, name));
	}
	return NULL;
}

struct tally_error *stat_set_sort(struct stat_request *request, struct arena *arena,
				  const char *list)
{
	static const char names[SORT_KEYS][17] = { "",	  "count", "count_per_thread", "cpu", "pid",
						   "tid", "comm" };
	char *rest = arena_copy(arena, list);
	TRY_ALLOC(rest);
	memset(request->listing.sort, 0, sizeof(request->listing.sort));
	size_t count = 0;
	for (char *word; (word = strsep(&rest, ",")); count++) {
		enum sort_key key = SORT_COUNT;
		while (key < SORT_KEYS && !text_equal_any_case(word, names[key]))
			key++;
		if (key == SORT_KEYS || count + 1 == SORT_KEYS)
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "cannot sort by '%.40s'", word),
				"name each of count, count_per_thread, cpu, pid, tid and comm at "
				"most once");
		request->listing.sort[count] = key;
	}
	return NULL;
}
