/* One model from several: what was imported lies over what was there before. */
#pragma once

#include "events/catalog/file.h"

enum entry_kind {
	ENTRY_EVENT,
	ENTRY_METRIC,
	ENTRY_KINDS,
};

struct entry {
	const struct file_table *table;
	size_t index;
};

/* What a model's `tables` is: one table, or else the entries of several. */
struct contents {
	struct file_table table;
	const struct entry *entries[ENTRY_KINDS];
};

static inline struct entry model_entry(const struct catalog_model *model, enum entry_kind kind,
				       size_t index)
{
	const struct contents *contents = model->tables;
	return contents->entries[kind] ? contents->entries[kind][index]
				       : (struct entry){ &contents->table, index };
}

/* An entry hides those of its name and PMU in later @layers, and a top-down tree hides theirs. */
FALLIBLE overlay_models(struct arena *arena, const struct catalog_model *layers, size_t count,
			const struct catalog_model **model);
