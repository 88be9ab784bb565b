/* The grammar of an event list: commas, {groups} and modifiers. */
#include <ctype.h>

#include "events/resolve.h"

static const char blanks[] = " \t\r\n";

static struct tally_error *syntax_error(struct resolver *resolver, const char *at, size_t length,
					const char *what)
{
	return resolver_blame(resolver, (struct word){ at, length, NULL },
			      error_new(TALLY_ERROR_INVALID, "%s", what));
}

/* In these, a slash is part of a length or of a path. */
static bool has_own_syntax(const char *text)
{
	return text_after(text, "mem:") || names_a_probe(text);
}

/* Where the event that starts at @start ends. Commas between a PMU's slashes are its own. */
static struct tally_error *find_end(struct resolver *resolver, const char *start, const char **end)
{
	const char *at =
		start + strcspn(start, has_own_syntax(start) ? ",{} \t\r\n" : "/,{} \t\r\n");
	if (*at == '/') {
		const char *slash = at++;
		for (bool quoted = false; *at && (quoted || *at != '/'); at++)
			quoted ^= *at == '\'';
		if (!*at)
			return syntax_error(resolver, slash, 1, "this '/' is never closed");
		at += strcspn(at, ",{} \t\r\n");
	}
	*end = at;
	if (at == start)
		return syntax_error(resolver, at, 1,
				    *at == '{' ? "groups cannot be nested" : "an event is missing");
	if (at - start > EVENT_NAME_MAX)
		return resolver_blame(resolver, (struct word){ start, (size_t)(at - start), NULL },
				      error_new(TALLY_ERROR_LIMIT,
						"an event's name is longer than %d characters",
						EVENT_NAME_MAX));
	return NULL;
}

static struct tally_error *parse_with_terms(struct resolver *resolver, struct word whole,
					    unsigned *modifiers)
{
	size_t opening = strcspn(whole.text, "/"),
	       closing = (size_t)(strrchr(whole.text, '/') - whole.text);
	const char *letters = whole.start + closing + 1 + (whole.text[closing + 1] == ':');
	size_t letter_count = (size_t)(whole.start + whole.length - letters);
	bool latency = letter_count == 1 && *letters == 'R';
	if (closing + 1 < whole.length && !latency &&
	    !event_parse_modifiers(letters, letter_count, modifiers))
		return syntax_error(resolver, letters, letter_count, "unknown modifier");

	struct word pmu, terms;
	TRY(resolver_word(resolver, whole.start, opening, &pmu));
	TRY(resolver_word(resolver, whole.start + opening + 1, closing - opening - 1, &terms));
	TRY(resolve_terms(resolver, pmu, terms));
	if (latency)
		event_rule_out(VEC_LAST(&resolver->list->events), TALLY_UNSUPPORTED,
			       (struct reason){ .cause = "an event's retirement latency (R) can be "
							 "sampled, but not counted" });
	return NULL;
}

static struct tally_error *parse_plain(struct resolver *resolver, struct word whole,
				       unsigned *modifiers)
{
	if (text_after(whole.text, "mem:"))
		return resolve_breakpoint(resolver, whole);
	if (names_a_probe(whole.text))
		return resolve_probe(resolver, whole);

	/* libpfm's users write several, as in :u:k. Its masks are in capitals, and may be ":E". */
	size_t length = whole.length;
	for (const char *colon; (colon = memrchr(whole.text, ':', length)) && colon > whole.text &&
				colon[-1] != ':';) {
		size_t before = (size_t)(colon - whole.text), letters = length - before - 1;
		bool may_be_mask = strspn(colon + 1, "UKGH") < letters &&
				   isupper((unsigned char)colon[1]) &&
				   isupper((unsigned char)whole.text[before - 1]) &&
				   memchr(whole.text, '_', before) &&
				   (!memchr(whole.text, '.', before) || strchr("ESI", colon[1]));
		if (may_be_mask || !event_parse_modifiers(colon + 1, letters, modifiers))
			break;
		length = before;
	}
	struct word name;
	TRY(resolver_word(resolver, whole.start, length, &name));
	size_t first = resolver->list->events.count;
	TRY(resolve_name(resolver, name));

	/* What a wildcard matched has its own name, and needs the modifiers added. */
	for (size_t i = first; i < resolver->list->events.count; i++) {
		struct event *event = &resolver->list->events.items[i];
		if (event->name)
			TRY_ALLOC(event->name = arena_printf(resolver->arena, "%s%s", event->name,
							     whole.text + length));
	}
	return NULL;
}

