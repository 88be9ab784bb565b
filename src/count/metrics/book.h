/* The metrics that are known for one machine: the catalog's, or else our own, and the user's. */
#pragma once

#include "count/metrics/builtin.h"
#include "events/catalog/catalog.h"
#include "events/formula/references.h"

/* A kind of core, where a machine has several. */
struct core_kind {
	const char *pmu;
	const char *cpu_id; /* or NULL */
};

/* A zeroed book is empty. */
struct book {
	struct arena arena;
	struct catalog catalog;
	metric_vec metrics;   /* of two with one name and PMU, only the later */
	model_vec models;     /* that matched, if any did */
	struct roster roster; /* also has vendors' that users' hide, for vendors' formulas */
	VEC(struct core_kind) kinds;
	bool only_big_cores; /* saved counts of a hybrid model name no kind of core */
};

FALLIBLE book_open(struct book *book, struct machine *machine);

/* For counts from another machine. @id is as for catalog_match(). */
FALLIBLE book_open_model(struct book *book, const char *id);

/* Adds our own tree for another machine's @core, unless the book has one. */
FALLIBLE book_add_builtin(struct book *book, const struct core_traits *core);
void book_close(struct book *book);

/*
 * These add the user's own, and append them to @added. @definition is "NAME=FORMULA". They hide
 * vendors' of the same name from all but vendors' formulas. After an error the book is as it was.
 */
FALLIBLE book_define(struct book *book, const char *definition, metric_vec *added);
FALLIBLE book_read(struct book *book, const char *path, metric_vec *added);

/* The same, for @metrics that last as long as the book. */
FALLIBLE book_add(struct book *book, struct metric *metrics, size_t count, metric_vec *added);

/* Appends what @names stands for: metrics and groups, with commas between, in any letter case. */
FALLIBLE book_select(struct book *book, const char *names, metric_vec *selected);

/* Steps *@rest through a metric's groups. Gives the length of the one at *@group, or 0. */
size_t metric_next_group(const char **rest, const char **group);

/* What Intel has since called the node @name on some CPUs, without tma_; or NULL. */
const char *metric_later_name(const char *name);

/* The metric of this name, with or without tma_, that serves @pmu, which may be NULL; or NULL. */
const struct metric *book_find(const struct book *book, const char *name, const char *pmu);
