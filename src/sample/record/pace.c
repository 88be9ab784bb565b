#include "sample/record/pace.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "host/files.h"
#include "host/machine/cpu.h"
#include "sample/record/contents.h"
#include "sample/record/pebs.h"
#include "sample/unwinding/unwinder.h"

#define LIMIT_FILE SYSCTL_FOLDER "/perf_event_max_sample_rate"

enum {
	/* Primes, so as not to keep step with a timer of the program's. */
	USUAL_FREQUENCY = 2999,
	DWARF_FREQUENCY = 997,
	FIRST_FREQUENCY = 19997,
	FIRST_DWARF_FREQUENCY = 4999,
	SLOW_SAMPLE_FREQUENCY = 6007,
	GUEST_DWARF_FREQUENCY = 2503,

	FILLS_A_SECOND = 50,   /* of a ring, at most */
	LEAST_COPY = 24 << 10, /* holds 99% of the stacks of compilers and interpreters */
};

uint64_t pace_limit(struct misread *misread)
{
	int64_t limit;
	return host_read_number(misread, &limit, LIMIT_FILE) ? (uint64_t)limit : FIRST_FREQUENCY;
}

static bool set_limit(uint64_t limit)
{
	AUTO_CLOSE int fd = host_open(AT_FDCWD, LIMIT_FILE, O_WRONLY);
	return fd >= 0 && dprintf(fd, "%" PRIu64, limit) > 0;
}

struct tally_error *pace_restore_limit(const struct sources *sources,
				       struct record_outcome *outcome)
{
	struct misread misread = { 0 };
	uint64_t before = sources->rate_limit, now = before ? pace_limit(&misread) : 0;
	TRY(misread_check(&misread, NULL));
	if (now >= before || set_limit(before))
		return NULL;
	char remedy[80];
	snprintf(remedy, sizeof(remedy), "sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64,
		 before);
	return note_choice(
		outcome, remedy,
		"the kernel found samples slow, and lowered its limit on their rate from %" PRIu64
		" to %" PRIu64 " Hz, for all users",
		before, now);
}

static uint64_t usual_frequency(const struct pace *pace)
{
	return contents_copy_stacks(pace->sampling) ? DWARF_FREQUENCY : USUAL_FREQUENCY;
}

/* A frequency wavers, and is throttled whenever it touches the limit. */
static uint64_t safe_frequency(const struct pace *pace)
{
	return MAX(pace->limit / 2, 1);
}

/*
 * The kernel lowers its limit, in mid-run, until a counter's interrupts take a quarter of the time.
 * Those that copy a stack or read branch records are slow, and so are a guest's, where each
 * register is a trap.
 */
static uint64_t fastest_unasked(const struct pace *pace)
{
	uint64_t safe = safe_frequency(pace);
	if (!pace->on_counters)
		return safe;
	bool in_guest = cpu_is_virtual(NULL);
	if (contents_copy_stacks(pace->sampling))
		return MIN(safe, in_guest ? GUEST_DWARF_FREQUENCY : FIRST_DWARF_FREQUENCY);
	return in_guest || contents_need_branches(pace->sampling) ? MIN(safe, SLOW_SAMPLE_FREQUENCY)
								  : safe;
}

/*
 * Intel's driver guesses the first period of a generic event, as if branches were mispredicted
 * 125 million times a second. From too long a period it takes a large part of a second to come
 * down, and drops events meanwhile; from too short a one it is up within a few samples.
 */
static void shorten_first_period(const struct pace *pace, struct machine *machine,
				 struct source *source)
{
	uint32_t type = source->attr.type, generic = (uint32_t)source->attr.config;
	bool is_guessed =
		type == PERF_TYPE_HW_CACHE ||
		(type == PERF_TYPE_HARDWARE && generic >= PERF_COUNT_HW_CACHE_REFERENCES &&
		 generic <= PERF_COUNT_HW_BRANCH_MISSES);
	if (!is_guessed || cpu_model_read(&machine->misread).vendor != VENDOR_INTEL)
		return;
	/* A raw event starts short. Failing that, the guess is divided by the first frequency. */
	int code = pebs_code_of(machine, source);
	if (code > 0)
		source->raw_config = (uint64_t)code;
	else
		source->opening_frequency = safe_frequency(pace);
}

