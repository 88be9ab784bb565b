#include <string.h>

#include "tools/imports/table.h"

#define BLANKS " \t"

static char *keep(struct cells *cells, const char *line)
{
	cells->count = 0;
	size_t length = strnlen(line, sizeof(cells->storage));
	return length < sizeof(cells->storage) ? memcpy(cells->storage, line, length + 1) : NULL;
}

static bool add(struct cells *cells, struct cell_text cell)
{
	if (cells->count == CELLS_MAX)
		return false;
	cells->items[cells->count++] = cell;
	return true;
}

char cells_separator(const char *line)
{
	const char *last = *line ? strchr(line, '\0') - 1 : line;
	return strchr(",;:|\t@!=", *last) ? *last : '\0';
}

bool cells_split(struct cells *cells, const char *line, char separator)
{
	char *rest = keep(cells, line), marks[] = { separator, '\0' };
	if (!rest)
		return false;
	for (size_t gap = 0; rest; gap = 1) {
		size_t blanks = strspn(rest, separator ? " " : BLANKS);
		rest += blanks;
		/* A separator ends its field, so none follows the last. */
		if (*rest && !add(cells, (struct cell_text){ rest, gap + blanks }))
			return false;
		strsep(&rest, separator ? marks : BLANKS);
	}
	return true;
}

/* perf 6.1 opens more braces than it closes, so only the members count. */
bool cells_split_json(struct cells *cells, const char *line)
{
	char *rest = keep(cells, line);
	if (!rest)
		return false;
	while (*(rest += strspn(rest, "{}," BLANKS))) {
		if (*rest++ != '"')
			return false;
		struct cell_text cell = { .key = strsep(&rest, "\"") };
		if (!rest)
			return false;
		rest += strspn(rest, ":" BLANKS);
		bool quoted = *rest == '"';
		rest += quoted;
		cell.text = strsep(&rest, quoted ? "\"" : ",}");
		if (!rest || !add(cells, cell))
			return false;
	}
	return true;
}
