/* The cgroups that are counted, as they come and go. */
#pragma once

#include "base/hash.h"
#include "tools/export/monitor.h"
#include "tools/export/totals.h"

struct roster_entry {
	char *name;
	struct totals totals;
	uint64_t id;		   /* of the cgroup that had the name at the last scan, or 0 */
	struct monitor *monitor;   /* NULL if it is not being counted */
	uint64_t monitor_id;	   /* of the cgroup that the monitor is on */
	struct monitor *successor; /* is to take over at the round's end */
	bool is_new, failed;
	UT_hash_handle hh;
};

/* A zeroed one can be freed. */
struct roster {
	const char *root;
	const string_vec *wildcards;
	size_t event_count;
	size_t limit;
	size_t left_out; /* at the last scan, for the limit's sake */

	struct roster_entry *present;
	/* As many as the limit, oldest first: the totals of a name that comes back must not fall.
	 */
	struct roster_entry *departed;
};

#define ROSTER_EACH(entry, roster)                                                                 \
	for (struct roster_entry *entry = (roster)->present; entry; (entry) = (entry)->hh.next)

/* Finds out which cgroups there are. Those that have gone stay until the scan after this one. */
FALLIBLE roster_scan(struct roster *roster);

/*
 * Starts a successor for each that has no monitor, or one on an earlier cgroup of its name.
 * Failures stop nothing. The error is that of the first which had not failed before.
 */
FALLIBLE roster_open_successors(struct roster *roster, const struct monitor_setup *setup);

/* Adds the round that the monitors have been read for to the totals. */
FALLIBLE roster_end_round(struct roster *roster);

/* Closes the monitors on cgroups that have gone, and lets successors take over. */
void roster_hand_over(struct roster *roster);

/* Closes all monitors. */
void roster_stand_down(struct roster *roster);
void roster_free(struct roster *roster);
