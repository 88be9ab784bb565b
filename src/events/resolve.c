/* From one plain name to its codes. */
#include "events/resolve.h"

#include "events/apple.h"
#include "events/arm.h"
#include "events/generic.h"
#include "events/vendor.h"
#include "host/tracepoints.h"

struct tally_error *resolver_word(struct resolver *resolver, const char *start, size_t length,
				  struct word *word)
{
	*word = (struct word){ start, length, arena_copy_n(resolver->arena, start, length) };
	TRY_ALLOC(word->text);
	return NULL;
}

struct tally_error *resolver_blame(struct resolver *resolver, struct word word,
				   struct tally_error *error)
{
	resolver->fault = word.start;
	resolver->fault_length = word.length;
	return error;
}

struct tally_error *resolver_unknown(struct resolver *resolver, struct word word, const char *kind,
				     const string_vec *known, const char *otherwise)
{
	struct tally_error *error =
		error_new(TALLY_ERROR_INVALID, "unknown %s '%.80s'", kind, word.text);
	const char *nearest = text_nearest(resolver->arena, word.text, known);
	error = nearest ? error_advise(error, "did you mean %s?", nearest)
			: error_advise(error, "%s", otherwise);
	return resolver_blame(resolver, word, error);
}

struct tally_error *resolver_add(struct resolver *resolver, enum event_source source,
				 struct event **event)
{
	struct event_list *list = resolver->list;
	if (list->events.count >= EVENT_COUNT_MAX)
		return error_new(TALLY_ERROR_LIMIT, "more than %d events", EVENT_COUNT_MAX);
	TRY_ALLOC(VEC_PUSH(resolver->arena, &list->events,
			   (struct event){ .source = source, .unit = "", .scale = 1 }));
	*event = VEC_LAST(&list->events);
	return NULL;
}

struct tally_error *resolver_add_absent(struct resolver *resolver, enum event_source source,
					const char *cause, const char *remedy)
{
	struct event *event;
	TRY_ALLOC(cause);
	TRY(resolver_add(resolver, source, &event));
	event_rule_out(event, TALLY_UNSUPPORTED, (struct reason){ cause, remedy });
	return NULL;
}

struct tally_error *resolver_refuse_trace(struct resolver *resolver, const char *pmu)
{
	const char *cause = arena_printf(resolver->arena,
					 "%s counts nothing: it writes a trace to an AUX buffer, "
					 "which perftally does not read",
					 pmu);
	return resolver_add_absent(resolver, SOURCE_DEVICE, cause,
				   "take the trace with 'perf record', or count or sample a core "
				   "event, such as cycles or branches");
}

static const char *arm_meaning(uint64_t config)
{
	const struct arm_event *known = arm_event_by_code(config);
	if (known && (known->code == ARM_CYCLES || known->code == ARM_INSTRUCTIONS))
		return known->code == ARM_CYCLES ? "cycles" : "instructions";
	return known ? known->name : NULL;
}

struct tally_error *resolver_add_code(struct resolver *resolver, struct event *event,
				      struct event_code code)
{
	if (code.pmu && pmu_is_arm_core(code.pmu) && code.type != PERF_TYPE_HARDWARE &&
	    code.type != PERF_TYPE_HW_CACHE) {
		event->meaning = event->meaning ?: arm_meaning(code.config[0]);
		enum arm_support support = arm_support(code.pmu, code.config[0]);
		/* The survey of the events rules out one that is left without codes. */
		if (support == ARM_MISSING)
			return NULL;
		code.unconfirmed = support == ARM_UNKNOWN;
	}
	if (code.pmu && pmu_is_apple_core(code.pmu)) {
		/* The kernel would cut a wider code down to another event's. */
		if (code.type != code.pmu->type || code.config[0] > APPLE_LAST_CODE)
			return NULL;
		code.unconfirmed = !apple_knows(code.config[0]);
	}
	TRY_ALLOC(VEC_PUSH(resolver->arena, &event->codes, code));
	return NULL;
}

