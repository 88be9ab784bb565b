#include "tools/imports/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "events/arm.h"
#include "events/generic.h"

enum {
	SPELLING_MAX = 1024,
	TERMS_MAX = 24,
};

enum family {
	FAMILY_OTHER,
	FAMILY_INTEL,
	FAMILY_AMD,
	FAMILY_ARM,
};

struct term {
	const char *name;
	uint64_t value;
};

struct spelling {
	const struct speller *speller;
	struct arena arena;
	enum family family;
	const char *kind;  /* of PMU: "" for a core's */
	const char *where; /* "" if none is named */
	const char *typed; /* its name, or NULL */
	const char *name;  /* if it is not known by its terms */
	struct term terms[TERMS_MAX];
	size_t term_count;
	unsigned modifiers;
	bool known, of_core, failed;
};

/* What the kernel maps its names to, and the events of fixed counters, which have no true code. */
static const struct {
	uint8_t family;
	char name[28], terms[24];
} aliases[] = {
	{ FAMILY_INTEL, "cycles", "event=0x3c" },
	{ FAMILY_INTEL, "cpu_clk_unhalted.thread", "event=0x3c" },
	{ FAMILY_INTEL, "cpu_clk_unhalted.core", "event=0x3c" },
	{ FAMILY_INTEL, "cpu_clk_unhalted.thread_any", "event=0x3c,any" },
	{ FAMILY_INTEL, "instructions", "event=0xc0" },
	{ FAMILY_INTEL, "inst_retired.any", "event=0xc0" },
	{ FAMILY_INTEL, "ref-cycles", "umask=3" },
	{ FAMILY_INTEL, "cpu_clk_unhalted.ref_tsc", "umask=3" },
	{ FAMILY_INTEL, "branches", "event=0xc4" },
	{ FAMILY_INTEL, "branch-misses", "event=0xc5" },
	{ FAMILY_INTEL, "cache-references", "event=0x2e,umask=0x4f" },
	{ FAMILY_INTEL, "cache-misses", "event=0x2e,umask=0x41" },
	{ FAMILY_INTEL, "slots", "umask=4" },
	{ FAMILY_INTEL, "topdown.slots", "umask=4" },
	{ FAMILY_INTEL, "topdown.slots_p", "umask=4" },
	{ FAMILY_INTEL, "topdown-retiring", "umask=0x80" },
	{ FAMILY_INTEL, "topdown-bad-spec", "umask=0x81" },
	{ FAMILY_INTEL, "topdown-fe-bound", "umask=0x82" },
	{ FAMILY_INTEL, "topdown-be-bound", "umask=0x83" },
	{ FAMILY_INTEL, "topdown-heavy-ops", "umask=0x84" },
	{ FAMILY_INTEL, "topdown-br-mispredict", "umask=0x85" },
	{ FAMILY_INTEL, "topdown-fetch-lat", "umask=0x86" },
	{ FAMILY_INTEL, "topdown-mem-bound", "umask=0x87" },
	{ FAMILY_AMD, "cycles", "event=0x76" },
	{ FAMILY_AMD, "instructions", "event=0xc0" },
	{ FAMILY_AMD, "branches", "event=0xc2" },
	{ FAMILY_AMD, "branch-misses", "event=0xc3" },
	{ FAMILY_ARM, "cycles", "event=0x11" },
	{ FAMILY_ARM, "instructions", "event=0x08" },
	{ FAMILY_ARM, "branch-misses", "event=0x10" },
	{ FAMILY_ARM, "stalled-cycles-frontend", "event=0x23" },
	{ FAMILY_ARM, "stalled-cycles-backend", "event=0x24" },
};

/* On Intel's E-cores the same names of sysfs stand for ordinary events. */
static const char atom_aliases[][2][32] = {
	{ "topdown-retiring", "topdown_retiring.all" },
	{ "topdown-bad-spec", "topdown_bad_speculation.all" },
	{ "topdown-fe-bound", "topdown_fe_bound.all" },
	{ "topdown-be-bound", "topdown_be_bound.all" },
};

