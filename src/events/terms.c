/* Events that sysfs defines: pmu/term=value,.../, and the PMUs' own names. */
#include <ctype.h>
#include <fnmatch.h>
#include <locale.h>

#include "events/arm.h"
#include "events/generic.h"
#include "events/resolve.h"
#include "host/files.h"

enum {
	CONFIG_FIELDS = 3,
};

/* One PMU's code as its terms are applied. */
struct draft {
	struct resolver *resolver;
	struct event *event;
	struct event_code code;
	string_vec wanted_terms; /* those that an alias leaves to the user, as "term=?" */
	bool named;		 /* by an alias, or as a generic event */
	bool generic;
};

/* The index of "config", "config1" or "config2" at the start of *@text, or -1. */
static int take_config_field(const char **text)
{
	const char *rest = text_after(*text, "config");
	if (!rest)
		return -1;
	int field = isdigit((unsigned char)*rest) ? *rest++ - '0' : 0;
	*text = rest;
	return field < CONFIG_FIELDS ? field : -1;
}

/* Reads a format such as "config:0-7,32-35". */
static bool parse_format(const char *format, int *field, uint64_t *bits)
{
	struct cpus numbers;
	*field = take_config_field(&format);
	if (*field < 0 || *format != ':' || !cpus_parse(format + 1, &numbers) ||
	    cpus_next(&numbers, 64) >= 0)
		return false;
	*bits = numbers.words[0];
	return *bits != 0;
}

static struct tally_error *apply_format(struct draft *draft, const char *term, uint64_t value)
{
	const char *pmu = draft->code.pmu->name;
	char format[256];
	int field;
	uint64_t bits;
	if (!host_read(format, sizeof(format), PMU_FOLDER "/%s/format/%s", pmu, term) ||
	    !parse_format(format, &field, &bits))
		return error_new(TALLY_ERROR_UNSUPPORTED,
				 "the term '%s' of %s cannot be used for counting", term, pmu);

	/* The value's bits go to the format's, from the lowest up. */
	uint64_t *config = &draft->code.config[field];
	*config &= ~bits;
	for (uint64_t left = bits; left; left &= left - 1, value >>= 1)
		*config |= value & 1 ? left & -left : 0;
	if (value)
		return error_new(TALLY_ERROR_INVALID, "'%s' of %s has room for only %d bits", term,
				 pmu, __builtin_popcountll(bits));
	return NULL;
}

static struct tally_error *apply_term(struct draft *draft, struct word term, bool from_alias);

static bool names_event(struct draft *draft, const char *term)
{
	return !strchr(term, '=') &&
	       !machine_find_format(draft->resolver->machine, draft->code.pmu, term);
}

/* Splits @terms at commas outside quotes, and applies either the events' names or the others. */
static struct tally_error *apply_some(struct draft *draft, struct word terms, bool names,
				      bool from_alias)
{
	for (const char *at = terms.text; *at; at += *at == ',') {
		at += strspn(at, " \t");
		const char *start = at;
		for (bool quoted = false; *at && (quoted || *at != ','); at++)
			quoted ^= *at == '\'';
		size_t length = (size_t)(at - start);
		while (length && isspace((unsigned char)start[length - 1]))
			length--;
		struct word term;
		TRY(resolver_word(draft->resolver, terms.start + (start - terms.text), length,
				  &term));
		if (names_event(draft, term.text) != names)
			continue;
		struct tally_error *error = apply_term(draft, term, from_alias);
		if (error)
			return draft->resolver->fault && !from_alias
				       ? error
				       : resolver_blame(draft->resolver, term, error);
	}
	return NULL;
}

/* An event's name comes first wherever it stands, so that the other terms amend it. */
static struct tally_error *apply_terms(struct draft *draft, struct word terms, bool from_alias)
{
	TRY(apply_some(draft, terms, true, from_alias));
	return apply_some(draft, terms, false, from_alias);
}

static double number_in_c_locale(const char *text)
{
	locale_t locale = newlocale(LC_ALL_MASK, "C", NULL);
	double number = locale ? strtod_l(text, NULL, locale) : 0;
	if (locale)
		freelocale(locale);
	return number;
}

static struct tally_error *apply_alias(struct draft *draft, const char *alias)
{
	struct event *event = draft->event;
	const char *pmu = draft->code.pmu->name;
	char text[HOST_LINE_MAX];
	int64_t level = 0;
	if (host_read(text, sizeof(text), PMU_FOLDER "/%s/events/%s.scale", pmu, alias))
		event->scale = number_in_c_locale(text);
	if (host_read(text, sizeof(text), PMU_FOLDER "/%s/events/%s.unit", pmu, alias))
		TRY_ALLOC(event->unit = arena_copy(draft->resolver->arena, text));
	host_read_number(&level, PMU_FOLDER "/%s/events/%s.snapshot", pmu, alias);
	event->level = level;

