/* Identifiers of processors, and the patterns that vendors' tables have for them. */
#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "host/machine/cpu.h"

enum {
	DASHES_WITH_STEPPING = 3,
	PATTERN_MOST = 512,
};

bool cpu_id_to_midr(const char *id, uint32_t *midr)
{
	uint64_t number;
	if (!text_after(id, "0x") || !text_to_u64(id, 0, &number) || number > UINT32_MAX)
		return false;
	*midr = (uint32_t)number;
	return true;
}

struct cpu_id cpu_id_of_midr(uint32_t midr)
{
	struct cpu_id id;
	snprintf(id.text, sizeof(id.text), "0x%016x", midr);
	return id;
}

struct cpu_model cpu_id_to_model(const char *id)
{
	const char *intel = text_after(id, "GenuineIntel-"), *amd = text_after(id, "AuthenticAMD-");
	if (!intel && !amd)
		return (struct cpu_model){ 0 };
	char *end;
	struct cpu_model cpu = { intel ? VENDOR_INTEL : VENDOR_AMD,
				 (unsigned)strtoul(intel ?: amd, &end, 10) };
	cpu.model = (unsigned)strtoul(end + !!*end, NULL, 16);
	return cpu;
}

unsigned cpu_zen_generation(const struct cpu_model *cpu)
{
	static const struct {
		uint8_t family, first_model, last_model, generation;
	} ranges[] = {
		{ 23, 0x00, 0x2f, 1 }, { 23, 0x30, 0x4f, 2 }, { 23, 0x50, 0x5f, 1 },
		{ 23, 0x60, 0xaf, 2 }, { 25, 0x00, 0x0f, 3 }, { 25, 0x10, 0x1f, 4 },
		{ 25, 0x20, 0x5f, 3 }, { 25, 0x60, 0xaf, 4 }, { 26, 0x00, 0x2f, 5 },
		{ 26, 0x40, 0x4f, 5 }, { 26, 0x50, 0x5f, 6 }, { 26, 0x60, 0x7f, 5 },
		{ 26, 0x80, 0xaf, 6 }, { 26, 0xc0, 0xcf, 6 }, { 26, 0xd0, 0xd7, 5 },
		{ 26, 0xd8, 0xef, 6 },
	};
	for (size_t i = 0; cpu->vendor == VENDOR_AMD && i < COUNT_OF(ranges); i++)
		if (cpu->family == ranges[i].family && cpu->model >= ranges[i].first_model &&
		    cpu->model <= ranges[i].last_model)
			return ranges[i].generation;
	return 0;
}

static bool parse_x86(char *text, struct cpu_id *id)
{
	static const char vendors[][16] = { "GenuineIntel", "AuthenticAMD", "HygonGenuine" };
	const char *vendor = strsep(&text, "-");
	for (size_t i = 0; i < COUNT_OF(vendors); i++)
		if (text_equal_any_case(vendor, vendors[i]))
			vendor = vendors[i];
	if (!isalpha((unsigned char)*vendor))
		return false;
	for (const char *at = vendor; *at; at++)
		if (!isalnum((unsigned char)*at))
			return false;
	int length = snprintf(id->text, sizeof(id->text), "%.16s", vendor), parts = 0;
	for (const char *part; (part = strsep(&text, "-")); parts++) {
		uint64_t number;
		const char *digits = text_after(part, "0x");
		if (parts == DASHES_WITH_STEPPING ||
		    !text_to_u64(digits ?: part, parts || digits ? 16 : 10, &number) ||
		    number > UINT16_MAX)
			return false;
		length += sprintf(id->text + length, parts ? "-%X" : "-%u", (unsigned)number);
	}
	return parts >= 2;
}

struct tally_error *cpu_id_parse(const char *typed, struct cpu_id *id)
{
	struct cpu_id copy;
	uint64_t midr;
	if ((size_t)snprintf(copy.text, sizeof(copy.text), "%s", typed) < sizeof(copy.text)) {
		if (text_to_u64(text_after(typed, "0x") ?: typed, 16, &midr) && midr >> 24 &&
		    midr <= UINT32_MAX) {
			*id = cpu_id_of_midr((uint32_t)midr);
			return NULL;
		}
		if (parse_x86(copy.text, id))
			return NULL;
	}
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "'%.80s' is no identifier of a CPU", typed),
		"write it as GenuineIntel-6-6A (vendor, family in decimal, model in hexadecimal) "
		"or "
		"as a MIDR such as 0x410fd4f0; 'perftally catalog list' shows the known ones");
}

