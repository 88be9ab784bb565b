/* What the parts of the event parser share. */
#pragma once

#include "events/event.h"

struct resolver {
	struct machine *machine;
	struct event_list *list;
	struct arena *arena; /* the list's */

	/* Set with an error: the part of the text to point at. */
	const char *fault;
	size_t fault_length;

	bool quiet; /* nobody will read the error, so it needs no suggestions */

	int tracefs;	    /* -1 until needed */
	int closed_tracefs; /* the errno that kept the last name from being tried as a tracepoint */
	struct pfm *pfm;    /* NULL until needed */
};

/* A stretch of the user's text, and a terminated copy of it. */
struct word {
	const char *start;
	size_t length;
	const char *text;
};

FALLIBLE resolver_word(struct resolver *resolver, const char *start, size_t length,
		       struct word *word);

/* Points at @word, and returns @error. */
NEVER_NULL FALLIBLE resolver_blame(struct resolver *resolver, struct word word,
				   struct tally_error *error);

/* "unknown @kind '@word'", with the nearest of @known as the remedy, or else @otherwise. */
NEVER_NULL FALLIBLE resolver_unknown(struct resolver *resolver, struct word word, const char *kind,
				     const string_vec *known, const char *otherwise);

/* Appends an event without codes. The pointer is good until the next is added. */
FALLIBLE resolver_add(struct resolver *resolver, enum event_source source, struct event **event);
FALLIBLE resolver_add_code(struct resolver *resolver, struct event *event, struct event_code code);

/* Adds the code of a generic hardware or cache event for @pmu. */
FALLIBLE resolver_add_generic_code(struct resolver *resolver, struct event *event, struct pmu *pmu,
				   uint32_t type, uint64_t config);

/* Appends the event that the kernel knows by @type and @config, on every kind of core. */
FALLIBLE resolve_numbers(struct resolver *resolver, uint32_t type, const uint64_t config[3]);

/* Whether @name is a generic hardware or cache event. */
bool resolve_generic_hardware(const char *name, uint32_t *type, uint64_t *config);

/* These append the events that @name stands for. */
FALLIBLE resolve_name(struct resolver *resolver, struct word name);
FALLIBLE resolve_terms(struct resolver *resolver, struct word pmu, struct word terms);
FALLIBLE resolve_probe(struct resolver *resolver, struct word name);
FALLIBLE resolve_breakpoint(struct resolver *resolver, struct word specification);

bool names_a_probe(const char *text);

/* These append nothing, and give no error, when @name is not of their kind. */
FALLIBLE resolve_alias(struct resolver *resolver, struct word name);
FALLIBLE resolve_tracepoints(struct resolver *resolver, struct word name);
FALLIBLE resolve_pfm(struct resolver *resolver, struct word name);

NEVER_NULL FALLIBLE tracepoints_explain(struct resolver *resolver, struct word name);

/* Adds the names that libpfm knows here, for suggestions. */
void pfm_add_names(struct resolver *resolver, string_vec *names);
void pfm_release(struct pfm *pfm);
