/*
 * Findings about the lines where the CPU time goes. A line is never split: all that it costs goes
 * to one finding, which is its function's if most is work, and else that of its chief overhead.
 */
#include <sys/param.h>

#include "base/text.h"
#include "tools/profile/callees.h"
#include "tools/profile/hot_lines.h"
#include "tools/profile/rules.h"

enum {
	LEAST_STORM = 30,	  /* percent of the run */
	FAULTS_OF_A_START = 1000, /* that of an interpreter */
	FAULTS_OF_A_STORM = 10000,
};

static const struct overhead {
	enum cause cause;
	const char *kind, *title, *what, *advice;
} overheads[] = {
	{ CAUSE_FAULTS, "page-faults", "Page faults", "page faults",
	  "use memory again in place of giving it back and asking anew, touch less of it, or have "
	  "it mapped in bulk with MAP_POPULATE or huge pages" },
	{ CAUSE_CALLS, "system-calls", "System calls", "system calls",
	  "make fewer and larger ones: buffer small reads and writes, keep mappings, and keep "
	  "answers that do not change" },
	{ CAUSE_ALLOCATION, "allocation", "Allocating and freeing memory", "the allocator",
	  "use buffers again, reserve room before it is needed, or take many small objects from "
	  "one arena" },
};

/* The lines of one finding. The numbers are shares of the CPU time. */
struct line_group {
	const struct hot_line *first, *next; /* the hottest; either may be NULL */
	double sampled, inferred, cut;
};

static double sum_of(const double *parts)
{
	double sum = 0;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		sum += parts[cause];
	return sum;
}

/* The hottest come first. */
static void group_add(struct line_group *group, const struct hot_line *line)
{
	group->next = group->next ?: group->first ? line : NULL;
	group->first = group->first ?: line;
	group->sampled += sum_of(line->sampled);
	group->inferred += sum_of(line->inferred);
	group->cut += line->cut;
}

static double of_samples(const struct inquiry *inquiry, double of_cpu_time)
{
	return inquiry->budget.sampled > 0 ? of_cpu_time / inquiry->budget.sampled : 0;
}

static bool is_sampled(const struct inquiry *inquiry, double of_cpu_time)
{
	return inquiry_has_samples(inquiry, of_samples(inquiry, of_cpu_time));
}

static struct reading stake_of(const struct inquiry *inquiry, const struct line_group *group)
{
	double sampled = is_sampled(inquiry, group->sampled) ? group->sampled : 0;
	return inquiry_stake(inquiry, of_samples(inquiry, sampled), group->inferred);
}

static void cite_samples(struct inquiry *inquiry, struct lead *lead, const char *where,
			 double of_cpu_time)
{
	if (is_sampled(inquiry, of_cpu_time))
		lead_cite(inquiry, lead, inquiry_printf(inquiry, "samples %s", where),
			  sampled_share(&inquiry->saved->time, of_samples(inquiry, of_cpu_time)),
			  "%");
}

static void weigh_doubts(struct inquiry *inquiry, struct lead *lead, const struct line_group *group)
{
	double total = group->sampled + group->inferred;
	lead->doubt = inquiry_cut_doubt(inquiry, group->cut, total);
	if (group->first && !lead->doubt)
		lead->doubt = inquiry_cut_doubt(inquiry, group->first->cut, group->first->total);
	if (group->inferred > total / 10) {
		lead_cite_count(inquiry, lead, "time in the kernel", "system-time");
		lead->doubt = lead->doubt
				      ?: "no samples show what the kernel did, so its time is "
					 "shared out by counts";
	}
	lead->doubt = lead->doubt ?: inquiry_sample_doubt(inquiry);
}

/* Gives the finding its hottest line, what that calls, and advice if there is some for the call. */
static struct blame place(struct inquiry *inquiry, struct lead *lead,
			  const struct line_group *group, enum cause cause, bool *advised)
{
	const struct hot_line *line = group->first, *next = group->next;
	const struct saved_samples *time = &inquiry->saved->time;
	/* A JIT's tiers that tell lines speak for those that do not. */
	if (next && line->frame->spot.at_head && !next->frame->spot.at_head &&
	    next->frame->function == line->frame->function && next->total > line->total / 4) {
		line = next;
		next = NULL;
	}
	struct stack_filter there = { .line = &line->frame->spot };
	struct blame blame = inquiry_blame(inquiry, time, &there);
	const char *advice = NULL;
	inquiry_take(inquiry, callee_advice(&time->stacks, &there, cause, &advice));
	*advised = advice;
	lead->advice = advice ?: lead->advice;
	lead->spot = blame.function ? blame.spot : line->frame->spot;
	lead->host = blame.host;
	if (next && line->frame->spot.line && !line->frame->spot.at_head)
		cite_samples(inquiry, lead, "at that line", sum_of(line->sampled));
	if (blame.callee && (advice || blame.really_calls)) {
		lead->callee = blame.callee;
		lead_cite(inquiry, lead,
			  inquiry_printf(inquiry, "samples in its calls of %s", blame.callee),
			  sampled_share(time, blame.callee_share), "%");
	}
	for (size_t i = 0; i < COUNT_OF(overheads); i++)
		if (overheads[i].cause != cause &&
		    line->sampled[overheads[i].cause] > line->total / 10)
			cite_samples(inquiry, lead,
				     inquiry_printf(inquiry, "in %s there", overheads[i].what),
				     line->sampled[overheads[i].cause]);
	if (next && next->total > line->total / 10)
		cite_samples(inquiry, lead,
			     inquiry_printf(inquiry, "at the next hottest, %s",
					    inquiry_place(inquiry, &next->frame->spot)),
			     sum_of(next->sampled));
	return blame;
}

