/* Findings about time off the CPU, and about threads that wait for one of their own kind. */
#include <sys/param.h>

#include "base/text.h"
#include "tools/profile/meanings.h"
#include "tools/profile/rules.h"

enum {
	/* In percent of the run. */
	LEAST_IDLING = 15,
	LEAST_NOISE = 15,
	LEAST_PLACE = 10, /* of waiting, besides the first */
	LEAST_IMBALANCE = 5,

	MOST_PLACES = 3,
	THREADS_SHOWN = 8,
};

#define WAKING_LATENCY 100e3 /* nanoseconds that even an idle CPU may take to run a thread */

static const char any_wait[] = "wait less for timers, disks, the network or other programs, or "
			       "work on something else meanwhile";
static const char other_program[] =
	"ask less of that program or speed it up, or work on something else meanwhile";

static const struct {
	const char *title, *advice;
} wordings[WAIT_KIND_COUNT] = {
	[WAIT_THREAD] = { "Waiting for another thread, or for a timeout" },
	[WAIT_SIGNAL] = { "Waiting for a signal" },
	[WAIT_INPUT] = { "Waiting to read or write" },
	[WAIT_EVENTS] = { "Waiting in poll or select, for input or for a timeout" },
	[WAIT_LOOP] = { "Waiting in an event loop or a scheduler, for input or for a timer",
			"look for timers and requests that are awaited one after another, and "
			"shorten them or have several under way at once" },
	[WAIT_CLIENT] = { "Waiting for a connection",
			  "the server has too little to do, so profile it under load" },
	[WAIT_TIMER] = { "Waiting for a timer",
			 "sleep for less time or less often, or wait for the "
			 "event itself in place of a fixed time" },
	[WAIT_TERMINAL] = { "Waiting for the terminal", "take input from a file, and print less" },
	[WAIT_SOCKET] = { "Waiting on a socket", "make fewer round trips: gather requests, have "
						 "several under way at once, or keep the answers" },
	[WAIT_PIPE] = { "Waiting on a pipe, for another program", other_program },
	[WAIT_DISK] = { "Waiting for a disk", "read and write less, in larger pieces and in order, "
					      "or have several requests under way at once" },
	[WAIT_SYNC] = { "Waiting in fsync, for data to reach the disk",
			"sync once for many writes, as with one transaction for many changes" },
	[WAIT_FILE_LOCK] = { "Waiting for a lock on a file",
			     "have the program that holds it do so for less time" },
	[WAIT_CHILD] = { "Waiting for another program", other_program },
	[WAIT_JOIN] = { "Waiting for another thread" },
	[WAIT_BARRIER] = { "Waiting at a barrier" },
	[WAIT_LOCK] = { "Waiting for a lock" },
	[WAIT_SPIN_LOCK] = { "Waiting for a lock" },
};

/* The heaviest of the stacks at the @blame's line. */
static const struct call_stack *usual_stack(const struct stacks *stacks, const struct blame *blame)
{
	const struct call_stack *usual = NULL;
	VEC_EACH(stack, &stacks->all)
		if (stack->culprit == blame->line && (!usual || stack->weight > usual->weight))
			usual = stack;
	return usual;
}

static bool is_in_engine(const struct call_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		if ((stack->frames[i]->module && stack->frames[i]->module->jit) ||
		    module_is_interpreter(stack->frames[i]->spot.module))
			return true;
	return false;
}

/* Whether goroutines at another place have half as much of the blame. */
static bool has_rival(struct inquiry *inquiry, const struct blame *blame,
		      const struct call_stack *stack)
{
	bool is_go = false;
	for (size_t i = 0; i < stack->depth; i++)
		is_go |=
			function_is_among(stack->frames[i]->spot.function, "runtime.* time.Sleep ");
	struct stack_filter others = { .known = { blame->function } };
	return is_go && inquiry_blame(inquiry, &inquiry->saved->waits.stalls, &others).share >
				blame->share / 2;
}

static bool lacks_wakers(const struct saved_profile *saved)
{
	return !saved->waits.has_wakers &&
	       stacks_share(&saved->asleep.stacks, STACKS_WITH(IN_THREAD));
}

static const char *doubt_of_wait(struct inquiry *inquiry, const struct blame *blame,
				 const struct call_stack *stack, enum wait_kind kind)
{
	if (kind == WAIT_LOOP)
		return "it waits on behalf of code that is on no stack meanwhile";
	if (kind >= WAIT_JOIN)
		return "what the other thread was waiting for is not known";
	if (kind <= WAIT_THREAD && stack->traits & FOR_USER && lacks_wakers(inquiry->saved))
		return "it is not on record which thread ended that sleep, if any did";
	if (stack->traits & FOR_USER)
		return has_rival(inquiry, blame, stack)
			       ? "other goroutines waited too, and it is not "
				 "known which one mattered"
			       : blame->doubt;
	if (kind <= WAIT_THREAD || kind == WAIT_EVENTS || is_in_engine(stack))
		return "none of your code has a name on that stack, as when a runtime waits on its "
		       "behalf";
	return blame->doubt;
}

