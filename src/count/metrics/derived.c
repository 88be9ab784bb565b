#include "count/metrics/derived.h"

struct ratio {
	char above[24], below[20];
	char name[28], unit[24];
};

/* A unit that starts with '%' makes the ratio a percentage. */
static const struct ratio ratios[] = {
	{ "instructions", "cycles", "ipc", "instructions a cycle" },
	{ "branch-misses", "branches", "branch-miss-rate", "% of branches" },
	{ "cache-misses", "cache-references", "cache-miss-rate", "% of cache references" },
	{ "stalled-cycles-frontend", "cycles", "frontend-stall-rate", "% of cycles" },
	{ "stalled-cycles-backend", "cycles", "backend-stall-rate", "% of cycles" },
	{ "stall_frontend", "cycles", "frontend-stall-rate", "% of cycles" },
	{ "stall_backend", "cycles", "backend-stall-rate", "% of cycles" },
	{ "br_mis_pred", "br_pred", "br_mis_pred-rate", "% of br_pred" },
	{ "br_mis_pred_retired", "br_retired", "br_mis_pred_retired-rate", "% of br_retired" },
};

struct finder {
	struct arena *arena;
	const struct event *events;
	index_vec known; /* countable events, by name or meaning, then scope, then order */
};

/* What makes two events the same but for their modes. */
static const char *identity(const struct event *event, size_t *length)
{
	const char *text = event->meaning ?: event->name;
	*length = strlen(text);
	/* There may be several sets of letters, as in :u:H. */
	for (size_t start = *length; !event->meaning && event->modifiers && start > 1; start--) {
		unsigned unused = 0;
		if (!strchr(":/", text[start - 1]))
			continue;
		if (!event_parse_modifiers(text + start, *length - start, &unused))
			break;
		*length = start - (text[start - 1] == ':');
	}
	return text;
}

static int compare_key(const char *text, size_t length, unsigned scope, const struct event *event)
{
	size_t other_length;
	const char *other = identity(event, &other_length);
	return ORDER_OF(length, other_length) ?: strncasecmp(text, other, length) ?: ORDER_OF(scope, event->modifiers & MODIFIER_SCOPE);
}

static int by_key(const void *left, const void *right, void *events)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right, length;
	const struct event *all = events;
	const char *text = identity(&all[a], &length);
	return compare_key(text, length, all[a].modifiers & MODIFIER_SCOPE, &all[b])
		       ?: ORDER_OF(a, b);
}

static bool on_same_pmus(const struct event *a, const struct event *b)
{
	return a->codes.count == b->codes.count && a->codes.items[0].pmu == b->codes.items[0].pmu;
}

