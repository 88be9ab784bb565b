/* Users' own metrics: NAME=FORMULA, and files of them. docs/metrics.md has the form. */
#include <ctype.h>
#include <math.h>
#include <sys/stat.h>

#include "count/metrics/book.h"
#include "events/catalog/reader.h"

enum {
	FILE_SIZE_MAX = 1024 * 1024,
	FILE_METRICS_MAX = 2000,
	LEVEL_MAX = 6,
};

static const char blanks[] = " \t";

/* The metrics of a file, before they are in the book. */
struct draft {
	struct book *book;
	VEC(struct metric) metrics; /* with a scale of 0 until one is given */
	index_vec lines;	    /* on which each begins */
	size_t line;		    /* that is being read, or is to blame */
};

static char *trim(char *text)
{
	text += strspn(text, blanks);
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

static size_t name_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) ||
	       (text[length] && strchr("_.-", text[length])))
		length++;
	return length;
}

/* A name must read as one in a formula, so that other metrics can refer to it. */
static struct tally_error *parse_definition(char *text, struct metric *metric)
{
	size_t length = name_length(text);
	char *sign = text + length + strspn(text + length, blanks);
	if (!length || *sign != '=' || (!isalpha((unsigned char)*text) && *text != '_'))
		return error_advise(
			error_point_at(error_new(TALLY_ERROR_INVALID, "expected NAME=FORMULA"),
				       text, *sign == '=' ? text : sign, 1),
			"a name starts with a letter, and has letters, digits, '_', '.' and '-'");
	if (length > FORMULA_NAME_MAX)
		return error_new(TALLY_ERROR_LIMIT, "a metric's name is longer than %d bytes",
				 FORMULA_NAME_MAX);
	*metric = (struct metric){ text, .formula = trim(sign + 1), .by_user = true };
	text[length] = '\0';
	return NULL;
}

struct tally_error *book_define(struct book *book, const char *definition, metric_vec *added)
{
	struct metric *metric;
	char *copy = arena_copy(&book->arena, definition);
	TRY_ALLOC(copy && ARENA_NEW(&book->arena, metric, 1));
	TRY(parse_definition(trim(copy), metric));
	metric->unit = "";
	metric->scale = 1;
	return book_add(book, metric, 1, added);
}

/* Literals start with '#' too, but have no blank after it. */
static void cut_comment(char *text)
{
	for (char *at = text; (at = strchr(at, '#')); at++)
		if (at > text && strchr(blanks, at[-1]) && strchr(blanks, at[1])) {
			*at = '\0';
			return;
		}
}

/* "a, b; c" becomes "a;b;c". */
static char *join_with_semicolons(char *list)
{
	char *end = list;
	for (const char *at = list; *at; at++)
		if (!strchr(blanks, *at))
			*end++ = (char)(*at == ',' ? ';' : *at);
	*end = '\0';
	return list;
}

static struct tally_error *set_scale(struct metric *metric, const char *text)
{
	char *end;
	metric->scale = strtod(text, &end);
	if (*end || !isnormal(metric->scale) || metric->scale < 0)
		return error_new(TALLY_ERROR_INVALID,
				 "a scale is a number above 0, such as 100 or 1e-6");
	return NULL;
}

static struct tally_error *set_property(struct metric *metric, const char *key, char *value)
{
	const struct {
		const char *key, **text;
	} properties[] = {
		{ "unit", &metric->unit },
		{ "threshold", &metric->threshold },
		{ "description", &metric->brief },
		{ "group", &metric->groups },
		{ "groups", &metric->groups },
		{ "parent", &metric->parent },
		{ "sample", &metric->sample_events },
		{ "pmu", &metric->pmu },
	};
	if (!text_equal_any_case(key, "description"))
		cut_comment(value);
	value = trim(value);
	if (!*value)
		return error_new(TALLY_ERROR_INVALID, "nothing follows '%.40s:'", key);
	if (text_equal_any_case(key, "scale") && !metric->scale)
		return set_scale(metric, value);
	bool known = text_equal_any_case(key, "scale");
	for (size_t i = 0; i < COUNT_OF(properties); i++) {
		const char **text = properties[i].text;
		if (!text_equal_any_case(key, properties[i].key))
			continue;
		known = true;
		if (!*text) {
			*text = text == &metric->groups ? join_with_semicolons(value) : value;
			return NULL;
		}
	}
	if (known)
		return error_new(TALLY_ERROR_INVALID, "%s has a second '%s:'", metric->name, key);
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "unknown property '%.40s'", key),
		"there are unit, scale, threshold, description, group, parent, sample and pmu");
}

