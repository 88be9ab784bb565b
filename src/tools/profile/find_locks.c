/*
 * Findings about locks. A thread that sleeps on one leaves no samples of time, so contention shows
 * in the switches, and what is at stake is the time of the function in which threads take turns.
 */
#include <sys/param.h>

#include "base/text.h"
#include "tools/profile/rules.h"

enum {
	LEAST_SLEEPS = 20, /* a run */
	/* In a second of CPU time. */
	SLEEPS_IF_SERIAL = 50,
	SLEEPS_IF_PARALLEL = 1000,
	LEAST_SPINNING = 20, /* percent of a function's samples */
	LEAST_LOCKING = 10,  /* percent of the run */
};

#define SERIAL_CPUS 1.25
#define SLEEPING_ON_LOCKS STACKS_WITH(CAUSED_BY(CAUSE_LOCKS) | ASLEEP)
#define FIGHTING_FOR_LOCKS STACKS_WITH(CAUSED_BY(CAUSE_LOCKS) | FIGHTING)

static const char advice[] =
	"hold the lock for less time and take it less often: gather work in "
	"each thread, split the data among several locks, or use fewer threads";

static bool sleeps_too_often(const struct budget *budget, double sleeps)
{
	bool serial = budget->cpu < SERIAL_CPUS * (budget->wall - budget->queued);
	return sleeps >= LEAST_SLEEPS &&
	       sleeps >= budget->cpu / 1e9 * (serial ? SLEEPS_IF_SERIAL : SLEEPS_IF_PARALLEL);
}

/* The function that has most of the samples, if threads run it and its code is at hand. */
static const struct annotated *threads_favourite(const struct saved_profile *saved)
{
	VEC_EACH(function, &saved->annotated)
		if (stacks_share(&saved->time.stacks,
				 &(struct stack_filter){ IN_THREAD,
							 .owner = function->spot.function }) > 0.5)
			return function;
	return NULL;
}

/* Whether samples of the switches show contention. */
static bool see_sleepers(struct inquiry *inquiry, struct lead *lead)
{
	const struct saved_samples *switches = &inquiry->saved->switches;
	double on_locks = stacks_share(&switches->stacks, SLEEPING_ON_LOCKS),
	       share = on_locks ? on_locks / stacks_share(&switches->stacks, STACKS_WITH(ASLEEP))
				: 0;
	if (!sleeps_too_often(&inquiry->budget, share * inquiry->budget.sleeps))
		return false;
	lead->spot = inquiry_blame(inquiry, switches, SLEEPING_ON_LOCKS).spot;
	lead_cite(inquiry, lead, "context switches that wait for a lock",
		  sampled_share(switches, on_locks), "%");
	inquiry->sleep_explained = share;
	return true;
}

/* Without those: the threads sleep often, and where they work they take locks and little else. */
static bool infer_sleepers(struct inquiry *inquiry, struct lead *lead)
{
	const struct budget *budget = &inquiry->budget;
	const struct saved_profile *saved = inquiry->saved;
	const struct annotated *favourite = threads_favourite(saved);
	if (saved->switches.stacks.weight || !sleeps_too_often(budget, budget->sleeps) ||
	    budget->seen[CAUSE_CALLS] > 2 * budget->seen[CAUSE_LOCKS] + 0.02)
		return false;
	struct blame blame = inquiry_blame(inquiry, &saved->time, FIGHTING_FOR_LOCKS);
	if (blame.share * saved->time.samples >= 2)
		lead->spot = blame.spot;
	else if (favourite && favourite->takes_locks)
		lead->spot = favourite->spot;
	else
		return false;
	lead->doubt = "the switches were not sampled, so the threads may sleep for another reason";
	inquiry->sleep_explained = 1;
	return true;
}

static bool see_spinners(struct inquiry *inquiry, struct lead *lead)
{
	const struct annotated *favourite = threads_favourite(inquiry->saved);
	if (!favourite || favourite->spinning < LEAST_SPINNING)
		return false;
	lead->title = "Lock contention: threads spin";
	lead->spot = favourite->spot;
	lead_cite(inquiry, lead, "its samples at instructions for spin loops",
		  estimate(favourite->spinning), "%");
	return true;
}

/* Locks that cost CPU time, whether or not anyone sleeps on them. */
static void describe_lock_work(struct inquiry *inquiry, struct lead *lead, double share)
{
	const struct saved_samples *time = &inquiry->saved->time;
	double fighting = stacks_share(&time->stacks, FIGHTING_FOR_LOCKS);
	lead->spot = inquiry_blame(inquiry, time, STACKS_OF(CAUSE_LOCKS)).spot;
	if (fighting > share / 3) {
		lead->title = "Lock contention: threads spin, or call the kernel for a lock";
		return;
	}
	lead->kind = "locking";
	lead->title = "Taking and releasing locks, with little sign of waiting for them";
	lead->advice = "take the lock once for many operations, or keep the data to one thread";
}

void find_locking(struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	const struct saved_samples *time = &inquiry->saved->time;
	double share = stacks_share(&time->stacks, STACKS_OF(CAUSE_LOCKS));
	struct lead lead = { "lock-contention", "Lock contention: threads sleep, and take turns",
			     advice, inquiry_stake(inquiry, share, budget->inferred[CAUSE_LOCKS]) };
	if (see_sleepers(inquiry, &lead) || infer_sleepers(inquiry, &lead) ||
	    see_spinners(inquiry, &lead)) {
		double asleep = budget->own ? 100 * budget->asleep / budget->own : 0;
		lead_cite_count(inquiry, &lead, "sleeps a run", "voluntary-switches");
		lead_cite(inquiry, &lead, "CPUs in use",
			  figure_named(&inquiry->saved->metrics, "cpus-used"), "");
		lead.share = estimate((double)lead.share.value + asleep * inquiry->sleep_explained +
				      lead_absorb(inquiry, &lead));
	} else if (lead.share.value >= LEAST_LOCKING && inquiry_has_samples(inquiry, share)) {
		describe_lock_work(inquiry, &lead, share);
		lead.doubt = inquiry_sample_doubt(inquiry);
		if (text_equal(lead.kind, "lock-contention"))
			lead.share =
				estimate((double)lead.share.value + lead_absorb(inquiry, &lead));
	} else {
		return;
	}
	if (share)
		lead_cite(inquiry, &lead, "samples in lock functions", sampled_share(time, share),
			  "%");
	inquiry_add(inquiry, lead);
}
