/* Events: what users name, and how the kernel is asked for it. */
#pragma once

#include <linux/perf_event.h>

#include "base/reading.h"
#include "host/machine/machine.h"
#include "host/usage.h"

enum event_source {
	SOURCE_CORE, /* takes one of a CPU core's counters */
	SOURCE_SOFTWARE,
	SOURCE_TRACEPOINT,
	SOURCE_BREAKPOINT,
	SOURCE_DEVICE, /* any other PMU */
	SOURCE_USAGE,  /* the clock, or the kernel's accounts of a process */
};

/* What can be known of a command without perf_events. */
enum usage_field {
	USAGE_NONE,
	USAGE_WALL_TIME,
	USAGE_USER_TIME,
	USAGE_SYSTEM_TIME,
	USAGE_CPU_TIME,
	USAGE_VOLUNTARY_SWITCHES,
	USAGE_PEAK_MEMORY,
	USAGE_FAULTS,
	USAGE_MINOR_FAULTS,
	USAGE_MAJOR_FAULTS,
	USAGE_SWITCHES,
};

/* Wall time is no part of @usage, and gives 0. */
uint64_t usage_value(const struct usage *usage, enum usage_field field);

/* Bits for perf's modifier letters. With none of the first three set, all modes count. */
enum {
	MODIFIER_USER = 1 << 0,
	MODIFIER_KERNEL = 1 << 1,
	MODIFIER_HYPERVISOR = 1 << 2,
	MODIFIER_GUEST = 1 << 3,
	MODIFIER_HOST = 1 << 4,
	MODIFIER_NOT_IDLE = 1 << 5,
	MODIFIER_PINNED = 1 << 6,
	MODIFIER_EXCLUSIVE = 1 << 7,
	/* These change no count. */
	MODIFIER_PRECISE = 7 << 8, /* a bit for each p */
	MODIFIER_MOST_PRECISE = 1 << 11,
	MODIFIER_READS_GROUP = 1 << 12,

	MODIFIER_SAMPLING = MODIFIER_PRECISE | MODIFIER_MOST_PRECISE | MODIFIER_READS_GROUP,
	MODIFIER_MODES = MODIFIER_USER | MODIFIER_KERNEL | MODIFIER_HYPERVISOR,
	MODIFIER_SCOPE = MODIFIER_MODES | MODIFIER_GUEST | MODIFIER_HOST | MODIFIER_NOT_IDLE,
};

/* How one PMU counts an event. */
struct event_code {
	struct pmu *pmu; /* NULL for software events, tracepoints and breakpoints */
	uint32_t type, breakpoint_type;
	uint64_t config[3];
	bool unconfirmed; /* if the CPU lacks it, it opens all the same and reads 0 */

	/* What the vendor says of it. */
	bool taken_alone;  /* no other general counter may be used meanwhile */
	uint64_t counters; /* general ones from bit 0, fixed ones from bit 32; 0 if not stated */
};

/* A place in the kernel or in a program at which to count passes. */
struct probe_point {
	const char *place; /* as kprobe_events or uprobe_events takes it */
	bool in_kernel, on_return;
};

struct event {
	const char *name;	/* as reported */
	const char *asked_name; /* set if ":u" had to be added to it */
	const char *spelling;	/* as typed, where name= has given it another name */
	const char *meaning; /* the same for all spellings of a well-known event; otherwise NULL */
	const char *unit;    /* "" for a plain count */
	double scale;	     /* units a count */
	enum event_source source;
	enum usage_field usage;	      /* where else its value can be had */
	VEC(struct event_code) codes; /* the value is their sum: one a kind of core, or a device */
	unsigned modifiers;
	unsigned group;	 /* shared by the events of one {group}; otherwise 0 */
	bool level;	 /* a reading is the present level, not a running count */
	bool every_core; /* is meant for all kinds of core, though some may lack a code */
	bool optional;	 /* nobody asked for it by name, so it may be left out */

