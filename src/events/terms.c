/* From terms to codes: pmu/term=value,.../, and the names that stand for terms. */
#include <ctype.h>

#include "events/arm.h"
#include "events/generic.h"
#include "events/resolve.h"
#include "events/vendor.h"
#include "host/files.h"

enum {
	CONFIG_FIELDS = 3,
	EVENT_NUMBER = 0xff, /* the bits of a config that say which counters it needs */
};

/* One PMU's code as its terms are applied. */
struct draft {
	struct resolver *resolver;
	struct event *event;
	struct event_code code;
	string_vec wanted_terms; /* those that an alias leaves to the user, as "term=?" */
	bool named;		 /* by an event's name, or a raw code */
	bool generic;
	bool lacking;	     /* the name is that of an event which this PMU does not have */
	const char *refusal; /* why this PMU cannot take the terms of the catalog's event */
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

static struct tally_error *find_layout(struct machine *machine, struct pmu *pmu, const char *term,
				       struct term_layout *layout)
{
	VEC_EACH(known, &pmu->layouts) {
		*layout = *known;
		if (known->term == term)
			return NULL;
	}
	char format[256];
	layout->term = term;
	if (!host_read(pmu->misread, format, sizeof(format), PMU_FOLDER "/%s/format/%s", pmu->name,
		       term) ||
	    !parse_format(format, &layout->field, &layout->bits))
		return error_new(TALLY_ERROR_UNSUPPORTED,
				 "the term '%s' of %s cannot be used for counting", term,
				 pmu->name);
	TRY_ALLOC(VEC_PUSH(&machine->arena, &pmu->layouts, *layout));
	return NULL;
}

static struct tally_error *apply_format(struct draft *draft, const char *term, uint64_t value)
{
	const char *pmu = draft->code.pmu->name;
	struct term_layout layout;
	TRY(find_layout(draft->resolver->machine, draft->code.pmu, term, &layout));

