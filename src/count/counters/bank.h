/* A plan's groups, open at one site. */
#pragma once

#include "count/counters/group.h"

struct bank_mode {
	bool inherit, on_exec, reports_exits; /* as in struct group_mode */
	const char *cgroup;		      /* the name of the site's, or NULL */
	int pass;			      /* the one to start with */
	bool all_passes;		      /* open the others too, stopped */
	bool devices_only;		      /* only the groups of system-wide PMUs */
	const pmu_vec *devices;		      /* with that, the PMUs */
	/* Two banks can divide a thread between them, by source_is_unlimited(). */
	bool unlimited_only, limited_only;
	bool threads_only; /* as in struct group_mode */
};

/* Whether an event can be counted twice at no cost to any other. */
static inline bool source_is_unlimited(enum event_source source)
{
	return source == SOURCE_SOFTWARE || source == SOURCE_TRACEPOINT;
}

/*
 * A snapshot is a tally for each of the plan's members, and one more: the witness again, read after
 * all the others. So between two snapshots, the witness's time from the earlier's second reading to
 * the later's first is time that every group must have seen.
 */
static inline size_t snapshot_size(const struct plan *plan)
{
	return plan->members.count + 1;
}

enum {
	BANK_ABSENT = -1,
	BANK_CLOSED = -2,
};

struct bank {
	const struct plan *plan;
	struct site site;
	struct bank_mode mode; /* .pass follows bank_turn() */
	int *fds;	       /* for each member: a descriptor, BANK_ABSENT or BANK_CLOSED */
	struct tally *now;     /* the latest snapshot */
	struct tally *skipped; /* what was counted in pauses, which is not in it; or NULL */
	bool paused;
	bool clocks_drift; /* the witness has a clock of its own */
	bool unreadable;   /* a group that keeps its own time failed the latest snapshot */
	bool evicted;	   /* a pinned group of every pass has been found without its counters */
	bool stuck;	   /* a group of every pass would not start or stop */
	bool unstarted;	   /* any group would not start, which its own clocks do not show */
	bool dissolved;	   /* the kernel took a group apart, as when its CPU goes offline */
};

/* On failure nothing stays open, and the error's system_error tells ESRCH from the rest. */
FALLIBLE bank_open(struct bank *bank, struct arena *arena, const struct plan *plan,
		   struct site site, struct bank_mode mode);
void bank_close(struct bank *bank);

/* The same in two steps, of which the second shares nothing with other banks. */
FALLIBLE bank_prepare(struct bank *bank, struct arena *arena, const struct plan *plan,
		      struct site site, struct bank_mode mode);
FALLIBLE bank_open_prepared(struct bank *bank);

/*
 * When all of a thread's events are inherited, the kernel may swap its originals with a child's
 * copies. Events that are not inherited prevent that, for as long as @guards stay open. Some are
 * -1.
 */
enum {
	BANK_GUARDS = 2
};
FALLIBLE bank_keep_originals(const struct plan *plan, pid_t tid, int guards[BANK_GUARDS]);

static inline bool bank_has(const struct bank *bank, const struct group *group)
{
	return bank->fds[group->first] != BANK_ABSENT;
}

/* Whether its first tally has a clock that runs whenever the site is watched. */
static inline bool bank_has_own_clock(const struct bank *bank)
{
	const struct plan *plan = bank->plan;
	return plan->groups.count && bank_has(bank, plan->groups.items) &&
	       !bank->mode.devices_only && !bank->mode.unlimited_only;
}

/* An event can be open, for its group's sake, where its count is not wanted. */
bool bank_wants(const struct bank *bank, const struct event *event);

static inline bool bank_turns_on_cpu(const struct bank *bank)
{
	return bank->mode.all_passes && bank->site.pid == -1;
}

/* Starts or stops the groups of the present pass. */
void bank_switch(struct bank *bank, bool on);

/*
 * A thread that is born during a switch can keep the old state for good, with all its offspring. So
 * inherited groups stay on, and what they count in a pause is left out of .now. The first pause
 * begins with bank_prepare_pauses(). bank_pause() takes a snapshot, which then stands.
 */
FALLIBLE bank_prepare_pauses(struct bank *bank, struct arena *arena);
void bank_pause(struct bank *bank);
void bank_resume(struct bank *bank);

/* Hands the counters from the present pass to @pass, and reads the core groups that were on. */
void bank_turn(struct bank *bank, int pass);

/* Reads the groups of the present pass. That interrupts no thread on another kind of core. */
void bank_read_pass(struct bank *bank);

/* Takes a snapshot. A group that cannot be read keeps its tallies, which shows as lost time. */
void bank_read(struct bank *bank);

/* The time that the site has been watched between two snapshots: for a task, its time on a CPU. */
uint64_t bank_watched_time(const struct bank *bank, const struct tally *from,
			   const struct tally *to);
