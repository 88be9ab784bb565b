/* What counts are worth: the one place that decides between exact, estimated and partial. */
#pragma once

#include "count/counters/bank.h"

/* One event's counts, added up over sites. A zeroed account is empty. */
struct account {
	long double value;  /* with each site's count scaled to its whole time */
	uint64_t raw;	    /* as the kernel counted */
	long double steady; /* the part of the value from kinds of core that take no turns */
	uint64_t running;   /* nanoseconds with a counter */
	uint64_t expected;  /* nanoseconds that it should have had one */
	bool present;	    /* it is open at one of the sites */
	bool scaled, starved, lost, stopped, missed_core, unconfirmed, unreadable;
};

/*
 * Adds what @bank counted between two snapshots to @accounts, which has one for each event. At
 * least @passed nanoseconds lay between them: all of those a whole CPU's groups must have seen.
 */
void account_add_bank(struct account *accounts, const struct bank *bank, const struct tally *from,
		      const struct tally *to, uint64_t passed);

/* Whether a clock that shows @seen nanoseconds has stood still while @passed went by. */
bool account_clock_stopped(uint64_t seen, uint64_t passed);

/* The time that the core groups of @group's pass ran, on all kinds of core together. */
uint64_t account_lane_running(const struct bank *bank, const struct group *group,
			      const struct tally *from, const struct tally *to);

/* The time on the kinds of core that take no part in the turns. */
uint64_t account_steady_running(const struct bank *bank, const struct tally *from,
				const struct tally *to);

/* In the event's unit. */
struct reading account_reading(const struct account *account, const struct event *event);

/* Whether the kernel only estimates @field, by where its timer ticks find a task. */
static inline bool account_is_by_ticks(enum usage_field field)
{
	return field == USAGE_USER_TIME || field == USAGE_SYSTEM_TIME;
}

/* Marks @reading, which is @field of the kernel's accounts, if that is so. */
void account_mark_ticks(enum usage_field field, struct reading *reading);

/* Applies what is known of the event itself to @reading, a plain count. */
void account_finish(const struct account *account, const struct event *event,
		    struct reading *reading);
