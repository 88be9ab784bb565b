#include "sample/record/wall_sources.h"

#include <errno.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "host/perf/perf.h"
#include "host/sched.h"
#include "host/tracepoints.h"
#include "sample/record/admission.h"
#include "sample/unwinding/registers.h"

enum {
	GLIMPSE_SIZE = 1024, /* bytes of the stack: a blocking call of libc's, and a few callers */
	WHOLE_SIZE = 32 << 10,
};

static struct source wall_source(const struct sources *sources, const char *name, unsigned role,
				 const struct tracepoint *tracepoint)
{
	struct source source = {
		.name = name,
		.attr = { .type = tracepoint ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
			  .config = tracepoint ? tracepoint->id : PERF_COUNT_SW_CONTEXT_SWITCHES,
			  .sample_period = 1,
			  .sample_type = sources->tracker.sample_type | PERF_SAMPLE_IP |
					 (tracepoint ? PERF_SAMPLE_RAW : 0),
			  .read_format = sources->tracker.read_format,
			  .sample_id_all = 1 },
		.asked = SIZE_MAX,
		.written = SIZE_MAX,
		.role = role,
		.tid_offset = tracepoint ? tracepoint->field_offset : 0,
	};
	if (role & ROLE_EVERYWHERE)
		return source;
	struct perf_event_attr *attr = &source.attr;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = USER_REGISTERS;
	attr->sample_stack_user = role & ROLE_WHOLE ? WHOLE_SIZE : GLIMPSE_SIZE;
	/* The kernel's frames are slow to find. A waker's say little, and a glimpse has the others.
	 */
	attr->exclude_callchain_kernel = !!(role & (ROLE_WAKES | ROLE_WHOLE));
	return source;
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

static struct tally_error *add_tracepoints(struct sources *sources, const struct target *target)
{
	static const char waking[] = "sched:sched_waking", switching[] = "sched:sched_switch";
	struct tracepoint switches, wakings;
	struct misread misread = { 0 };
	if (!tracepoint_describe(&misread, "sched/sched_switch", "common_pid", &switches) ||
	    !tracepoint_describe(&misread, "sched/sched_waking", "pid", &wakings))
		return misread_check(&misread, NULL);
	/* A thread's own events miss the wakings by interrupts and by strangers. */
	struct source everywhere =
		wall_source(sources, waking, ROLE_WAKES | ROLE_EVERYWHERE, &wakings);
	struct perf_event_attr trial = everywhere.attr;
	trial.disabled = 1;
	/* It stays open, since the last close of a tracepoint is slow. */
	int_vec *keepers = &sources->survey.keepers;
	TRY_ALLOC(VEC_PUSH(&sources->survey.arena, keepers, -1));
	*VEC_LAST(keepers) = host_perf_open(&trial, (struct site){ -1, host_current_cpu() }, -1);
	if (*VEC_LAST(keepers) < 0)
		return survey_shortage(errno);
	sources->sees_wakings = true;
	if (target->kind != TARGET_CPUS) {
		TRY(add(sources, everywhere));
		/* Nor do they see a switch to the thread begin. */
		everywhere = wall_source(sources, switching, ROLE_EVERYWHERE, &switches);
		everywhere.filter = "next_pid != 0";
		TRY(add(sources, everywhere));
	}
	TRY(add(sources, wall_source(sources, switching, 0, &switches)));
	TRY(add(sources, wall_source(sources, waking, ROLE_WAKES, &wakings)));
	return add(sources, wall_source(sources, waking, ROLE_WAKES | ROLE_WHOLE, &wakings));
}

/* Root mounts a tracefs of its own, if it may. Nothing helps a kernel that has no tracepoints. */
static const char *remedy_for_access(bool privileged)
{
	if (geteuid())
		return "run perftally with sudo";
	AUTO_CLOSE int tracefs = host_tracefs();
	return !privileged || (tracefs < 0 && errno == EPERM) ? "give the container CAP_SYS_ADMIN"
							      : NULL;
}

struct tally_error *wall_sources_choose(struct sources *sources,
					const struct record_request *request,
					struct record_outcome *outcome)
{
	if (request->target.cpus)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "a thread's time cannot be told from only some CPUs"),
				    "leave out -C or --wall");
	bool privileged = sources->survey.access.level == ACCESS_KERNEL;
	if (privileged) {
		TRY(add_tracepoints(sources, &request->target));
		/* Two events of this kind would get the same copy, and all switches need a glimpse.
		 */
		TRY(add(sources, wall_source(sources, "context-switches",
					     sources->sees_wakings ? ROLE_WHOLE : 0, NULL)));
		sources->stack_size = MAX(sources->stack_size, WHOLE_SIZE);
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
	return note_choice(outcome, remedy_for_access(privileged),
			   "%s; the wait for a CPU after a sleep is estimated, and who ended the "
			   "sleep is not known",
			   privileged
				   ? "the scheduler's tracepoints are not at hand"
				   : "this user may not see stacks at switches, so only sleeps of "
				     "some 20 ms are sure to have theirs");
}
