#include "events/catalog/overlay.h"

#include "base/text.h"

enum {
	MOST_KINDS_OF_CORE = 8,
};

static int order_of(struct entry a, struct entry b, enum entry_kind kind)
{
	if (kind == ENTRY_EVENT)
		return strcasecmp(table_event_name(a.table, a.index),
				  table_event_name(b.table, b.index))
			       ?: entry_order("", table_event(a.table, a.index).pmu, "",
					      table_event(b.table, b.index).pmu);
	struct metric first = table_metric(a.table, a.index),
		      second = table_metric(b.table, b.index);
	return entry_order(first.name, first.pmu, second.name, second.pmu);
}

static size_t *count_of(struct catalog_model *model, enum entry_kind kind)
{
	return kind == ENTRY_EVENT ? &model->event_count : &model->metric_count;
}

/* The PMUs, of which NULL is one, for which @model has a whole tree and not one corrected node. */
static bool find_trees(struct arena *arena, const struct catalog_model *model, string_vec *pmus)
{
	string_vec roots = { 0 };
	for (size_t i = 0; i < model->metric_count; i++) {
		struct entry entry = model_entry(model, ENTRY_METRIC, i);
		struct metric metric = table_metric(entry.table, entry.index);
		if (metric.level != 1 || roots.count > 2 * MOST_KINDS_OF_CORE)
			continue;
		size_t seen = 0;
		VEC_EACH(pmu, &roots)
			seen += text_equal(*pmu, metric.pmu);
		if ((seen < 2 && !VEC_PUSH(arena, &roots, metric.pmu)) ||
		    (seen == 1 && !VEC_PUSH(arena, pmus, metric.pmu)))
			return false;
	}
	return true;
}

/* Versions of a tree rename their nodes, and Intel's other tma_ metrics are made of the nodes. */
static bool is_of_tree(struct entry entry, const string_vec *pmus)
{
	struct metric metric = table_metric(entry.table, entry.index);
	VEC_EACH(pmu, pmus)
		if (text_equal(*pmu, metric.pmu))
			return metric.level || text_after(metric.name, "tma_");
	return false;
}

/* Merges the entries of @lower into those of @upper. Both are in the order of names and PMUs. */
static struct tally_error *merge(struct arena *arena, struct catalog_model *upper,
				 struct contents *merged, struct catalog_model lower,
				 enum entry_kind kind)
{
	size_t above = *count_of(upper, kind), below = *count_of(&lower, kind), count = 0;
	string_vec trees = { 0 };
	struct entry *entries;
	TRY_ALLOC(ARENA_NEW(arena, entries, above + below));
	TRY_ALLOC(kind == ENTRY_EVENT || find_trees(arena, upper, &trees));
	for (size_t a = 0, b = 0; a < above || b < below;) {
		int order = a == above	 ? 1
			    : b == below ? -1
					 : order_of(model_entry(upper, kind, a),
						    model_entry(&lower, kind, b), kind);
		if (order < 0) {
			entries[count++] = model_entry(upper, kind, a++);
			continue;
		}
		struct entry entry = model_entry(&lower, kind, b++);
		if (order > 0 && !(trees.count && is_of_tree(entry, &trees)))
			entries[count++] = entry;
	}
	merged->entries[kind] = entries;
	*count_of(upper, kind) = count;
	return NULL;
}

struct tally_error *overlay_models(struct arena *arena, const struct catalog_model *layers,
				   size_t count, const struct catalog_model **model)
{
	struct catalog_model *whole;
	struct contents *merged;
	TRY_ALLOC(ARENA_NEW(arena, whole, 1) && ARENA_NEW(arena, merged, 1));
	*whole = layers[0];
	*merged = *(const struct contents *)whole->tables;
	whole->tables = merged;
	whole->layers = layers;
	whole->layer_count = count;
	for (size_t i = 1; i < count; i++) {
		TRY(merge(arena, whole, merged, layers[i], ENTRY_EVENT));
		TRY(merge(arena, whole, merged, layers[i], ENTRY_METRIC));
	}
	*model = whole;
	return NULL;
}