	if (!(event->scale > 0) ||
	    !host_read(text, sizeof(text), PMU_FOLDER "/%s/events/%s", pmu, alias))
		return error_new(TALLY_ERROR_SYSTEM, "cannot read what sysfs says of %s/%s/", pmu,
				 alias);
	const struct generic_event *generic = generic_find(alias);
	if (generic && draft->code.pmu->core)
		event->meaning = generic->name;
	struct tally_error *error =
		apply_terms(draft, (struct word){ text, strlen(text), text }, true);
	draft->resolver->fault = NULL;
	draft->named = true;
	return error;
}

static struct tally_error *unknown_term(struct draft *draft, struct word name)
{
	struct resolver *resolver = draft->resolver;
	const struct pmu *pmu = draft->code.pmu;
	string_vec known = { 0 };
	VEC_EACH(format, &pmu->formats)
		TRY_ALLOC(VEC_PUSH(resolver->arena, &known, *format));
	TRY_ALLOC(VEC_PUSH(resolver->arena, &known, "config") &&
		  VEC_PUSH(resolver->arena, &known, "name"));
	const char *terms = text_list(resolver->arena, &known, 20);
	const char *advice =
		terms ? arena_printf(resolver->arena, "%s takes %s", pmu->name, terms) : NULL;
	TRY_ALLOC(advice);
	VEC_EACH(alias, &pmu->aliases)
		TRY_ALLOC(VEC_PUSH(resolver->arena, &known, *alias));
	return resolver_unknown(resolver, name, "term", &known, advice);
}

/* A term without a value: the name of an event, or a raw code. */
static struct tally_error *apply_event_name(struct draft *draft, struct word name)
{
	struct pmu *pmu = draft->code.pmu;
	const char *alias = machine_find_alias(draft->resolver->machine, pmu, name.text);
	const char *digits = text_after(name.text, "r");
	const struct arm_event *arm = pmu_is_arm_core(pmu) ? arm_event_by_name(name.text) : NULL;
	if (draft->named && (alias || arm))
		return error_new(TALLY_ERROR_INVALID, "one pair of slashes holds one event");
	if (alias)
		return apply_alias(draft, alias);
	if (arm)
		draft->code.config[0] = arm->code;
	else if (!digits || !text_to_u64(digits, 16, &draft->code.config[0])) {
		draft->generic = pmu->core && !draft->named &&
				 resolve_generic_hardware(name.text, &draft->code.type,
							  &draft->code.config[0]);
		if (!draft->generic)
			return unknown_term(draft, name);
	}
	draft->named = true;
	return NULL;
}

static struct tally_error *apply_name(struct draft *draft, const char *value)
{
	size_t length = strlen(value),
	       quotes = length >= 2 && *value == '\'' && value[length - 1] == '\'';
	if (length == 2 * quotes)
		return error_new(TALLY_ERROR_INVALID, "the name is empty");
	TRY_ALLOC(draft->event->name = arena_copy_n(draft->resolver->arena, value + quotes,
						    length - 2 * quotes));
	return NULL;
}

static struct tally_error *apply_term(struct draft *draft, struct word term, bool from_alias)
{
	struct word name;
	size_t name_length = strcspn(term.text, "= \t");
	TRY(resolver_word(draft->resolver, term.start, name_length, &name));
	const char *value_text = strchr(term.text, '=');
	if (value_text)
		value_text += 1 + strspn(value_text + 1, " \t");
	if (!name_length || (!value_text && name_length < term.length))
		return error_new(TALLY_ERROR_INVALID, "expected a term, as in event=0x3c");
	if (value_text && text_equal_any_case(name.text, "name"))
		return apply_name(draft, value_text);
	/* These say how often to sample, which changes no count. */
	if (value_text &&
	    (text_equal_any_case(name.text, "period") || text_equal_any_case(name.text, "freq")))
		return NULL;

	const char *format =
		machine_find_format(draft->resolver->machine, draft->code.pmu, name.text);
	const char *rest = name.text;
	int field = take_config_field(&rest);
	if (!format && (field < 0 || *rest))
		return value_text || from_alias ? unknown_term(draft, name)
						: apply_event_name(draft, name);
	if (from_alias && text_equal(value_text, "?")) {
		TRY_ALLOC(VEC_PUSH(draft->resolver->arena, &draft->wanted_terms, name.text));
		return NULL;
	}
	uint64_t value = 1;
	if (value_text && !text_to_u64(value_text, 0, &value))
		return error_new(TALLY_ERROR_INVALID, "'%s' needs a number, such as 12 or 0xc",
				 name.text);
	VEC_EACH(wanted, &draft->wanted_terms)
		if (text_equal_any_case(*wanted, name.text))
			*wanted = NULL;

