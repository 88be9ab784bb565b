/* The values that completion offers. They follow from what the option tables call an argument. */
#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "cli/main/complete.h"
#include "count/tune/settings.h"
#include "tools/inventory/listing.h"
#include "tools/microbench/builtin.h"
#include "tools/profile/run/steps.h"

typedef struct tally_error *value_source(struct completion *completion);

/* Names of events and metrics are the same in any case, so they go on as they were begun. */
static void offer_name(struct completion *completion, const char *name, const char *description)
{
	char *lower = arena_copy(completion->arena, name);
	for (char *at = lower; at && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	bool fits = strncmp(name, completion->stem, strlen(completion->stem)) == 0;
	complete_offer(completion, fits ? name : lower, description);
}

static void offer_event(struct completion *completion, const struct list_entry *entry)
{
	if (!text_equal(entry->kind, "tracepoint"))
		offer_name(completion, entry->name, entry->description);
	else if (strchr(completion->stem, ':'))
		complete_offer(completion, entry->name, NULL);
	else /* There are thousands, so their subsystem comes first. */
		complete_offer(
			completion,
			arena_copy_n(completion->arena, entry->name, strcspn(entry->name, ":") + 1),
			"tracepoints");
	/* A second name, such as "faults", only for one who has begun to type it. */
	if (*completion->stem && entry->alias && !text_after(entry->name, completion->stem))
		offer_name(completion, entry->alias, entry->description);
}

static struct tally_error *events(struct completion *completion)
{
	bool in_terms = false;
	for (const char *at = completion->current; at < completion->stem; at++)
		in_terms ^= *at == '/';
	if (in_terms) /* as after "cpu/event=1," */
		return NULL;
	completion->stem += *completion->stem == '{';
	AUTO(listing_free)
	struct listing listing = { { (const char *[]){ NULL }, .only_events = true } };
	TRY(listing_gather(&listing));
	VEC_EACH(entry, &listing.events)
		offer_event(completion, entry);
	return NULL;
}

static struct tally_error *metrics(struct completion *completion)
{
	AUTO(listing_free)
	struct listing listing = { { (const char *[]){ "metric", "metricgroup", NULL } } };
	TRY(listing_gather(&listing));
	VEC_EACH(entry, &listing.metrics)
		offer_name(completion, entry->name, entry->description);
	VEC_EACH(entry, &listing.groups)
		offer_name(completion, entry->name, entry->description);
	return NULL;
}

static struct tally_error *measures(struct completion *completion)
{
	complete_offer(completion, "wall-time", NULL);
	return events(completion) ?: metrics(completion);
}

static struct tally_error *steps(struct completion *completion)
{
	for (size_t i = 0; i < STEP_COUNT; i++)
		complete_offer(completion, profile_steps[i].name, profile_steps[i].summary);
	return NULL;
}

static struct tally_error *kernels(struct completion *completion)
{
	for (size_t i = 0; i < BUILTIN_COUNT; i++)
		complete_offer(completion, builtins[i].name, builtins[i].summary);
	return NULL;
}

/* The choices that make up the command's first form. */
static struct tally_error *modes(struct completion *completion)
{
	const char *operands = completion->command->operands;
	char *rest = arena_copy_n(completion->arena, operands, strcspn(operands, "\n"));
	TRY_ALLOC(rest);
	for (const char *mode; (mode = strsep(&rest, "[|]"));)
		if (*mode)
			complete_offer(completion, mode, NULL);
	return NULL;
}

static struct tally_error *settings(struct completion *completion)
{
	struct arena *arena = completion->arena;
	complete_offer(completion, "quiet", "the preset");
	for (size_t i = 0; i < tune_setting_count; i++) {
		const struct setting *setting = &tune_settings[i];
		char *rest = arena_copy(arena, setting->values);
		TRY_ALLOC(rest);
		if (!strchr(completion->stem, '='))
			complete_offer(completion, arena_printf(arena, "%s=", setting->name), rest);
		else if (!setting->read) /* whose values are only examples */
			for (const char *value; (value = strsep(&rest, "|"));)
				complete_offer(completion,
					       arena_printf(arena, "%s=%s", setting->name, value),
					       NULL);
	}
	return NULL;
}

/* Where the next word of an enumeration starts, or NULL. *@last says that it ends there. */
static const char *after_joint(const char *at, bool *last)
{
	if (text_after(at, " (") || *at == '[')
		at = strpbrk(at, ")]") ? strpbrk(at, ")]") + 1 : "";
	const char *word = text_after(at + (*at == ','), " or ") ?: text_after(at, " and ");
	*last = word != NULL;
	return word ?: text_after(at, ", ");
}

/* The first enumeration in the help, as in "stacks by fp, dwarf[,BYTES] or lbr (the default)". */
static struct tally_error *choices(struct completion *completion)
{
	bool inside = false, last = false;
	for (const char *at = completion->help; at && *at;) {
		size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_-");
		const char *next = length && !last ? after_joint(at + length, &last) : NULL;
		/* "or a file" is no word to type. */
		if ((inside || next) && length > 1)
			complete_offer(completion, arena_copy_n(completion->arena, at, length),
				       NULL);
		if (inside && !next)
			break;
		inside = next != NULL;
		at = next ?: at + (length ?: 1);
	}
	return NULL;
}

/* The first row that fits counts. Patterns are the shell's; an operand has the name "". */
static const struct {
	char command[8], name[12], argument[56];
	char kind[9];
	value_source *source;
} values[] = {
	{ "*", "*", "EVENTS", "list", events },
	{ "*", "event?(s)", "LIST", "list", events },
	{ "*", "*", "EVENT", "words", events },
	{ "diff", "event", "*", "words", events },
	{ "*", "@(metrics|)", "NAMES", "list", metrics },
	{ "*", "*", "METRIC", "words", measures },
	{ "profile", "*", "LIST", "list", steps },
	{ "kernel", "builtin", "*", "words", kernels },
	{ "kernel", "", "BUILTIN", "words", kernels },
	{ "kernel", "", "MODE", "words", modes },
	{ "*", "*", "SETTING", "words", settings },
	{ "*", "tune", "*", "list", settings },
	{ "*", "*", "@(FORMAT|METHOD|UNIT|ORDER|STYLE|MARK|WHAT)", "words", choices },
	{ "*", "arch", "*", "words", choices },
	{ "*", "*", "KEYS", "list", choices },
	{ "*", "*", "WHERE", "files", choices },
	{ "*", "cgroup", "*", "words" }, /* its PATH is not one from here */
	{ "*", "*", "@(*FILE*|PATH|*.data)", "files" },
	{ "*", "*", "@(FOLDER|DIR)*", "folders" },
	{ "*", "*", "@(COMMAND|SHELL|'*')", "programs" },
};

struct tally_error *complete_value(struct completion *completion, const struct option_spec *option)
{
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		if (fnmatch(values[i].command, completion->command->name, 0) ||
		    fnmatch(values[i].name, option->name ?: "", FNM_EXTMATCH) ||
		    fnmatch(values[i].argument, option->argument, FNM_EXTMATCH))
			continue;
		/* Of several forms, one that takes files offers the most. */
		if (!text_equal(completion->kind, "files"))
			completion->kind = values[i].kind;
		const char *comma = strrchr(completion->stem, ',');
		if (comma && text_equal(values[i].kind, "list"))
			completion->stem = comma + 1;
		completion->help = option->help;
		return values[i].source ? values[i].source(completion) : NULL;
	}
	return NULL;
}
