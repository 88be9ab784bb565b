#include "sample/waits/roll_calls.h"

#include <sys/param.h>

#define MAINS_PART 0.6 /* of the blame, where it and others all wait on channels */

enum suspicion {
	FOR_OTHERS, /* it waits for goroutines, or for work */
	UNCLEAR,    /* a channel may be a timer's */
	OUTSIDE,
	MAIN_OUTSIDE,
	REQUEST_OUTSIDE, /* the client that waits for it may be in the same process */
};

void roll_call_free(struct roll_call *call)
{
	free(call->sleepers.items);
	free(call->threads.items);
}

static struct tally_error *add_sleeper(struct roll_call *call, const struct span *span,
				       double count)
{
	TRY_ALLOC(!meaning_of(call->timetable, span)->in_users_code ||
		  LARGE_PUSH(&call->sleepers, (struct sleeper){ span->bucket, count }));
	return NULL;
}

static struct tally_error *begin(struct roll_call *call)
{
	const struct timetable *timetable = call->timetable;
	call->next = timetable->lives.items[call->process].first_parked;
	for (size_t i = 0; i < timetable->lives.count; i++)
		TRY_ALLOC(timetable->lives.items[i].go_process != call->process ||
			  LARGE_PUSH(&call->threads, i));
	return NULL;
}

struct tally_error *roll_call_next(struct roll_call *call)
{
	const struct timetable *timetable = call->timetable;
	const struct life *process = &timetable->lives.items[call->process];
	const struct span *parked = timetable->parked.items;
	size_t end = process->first_parked + process->parked_count;
	if (!call->threads.count)
		TRY(begin(call));
	call->sleepers.count = call->interval = 0;
	if (call->next == end)
		return NULL;
	/* The shortest comes first, and the runtime has goroutines that are alone at their place.
	 */
	call->time = parked[call->next].start;
	call->interval = MAX(span_length(&parked[call->next]), 1);
	for (; call->next < end && parked[call->next].start == call->time; call->next++) {
		const struct span *span = &parked[call->next];
		/* The others have ended, or are ready to run. */
		if (meaning_of(timetable, span)->kind != WAIT_UNKNOWN)
			TRY(add_sleeper(
				call, span,
				MAX((double)span_length(span) / (double)call->interval, 1)));
	}
	VEC_EACH(thread, &call->threads) {
		const struct span *wait =
			timetable_next_wait(timetable, (uint32_t)*thread, call->time);
		if (wait && wait->start <= call->time && !wait->queued)
			TRY(add_sleeper(call, wait, 1));
	}
	return NULL;
}

static enum suspicion suspicion_of(const struct meaning *meaning)
{
	if (!wait_is_outside(meaning->kind))
		return meaning->kind <= WAIT_THREAD ? UNCLEAR : FOR_OTHERS;
	return meaning->serves_request ? REQUEST_OUTSIDE
	       : meaning->is_main      ? MAIN_OUTSIDE
				       : OUTSIDE;
}

void roll_call_keep_suspects(struct roll_call *call)
{
	const struct meaning *meanings = call->timetable->meanings;
	enum suspicion most = FOR_OTHERS;
	double mains = 0, others = 0;
	size_t kept = 0;
	VEC_EACH(sleeper, &call->sleepers)
		most = MAX(most, suspicion_of(&meanings[sleeper->bucket]));
	VEC_EACH(sleeper, &call->sleepers) {
		if (suspicion_of(&meanings[sleeper->bucket]) != most)
			continue;
		*(meanings[sleeper->bucket].is_main ? &mains : &others) += sleeper->count;
		call->sleepers.items[kept++] = *sleeper;
	}
	call->sleepers.count = kept;
	double mains_part = !mains ? 0 : !others ? 1 : MAINS_PART;
	VEC_EACH(sleeper, &call->sleepers)
		sleeper->count *= meanings[sleeper->bucket].is_main ? mains_part / mains
								    : (1 - mains_part) / others;
}
