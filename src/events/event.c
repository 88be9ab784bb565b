#include "events/event.h"

#include "events/catalog/catalog.h"

void event_list_free(struct event_list *list)
{
	if (list->own_catalog)
		catalog_close(list->own_catalog);
	arena_free(&list->arena);
	*list = (struct event_list){ 0 };
}

uint64_t usage_value(const struct usage *usage, enum usage_field field)
{
	const uint64_t values[] = {
		[USAGE_USER_TIME] = usage->user_time,
		[USAGE_SYSTEM_TIME] = usage->system_time,
		[USAGE_CPU_TIME] = usage->user_time + usage->system_time,
		[USAGE_VOLUNTARY_SWITCHES] = usage->voluntary_switches,
		[USAGE_PEAK_MEMORY] = usage->peak_memory,
		[USAGE_FAULTS] = usage->minor_faults + usage->major_faults,
		[USAGE_MINOR_FAULTS] = usage->minor_faults,
		[USAGE_MAJOR_FAULTS] = usage->major_faults,
		[USAGE_SWITCHES] = usage->switches,
	};
	return values[field];
}

struct perf_event_attr event_attr(const struct event *event, const struct event_code *code)
{
	unsigned modifiers = event->modifiers;
	bool by_mode = modifiers & MODIFIER_MODES;
	bool by_owner = modifiers & (MODIFIER_GUEST | MODIFIER_HOST);
	return (struct perf_event_attr){
		.type = code->type,
		.config = code->config[0],
		.config1 = code->config[1],
		.config2 = code->config[2],
		.bp_type = code->breakpoint_type,
		.exclude_user = by_mode && !(modifiers & MODIFIER_USER),
		.exclude_kernel = by_mode && !(modifiers & MODIFIER_KERNEL),
		.exclude_hv = by_mode && !(modifiers & MODIFIER_HYPERVISOR),
		.exclude_guest = by_owner ? !(modifiers & MODIFIER_GUEST)
					  : code->pmu && code->pmu->host_only,
		.exclude_host = by_owner && !(modifiers & MODIFIER_HOST),
		.exclude_idle = !!(modifiers & MODIFIER_NOT_IDLE),
	};
}

void event_rule_out(struct event *event, enum tally_status status, struct reason reason)
{
	event->absence = status;
	event->why_absent = reason;
	event->codes.count = 0;
}

/* In the order of the MODIFIER_ bits. */
static const char modifier_letters[] = "ukhGHIDe";

bool event_parse_modifiers(const char *letters, size_t length, unsigned *modifiers)
{
	unsigned parsed = 0;
	for (size_t i = 0; i < length; i++) {
		/* Either case will do, except for h and H, which differ. */
		int letter = (unsigned char)letters[i], other_case = letter ^ ('a' ^ 'A');
		const char *found = strchr(modifier_letters, letter);
		if (!found && other_case)
			found = strchr(modifier_letters, other_case);
		if (found)
			parsed |= 1U << (found - modifier_letters);
		else if (letter == 'p')
			parsed |= ((parsed & MODIFIER_PRECISE) << 1 | 1U << 8) & MODIFIER_PRECISE;
		else if (letter == 'P' || letter == 'S')
			parsed |= letter == 'P' ? MODIFIER_MOST_PRECISE : MODIFIER_READS_GROUP;
		else if (letter != 'W') /* all groups here are weak */
			return false;
	}
	*modifiers |= length ? parsed : 0;
	return length > 0;
}

struct modifier_letters event_scope_letters(unsigned modifiers)
{
	struct modifier_letters letters = { "" };
	size_t length = 0;
	for (size_t bit = 0; modifier_letters[bit]; bit++) {
		if (!(modifiers & MODIFIER_SCOPE & 1U << bit))
			continue;
		if (!length)
			letters.text[length++] = ':';
		letters.text[length++] = modifier_letters[bit];
	}
	return letters;
}

char *event_name_with(struct arena *arena, const char *name, const char *letters)
{
	const char *last = name + strlen(name);
	while (last > name && last[-1] != ':' && last[-1] != '/')
		last--;
	unsigned unused = 0;
	/* The access letters of a breakpoint are no modifiers, so they get a colon after them. */
	bool has_modifiers =
		last > name && (!*last || event_parse_modifiers(last, strlen(last), &unused));
	return arena_printf(arena, "%s%s%s", name, has_modifiers ? "" : ":", letters);
}