void pace_set(struct pace *pace, struct machine *machine, const struct event *event,
	      struct source *source)
{
	struct perf_event_attr *attr = &source->attr;
	bool own = event->period || event->frequency,
	     is_rare = event->source == SOURCE_TRACEPOINT || event->source == SOURCE_BREAKPOINT;
	uint64_t period = own ? event->period : pace->sampling->period,
		 frequency = own ? event->frequency : pace->sampling->frequency;
	pace->on_counters |= source->pmu != NULL;
	if (period || (is_rare && !frequency)) {
		/* With the period in each sample, the kernel would sample every software event. */
		attr->sample_period = period ?: 1;
		attr->sample_type |= attr->sample_period == 1 ? PERF_SAMPLE_PERIOD : 0;
		return;
	}
	uint64_t wanted = frequency ?: usual_frequency(pace);
	attr->freq = 1;
	attr->sample_freq = MIN(wanted, frequency ? pace->limit : safe_frequency(pace));
	attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (frequency && pace->sampling->frequency_may_yield)
		attr->sample_freq = MIN(frequency, fastest_unasked(pace));
	else if (attr->sample_freq < wanted && wanted != FREQUENCY_HIGHEST)
		pace->held_to = attr->sample_freq;
	shorten_first_period(pace, machine, source);
}

/* A short command would get next to no samples at the usual rate. */
uint64_t pace_first_frequency(const struct pace *pace, const struct record_request *request,
			      const struct record_outcome *outcome)
{
	const struct sampling *sampling = pace->sampling;
	/* Branches and latencies are added up as they come, so those of the start would prevail. */
	if (sampling->one_rate || sampling->branches || sampling->latencies ||
	    sampling->frequency || request->target.kind != TARGET_COMMAND)
		return 0;
	uint64_t usual = usual_frequency(pace),
		 first = MIN(usual == DWARF_FREQUENCY ? FIRST_DWARF_FREQUENCY : FIRST_FREQUENCY,
			     fastest_unasked(pace));
	VEC_EACH(event, &outcome->events)
		if (event->frequency != usual)
			return 0;
	return first >= 2 * usual ? first : 0;
}

static uint64_t bytes_a_second(const struct sources *sources, size_t ring_size)
{
	return ring_size / sources->written * FILLS_A_SECOND;
}

void pace_fit_copy(const struct sources *sources, size_t ring_size, struct perf_event_attr *attr)
{
	/* With a period, there is no telling how fast they come. */
	uint64_t room = attr->freq ? bytes_a_second(sources, ring_size) / attr->sample_freq : 0;
	if (unwinder_takes(attr))
		attr->sample_stack_user =
			(uint32_t)MIN(attr->sample_stack_user, MAX(room / 8 * 8, LEAST_COPY));
}

void pace_fit_frequencies(struct sources *sources, const struct sampling *sampling,
			  size_t ring_size, struct record_outcome *outcome)
{
	if (outcome->stacks != STACKS_AUTO)
		return;
	uint64_t most = MAX(bytes_a_second(sources, ring_size) / LEAST_COPY | 1, DWARF_FREQUENCY);
	outcome->first_frequency =
		most < 2 * (uint64_t)DWARF_FREQUENCY ? 0 : MIN(outcome->first_frequency, most);
	VEC_EACH(source, &sources->all)
		if (sampling->frequency_may_yield && source->attr.freq &&
		    source->attr.sample_freq > most)
			outcome->events.items[source->asked].frequency = source->attr.sample_freq =
				most;
}