static char *lower_copy(struct spelling *spelling, const char *text, size_t length)
{
	static char nothing[1];
	char *copy = arena_copy_n(&spelling->arena, text, length);
	spelling->failed |= !copy;
	for (char *letter = copy; letter && *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return copy ?: nothing;
}

static bool is_core_pmu(const char *pmu)
{
	return text_equal(pmu, "cpu") || text_after(pmu, "cpu_") || text_after(pmu, "armv");
}

static void set_pmu(struct spelling *spelling, const char *pmu, size_t length)
{
	char *name = lower_copy(spelling, pmu, length);
	if (text_equal(name, "software"))
		return;
	if (is_core_pmu(name)) {
		spelling->where =
			text_equal(name, "cpu") ? spelling->speller->only_core ?: "" : name;
		spelling->kind = "";
		return;
	}
	const char *bare = text_after(name, "uncore_") ?: name, *number = strrchr(bare, '_');
	uint64_t instance;
	bool numbered = number && text_to_u64(number + 1, 10, &instance);
	spelling->where = numbered ? bare : "";
	spelling->kind = numbered ? lower_copy(spelling, bare, (size_t)(number - bare)) : bare;
}

static void set_term(struct spelling *spelling, const char *name, uint64_t value)
{
	size_t i = 0;
	while (i < spelling->term_count && !text_equal(spelling->terms[i].name, name))
		i++;
	if (i == TERMS_MAX)
		return;
	spelling->term_count += i == spelling->term_count;
	spelling->terms[i] = (struct term){ name, value };
}

static void set_config(struct spelling *spelling, uint64_t config)
{
	static const struct {
		char name[8];
		uint8_t shift, width;
	} x86[] = { { "umask", 8, 8 },
		    { "edge", 18, 1 },
		    { "any", 21, 1 },
		    { "inv", 23, 1 },
		    { "cmask", 24, 8 } };
	if (*spelling->kind ||
	    (spelling->family != FAMILY_INTEL && spelling->family != FAMILY_AMD)) {
		set_term(spelling, spelling->family == FAMILY_ARM ? "event" : "config", config);
		return;
	}
	bool amd = spelling->family == FAMILY_AMD;
	set_term(spelling, "event", (config & 0xff) | (amd ? config >> 24 & 0xf00 : 0));
	for (size_t i = 0; i < COUNT_OF(x86); i++)
		set_term(spelling, x86[i].name,
			 config >> x86[i].shift & ((1U << x86[i].width) - 1));
	set_term(spelling, "high", config >> (amd ? 36 : 32));
}

static void add_terms(struct spelling *spelling, const char *terms, bool may_name);

static bool add_vendor_event(struct spelling *spelling, const char *name)
{
	VEC_EACH(model, &spelling->speller->book->models) {
		size_t first = 0, count = model_find_event(*model, name, &first);
		for (size_t i = first; i < first + count; i++) {
			struct vendor_event event = model_event(*model, i);
			struct speller plain = { 0 };
			struct spelling its = { &plain, spelling->arena };
			set_pmu(&its, event.pmu ?: "cpu", strlen(event.pmu ?: "cpu"));
			spelling->arena = its.arena;
			spelling->failed |= its.failed;
			bool named = *spelling->kind || *spelling->where;
			if (named && !*its.kind &&
			    (*spelling->kind ||
			     (*its.where && !text_equal(its.where, spelling->where))))
				continue;
			/* Where several kinds of core have the name, each has its own code. */
			if (!named && count > 1 && !*its.kind && *its.where) {
				spelling->known = true;
				return false;
			}
			spelling->kind = its.kind;
			if (!named || (*its.kind && is_core_pmu(spelling->where)))
				spelling->where = its.where;
			add_terms(spelling, event.terms, false);
			return true;
		}
	}
	return false;
}

static bool add_known_name(struct spelling *spelling, const char *name)
{
	bool of_core = !*spelling->kind;
	for (size_t i = 0; of_core && i < COUNT_OF(atom_aliases); i++)
		if (text_equal(name, atom_aliases[i][0]) &&
		    !text_equal(spelling->where, "cpu_core") &&
		    add_vendor_event(spelling, atom_aliases[i][1]))
			return true;
	for (size_t i = 0; of_core && i < COUNT_OF(aliases); i++) {
		if (aliases[i].family == spelling->family && text_equal(name, aliases[i].name)) {
			add_terms(spelling, aliases[i].terms, false);
			return true;
		}
	}
	if (add_vendor_event(spelling, name))
		return true;
	const struct arm_event *arm =
		of_core && spelling->family == FAMILY_ARM ? arm_event_by_name(name) : NULL;
	uint64_t config = arm ? arm->code : 0;
	if (!arm && (*name != 'r' || !text_to_u64(name + 1, 16, &config)))
		return false;
	set_config(spelling, config);
	return true;
}

static void add_name(struct spelling *spelling, const char *name)
{
	const struct generic_event *generic = generic_find(name);
	uint64_t config;
	struct cache_event cache;
	bool is_cache = !generic && cache_event_parse(name, &config) &&
			cache_event_describe(config, &cache);
	spelling->typed = name;
	if (text_equal(name, "tsc"))
		set_pmu(spelling, "msr", strlen("msr"));
	name = generic	  ? generic->name
	       : is_cache ? lower_copy(spelling, cache.name, strlen(cache.name))
			  : name;
	spelling->of_core = generic ? generic->source == SOURCE_CORE : !strchr(name, ':');
	if (add_known_name(spelling, name)) {
		spelling->known = true;
		return;
	}
	spelling->known |= generic || is_cache;
	spelling->name = name;
}

/* A name's own terms come first, wherever it stands, so that the others replace them. */
static void add_terms(struct spelling *spelling, const char *terms, bool may_name)
{
	for (int naming = may_name; naming >= 0; naming--) {
		char *rest = lower_copy(spelling, terms, strlen(terms));
		bool named = !may_name;
		for (char *term; (term = strsep(&rest, ","));) {
			char *text = strchr(term, '=');
			bool is_name = !named && !text && !word_is_listed("edge inv any", term);
			named |= is_name;
			if (is_name && naming)
				add_name(spelling, term);
			if (is_name || naming)
				continue;
			uint64_t value = 1;
			if (text && (text_to_u64(text + 1, 0, &value) ||
				     text_after(term, "name=") || text_after(term, "metric-id=")))
				*text = '\0';
			if (text_equal(term, "config"))
				set_config(spelling, value);
			else if (!word_is_listed("period name metric-id", term))
				set_term(spelling, term, value);
		}
	}
}

static void take_apart(struct spelling *spelling, const char *text)
{
	size_t length = strnlen(text, SPELLING_MAX);
	/* Some versions of perf write "cycles [cpu_core]". */
	const char *bracket = strstr(text, " [");
	if (bracket) {
		set_pmu(spelling, bracket + 2, strcspn(bracket + 2, "]"));
		length = (size_t)(bracket - text);
	}
	const char *end = text + length, *open = text + strcspn(text, "/@");
	const char *close = open < end ? memrchr(open + 1, *open, (size_t)(end - open - 1)) : NULL;
	if (close) {
		set_pmu(spelling, text, (size_t)(open - text));
		const char *letters = close + 1 + (close[1] == ':');
		if (letters >= end ||
		    event_parse_modifiers(letters, (size_t)(end - letters), &spelling->modifiers))
			end = close;
		text = open + 1;
	}
	const char *colon;
	while ((colon = memrchr(text, ':', (size_t)(end - text))) &&
	       event_parse_modifiers(colon + 1, (size_t)(end - colon - 1), &spelling->modifiers))
		end = colon;
	char *terms = lower_copy(spelling, text, (size_t)(end - text)), *out = terms;
	for (const char *in = terms; *in; in++)
		if (*in != '\\')
			*out++ = *in;
	*out = '\0';
	add_terms(spelling, terms, true);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct term *)a)->name, ((const struct term *)b)->name);
}

