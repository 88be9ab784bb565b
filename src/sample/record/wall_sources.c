#include "sample/record/wall_sources.h"

#include <errno.h>
#include <sys/param.h>
#include <time.h>

#include "binary/symbols/registers.h"
#include "host/perf/perf.h"
#include "host/tracepoints.h"
#include "sample/record/admission.h"

enum {
	GLIMPSE_SIZE = 512, /* bytes of the stack: a blocking call of libc's, and a few callers */
};

static struct source wall_source(const struct sources *sources, const char *name, unsigned role,
				 uint32_t type, uint64_t config)
{
	return (struct source){
		.name = name,
		.attr = { .type = type,
			  .config = config,
			  .sample_period = 1,
			  .sample_type = sources->tracker.sample_type | PERF_SAMPLE_IP |
					 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
					 PERF_SAMPLE_STACK_USER |
					 (type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0),
			  .sample_regs_user = USER_REGISTERS,
			  .sample_stack_user = GLIMPSE_SIZE,
			  .read_format = sources->tracker.read_format,
			  .sample_id_all = 1,
			  .exclude_callchain_kernel = role & ROLE_WAKES ? 1 : 0 },
		.asked = SIZE_MAX,
		.written = SIZE_MAX,
		.role = role,
	};
}

static struct tally_error *add(struct sources *sources, struct source source)
{
	/* The kernel prepares one sample for all the events of a kind, whatever each asks for. */
	VEC_EACH(other, &sources->all)
		if (other->attr.type == source.attr.type &&
		    other->attr.config == source.attr.config)
			return cannot_sample(
				other->name,
				(struct reason){ "--wall takes its stacks from that event",
						 "leave out one of the two" });
	TRY_ALLOC(VEC_PUSH(&sources->events.arena, &sources->of_waits, source));
	return NULL;
}

static struct tally_error *add_tracepoints(struct sources *sources, uint32_t stack_size)
{
	struct tracepoint switches, wakings;
	struct misread misread = { 0 };
	if (!tracepoint_describe(&misread, "sched/sched_switch", "common_pid", &switches) ||
	    !tracepoint_describe(&misread, "sched/sched_waking", "pid", &wakings))
		return misread_check(&misread, NULL);
	struct source leaving = wall_source(sources, "sched:sched_switch", ROLE_GLIMPSES,
					    PERF_TYPE_TRACEPOINT, switches.id),
		      waking =
			      wall_source(sources, "sched:sched_waking", ROLE_WAKES | ROLE_GLIMPSES,
					  PERF_TYPE_TRACEPOINT, wakings.id);
	leaving.tid_offset = switches.field_offset;
	waking.tid_offset = wakings.field_offset;
	/* Its event stays open, since the last close of a tracepoint is slow. */
	struct perf_event_attr trial = waking.attr;
	trial.disabled = 1;
	TRY_ALLOC(VEC_PUSH(&sources->survey.arena, &sources->survey.keepers, -1));
	if ((*VEC_LAST(&sources->survey.keepers) = host_perf_open(&trial, SITE_SELF, -1)) < 0)
		return survey_shortage(errno);
	TRY(add(sources, leaving));
	TRY(add(sources, waking));
	waking.role = ROLE_WAKES;
	waking.attr.sample_stack_user = stack_size;
	return add(sources, waking);
}

struct tally_error *wall_sources_choose(struct sources *sources,
					const struct record_request *request, uint32_t stack_size,
					struct record_outcome *outcome)
{
	if (request->target.cpus)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "a thread's time cannot be told from only some CPUs"),
				    "leave out -C or --wall");
	bool privileged = sources->survey.access.level == ACCESS_KERNEL;
	if (privileged) {
		TRY(add_tracepoints(sources, stack_size));
		struct source whole =
			wall_source(sources, "context-switches", 0, PERF_TYPE_SOFTWARE,
				    PERF_COUNT_SW_CONTEXT_SWITCHES);
		sources->sees_wakings = sources->of_waits.count;
		whole.attr.sample_stack_user = stack_size;
		whole.attr.exclude_callchain_kernel = sources->sees_wakings;
		TRY(add(sources, whole));
		sources->stack_size = MAX(sources->stack_size, stack_size);
		sources->in_kernel = true;
	}
	/* Records and looks at procfs go by one clock, which all the events of a ring must have. */
	struct perf_event_attr *tracker = &sources->tracker;
	tracker->context_switch = tracker->use_clockid = 1;
	tracker->clockid = CLOCK_MONOTONIC;
	VEC_EACH(source, &sources->all) {
		source->attr.use_clockid = 1;
		source->attr.clockid = CLOCK_MONOTONIC;
	}
	VEC_EACH(source, &sources->of_waits) {
		source->attr.use_clockid = 1;
		source->attr.clockid = CLOCK_MONOTONIC;
	}
	if (sources->sees_wakings)
		return NULL;
	return note_choice(outcome, "run perftally with sudo",
			   "%s; the wait for a CPU after a sleep is estimated, and who ended the "
			   "sleep is not known",
			   privileged
				   ? "the scheduler's tracepoints are not at hand"
				   : "this user may not see stacks at switches, so only sleeps of "
				     "some 20 ms are sure to have theirs");
}