/* The first event with this key on @near's kinds of core, or NULL. Its {group} comes first. */
static const struct event *find(const struct finder *finder, const char *text, size_t length,
				unsigned scope, const struct event *near)
{
	size_t low = 0, high = finder->known.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (compare_key(text, length, scope, &finder->events[finder->known.items[middle]]) >
		    0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct event *first = NULL;
	for (; low < finder->known.count; low++) {
		const struct event *event = &finder->events[finder->known.items[low]];
		if (compare_key(text, length, scope, event) != 0)
			break;
		if (!on_same_pmus(event, near))
			continue;
		if (!near->group || event->group == near->group)
			return event;
		first = first ?: event;
	}
	return first;
}

/* The accesses of which @meaning counts the misses or refills, by the pattern of its name. */
static const char *accesses_of(struct arena *arena, const char *meaning)
{
	/* Armv8 has pairs: l1d_cache_refill_rd of l1d_cache_rd, ll_cache_miss of ll_cache. */
	static const char *const infixes[] = { "_refill", "_miss" };
	for (size_t i = 0; i < COUNT_OF(infixes); i++) {
		const char *at = strstr(meaning, infixes[i]);
		if (at)
			return arena_printf(arena, "%.*s%s", (int)(at - meaning), meaning,
					    at + strlen(infixes[i]));
	}
	const char *at = strstr(meaning, "-misses");
	return at ? arena_printf(arena, "%.*s%s", (int)(at - meaning), meaning,
				 at[-1] == 'h' ? "es" : "s")
		  : NULL;
}

static bool find_ratio(const struct finder *finder, const struct event *event,
		       struct derivation *derivation)
{
	if (!event->meaning)
		return false;
	const struct ratio *known = NULL;
	for (size_t i = 0; i < COUNT_OF(ratios); i++)
		if (text_equal(ratios[i].above, event->meaning))
			known = &ratios[i];
	const char *below = known ? known->below : accesses_of(finder->arena, event->meaning);
	const struct event *other =
		below ? find(finder, below, strlen(below), event->modifiers & MODIFIER_SCOPE, event)
		      : NULL;
	if (!other)
		return false;

	derivation->kind = DERIVED_RATIO;
	derivation->other = (size_t)(other - finder->events);
	derivation->unit = known ? known->unit : arena_printf(finder->arena, "%% of %s", below);
	derivation->factor = derivation->unit && *derivation->unit == '%' ? 100 : 1;
	derivation->name =
		arena_printf(finder->arena, "%s%s%s", known ? known->name : event->meaning,
			     known ? "" : "-rate", event_scope_letters(event->modifiers).text);
	return true;
}

static bool find_rate(const struct finder *finder, const struct event *event,
		      struct derivation *derivation)
{
	size_t at = derivation->event;
	if (event->usage == USAGE_CPU_TIME) {
		*derivation = (struct derivation){ DERIVED_CPUS, "cpus-used", "CPUs used", 1, at };
	} else if (text_equal(event->meaning, "cycles") && !(event->modifiers & MODIFIER_MODES) &&
		   event->every_core) {
		/* Cycles of one mode or kind of core, over all the time, are no frequency. */
		*derivation = (struct derivation){ DERIVED_GHZ, "ghz", "GHz", 1, at };
	} else if (!*event->unit && !event->level && !event_is_system_wide(event)) {
		const char *name = arena_printf(finder->arena, "%s/s", event->name);
		*derivation = (struct derivation){ DERIVED_RATE, name, "/s", 1e9, at };
	} else {
		return false;
	}
	return true;
}

static bool find_total(const struct finder *finder, const struct event *event,
		       struct derivation *derivation)
{
	size_t length;
	const char *text = identity(event, &length);
	unsigned scope = event->modifiers & MODIFIER_SCOPE,
		 rest = scope & ~(unsigned)MODIFIER_MODES;
	if (scope != (rest | MODIFIER_USER) || *event->unit ||
	    find(finder, text, length, scope, event) != event ||
	    find(finder, text, length, rest, event))
		return false;
	const struct event *kernel = find(finder, text, length, rest | MODIFIER_KERNEL, event);
	if (!kernel)
		return false;

	struct event plain = { .name = event->name, .modifiers = event->modifiers };
	text = identity(&plain, &length);
	const char *name = arena_printf(finder->arena, "%.*s%s", (int)length, text,
					event_scope_letters(rest).text);
	*derivation = (struct derivation){
		DERIVED_TOTAL, name, "", 1, derivation->event, (size_t)(kernel - finder->events)
	};
	return true;
}

struct tally_error *derivations_find(struct arena *arena, const struct event_list *events,
				     derivation_vec *found)
{
	struct finder finder = { .arena = arena, .events = events->events.items };
	size_t count = events->events.count;
	for (size_t i = 0; i < count; i++)
		if (finder.events[i].codes.count)
			TRY_ALLOC(VEC_PUSH(arena, &finder.known, i));
	if (finder.known.count)
		qsort_r(finder.known.items, finder.known.count, sizeof(size_t), by_key,
			events->events.items);

	for (int totals = 0; totals < 2; totals++) {
		for (size_t i = 0; i < count; i++) {
			const struct event *event = &finder.events[i];
			struct derivation derivation = { .event = i };
			if (event_is_absent(event))
				continue;
			bool counted = event->codes.count;
			if (totals ? counted && find_total(&finder, event, &derivation)
				   : (counted && find_ratio(&finder, event, &derivation)) ||
					     find_rate(&finder, event, &derivation))
				TRY_ALLOC(derivation.name && derivation.unit &&
					  VEC_PUSH(arena, found, derivation));
		}
	}
	return NULL;
}

void reading_from_several_passes(struct reading *value, enum passes_run passes)
{
	static const struct reason reasons[] = {
		[PASSES_ROTATED] = { "its operands were not counted at the same time" },
		[PASSES_MOVED] = { "its operands are from runs that may have shared the work "
				   "differently among the CPUs",
				   "count it in one run, without other events" },
		[PASSES_UNLIKE] = { "its operands are from runs that did not do the same work" },
	};
	if (passes == PASSES_ALIKE)
		return;
	value->only_approximate = false;
	reading_demote(value, TALLY_ESTIMATED, reasons[passes]);
}

struct reading derivation_value(const struct derivation *derivation,
				const struct derivation_inputs *inputs)
{
	const struct reading *own = &inputs->readings[derivation->event];
	const struct reading *other = derivation_has_other(derivation)
					      ? &inputs->readings[derivation->other]
				      : derivation->kind == DERIVED_CPUS ? &inputs->wall_time
									 : &inputs->cpu_time;
	struct reading value = derivation->kind == DERIVED_TOTAL ? reading_sum(own, other)
								 : reading_ratio(own, other);
	reading_scale(&value, derivation->factor);
	if (derivation_has_other(derivation)) {
		int pass = inputs->pass_of[derivation->event],
		    other_pass = inputs->pass_of[derivation->other];
		if (pass >= 0 && other_pass >= 0 && pass != other_pass)
			reading_from_several_passes(&value, PASSES_ROTATED);
	}
	return value;
}
