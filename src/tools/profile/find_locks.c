/*
 * Findings about locks. Those that wait for one are its victims, so the place is the code that
 * holds it, and what is at stake is the time for which it does so.
 */
#include <limits.h>
#include <sys/param.h>

#include "base/text.h"
#include "tools/profile/meanings.h"
#include "tools/profile/rules.h"

enum {
	LEAST_SLEEPS = 20, /* a run */
	/* In a second of CPU time. */
	SLEEPS_IF_SERIAL = 50,
	SLEEPS_IF_PARALLEL = 1000,
	LEAST_SPINNING = 20, /* percent of a function's samples */
	LEAST_LOCKING = 10,  /* percent of the run */
	WAITERS_SHOWN = 3,
};

#define SERIAL_CPUS 1.25
#define LEAST_INSIDE                                                                               \
	0.2 /* of the holders' time, for a line between lock and unlock to be the place */
#define SEVERAL_HOLDERS 1.3 /* the mean number of threads that might each be the one */
#define FIGHTING_FOR_LOCKS STACKS_WITH(CAUSED_BY(CAUSE_LOCKS) | FIGHTING)

/* The stacks that are in a lock's functions. */
struct lock_stacks {
	struct saved_samples asleep, waking, running;
};

static struct saved_samples at_locks(struct inquiry *inquiry, const struct saved_samples *all)
{
	struct saved_samples some = { .stacks.frame_count = all->stacks.frame_count };
	uint16_t *known;
	if (!ARENA_NEW(inquiry->arena, known, all->stacks.frame_count + 1)) {
		inquiry->out_of_memory = true;
		return some;
	}
	VEC_EACH(stack, &all->stacks.all) {
		if (wait_kind_of(stack, known) < WAIT_LOCK)
			continue;
		inquiry->out_of_memory |= !VEC_PUSH(inquiry->arena, &some.stacks.all, *stack);
		some.stacks.weight += stack->weight;
	}
	return some;
}

static void cite_waiters(struct inquiry *inquiry, struct lead *lead,
			 const struct saved_samples *waiters)
{
	struct stack_filter others = { 0 };
	for (size_t i = 0; i < WAITERS_SHOWN; i++) {
		struct blame blame = inquiry_blame(inquiry, waiters, &others);
		if (!(others.known[i] = blame.function) || (i && blame.share < 0.05))
			return;
		lead_cite(inquiry, lead,
			  inquiry_printf(inquiry, "threads' sleep for it in %s",
					 inquiry_place(inquiry, &blame.spot)),
			  estimate(blame.share * waiters->stacks.weight), "ns");
	}
}

static void list_lockers(struct inquiry *inquiry, const struct saved_samples *samples,
			 string_vec *lockers)
{
	VEC_EACH(stack, &samples->stacks.all)
		if (stack->owner && stack->weight >= samples->stacks.weight / 100 &&
		    !texts_have(lockers, stack->owner->spot.function))
			inquiry->out_of_memory |=
				!VEC_PUSH(inquiry->arena, lockers, stack->owner->spot.function);
}

/* Lays the stack at the function that took the lock, if that is on it. */
static bool lift_to_locker(struct call_stack *stack, const string_vec *lockers)
{
	for (size_t i = stack->depth; stack->owner && i--;) {
		const struct stack_frame *frame = stack->frames[i];
		if (frame->own != stack->owner->own || !texts_have(lockers, frame->spot.function))
			continue;
		stack->owner = stack->culprit = frame;
		stack->callee = i + 1 < stack->depth && stack->frames[i + 1]->role < ROLE_KERNEL
					? stack->frames[i + 1]
					: NULL;
		return true;
	}
	return false;
}

/* The holders' stacks, lifted: @all of them, or those that have a function that takes locks. */
static struct saved_samples lifted_holders(struct inquiry *inquiry, const struct lock_stacks *locks,
					   bool all)
{
	const struct stacks *holders = &inquiry->saved->waits.holders.stacks;
	struct saved_samples lifted = { .stacks.frame_count = holders->frame_count };
	string_vec lockers = { 0 };
	list_lockers(inquiry, &locks->asleep, &lockers);
	list_lockers(inquiry, &locks->waking, &lockers);
	list_lockers(inquiry, &locks->running, &lockers);
	VEC_EACH(holder, &holders->all) {
		struct call_stack stack = *holder;
		if (!lift_to_locker(&stack, &lockers) && !all)
			continue;
		inquiry->out_of_memory |= !VEC_PUSH(inquiry->arena, &lifted.stacks.all, stack);
		lifted.stacks.weight += stack.weight;
	}
	return lifted;
}

