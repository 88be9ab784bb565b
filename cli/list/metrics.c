/* Metrics and their groups in `perftally list`. A metric works if all of its events do. */
#include "cli/list/list.h"
#include "count/metrics/circumstances.h"

enum {
	MOST_MEMBERS_NAMED = 4,
};

struct metric_group {
	const char *name;
	size_t length;
	string_vec members;
	bool works; /* for some member */
};

struct metric_listing {
	struct listing *listing;
	struct metric_set set;
	VEC(struct availability) operands; /* for each of the set's */
	VEC(struct metric_group) groups;
};

static void metric_listing_free(struct metric_listing *metrics)
{
	metric_set_free(&metrics->set);
}

static struct tally_error *try_metric(struct metric_listing *metrics, const struct metric *metric,
				      struct availability *availability)
{
	struct metric_set *set = &metrics->set;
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
	VEC_EACH(operand, &chosen->operands) {
		availability->works &= metrics->operands.items[*operand].works;
		availability->caveat =
			availability->caveat ?: metrics->operands.items[*operand].caveat;
	}
	return NULL;
}

static struct tally_error *join_group(struct metric_listing *metrics, const char *name,
				      size_t length, const struct metric *metric, bool works)
{
	struct arena *arena = &metrics->listing->report.arena;
	struct metric_group *group = NULL;
	VEC_EACH(known, &metrics->groups)
		if (known->length == length && strncasecmp(known->name, name, length) == 0)
			group = known;
	if (!group) {
		const char *copy = arena_copy_n(arena, name, length);
		TRY_ALLOC(copy &&
			  VEC_PUSH(arena, &metrics->groups, (struct metric_group){ copy, length }));
		group = VEC_LAST(&metrics->groups);
	}
	group->works |= works;
	/* Each kind of core has its own metric of a name. */
	VEC_EACH(member, &group->members)
		if (metric->pmu && text_equal(*member, metric->name))
			return NULL;
	TRY_ALLOC(VEC_PUSH(arena, &group->members, metric->name));
	return NULL;
}

static struct tally_error *add_metric(struct metric_listing *metrics, const struct metric *metric)
{
	struct listing *listing = metrics->listing;
	struct availability availability;
	TRY(try_metric(metrics, metric, &availability));
	if (!availability.works && !listing->all)
		return NULL;
	for (const char *at = metric->groups ?: ""; *at; at += *at == ';') {
		size_t length = strcspn(at, ";");
		if (length)
			TRY(join_group(metrics, at, length, metric, availability.works));
		at += length;
	}
	if (!listing_wants(listing, "metric", metric->name, metric->groups))
		return NULL;
	const char *description = listing->verbose ? metric->description ?: metric->brief
						   : metric->brief ?: metric->description;
	if (metric->pmu && listing->machine.cores.count > 1)
		description = listing_remark(listing, description,
					     report_printf(&listing->report, "on %s", metric->pmu));
	listing_add(
		listing,
		&(struct entry){ metric->name, "metric",
				 listing_remark(listing, description,
						availability.works ? availability.caveat : NULL),
				 .pmu = metric->pmu, .definition = metric->formula,
				 .topic = metric->groups, .left_out = !availability.works });
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	return strcasecmp(((const struct metric_group *)a)->name,
			  ((const struct metric_group *)b)->name);
}

struct tally_error *list_metrics(struct listing *listing, struct table *metric_table,
				 struct table *group_table)
{
	struct book *book = &listing->book;
	AUTO(metric_listing_free) struct metric_listing metrics = { listing, { .book = book } };
	TRY(book_open(book, &listing->machine));
	/* As for a count of the whole machine, which the most formulas allow. */
	TRY(circumstances_read(&metrics.set.circumstances, &listing->machine, &listing->events,
			       machine_online(&listing->machine)));
	listing->table = metric_table;
	VEC_EACH(metric, &book->metrics)
		TRY(add_metric(&metrics, *metric));

	listing->table = group_table;
	VEC_SORT(&metrics.groups, by_name);
	VEC_EACH(group, &metrics.groups) {
		if (!listing_wants(listing, "metricgroup", group->name, NULL))
			continue;
		const char *members = text_list(&listing->report.arena, &group->members,
						listing->verbose ? SIZE_MAX : MOST_MEMBERS_NAMED);
		TRY_ALLOC(members);
		listing_add(listing, &(struct entry){ group->name, "metricgroup", members,
						      .left_out = !group->works });
	}
	return NULL;
}