static bool is_in_loop(const struct call_stack *stack, const struct hot_spot *loop)
{
	bool named = !loop->inlined;
	for (size_t i = stack->depth; i--;) {
		const struct stack_frame *frame = stack->frames[i];
		named |= text_equal(frame->spot.function, loop->inlined);
		if (frame->role < ROLE_KERNEL && !frame->inlined)
			return named && text_equal(frame->spot.function, loop->spot.function);
	}
	return false;
}

/* The hottest loop that has most of the line's samples in its own instructions. */
static const struct hot_spot *loop_of(const struct saved_profile *saved, const struct spot *line)
{
	const struct stacks *stacks = &saved->time.stacks;
	struct stack_filter there = { .line = line };
	double share = stacks_share(stacks, &there);
	VEC_EACH(loop, &saved->loops) {
		double inside = 0;
		if (value_or_zero(loop->self) < 100 * share / 3)
			continue;
		VEC_EACH(stack, &stacks->all)
			if (stack_passes(stack, &there) && is_in_loop(stack, loop))
				inside += stack->weight;
		if (inside > share * stacks->weight / 2)
			return loop;
	}
	return NULL;
}

/* The fault may lie with whoever asks for the work so often. */
static void cite_caller(struct inquiry *inquiry, struct lead *lead, const struct spot *line)
{
	const struct saved_samples *time = &inquiry->saved->time;
	struct blame caller =
		inquiry_blame_caller(inquiry, time, &(struct stack_filter){ .line = line });
	if (caller.function && inquiry_has_samples(inquiry, caller.share))
		lead_cite(inquiry, lead,
			  inquiry_printf(inquiry, "samples there when called by %s",
					 inquiry_place(inquiry, &caller.spot)),
			  sampled_share(time, caller.share), "%");
}

static void describe_work(struct inquiry *inquiry, struct lead *lead,
			  const struct line_group *group)
{
	const struct stack_frame *frame = group->first->frame;
	/* A loop beneath generated code is its engine's. */
	const struct hot_spot *loop =
		frame_is_jitted(frame) ? NULL : loop_of(inquiry->saved, &frame->spot);
	bool advised;
	cite_samples(inquiry, lead, "in the function, with what it has libraries do",
		     group->sampled);
	struct blame blame = place(inquiry, lead, group, CAUSE_WORK, &advised);
	/* Code without a name stands in for its caller, and its loop says more than it does. */
	if (lead->callee && (advised || !loop || !blame.callee_frame->nameless)) {
		lead->title = inquiry_printf(inquiry, "Costly calls of %s", lead->callee);
		if (!advised)
			lead->advice = inquiry_printf(
				inquiry, "call %s less often, or give it less to do", lead->callee);
	} else if (loop && !advised) {
		lead->kind = "hot-loop";
		lead->title = text_equal(loop->limit, "slow-load") ? "A hot loop with one slow load"
								   : "A hot loop";
		lead->advice = loop_advice(loop->limit);
		/* Folded stacks have no inlined frames, so their line may be a header's. */
		if (!frame->module && loop->spot.line)
			lead->spot = loop->spot;
		lead_cite(inquiry, lead,
			  inquiry_printf(inquiry, "samples in its loop at %s", loop->address),
			  loop->self, "%");
	}
	if (!text_equal(lead->kind, "hot-loop") || module_is_interpreter(lead->spot.module))
		lead->advice = advice_for_others_code(frame) ?: lead->advice;
	cite_caller(inquiry, lead, &frame->spot);
}

