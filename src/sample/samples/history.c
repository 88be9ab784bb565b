#include "sample/samples/history.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/jit/dump.h"
#include "binary/jit/runtime.h"
#include "binary/perfdata/notes.h"
#include "binary/perfdata/reader.h"

#define UPPER_HALF (UINT64_C(1) << 63)
#define HUGE_PAGE (UINT64_C(2) << 20)

struct turn {
	uint64_t moment;
	size_t order;
	const struct change *change;
};

struct replay {
	struct history *history;
	struct recording *recording;
	struct arena *scratch;
	VEC(struct turn) turns;
	uint64_t lost_in_summaries;
	struct space_maker maker;
	uint32_t lives;
	VEC(const struct change *) copies;
	VEC(const struct kept_copy *) jits;
	struct lookup latest_copies, latest_jits; /* by start and pid; by pid */
};

static struct tally_error *gather(void *context, const struct change *change)
{
	struct replay *replay = context;
	if (change->kind == CHANGE_MAP || change->kind == CHANGE_EXIT)
		replay->history->last_time = MAX(replay->history->last_time, change->time);
	switch (change->kind) {
	case CHANGE_LOST:
		*(change->summary ? &replay->lost_in_summaries : &replay->history->lost) +=
			change->lost;
		return NULL;
	case CHANGE_THROTTLE:
		replay->history->throttles++;
		return NULL;
	case CHANGE_SHED:
		replay->history->has_shed = true;
		return NULL;
	case CHANGE_EXIT: /* a thread is still sampled after this */
		return NULL;
	default:
		break;
	}
	struct change *kept;
	TRY_ALLOC(ARENA_NEW(replay->scratch, kept, 1));
	*kept = *change;
	TRY(dictionary_intern(&replay->history->texts, &kept->name));
	struct turn turn = { change->moment, replay->turns.count, kept };
	TRY_ALLOC(VEC_PUSH(replay->scratch, &replay->turns, turn));
	return NULL;
}

/* A note on a map is known before the map is made, and a command follows its exec. */
static int rank_of(const struct change *change)
{
	return change->kind == CHANGE_COMMAND ? 1 : change_is_note(change) ? -1 : 0;
}

static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;
	if (a->moment != b->moment)
		return ORDER_OF(a->moment, b->moment);
	return ORDER_OF(rank_of(a->change), rank_of(b->change)) ?: ORDER_OF(a->order, b->order);
}

struct state history_state(const struct history *history, enum history_subject subject, int32_t id,
			   uint64_t moment)
{
	struct state state = { .last_moment = UINT64_MAX };
	uint32_t index = lookup_find(&history->timelines_by_id, (uint32_t)id, subject);
	if (index == NO_INDEX)
		return state;
	const timeline *epochs = &history->timelines.items[index];
	size_t begun = 0;
	for (size_t end = epochs->count; begun < end;) {
		size_t middle = (begun + end) / 2;
		if (epochs->items[middle].moment <= moment)
			begun = middle + 1;
		else
			end = middle;
	}
	if (begun)
		state.epoch = epochs->items[begun - 1];
	if (begun < epochs->count)
		state.last_moment = epochs->items[begun].moment - 1;
	return state;
}

static struct epoch latest(const struct replay *replay, enum history_subject subject, int32_t id)
{
	return history_state(replay->history, subject, id, UINT64_MAX).epoch;
}

static struct tally_error *begin_epoch(struct replay *replay, enum history_subject subject,
				       int32_t id, struct epoch epoch)
{
	struct history *history = replay->history;
	uint32_t index;
	TRY_ALLOC(lookup_number(&history->timelines_by_id, (uint32_t)id, subject, &index));
	if (index == history->timelines.count)
		TRY_ALLOC(VEC_PUSH(&history->arena, &history->timelines, (timeline){ 0 }));
	timeline *epochs = &history->timelines.items[index];
	if (epochs->count && VEC_LAST(epochs)->moment == epoch.moment)
		epochs->count--;
	TRY_ALLOC(VEC_PUSH(&history->arena, epochs, epoch));
	return NULL;
}

/*
 * simpleperf records no mapping for the names that it takes from a JIT's map. They get one that
 * lies beneath all the others of the process, in its still empty @space.
 */
static struct tally_error *lay_symbol_map(struct replay *replay, int32_t pid, struct space **space)
{
	const struct recorded_file *file = recording_find_symbol_map(replay->recording, pid);
	if (!file)
		return NULL;
	struct mapped *mapped;
	TRY_ALLOC(ARENA_NEW(&replay->history->arena, mapped, 1));
	*mapped = (struct mapped){ "//anon", .pid = pid, .executable = true, .module = NO_INDEX };
	TRY_ALLOC(space_add(&replay->maker, space, 0, UPPER_HALF, mapped));
	return NULL;
}

