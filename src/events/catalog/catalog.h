/* Vendors' events and metrics, from files that are mapped, not parsed. */
#pragma once

#include "events/catalog/model.h"

#define CATALOG_VARIABLE "PERFTALLY_CATALOG"

/* The user's imports. *@path is NULL where there is no home, or the program is set-user-ID. */
FALLIBLE catalog_imports_path(struct arena *arena, const char **path);

/* Where the one that was built may be, the likeliest first. */
FALLIBLE catalog_built_paths(struct arena *arena, string_vec *paths);

/* A zeroed catalog is empty. */
struct catalog {
	struct arena arena;
	VEC(struct catalog_file *) files; /* the imported one, then the one that was built */
	const char *last_id; /* that matched, so that its tables are verified only once */
	const struct catalog_model *last_model;
};

/* To have no catalog is no error. To have a damaged one is. */
FALLIBLE catalog_open(struct catalog *catalog);
FALLIBLE catalog_open_with(struct catalog *catalog, const char *imports); /* a path, or NULL */
void catalog_close(struct catalog *catalog);

/* Whether the file that the build makes was found. */
bool catalog_is_built(const struct catalog *catalog);

/*
 * @id is as "GenuineIntel-6-6A[-6]", or a MIDR; or empty, for a machine that does not say. *@model
 * is NULL if nothing matches. What it has is whole: damage is found here.
 */
FALLIBLE catalog_match(struct catalog *catalog, const char *id, const struct catalog_model **model);

typedef VEC(const struct catalog_model *) model_vec;

/* One for each row of each source's mapfile, without layers. */
FALLIBLE catalog_models(struct catalog *catalog, model_vec *models);

/* Matching leaves the descriptions unread. This reads them all. */
FALLIBLE catalog_check_descriptions(const struct catalog *catalog);

/* Both are in the order of their names, whatever the letter case. */
struct vendor_event model_event(const struct catalog_model *model, size_t index);
struct metric model_metric(const struct catalog_model *model, size_t index);

/* How many events have @name, in any letter case: one for each PMU. They start at *@first. */
size_t model_find_event(const struct catalog_model *model, const char *name, size_t *first);

/*
 * The metrics of one JSON file as in the Linux tree, in its order, with their texts in @arena.
 * Their formulas are not looked at: see metrics_check().
 */
FALLIBLE catalog_read_metrics(struct arena *arena, const char *path, struct metric **metrics,
			      size_t *count);
