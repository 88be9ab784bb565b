/* Capacities and holders, in the library's public form. */
#include <pthread.h>
#include <sys/resource.h>

#include "count/counters/census.h"
#include "count/holders/holders.h"

struct pmu_list {
	struct tally_pmus public;
	struct arena arena;
};

static struct tally_error *describe_pmu(struct arena *arena, const struct census_entry *entry,
					struct tally_pmu *pmu)
{
	struct capacity capacity =
		entry->status == TALLY_EXACT ? entry->capacity : (struct capacity){ 0 };
	*pmu = (struct tally_pmu){
		.name = arena_copy(arena, entry->pmu->name),
		.cpus = cpus_format(arena, &entry->pmu->cpus),
		.core = entry->pmu->core,
		.status = entry->status,
		.general = capacity.total.general,
		.fixed = (unsigned)__builtin_popcountll(capacity.total.fixed),
		.free = capacity.free.general,
		.free_if_pinned = capacity.pinnable.general,
	};
	TRY_ALLOC(pmu->name && pmu->cpus &&
		  (!entry->reason.cause || (pmu->cause = arena_copy(arena, entry->reason.cause))));
	return NULL;
}

static struct tally_error *list_pmus(struct pmu_list *list)
{
	AUTO(machine_free) struct machine machine = { 0 };
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(arena_free) struct arena scratch = { 0 };
	census_vec entries = { 0 };
	TRY(survey_start(&survey));
	TRY(census_take(&scratch, &machine, &survey, NULL, &entries));
	const struct tally_pmu **link = &list->public.first;
	for (size_t at = 0; at < entries.count;) {
		struct census_entry least = census_least(&entries, &at);
		if (least.unlimited)
			continue;
		struct tally_pmu *pmu;
		TRY_ALLOC(ARENA_NEW(&list->arena, pmu, 1));
		TRY(describe_pmu(&list->arena, &least, pmu));
		*link = pmu;
		link = &pmu->next;
	}
	return NULL;
}

static struct tally_error *no_place(void)
{
	return error_new(TALLY_ERROR_INVALID, "the place for the list is NULL");
}

struct tally_error *tally_pmus_measure(struct tally_pmus **out)
{
	if (!out)
		return no_place();
	struct pmu_list *list = calloc(1, sizeof(*list));
	TRY_ALLOC(list);
	struct tally_error *error = list_pmus(list);
	if (error)
		tally_pmus_free(&list->public);
	else
		*out = &list->public;
	return error;
}

void tally_pmus_free(struct tally_pmus *pmus)
{
	if (pmus)
		arena_free(&((struct pmu_list *)pmus)->arena);
	free(pmus);
}

struct holder_list {
	struct tally_holders public;
	struct holders found;
};

/* libbpf's printer is global, and before Linux 5.11 it raises the limit on locked memory. */
static struct tally_error *find_tidily(struct holders *holders)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct rlimit before, after;
	pthread_mutex_lock(&lock);
	getrlimit(RLIMIT_MEMLOCK, &before);
	struct tally_error *error = holders_find(holders);
	getrlimit(RLIMIT_MEMLOCK, &after);
	if (after.rlim_cur != before.rlim_cur || after.rlim_max != before.rlim_max)
		setrlimit(RLIMIT_MEMLOCK, &before);
	pthread_mutex_unlock(&lock);
	return error;
}

static struct tally_error *list_holders(struct holder_list *list)
{
	struct arena *arena = &list->found.arena;
	TRY(find_tidily(&list->found));
	list->public.blind_spot = list->found.blind_spot.cause;
	const struct tally_holder **link = &list->public.first;
	VEC_EACH(found, &list->found.all) {
		struct tally_holder *holder;
		const char **names;
		TRY_ALLOC(ARENA_NEW(arena, holder, 1) &&
			  ARENA_NEW(arena, names, found->events.count + 1));
		*holder = (struct tally_holder){ NULL, found->pid, found->comm, names,
						 .remedy = found->remedy };
		VEC_EACH(event, &found->events) {
			*names++ = event->name ?: "?";
			holder->competing += held_event_competes(event);
		}
		*link = holder;
		link = &holder->next;
	}
	return NULL;
}

struct tally_error *tally_holders_find(struct tally_holders **out)
{
	if (!out)
		return no_place();
	struct holder_list *list = calloc(1, sizeof(*list));
	TRY_ALLOC(list);
	struct tally_error *error = list_holders(list);
	if (error)
		tally_holders_free(&list->public);
	else
		*out = &list->public;
	return error;
}

void tally_holders_free(struct tally_holders *holders)
{
	if (holders)
		holders_free(&((struct holder_list *)holders)->found);
	free(holders);
}