static bool is_pythons_own(const struct stacks *waiters)
{
	double weight = 0;
	VEC_EACH(stack, &waiters->all)
		for (size_t i = 0; i < stack->depth; i++)
			weight += text_after(stack->frames[i]->spot.function, "take_gil")
					  ? stack->weight
					  : 0;
	return weight > waiters->weight / 2;
}

static bool is_of_one_thread(const struct stacks *stacks)
{
	const struct call_stack *heaviest = stacks->all.items;
	double weight = 0;
	VEC_EACH(stack, &stacks->all)
		heaviest = stack->weight > heaviest->weight ? stack : heaviest;
	VEC_EACH(stack, &stacks->all)
		weight += stack->tid == heaviest->tid ? stack->weight : 0;
	return weight > 0.9 * stacks->weight;
}

/*
 * Sums do not tell the holder's work under the lock from its other work. The lines from where the
 * lock is taken to where it is released do.
 */
static struct blame blame_section(struct inquiry *inquiry, const struct lock_stacks *locks,
				  const struct saved_samples *holders)
{
	struct blame locker = inquiry_blame(inquiry, &locks->asleep, STACKS_WITH(0)),
		     unlocker = inquiry_blame(inquiry, &locks->waking, STACKS_WITH(0));
	struct saved_samples inside = { .stacks = { .weight = holders->stacks.weight,
						    .frame_count = holders->stacks.frame_count } };
	const char *function = unlocker.spot.function ?: locker.spot.function;
	unsigned last = unlocker.spot.line ?: UINT_MAX;
	VEC_EACH(stack, &holders->stacks.all) {
		const struct spot *spot = stack->culprit ? &stack->culprit->spot : NULL;
		if (spot && text_equal(spot->function, function) &&
		    text_equal(locker.spot.function, function) && spot->line >= locker.spot.line &&
		    spot->line <= last)
			inquiry->out_of_memory |=
				!VEC_PUSH(inquiry->arena, &inside.stacks.all, *stack);
	}
	struct blame blame = inquiry_blame(inquiry, &inside, STACKS_WITH(0));
	if (blame.share > LEAST_INSIDE)
		return blame;
	blame = unlocker.spot.line || !locker.function ? unlocker : locker;
	return (struct blame){ blame.spot, blame.function, .doubt = blame.doubt };
}

static bool see_holder(struct inquiry *inquiry, struct lead *lead, const struct lock_stacks *locks)
{
	const struct saved_waits *waits = &inquiry->saved->waits;
	double held = waits->holders.stacks.weight;
	bool is_guessed = waits->held_by_wakers<held / 2, is_summed = waits->held_in_sums> held / 2;
	struct saved_samples lifted = lifted_holders(inquiry, locks, !is_guessed);
	bool takes_locks = lifted.stacks.weight > MIN(held, waits->contended) / 2;
	if (is_guessed && !takes_locks)
		lifted = lifted_holders(inquiry, locks, true);
	bool are_too_many = lifted.stacks.weight > SEVERAL_HOLDERS * waits->contended,
	     is_pythons = is_pythons_own(&locks->asleep.stacks);
	held = is_guessed ? MIN(lifted.stacks.weight, waits->contended) : held;
	/* Any thread that wakes, as a heartbeat does, has to wait for Python's. */
	if (held < LEAST_WAIT || share_of_run(inquiry, held).value < LEAST_LOCKING ||
	    (is_pythons && is_of_one_thread(&lifted.stacks)))
		return false;
	struct blame blame = inquiry_blame(inquiry, &lifted, STACKS_WITH(0)),
		     section = is_summed ? blame_section(inquiry, locks, &lifted)
					 : (struct blame){ 0 };
	if (section.function)
		blame = section;
	else if (is_summed)
		blame.doubt = "the waits were too short to tell what ran under the lock";
	else if (is_guessed && (!takes_locks || are_too_many))
		blame.doubt =
			"this code ran while the others waited, but need not have held the lock";
	lead->title = "Lock contention: one thread holds a lock while others wait for it";
	if (is_pythons)
		lead->advice = "only one thread at a time runs Python code: use processes, as with "
			       "concurrent.futures.ProcessPoolExecutor";
	lead->spot = blame.spot;
	lead->doubt = blame.doubt;
	lead_cite(inquiry, lead, "time that it was held while another waited", estimate(held),
		  "ns");
	if (blame.callee)
		lead_cite(inquiry, lead, inquiry_printf(inquiry, "of that, in %s", blame.callee),
			  estimate(blame.callee_share * held), "ns");
	double own = (double)(lead->share.value + share_of_run(inquiry, held).value),
	       explained = take_over(inquiry, lifted.stacks.weight < waits->holders.stacks.weight
						      ? &lifted
						      : &waits->holders);
	lead->share = estimate(MAX(own, explained));
	return true;
}