static struct line_group heaviest_function(struct inquiry *inquiry, const struct hot_lines *lines)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct line_group *groups, heaviest = { 0 };
	if (!ARENA_NEW(&scratch, groups, inquiry->saved->time.stacks.frame_count + 1)) {
		inquiry->out_of_memory = true;
		return heaviest;
	}
	/* Only the samples of time have work, so all of these lines are among their frames. */
	VEC_EACH(line, &lines->all) {
		if (line->cause != CAUSE_WORK || line->reported)
			continue;
		struct line_group *group = &groups[line->frame->function->number];
		group_add(group, line);
		if (group->sampled + group->inferred > heaviest.sampled + heaviest.inferred)
			heaviest = *group;
	}
	return heaviest;
}

static void find_hot_functions(struct inquiry *inquiry, struct hot_lines *lines)
{
	for (size_t i = 0; i < CULPRITS_MAX; i++) {
		struct line_group group = heaviest_function(inquiry, lines);
		struct lead lead = {
			"hot-function",
			"A hot function",
			"call it less often, keep its results, or find a better algorithm",
			stake_of(inquiry, &group),
		};
		if (!group.first || !is_sampled(inquiry, group.sampled) ||
		    lead.share.value < LEAST_HOT)
			return;
		describe_work(inquiry, &lead, &group);
		weigh_doubts(inquiry, &lead, &group);
		inquiry_add(inquiry, lead);
		VEC_EACH(line, &lines->all)
			line->reported |= line->cause == CAUSE_WORK &&
					  line->frame->function == group.first->frame->function;
	}
}

/* False if they are only those of a start. */
static bool describe_faults(struct inquiry *inquiry, struct lead *lead)
{
	const struct budget *budget = &inquiry->budget;
	const struct saved_samples *faults = &inquiry->saved->faults;
	if (budget->cpu && budget->faults < FAULTS_OF_A_START && budget->cpu < 5 * SHORT_RUN)
		return false;
	if (budget->faults >= FAULTS_OF_A_STORM && lead->share.value >= LEAST_STORM)
		lead->title = "A storm of page faults";
	lead_cite_count(inquiry, lead, "faults a run", "page-faults");
	if (value_or_zero(figure_named(&inquiry->saved->counts, "major-faults")) >= 1)
		lead_cite_count(inquiry, lead, "of which had to read a file", "major-faults");
	struct blame blame = inquiry_blame(
		inquiry, faults, &(struct stack_filter){ .without = CAUSED_BY(CAUSE_STARTUP) });
	if (blame.share * faults->samples >= 5)
		lead_cite(inquiry, lead,
			  inquiry_printf(inquiry, "faults that %.80s causes", blame.spot.function),
			  sampled_share(faults, blame.share), "%");
	return true;
}

/* Its lines are taken together, with its part in those that no finding has. */
static void find_overhead(struct inquiry *inquiry, const struct hot_lines *lines,
			  const struct overhead *overhead)
{
	enum cause cause = overhead->cause;
	struct line_group group = { .sampled = lines->unplaced.sampled[cause],
				    .inferred = lines->unplaced.inferred[cause] };
	double itself = group.sampled;
	bool advised;
	VEC_EACH(line, &lines->all) {
		if (line->cause == cause) {
			group_add(&group, line);
		} else if (line->cause == CAUSE_WORK && !line->reported) {
			group.sampled += line->sampled[cause];
			group.inferred += line->inferred[cause];
		} else {
			continue;
		}
		itself += line->sampled[cause];
	}
	struct lead lead = { overhead->kind, overhead->title, overhead->advice,
			     stake_of(inquiry, &group) };
	/* The ticks that tell kernel time from the rest can be far off, and are then all there is.
	 */
	if (lead.share.value <
	    (group.first || group.sampled || cause != CAUSE_CALLS ? LEAST_OVERHEAD : LEAST_STORM))
		return;
	cite_samples(inquiry, &lead, inquiry_printf(inquiry, "in %s", overhead->what), itself);
	/* A line with a sliver of it is no more the place than any other. */
	if (group.first && group.first->total >= (group.sampled + group.inferred) / 20) {
		place(inquiry, &lead, &group, cause, &advised);
		lead.advice = advice_for_others_code(group.first->frame) ?: lead.advice;
	}
	weigh_doubts(inquiry, &lead, &group);
	if (cause != CAUSE_FAULTS || describe_faults(inquiry, &lead))
		inquiry_add(inquiry, lead);
}

void find_hot_code(struct inquiry *inquiry)
{
	struct hot_lines lines;
	if (!inquiry_take(inquiry,
			  hot_lines_find(&lines, inquiry->arena, inquiry->saved, &inquiry->budget)))
		return;
	find_hot_functions(inquiry, &lines);
	for (size_t i = 0; i < COUNT_OF(overheads); i++)
		find_overhead(inquiry, &lines, &overheads[i]);
}
