#include "lib/regions/summary.h"

#include <sys/param.h>

enum {
	REMARKS_MAX = 50,
	PATH_NAMES_MAX = 200, /* more than a program writes, and few enough to recurse on */
};

/* One run, as it is being added. */
struct intake {
	struct summary *summary;
	const size_t *events;
	size_t event_count;
	bool incomplete;
};

static size_t event_at(const struct intake *intake, size_t index)
{
	return intake->events ? intake->events[index] : index;
}

struct tally_error *summary_start(struct summary *summary, const struct plan *plan, bool per_thread)
{
	*summary = (struct summary){ .plan = plan, .per_thread = per_thread };
	TRY_ALLOC(ARENA_NEW(&summary->arena, summary->runs_of, plan->events->events.count));
	return NULL;
}

static void free_region(struct region *region)
{
	for (struct region *child = region->children; child; child = child->hh.next)
		free_region(child);
	HASH_CLEAR(hh, region->children);
}

void summary_free(struct summary *summary)
{
	free_region(&summary->root);
	arena_free(&summary->arena);
}

static struct tally_error *remark(struct intake *intake, const char *text, uint64_t times,
				  bool failure)
{
	struct summary *summary = intake->summary;
	intake->incomplete |= failure;
	if (summary->remarks.count >= REMARKS_MAX && !failure)
		text = "there were more mistakes than these";
	VEC_EACH(known, &summary->remarks) {
		if (text_equal(known->text, text)) {
			known->times += times;
			return NULL;
		}
	}
	struct remark_count fresh = { arena_copy(&summary->arena, text), times, failure };
	TRY_ALLOC(fresh.text && VEC_PUSH(&summary->arena, &summary->remarks, fresh));
	return NULL;
}

/* Moves *@region to its child @name, which is made if need be. */
static struct tally_error *descend(struct summary *summary, struct region **region,
				   const char *name)
{
	struct region *child;
	HASH_FIND_STR((*region)->children, name, child);
	if (!child) {
		TRY_ALLOC(ARENA_NEW(&summary->arena, child, 1) &&
			  ARENA_NEW(&summary->arena, child->counts,
				    summary->plan->events->events.count) &&
			  (child->name = arena_copy(&summary->arena, name)));
		HASH_ADD_KEYPTR(hh, (*region)->children, child->name, strlen(name), child);
		TRY_ALLOC(HASH_ADDED(child));
	}
	*region = child;
	return NULL;
}

static struct tally_error *descend_to_thread(struct summary *summary, struct region **region,
					     const struct record *record)
{
	char name[40];
	snprintf(name, sizeof(name), "%s-%d", record->comm, record->tid);
	TRY(descend(summary, region, name));
	(*region)->pid = record->pid;
	(*region)->tid = record->tid;
	TRY_ALLOC((*region)->comm = (*region)->comm ?: arena_copy(&summary->arena, record->comm));
	return NULL;
}

static struct tally_error *add_record(struct intake *intake, const struct entry *entry)
{
	struct summary *summary = intake->summary;
	const struct record *record = entry->record;
	if (record->kind != RECORD_REGION)
		return remark(intake, entry->text, record->calls ?: 1,
			      record->kind == RECORD_FAILURE);

	struct region *region = &summary->root;
	if (summary->per_thread)
		TRY(descend_to_thread(summary, &region, record));
	const char *name = entry->text, *end = name + record->text_size;
	for (int depth = 0; name < end && depth < PATH_NAMES_MAX; depth++, name += strlen(name) + 1)
		TRY(descend(summary, &region, name));

	uint64_t unended = record->unended + !!record->open;
	region->in_run = true;
	region->threads++;
	region->run_calls += record->calls;
	region->run_unended |= unended > 0;
	region->unended += unended;
	for (size_t i = 0; i < intake->event_count; i++) {
		const struct figure *figure = &record->figures[i];
		struct region_count *count = &region->counts[event_at(intake, i)];
		count->run = span_sum(count->run, figure->sum);
		if (!figure->whole_calls)
			continue;
		count->least =
			count->whole_calls ? MIN(count->least, figure->least) : figure->least;
		count->most = MAX(count->most, figure->most);
		count->whole_calls += figure->whole_calls;
	}
	return NULL;
}

static const struct reason unmeasured = { .cause = "some calls may have gone unmeasured" };

static struct reading reading_of_run(const struct intake *intake, const struct region *region,
				     const struct span *span, const struct event *event)
{
	static const struct reason unended = { .cause = "its region was left open" };
	if (!event_is_absent(event) && !(span->marks & SPAN_PRESENT))
		return reading_missing(
			TALLY_NOT_COUNTED,
			region->run_calls
				? (struct reason){ .cause = "the program could not count it" }
				: unended);
	struct reading reading = span_reading(span, event);
	if (region->run_unended)
		reading_demote(&reading, TALLY_PARTIAL, unended);
	if (intake->incomplete)
		reading_demote(&reading, TALLY_PARTIAL, unmeasured);
	return reading;
}

static void add_reading(struct region_count *count, const struct reading *reading)
{
	bool has_value = reading_has_value(reading);
	if (!count->totals.count || (has_value && reading->status > count->worst.status))
		count->worst = *reading;
	count->valueless_run |= !has_value;
	if (!has_value)
		return;
	spread_add(&count->totals, reading->value);
	count->coverage += reading->coverage;
}

static void close_run(const struct intake *intake, struct region *region)
{
	const struct event *events = intake->summary->plan->events->events.items;
	for (size_t i = 0; region->in_run && i < intake->event_count; i++) {
		struct region_count *count = &region->counts[event_at(intake, i)];
		struct reading reading =
			reading_of_run(intake, region, &count->run, &events[event_at(intake, i)]);
		add_reading(count, &reading);
		count->calls += region->run_calls;
		count->overhead += count->run.overhead;
		count->run = (struct span){ 0 };
	}
	region->all_calls += region->run_calls;
	region->in_run = region->run_unended = false;
	region->run_calls = 0;
	for (struct region *child = region->children; child; child = child->hh.next)
		close_run(intake, child);
}

struct tally_error *summary_add(struct summary *summary, const struct store *store,
				const size_t *events)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct intake intake = { summary, events, store->event_count };
	entry_vec entries = { 0 };
	bool damaged;
	TRY(store_read(store, &scratch, &entries, &damaged));
	if (damaged)
		TRY(remark(&intake, "the program wrote over the regions' memory", 1, true));
	else if (store_overflowed(store))
		TRY(remark(&intake, "there are too many regions and threads to keep", 1, true));
	VEC_EACH(entry, &entries)
		TRY(add_record(&intake, entry));
	close_run(&intake, &summary->root);
	/* Also the regions that this run has no record of. */
	if (intake.incomplete)
		summary->cut_short = unmeasured;
	summary->runs++;
	for (size_t i = 0; i < intake.event_count; i++)
		summary->runs_of[event_at(&intake, i)]++;
	return NULL;
}
