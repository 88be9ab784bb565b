/* The entries of a listing, and what decides whether an event gets one. */
#pragma once

#include "count/counters/survey.h"
#include "count/metrics/book.h"
#include "report/report.h"

struct listing_request {
	const char *const *patterns; /* parts of names, wildcards or kinds; they end with NULL */
	bool all;		     /* also what is deprecated, or cannot be counted here */
	bool verbose;		     /* the longer descriptions */
	bool only_events;
};

/* Texts but the name and the kind may be NULL. */
struct list_entry {
	const char *name, *kind, *description, *alias;
	const char *pmu, *definition, *topic, *errata;
	bool left_out; /* it is there only because all was asked for */
};

typedef VEC(struct list_entry) list_entry_vec;

struct listing {
	struct listing_request request;
	list_entry_vec events, metrics, groups;
	struct report report; /* has their texts, and notes on what is missing */

	struct machine machine;
	struct survey survey;
	struct event_list tried;
	struct book book;
	string_vec causes_told;
	VEC(struct event_class *) classes;
};

/* What a trial showed. */
struct availability {
	bool works;
	const char *caveat; /* or NULL */
};

/* A NULL @name asks whether any entry of the kind could be wanted. */
bool listing_wants(const struct listing *listing, const char *kind, const char *name,
		   const char *alias);

/* Puts @remark, which may be NULL, after the description. */
FALLIBLE listing_add(struct listing *listing, list_entry_vec *entries, struct list_entry entry,
		     const char *remark);

/* @description, which may be NULL, with @remark after it unless that is NULL. */
const char *describe_with(struct report *texts, const char *description, const char *remark);

/* Notes a general cause for which events are missing, unless it has been. */
FALLIBLE listing_tell_once(struct listing *listing, struct reason reason);

/* Opens the event as `stat` would. */
FALLIBLE listing_try(struct listing *listing, const char *name, struct availability *availability);