static void cite_stalls(struct inquiry *inquiry, struct lead *lead)
{
	lead_cite(inquiry, lead, "time in which no thread could run",
		  estimate(inquiry->budget.asleep), "ns");
	lead_cite(inquiry, lead, "time in which any did", estimate(inquiry->saved->waits.working),
		  "ns");
}

/* The calls that wait take CPU time too, as fsync's do. That is a part of the same finding. */
static void take_calls(struct inquiry *inquiry, struct lead *lead)
{
	VEC_EACH(calls, &inquiry->leads) {
		if (!text_equal(calls->kind, "system-calls") ||
		    calls->spot.line != lead->spot.line ||
		    !text_equal(calls->spot.function, lead->spot.function) ||
		    calls->share.value > 3 * lead->share.value)
			continue;
		lead_cite(inquiry, lead, "share of the run in system calls there", calls->share,
			  "%");
		lead->share.value += calls->share.value;
		*calls = inquiry->leads.items[--inquiry->leads.count];
		return;
	}
}

static void add_wait(struct inquiry *inquiry, const struct blame *blame)
{
	const struct stacks *stalls = &inquiry->saved->waits.stalls.stacks;
	const struct call_stack *stack = usual_stack(stalls, blame);
	enum wait_kind kind = wait_kind_of(stack, NULL);
	struct lead lead = {
		"waiting",
		wordings[kind].title ?: "Waiting, not working",
		inquiry_printf(inquiry, "faster code will not help: %s",
			       wordings[kind].advice ?: any_wait),
		share_of_run(inquiry, blame->share * stalls->weight),
		blame->spot,
		.doubt = doubt_of_wait(inquiry, blame, stack, kind),
	};
	lead_cite(inquiry, &lead,
		  blame->callee
			  ? inquiry_printf(inquiry, "asleep in %s there, with nothing running",
					   blame->callee)
			  : "asleep there, with nothing running",
		  estimate(blame->share * stalls->weight), "ns");
	take_calls(inquiry, &lead);
	cite_stalls(inquiry, &lead);
	inquiry_add(inquiry, lead);
}

static void add_placeless_wait(struct inquiry *inquiry, double asleep)
{
	struct lead lead = {
		"waiting",
		"Waiting, not working",
		inquiry_printf(inquiry, "faster code will not help: %s%s", any_wait,
			       sleeps_have_stacks(inquiry->saved)
				       ? ""
				       : ". To see where it waits, profile it as root, or with "
					 "kernel.perf_event_paranoid at 1"),
		share_of_run(inquiry, asleep),
	};
	cite_stalls(inquiry, &lead);
	inquiry_add(inquiry, lead);
}

void find_waiting(struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	const struct saved_samples *stalls = &inquiry->saved->waits.stalls;
	if (budget->asleep < LEAST_WAIT || 100 * budget->asleep < LEAST_IDLING * budget->own)
		return;
	double placeless = budget->asleep;
	VEC_EACH(stack, &stalls->stacks.all)
		placeless -= stack->culprit ? stack->weight : 0;
	if (100 * placeless >= LEAST_PLACE * budget->own)
		add_placeless_wait(inquiry, placeless);
	struct stack_filter others = { 0 };
	for (size_t i = 0; i < MOST_PLACES; i++) {
		struct blame blame = inquiry_blame(inquiry, stalls, &others);
		if (!blame.function ||
		    (i && 100 * blame.share * stalls->stacks.weight < LEAST_PLACE * budget->own))
			return;
		add_wait(inquiry, &blame);
		others.known[i] = blame.function;
	}
}

static bool machine_was_busy(const struct budget *budget)
{
	return budget->queued >= MAX(LEAST_WAIT, budget->sleeps * WAKING_LATENCY) &&
	       100 * budget->queued >= LEAST_IDLING * (budget->own + budget->queued);
}

static void cite_shares(struct inquiry *inquiry, struct lead *lead)
{
	static const char ranks[THREADS_SHOWN][8] = { "",     "2nd ", "3rd ", "4th ",
						      "5th ", "6th ", "7th ", "8th " };
	const struct saved_waits *waits = &inquiry->saved->waits;
	size_t count = waits->team.count;
	double all = 0;
	VEC_EACH(work, &waits->team)
		all += *work;
	for (size_t i = 0; i < count; i++) {
		if (i >= THREADS_SHOWN - 1 && i < count - 1)
			continue;
		lead_cite(
			inquiry, lead,
			i < count - 1
				? inquiry_printf(inquiry, "work of the %sbusiest thread", ranks[i])
				: inquiry_printf(inquiry, "work of the least busy of the %zu",
						 count),
			estimate(100 * waits->team.items[i] / all), "%");
	}
}

/* The first thread is the one whose time is the run's. The others also spin through serial parts.
 */
