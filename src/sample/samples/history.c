#include "sample/samples/history.h"

#include <sys/param.h>

#include "binary/jit/dump.h"
#include "binary/perfdata/reader.h"

#define UPPER_HALF (UINT64_C(1) << 63)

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

static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;
	return ORDER_OF(a->moment, b->moment) ?: ORDER_OF(a->order, b->order);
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
	if (jit_dump_is_at(mapped->path))
		TRY_ALLOC(VEC_PUSH(&history->arena, &history->jitdumps, mapped));
	uint64_t start = change->start, end = start + MIN(change->length, UINT64_MAX - start);
	enum history_subject subject = change->kernel ? HISTORY_KERNEL : HISTORY_PROCESS;
	int32_t id = change->kernel ? 0 : change->pid;
	struct epoch epoch = { change->moment, latest(replay, subject, id).space };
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
	TRY_ALLOC(space_add(&replay->maker, &epoch.space, start, end, mapped));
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
	struct epoch process = { change->moment }, epoch = { change->moment };
	if (change->kind == CHANGE_EXEC || !latest(replay, HISTORY_PROCESS, change->pid).space)
		TRY(lay_symbol_map(replay, change->pid, &process.space));
	if (change->kind == CHANGE_EXEC || process.space)
		TRY(begin_epoch(replay, HISTORY_PROCESS, change->pid, process));
	epoch.name = change->name;
	epoch.life = latest(replay, HISTORY_THREAD, change->tid).life ?: ++replay->lives;
	return begin_epoch(replay, HISTORY_THREAD, change->tid, epoch);
}

static struct tally_error *replay_fork(struct replay *replay, const struct change *change)
{
	if (change->pid != change->parent_pid && change->pid == change->tid) {
		struct epoch process = { change->moment };
		if (!change->earlier)
			process.space = latest(replay, HISTORY_PROCESS, change->parent_pid).space;
		replay->maker.edition++;
		TRY(begin_epoch(replay, HISTORY_PROCESS, change->pid, process));
	}
	struct epoch thread = { change->moment,
				.name = latest(replay, HISTORY_THREAD, change->parent_tid).name,
				.life = ++replay->lives };
	return begin_epoch(replay, HISTORY_THREAD, change->tid, thread);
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
	default:
		return replay_name(replay, change);
	}
}

struct tally_error *history_read(struct history *history, struct recording *recording)
{
	AUTO(arena_free) struct arena scratch = { 0 };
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
	arena_free(&history->arena);
}
