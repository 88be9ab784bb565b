#include "lib/self/shortcut.h"

/* Whether @group has all the events, as they are to be given. */
static bool has_all_events(const struct plan *plan, const struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &plan->members.items[group->first + i];
		if (member->role != ROLE_ASKED || member->index != i || member->event->scale != 1 ||
		    reader_marks(group, member) & ~(uint64_t)(SPAN_PRESENT | SPAN_PINNED))
			return false;
	}
	return group->count == plan->events->events.count;
}

static const struct group *find_only_lane(const struct thread_reader *reader)
{
	const struct plan *plan = reader->plan;
	if (!plan->groups.count || (reader->witnessed && !reader_is_direct(reader)))
		return NULL;
	const struct group *lane = &plan->groups.items[plan->has_witness];
	LANE_EACH(group, lane)
		if (!has_all_events(plan, group))
			return NULL;
	return plan->groups.count == plan->has_witness + lane->lane_count ? lane : NULL;
}

struct tally_error *shortcut_prepare(struct shortcut *shortcut, struct thread_reader *reader)
{
	const struct group *lane = find_only_lane(reader);
	if (!lane)
		return NULL;
	size_t kinds = lane->lane_count;
	*shortcut = (struct shortcut){ .lane = lane,
				       .kind_count = kinds,
				       .guard = reader->guard,
				       .fd = reader->bank.fds[lane->first] };
	TRY_ALLOC(ARENA_NEW(&reader->arena, shortcut->zeros, lane->count) &&
		  ARENA_NEW(&reader->arena, shortcut->kinds, kinds));
	for (size_t own = 0; own < kinds; own++) {
		struct shortcut_kind *kind = &shortcut->kinds[own];
		kind->leader = reader->pages[lane[own].first];
		kind->lost = &reader_state(reader, &lane[own])->lost;
		TRY_ALLOC(ARENA_NEW(&reader->arena, kind->pages, lane->count * kinds));
		direct_page **next = kind->pages;
		for (size_t i = lane->count; i--;)
			for (size_t k = 0; k < kinds; k++)
				*next++ = reader->pages[lane[(own + k) % kinds].first + i];
	}
	return NULL;
}

void shortcut_open(struct shortcut *shortcut, const struct thread_reader *reader,
		   const struct tally *start)
{
	const struct group *lane = shortcut->lane;
	size_t count = lane->count, direct = reader_state(reader, lane)->direct;
	shortcut->missed =
		start[reader->witnessed ? reader->plan->members.count : lane->first].enabled;
	LANE_EACH(group, lane) {
		const struct tally *tallies = &start[group->first];
		if (tallies->count == READER_UNREAD)
			return;
		for (size_t i = 0; i < count; i++)
			shortcut->zeros[i] += tallies[i].count;
		shortcut->missed -= tallies->running;
	}
	if (reader->witnessed) {
		shortcut->on_any_kind = direct;
	} else {
		shortcut->by_kernel = count;
		shortcut->on_one_kind = direct;
	}
}
