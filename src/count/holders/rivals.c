#include "count/holders/rivals.h"

#include "base/cpus.h"
#include "base/text.h"
#include "host/processes.h"

enum {
	MOST_NAMED = 3,
	MOST_ANCESTORS = 256,
};

/* Others' events on a thread come our way only by inheritance. */
static bool reaches_our_children(const struct held_event *event, const int_vec *lineage)
{
	return !event->target_comm || (event->inherited && VEC_HAS(lineage, event->target_pid));
}

/* On the CPU where a holder has most. */
struct share {
	unsigned pinned, flexible;
};

static unsigned size_of(struct share share)
{
	return share.pinned + share.flexible;
}

/* @shares has room for each CPU, after one for events that follow a thread to any. */
static struct share share_of(const struct holder *holder, const int_vec *lineage,
			     struct share *shares, size_t *doubtful)
{
	struct share most = { 0 };
	memset(shares, 0, (CPU_LIMIT + 1) * sizeof(*shares));
	*doubtful = 0;
	VEC_EACH(event, &holder->events) {
		if (!held_event_competes(event) || event->counter == COUNTER_DEVICE)
			continue;
		if (event->state == HELD_UNKNOWN) {
			++*doubtful;
		} else if (event->counter == COUNTER_CORE && event->cpu < CPU_LIMIT &&
			   reaches_our_children(event, lineage)) {
			struct share *share = &shares[event->cpu + 1];
			++*(event->pinned ? &share->pinned : &share->flexible);
			if (event->cpu >= 0 && size_of(*share) > size_of(most))
				most = *share;
		}
	}
	return (struct share){ most.pinned + shares->pinned, most.flexible + shares->flexible };
}

static const char *name_rival(struct arena *arena, const struct holder *holder, struct share share,
			      size_t doubtful)
{
	if (holder->kind == HOLDER_WATCHDOG || holder->kind == HOLDER_GOVERNOR)
		return arena_printf(arena, "the %s", holder->comm);
	const char *pid = holder->pid ? arena_printf(arena, "pid %d, ", holder->pid) : "";
	if (!pid)
		return NULL;
	if (!size_of(share))
		return arena_printf(arena, "perhaps %s (%s%zu event%s)", holder->comm, pid,
				    doubtful, plural(doubtful));
	if (share.pinned && share.flexible)
		return arena_printf(arena, "%s (%s%u pinned, %u flexible)", holder->comm, pid,
				    share.pinned, share.flexible);
	return arena_printf(arena, "%s (%s%u %s)", holder->comm, pid, size_of(share),
			    share.pinned ? "pinned" : "flexible");
}

struct tally_error *rivals_describe(const struct holders *holders, bool with_watchdog,
				    struct arena *arena, const char **phrase)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	int_vec lineage = { 0 };
	struct misread misread = { 0 };
	struct process process = { .parent = getpid() };
	while (lineage.count < MOST_ANCESTORS &&
	       host_describe_process(&misread, process.parent, &process))
		TRY_ALLOC(VEC_PUSH(&scratch, &lineage, process.pid));
	TRY(misread_check(&misread, NULL));

	struct share *shares;
	TRY_ALLOC(ARENA_NEW(&scratch, shares, CPU_LIMIT + 1));
	string_vec names = { 0 }, guesses = { 0 };
	VEC_EACH(holder, &holders->all) {
		size_t doubtful;
		struct share share = share_of(holder, &lineage, shares, &doubtful);
		bool certain = size_of(share) || holder->kind == HOLDER_GOVERNOR;
		if ((!certain && !doubtful) || (holder->kind == HOLDER_WATCHDOG && !with_watchdog))
			continue;
		const char *name = name_rival(&scratch, holder, share, doubtful);
		TRY_ALLOC(name && VEC_PUSH(&scratch, certain ? &names : &guesses, name));
	}
	TRY_ALLOC(VEC_APPEND(&scratch, &names, &guesses));
	*phrase = NULL;
	TRY_ALLOC(!names.count || (*phrase = text_list(arena, &names, MOST_NAMED)));
	return NULL;
}

const char *rivals_phrase(struct arena *arena)
{
	AUTO(holders_free) struct holders holders = { 0 };
	const char *phrase = NULL;
	tally_error_free(holders_find(&holders) ?: rivals_describe(&holders, true, arena, &phrase));
	return phrase;
}
