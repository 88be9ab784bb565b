/* The units in which people read times, sizes, counts and rates. */
#pragma once

/* People see a value divided by @size, with @decimals, in @unit. */
struct unit_scale {
	const char *unit;
	double size;
	unsigned decimals;
};

/* How far a unit follows the size of its values. */
enum scaling {
	SCALING_FIXED, /* not at all, so that rows can be compared: ms, MiB */
	SCALING_USUAL, /* the same, but s from a second on, and K/s, M/s or G/s */
	SCALING_FULL,  /* to four whole digits at most: ns to s; thousand, million, billion */
};

/*
 * For values in @unit that are about as large as @typical. "ns", "bytes", "/s" and "" are scaled;
 * any other unit stays. The decimals show three digits of @typical, or one decimal of a percentage.
 */
struct unit_scale scale_for(const char *unit, double typical, enum scaling scaling);

/* The same for a unit that the user chose, such as "µs" for times in ns. */
struct unit_scale scale_called(const char *name, double typical);

/* That show three digits of @number; 9 at most. */
unsigned decimals_for(double number);
