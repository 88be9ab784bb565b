/* Finds out, by opening them, which events this user can count here, and fits them to that. */
#pragma once

#include "events/event.h"
#include "host/machine/access.h"

/* A zeroed survey can be freed. */
struct survey {
	struct arena arena;
	struct access access;
	struct reason restriction; /* what keeps the access level from being higher */
	int_vec keepers;	   /* tracepoints: the last close of each takes about 50 ms */
	bool no_pmu;
	bool widened; /* some events ignore their ":u" or ":k", which could only falsify them */
};

FALLIBLE survey_start(struct survey *survey);

/*
 * Rules out what cannot be counted. With @has_usage, the kernel's accounts of a command stand in
 * for the software events that are forbidden.
 */
FALLIBLE survey_events(struct survey *survey, struct machine *machine, struct event_list *events,
		       bool has_usage);

void survey_free(struct survey *survey);

/* The error for a refusal that no event is to blame for, such as EMFILE; otherwise NULL. */
FALLIBLE survey_shortage(int number);
