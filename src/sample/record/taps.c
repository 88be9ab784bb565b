#include "sample/record/taps.h"

#include <errno.h>
#include <sys/param.h>

#include "count/engine/attach.h"
#include "host/perf/perf.h"
#include "host/sched.h"
#include "host/tasks.h"
#include "sample/record/admission.h"
#include "sample/record/pace.h"

enum {
	USUAL_RING = 512 << 10, /* what the kernel lets every user lock for each CPU */
	LARGE_RING = 4 << 20,
	STACK_RING = 16 << 20, /* holds the faster start, even if perftally gets no CPU meanwhile */
	ALL_LARGE_RINGS = 64 << 20,
	LEAST_RING = 128 << 10, /* holds the largest record */
	SPARE_SHARE = 8,	/* a spare ring is so many times smaller */
	NO_ROOM = -1,		/* beside errnos: a ring is over the limit of locked memory */
};

static void close_all(struct taps *taps)
{
	VEC_EACH(ring, &taps->rings) {
		ring_unmap(&ring->ring);
		ring->owner = -1;
	}
	while (taps->all.count)
		host_perf_close(taps->all.items[--taps->all.count].fd);
}

void taps_free(struct taps *taps)
{
	close_all(taps);
	if (taps->request)
		release_descriptor(&taps->bell);
	arena_free(&taps->arena);
}

static int join_ring(struct taps *taps, struct cpu_ring *ring, int fd)
{
	if (ring->owner >= 0)
		return ring_share(fd, ring->owner) ? 0 : errno;
	size_t spare_pages =
		MAX(taps->ring_pages / SPARE_SHARE, LEAST_RING / (size_t)getpagesize());
	if (!ring_map(&ring->ring, fd, ring->is_spare ? spare_pages : taps->ring_pages))
		return errno == EPERM || errno == ENOMEM ? NO_ROOM : errno;
	ring->owner = fd;
	return ring->is_spare || host_bell_add(taps->bell, fd) ? 0 : errno;
}

static size_t ring_size(const struct taps *taps)
{
	return taps->ring_pages * (size_t)getpagesize();
}

/* This and the next three give 0, an errno or NO_ROOM. What failed is the last of the taps. */
static int open_tap(struct taps *taps, struct tap tap, struct cpu_ring *ring, int leader)
{
	const struct target *target = &taps->request->target;
	struct perf_event_attr attr = tap.source ? tap.source->attr : taps->sources->tracker;
	if (tap.kind == TAP_FIRST && attr.freq)
		attr.sample_freq = taps->first_frequency;
	if (!ring->is_spare && taps->sources->stack_size) {
		pace_fit_copy(taps->sources, ring_size(taps), &attr);
		attr.watermark = 1;
		attr.wakeup_watermark = (uint32_t)MIN(ring_size(taps) / 4, INT32_MAX);
	}
	uint64_t frequency = attr.sample_freq;
	bool opens_faster = tap.source && tap.source->opening_frequency > frequency;
	if (opens_faster)
		attr.sample_freq = tap.source->opening_frequency;
	if (tap.source && tap.source->raw_config) {
		attr.type = tap.source->pmu->type;
		attr.config = tap.source->raw_config;
	}
	attr.disabled = tap.leads = leader < 0;
	attr.pinned &= tap.leads;
	attr.exclusive &= tap.leads;
	attr.inherit = tap.tid > 0 && !target->no_inherit;
	attr.enable_on_exec = tap.leads && tap.tid > 0 && target->kind == TARGET_COMMAND &&
			      !(tap.kind == TAP_STEADY && taps->first_frequency);
	tap.fd = -1;
	tap.cpu = ring->cpu;
	if (!VEC_PUSH(&taps->arena, &taps->all, tap))
		return ENOMEM;
	struct tap *kept = VEC_LAST(&taps->all);
	kept->fd = host_perf_open(&attr, (struct site){ tap.tid, ring->cpu }, leader);
	if (kept->fd < 0 || !ring_event_id(kept->fd, &kept->id) ||
	    (opens_faster && !ring_event_set_pace(kept->fd, frequency)) ||
	    (tap.source && tap.source->filter && host_perf_filter(kept->fd, tap.source->filter)))
		return errno;
	return join_ring(taps, ring, kept->fd);
}