static struct tally_error *check_count(size_t count)
{
	if (count <= FILE_METRICS_MAX)
		return NULL;
	return error_new(TALLY_ERROR_LIMIT, "a file may have %d metrics at most", FILE_METRICS_MAX);
}

static struct tally_error *read_line(struct draft *draft, char *line)
{
	if (!*line || *line == '#')
		return NULL;
	size_t length = name_length(line);
	char *sign = line + length + strspn(line + length, blanks);
	if (*sign == ':' && draft->metrics.count) {
		line[length] = '\0';
		return set_property(VEC_LAST(&draft->metrics), line, sign + 1);
	}
	TRY(check_count(draft->metrics.count + 1));
	struct metric metric;
	cut_comment(line);
	TRY(parse_definition(line, &metric));
	TRY_ALLOC(VEC_PUSH(&draft->book->arena, &draft->metrics, metric) &&
		  VEC_PUSH(&draft->book->arena, &draft->lines, draft->line));
	return NULL;
}

/* Ends the line at *@rest, with those that backslashes join to it, and moves *@rest past them. */
static char *take_line(char **rest, size_t *lines)
{
	char *line = *rest, *end = line, *at = line;
	for (bool more = true; more;) {
		size_t length = strcspn(at, "\r\n");
		char *next = at + length + (at[length] != '\0') +
			     (at[length] == '\r' && at[length + 1] == '\n');
		while (length && strchr(blanks, at[length - 1]))
			length--;
		size_t indent = length ? strspn(at, blanks) : 0;
		more = length && at[length - 1] == '\\' && *next &&
		       line[strspn(line, blanks)] != '#';
		end = (char *)memmove(end, at + indent, length - indent - more) + length - indent -
		      more;
		if (more && end > line && end[-1] != ' ')
			*end++ = ' ';
		at = next;
		++*lines;
	}
	*end = '\0';
	*rest = at;
	return line;
}

/* The file's metric of this name, or else the book's, for any PMU if @child is for none. */
static const struct metric *find_parent(const struct draft *draft, const struct roster *own,
					const struct metric *child)
{
	const struct metric *parent = roster_find(own, child->parent, child->pmu, true)
					      ?: book_find(draft->book, child->parent, child->pmu);
	VEC_EACH(metric, &draft->book->metrics)
		if (!parent && !child->pmu && (*metric)->pmu)
			parent = book_find(draft->book, child->parent, (*metric)->pmu);
	return parent;
}

/* A metric of the file that has children and no parent is at the top. */
static struct tally_error *settle_level(struct draft *draft, const struct roster *own,
					struct metric *metric, unsigned below)
{
	if (metric->level)
		return NULL;
	if (!metric->parent || text_equal_any_case(metric->parent, "root")) {
		metric->level = below || metric->parent;
		metric->parent = NULL;
		return NULL;
	}
	const struct metric *parent = find_parent(draft, own, metric);
	if (!parent)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "the parent of %s, '%.80s', is not defined",
					      metric->name, metric->parent),
				    "the nodes of level 1 have 'parent: root'");
	if (parent->by_user && parent == roster_find(own, parent->name, parent->pmu, true) &&
	    below < LEVEL_MAX)
		TRY(settle_level(draft, own, &draft->metrics.items[parent - draft->metrics.items],
				 below + 1));
	if (below == LEVEL_MAX || parent->level == LEVEL_MAX)
		return error_new(TALLY_ERROR_LIMIT,
				 "the parents of %s form a ring, or more than %d levels",
				 metric->name, LEVEL_MAX);
	if (!parent->level)
		return error_new(TALLY_ERROR_INVALID,
				 "the parent of %s, %s, is not a node of a tree", metric->name,
				 parent->name);
	metric->parent = parent->name;
	metric->level = parent->level + 1;
	return NULL;
}

