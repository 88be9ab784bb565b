/*
 * A reading is one column and one cell, of which each format shows several parts:
 *
 *	[SELF] = { "self", FOR_ALL, SHARE_PARTS },
 *	[TOTAL] = { "total", FOR_ALL, SHARE_PARTS, .prefixed = true },
 *	[COUNT] = { "value", FOR_ALL, PARTS(VALUE_PART(FOR_ALL), STATUS_PART(FOR_ALL)) },
 *	...
 *	cells[SELF] = cell_of_share(report, &self);
 *	cells[COUNT] = cell_scaled(cell_of_reading(report, &count, "ns"), scale);
 *
 * lib/regions/tables.c and cli/merge/report.c are whole examples.
 */
#pragma once

#include "report/report.h"

/* Copies @reading, and borrows @unit, which may be NULL. cell_scaled() and the like apply to it. */
struct cell cell_of_reading(struct report *report, const struct reading *reading, const char *unit);
struct cell cell_of_share(struct report *report, const struct reading *percent); /* "12.34%" */

/* The arguments after the audience are further members of the column. */
/* clang-format off */
#define VALUE_PART(audience, ...) { NULL, audience, .right = true, __VA_ARGS__ }
#define UNIT_PART(audience, ...) { "unit", audience, .part = PART_UNIT, __VA_ARGS__ }
#define STATUS_PART(audience, ...) { "status", audience, .part = PART_STATUS, __VA_ARGS__ }

/* People see "(12.3%)", or nothing if all of the run was counted. */
#define COVERAGE_PART(audience, ...) \
	{ "coverage", audience, .right = true, .part = PART_COVERAGE, .show = show_coverage, __VA_ARGS__ }

/* For people: "±0.12", next to the value. */
#define MARGIN_PART(...) \
	{ "95%", FOR_PEOPLE, .right = true, .joined = true, .part = PART_MARGIN, __VA_ARGS__ }

/* For machines: "low" and "high". */
#define INTERVAL_PARTS(...) \
	{ "low", FOR_MACHINES, .part = PART_LOW, __VA_ARGS__ }, \
	{ "high", FOR_MACHINES, .part = PART_HIGH, __VA_ARGS__ }
/* clang-format on */

/* People see the value and its margin. Machines get the value, "low", "high" and "status". */
#define SHARE_PARTS .part = PART_SEVERAL, .parts = share_parts
/* The same without "status". */
#define BARE_SHARE_PARTS .part = PART_SEVERAL, .parts = bare_share_parts
extern const struct column share_parts[], bare_share_parts[];

struct cell show_coverage(struct report *texts, struct cell cell);
