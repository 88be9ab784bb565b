#include "tools/report/recorded.h"

#include "base/text.h"
#include "report/complaints.h"
#include "report/readings.h"
#include "sample/samples/load.h"
#include "sample/samples/wall_time.h"

const char *recorded_event_name(const struct recorded *recorded, size_t event)
{
	return recorded->sums.recording.events.items[event].name;
}

bool recorded_has_waits(const struct recorded *recorded)
{
	return sample_sums_wall_event(&recorded->sums, WALL_PART_ASLEEP) != SIZE_MAX;
}

struct cell cell_of_part(struct report *report, const struct whole *whole, uint64_t period)
{
	struct reading share = whole_share(whole, period);
	return cell_of_share(report, &share);
}

bool filter_is_set(const struct filter *filter)
{
	return filter->pids.count || filter->tids.count || filter->comms.count ||
	       filter->modules.count;
}

static bool filter_keeps(const struct filter *filter, const struct sample_sums *sums,
			 const struct bucket *bucket)
{
	const struct thread *thread = &sums->threads.items[bucket->thread];
	uint32_t stack = sample_sums_credited_stack(sums, bucket);
	const struct place *place = &sums->places.items[sums->stacks.items[stack].place];
	const struct module *module = sums->functions.items[place->function].module;
	return (!filter->pids.count || VEC_HAS(&filter->pids, thread->pid)) &&
	       (!filter->tids.count || VEC_HAS(&filter->tids, thread->tid)) &&
	       (!filter->comms.count || texts_have(&filter->comms, thread->name)) &&
	       (!filter->modules.count || texts_have(&filter->modules, module_name(module)) ||
		texts_have(&filter->modules, module_path(module)));
}

static bool begins_with_word(const char *name, const char *word)
{
	const char *rest = text_after(name, word);
	return rest && (!*rest || strchr(":/,", *rest));
}

/* "cycles" and "cpu_core" both stand for "cpu_core/cycles:P/". */
static bool is_short_for(const char *typed, const char *name)
{
	const char *slash = strchr(name, '/');
	return begins_with_word(name, typed) || (slash && begins_with_word(slash + 1, typed));
}

static struct tally_error *choose_events(struct recorded *recorded,
					 const struct recorded_choice *choice)
{
	const char *typed = choice->event;
	struct sample_sums *sums = &recorded->sums;
	string_vec names = { 0 };
	VEC_EACH(event, &sums->recording.events)
		TRY_ALLOC(VEC_PUSH(&sums->arena, &names, event->name));
	bool whole_name = typed && texts_have(&names, typed), known = !typed;
	for (size_t i = 0; i < names.count; i++) {
		if (typed && !(whole_name ? text_equal : is_short_for)(typed, names.items[i]))
			continue;
		known = true;
		const struct event_total *total = &sums->totals[i];
		bool is_wanted = typed || !total->is_timed ||
				 (choice->with_waits && total->part < WALL_PART_RUNNING);
		if (is_wanted && recorded->wholes[i].samples)
			TRY_ALLOC(VEC_PUSH(&sums->arena, &recorded->events, i));
	}
	if (known)
		return NULL;
	if (event_is_of_waits(typed) && !recorded_has_waits(recorded))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "%s does not have waits", recorded->name),
			"record with --wall");
	if (text_equal(typed, WALL_WAKING))
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%s does not tell who ended the sleeps, which takes the "
				  "scheduler's tracepoints",
				  recorded->name),
			REMEDY_FOR_WAKINGS);
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has no event '%.80s'", recorded->name, typed),
		"it has %s", text_list(&sums->arena, &names, 20) ?: "others");
}

static bool can_borrow(const struct recorded_choice *choice,
		       const struct sample_sums_request *request)
{
	if (!choice->loaded || request->cpus || filter_is_set(&choice->filter) || choice->window ||
	    text_equal(choice->event, WALL_TIME))
		return false;
	VEC_EACH(event, &choice->loaded->recording.events)
		if (request->on_sample &&
		    event->attr.sample_type & (request->listens_for ?: UINT64_MAX))
			return false;
	return true;
}