/*
 * No record tells that a library is unloaded, and a JIT may get its place. So only whole huge pages
 * within one are taken for a copy.
 */
static bool is_copied(const struct mapped *text, const struct mapped *copy)
{
	return text->executable && !text->kernel && *text->path == '/' &&
	       (text->id.size || !path_is_fileless(text->path)) &&
	       (text->of_program || (!((copy->start | copy->end) % HUGE_PAGE) &&
				     text->start <= copy->start && copy->end <= text->end));
}

bool mapped_lay(struct space_maker *maker, struct space **space, struct mapped *mapped)
{
	uint64_t start = mapped->start, end = mapped->end,
		 probes[] = { start, start + (end - start) / 2, end - 1 };
	struct mapped *texts[COUNT_OF(probes)] = { 0 };
	if (!mapped->id.size && !mapped->kept && path_is_fileless(mapped->path))
		for (size_t i = 0; i < COUNT_OF(probes); i++)
			texts[i] = space_find(*space, probes[i]);
	bool laid = space_add(maker, space, start, end, mapped);
	for (size_t i = 0; laid && i < COUNT_OF(texts); i++)
		if (texts[i] && is_copied(texts[i], mapped) && (!i || texts[i] != texts[i - 1]))
			laid = space_add(maker, space, MAX(start, texts[i]->start),
					 MIN(end, texts[i]->end), texts[i]);
	return laid;
}

static struct tally_error *keep_note(struct replay *replay, const struct change *note,
				     const struct kept_copy **found)
{
	struct kept_copy *kept;
	TRY_ALLOC(ARENA_NEW(&replay->history->arena, kept, 1));
	*kept = (struct kept_copy){ note->id, note->born, note->ended, note->pid };
	*found = kept;
	return NULL;
}

static struct tally_error *set_jit(struct replay *replay, int32_t pid, const struct change *note)
{
	const struct kept_copy *kept = NULL;
	if (!note && lookup_find(&replay->latest_jits, (uint32_t)pid, 0) == NO_INDEX)
		return NULL;
	if (note)
		TRY(keep_note(replay, note, &kept));
	TRY_ALLOC(lookup_set(&replay->latest_jits, (uint32_t)pid, 0, replay->jits.count) &&
		  VEC_PUSH(replay->scratch, &replay->jits, kept));
	return NULL;
}

static struct tally_error *add_notes(struct replay *replay, struct mapped *mapped)
{
	uint32_t pid = (uint32_t)mapped->pid, jit = lookup_find(&replay->latest_jits, pid, 0),
		 copy = lookup_find(&replay->latest_copies, mapped->start, pid);
	mapped->jit_kept = jit == NO_INDEX ? NULL : replay->jits.items[jit];
	if (copy == NO_INDEX || replay->copies.items[copy]->time != mapped->time)
		return NULL;
	return keep_note(replay, replay->copies.items[copy], &mapped->kept);
}

static struct tally_error *replay_map(struct replay *replay, const struct change *change)
{
	struct history *history = replay->history;
	if (change->absolute) {
		struct recorded_file *file;
		TRY(recording_file(replay->recording, change->name, &file));
		file->addressing = ADDRESSING_ABSOLUTE;
	}
	struct mapped *mapped;
	TRY_ALLOC(ARENA_NEW(&history->arena, mapped, 1));
	*mapped = (struct mapped){ change->name, change->start,	 change->offset,     change->id,
				   change->pid,	 change->kernel, change->executable, NO_INDEX,
				   change->time, change->number };
	TRY(add_notes(replay, mapped));
	if (jit_dump_is_at(mapped->path))
		TRY_ALLOC(VEC_PUSH(&history->arena, &history->jitdumps, mapped));
	enum runtime runtime = runtime_of_file(mapped->path);
	TRY_ALLOC(!runtime || lookup_set(&history->runtimes, (uint32_t)mapped->pid, 0, runtime));
	uint64_t start = change->start, end = start + MIN(change->length, UINT64_MAX - start);
	enum history_subject subject = change->kernel ? HISTORY_KERNEL : HISTORY_PROCESS;
	int32_t id = change->kernel ? 0 : change->pid;
	struct epoch epoch = latest(replay, subject, id);
	epoch.moment = change->moment;
	mapped->end = end;
	mapped->of_program =
		epoch.program ? text_equal(change->name, epoch.program) : change->executable;
	if (mapped->of_program)
		epoch.program = change->name;
	if (!change->kernel && !epoch.space)
		TRY(lay_symbol_map(replay, id, &epoch.space));

