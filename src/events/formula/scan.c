#include "events/formula/scan.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "base/text.h"

const char *literal_name(enum literal literal)
{
	static const char names[LITERAL_COUNT][20] = {
		"#smt_on",   "#core_wide",	 "#system_tsc_freq", "#has_pmem", "#slots",
		"#num_cpus", "#num_cpus_online", "#num_cores",	     "#num_dies", "#num_packages",
	};
	return names[literal];
}

struct tally_error *scan_fault(const struct scanner *scanner, size_t length, const char *what)
{
	return error_point_at(error_new(TALLY_ERROR_INVALID, "%s", what), scanner->text,
			      scanner->at, length);
}

static bool is_in_name(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter == '.' || letter == ':' ||
	       letter == '@' || letter == '?' || letter == '\\';
}

void scan_blanks(struct scanner *scanner)
{
	while (isspace((unsigned char)*scanner->at))
		scanner->at++;
}

bool scan_symbol(struct scanner *scanner, const char *symbol)
{
	scan_blanks(scanner);
	const char *at = scanner->at;
	for (; *symbol; symbol++, at++)
		if (*at != *symbol)
			return false;
	scanner->at = at;
	return true;
}

bool scan_keyword(struct scanner *scanner, const char *keyword)
{
	if (!scan_symbol(scanner, keyword))
		return false;
	bool is_whole = !is_in_name(*scanner->at);
	scanner->at -= is_whole ? 0 : strlen(keyword);
	return is_whole;
}

/*
 * Whether @hyphen is a part of the name that begins at @start, as in page-faults. The kernel's
 * names with hyphens are words of letters and digits; vendors' have dots or underscores instead.
 */
static bool joins(const char *start, const char *hyphen)
{
	if (!isalpha((unsigned char)*start) || !isalpha((unsigned char)hyphen[1]))
		return false;
	const char *at = start;
	while (isalnum((unsigned char)*at) || *at == '-' || (*at == '\\' && at[1] == '-'))
		at++;
	if (at <= hyphen)
		return false;
	for (at = hyphen + 1; isalnum((unsigned char)*at);)
		at++;
	return !*at || !strchr("_.@(", *at);
}

struct tally_error *scan_name(struct scanner *scanner, struct formula_node *node)
{
	char name[FORMULA_NAME_MAX + 1];
	size_t length = 0;
	unsigned marks = 0; /* between two of these stand a PMU's terms */
	scan_blanks(scanner);
	const char *at = scanner->at;
	for (;; at++) {
		char letter = *at;
		if (letter == '\\' && isgraph((unsigned char)at[1]))
			letter = *++at;
		else if (letter == '@' && ++marks)
			letter = '/';
		else if (letter == '?')
			letter = '0'; /* perf's run-time parameter, which only POWER sets */
		else if (letter == '-' && !marks && joins(scanner->at, at))
			node->bare_hyphen = true;
		else if (letter == '\\' ||
			 !(is_in_name(letter) || (marks == 1 && letter && strchr("-,=", letter))))
			break;
		if (length == FORMULA_NAME_MAX)
			return error_advise(scan_fault(scanner, length, "this name is too long"),
					    "the limit is %d bytes", FORMULA_NAME_MAX);
		name[length++] = letter;
	}
	if (!length)
		return scan_fault(scanner, 1, "expected a name");
	if (marks && marks != 2)
		return error_advise(scan_fault(scanner, (size_t)(at - scanner->at),
					       "an event of a PMU needs exactly two '@'"),
				    "write it as cpu@event=0x3c,cmask=1@");
	TRY_ALLOC(node->name = arena_copy_n(scanner->arena, name, length));
	scanner->at = at;
	return NULL;
}

static struct tally_error *scan_literal(struct scanner *scanner, struct formula_node *node)
{
	size_t length = 1;
	while (is_in_name(scanner->at[length]))
		length++;
	node->operation = OP_LITERAL;
	for (node->literal = 0; node->literal < LITERAL_COUNT; node->literal++) {
		if (text_after(scanner->at, literal_name(node->literal)) == scanner->at + length) {
			scanner->at += length;
			return NULL;
		}
	}
	string_vec names = { 0 };
	for (enum literal literal = 0; literal < LITERAL_COUNT; literal++)
		TRY_ALLOC(VEC_PUSH(scanner->arena, &names, literal_name(literal)));
	const char *all = text_list(scanner->arena, &names, LITERAL_COUNT);
	TRY_ALLOC(all);
	return error_advise(scan_fault(scanner, length, "unknown literal"), "there are %s", all);
}

struct tally_error *scan_operand(struct scanner *scanner, struct formula_node *node)
{
	scan_blanks(scanner);
	const char *at = scanner->at;
	if (*at == '#')
		return scan_literal(scanner, node);
	if (scan_keyword(scanner, "NaN")) {
		*node = (struct formula_node){ OP_NUMBER, .number = NAN };
		return NULL;
	}
	if (isdigit((unsigned char)at[*at == '.'])) {
		char *end;
		errno = 0;
		double number = strtod(at, &end);
		/* A name may start with digits. */
		if (!is_in_name(*end)) {
			if (errno)
				return error_advise(scan_fault(scanner, (size_t)(end - at),
							       "this number is out of range"),
						    "numbers go from 1e-307 to 1e308");
			*node = (struct formula_node){ OP_NUMBER, .number = number };
			scanner->at = end;
			return NULL;
		}
	}
	if (!is_in_name(*at))
		return scan_fault(scanner, 1,
				  *at ? "expected a number, a name or '('"
				      : "the formula ends where a value should follow");
	node->operation = OP_NAME;
	return scan_name(scanner, node);
}
