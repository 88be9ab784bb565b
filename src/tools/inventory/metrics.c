#include "tools/inventory/metrics.h"

#include "count/metrics/set.h"
#include "tools/inventory/catalog_events.h"

enum {
	MOST_MEMBERS_NAMED = 4,
};

struct metric_group {
	const char *name;
	string_vec members;
	bool works; /* for some member */
};

struct metric_listing {
	struct listing *listing;
	struct metric_set *set;
	VEC(struct availability) operands; /* for each of the set's */
	VEC(struct metric_group) groups;
};

static struct tally_error *try_metric(struct metric_listing *metrics, const struct metric *metric,
				      struct availability *availability)
{
	struct metric_set *set = metrics->set;
	size_t index;
	TRY(metric_set_add(set, metric, &index));
	while (metrics->operands.count < set->operands.count) {
		const struct operand *operand = &set->operands.items[metrics->operands.count];
		TRY(listing_try_quickly(metrics->listing, operand->event, operand->pmu,
					availability));
		TRY_ALLOC(VEC_PUSH(&set->arena, &metrics->operands, *availability));
	}
	const struct chosen_metric *chosen = &set->chosen.items[index];
	/* Without events it is a constant, which vendors give where a feature is missing. */
	*availability = (struct availability){ !chosen->refusal.cause && chosen->operands.count };
	for (size_t i = 0; metrics->operands.items && i < chosen->operands.count; i++) {
		const struct availability *own =
			&metrics->operands.items[chosen->operands.items[i]];
		availability->works &= own->works;
		availability->caveat = availability->caveat ?: own->caveat;
	}
	return NULL;
}

static struct tally_error *join_group(struct metric_listing *metrics, const char *name,
				      size_t length, const struct metric *metric, bool works)
{
	struct arena *arena = &metrics->listing->report.arena;
	struct metric_group *group = NULL;
	VEC_EACH(known, &metrics->groups)
		if (text_after(name, known->name) == name + length)
			group = known;
	if (!group) {
		const char *copy = arena_copy_n(arena, name, length);
		TRY_ALLOC(copy && VEC_PUSH(arena, &metrics->groups, (struct metric_group){ copy }));
		group = VEC_LAST(&metrics->groups);
	}
	group->works |= works;
	/* Each kind of core has its own metric of a name. */
	if (!metric->pmu || !texts_have(&group->members, metric->name))
		TRY_ALLOC(VEC_PUSH(arena, &group->members, metric->name));
	return NULL;
}

static struct tally_error *add_metric(struct metric_listing *metrics, const struct metric *metric)
{
	struct listing *listing = metrics->listing;
	struct availability availability;
	TRY(try_metric(metrics, metric, &availability));
	if (!availability.works && !listing->request.all)
		return NULL;
	const char *rest = metric->groups, *group;
	for (size_t length; (length = metric_next_group(&rest, &group));)
		TRY(join_group(metrics, group, length, metric, availability.works));
	if (!listing_wants(listing, "metric", metric->name, metric->groups))
		return NULL;
	const char *description = listing->request.verbose ? metric->description ?: metric->brief
						   : metric->brief ?: metric->description;
	if (metric->pmu && listing->machine.cores.count > 1)
		description = describe_with(&listing->report, description,
					    report_printf(&listing->report, "on %s", metric->pmu));
	struct list_entry entry = { metric->name,
				    "metric",
				    description,
				    .pmu = metric->pmu,
				    .definition = metric->formula,
				    .topic = metric->groups,
				    .left_out = !availability.works };
	return listing_add(listing, &listing->metrics, entry,
			   availability.works ? availability.caveat : NULL);
}

static int by_name(const void *a, const void *b)
{
	return strcasecmp(((const struct metric_group *)a)->name,
			  ((const struct metric_group *)b)->name);
}

struct tally_error *list_metrics(struct listing *listing)
{
	struct book *book = &listing->book;
	AUTO(metric_set_free) struct metric_set set = { .book = book };
	struct metric_listing metrics = { listing, &set };
	TRY(book_open(book, &listing->machine));
	/* As for a count of the whole machine, which the most formulas allow. */
	TRY(circumstances_read(&set.circumstances, &listing->machine, &listing->tried,
			       machine_online(&listing->machine)));
	VEC_EACH(metric, &book->metrics)
		TRY(add_metric(&metrics, *metric));

	VEC_SORT(&metrics.groups, by_name);
	VEC_EACH(group, &metrics.groups) {
		if (!listing_wants(listing, "metricgroup", group->name, NULL))
			continue;
		const char *members =
			text_list(&listing->report.arena, &group->members,
				  listing->request.verbose ? SIZE_MAX : MOST_MEMBERS_NAMED);
		TRY_ALLOC(members);
		struct list_entry entry = { group->name, "metricgroup", members,
					    .left_out = !group->works };
		TRY(listing_add(listing, &listing->groups, entry, NULL));
	}
	return NULL;
}
