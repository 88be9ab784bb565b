#include "tools/profile/inquiry.h"

#include <sys/param.h>

#include "base/stats/spread.h"
#include "base/text.h"
#include "tools/profile/callees.h"

enum {
	LEAST_SAMPLES = 5,
	LEAST_STAKE = 3, /* percent */
};

const char *inquiry_printf(struct inquiry *inquiry, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(inquiry->arena, format, arguments);
	va_end(arguments);
	inquiry->out_of_memory |= !text;
	return text ?: "";
}

const char *inquiry_place(struct inquiry *inquiry, const struct spot *spot)
{
	return spot->line && spot->file && !spot->at_head
		       ? inquiry_printf(inquiry, "%.80s, at %.80s:%u", spot->function,
					basename(spot->file), spot->line)
		       : inquiry_printf(inquiry, "%.80s", spot->function);
}

bool inquiry_take(struct inquiry *inquiry, struct tally_error *error)
{
	bool failed = error;
	inquiry->out_of_memory |= failed;
	tally_error_free(error);
	return !failed;
}

const char *inquiry_cut_doubt(struct inquiry *inquiry, double cut, double all)
{
	if (!(100 * cut > FEW_BROKEN * all))
		return NULL;
	return inquiry_printf(inquiry,
			      "%.0f%% of the stacks there are cut, so a caller may be to blame",
			      100 * cut / all);
}

/* Finds the frame that gathers the most weight. */
struct election {
	double *votes, most;
	const struct stack_frame *winner;
};

static void vote(struct election *election, const struct stack_frame *frame, double weight)
{
	if ((election->votes[frame->number] += weight) > election->most) {
		election->most = election->votes[frame->number];
		election->winner = frame;
	}
}

/* For folded stacks: the table of lines has whole paths, and stands in where they have no lines. */
static void complete_spot(const struct saved_samples *sampling, struct spot *spot)
{
	const struct hot_spot *best = NULL;
	VEC_EACH(row, &sampling->lines)
		if (row->spot.line && (!spot->line || row->spot.line == spot->line) &&
		    text_equal(row->spot.function, spot->function) &&
		    (!best || value_or_zero(row->total) > value_or_zero(best->total)))
			best = row;
	if (best)
		*spot = best->spot;
}

static bool leaves_its_frame(const struct call_stack *stack)
{
	for (size_t i = stack->called; i < stack->depth && stack->frames[i]->role < ROLE_KERNEL;
	     i++)
		if (!stack->frames[i]->inlined)
			return true;
	return false;
}

struct blame inquiry_blame(struct inquiry *inquiry, const struct saved_samples *sampling,
			   const struct stack_filter *filter)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const struct stacks *stacks = &sampling->stacks;
	size_t count = stacks->frame_count + 1;
	double *votes;
	if (!ARENA_NEW(&scratch, votes, 4 * count)) {
		inquiry->out_of_memory = true;
		return (struct blame){ 0 };
	}
	struct election functions = { votes }, lines = { votes + count },
			callees = { votes + 2 * count }, hosts = { votes + 3 * count };
	VEC_EACH(stack, &stacks->all)
		if (stack->culprit && stack_passes(stack, filter))
			vote(&functions, stack->culprit->function, stack->weight);
	double cut = 0, calls = 0;
	VEC_EACH(stack, &stacks->all) {
		if (!stack->culprit || stack->culprit->function != functions.winner ||
		    !stack_passes(stack, filter))
			continue;
		cut += stack->broken ? stack->weight : 0;
		vote(&hosts, stack->host->function, stack->weight);
		vote(&lines, stack->culprit, stack->weight);
		if (!stack->callee)
			continue;
		vote(&callees, stack->callee->function, stack->weight);
		calls += leaves_its_frame(stack) ? stack->weight : 0;
	}
	if (!lines.winner || !hosts.winner)
		return (struct blame){ 0 };
	struct blame blame = { lines.winner->spot, functions.winner,
			       .share = functions.most / stacks->weight,
			       .host = hosts.winner->spot.function, .line = lines.winner };
	char name[CALLEE_NAME_SIZE];
	if (callees.winner)
		callee_name(callees.winner->spot.function, name);
	if (callees.winner && callees.most > functions.most / 3 &&
	    (!frame_is_jitted(lines.winner) || callee_in_script(name))) {
		blame.callee = inquiry_printf(inquiry, "%s", name);
		blame.callee_frame = callees.winner;
		blame.callee_share = callees.most / stacks->weight;
		blame.really_calls = calls > functions.most / 3;
	}
	blame.doubt = inquiry_cut_doubt(inquiry, cut, functions.most);
	if (!lines.winner->module)
		complete_spot(sampling, &blame.spot);
	return blame;
}

struct blame inquiry_blame_caller(struct inquiry *inquiry, const struct saved_samples *sampling,
				  const struct stack_filter *filter)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const struct stacks *stacks = &sampling->stacks;
	struct election callers = { 0 };
	double all = 0;
	if (!ARENA_NEW(&scratch, callers.votes, stacks->frame_count + 1)) {
		inquiry->out_of_memory = true;
		return (struct blame){ 0 };
	}
	VEC_EACH(stack, &stacks->all) {
		if (!stack_passes(stack, filter))
			continue;
		size_t i = stack->called;
		while (i && (!stack->frames[i - 1]->own ||
			     stack->frames[i - 1]->function == stack->owner->function))
			i--;
		if (i)
			vote(&callers, stack->frames[i - 1], stack->weight);
		all += stack->weight;
	}
	if (!callers.winner || callers.most <= all / 2)
		return (struct blame){ 0 };
	return (struct blame){ callers.winner->spot, callers.winner->function,
			       .share = callers.most / stacks->weight };
}

