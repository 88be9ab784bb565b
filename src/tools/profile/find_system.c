/* Findings about what the system does for the program. */
#include <sys/param.h>

#include "base/text.h"
#include "tools/profile/rules.h"

enum {
	/* In percent of the run. */
	LEAST_OVERHEAD = 10,
	LEAST_STORM = 30,

	FAULTS_OF_A_START = 1000, /* that of an interpreter */
	FAULTS_OF_A_STORM = 10000,
};

/* In nanoseconds. */
#define USUAL_START 0.6e6 /* of a small program with shared libraries */

/* False if it costs too little, or too little says so. */
static bool weigh(struct inquiry *inquiry, struct lead *lead, enum cause cause, const char *what)
{
	const struct saved_samples *time = &inquiry->saved->time;
	double share = stacks_share(&time->stacks, STACKS_OF(cause)),
	       inferred = inquiry->budget.inferred[cause];
	bool sampled = inquiry_has_samples(inquiry, share);
	lead->share = inquiry_stake(inquiry, sampled ? share : 0, inferred);
	if (lead->share.value < LEAST_OVERHEAD)
		return false;
	if (sampled) {
		struct blame blame = inquiry_blame(inquiry, time, STACKS_OF(cause));
		lead_cite(inquiry, lead, inquiry_printf(inquiry, "samples in %s", what),
			  sampled_share(time, share), "%");
		lead->spot = blame.spot;
		if (blame.callee && cause != CAUSE_STARTUP)
			lead_cite(inquiry, lead,
				  inquiry_printf(inquiry, "samples in those through %s there",
						 blame.callee),
				  sampled_share(time, blame.callee_share), "%");
	}
	if (inferred > 0.01) {
		lead_cite_count(inquiry, lead, "time in the kernel", "system-time");
		lead->doubt =
			"no samples show what the kernel did, so its time is shared out by counts";
	}
	lead->doubt = lead->doubt ?: inquiry_sample_doubt(inquiry);
	return true;
}

static void find_faults(struct inquiry *inquiry)
{
	const struct saved_samples *faults = &inquiry->saved->faults;
	struct lead lead = {
		"page-faults",
		"Page faults",
		"use memory again in place of giving it back and asking anew, touch less of it, or "
		"have it mapped in bulk with MAP_POPULATE or huge pages",
	};
	if (!weigh(inquiry, &lead, CAUSE_FAULTS, "page faults") ||
	    (inquiry->budget.cpu && inquiry->budget.faults < FAULTS_OF_A_START &&
	     inquiry->budget.cpu < 5 * SHORT_RUN))
		return;
	if (inquiry->budget.faults >= FAULTS_OF_A_STORM && lead.share.value >= LEAST_STORM)
		lead.title = "A storm of page faults";
	lead_cite_count(inquiry, &lead, "faults a run", "page-faults");
	if (value_or_zero(figure_named(&inquiry->saved->counts, "major-faults")) >= 1)
		lead_cite_count(inquiry, &lead, "of which had to read a file", "major-faults");
	struct blame blame = inquiry_blame(
		inquiry, faults, &(struct stack_filter){ .without = CAUSED_BY(CAUSE_STARTUP) });
	if (blame.share * faults->samples >= 5) {
		bool agrees = text_equal(lead.spot.function, blame.spot.function);
		/* Samples of time say which faults were dear, and these only which were many. */
		lead.spot = lead.spot.function && !agrees ? lead.spot : blame.spot;
		lead_cite(inquiry, &lead,
			  inquiry_printf(inquiry, "faults that %.80s causes", blame.spot.function),
			  sampled_share(faults, blame.share), "%");
	}
	inquiry_add(inquiry, lead);
}

static void find_startup(struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	struct lead lead = {
		"start-up",
		"Starting and ending processes",
		"give each process more to do and start fewer, or link fewer shared libraries",
	};
	if (budget->cpu && budget->cpu < SHORT_RUN && budget->asleep < LEAST_WAIT) {
		lead.title = "The run is so short that starting the process counts";
		lead.share =
			estimate(100 * MAX(USUAL_START / budget->cpu, budget->seen[CAUSE_STARTUP]));
		lead.doubt = "a start is taken to cost at least 0.6 ms";
		lead_cite_count(inquiry, &lead, "CPU time", "task-clock");
	} else if (!weigh(inquiry, &lead, CAUSE_STARTUP, "exec, the loader and exit")) {
		return;
	}
	lead.spot = (struct spot){ 0 };
	inquiry_add(inquiry, lead);
}

void find_overheads(struct inquiry *inquiry)
{
	struct lead calls = {
		"system-calls",
		"System calls",
		"make fewer and larger ones: buffer small reads and writes, keep files and mappings "
		"open, and keep answers that do not change",
	}, allocation = {
		"allocation",
		"Allocating and freeing memory",
		"use buffers again, reserve room before it is needed, or take many small objects "
		"from one arena",
	}, mpi = {
		"mpi",
		"In MPI: communicating, or spinning until another rank is ready",
		"share the work out evenly, give each rank a CPU of its own, and send fewer and "
		"larger messages",
	};
	find_faults(inquiry);
	find_startup(inquiry);
	if (weigh(inquiry, &calls, CAUSE_CALLS, "system calls"))
		inquiry_add(inquiry, calls);
	if (weigh(inquiry, &allocation, CAUSE_ALLOCATION, "the allocator"))
		inquiry_add(inquiry, allocation);
	if (weigh(inquiry, &mpi, CAUSE_MPI, "MPI"))
		inquiry_add(inquiry, mpi);
}