static void find_barriers(struct inquiry *inquiry)
{
	const struct saved_samples *time = &inquiry->saved->time;
	struct stack_filter spinning = { CAUSED_BY(CAUSE_BARRIERS), .without = IN_THREAD };
	double share = stacks_share(&time->stacks, &spinning);
	if (!inquiry_has_samples(inquiry, share))
		return;
	struct lead lead = {
		"imbalance",
		"Threads spin in OpenMP's runtime, though none has most of the work",
		"make parallel regions fewer and longer, share uneven turns out with "
		"schedule(dynamic), keep critical sections short, and give each thread a CPU",
		estimate(100 * inquiry->budget.working * share /
			 stacks_share(&time->stacks,
				      &(struct stack_filter){ .without = IN_THREAD })),
		inquiry_blame(inquiry, time, &spinning).spot,
		.doubt = "they may wait for a different thread each time, or for one that has no "
			 "CPU",
		.about_machine = machine_was_busy(&inquiry->budget),
	};
	lead_cite(inquiry, &lead, "samples in the runtime",
		  sampled_share(time, stacks_share(&time->stacks, STACKS_OF(CAUSE_BARRIERS))), "%");
	if (lead.share.value >= LEAST_IDLING)
		inquiry_add(inquiry, lead);
}

void find_imbalance(struct inquiry *inquiry)
{
	const struct saved_waits *waits = &inquiry->saved->waits;
	double most = waits->team.count ? waits->team.items[0] : 0;
	struct blame blame = inquiry_blame(inquiry, &waits->busiest, STACKS_WITH(0));
	struct lead lead = {
		"imbalance",
		"Imbalance: one thread works while the others wait for it",
		"share the work out evenly: cut it into more pieces than there are threads, and "
		"have "
		"each take the next when it is free, as OpenMP's schedule(dynamic) does",
		share_of_run(inquiry, most - waits->even_work),
		blame.spot,
		.doubt = blame.doubt ?: inquiry_sample_doubt(inquiry),
	};
	/* How an engine's compilers and collectors share their work is not up to the user. */
	if (lead.share.value < LEAST_IMBALANCE || most < LEAST_WAIT ||
	    frame_is_engine(blame.line)) {
		find_barriers(inquiry);
		return;
	}
	cite_shares(inquiry, &lead);
	lead_cite(inquiry, &lead, "time that even shares would save",
		  estimate(most - waits->even_work), "ns");
	lead_cite(inquiry, &lead, "time that threads spent at barriers, or done early",
		  estimate(waits->team_idle), "ns");
	/* Spinning makes the work's own share of the samples look smaller than it is. */
	double spinning = stacks_share(&inquiry->saved->time.stacks, STACKS_OF(CAUSE_BARRIERS)),
	       hot = take_over(inquiry, &waits->busiest);
	lead.share.value = MAX(lead.share.value, spinning < 1 ? hot / (1 - spinning) : 0);
	inquiry_add(inquiry, lead);
}

/* Without the times of waits, all that is known is that it was not on a CPU. */
static void describe_absence(struct inquiry *inquiry, struct lead *lead)
{
	lead->kind = "off-cpu";
	lead->title = "Time off the CPU: asleep, or waiting for one on a busy machine";
	lead->advice = "a new profile with the step 'samples' tells which, and where";
	lead->doubt = "this profile does not have the times of waits";
	lead->share = estimate(100 * inquiry->budget.absent / inquiry->budget.wall);
	lead_cite_count(inquiry, lead, "wall time", "wall-time");
	lead_cite_count(inquiry, lead, "CPU time", "task-clock");
	VEC_EACH(other, &inquiry->leads)
		if (inquiry->budget.absent > inquiry->budget.cpu && inquiry->saved->time.samples &&
		    !other->doubt)
			other->doubt =
				"its share is of the CPU time, and most of the run was not that";
}

void find_noise(struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	struct reading wall = figure_named(&inquiry->saved->counts, "wall-time");
	double spread = wall.has_interval && inquiry->saved->runs >= 3 && budget->wall > SHORT_RUN
				? 100 * (wall.high - budget->wall) / budget->wall
				: 0;
	struct lead lead = {
		"noisy-machine",
		"The runs differ much in length",
		"measure on a quiet machine; 'perftally doctor' names sources of noise, and "
		"'perftally bench' compares in spite of them",
		estimate(spread),
		.about_machine = true,
	};
	if (machine_was_busy(budget)) {
		lead.kind = "busy-machine";
		lead.title = "The machine was busy: the command had to wait for a CPU";
		lead.share = estimate(100 * budget->queued / (budget->own + budget->queued));
		lead_cite(inquiry, &lead, "time lost in waiting for one", estimate(budget->queued),
			  "ns");
		lead_cite(inquiry, &lead, "the rest of that run", estimate(budget->own), "ns");
	} else if (budget->absent >= LEAST_WAIT &&
		   100 * budget->absent >= LEAST_IDLING * budget->wall) {
		describe_absence(inquiry, &lead);
	} else if (spread >= LEAST_NOISE) {
		lead_cite_count(inquiry, &lead, "wall time", "wall-time");
	}
	if (lead.evidence.count)
		lead_cite(inquiry, &lead, "context switches on the whole machine",
			  figure_named(&inquiry->saved->system, "context-switches"), "");
	inquiry_add(inquiry, lead);
}
