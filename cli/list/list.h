/* What the parts of `perftally list` share. */
#pragma once

#include "cli/common/delivery.h"
#include "count/counters/survey.h"
#include "count/metrics/book.h"

struct entry;
typedef void entry_visitor(void *state, const struct entry *entry);

struct listing {
	struct delivery delivery;
	const char *const *patterns;
	bool all, verbose, only_names;
	struct machine machine;
	struct survey survey;
	struct event_list events;
	struct book book;
	struct report report;
	struct table *table; /* that gets the next entry */
	size_t rows;
	string_vec causes_told;
	VEC(struct event_class *) classes;
	entry_visitor *visit; /* gets the entries in place of the table; or NULL */
	void *visitor_state;
};

/* A row. Texts but the name and the kind may be NULL. */
struct entry {
	const char *name, *kind, *description, *alias;
	const char *pmu, *definition, *topic, *errata;
	bool left_out; /* it is shown only because of --all */
};

/* What a trial showed. */
struct availability {
	bool works;
	const char *caveat; /* or NULL */
};

/* Hands over what `perftally list PATTERN...` would show. @patterns ends with NULL. */
FALLIBLE list_visit(const char *const *patterns, entry_visitor *visit, void *state);

/* A NULL @name asks whether any entry of the kind could be wanted. */
bool listing_wants(const struct listing *listing, const char *kind, const char *name,
		   const char *alias);
void listing_add(struct listing *listing, const struct entry *entry);

/* @description, which may be NULL, with @remark after it unless that is NULL. */
const char *listing_remark(struct listing *listing, const char *description, const char *remark);

/* Opens the event as `stat` would, and notes a general cause of failure once. */
FALLIBLE listing_try(struct listing *listing, const char *name, struct availability *availability);

FALLIBLE list_vendor_events(struct listing *listing);

/* As listing_try(), on the core @pmu unless that is NULL; but the catalog's events share trials. */
FALLIBLE listing_try_quickly(struct listing *listing, const char *name, const char *pmu,
			     struct availability *availability);

FALLIBLE list_metrics(struct listing *listing, struct table *metric_table,
		      struct table *group_table);
