#include "tools/report/recorded.h"

#include "base/text.h"
#include "sample/samples/load.h"
#include "tools/report/notes.h"

const char *recorded_event_name(const struct recorded *recorded, size_t event)
{
	return recorded->sums.recording.events.items[event].name;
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

static struct tally_error *choose_events(struct recorded *recorded, const char *typed)
{
	struct sample_sums *sums = &recorded->sums;
	string_vec names = { 0 };
	bool whole_name = false, known = !typed;
	VEC_EACH(event, &sums->recording.events) {
		TRY_ALLOC(VEC_PUSH(&sums->arena, &names, event->name));
		whole_name |= text_equal(typed, event->name);
	}
	for (size_t i = 0; i < names.count; i++) {
		if (typed && !(whole_name ? text_equal : is_short_for)(typed, names.items[i]))
			continue;
		known = true;
		if (recorded->wholes[i].samples)
			TRY_ALLOC(VEC_PUSH(&sums->arena, &recorded->events, i));
	}
	if (known)
		return NULL;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has no event '%.80s'", recorded->name, typed),
		"it has %s", text_list(&sums->arena, &names, 20) ?: "others");
}

struct tally_error *recorded_load(struct recorded *recorded, const struct recorded_choice *choice,
				  struct sample_sums_request request)
{
	struct sample_sums *sums = &recorded->sums;
	const char *path = choice->path ?: "perf.data";
	recorded->name = text_equal(path, "-") ? "standard input" : path;
	request.search = choice->search;
	request.without_launcher = choice->without_launcher;
	TRY(sample_sums_load(sums, path, &request));
	if (filter_is_set(&choice->filter))
		filter_apply(&choice->filter, sums);
	size_t events = sums->recording.events.count;
	TRY_ALLOC(ARENA_NEW(&sums->arena, recorded->wholes, events));
	for (size_t i = 0; i < events; i++)
		recorded->wholes[i].damage = sums->recording.damage;
	VEC_EACH(bucket, &sums->buckets)
		whole_add(&recorded->wholes[bucket->event], bucket);
	return choose_events(recorded, choice->event);
}

void recorded_free(struct recorded *recorded)
{
	sample_sums_free(&recorded->sums);
	*recorded = (struct recorded){ 0 };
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
		note_printf(report, false,
			    report_printf(report, "--event %s",
					  recorded_event_name(recorded, events[is_first])),
			    "this is %s, the %s of %zu events in %s",
			    recorded_event_name(recorded, *event), is_first ? "first" : "busiest",
			    recorded->events.count, recorded->name);
	return true;
}