/*
 * Patterns are POSIX regular expressions, but regcomp() on a table's rows would take longer than
 * all the rest of a run. This follows every place in the text at once, as the bits of a word, so
 * that no pattern is slow.
 */
struct matcher {
	const char *text;
	size_t length;
	const char *at; /* in the pattern */
	bool invalid;
};

/* Whether the bracket expression at @set has @c. *@end is what follows it, or NULL. */
static bool set_has(const char *set, unsigned char c, const char **end)
{
	bool negated = *++set == '^', has = false;
	for (set += negated; *set && *set != ']';) {
		const char *rest;
		if ((rest = text_after(set, "[:xdigit:]"))) {
			has |= isxdigit(c) != 0;
		} else if ((rest = text_after(set, "[:digit:]"))) {
			has |= isdigit(c) != 0;
		} else if (*set == '[') {
			break;
		} else {
			rest = set + (set[1] == '-' && set[2] && set[2] != ']' ? 3 : 1);
			has |= toupper(c) >= toupper((unsigned char)*set) &&
			       toupper(c) <= toupper((unsigned char)rest[-1]);
		}
		set = rest;
	}
	*end = *set == ']' ? set + 1 : NULL;
	return has != negated;
}

/* Where @places lead over one character that @atom allows. */
static uint64_t step(const struct matcher *matcher, const char *atom, uint64_t places)
{
	uint64_t next = 0;
	for (places &= (1ULL << matcher->length) - 1; places; places &= places - 1) {
		int place = __builtin_ctzll(places);
		unsigned char c = (unsigned char)matcher->text[place];
		const char *end;
		if (*atom == '[' ? set_has(atom, c, &end)
				 : *atom == '.' || toupper((unsigned char)*atom) == toupper(c))
			next |= 2ULL << place;
	}
	return next;
}

static uint64_t follow_choices(struct matcher *matcher, uint64_t places);

static uint64_t follow_piece(struct matcher *matcher, uint64_t places)
{
	const char *atom = matcher->at++, *end = matcher->at;
	uint64_t next;
	if (*atom == '(') {
		next = follow_choices(matcher, places);
		matcher->invalid |= *matcher->at != ')';
		matcher->at += !matcher->invalid;
	} else {
		if (*atom == '[')
			set_has(atom, 0, &end);
		matcher->invalid |= !end || strchr("*+?{\\^$", *atom);
		matcher->at = end ?: matcher->at;
		next = step(matcher, atom, places);
	}
	char repeat = *matcher->at;
	if (repeat != '?' && (*atom == '(' || (repeat != '*' && repeat != '+')))
		return next;
	matcher->at++;
	for (uint64_t more = next; more && repeat != '?'; next |= more)
		more = step(matcher, atom, more);
	return repeat == '+' ? next : next | places;
}

static uint64_t follow_choices(struct matcher *matcher, uint64_t places)
{
	uint64_t ends = 0, current = places;
	while (*matcher->at && *matcher->at != ')' && !matcher->invalid) {
		if (*matcher->at == '|') {
			matcher->at++;
			ends |= current;
			current = places;
		} else {
			current = follow_piece(matcher, current);
		}
	}
	return ends | current;
}

/* Gives the lengths of the starts of @text that match, as bits. */
static bool follow(const char *pattern, const char *text, uint64_t *lengths)
{
	struct matcher matcher = { text, strnlen(text, sizeof(struct cpu_id)), pattern };
	if (strnlen(pattern, PATTERN_MOST) == PATTERN_MOST)
		return false;
	*lengths = follow_choices(&matcher, 1);
	return !matcher.invalid && !*matcher.at;
}

bool cpu_pattern_is_valid(const char *pattern)
{
	uint64_t lengths;
	return *pattern && follow(pattern, "", &lengths);
}

bool cpu_id_matches(const char *pattern, const char *id)
{
	uint32_t wanted, midr;
	if (cpu_id_to_midr(id, &midr))
		return cpu_id_to_midr(pattern, &wanted) && !((wanted ^ midr) & ~MIDR_REVISION) &&
		       midr >= wanted;
	uint64_t lengths;
	size_t length = strlen(id);
	if (length >= sizeof(struct cpu_id) || !follow(pattern, id, &lengths))
		return false;
	return lengths >> length & 1 ||
	       (cpu_id_has_stepping(id) && lengths >> (strrchr(id, '-') - id) & 1);
}

bool cpu_id_has_stepping(const char *id)
{
	int dashes = 0;
	for (; *id; id++)
		dashes += *id == '-';
	return dashes == DASHES_WITH_STEPPING;
}
