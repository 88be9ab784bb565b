/* The report model: tables of typed cells, and notes. Renderers know nothing else. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/reading.h"
#include "base/vec.h"
#include "report/units.h"

enum {
	REPORT_SCHEMA = 1,
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_MARKDOWN,
	FORMAT_HTML
};

/* The formats that show a table or a column. */
enum audience {
	FOR_PEOPLE = 1 << 0,
	FOR_JSON = 1 << 1,
	FOR_CSV = 1 << 2,
	FOR_MACHINES = FOR_JSON | FOR_CSV,
	FOR_ALL = FOR_PEOPLE | FOR_MACHINES,
};

enum tone {
	TONE_PLAIN,
	TONE_QUIET,
	TONE_STRONG,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD
};

enum cell_type {
	CELL_ABSENT, /* does not apply: JSON leaves it out */
	CELL_NULL,   /* applies, but has no value */
	CELL_TEXT,
	CELL_NUMBER,
	CELL_BAR, /* a number in percent, drawn: only for columns that are FOR_PEOPLE alone */
	CELL_BOOLEAN,
	CELL_LIST,    /* of texts */
	CELL_ROWS,    /* a table within the row: only for columns that are FOR_JSON alone */
	CELL_READING, /* see report/readings.h: only for report_row() and row makers */
};

/* How people see a number. Machines get it whole, whatever its style, decimals and scale. */
enum number_style {
	NUMBER_GROUPED = 0,	 /* 1,234.5 */
	NUMBER_PLAIN = 1 << 0,	 /* 1234.5, as for a pid; the others have no commas either */
	NUMBER_PERCENT = 1 << 1, /* 12.3% */
	NUMBER_SIGNED = 1 << 2,	 /* +12.3 */
	NUMBER_MARGIN = 1 << 3,	 /* ±12.3 */
	NUMBER_UNSEEN = 1 << 4,	 /* not at all, even if it is null */
};

/* Texts are borrowed, and may hold any bytes. */
struct cell {
	uint8_t type : 4, tone : 4;
	uint8_t style, decimals;
	uint8_t depth; /* for people: its row is under the last before it with a lesser depth */
	float size;    /* of the unit in which people see a number; 0 for 1 */
	union {
		const char *text;
		long double number __attribute__((packed)); /* which saves a quarter of a cell */
		bool boolean;
		const string_vec *list;
		const struct table *rows;
		struct {
			const struct reading *reading;
			const char *unit;
		};
	};
};

#define CELL_NONE ((struct cell){ .type = CELL_ABSENT })
#define CELL_NO_VALUE ((struct cell){ .type = CELL_NULL })

struct cell cell_text(const char *text);			/* absent for NULL */
struct cell cell_number(long double number, unsigned decimals); /* null unless finite */
struct cell cell_text_or_null(const char *text);		/* null for NULL or "" */
struct cell cell_bar(double percent);
struct cell cell_boolean(bool boolean);
struct cell cell_list(const string_vec *list); /* empty for NULL */
struct cell cell_rows(const struct table *table);
struct cell cell_toned(struct cell cell, enum tone tone);
struct cell cell_of_status(enum tally_status status); /* its name, in its tone */
enum tone tone_of_status(enum tally_status status);

/* These change what people see of a number or a reading. @style is of enum number_style. */
struct cell cell_styled(struct cell cell, unsigned style, unsigned decimals);
struct cell cell_scaled(struct cell cell, struct unit_scale scale);
struct cell cell_percent(long double percent, unsigned decimals);
struct cell cell_id(int64_t id);
struct cell cell_unseen_if(bool unseen, struct cell cell);

/* Which part of a reading a column has. Of any other cell, there is only the value. */
enum column_part {
	PART_VALUE, /* null if it has none */
	PART_UNIT,
	PART_STATUS,
	PART_COVERAGE,
	PART_LOW,
	PART_HIGH,
	PART_MARGIN,  /* to the farther end of the interval, if there is one; quiet */
	PART_SEVERAL, /* those in .parts */
};

/* What stands for an end of an interval that a reading lacks. */
enum lacking {
	LACKING_BY_STATUS, /* null if it is estimated, and otherwise nothing */
	LACKING_NULL,
	LACKING_ABSENT,
};

struct report;

/* What people see of @cell. Not called where its column's part is absent or null. */
typedef struct cell cell_shower(struct report *texts, struct cell cell);

/* A value is declared once and has one cell, however differently people and machines see it. */
struct column {
	const char *key; /* for machines, and for people unless there is a title */
	enum audience audience;
	const char *title;
	bool right : 1;	   /* aligned so */
	bool joined : 1;   /* in text, a single space away from the column before */
	bool wraps : 1;	   /* in HTML, over several lines */
	bool code : 1;	   /* in HTML, in a fixed width and with its spaces */
	bool prefixed : 1; /* the keys of its parts begin with its own: "total_low" */
	uint8_t width;	   /* in text, at the least */
	int8_t order;	   /* people see columns sorted by this, and otherwise as declared */
	uint8_t most;	   /* bytes of a text that people see; 0 for all */
	uint8_t part, lacking;
	uint16_t source; /* set by report_table(): the place of its cell */
	union {
		cell_shower *show; /* may be NULL */
		/*
		 * Columns that share its cell, up to a zeroed one. Each is for those that both are
		 * for. One without a key has this one's key and title; without an order, its order.
		 */
		const struct column *parts;
	};
};