static int open_samplers(struct taps *taps, enum tap_kind kind, pid_t tid, struct cpu_ring *ring)
{
	const struct cpus *wanted = taps->request->target.cpus;
	if (ring->is_spare || (wanted && !cpus_has(wanted, ring->cpu)))
		return 0;
	int leader = -1;
	unsigned group = 0;
	VEC_EACH(source, &taps->sources->all) {
		if (!source_runs_on(source, ring->cpu) ||
		    (taps->sources->sieved && source_takes_whole_cpus(source) != (tid < 0)))
			continue;
		bool joins = source->group && source->group == group;
		int number =
			open_tap(taps, (struct tap){ .kind = kind, .tid = tid, .source = source },
				 ring, joins ? leader : -1);
		if (number)
			return number;
		leader = joins ? leader : VEC_LAST(&taps->all)->fd;
		group = source->group;
	}
	return 0;
}

/* With @everywhere, those that are on no thread. */
static int open_waits(struct taps *taps, pid_t tid, bool everywhere, struct cpu_ring *ring)
{
	int number = 0;
	VEC_EACH(source, &taps->sources->of_waits) {
		struct tap tap = { .kind = everywhere ? TAP_WHOLE_CPU : TAP_WAITS,
				   .tid = tid,
				   .source = source };
		if (!number && ring->is_spare == !!(source->role & ROLE_WHOLE) &&
		    everywhere == !!(source->role & ROLE_EVERYWHERE))
			number = open_tap(taps, tap, ring, -1);
	}
	return number;
}

static int open_thread(struct taps *taps, pid_t tid)
{
	VEC_EACH(ring, &taps->rings) {
		struct tap tracker = { .kind = TAP_TRACKER, .tid = tid };
		int number = ring->is_spare ? 0 : open_tap(taps, tracker, ring, -1);
		number = number ?: open_waits(taps, tid, false, ring);
		if (!number && taps->first_frequency)
			number = open_samplers(taps, TAP_FIRST, tid, ring);
		number = number ?: open_samplers(taps, TAP_STEADY, tid, ring);
		if (number)
			return number;
	}
	return 0;
}

static int open_threads(struct taps *taps, const task_vec *threads)
{
	int outcome = ESRCH;
	VEC_EACH(thread, threads) {
		int number = open_thread(taps, thread->tid);
		if (number && number != ESRCH)
			return number;
		outcome = number ? outcome : 0;
	}
	VEC_EACH(ring, &taps->rings) {
		if (!outcome && taps->sources->sieved)
			outcome = open_samplers(taps, TAP_WHOLE_CPU, -1, ring);
		outcome = outcome ?: open_waits(taps, -1, true, ring);
	}
	return outcome;
}

/* @tap has opened alone, so the cause is in the members before it. */
static struct tally_error *explain_group(struct taps *taps, const struct tap *tap)
{
	const struct pmu *own = tap->source->pmu, *other = NULL;
	size_t fitting = 0;
	for (const struct tap *member = tap; !member->leads;) {
		const struct pmu *pmu = (--member)->source->pmu;
		fitting += pmu == own;
		other = pmu && pmu != own ? pmu : other;
	}
	struct reason why = { .remedy = "make smaller groups, or leave out the braces" };
	if (other)
		why.cause =
			arena_printf(&taps->arena, "a group cannot have events of both %s and %s",
				     other->name, own->name);
	else if (fitting)
		why.cause =
			arena_printf(&taps->arena,
				     "its group is too large for the counters: none is left for it "
				     "after %zu event%s",
				     fitting, plural(fitting));
	else
		why.cause = "the kernel does not let it join its group";
	TRY_ALLOC(why.cause);
	return cannot_sample(tap->source->name, why);
}