/* Counting guests or not is perf's default or ours, and user and kernel are as good as all. */
static unsigned scope_of(unsigned modifiers)
{
	unsigned scope = modifiers & MODIFIER_SCOPE, both = MODIFIER_USER | MODIFIER_KERNEL;
	if ((scope & both) == both)
		scope &= ~(unsigned)MODIFIER_MODES;
	if (scope & MODIFIER_HOST)
		scope &= ~(unsigned)(MODIFIER_HOST | MODIFIER_GUEST);
	return scope;
}

static struct tally_error *make_key(struct speller *speller, struct spelling *spelling,
				    struct event_key *key)
{
	*key = (struct event_key){ .of_core = spelling->of_core && !*spelling->kind,
				   .known = spelling->known || !spelling->name };
	key->scope = key->of_core ? scope_of(spelling->modifiers) : 0;
	qsort(spelling->terms, spelling->term_count, sizeof(*spelling->terms), by_name);
	const char *what =
		arena_printf(&spelling->arena, "%s/%s", spelling->kind, spelling->name ?: "");
	for (const struct term *term = spelling->terms;
	     what && term < spelling->terms + spelling->term_count; term++) {
		if (term->value || spelling->name)
			what = arena_printf(&spelling->arena, "%s,%s=%" PRIx64, what, term->name,
					    term->value);
	}
	TRY_ALLOC(what && !spelling->failed);
	key->of_uncore = *spelling->kind;
	bool nowhere = !key->of_uncore && (!key->of_core || speller->one_core);
	key->name = spelling->typed;
	TRY(dictionary_intern(&speller->texts, &key->name));
	TRY(dictionary_add(&speller->texts, nowhere ? "" : spelling->where, &key->where));
	return dictionary_add(&speller->texts, what, &key->what);
}

struct tally_error *speller_key(struct speller *speller, const char *name, const char *pmu,
				struct event_key *key)
{
	const char *id = speller->cpu_id ?: "";
	TRY(dictionary_add(&speller->texts, "", &key->where)); /* which makes it 0 */
	struct spelling spelling = { speller, .kind = "", .where = "", .of_core = true };
	spelling.family = text_after(id, "GenuineIntel") ? FAMILY_INTEL
			  : text_after(id, "AuthenticAMD") || text_after(id, "HygonGenuine")
				  ? FAMILY_AMD
			  : text_after(id, "0x") ? FAMILY_ARM
						 : FAMILY_OTHER;
	pmu = pmu ?: speller->only_core;
	if (pmu && is_core_pmu(pmu))
		set_pmu(&spelling, pmu, strlen(pmu));
	take_apart(&spelling, name);
	struct tally_error *error = make_key(speller, &spelling, key);
	arena_free(&spelling.arena);
	return error;
}

void speller_free(struct speller *speller)
{
	dictionary_free(&speller->texts);
}
