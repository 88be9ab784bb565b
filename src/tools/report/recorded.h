/* A recording as it is shown: the chosen samples and events, and notes on what they are worth. */
#pragma once

#include "report/report.h"
#include "sample/hotspots/share.h"

/* A recording without wakings may be root's too, and does not say whose it is. */
#define REMEDY_FOR_WAKINGS "record with sudo, and give a container CAP_SYS_ADMIN"

/* A sample is kept if it agrees with one entry of each list that has any. */
struct filter {
	int_vec pids, tids;
	string_vec comms;
	string_vec modules; /* that the sample is in, or the wait is credited to, by name or path */
};

bool filter_is_set(const struct filter *filter);

/* A zeroed one has the defaults. */
struct recorded_choice {
	const char *path, *event;
	struct module_search search;
	const char *window; /* of time, for time_window_read(); or NULL */
	const char *name;   /* for people, if the path would tell them nothing */
	bool without_launcher, without_idling;
	bool with_waits; /* their events are chosen too, if none is named */
	struct filter
		filter; /* shares are of what it keeps; the totals stay those of the whole file */
	/*
	 * The same recording, with stacks and all detail, if it has been read already. It is
	 * borrowed where that will do, which saves reading the binaries again.
	 */
	const struct sample_sums *loaded;
};

/* A zeroed one can be freed. */
struct recorded {
	struct sample_sums sums;
	const char *name;     /* of the file, for people */
	index_vec events;     /* those with samples that --event allows, in the file's order */
	struct whole *wholes; /* for each of the file's events: see whole_share() */
	bool borrows;	      /* all of its sums but the arena */
};

/* The search in @request is replaced by that of @choice. */
FALLIBLE recorded_load(struct recorded *recorded, const struct recorded_choice *choice,
		       struct sample_sums_request request);
void recorded_free(struct recorded *recorded);

const char *recorded_event_name(const struct recorded *recorded, size_t event);
bool recorded_has_waits(const struct recorded *recorded); /* it was made with --wall */

struct cell cell_of_part(struct report *report, const struct whole *whole, uint64_t period);

/* Of @event and the same on other kinds of core, the one of @events with the most weight. */
size_t recorded_busiest_kind(const struct recorded *recorded, size_t event);

/* For a command that shows one event: the first, on its busiest kind; and a note on the others. */
bool recorded_one_event(const struct recorded *recorded, struct report *report, size_t *event);

/* Says, once, why @module has no source lines, if they were looked for and it has none. */
void recorded_tell_of_lines(struct report *report, struct module *module);

/*
 * Tells of damage, lost and throttled samples, too few samples, broken stacks and modules without
 * names. With @named, each note begins with the file's name.
 */
void recorded_notes(const struct recorded *recorded, struct report *report, bool named);
