/* Findings about whole processes: their start, their messages, and the slow one among many. */
#include <sys/param.h>

#include "base/lookup.h"
#include "base/text.h"
#include "tools/profile/rules.h"
#include "tools/profile/runtimes.h"

enum {
	COMMAND_SHOWN = 80, /* bytes */
};

#define USUAL_START 0.6e6 /* in nanoseconds, of a small program with shared libraries */

/* False if it costs too little, or too little says so. */
static bool weigh(struct inquiry *inquiry, struct lead *lead, enum cause cause, const char *what)
{
	const struct saved_samples *time = &inquiry->saved->time;
	double share = stacks_share(&time->stacks, STACKS_OF(cause));
	lead->share = inquiry_stake(inquiry, share, 0);
	if (!inquiry_has_samples(inquiry, share) || lead->share.value < LEAST_OVERHEAD)
		return false;
	lead_cite(inquiry, lead, inquiry_printf(inquiry, "samples in %s", what),
		  sampled_share(time, share), "%");
	/* The loader's part has no line of the user's, but the call that starts a process has. */
	struct blame blame = inquiry_blame(
		inquiry, time,
		STACKS_WITH(CAUSED_BY(cause) | (cause == CAUSE_STARTUP ? FOR_USER : 0)));
	if (inquiry_has_samples(inquiry, blame.share) && blame.share > share / 50) {
		lead->spot = blame.spot;
		lead->callee = blame.callee;
		lead->doubt = blame.doubt;
		if (blame.callee)
			lead_cite(inquiry, lead,
				  inquiry_printf(inquiry, "samples in those through %s there",
						 blame.callee),
				  sampled_share(time, blame.callee_share), "%");
	}
	lead->doubt = lead->doubt ?: inquiry_sample_doubt(inquiry);
	return true;
}

static void find_startup(struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	struct lead lead = {
		"start-up",
		"Starting and ending processes",
		"give each process more to do and start fewer, or link fewer shared libraries",
	};
	bool is_whole_run = budget->wall && inquiry->saved->manifest.target == TARGET_COMMAND;
	if (is_whole_run && budget->cpu && budget->cpu < SHORT_RUN &&
	    budget->asleep + budget->absent < LEAST_WAIT) {
		lead.title = "The run is so short that starting the process counts";
		lead.share =
			estimate(100 * MAX(USUAL_START / budget->cpu, budget->seen[CAUSE_STARTUP]));
		lead.doubt = "a start is taken to cost at least 0.6 ms";
		lead_cite_count(inquiry, &lead, "CPU time", "task-clock");
	} else if (!weigh(inquiry, &lead, CAUSE_STARTUP, "exec, the loader and exit")) {
		return;
	}
	inquiry_add(inquiry, lead);
}

void find_overheads(struct inquiry *inquiry)
{
	struct lead mpi = {
		"mpi",
		"In MPI: communicating, or spinning until another rank is ready",
		"share the work out evenly, give each rank a CPU of its own, and send fewer and "
		"larger messages",
	};
	find_startup(inquiry);
	if (weigh(inquiry, &mpi, CAUSE_MPI, "MPI"))
		inquiry_add(inquiry, mpi);
}

/* The processes that have one command line. */
struct process {
	const char *command;
	double weight, for_user;
};

typedef VEC(struct process) process_vec;

static int heaviest_first(const void *a, const void *b)
{
	const struct process *x = a, *y = b;
	return ORDER_OF(y->weight, x->weight) ?: strcmp(x->command, y->command);
}

static struct tally_error *list_processes(const struct stacks *stacks,
					  const struct stack_filter *filter, struct arena *arena,
					  process_vec *processes)
{
	AUTO(lookup_free) struct lookup numbers = { 0 };
	VEC_EACH(stack, &stacks->all) {
		uint32_t number;
		if (!stack->command || !stack_passes(stack, filter))
			continue;
		TRY_ALLOC(lookup_number(&numbers, (uintptr_t)stack->command, 0, &number));
		if (number == processes->count)
			TRY_ALLOC(VEC_PUSH(arena, processes, (struct process){ stack->command }));
		processes->items[number].weight += stack->weight;
		processes->items[number].for_user += stack->traits & FOR_USER ? stack->weight : 0;
	}
	VEC_SORT(processes, heaviest_first);
	return NULL;
}

