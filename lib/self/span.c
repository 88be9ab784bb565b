#include "lib/self/span.h"

#include <sys/param.h>

#include "count/counters/account.h"

struct reading span_reading(const struct span *span, const struct event *event)
{
	/* Most short spans have all of a rotating counter or none, so only their sum is scaled. */
	bool short_of_time = span->running < span->expected,
	     scaled = short_of_time && span->running && !(span->marks & SPAN_PINNED);
	long double whole =
		scaled ? (long double)span->count * span->expected / span->running : span->count;
	struct account account = {
		.value = MAX(whole - span->overhead, 0),
		.raw = span->count,
		.running = span->running,
		.expected = span->expected,
		.present = span->marks & SPAN_PRESENT,
		.scaled = scaled,
		.lost = short_of_time && !scaled,
		.missed_core = span->marks & SPAN_MISSED_CORE,
		.unconfirmed = span->marks & SPAN_UNCONFIRMED,
		.unreadable = span->marks & SPAN_UNREADABLE,
	};
	struct reading reading = account_reading(&account, event);
	if (reading.status == TALLY_ESTIMATED)
		reading.reason.remedy = "count fewer events, or count them in passes; 'perftally "
					"holders' shows who else has counters";
	account_mark_ticks(event->usage, &reading);
	if (span->marks & SPAN_WITH_COPIES)
		reading_demote(&reading, TALLY_ESTIMATED,
			       (struct reason){
				       "it is an upper bound: the kernel copies the set for each "
				       "new thread, and that may be over 0.5% of it",
				       "count user mode alone, with :u, or use 'perftally stat'" });
	if (span->marks & SPAN_NARROWED)
		reading_demote(&reading, TALLY_PARTIAL,
			       (struct reason){ "only its part in user mode may be counted",
						"sudo sysctl kernel.perf_event_paranoid=1" });
	if (span->marks & SPAN_ELSEWHERE)
		reading_demote(&reading, span->count ? TALLY_PARTIAL : TALLY_NOT_COUNTED,
			       (struct reason){ "it comes from the kernel's accounts of a thread, "
						"which only that thread can read" });
	if (span->marks & SPAN_FORKED)
		reading_demote(&reading, TALLY_NOT_COUNTED,
			       (struct reason){ "it was started or resumed in a forked child, and "
						"counts only the parent's thread",
						"open counters after the fork" });
	return reading;
}