static struct tally_error *explain(struct taps *taps, int number)
{
	if (number == NO_ROOM)
		return error_advise(
			error_new(
				TALLY_ERROR_LIMIT,
				"cannot lock %zu KiB for each of %zu CPUs: that is over the limit, "
				"which all of this user's recordings share",
				ring_size(taps) >> 10, taps->rings.count),
			"take a lower -m, or raise 'ulimit -l' or kernel.perf_event_mlock_kb");
	if (number == ESRCH)
		return error_new(TALLY_ERROR_INVALID, "what was to be sampled has ended");
	TRY(survey_shortage(number));
	const struct tap *tap = VEC_LAST(&taps->all);
	bool denied = number == EACCES || number == EPERM;
	if (denied && taps->request->target.kind == TARGET_TASKS)
		return error_advise(error_new(TALLY_ERROR_DENIED,
					      "no permission to sample thread %d: it is another "
					      "user's, or has more privileges",
					      tap->tid),
				    "run perftally as that user, or with sudo");
	if (denied) {
		struct reason why;
		TRY(access_explain(&taps->arena, number, tap->tid < 0 ? 0 : -1,
				   tap->tid < 0 ? "sampling whole CPUs" : "such samples", &why));
		return error_advise(error_new(TALLY_ERROR_DENIED, "%s", why.cause), "%s",
				    why.remedy);
	}
	if (number == EINVAL && tap->fd < 0 && !tap->leads && tap->source->pmu)
		return explain_group(taps, tap);
	return error_system(number, "cannot sample %.200s",
			    tap->source ? tap->source->name : "here");
}

static size_t choose_ring_pages(const struct taps *taps)
{
	size_t size = taps->sources->of_waits.count  ? STACK_RING
		      : taps->request->sampling.wall ? LARGE_RING
						     : USUAL_RING;
	VEC_EACH(source, &taps->sources->all)
		if (source->attr.sample_stack_user)
			size = STACK_RING;
		else if (!source->attr.freq || source->attr.branch_sample_type)
			size = MAX(size, LARGE_RING);
	while (size > USUAL_RING && size * taps->rings.count > ALL_LARGE_RINGS)
		size /= 2;
	return size / (size_t)getpagesize();
}

static struct tally_error *open_within_limit(struct taps *taps, const task_vec *threads,
					     struct record_outcome *outcome)
{
	for (;; taps->ring_pages /= 2) {
		close_all(taps);
		pace_fit_frequencies(taps->sources, &taps->request->sampling, ring_size(taps),
				     outcome);
		taps->first_frequency = outcome->first_frequency;
		int number = open_threads(taps, threads);
		if (number != NO_ROOM || taps->request->ring_pages || ring_size(taps) <= LEAST_RING)
			return number ? explain(taps, number) : NULL;
	}
}

static struct tally_error *attach_taps(struct taps *taps, struct record_outcome *outcome)
{
	const struct target *target = &taps->request->target;
	bool certain = false;
	for (int attempt = 0; attempt < ATTACH_ATTEMPTS && !certain; attempt++) {
		AUTO(arena_free) struct arena scratch = { 0 };
		AUTO(tracker_free) struct tracker none = { 0 };
		task_vec threads = { 0 };
		TRY(attach_list_threads(target, &scratch, &threads));
		TRY(open_within_limit(taps, &threads, outcome));
		taps_switch(taps, TAP_TRACKER, true);
		certain = target->no_inherit;
		if (!certain)
			TRY(attach_outwait_newcomers(target, &threads, &none, &certain));
	}
	outcome->partial |= !certain;
	return certain ? NULL
		       : note_warning(outcome, NULL,
				      "threads kept starting while perftally attached, and some of "
				      "those may have no samples");
}

static bool any_runs_on(const struct sources *sources, const struct cpus *cpus)
{
	VEC_EACH(source, &sources->all)
		CPU_EACH(cpu, cpus)
			if (source_runs_on(source, cpu))
				return true;
	return false;
}

