/* Findings about the program's own instructions: what stalls them, and work without a hot spot. */
#include <sys/param.h>

#include "base/text.h"
#include "tools/profile/rules.h"

enum {
	LEAST_STALL = 10, /* percent of the run */
	LEAST_FLAT = 50,  /* the same */
	MISPREDICT_CYCLES = 15,
	SLOW_LOAD_CYCLES = 50, /* more than a hit in the second cache takes */
};

static const char fewer_misses[] =
	"make the data smaller or closer together, walk it in order, or prefetch it";

const char *advice_for_others_code(const struct stack_frame *frame)
{
	/* Whoever has a program's source lines may well be working on it. */
	if (frame->spot.line)
		return NULL;
	if (module_is_interpreter(frame->spot.module))
		return strstr(frame->spot.module, "python")
			       ? "this is the interpreter's own code; python3 -m cProfile shows "
				 "which of your functions keep it busy"
			       : "this is the interpreter's own code; a profiler for its language "
				 "shows which of your lines keep it busy";
	return frame->own || frame->role != ROLE_PROGRAM
		       ? NULL
		       : "this is an installed program's code, so ask less of it: a smaller input, "
			 "a cheaper query or setting; the flame graph shows what leads here";
}

const char *loop_advice(const char *limit)
{
	static const struct {
		char limit[12], advice[168];
	} all[] = {
		{ "loads",
		  "each turn waits for a load whose address comes from the turn before: make "
		  "the data smaller or closer together, or follow several chains at once" },
		{ "chain", "each turn waits for a result of the one before: shorten that chain, or "
			   "split it, as with several accumulators" },
		{ "throughput",
		  "no chain holds it back, so it needs less work: fewer turns, a better "
		  "algorithm, or vector instructions" },
		{ "kernel", "most of its time goes to page faults or system calls: cause fewer" },
		{ "locks",
		  "each turn has an atomic instruction or a barrier: gather results in each "
		  "thread, and share them once" },
		{ "calls", "it calls other functions: call them less often, or move what does not "
			   "change out of the loop" },
		{ "inner-loops",
		  "most of its time goes to the loops inside it: enter them less often" },
	};
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (text_equal(limit, all[i].limit))
			return all[i].advice;
	return text_equal(limit, "slow-load") ? fewer_misses
					      : "make fewer turns, or do less in each";
}

/* The share of the run, from 0 to 1, that the core spends on the program's own work. */
static double own_work(const struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	bool sampled = inquiry_has_samples(inquiry, 1) && inquiry->saved->time.stacks.weight;
	return budget->working * (sampled ? budget->seen[CAUSE_WORK] : budget->sampled);
}

/*
 * The innermost function of the program's that has over half of the samples under it. The stacks
 * are sorted, so the middle one passes through it.
 */
static const struct stack_frame *find_trunk(const struct stacks *stacks, double *share)
{
	const struct stack_frame *trunk = NULL;
	const struct call_stack *middle = stacks->all.items;
	double passed = middle->weight;
	while (passed < stacks->weight / 2 && middle < VEC_LAST(&stacks->all))
		passed += (++middle)->weight;
	for (struct call_stack start = { middle->frames, 1 }; start.depth <= middle->depth;
	     start.depth++) {
		const struct stack_frame *last = start.frames[start.depth - 1];
		double below = stacks_share(stacks, &(struct stack_filter){ .start = &start });
		if (below <= 0.5)
			break;
		/* A name says more than an address further in. */
		if (last->role == ROLE_PROGRAM &&
		    (!trunk || (!last->nameless && last->own >= trunk->own))) {
			trunk = last;
			*share = below;
		}
	}
	return trunk;
}

void find_flatness(struct inquiry *inquiry)
{
	const struct saved_samples *time = &inquiry->saved->time;
	double share = stacks_share(&time->stacks, STACKS_OF(CAUSE_WORK)), below = 0;
	struct blame hottest = inquiry_blame(inquiry, time, STACKS_OF(CAUSE_WORK));
	struct lead lead = {
		"flat-profile",
		"The work is spread over many functions",
		"no one function is worth tuning: ask for less of this work, or for it once; or "
		"speed up all of it, with link-time or profile-guided optimisation",
		inquiry_stake(inquiry, share, 0),
	};
	if (time->samples < FEW_SAMPLES || lead.share.value < LEAST_FLAT || !hottest.function ||
	    inquiry_stake(inquiry, hottest.share, 0).value >= LEAST_HOT)
		return;
	/* What explains the whole of the work says more. */
	VEC_EACH(other, &inquiry->leads)
		if (text_equal(other->kind, "bottleneck") ||
		    text_equal(other->kind, "mispredicts") ||
		    text_equal(other->kind, "slow-process"))
			return;
	lead_cite(inquiry, &lead,
		  inquiry_printf(inquiry, "samples in the hottest, %.80s", hottest.spot.function),
		  sampled_share(time, hottest.share), "%");
	const struct stack_frame *trunk = find_trunk(&time->stacks, &below);
	if (trunk) {
		lead.spot = trunk->function->spot;
		lead.doubt = hottest.doubt;
		lead_cite(inquiry, &lead, "samples there and in what it calls",
			  sampled_share(time, below), "%");
	}
	lead.advice = advice_for_others_code(hottest.line) ?: lead.advice;
	inquiry_add(inquiry, lead);
}