#define PARTS(...) .part = PART_SEVERAL, .parts = ((const struct column[]){ __VA_ARGS__, { 0 } })

struct table {
	const char *key;
	const char *title;	      /* for people; may be NULL */
	const struct column *columns; /* need last only until report_table() returns */
	size_t column_count;
	enum audience audience; /* may later be narrowed, but not widened */
	bool continues; /* has the audience and columns of the one before; only JSON parts them */
	bool bare;	/* needs no column titles in text */

	/* For renderers: a column for each part that someone sees, and rows of their cells. */
	VEC(struct column) outputs;
	VEC(const struct cell *) rows;
	struct row_source *source; /* of further rows, which are not kept; may be NULL */
};

/* The rows of @table have indexes below this. */
size_t table_length(const struct table *table);

/* NULL for a row that is left out. The cells last until the next call. */
const struct cell *table_row(const struct table *table, size_t index);

struct note {
	const char *text, *remedy;
	bool warning; /* comes last, and reaches the terminal even if the report does not */
};

/* A part of a conclusion, for people. */
struct paragraph {
	const char *label, *text; /* with an empty label, it goes on from the one before */
	bool leads;		  /* it begins a conclusion */
};

struct field {
	const char *key;
	struct cell cell;
};

/* A zeroed report is empty. Running out of memory is remembered, and told by report_render(). */
struct report {
	struct arena arena;
	const char *title;
	VEC(struct field) fields; /* for JSON */
	VEC(struct table *) tables;
	VEC(struct plot *) plots;
	VEC(struct flame *) flames;
	VEC(struct paragraph) paragraphs; /* between the tables and the notes */
	VEC(struct note) notes;
	bool leads_with_paragraphs; /* in HTML, they and the warnings come before the tables */
	bool out_of_memory;
};

void report_free(struct report *report);

static inline bool report_had_memory(struct report *report, bool had)
{
	report->out_of_memory |= !had;
	return had;
}

/* As ARENA_NEW() and VEC_PUSH(), in a report, which remembers a failure. */
#define REPORT_NEW(report, pointer, count)                                                         \
	report_had_memory(report, ARENA_NEW(&(report)->arena, pointer, count))
#define REPORT_PUSH(report, vec, ...)                                                              \
	report_had_memory(report, VEC_PUSH(&(report)->arena, vec, __VA_ARGS__))

/* A text that lives as long as the report. Never NULL. */
PRINTF_LIKE(2, 3) const char *report_printf(struct report *report, const char *format, ...);
const char *report_keep(struct report *report, const char *allocated);
const char *report_shorten(struct report *report, const char *text, size_t most); /* bytes */
PRINTF_LIKE(2, 3) struct cell cell_printf(struct report *report, const char *format, ...);

/* @list, which may be absent, with @text at its end. What it was before is not to grow again. */
struct cell cell_append(struct report *report, struct cell list, const char *text);

/* Whether making any of its rows ran out of memory. */
bool report_lacked_memory(const struct report *report);

/* What people would read in @cell. Never NULL. */
const char *report_cell_text(struct report *report, const struct cell *cell);

/* As text, since a number in JSON cannot hold a kernel's. */
struct cell cell_address(struct report *report, uint64_t address);

void report_field(struct report *report, const char *key, struct cell cell);
void report_paragraph(struct report *report, struct paragraph paragraph);
void report_note(struct report *report, const char *text, const char *remedy);
void report_warn(struct report *report, const char *text, const char *remedy);

/* Adds a copy of @table. Rows may be given the result even if it is NULL. */
struct table *report_table(struct report *report, struct table table);
/* The same, for cell_rows(): it is not one of the report's own tables. */
struct table *report_inner_table(struct report *report, struct table table);
#define COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

/* @cells has one for each column. */
void report_row(struct report *report, struct table *table, const struct cell *cells);

/* Fills the zeroed @cells with row @index, and keeps its texts in @texts. False leaves it out. */
typedef bool row_maker(const void *state, size_t index, struct report *texts, struct cell *cells);

/*
 * Ends one of the report's own tables with up to @count rows. If they are many, each is made anew
 * whenever a renderer needs it, so @state must last until then.
 */
void report_rows(struct report *report, struct table *table, size_t count, row_maker *make,
		 const void *state);

struct style {
	enum format format;
	bool colour;
	unsigned width; /* at which text wraps its notes; 0 for never */

	const unsigned *rank; /* unless NULL, begins each row of CSV, and each warning in text */

	/* For a stream of reports with the same columns. */
	bool one_line;	/* JSON */
	bool continued; /* without column titles */
	bool more_follows;
};

/* Who reads @format. A table that is only for them saves making what others would see. */
static inline enum audience audience_of(enum format format)
{
	return format == FORMAT_JSON ? FOR_JSON : format == FORMAT_CSV ? FOR_CSV : FOR_PEOPLE;
}