struct tally_error *taps_open(struct taps *taps, struct sources *sources,
			      const struct record_request *request, pid_t child,
			      struct record_outcome *outcome)
{
	const struct target *target = &request->target;
	*taps = (struct taps){ .request = request, .sources = sources };
	TRY(host_bell_create(&taps->bell));
	/* Until its exec, a command is a copy of perftally. */
	enum occupant occupant =
		target->kind == TARGET_COMMAND ? OCCUPANT_STRANGER : OCCUPANT_UNTOLD;
	/* Maps are told on the CPU where they are made, and that can be any. */
	CPU_EACH(cpu, machine_online(request->machine))
		TRY_ALLOC(VEC_PUSH(&taps->arena, &taps->rings,
				   (struct cpu_ring){ cpu, -1, .occupant = occupant }));
	if (target->cpus && !any_runs_on(sources, target->cpus))
		return error_new(TALLY_ERROR_INVALID, "none of the events is on the chosen CPUs");
	taps->ring_pages = request->ring_pages ?: choose_ring_pages(taps);
	CPU_EACH(cpu, machine_online(request->machine))
		TRY_ALLOC(!sources->sees_wakings ||
			  VEC_PUSH(&taps->arena, &taps->rings,
				   (struct cpu_ring){ cpu, -1, .is_spare = true }));
	if (target->kind == TARGET_TASKS)
		return attach_taps(taps, outcome);
	struct task only = { .tid = target->kind == TARGET_COMMAND ? child : -1 };
	return open_within_limit(taps, &(task_vec){ &only, 1 }, outcome);
}

void taps_switch(struct taps *taps, enum tap_kind kind, bool on)
{
	uint64_t before = host_now();
	VEC_EACH(tap, &taps->all)
		if ((tap->kind == TAP_WAITS ? TAP_TRACKER : tap->kind) == kind && tap->leads &&
		    tap->fd >= 0)
			tap->unstarted |= host_perf_switch(tap->fd, on) && on;
	taps->switching += host_now() - before;
}

static void read_tap(struct tap *tap)
{
	/* A pinned event that has lost its counter gives nothing. */
	if (tap->fd >= 0 && host_perf_read(tap->fd, &tap->read, sizeof(tap->read)) <= 0)
		tap->read.enabled = 1;
}

/* A new period would not reach the copies that children have inherited. A switch does. */
void taps_slow_down(struct taps *taps)
{
	uint64_t before = host_now();
	/* A CPU's are next to each other, so none goes without for long. */
	VEC_EACH(tap, &taps->all)
		if ((tap->kind == TAP_FIRST || tap->kind == TAP_STEADY) && tap->leads)
			tap->unstarted |= host_perf_switch(tap->fd, tap->kind == TAP_STEADY) &&
					  tap->kind == TAP_STEADY && tap->fd >= 0;
	taps->switching += host_now() - before;
	taps->first_frequency = 0;
	for (size_t i = taps->all.count; i--;) {
		struct tap *tap = &taps->all.items[i];
		if (tap->kind != TAP_FIRST)
			continue;
		read_tap(tap);
		host_perf_close(tap->fd);
		tap->fd = -1;
	}
}

bool taps_have_living(const struct taps *taps)
{
	VEC_EACH(tap, &taps->all)
		if (tap->kind == TAP_TRACKER && !ring_event_has_ended(tap->fd))
			return true;
	return false;
}

uint64_t taps_stop(struct taps *taps)
{
	uint64_t lost = 0;
	taps_switch(taps, taps->first_frequency ? TAP_FIRST : TAP_STEADY, false);
	taps_switch(taps, TAP_WHOLE_CPU, false);
	taps_switch(taps, TAP_TRACKER, false);
	VEC_EACH(tap, &taps->all) {
		read_tap(tap);
		lost += tap->source && tap->source->role & ROLE_WHOLE ? 0 : tap->read.lost;
	}
	return lost;
}