struct tally_error *resolver_add_generic_code(struct resolver *resolver, struct event *event,
					      struct pmu *pmu, uint32_t type, uint64_t config)
{
	const struct generic_event *generic = generic_by_config(SOURCE_CORE, config);
	struct cache_event cache;
	if (type == PERF_TYPE_HARDWARE && generic)
		event->meaning = generic->name;
	else if (type == PERF_TYPE_HW_CACHE && cache_event_describe(config, &cache))
		TRY_ALLOC(event->meaning = arena_copy(resolver->arena, cache.name));

	const pmu_vec *cores;
	TRY(machine_cores(resolver->machine, &cores));
	struct event_code code = { .pmu = pmu, .type = type, .config = { config } };
	/* The kernel gives a generic event to the first PMU that takes it, even one offline. */
	bool several = resolver->machine->kinds_of_core > 1 ||
		       (!pmu_is_arm_core(pmu) && !text_equal(pmu->name, "cpu"));
	/* Before Linux 6.6, Arm's and Apple's PMUs cannot be named in a generic event. */
	if (pmu_is_apple_core(pmu)
		    ? apple_code_for_generic(type, config, &code.config[0])
		    : several && pmu_is_arm_core(pmu) &&
			      arm_code_for_generic(pmu, type, config, &code.config[0]))
		code.type = pmu->type;
	else if (several)
		code.config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	return resolver_add_code(resolver, event, code);
}

static void describe_as(struct event *event, const struct generic_event *generic)
{
	event->meaning = generic->name;
	event->unit = generic->unit;
	event->usage = generic->usage;
}

struct tally_error *resolve_numbers(struct resolver *resolver, uint32_t type,
				    const uint64_t config[3])
{
	struct event *event;
	struct event_code code = { .type = type, .config = { config[0], config[1], config[2] } };
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT) {
		bool software = type == PERF_TYPE_SOFTWARE;
		TRY(resolver_add(resolver, software ? SOURCE_SOFTWARE : SOURCE_TRACEPOINT, &event));
		const struct generic_event *generic = generic_by_config(event->source, config[0]);
		if (generic)
			describe_as(event, generic);
		return resolver_add_code(resolver, event, code);
	}

	const pmu_vec *cores;
	TRY(machine_cores(resolver->machine, &cores));
	TRY(resolver_add(resolver, SOURCE_CORE, &event));
	event->every_core = true;
	VEC_EACH(pmu, cores) {
		code.pmu = *pmu;
		code.type = (*pmu)->type;
		TRY(type == PERF_TYPE_RAW
			    ? resolver_add_code(resolver, event, code)
			    : resolver_add_generic_code(resolver, event, *pmu, type, config[0]));
	}
	return NULL;
}

bool resolve_generic_hardware(const char *name, uint32_t *type, uint64_t *config)
{
	const struct generic_event *generic = generic_find(name);
	*type = generic ? PERF_TYPE_HARDWARE : PERF_TYPE_HW_CACHE;
	if (!generic)
		return cache_event_parse(name, config);
	*config = generic->config;
	return generic->source == SOURCE_CORE;
}

struct tally_error *resolve_builtin(struct resolver *resolver, struct word name)
{
	uint32_t type;
	uint64_t config[3] = { 0 };
	const struct generic_event *generic = generic_find(name.text);
	if (generic && generic->source == SOURCE_USAGE) {
		struct event *event;
		TRY(resolver_add(resolver, SOURCE_USAGE, &event));
		describe_as(event, generic);
		return NULL;
	}
	if (generic && generic->source == SOURCE_SOFTWARE)
		return resolve_numbers(resolver, PERF_TYPE_SOFTWARE,
				       (uint64_t[3]){ generic->config });
	if (resolve_generic_hardware(name.text, &type, &config[0]))
		return resolve_numbers(resolver, type, config);
	const char *digits = text_after(name.text, "r");
	if (digits && text_to_u64(digits, 16, &config[0]))
		return resolve_numbers(resolver, PERF_TYPE_RAW, config);
	return NULL;
}