static struct tally_error *borrow(struct recorded *recorded, const struct sample_sums *loaded,
				  bool stacks)
{
	struct sample_sums *sums = &recorded->sums;
	*sums = *loaded;
	sums->arena = (struct arena){ 0 };
	recorded->borrows = true;
	/* Tables move waits up to their callers. */
	if (recorded_has_waits(recorded)) {
		sums->buckets = (__typeof__(sums->buckets)){ 0 };
		TRY_ALLOC(VEC_APPEND(&sums->arena, &sums->buckets, &loaded->buckets));
	}
	if (stacks)
		return NULL;
	TRY_ALLOC(ARENA_NEW(&sums->arena, sums->stacks.items, sums->stacks.count + 1) &&
		  ARENA_NEW(&sums->arena, sums->totals, sums->recording.events.count + 1));
	for (size_t i = 0; i < sums->stacks.count; i++)
		sums->stacks.items[i] = (struct stack){ loaded->stacks.items[i].place, NO_INDEX };
	for (size_t i = 0; i < sums->recording.events.count; i++) {
		struct event_total *total = &sums->totals[i];
		*total = loaded->totals[i];
		total->stacks = total->broken_stacks = total->broken_period = 0;
	}
	return NULL;
}

/* Running has no stacks, nor has the first wait of a new thread. */
static bool lacks_callers(const struct event_total *total)
{
	bool may_be_unplaced = total->part == WALL_PART_RUNNING || total->part == WALL_PART_QUEUED;
	return total->broken_period > (may_be_unplaced ? total->unplaced_period : 0);
}

/* A window may cut through a sum of short waits, and WALL_TIME has the CPU's samples in it. */
static bool is_inferred(const struct sample_sums *sums, const struct event_total *total)
{
	return total->is_timed && (total->inexact_period || lacks_callers(total) ||
				   sums->window.spans.count || total->part == WALL_PARTS);
}

struct tally_error *recorded_load(struct recorded *recorded, const struct recorded_choice *choice,
				  struct sample_sums_request request)
{
	struct sample_sums *sums = &recorded->sums;
	const char *path = choice->path ?: "perf.data";
	recorded->name = choice->name ?: text_equal(path, "-") ? "standard input" : path;
	request.search = choice->search;
	request.without_launcher = choice->without_launcher;
	request.without_idling = choice->without_idling;
	request.window = choice->window;
	TRY(can_borrow(choice, &request) ? borrow(recorded, choice->loaded, request.stacks)
					 : sample_sums_load(sums, path, &request));
	if (text_equal(choice->event, WALL_TIME) && recorded_has_waits(recorded))
		TRY(sample_sums_add_wall_time(sums));
	if (filter_is_set(&choice->filter)) {
		size_t kept = 0;
		VEC_EACH(bucket, &sums->buckets)
			if (filter_keeps(&choice->filter, sums, bucket))
				sums->buckets.items[kept++] = *bucket;
		sums->buckets.count = kept;
	}
	size_t events = sums->recording.events.count;
	TRY_ALLOC(ARENA_NEW(&sums->arena, recorded->wholes, events));
	for (size_t i = 0; i < events; i++) {
		const struct event_total *total = &sums->totals[i];
		const char *loss = total->is_timed ? sample_sums_missing_time(sums) : NULL;
		recorded->wholes[i] = (struct whole){ .damage = sums->recording.damage ?: loss,
						      .is_timed = total->is_timed,
						      .is_inferred = is_inferred(sums, total) };
	}
	VEC_EACH(bucket, &sums->buckets)
		whole_add(&recorded->wholes[bucket->event], bucket);
	return choose_events(recorded, choice);
}

void recorded_free(struct recorded *recorded)
{
	if (recorded->borrows)
		arena_free(&recorded->sums.arena);
	else
		sample_sums_free(&recorded->sums);
}

size_t recorded_busiest_kind(const struct recorded *recorded, size_t event)
{
	const char *terms = strchr(recorded_event_name(recorded, event), '/');
	size_t busiest = event;
	VEC_EACH(other, &recorded->events)
		if (terms &&
		    text_equal(terms, strchr(recorded_event_name(recorded, *other), '/')) &&
		    recorded->wholes[*other].period > recorded->wholes[busiest].period)
			busiest = *other;
	return busiest;
}

bool recorded_one_event(const struct recorded *recorded, struct report *report, size_t *event)
{
	if (!recorded->events.count)
		return false;
	const size_t *events = recorded->events.items;
	*event = recorded_busiest_kind(recorded, events[0]);
	bool is_first = *event == events[0];
	if (recorded->events.count > 1)
		REPORT_NOTE(report,
			    report_printf(report, "--event %s",
					  recorded_event_name(recorded, events[is_first])),
			    "this is %s, the %s of %zu events in %s",
			    recorded_event_name(recorded, *event), is_first ? "first" : "busiest",
			    recorded->events.count, recorded->name);
	return true;
}