/* A share is written as a fraction. One that seems to be a percentage already must say so. */
static struct tally_error *settle_unit(struct metric *metric)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct formula formula;
	struct tally_error *error = formula_parse(&scratch, metric->formula, &formula);
	if (error)
		return error_reword(error, "the formula of %s: %s", metric->name, error->cause);
	metric->unit = metric->unit ?: metric->level ? "%" : "";
	if (text_after(metric->unit, "100%") && !metric->scale) {
		metric->unit += strlen("100");
		metric->scale = 100;
	}
	if (metric->scale)
		return NULL;
	metric->scale = *metric->unit == '%' ? 100 : 1;
	VEC_EACH(node, &formula.nodes)
		if (metric->scale == 100 && node->operation == OP_NUMBER && node->number == 100)
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "%s is shown in %%, and its formula has 100 in it",
					  metric->name),
				"add 'scale: 1' if the formula gives a percentage, or 'scale: 100' "
				"if it gives a fraction");
	return NULL;
}

static struct tally_error *read_text(struct draft *draft, char *text)
{
	for (size_t done = 0; *text;) {
		draft->line = done + 1;
		TRY(read_line(draft, take_line(&text, &done)));
	}
	struct roster own;
	TRY(roster_of(&draft->book->arena, draft->metrics.items, draft->metrics.count, &own));
	for (int units = 0; units < 2; units++) {
		for (size_t i = 0; i < draft->metrics.count; i++) {
			struct metric *metric = &draft->metrics.items[i];
			draft->line = draft->lines.items[i];
			TRY(units ? settle_unit(metric) : settle_level(draft, &own, metric, 0));
		}
	}
	draft->line = 0;
	return NULL;
}

static struct tally_error *add_text(struct draft *draft, const char *text, size_t length,
				    metric_vec *added)
{
	if (strlen(text) != length)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "it has zero bytes, as UTF-16 and binary files do"),
				    "save it as UTF-8");
	if (length > FILE_SIZE_MAX)
		return error_new(TALLY_ERROR_LIMIT, "it is larger than %d bytes", FILE_SIZE_MAX);
	char *copy = arena_copy(&draft->book->arena, text);
	TRY_ALLOC(copy);
	TRY(read_text(draft, copy));
	if (!draft->metrics.count)
		return error_advise(error_new(TALLY_ERROR_INVALID, "it defines no metrics"),
				    "write one a line, as NAME = FORMULA");
	return book_add(draft->book, draft->metrics.items, draft->metrics.count, added);
}

/* Puts the file, and the line if there is one, before the cause of @error, which may be NULL. */
static struct tally_error *blame(struct tally_error *error, const char *path, size_t line)
{
	if (error && line)
		return error_reword(error, "%s:%zu: %s", path, line, error->cause);
	return error ? error_reword(error, "%s: %s", path, error->cause) : NULL;
}

/* The catalog's reader opens the file again. */
static struct tally_error *add_json(struct book *book, const char *path, metric_vec *added)
{
	struct stat file;
	if (!stat(path, &file) && !S_ISREG(file.st_mode))
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "%s: metrics in JSON cannot come from a pipe", path),
				    "save them to a file");
	struct metric *metrics;
	size_t count;
	TRY(catalog_read_metrics(&book->arena, path, &metrics, &count));
	return blame(check_count(count) ?: book_add(book, metrics, count, added), path, 0);
}

struct tally_error *book_read(struct book *book, const char *path, metric_vec *added)
{
	struct vendor_reader reader = { .names.source = path, .takes_pipes = true };
	AUTO_FREE char *text = NULL;
	size_t length;
	TRY(vendor_reader_load(&reader, path, &text, &length));
	char first = text[strspn(text, " \t\r\n")];
	if (first == '[' || first == '{')
		return add_json(book, path, added);
	struct draft draft = { book };
	struct tally_error *error = add_text(&draft, text, length, added);
	return blame(error, path, draft.line);
}