static bool has_word(const char *command, const char *word, size_t length)
{
	for (const char *at = command; (at = memmem(at, strlen(at), word, length)); at++)
		if ((at == command || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* The program, and the first of its words that @other lacks: "cc1 ... parser.c". */
static const char *what_sets_apart(struct inquiry *inquiry, const char *command, const char *other)
{
	size_t length = strcspn(command, " ");
	const char *program = basename(inquiry_printf(inquiry, "%.*s", (int)length, command)),
		   *option = NULL;
	for (const char *word = command + length; *(word += strspn(word, " ")); word += length) {
		length = strcspn(word, " ");
		if (has_word(other, word, length) || (option && *word == '-'))
			continue;
		option = inquiry_printf(inquiry, "%s ... %.*s", program,
					(int)MIN(length, COMMAND_SHOWN), word);
		if (*word != '-')
			break;
	}
	return option ?: program;
}

/* Of a program that is not the user's, and that ran with several command lines, as a compiler does.
 */
void find_slow_process(struct inquiry *inquiry)
{
	const struct saved_samples *time = &inquiry->saved->time;
	process_vec all = { 0 };
	if (!inquiry_take(inquiry,
			  list_processes(&time->stacks, STACKS_WITH(0), inquiry->arena, &all)) ||
	    !all.count)
		return;
	const struct process *slowest = all.items, *next = NULL;
	double share = slowest->weight / time->stacks.weight, others = 0, count = 0;
	size_t program = strcspn(slowest->command, " ");
	for (const struct process *other = slowest + 1; other <= VEC_LAST(&all); other++) {
		if (strcspn(other->command, " ") != program ||
		    strncmp(other->command, slowest->command, program))
			continue;
		next = next ?: other;
		others += other->weight;
		count++;
	}
	if (!next || slowest->weight <= 2 * others / count ||
	    slowest->for_user > slowest->weight / 2)
		return;
	struct lead lead = {
		"slow-process",
		inquiry_printf(inquiry, "One process takes longer than its like: %s",
			       what_sets_apart(inquiry, slowest->command, next->command)),
		"split its input or make it simpler, start it first, or run it only when its input "
		"has changed",
		inquiry_stake(inquiry, share, share * (1 - inquiry->budget.sampled)),
		.doubt = inquiry_sample_doubt(inquiry),
		.command = slowest->command,
	};
	if (!inquiry_has_samples(inquiry, share) || lead.share.value < LEAST_OVERHEAD)
		return;
	lead_cite(inquiry, &lead, "samples in it", sampled_share(time, share), "%");
	lead_cite(inquiry, &lead,
		  inquiry_printf(inquiry, "samples in the next, %s",
				 what_sets_apart(inquiry, next->command, slowest->command)),
		  sampled_share(time, next->weight / time->stacks.weight), "%");
	inquiry_add(inquiry, lead);
}

static void advise_on_names(struct inquiry *inquiry, struct lead *lead, const struct blame *blame)
{
	const struct stack_frame *frame = blame->line, *callee = blame->callee_frame;
	if (!frame->module || frame->spot.line || frame->module->jit)
		return;
	if (!frame->own && callee && callee->nameless)
		frame = callee;
	const char *remedy = frame->module->problem.remedy;
	if (remedy && (frame->own || frame->nameless))
		lead->advice = inquiry_printf(inquiry, "%s; for names in %s, %s", lead->advice,
					      frame->spot.module, remedy);
	else if (frame->own && !frame->nameless && !frame->spot.file)
		lead->advice = inquiry_printf(inquiry, "%s; for the line, build %s with -g",
					      lead->advice, frame->spot.module);
}

void complete_lead(struct inquiry *inquiry, struct lead *lead)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const struct saved_profile *saved = inquiry->saved;
	struct stack_filter there = { .line = &lead->spot };
	bool waits =
		text_equal(lead->kind, "waiting") || !stacks_share(&saved->time.stacks, &there);
	const struct saved_samples *samples = waits ? &saved->asleep : &saved->time;
	struct blame blame = inquiry_blame(inquiry, samples, &there);
	process_vec processes = { 0 };
	if (!blame.function ||
	    !inquiry_take(inquiry, list_processes(&samples->stacks, &there, &scratch, &processes)))
		return;
	advise_on_names(inquiry, lead, &blame);
	runtimes_qualify(inquiry, lead, &samples->stacks, &blame);
	if (!processes.count || processes.items->weight <= blame.share * samples->stacks.weight / 2)
		return;
	VEC_EACH(stack, &saved->time.stacks.all)
		if (!text_equal(stack->command, processes.items->command))
			lead->command = processes.items->command;
}
