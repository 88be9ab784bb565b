/* Holders as BPF sees them: each event goes to whatever keeps it alive. */
#include <inttypes.h>

#include "count/holders/sources.h"

/* One event's sightings come together: first those of no process, then process by process. */
static int by_event_and_holder(const void *first, const void *second)
{
	const struct sighting *a = first, *b = second;
	return ORDER_OF(a->id, b->id) ?: ORDER_OF(a->holder, b->holder);
}

static enum held_state state_of(const struct sighting *sighting)
{
	/* A group stands still with its leader, whatever its members' own states say. */
	int state = sighting->leader_state < KERNEL_STATE_INACTIVE ? sighting->leader_state
								   : sighting->state;
	switch (state) {
	case KERNEL_STATE_ACTIVE:
		return HELD_ACTIVE;
	case KERNEL_STATE_INACTIVE:
		return HELD_WAITING;
	case KERNEL_STATE_OFF:
		return HELD_DISABLED;
	case KERNEL_STATE_ERROR:
		return HELD_FAILED;
	default:
		/* The copies in its thread's descendants count on. */
		return sighting->has_copies ? HELD_WAITING : HELD_ENDED;
	}
}

static struct tally_error *describe(struct search *search, const struct sighting *sighting,
				    struct held_event *event)
{
	struct arena *arena = &search->holders->arena;
	struct perf_event_attr attr = { 0 }, leader = { 0 };
	memcpy(&attr, sighting->attr, sizeof(sighting->attr));
	memcpy(&leader, sighting->leader_attr, sizeof(sighting->leader_attr));
	*event = (struct held_event){
		.state = state_of(sighting),
		.id = sighting->id,
		.pinned = leader.pinned,
		.inherited = attr.inherit,
		.cpu = sighting->cpu,
		.target_pid = sighting->target.pid,
		.target_tid = sighting->target.tid,
	};
	if (sighting->has_target)
		TRY_ALLOC(event->target_comm = arena_copy(arena, sighting->target.comm));
	if (sighting->has_cgroup)
		TRY_ALLOC(event->cgroup =
				  arena_copy(arena, *sighting->cgroup ? sighting->cgroup : "/"));
	const char *traced = NULL;
	if (*sighting->trace_name)
		TRY_ALLOC(traced = arena_printf(&search->scratch, "%s:%s", sighting->trace_system,
						sighting->trace_name));
	return search_name(search, &attr, (uint32_t)sighting->pmu_type, traced, event);
}

/* Only the function that a kernel's event calls on overflow tells who made it. */
static struct holder part_of_kernel(struct arena *arena, const char *handler)
{
	if (text_after(handler, "watchdog_overflow"))
		return WATCHDOG_HOLDER;
	const char *name = text_after(handler, "kvm_")	    ? "KVM"
			   : text_after(handler, "ptrace_") ? "ptrace"
			   : text_after(handler, "perf_event_output") || text_after(handler, "0x")
				   ? "kernel"
				   : arena_printf(arena, "kernel: %s", handler);
	return (struct holder){ HOLDER_KERNEL, .comm = name };
}

static unsigned kept_by(const struct sighting *sighting)
{
	static const unsigned bits[] = {
		[SEEN_IN_DESCRIPTOR] = KEPT_BY_DESCRIPTOR,
		[SEEN_IN_MAPPING] = KEPT_BY_MAPPING,
		[SEEN_IN_BPF_LINK] = KEPT_BY_BPF_LINK,
		[SEEN_IN_BPF_MAP] = KEPT_BY_BPF_MAP,
	};
	return bits[sighting->place];
}

/* All sightings of one event. */
struct run {
	const struct sighting *first, *end;
};

/* Whether another sighting speaks for the link or map in which @object saw the event. */
static bool is_repeated(struct run run, const struct sighting *object)
{
	for (const struct sighting *other = object + 1; other < run.end; other++)
		if (other->place == object->place && other->bpf_id == object->bpf_id)
			return true;
	return false;
}

static struct tally_error *add_bpf_object(struct search *search, const struct sighting *sighting,
					  struct held_event event)
{
	const char *kind = sighting->place == SEEN_IN_BPF_LINK ? "link" : "map";
	struct holder who = { HOLDER_BPF, .comm = arena_printf(&search->scratch, "BPF %s %" PRIu32,
							       kind, sighting->bpf_id) };
	TRY_ALLOC(who.comm);
	event.kept_by = kept_by(sighting);
	return search_add(search, who, event);
}

/* For an event in nobody's descriptors, mappings or BPF objects. */
static struct tally_error *add_to_maker(struct search *search, const struct sighting *sighting,
					struct held_event event)
{
	const struct sighted_task *opener = &sighting->opener;
	event.kept_by = sighting->of_kernel ? KEPT_BY_KERNEL : KEPT_BY_OTHER;
	if (opener->pid)
		return search_add(search, (struct holder){ HOLDER_PROCESS, opener->pid }, event);
	struct holder who = { HOLDER_UNSEEN, .comm = *opener->comm ? opener->comm : "unknown" };
	if (sighting->of_kernel)
		who = part_of_kernel(&search->scratch, sighting->handler);
	TRY_ALLOC(who.comm);
	return search_add(search, who, event);
}

static struct tally_error *add_event(struct search *search, struct run run)
{
	struct held_event event;
	TRY(describe(search, run.first, &event));
	size_t in_contexts = 0, count = (size_t)(run.end - run.first);
	for (const struct sighting *sighting = run.first; sighting < run.end; sighting++)
		in_contexts += sighting->place == SEEN_IN_CONTEXT;
	/* It came or went during the search, so its process may simply have been missed. */
	bool fleeting = in_contexts == 1;
	if (in_contexts == count)
		return fleeting ? NULL : add_to_maker(search, run.first, event);

	for (const struct sighting *sighting = run.first; sighting < run.end; sighting++) {
		if (!sighting->holder) {
			if (sighting->bpf_id && !fleeting && !is_repeated(run, sighting))
				TRY(add_bpf_object(search, sighting, event));
			continue;
		}
		event.kept_by |= kept_by(sighting);
		if (sighting + 1 < run.end && sighting[1].holder == sighting->holder)
			continue;
		TRY(search_add(search, (struct holder){ HOLDER_PROCESS, sighting->holder }, event));
		event.kept_by = 0;
	}
	return NULL;
}

struct tally_error *search_inspected(struct search *search, struct inspection *inspection)
{
	VEC_SORT(&inspection->sightings, by_event_and_holder);
	const struct sighting *all = inspection->sightings.items;
	for (size_t first = 0, end; first < inspection->sightings.count; first = end) {
		for (end = first;
		     end < inspection->sightings.count && all[end].id == all[first].id;)
			end++;
		TRY(add_event(search, (struct run){ all + first, all + end }));
	}
	return NULL;
}