	/* The value's bits go to the format's, from the lowest up. */
	uint64_t *config = &draft->code.config[layout.field], bits = layout.bits;
	*config &= ~bits;
	for (uint64_t left = bits; left; left &= left - 1, value >>= 1)
		*config |= value & 1 ? left & -left : 0;
	if (value)
		return error_new(TALLY_ERROR_INVALID, "'%s' of %s has room for only %d bits", term,
				 pmu, __builtin_popcountll(bits));
	return NULL;
}

static struct tally_error *apply_term(struct draft *draft, struct word term, bool from_alias);

/* Drivers differ in their word for the least count in a cycle, and formulas do not mind which. */
static const char *find_format(struct draft *draft, const char *term)
{
	static const char synonyms[][10] = { "cmask", "thresh", "threshold" };
	struct machine *machine = draft->resolver->machine;
	struct pmu *pmu = draft->code.pmu;
	const char *format = machine_find_format(machine, pmu, term);
	bool is_synonym = false;
	for (size_t i = 0; !format && text_after(pmu->name, "uncore_") && i < COUNT_OF(synonyms);
	     i++)
		is_synonym |= text_equal_any_case(term, synonyms[i]);
	for (size_t i = 0; is_synonym && !format && i < COUNT_OF(synonyms); i++)
		format = machine_find_format(machine, pmu, synonyms[i]);
	return format;
}

static bool names_event(struct draft *draft, const char *term)
{
	return draft->code.pmu && !strchr(term, '=') &&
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

static struct tally_error *apply_annotations(struct draft *draft, const char *alias)
{
	struct event *event = draft->event;
	const char *pmu = draft->code.pmu->name;
	struct misread *misread = draft->code.pmu->misread;
	char text[HOST_LINE_MAX];
	int64_t level = 0;
	if (host_read(misread, text, sizeof(text), PMU_FOLDER "/%s/events/%s.scale", pmu, alias))
		event->scale = text_leading_number(text, &(char *){ NULL }, 0);
	if (host_read(misread, text, sizeof(text), PMU_FOLDER "/%s/events/%s.unit", pmu, alias))
		TRY_ALLOC(event->unit = arena_copy(draft->resolver->arena, text));
	host_read_number(misread, &level, PMU_FOLDER "/%s/events/%s.snapshot", pmu, alias);
	event->level = level;
	return NULL;
}

static struct tally_error *apply_alias(struct draft *draft, const char *alias)
{
	struct event *event = draft->event;
	const char *pmu = draft->code.pmu->name;
	char text[HOST_LINE_MAX];
	if (draft->code.pmu->annotated)
		TRY(apply_annotations(draft, alias));
	if (!(event->scale > 0) || !host_read(draft->code.pmu->misread, text, sizeof(text),
					      PMU_FOLDER "/%s/events/%s", pmu, alias))
		return error_new(TALLY_ERROR_SYSTEM, "cannot read what sysfs says of %s/%s/", pmu,
				 alias);
	const struct generic_event *generic = generic_find(alias);
	if (generic && draft->code.pmu->core)
		event->meaning = generic->name;
	struct tally_error *error =
		apply_terms(draft, (struct word){ text, strlen(text), text }, true);
	draft->resolver->fault = NULL;
	return error;
}

/* So that ratios and simulation work with the vendor's names for the two commonest events. */
static const char *vendor_meaning(const char *name)
{
	static const char meanings[][2][26] = {
		{ "INST_RETIRED.ANY", "instructions" },	 { "INST_RETIRED.ANY_P", "instructions" },
		{ "ex_ret_instr", "instructions" },	 { "ls_not_halted_cyc", "cycles" },
		{ "CPU_CLK_UNHALTED.THREAD", "cycles" }, { "CPU_CLK_UNHALTED.THREAD_P", "cycles" },
		{ "CPU_CLK_UNHALTED.CORE", "cycles" },	 { "CPU_CLK_UNHALTED.CORE_P", "cycles" },
	};
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (text_equal_any_case(name, meanings[i][0]))
			return meanings[i][1];
	return NULL;
}

static struct tally_error *apply_vendor_event(struct draft *draft, const struct vendor_event *known)
{
	struct tally_error *error = apply_terms(
		draft, (struct word){ known->terms, strlen(known->terms), known->terms }, true);
	draft->resolver->fault = NULL;
	if (error && error->code == TALLY_ERROR_MEMORY)
		return error;
	if (error) {
		draft->refusal =
			arena_printf(draft->resolver->arena,
				     "the kernel's driver for %s cannot take its encoding: %s",
				     draft->code.pmu->name, error->cause);
		tally_error_free(error);
		TRY_ALLOC(draft->refusal);
	}
	draft->event->meaning = vendor_meaning(known->name);
	draft->event->unit = known->unit ?: "";
	draft->event->scale = known->scale;
	draft->code.counters = known->counters;
	draft->code.taken_alone = known->taken_alone;
	return NULL;
}

static struct tally_error *unknown_term(struct draft *draft, struct word name, bool from_alias)
{
	struct resolver *resolver = draft->resolver;
	const struct pmu *pmu = draft->code.pmu;
	string_vec known = { 0 };
	TRY_ALLOC(VEC_APPEND(resolver->arena, &known, &pmu->formats));
	TRY_ALLOC(VEC_PUSH(resolver->arena, &known, "config") &&
		  VEC_PUSH(resolver->arena, &known, "name"));
	const char *terms = text_list(resolver->arena, &known, 20);
	const char *advice =
		terms ? arena_printf(resolver->arena, "%s takes %s", pmu->name, terms) : NULL;
	TRY_ALLOC(advice && VEC_APPEND(resolver->arena, &known, &pmu->aliases));
	if (resolver->list->vendor && !resolver->quiet && !from_alias)
		TRY(vendor_add_names(resolver->list->vendor, pmu->name, resolver->arena, &known));
	return resolver_unknown(resolver, name, "term", &known, advice);
}

static struct tally_error *apply_definition(struct draft *draft,
					    const struct definition *definition)
{
	draft->event->errata = draft->event->errata ?: definition->vendor.errata;
	if (definition->alias)
		return apply_alias(draft, definition->alias);
	if (definition->vendor.name)
		return apply_vendor_event(draft, &definition->vendor);
	draft->code.config[0] = definition->arm->code;
	return NULL;
}

/* A term without a value: the name of an event, or a raw code. */
static struct tally_error *apply_event_name(struct draft *draft, struct word name)
{
	struct pmu *pmu = draft->code.pmu;
	const char *digits = text_after(name.text, "r");
	uint32_t type;
	uint64_t config;
	bool raw = digits && text_to_u64(digits, 16, &config),
	     generic = !raw && pmu->core && resolve_generic_hardware(name.text, &type, &config);
	struct definition definition = { machine_find_alias(draft->resolver->machine, pmu,
							    name.text) };
	if (!raw && !generic)
		TRY(resolver_define(draft->resolver, pmu, name.text, &definition));

	if (draft->named && (definition_exists(&definition) || raw || generic))
		return error_new(TALLY_ERROR_INVALID, "one pair of slashes holds one event");
	if (definition_exists(&definition)) {
		TRY(apply_definition(draft, &definition));
	} else if (raw || generic) {
		draft->code.type = generic ? type : draft->code.type;
		draft->code.config[0] = config;
		draft->generic = generic;
	} else {
		TRY(resolver_knows(draft->resolver, name.text, &draft->lacking));
		if (draft->named || !draft->lacking)
			return unknown_term(draft, name, false);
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

static struct tally_error *read_value(struct word name, const char *text, uint64_t *value)
{
	return text_to_u64(text, 0, value)
		       ? NULL
		       : error_new(TALLY_ERROR_INVALID, "'%s' needs a number, such as 12 or 0xc",
				   name.text);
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
	if (draft->lacking)
		return NULL;
	/* These say how often to sample, which changes no count. */
	uint64_t *pace = text_equal_any_case(name.text, "period") ? &draft->event->period
			 : text_equal_any_case(name.text, "freq") ? &draft->event->frequency
								  : NULL;
	if (value_text && pace)
		return from_alias ? NULL : read_value(name, value_text, pace);
	if (!draft->code.pmu)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "this event takes only name, period and freq"),
				    "for other terms name the PMU, as in cpu/event=0xc0,cmask=1/");

	const char *format = find_format(draft, name.text);
	const char *rest = name.text;
	int field = take_config_field(&rest);
	if (!format && (field < 0 || *rest))
		return value_text || from_alias ? unknown_term(draft, name, from_alias)
						: apply_event_name(draft, name);
	if (from_alias && text_equal(value_text, "?")) {
		TRY_ALLOC(VEC_PUSH(draft->resolver->arena, &draft->wanted_terms, name.text));
		return NULL;
	}
	uint64_t value = 1;
	if (value_text)
		TRY(read_value(name, value_text, &value));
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
	if (draft->named && (draft->code.config[0] ^ config_before) & EVENT_NUMBER)
		draft->code.counters = 0;
	return NULL;
}

struct tally_error *resolver_annotate(struct resolver *resolver, struct word terms)
{
	struct draft draft = { resolver, VEC_LAST(&resolver->list->events) };
	return apply_terms(&draft, terms, false);
}

static struct tally_error *rule_out(struct resolver *resolver, struct event *event,
				    const pmu_vec *pmus, const char *refusal)
{
	struct reason reason = { refusal, "a newer kernel may know it" };
	if (!refusal)
		reason = (struct reason){ arena_printf(resolver->arena, "%s has no such event",
						       pmus->items[0]->name),
					  "'perftally list' shows which PMU has it" };
	TRY_ALLOC(reason.cause);
	event_rule_out(event, TALLY_UNSUPPORTED, reason);
	return NULL;
}

struct tally_error *resolve_on(struct resolver *resolver, const pmu_vec *pmus, struct word name,
			       struct word terms, bool every_core)
{
	VEC_EACH(pmu, pmus)
		if (pmu_name_is_tracer((*pmu)->name))
			return resolver_refuse_trace(resolver, (*pmu)->name);
	struct event *event;
	TRY(resolver_add(resolver, pmus->items[0]->core ? SOURCE_CORE : SOURCE_DEVICE, &event));
	event->every_core = every_core;
	size_t lacking = 0;
	VEC_EACH(pmu, pmus) {
		struct draft draft = { resolver, event,
				       .code = { .pmu = *pmu, .type = (*pmu)->type } };
		TRY(apply_terms(&draft, name, false));
		TRY(apply_terms(&draft, terms, false));
		lacking += draft.lacking;
		if (draft.refusal || lacking == pmus->count)
			return rule_out(resolver, event, pmus, draft.refusal);
		/* The kinds of core that have it must not pass for all that were named. */
		event->every_core |= draft.lacking && (*pmu)->core;
		if (draft.lacking)
			continue;
		VEC_EACH(wanted, &draft.wanted_terms)
			if (*wanted)
				return resolver_blame(resolver, terms.start ? terms : name,
						      error_new(TALLY_ERROR_INVALID,
								"this event needs a value for '%s'",
								*wanted));
		if (draft.code.type == PERF_TYPE_SOFTWARE ||
		    draft.code.type == PERF_TYPE_TRACEPOINT) {
			struct event given = *event;
			resolver->list->events.count--;
			TRY(resolve_numbers(resolver, draft.code.type, draft.code.config));
			event = VEC_LAST(&resolver->list->events);
			event->name = given.name;
			event->period = given.period;
			event->frequency = given.frequency;
			return NULL;
		}
		TRY(draft.generic ? resolver_add_generic_code(resolver, event, *pmu,
							      draft.code.type, draft.code.config[0])
				  : resolver_add_code(resolver, event, draft.code));
	}
	return NULL;
}
