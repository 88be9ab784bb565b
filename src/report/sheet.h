/* What the renderers share. */
#pragma once

#include "report/escape.h"
#include "report/report.h"

void render_text(const struct report *report, struct style style, FILE *out);
void render_csv(const struct report *report, struct style style, FILE *out);
void render_markdown(const struct report *report, struct style style, FILE *out);
void render_html(const struct report *report, FILE *out);
FALLIBLE render_json(const struct report *report, struct style style, FILE *out);

enum {
	COLUMNS_MAX = 64,
};

/* A table with those that continue it, as one audience sees them. */
struct sheet {
	const struct table *head;
	struct table *const *first, *const *end;
	size_t shown[COLUMNS_MAX], shown_count; /* for people, without the columns that are empty */
	enum audience audience;
};

/* Steps through the sheets, from a zeroed @sheet. People see none that has no rows. */
bool sheet_next(struct sheet *sheet, const struct report *report, enum audience audience);

struct sheet_row {
	struct table *const *table;
	size_t next;
	const struct cell *cells;
	bool after_break; /* the first of a table that continues another */
};

/* Steps through the rows, from a zeroed @row. */
bool sheet_next_row(const struct sheet *sheet, struct sheet_row *row);

static inline const char *column_title(const struct column *column)
{
	return column->title ?: column->key;
}

/* Writes @cell as people read it, unless @out is NULL, and gives its width. */
size_t cell_show(const struct cell *cell, enum escape escape, FILE *out);

/* Whether machines should get @number as an integer. */
static inline bool number_is_whole(long double number)
{
	return number > -0x1p63L && number < 0x1p63L && number == (int64_t)number;
}