	uint64_t period, frequency; /* of sampling, if its terms give one */
	const char *errata;	 /* the vendor's names for known faults in counting it, or NULL */
	const char *filter;	 /* of a tracepoint, in the kernel's language; or NULL */
	const char *cgroup;	 /* if not NULL, the only one in which it is wanted */
	const struct cpus *cpus; /* if not NULL, the only ones on which it is wanted */
	const struct probe_point *probe; /* a tracepoint that has yet to be made, or NULL */

	/* Set once it is known that it cannot be counted. */
	enum tally_status absence;
	struct reason why_absent;
};

/* A zeroed list is empty. */
struct event_list {
	struct arena arena;
	VEC(struct event) events;
	unsigned groups;
	const char *pmu_filter;	      /* see event_list_keep_to_pmus() */
	struct vendor_tables *vendor; /* NULL until a name needs the catalog */
	struct catalog *own_catalog;  /* that was opened for it, or NULL */
	struct catalog *lent_catalog; /* one that is open already and outlives the list, or NULL */
};

enum {
	EVENT_NAME_MAX = 1024,
	EVENT_COUNT_MAX = 16384,
};

/* Appends the events that @text names, in perf's syntax. @machine must outlive @list. */
FALLIBLE event_list_parse(struct event_list *list, struct machine *machine, const char *text);
void event_list_free(struct event_list *list);

/*
 * On how many PMUs the one event @name counts here: 0 if it is unknown, or no PMU has it. Of the
 * kinds of core, only @pmu is considered unless that is NULL. Where there is no PMU at all, a known
 * name gives 1, so that counting it can say so. @list gains no event, and makes the next call
 * quick.
 */
size_t event_sources(struct event_list *list, struct machine *machine, const char *name,
		     const char *pmu);

/* Sets only what the event asks for: some PMUs refuse any other attribute. */
struct perf_event_attr event_attr(const struct event *event, const struct event_code *code);

void event_rule_out(struct event *event, enum tally_status status, struct reason reason);

static inline bool event_is_absent(const struct event *event)
{
	return event->absence != TALLY_EXACT;
}

/* Whether it is a software event whose value has to come from the kernel's accounts. */
static inline bool event_falls_back(const struct event *event)
{
	return event->source == SOURCE_USAGE &&
	       (event->usage == USAGE_CPU_TIME || event->usage > USAGE_PEAK_MEMORY);
}

/* Whether it has a counter of its own for all or most page faults. */
static inline bool event_counts_faults(const struct event *event)
{
	return event->source == SOURCE_SOFTWARE && !(event->modifiers & MODIFIER_KERNEL) &&
	       (event->usage == USAGE_FAULTS || event->usage == USAGE_MINOR_FAULTS);
}

static inline bool event_is_system_wide(const struct event *event)
{
	return event->codes.count && event->codes.items[0].pmu &&
	       event->codes.items[0].pmu->system_wide;
}

static inline bool event_counts_kernel(const struct event *event)
{
	return !(event->modifiers & MODIFIER_MODES) || event->modifiers & MODIFIER_KERNEL;
}

/* Whether what the kernel does for perf_events can add to it. Clocks aside, software events are
 * safe. */
static inline bool event_sees_kernel_work(const struct event *event)
{
	return (event->source == SOURCE_CORE || event->source == SOURCE_TRACEPOINT) &&
	       event_counts_kernel(event);
}

/* @name with the modifier @letters added, or NULL without memory. */
char *event_name_with(struct arena *arena, const char *name, const char *letters);

/* The letters of the modifiers that narrow what is counted, as ":u", or "". */
struct modifier_letters {
	char text[12];
};
struct modifier_letters event_scope_letters(unsigned modifiers);

/* False unless all of @letters, @length of them, are modifiers. */
bool event_parse_modifiers(const char *letters, size_t length, unsigned *modifiers);