	uint64_t config_before = draft->code.config[0];
	if (format)
		TRY(apply_format(draft, format, value));
	else
		draft->code.config[field] = value;
	if (draft->generic)
		return error_new(TALLY_ERROR_INVALID, "a generic event takes no terms but a name");
	/* An event with a threshold or another mask is no longer what its name says. */
	if (draft->named && draft->code.config[0] != config_before)
		draft->event->meaning = NULL;
	return NULL;
}

/* Appends one event, with a code for each of @pmus. */
static struct tally_error *add_event(struct resolver *resolver, const pmu_vec *pmus,
				     struct word terms, bool every_core)
{
	struct event *event;
	TRY(resolver_add(resolver, pmus->items[0]->core ? SOURCE_CORE : SOURCE_DEVICE, &event));
	event->every_core = every_core;
	VEC_EACH(pmu, pmus) {
		struct draft draft = { resolver, event,
				       .code = { .pmu = *pmu, .type = (*pmu)->type } };
		TRY(apply_terms(&draft, terms, false));
		VEC_EACH(wanted, &draft.wanted_terms)
			if (*wanted)
				return resolver_blame(resolver, terms,
						      error_new(TALLY_ERROR_INVALID,
								"this event needs a value for '%s'",
								*wanted));
		if (draft.code.type == PERF_TYPE_SOFTWARE ||
		    draft.code.type == PERF_TYPE_TRACEPOINT) {
			const char *name = event->name;
			resolver->list->events.count--;
			TRY(resolve_numbers(resolver, draft.code.type, draft.code.config));
			VEC_LAST(&resolver->list->events)->name = name;
			return NULL;
		}
		TRY(draft.generic ? resolver_add_generic_code(resolver, event, *pmu,
							      draft.code.type, draft.code.config[0])
				  : resolver_add_code(resolver, event, draft.code));
	}
	return NULL;
}

/* "imc" and "uncore_imc" both stand for uncore_imc_0, uncore_imc_1 and so on. */
static bool stands_for(const char *typed, const char *pmu)
{
	const char *short_name = text_after(pmu, "uncore_") ?: pmu;
	const char *rest = text_after(pmu, typed) ?: text_after(short_name, typed);
	uint64_t number;
	if (rest && *typed)
		return !*rest || (*rest == '_' && text_to_u64(rest + 1, 10, &number));
	return fnmatch(typed, pmu, FNM_CASEFOLD) == 0 ||
	       fnmatch(typed, short_name, FNM_CASEFOLD) == 0;
}

struct tally_error *resolve_terms(struct resolver *resolver, struct word name, struct word terms)
{
	struct machine *machine = resolver->machine;
	pmu_vec pmus = { 0 };
	VEC_EACH(known, machine_pmu_names(machine)) {
		struct pmu *pmu = NULL;
		if (stands_for(name.text, *known))
			TRY(machine_pmu(machine, *known, &pmu));
		if (pmu && (!pmus.count || pmu->core == pmus.items[0]->core))
			TRY_ALLOC(VEC_PUSH(resolver->arena, &pmus, pmu));
	}
	if (pmus.count)
		return add_event(resolver, &pmus, terms, false);

	/* "cpu" is whatever the cores have: several PMUs, one of another name, or none. */
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	if (!text_equal_any_case(name.text, "cpu"))
		return resolver_unknown(resolver, name, "PMU", machine_pmu_names(machine),
					"the PMUs of this machine are the folders in " PMU_FOLDER);
	struct event *event;
	return cores->items[0]->assumed ? resolver_add(resolver, SOURCE_CORE, &event)
					: add_event(resolver, cores, terms, true);
}

struct tally_error *resolve_alias(struct resolver *resolver, struct word name)
{
	struct machine *machine = resolver->machine;
	if (strchr(name.text, ':'))
		return NULL;
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	pmu_vec owners = { 0 };
	VEC_EACH(pmu, cores)
		if (machine_find_alias(machine, *pmu, name.text))
			TRY_ALLOC(VEC_PUSH(resolver->arena, &owners, *pmu));
	if (owners.count)
		return add_event(resolver, &owners, name, true);

	VEC_EACH(known, machine_pmu_names(machine)) {
		struct pmu *pmu;
		TRY(machine_pmu(machine, *known, &pmu));
		if (!pmu || pmu->core || !machine_find_alias(machine, pmu, name.text))
			continue;
		/* Instances of one kind of device add up; different kinds do not. */
		const char *first = owners.count ? owners.items[0]->name : pmu->name;
		if (strncmp(first, pmu->name,
			    strcspn(first, "0123456789") + !strpbrk(first, "0123456789")) != 0)
			return resolver_blame(
				resolver, name,
				error_advise(error_new(TALLY_ERROR_INVALID,
						       "both %s and %s have this event", first,
						       pmu->name),
					     "name the PMU, as in %s/%s/", first, name.text));
		TRY_ALLOC(VEC_PUSH(resolver->arena, &owners, pmu));
	}
	return owners.count ? add_event(resolver, &owners, name, false) : NULL;
}
