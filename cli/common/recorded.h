/* What the commands that read a recording share: options, loading, shares and notes. */
#pragma once

#include "cli/common/delivery.h"
#include "report/report.h"
#include "sample/hotspots/filter.h"
#include "sample/hotspots/share.h"

enum {
	EXIT_DAMAGED = 1,
};

/* Clear of the ids that a command counts up from OPTION_LONG_ONLY. */
enum {
	OPTION_SYMFS = OPTION_LONG_ONLY + 512,
	OPTION_KALLSYMS,
	OPTION_RECORDED_EVENT,
	OPTION_NO_LAUNCHER,
};

/* For recorded_option(). The first are for a command that names its recordings otherwise. */
/* clang-format off */
#define SYMBOL_OPTIONS \
	{ OPTION_SYMFS, "symfs", "FOLDER", "look for binaries under FOLDER" }, \
	{ OPTION_KALLSYMS, "kallsyms", "FILE", "take the kernel's names from FILE" }
#define RECORDED_OPTIONS \
	{ 'i', "input", "FILE", "the recording, or - for standard input (perf.data)" }, \
	{ OPTION_RECORDED_EVENT, "event", "NAME", "only the samples of this event" }, \
	{ OPTION_NO_LAUNCHER, "no-launcher", NULL, "leave out the samples of mpirun and its daemons" }, \
	SYMBOL_OPTIONS
/* clang-format on */

/* A zeroed one has the defaults. */
struct recorded_choice {
	const char *path, *event;
	struct module_search search;
	bool without_launcher;
	struct filter filter; /* shares are of what it keeps */
};

/* False, and nothing is done, if @option is none of RECORDED_OPTIONS. */
bool recorded_option(struct recorded_choice *choice, const struct option_spec *option,
		     const char *argument);

/* As delivery_open() for standard output, but it refuses to replace a recording. */
FALLIBLE recorded_open_delivery(struct delivery *delivery);

/* A zeroed one can be freed. */
struct recorded {
	struct sample_sums sums;
	const char *name;     /* of the file, for people */
	index_vec events;     /* those with samples that --event allows, in the file's order */
	struct whole *wholes; /* for each of the file's events: see whole_share() */
};

/* The search in @request is replaced by that of @choice. */
FALLIBLE recorded_load(struct recorded *recorded, const struct recorded_choice *choice,
		       struct sample_sums_request request);
void recorded_free(struct recorded *recorded);

const char *recorded_event_name(const struct recorded *recorded, size_t event);

/* Of @event and the same on other kinds of core, the one of @events with the most weight. */
size_t recorded_busiest_kind(const struct recorded *recorded, size_t event);

/* For a command that shows one event: the first, on its busiest kind; and a note on the others. */
bool recorded_one_event(struct recorded *recorded, struct report *report, size_t *event);

/*
 * Tells of damage, lost and throttled samples, too few samples, broken stacks and modules without
 * names. With @named, each note begins with the file's name. It comes after the tables, since it
 * also fails the report if names, lines or callers went missing for want of memory.
 */
void recorded_notes(struct recorded *recorded, struct report *report, bool named);

/* 0, or EXIT_DAMAGED. */
int recorded_status(const struct recorded *recorded);

/* For people: "12.34%", and the longer side of the interval as "±0.56". */
struct cell cell_share(struct report *report, const struct reading *share);
struct cell cell_share_margin(struct report *report, const struct reading *share);

/* For machines: the value, the low end and the high end, each null if there is none. */
void cells_of_share(struct cell cells[static 3], const struct reading *share);
