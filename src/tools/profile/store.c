#include "tools/profile/store.h"

#include <sys/param.h>

#include "sample/hotspots/stackfile.h"
#include "tools/profile/store_waits.h"
#include "tools/report/annotate.h"
#include "tools/report/hotspots.h"
#include "tools/report/loops.h"

static struct tally_error *note_time(void *listener, struct sample_sums *sums,
				     const struct sample *sample, uint32_t stack)
{
	struct sample_store *store = listener;
	bool is_wait = wall_part_named(sums->recording.events.items[sample->event].name) <
		       WALL_PART_PARKED;
	store->first_time = MIN(store->first_time, sample->time);
	store->last_time = MAX(store->last_time, sample->time + (is_wait ? sample->period : 0));
	return timetable_listen(&store->timetable, sums, sample, stack);
}

/* One that stands for time, if there is one. */
static size_t chief_event(const struct recorded *recorded)
{
	size_t chief = 0;
	int best = 0;
	VEC_EACH(event, &recorded->events) {
		const char *name = recorded_event_name(recorded, *event);
		int worth = wall_part_named(name) != WALL_PARTS ? 0 : 1 + stands_for_time(name);
		if (worth > best) {
			chief = recorded_busiest_kind(recorded, *event);
			best = worth;
		}
	}
	return chief;
}

struct tally_error *sample_store_open(struct sample_store *store, const char *folder,
				      struct recorded_choice from)
{
	struct recorded *recorded = &store->recorded;
	*store = (struct sample_store){ folder, .from = from, .first_time = UINT64_MAX };
	TRY(recorded_load(recorded, &from,
			  (struct sample_sums_request){
				  .stacks = true, .on_sample = note_time, .listener = store }));
	store->from.loaded = &recorded->sums;
	if (recorded->sums.recording.events.count)
		store->from.event = recorded_event_name(recorded, chief_event(recorded));
	return NULL;
}

void sample_store_free(struct sample_store *store)
{
	timetable_free(&store->timetable);
	recorded_free(&store->recorded);
	*store = (struct sample_store){ 0 };
}

static struct tally_error *save_table(const char *folder, const char *file,
				      struct hotspots_request request)
{
	AUTO(hotspots_view_free) struct hotspots_view view = { 0 };
	TRY(hotspots_report(&request, &view));
	return folder_save(folder, file, &view.report, FORMAT_JSON);
}

static struct tally_error *compose_stacks(void *state, FILE *out)
{
	const struct hotspots_view *view = state;
	return stackfile_write(&view->recorded.sums,
			       view->recorded.events.count ? view->event : SIZE_MAX, out);
}

struct tally_error *store_event(const struct sample_store *store, struct recording_files files,
				const char *event)
{
	const char *folder = store->folder;
	struct recorded_choice from = store->from;
	from.event = event ?: from.event;
	struct hotspots_request functions = { from, FORMAT_JSON },
				lines = { from, FORMAT_JSON, .keys = BY_FUNCTION | BY_LINE,
					  .flat = true },
				stacks = { from, .export = EXPORT_FOLDED, .keys = lines.keys };
	TRY(save_table(folder, files.functions, functions));
	TRY(save_table(folder, files.lines, lines));
	AUTO(hotspots_view_free) struct hotspots_view view = { 0 };
	TRY(hotspots_report(&stacks, &view));
	TRY(folder_compose(folder, files.folded, hotspots_export, &view));
	return folder_compose(folder, files.stacks, compose_stacks, &view);
}

struct tally_error *store_time(struct sample_store *store)
{
	TRY(store_event(store, FILES_OF_TIME, NULL));
	for (size_t i = 0; i < store->recorded.sums.recording.events.count; i++) {
		const char *name = recorded_event_name(&store->recorded, i);
		if (!store->recorded.wholes[i].samples)
			continue;
		if (text_equal(name, WALL_ASLEEP))
			TRY(store_event(store, FILES_OF("asleep"), name));
		else if (text_equal(name, WALL_QUEUED))
			TRY(store_event(store, FILES_OF("queued"), name));
		else if (text_equal(name, WALL_WAKING))
			TRY(store_event(store, FILES_OF("waking"), name));
		else if (text_equal(name, WALL_PARKED))
			TRY(store_event(store, FILES_OF("parked"), name));
	}
	/* A whole machine is no program, whose threads would wait for each other. */
	return store->timetable.has_waits && !store->from.without_idling
		       ? save_waits(store->folder, &store->recorded, &store->timetable)
		       : NULL;
}

struct tally_error *store_annotation(const struct sample_store *store)
{
	struct annotate_request request = { .from = store->from, .most = USUAL_ANNOTATED };
	AUTO(annotations_free) struct annotations result = { 0 };
	TRY(annotations_report(&request, &result));
	return folder_save(store->folder, FOLDER_ANNOTATION, &result.report, FORMAT_JSON);
}

struct tally_error *store_loops(const struct sample_store *store)
{
	struct hot_loops_request request = { .from = store->from, .most = USUAL_LOOPS };
	AUTO(hot_loops_free) struct hot_loops result = { 0 };
	TRY(hot_loops_report(&request, &result));
	return folder_save(store->folder, FOLDER_LOOPS, &result.report, FORMAT_JSON);
}
