/* What the parts of the event parser share. */
#pragma once

#include "events/catalog/catalog.h"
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

#define NO_WORD ((struct word){ .text = "" })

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

/* Appends an event that is ruled out as unsupported. A NULL cause stands for a lack of memory. */
FALLIBLE resolver_add_absent(struct resolver *resolver, enum event_source source, const char *cause,
			     const char *remedy);

/* Appends an event of a tracing PMU, ruled out. It would open, and give 0 or no samples. */
FALLIBLE resolver_refuse_trace(struct resolver *resolver, const char *pmu);

/* Adds the code of a generic hardware or cache event for @pmu. */
FALLIBLE resolver_add_generic_code(struct resolver *resolver, struct event *event, struct pmu *pmu,
				   uint32_t type, uint64_t config);

/* Appends the event that the kernel knows by @type and @config, on every kind of core. */
FALLIBLE resolve_numbers(struct resolver *resolver, uint32_t type, const uint64_t config[3]);

/* What a name means on one PMU, from the source that prevails to the one that yields. */
struct definition {
	const char *alias;
	struct vendor_event vendor;
	const struct arm_event *arm;
};

static inline bool definition_exists(const struct definition *definition)
{
	return definition->alias || definition->vendor.name || definition->arm;
}

FALLIBLE resolver_define(struct resolver *resolver, struct pmu *pmu, const char *name,
			 struct definition *definition);

/* Whether this CPU's vendor or its kernel driver has @name, whatever PMUs there are. */
FALLIBLE resolver_knows(struct resolver *resolver, const char *name, bool *known);

/* "imc" and "uncore_imc" both stand for uncore_imc_0, uncore_imc_1 and so on. */
bool pmu_answers_to(const char *pmu, const char *typed);

/* To the events from @first on. */
void event_list_apply_pmu_filter(struct event_list *list, size_t first);

/* Appends one event, with a code for each of @pmus. Either of @name and @terms may be NO_WORD. */
FALLIBLE resolve_on(struct resolver *resolver, const pmu_vec *pmus, struct word name,
		    struct word terms, bool every_core);

/* Gives the last event, whatever its PMU, the terms that change no code: name, period and freq. */
FALLIBLE resolver_annotate(struct resolver *resolver, struct word terms);

/* Whether @name is a generic hardware or cache event. */
bool resolve_generic_hardware(const char *name, uint32_t *type, uint64_t *config);

/* These append the events that @name stands for. */
FALLIBLE resolve_name(struct resolver *resolver, struct word name);
FALLIBLE resolve_terms(struct resolver *resolver, struct word pmu, struct word terms);
FALLIBLE resolve_probe(struct resolver *resolver, struct word name);
FALLIBLE resolve_breakpoint(struct resolver *resolver, struct word specification);

bool names_a_probe(const char *text);

/* These append nothing, and give no error, when @name is not of their kind. */
FALLIBLE resolve_builtin(struct resolver *resolver, struct word name);
FALLIBLE resolve_owned(struct resolver *resolver, struct word name);
FALLIBLE resolve_tracepoints(struct resolver *resolver, struct word name);
FALLIBLE resolve_pfm(struct resolver *resolver, struct word name);

NEVER_NULL FALLIBLE tracepoints_explain(struct resolver *resolver, struct word name);

/* Adds the names that libpfm knows here, for suggestions. */
void pfm_add_names(struct resolver *resolver, string_vec *names);
void pfm_release(struct pfm *pfm);