struct reading estimate(double value)
{
	return (struct reading){ value, .coverage = 1, .status = TALLY_ESTIMATED };
}

struct reading sampled_share(const struct saved_samples *sampling, double share)
{
	struct reading reading = estimate(100 * share);
	if (!sampling->samples || !sampling->functions.count)
		return reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
	struct bounds bounds = proportion_bounds(MIN(share, 1), sampling->samples);
	reading.low = 100 * bounds.low;
	reading.high = 100 * bounds.high;
	reading.has_interval = true;
	reading_demote(&reading, MIN(sampling->functions.items[0].self.status, TALLY_PARTIAL),
		       (struct reason){ 0 });
	return reading;
}

struct reading inquiry_stake(const struct inquiry *inquiry, double sampled, double inferred)
{
	const struct budget *budget = &inquiry->budget;
	struct reading stake = sampled_share(&inquiry->saved->time, sampled);
	/* Only the samples' own error is known. */
	if (inferred > 0.01 || !reading_has_value(&stake))
		return estimate(100 * (sampled * budget->sampled + inferred) * budget->working);
	reading_scale(&stake, budget->sampled * budget->working);
	return stake;
}

struct reading share_of_run(const struct inquiry *inquiry, double time)
{
	return estimate(inquiry->budget.own > 0 ? 100 * time / inquiry->budget.own : 0);
}

bool inquiry_has_samples(const struct inquiry *inquiry, double share)
{
	return share * inquiry->saved->time.samples >= LEAST_SAMPLES;
}

const char *inquiry_sample_doubt(struct inquiry *inquiry)
{
	double samples = inquiry->saved->time.samples;
	return samples < FEW_SAMPLES
		       ? inquiry_printf(inquiry, "there are only %.0f samples in all", samples)
		       : NULL;
}

void lead_cite(struct inquiry *inquiry, struct lead *lead, const char *what, struct reading reading,
	       const char *unit)
{
	if (reading_has_value(&reading))
		inquiry->out_of_memory |= !VEC_PUSH(inquiry->arena, &lead->evidence,
						    (struct figure){ what, unit, reading });
}

void lead_cite_count(struct inquiry *inquiry, struct lead *lead, const char *what,
		     const char *event)
{
	bool is_time = strstr(event, "-time") || strstr(event, "-clock");
	lead_cite(inquiry, lead, what, figure_named(&inquiry->saved->counts, event),
		  is_time ? "ns" : "");
}

void inquiry_add(struct inquiry *inquiry, struct lead lead)
{
	lead.share.value = MIN(lead.share.value, 100);
	if (lead.evidence.count && lead.share.value >= LEAST_STAKE)
		inquiry->out_of_memory |= !VEC_PUSH(inquiry->arena, &inquiry->leads, lead);
}

double lead_absorb(struct inquiry *inquiry, struct lead *lead)
{
	VEC_EACH(hot, &inquiry->leads) {
		if (!text_after(hot->kind, "hot-") || !lead->spot.function ||
		    !(text_equal(hot->spot.function, lead->spot.function) ||
		      text_equal(hot->host, lead->spot.function)))
			continue;
		double share = (double)hot->share.value;
		const struct figure *first = hot->evidence.items;
		lead_cite(inquiry, lead, first->name, first->reading, first->unit);
		if (!lead->spot.line)
			lead->spot = hot->spot;
		*hot = inquiry->leads.items[--inquiry->leads.count];
		return share;
	}
	return 0;
}

/* Whether it is laid at that function, or comes from that line. */
static bool is_at(const struct call_stack *stack, const struct spot *spot)
{
	for (size_t i = 0; spot->line && i < stack->called; i++)
		if (stack->frames[i]->spot.line == spot->line &&
		    text_equal(stack->frames[i]->spot.function, spot->function))
			return true;
	return stack->culprit && (text_equal(stack->culprit->spot.function, spot->function) ||
				  text_equal(stack->host->spot.function, spot->function));
}

double take_over(struct inquiry *inquiry, const struct saved_samples *cause)
{
	double taken = 0;
	size_t kept = 0;
	VEC_EACH(lead, &inquiry->leads) {
		double time = 0;
		VEC_EACH(stack, &cause->stacks.all)
			time += is_at(stack, &lead->spot) ? stack->weight : 0;
		if ((text_after(lead->kind, "hot-") || text_equal(lead->kind, "waiting") ||
		     text_equal(lead->kind, "allocation") ||
		     text_equal(lead->kind, "system-calls")) &&
		    3 * share_of_run(inquiry, time).value >= lead->share.value)
			taken += (double)lead->share.value;
		else
			inquiry->leads.items[kept++] = *lead;
	}
	inquiry->leads.count = kept;
	return taken;
}
