/* Flame graphs. Only HTML shows them, among the tables in the order in which all were added. */
#pragma once

#include "report/report.h"

struct flame_name {
	const char *text;
	const char *origin; /* such as a module, which gives the colour */
};

struct flame_frame {
	uint32_t name;
	uint32_t depth; /* from 1; its parent is the last before it with a lesser depth */
	uint64_t total;
};

struct flame {
	const char *title, *worth;
	size_t tables_before;
	uint64_t whole;
	size_t left_out; /* frames that were too narrow */
	VEC(struct flame_name) names;
	VEC(struct flame_frame) frames;
};

/* NULL without memory. @worth is the status of the shares. */
struct flame *report_flame(struct report *report, const char *title, const char *worth);

void render_flame(const struct flame *flame, FILE *out);
void render_flame_assets(FILE *out); /* once a page, after the last graph */