	if (change->kernel && !strncmp(change->name, KERNEL_PATH, strlen(KERNEL_PATH))) {
		/* Recorders disagree on its extent, so it has all that nothing else claims. */
		if (!epoch.space) {
			start = change->offset & UPPER_HALF;
			end = UINT64_MAX;
		}
		if (change->offset && change->offset <= UINT32_MAX)
			history->kernel_start = MIN(history->kernel_start, change->offset);
	} else if (change->kernel && start) {
		history->kernel_start = MIN(history->kernel_start, start);
	}
	TRY_ALLOC(change->kernel ? space_add(&replay->maker, &epoch.space, start, end, mapped)
				 : mapped_lay(&replay->maker, &epoch.space, mapped));
	return begin_epoch(replay, subject, id, epoch);
}

/* A BPF program or a trampoline is a module of one function, and has its name. */
static struct tally_error *replay_kernel_symbol(struct replay *replay, const struct change *change)
{
	struct recorded_file *file;
	TRY(recording_file(replay->recording, change->name, &file));
	file->kernel = true;
	struct recorded_symbol symbol = { change->start, change->length, file->path };
	TRY_ALLOC(VEC_PUSH(&replay->recording->arena, &file->symbols, symbol));
	return replay_map(replay, change);
}

static struct tally_error *replay_name(struct replay *replay, const struct change *change)
{
	struct epoch before = latest(replay, HISTORY_PROCESS, change->pid),
		     process = { change->moment, .life = before.life }, epoch = { change->moment };
	bool executes = change->kind == CHANGE_EXEC;
	if (executes)
		TRY(set_jit(replay, change->pid, NULL));
	if (executes || !before.space)
		TRY(lay_symbol_map(replay, change->pid, &process.space));
	if (executes || process.space)
		TRY(begin_epoch(replay, HISTORY_PROCESS, change->pid, process));
	epoch.name = change->name;
	/* A thread has one command, though the next may have the same name. */
	if (!executes || !before.command)
		epoch.life = latest(replay, HISTORY_THREAD, change->tid).life;
	epoch.life = epoch.life ?: ++replay->lives;
	return begin_epoch(replay, HISTORY_THREAD, change->tid, epoch);
}

static struct tally_error *replay_fork(struct replay *replay, const struct change *change)
{
	if (change->pid != change->parent_pid && change->pid == change->tid) {
		struct epoch process = { 0 };
		if (!change->earlier)
			process = latest(replay, HISTORY_PROCESS, change->parent_pid);
		process.moment = change->moment;
		process.life = ++replay->lives;
		replay->maker.edition++;
		TRY(set_jit(replay, change->pid, NULL));
		TRY(begin_epoch(replay, HISTORY_PROCESS, change->pid, process));
	}
	struct epoch thread = { change->moment,
				.name = latest(replay, HISTORY_THREAD, change->parent_tid).name,
				.life = ++replay->lives };
	return begin_epoch(replay, HISTORY_THREAD, change->tid, thread);
}

static struct tally_error *replay_command(struct replay *replay, const struct change *note)
{
	struct epoch process = latest(replay, HISTORY_PROCESS, note->pid);
	process.moment = note->moment;
	process.command = note->name;
	return begin_epoch(replay, HISTORY_PROCESS, note->pid, process);
}

static struct tally_error *replay_change(struct replay *replay, const struct change *change)
{
	switch (change->kind) {
	case CHANGE_MAP:
		return replay_map(replay, change);
	case CHANGE_KERNEL_SYMBOL:
		return replay_kernel_symbol(replay, change);
	case CHANGE_FORK:
		return replay_fork(replay, change);
	case CHANGE_COMMAND:
		return replay_command(replay, change);
	case CHANGE_JIT:
		return set_jit(replay, change->pid, change);
	case CHANGE_COPY:
		TRY_ALLOC(lookup_set(&replay->latest_copies, change->start, (uint32_t)change->pid,
				     replay->copies.count) &&
			  VEC_PUSH(replay->scratch, &replay->copies, change));
		return NULL;
	default:
		return replay_name(replay, change);
	}
}

static void replay_free(struct replay *replay)
{
	lookup_free(&replay->latest_copies);
	lookup_free(&replay->latest_jits);
}

struct tally_error *history_read(struct history *history, struct recording *recording)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(replay_free)
	struct replay replay = { history, recording, &scratch, .maker = { &history->arena } };
	*history = (struct history){ .kernel_start = UPPER_HALF };
	TRY(recording_walk(recording,
			   &(struct record_visitor){ .change = gather, .context = &replay }));
	history->lost = MAX(history->lost, replay.lost_in_summaries);
	VEC_SORT(&replay.turns, compare_turns);
	uint64_t moment = 0;
	VEC_EACH(turn, &replay.turns) {
		replay.maker.edition += turn->moment != moment;
		moment = turn->moment;
		TRY(replay_change(&replay, turn->change));
	}
	return NULL;
}

void history_free(struct history *history)
{
	dictionary_free(&history->texts);
	lookup_free(&history->timelines_by_id);
	lookup_free(&history->runtimes);
	arena_free(&history->arena);
}
