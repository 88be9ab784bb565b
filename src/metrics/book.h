/* The metrics that are known for one machine: the catalog's, or else our own, and the user's. */
#pragma once

#include "catalog/catalog.h"
#include "machine/machine.h"

/* A zeroed book is empty. */
struct book {
	struct arena arena;
	struct catalog catalog;
	metric_vec metrics; /* of two with one name and PMU, only the later */
	model_vec models;   /* that matched, if any did */
};

FALLIBLE book_open(struct book *book, struct machine *machine);

/* For counts from another machine. @id is as for catalog_match(). */
FALLIBLE book_open_model(struct book *book, const char *id);
void book_close(struct book *book);

/* These add the user's own, and append them to @added. @definition is "NAME=FORMULA". */
FALLIBLE book_define(struct book *book, const char *definition, metric_vec *added);
FALLIBLE book_read(struct book *book, const char *path, metric_vec *added);

/* Appends what @names stands for: metrics and groups, with commas between, in any letter case. */
FALLIBLE book_select(struct book *book, const char *names, metric_vec *selected);

/* The metric of this name that serves @pmu, which may be NULL; or NULL. */
const struct metric *book_find(const struct book *book, const char *name, const char *pmu);