static struct tally_error *unknown_event(struct resolver *resolver, struct word name)
{
	struct arena *arena = resolver->arena;
	string_vec known = { 0 }, tracepoints = { 0 };
	for (size_t i = 0; i < generic_event_count; i++) {
		TRY_ALLOC(VEC_PUSH(arena, &known, generic_events[i].name));
		if (*generic_events[i].other_name)
			TRY_ALLOC(VEC_PUSH(arena, &known, generic_events[i].other_name));
	}
	struct cache_event cache;
	for (unsigned at = 0; cache_event_next(&at, &cache);) {
		const char *copy = arena_copy(arena, cache.name);
		TRY_ALLOC(copy && VEC_PUSH(arena, &known, copy));
	}
	VEC_EACH(pmu, &resolver->machine->pmus)
		TRY_ALLOC(VEC_APPEND(arena, &known, &(*pmu)->aliases));
	tracepoints_match(&resolver->machine->misread, &resolver->tracefs, arena, "*", "*",
			  &tracepoints);
	/* Among a thousand tracepoints, some would be near to any mistyped name. */
	VEC_EACH(tracepoint, &tracepoints)
		if (strchr(name.text, ':') ||
		    text_equal_any_case(strchr(*tracepoint, ':') + 1, name.text))
			TRY_ALLOC(VEC_PUSH(arena, &known, *tracepoint));
	const struct vendor_tables *vendor;
	TRY(vendor_open(resolver->list, resolver->machine, &vendor));
	TRY(vendor_add_names(vendor, NULL, arena, &known));
	if (!vendor->tables.count || strchr(name.text, ':'))
		pfm_add_names(resolver, &known);
	return resolver_unknown(resolver, name, "event", &known,
				!vendor->tables.count && strpbrk(name.text, "._")
					? "no catalog has this CPU's own events; 'perftally "
					  "catalog show' says how to get them, "
					  "and 'perftally list' what can be counted without"
					: "'perftally list' shows what can be counted here");
}

/* A known event followed by a colon is more likely a wrong modifier than a tracepoint. */
static struct tally_error *refuse_bad_modifier(struct resolver *resolver, struct word name)
{
	const char *colon = strchr(name.text, ':');
	struct word head, tail;
	if (!colon || colon[1] == ':')
		return NULL;
	size_t length = (size_t)(colon - name.text);
	TRY(resolver_word(resolver, name.start, length, &head));
	TRY(resolver_word(resolver, name.start + length + 1, name.length - length - 1, &tail));
	uint64_t config;
	bool known = generic_find(head.text) || cache_event_parse(head.text, &config);
	if (!known)
		TRY(resolver_knows(resolver, head.text, &known));
	if (!known)
		return NULL;
	return resolver_unknown(resolver, tail, "modifier", &(string_vec){ 0 },
				"the usual ones are u (user mode) and k (kernel)");
}

struct tally_error *resolve_name(struct resolver *resolver, struct word name)
{
	/* From the cheapest to the dearest. */
	struct tally_error *(*const kinds[])(struct resolver *, struct word) = {
		resolve_builtin, resolve_owned,	      resolve_tracepoints,
		resolve_pfm,	 refuse_bad_modifier,
	};
	if (pmu_name_is_tracer(name.text))
		return resolver_refuse_trace(resolver, name.text);
	size_t before = resolver->list->events.count;
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		TRY(kinds[i](resolver, name));
		if (resolver->list->events.count > before)
			return NULL;
	}
	if (resolver->quiet)
		return error_new(TALLY_ERROR_INVALID, "unknown event");
	/* The tracepoints were out of reach, and nothing else has this name. */
	if (resolver->closed_tracefs)
		TRY(tracepoints_explain(resolver, name));
	return unknown_event(resolver, name);
}
