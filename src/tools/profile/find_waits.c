/* Findings about time off the CPU. */
#include "tools/profile/rules.h"

enum {
	/* In percent of the run. */
	LEAST_IDLING = 15,
	LEAST_NOISE = 15,
};

/* One long sleep can outweigh many short ones, and the samples do not say which it was. */
static void cite_other_sleepers(struct inquiry *inquiry, struct lead *lead,
				struct stack_filter *sleepers, const struct stack_frame *last)
{
	const struct saved_samples *switches = &inquiry->saved->switches;
	for (size_t i = 0; last && i < CULPRITS_MAX; i++) {
		sleepers->known[i] = last;
		struct blame blame = inquiry_blame(inquiry, switches, sleepers);
		if (!(last = blame.function))
			break;
		lead_cite(inquiry, lead,
			  inquiry_printf(inquiry, "context switches in %.80s", blame.spot.function),
			  sampled_share(switches, blame.share), "%");
		lead->doubt =
			"it sleeps most often there, but may sleep longer in the other places";
	}
}

static void cite_times(struct inquiry *inquiry, struct lead *lead)
{
	lead_cite_count(inquiry, lead, "wall time", "wall-time");
	lead_cite_count(inquiry, lead, "CPU time", "task-clock");
	if (!inquiry->budget.idling_is_plain)
		lead->doubt =
			"sleeping is told from waiting for a CPU only by the number of switches";
}

void find_waiting(struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	const struct saved_samples *switches = &inquiry->saved->switches;
	double asleep = budget->asleep * (1 - inquiry->sleep_explained);
	if (asleep < LEAST_WAIT || 100 * asleep < LEAST_IDLING * budget->own)
		return;
	struct stack_filter sleepers = { ASLEEP, .without = CAUSED_BY(CAUSE_STARTUP) };
	if (inquiry->sleep_explained > 0)
		sleepers.without |= CAUSED_BY(CAUSE_LOCKS);
	struct blame blame = inquiry_blame(inquiry, switches, &sleepers);
	struct lead lead = {
		"waiting",
		"Waiting, not working",
		"faster code will not help: wait less for timers, disks, the network or other "
		"programs, or work on something else meanwhile",
		estimate(100 * asleep / budget->own),
		blame.spot,
	};
	cite_times(inquiry, &lead);
	lead_cite_count(inquiry, &lead, "sleeps a run", "voluntary-switches");
	if (blame.callee)
		lead_cite(inquiry, &lead,
			  inquiry_printf(inquiry, "context switches in %s there", blame.callee),
			  sampled_share(switches, blame.callee_share), "%");
	cite_other_sleepers(inquiry, &lead, &sleepers, blame.function);
	inquiry_add(inquiry, lead);
}

void find_noise(struct inquiry *inquiry)
{
	const struct budget *budget = &inquiry->budget;
	struct reading wall = figure_named(&inquiry->saved->counts, "wall-time");
	if (!budget->wall)
		return;
	double queued = budget->queued < LEAST_WAIT ? 0 : 100 * budget->queued / budget->wall,
	       spread = wall.has_interval && inquiry->saved->runs >= 3 && budget->wall > SHORT_RUN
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
	/* Sleeps of the program's own may fill the same time. */
	bool preempted = budget->split_is_known && budget->preemptions >= budget->sleeps;
	if (queued >= LEAST_IDLING &&
	    (preempted || (!inquiry->sleep_explained && budget->queued > budget->asleep))) {
		lead.kind = preempted ? "busy-machine" : "off-cpu";
		lead.title =
			preempted
				? "The machine was busy: the command had to wait for a CPU"
				: "Time off the CPU: asleep, or waiting for one on a busy machine";
		lead.share = estimate(queued);
		cite_times(inquiry, &lead);
		lead_cite(inquiry, &lead, "preemptions a run", estimate(budget->preemptions), "");
	} else if (spread >= LEAST_NOISE) {
		lead_cite_count(inquiry, &lead, "wall time", "wall-time");
	}
	if (lead.evidence.count)
		lead_cite(inquiry, &lead, "context switches on the whole machine",
			  figure_named(&inquiry->saved->system, "context-switches"), "");
	inquiry_add(inquiry, lead);
}