static struct tally_error *parse_event(struct resolver *resolver, const char **at)
{
	const char *start = *at + strspn(*at, blanks), *end = start;
	TRY(find_end(resolver, start, &end));
	struct word whole;
	TRY(resolver_word(resolver, start, (size_t)(end - start), &whole));

	unsigned modifiers = 0;
	size_t first = resolver->list->events.count;
	bool has_terms = strchr(whole.text, '/') && !has_own_syntax(whole.text);
	TRY((has_terms ? parse_with_terms : parse_plain)(resolver, whole, &modifiers));
	for (size_t i = first; i < resolver->list->events.count; i++) {
		struct event *event = &resolver->list->events.items[i];
		event->modifiers |= modifiers;
		event->spelling = has_terms && event->name ? whole.text : NULL;
		event->name = event->name ?: whole.text;
	}
	*at = end + strspn(end, blanks);
	return NULL;
}

static struct tally_error *parse_group(struct resolver *resolver, const char **at)
{
	struct event_list *list = resolver->list;
	const char *opening = *at;
	size_t first = list->events.count;
	do {
		++*at;
		TRY(parse_event(resolver, at));
	} while (**at == ',');
	if (**at != '}')
		return **at ? syntax_error(resolver, *at, 1, "expected ',' or '}'")
			    : syntax_error(resolver, opening, 1, "this '{' is never closed");
	++*at;

	unsigned modifiers = 0;
	if (**at == ':') {
		size_t length = strcspn(++*at, ", \t\r\n");
		if (!event_parse_modifiers(*at, length, &modifiers))
			return syntax_error(resolver, *at, length, "unknown modifier");
		*at += length;
	}
	list->groups++;
	for (size_t i = first; i < list->events.count; i++) {
		struct event *event = &list->events.items[i];
		/* The name must tell what was counted. */
		struct modifier_letters added = event_scope_letters(modifiers & ~event->modifiers);
		if (*added.text)
			TRY_ALLOC(event->name = event_name_with(resolver->arena, event->name,
								added.text + 1));
		event->modifiers |= modifiers;
		event->group = list->groups;
	}
	*at += strspn(*at, blanks);
	return NULL;
}

static struct tally_error *parse_list(struct resolver *resolver, const char *at)
{
	for (;; at++) {
		at += strspn(at, blanks);
		TRY((*at == '{' ? parse_group : parse_event)(resolver, &at));
		if (!*at)
			return NULL;
		if (*at != ',')
			return syntax_error(resolver, at, 1,
					    *at == '}' ? "this '}' closes no group"
						       : "expected ','");
	}
}

static struct tally_error *parse(struct event_list *list, struct machine *machine, const char *text,
				 bool quiet)
{
	struct resolver resolver = { .machine = machine,
				     .list = list,
				     .arena = &list->arena,
				     .quiet = quiet,
				     .tracefs = -1 };
	size_t before = list->events.count;
	struct tally_error *error = machine_check(machine, parse_list(&resolver, text));
	release_descriptor(&resolver.tracefs);
	pfm_release(resolver.pfm);
	if (!error) {
		event_list_apply_pmu_filter(list, before);
		return NULL;
	}
	list->events.count = before;
	return resolver.fault && !machine->misread.number
		       ? error_point_at(error, text, resolver.fault, resolver.fault_length)
		       : error;
}

struct tally_error *event_list_parse(struct event_list *list, struct machine *machine,
				     const char *text)
{
	return parse(list, machine, text, false);
}

static size_t count_sources(const struct event *event, const struct machine *machine,
			    const char *pmu)
{
	bool core = event->source == SOURCE_CORE;
	if (event_is_absent(event))
		return 0;
	if (event->source == SOURCE_USAGE || event->probe ||
	    (core && machine->cores.count && machine->cores.items[0]->assumed))
		return 1;
	size_t count = 0;
	VEC_EACH(code, &event->codes)
		count += !core || !pmu || text_equal(code->pmu->name, pmu);
	return count;
}

size_t event_sources(struct event_list *list, struct machine *machine, const char *name,
		     const char *pmu)
{
	size_t before = list->events.count;
	tally_error_free(parse(list, machine, name, true));
	size_t count = list->events.count > before
			       ? count_sources(&list->events.items[before], machine, pmu)
			       : 0;
	list->events.count = before;
	return count;
}