static bool sleeps_too_often(const struct budget *budget)
{
	bool serial = budget->cpu < SERIAL_CPUS * (budget->own ?: budget->wall);
	return budget->sleeps >= LEAST_SLEEPS &&
	       budget->sleeps >=
		       budget->cpu / 1e9 * (serial ? SLEEPS_IF_SERIAL : SLEEPS_IF_PARALLEL);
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

/* Where sleeps have no stacks: the threads sleep often, and take locks and little else. */
static bool infer_sleepers(struct inquiry *inquiry, struct lead *lead)
{
	const struct budget *budget = &inquiry->budget;
	const struct saved_profile *saved = inquiry->saved;
	const struct annotated *favourite = threads_favourite(saved);
	if (sleeps_have_stacks(saved) || !sleeps_too_often(budget) ||
	    budget->seen[CAUSE_CALLS] > 2 * budget->seen[CAUSE_LOCKS] + 0.02)
		return false;
	struct blame blame = inquiry_blame(inquiry, &saved->time, FIGHTING_FOR_LOCKS);
	struct blame switched = inquiry_blame(inquiry, &saved->switches, STACKS_OF(CAUSE_LOCKS));
	if (switched.share > 0.5)
		lead->spot = switched.spot;
	else if (blame.share * saved->time.samples >= 2)
		lead->spot = blame.spot;
	else if (favourite && favourite->takes_locks)
		lead->spot = favourite->spot;
	else
		return false;
	lead->doubt =
		"it is not on record who held the lock, or for how long the others slept for it";
	lead_cite_count(inquiry, lead, "sleeps a run", "voluntary-switches");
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

/* Locks that cost CPU time, and are held too briefly for that to show. */
static void describe_lock_work(struct inquiry *inquiry, struct lead *lead, double share,
			       const struct lock_stacks *locks)
{
	const struct saved_samples *time = &inquiry->saved->time;
	struct blame blame = inquiry_blame(inquiry, time, STACKS_OF(CAUSE_LOCKS));
	lead->spot = blame.spot;
	lead->doubt = blame.doubt ?: inquiry_sample_doubt(inquiry);
	if (stacks_share(&time->stacks, FIGHTING_FOR_LOCKS) > share / 3 ||
	    share_of_run(inquiry, locks->asleep.stacks.weight).value >= LEAST_LOCKING) {
		lead->title = "Lock contention: threads spin, or call the kernel for a lock";
		lead->share = estimate((double)lead->share.value + lead_absorb(inquiry, lead));
		return;
	}
	lead->kind = "locking";
	lead->title = "Taking and releasing locks, with little sign of waiting for them";
	lead->advice = "take the lock once for many operations, or keep the data to one thread";
}

void find_locking(struct inquiry *inquiry)
{
	const struct saved_profile *saved = inquiry->saved;
	double share = stacks_share(&saved->time.stacks, STACKS_OF(CAUSE_LOCKS));
	struct lock_stacks locks = {
		at_locks(inquiry, saved->parked.stacks.weight ? &saved->parked : &saved->asleep),
		at_locks(inquiry, &saved->waking), at_locks(inquiry, &saved->time)
	};
	struct lead lead = {
		"lock-contention",
		"Lock contention: threads sleep, and take turns",
		"hold the lock for less time and take it less often: work and wait outside it, "
		"gather results in each thread, or split the data among several locks",
		inquiry_stake(inquiry, share, inquiry->budget.inferred[CAUSE_LOCKS]),
	};
	if (see_holder(inquiry, &lead, &locks)) {
		cite_waiters(inquiry, &lead, &locks.asleep);
	} else if (infer_sleepers(inquiry, &lead) || see_spinners(inquiry, &lead)) {
		lead_cite(inquiry, &lead, "CPUs in use", figure_named(&saved->metrics, "cpus-used"),
			  "");
		lead.share = estimate((double)lead.share.value + lead_absorb(inquiry, &lead));
	} else if (lead.share.value >= LEAST_LOCKING && inquiry_has_samples(inquiry, share)) {
		describe_lock_work(inquiry, &lead, share, &locks);
		cite_waiters(inquiry, &lead, &locks.asleep);
	} else {
		return;
	}
	if (share)
		lead_cite(inquiry, &lead, "samples in lock functions",
			  sampled_share(&saved->time, share), "%");
	inquiry_add(inquiry, lead);
}