/* A stall that explains why a function is hot takes the place of that finding. */
static void add_stall(struct inquiry *inquiry, struct lead lead)
{
	double hot = lead_absorb(inquiry, &lead);
	lead.share.value = MAX(lead.share.value, hot);
	inquiry_add(inquiry, lead);
}

static void place_bottleneck(struct inquiry *inquiry, struct lead *lead)
{
	const struct saved_profile *saved = inquiry->saved;
	struct blame blame = inquiry_blame(inquiry, &saved->cause, STACKS_WITH(0));
	if (blame.share * saved->cause.samples >= 5) {
		lead->spot = blame.spot;
		lead->doubt = lead->doubt ?: blame.doubt;
		lead_cite(inquiry, lead,
			  inquiry_printf(inquiry, "samples of %s there", saved->cause.event),
			  sampled_share(&saved->cause, blame.share), "%");
		return;
	}
	/* What is true of the whole run is true of a function that has most of it. */
	blame = inquiry_blame(inquiry, &saved->time, STACKS_OF(CAUSE_WORK));
	if (blame.share > 0.5 && inquiry_has_samples(inquiry, blame.share))
		lead->spot.function = blame.spot.function;
}

/* Gives the bottleneck's first level, or "". */
static const char *find_bottleneck(struct inquiry *inquiry)
{
	const struct bottleneck *bottleneck = &inquiry->saved->bottleneck;
	if (!bottleneck->path.count || text_equal(bottleneck->certainty, "unsound"))
		return "";
	const char *first = bottleneck->path.items[0], *path = "";
	struct lead lead = { "bottleneck", .advice = bottleneck->advice ?: bottleneck->meaning };
	double share = 0;
	VEC_EACH(name, &bottleneck->path) {
		path = inquiry_printf(inquiry, "%s%s%s", path, *path ? " > " : "", *name);
		VEC_EACH(node, &inquiry->saved->nodes) {
			if (!text_equal(node->name, *name) ||
			    !text_equal(node->pmu, bottleneck->pmu))
				continue;
			lead_cite(inquiry, &lead, *name, node->share, "%");
			/* Deeper nodes have other units, and can overlap. */
			share = node->level <= 2 ? value_or_zero(node->share) : share;
			break;
		}
	}
	/* A core that is well used is no problem, unless it is busy with microcode. */
	if ((text_equal(first, "retiring") || text_equal(first, "unstalled_cycles")) &&
	    !strstr(path, "heavy") && !strstr(path, "microcode") && inquiry->leads.count)
		return "";
	lead.title = inquiry_printf(inquiry, "The core's bottleneck is %s", path);
	lead.advice = lead.advice ?: "'perftally topdown --drill' describes it";
	lead.share = estimate(share * bottleneck->work / 100 * own_work(inquiry));
	if (!text_equal(bottleneck->certainty, "certain"))
		lead.doubt = "the top-down tree does not rule out another bottleneck";
	place_bottleneck(inquiry, &lead);
	add_stall(inquiry, lead);
	return first;
}

static void find_mispredicts(struct inquiry *inquiry)
{
	const struct saved_profile *saved = inquiry->saved;
	struct reading misses = figure_named(&saved->counts, "branch-misses"),
		       branches = figure_named(&saved->counts, "branches"),
		       cycles = figure_named(&saved->counts, "cycles");
	double lost = MIN(value_or_zero(reading_ratio(&misses, &cycles)) * MISPREDICT_CYCLES, 1);
	struct lead lead = {
		"mispredicts",
		"Mispredicted branches",
		"sort or group the data so that the branch goes one way for long, or replace it "
		"with a conditional move, a mask or a table",
		estimate(100 * lost * own_work(inquiry)),
		.doubt = inquiry_printf(inquiry, "each is taken to cost %d cycles",
					MISPREDICT_CYCLES),
	};
	if (lead.share.value < LEAST_STALL)
		return;
	struct reading rate = reading_ratio(&misses, &branches);
	reading_scale(&rate, 100);
	lead_cite(inquiry, &lead, "mispredicts a run", misses, "");
	lead_cite(inquiry, &lead, "of all branches", rate, "%");
	lead_cite(inquiry, &lead, "cycles a run", cycles, "");
	if (saved->mispredicts.count)
		lead.spot = saved->mispredicts.items[0].spot;
	add_stall(inquiry, lead);
}

static void find_slow_loads(struct inquiry *inquiry)
{
	const struct hot_spot *loads = inquiry->saved->loads.items;
	if (!loads || !(loads->latency >= SLOW_LOAD_CYCLES))
		return;
	struct lead lead = { "slow-loads", "Slow loads", fewer_misses, estimate(0), loads->spot },
		    *subject = &lead;
	VEC_EACH(other, &inquiry->leads)
		if (text_equal(other->kind, "bottleneck") &&
		    text_equal(other->spot.function, loads->spot.function))
			subject = other;
	lead_cite(inquiry, subject, "share of all waiting for loads", loads->self, "%");
	lead_cite(inquiry, subject, "their mean latency", estimate(loads->latency), "cycles");
	/* Loads overlap, so their latencies are no time: only a hot function has any at stake. */
	if (subject == &lead)
		add_stall(inquiry, lead);
}

void find_stalls(struct inquiry *inquiry)
{
	if (!text_equal(find_bottleneck(inquiry), "bad_speculation"))
		find_mispredicts(inquiry);
	find_slow_loads(inquiry);
}
