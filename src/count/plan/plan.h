/* A plan: the kernel groups that count a list of events, and when each has its turn. */
#pragma once

#include "count/plan/packing.h"
#include "events/event.h"

enum member_role {
	ROLE_ASKED,
	ROLE_WITNESS, /* a software event that is never off, to compare clocks with */
	ROLE_ANCHOR,  /* is in every pass, and measures the work done in it */
	ROLE_HELPER,  /* leads top-down metrics, or keeps time on a kind of core */
};

struct member {
	const struct event *event;
	struct event_code code;
	enum member_role role;
	size_t index; /* in the event list, if asked for */
	size_t group;
};

struct group {
	size_t first, count; /* its members, the leader first */
	enum event_source source;
	struct pmu *pmu;
	int pass; /* or PASS_EVERY */
	/* The core groups of one pass, one for each kind of core, stand together from here. */
	size_t lane_first, lane_count;
	bool pinned, exclusive;
	bool steady; /* has all events of its kind of core, which takes no part in the turns */
};

/* A zeroed plan is empty. It borrows the events, which must not change. */
struct plan {
	struct arena arena;
	const struct event_list *events;
	VEC(struct member) members;
	VEC(struct group) groups;
	int *pass_of;		    /* for each event */
	const struct event *anchor; /* the first, or NULL */
	size_t passes, lower_bound;
	bool packed;	  /* by the rules; otherwise all is in one pass, for the kernel to judge */
	bool has_witness; /* as group 0 */
	bool has_steady_groups;
};

/* The events that can be anchors, the best first. */
enum anchor {
	ANCHOR_INSTRUCTIONS,
	ANCHOR_CYCLES,
	ANCHOR_REFERENCE_CYCLES,
	ANCHORS,
};

/* Kinds of core are bits, in the order of @cores. */
struct plan_layout {
	const pmu_vec *cores; /* NULL if no event needs them */
	const int *pass_of;   /* for each core event; NULL puts all in one pass */
	size_t passes;
	const struct event *anchors; /* one for each enum anchor; NULL if the kernel refused one */
	const struct event *timekeeper; /* for a kind of core that a pass has no event on */
	unsigned anchor_kinds[ANCHORS]; /* where each is to be counted */
	unsigned steady_kinds;		/* these count all their events in every pass */
	bool pinned, rotating;
};

/* Replaces what @plan held. */
FALLIBLE plan_build(struct plan *plan, const struct event_list *events,
		    const struct plan_layout *layout);
void plan_free(struct plan *plan);

/*
 * If task-clock is asked for, it serves as the witness too, and the kernel has one event less to
 * copy at each fork. The witness then has ROLE_ASKED. It needs host_perf_has_one_context().
 */
FALLIBLE plan_make_clock_witness(struct plan *plan);

static inline bool group_is_in_pass(const struct group *group, int pass)
{
	return group->pass == PASS_EVERY || group->pass == pass;
}

/* Whether @pass, or PASS_EVERY for all, gives @event's value. Pass 0 gives those without a turn. */
static inline bool plan_counts_in(const struct plan *plan, int pass, size_t event)
{
	int own = plan->pass_of[event];
	return pass == PASS_EVERY || own == pass || (own == PASS_EVERY && pass == 0);
}

/* The anchor, unless it counts only the kernel: that serves rotation, but is not the work. */
static inline const struct event *plan_measure_of_work(const struct plan *plan)
{
	return plan->anchor && !(plan->anchor->modifiers & MODIFIER_KERNEL) ? plan->anchor : NULL;
}

static inline bool plan_counts_work(const struct event *event)
{
	return text_equal(event->meaning, "instructions") || text_equal(event->meaning, "cycles");
}

/* Whether what the kernel does for us would be in a count that was asked for. */
bool plan_sees_kernel_work(const struct plan *plan);

/* Whether the core group @group counts the event with @index. */
bool plan_group_has(const struct plan *plan, const struct group *group, size_t index);

/* The code of @event for @pmu, or NULL. */
const struct event_code *plan_code_on(const struct event *event, const struct pmu *pmu);

struct member plan_witness(void);
