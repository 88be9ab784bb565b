#include "engine/run.h"

#include <sys/param.h>

#include "engine/meter.h"
#include "engine/rotor.h"
#include "engine/usage.h"
#include "host/descendants.h"
#include "host/sched.h"

#define GRACE (2 * SECOND)

struct live_run {
	struct stage *stage;
	struct child child;
	struct meter meter;
	struct rotor *rotor; /* NULL unless passes rotate */
	int interrupted_by;
	uint64_t interrupted_at;
};

static void live_run_free(struct live_run *live)
{
	child_free(&live->child);
	rotor_free(live->rotor);
	meter_free(&live->meter);
}

/* The command may take its time to end. Only a second request, clearly a new one, kills it. */
static void pass_on(struct live_run *live, struct interrupt interrupt)
{
	uint64_t now = host_now();
	if (!live->interrupted_by)
		live->interrupted_at = now;
	live->interrupted_by = interrupt.signal;
	if (!interrupt.from_terminal)
		child_signal(&live->child,
			     now - live->interrupted_at > SECOND ? SIGKILL : interrupt.signal);
}

static bool is_over(struct live_run *live)
{
	const struct stage *stage = live->stage;
	return child_collect(&live->child) &&
	       (!stage->experiment->wait_for_descendants || live->interrupted_by ||
		!descendants_remain(stage->supervisor));
}

static struct tally_error *watch(struct live_run *live)
{
	struct stage *stage = live->stage;
	for (;;) {
		struct pollfd input = replay_wanted(&stage->input);
		struct wakeup wakeup = host_wait(stage->supervisor, rotor_deadline(live->rotor),
						 &input, input.fd >= 0);
		if (wakeup.interrupt.signal)
			pass_on(live, wakeup.interrupt);
		if ((wakeup.child_ended || wakeup.interrupt.signal) && is_over(live))
			return NULL;
		if (input.revents)
			TRY(replay_feed(&stage->input));
		rotor_turn_if_due(live->rotor);
	}
}

/* What an interrupted command started must not outlive us either. */
static void end_descendants(struct live_run *live)
{
	const struct supervisor *supervisor = live->stage->supervisor;
	uint64_t deadline = host_now() + GRACE;
	/* A shell's background jobs ignore SIGINT. */
	for (int signal = SIGTERM;
	     descendants_signal(supervisor, signal) && host_now() < deadline + GRACE;) {
		host_wait(supervisor, host_now() + 20 * MILLISECOND, NULL, 0);
		child_collect(&live->child);
		signal = host_now() < deadline ? 0 : SIGKILL;
	}
}

static void demote_all(const struct plan *plan, struct run *run, bool counters_only,
		       struct reason reason)
{
	for (size_t i = 0; i < plan->events->events.count; i++) {
		const struct event *event = &plan->events->events.items[i];

		if (!counters_only ||
		    (event->source != SOURCE_USAGE && !event_is_system_wide(event)))
			reading_demote(&run->counts[i].reading, TALLY_PARTIAL, reason);
	}
	for (int field = USAGE_FIRST; !counters_only && field <= USAGE_LAST; field++)
		reading_demote(&run->usage[field].reading, TALLY_PARTIAL, reason);
}

static double anchor_count(const struct bank *bank)
{
	double count = 0;
	for (size_t i = 0; i < bank->plan->members.count; i++)
		count += bank->plan->members.items[i].role == ROLE_ANCHOR
				 ? (double)bank->now[i].count
				 : 0;
	return count;
}

static struct tally_error *gather(struct live_run *live, struct run *run)
{
	const struct plan *plan = live->meter.plan;
	struct account *accounts;
	TRY_ALLOC(ARENA_NEW(&live->meter.arena, accounts, plan->events->events.count));
	uint64_t watched = meter_account(&live->meter, accounts);

	for (size_t i = 0; i < plan->events->events.count; i++) {
		const struct event *event = &plan->events->events.items[i];
		struct reading reading = event->source == SOURCE_USAGE
						 ? usage_reading(&live->child, event->usage)
						 : account_reading(&accounts[i], event);
		run->counts[i] = (struct result){ reading, .raw = accounts[i].raw,
						  .running = accounts[i].running };
	}
	for (int field = USAGE_FIRST; field <= USAGE_LAST; field++)
		run->usage[field] =
			(struct result){ .reading = usage_reading(&live->child, field) };
	/* Rates are over the time that the counters saw, where they saw it. */
	bool shed = watched && usage_shows_lost_counters(&live->child.usage, watched,
							 live->stage->program_is_privileged);
	if (watched && !shed)
		run->usage[USAGE_CPU_TIME].reading = reading_exact(watched);
	run->work = plan->anchor ? anchor_count(&live->meter.stations.items[0].bank)
				 : (double)run->usage[USAGE_CPU_TIME].reading.value;
	if (live->rotor)
		run->turns = rotor_finish(live->rotor, accounts, watched, run->counts, run->usage);

	if (run->interrupted_by)
		demote_all(plan, run, false, (struct reason){ .cause = "the run was interrupted" });
	if (run->left_processes)
		demote_all(plan, run, false,
			   (struct reason){ "the command left processes running, and what they do "
					    "from now on is not counted",
					    "--wait-descendants counts until they have ended" });
	if (shed)
		demote_all(plan, run, true,
			   (struct reason){
				   "some of the command's CPU time went unseen: the kernel "
				   "detaches counters from a set-user-ID or unreadable program",
				   "run perftally as the program's owner, as in 'sudo perftally "
				   "stat -- COMMAND'" });
	return NULL;
}

struct tally_error *run_command(struct stage *stage, int pass, struct run *run)
{
	const struct plan *plan = stage->experiment->plan;
	AUTO(live_run_free) struct live_run live = { .stage = stage, .meter.plan = plan };
	struct launch launch = { stage->program, stage->experiment->argv,
				 .needs_peak_memory = stage->needs_peak_memory };
	TRY(replay_begin_run(&stage->input, &launch.input));
	TRY(child_create(&live.child, stage->supervisor, launch));

	struct bank_mode mode = {
		.inherit = true, .on_exec = true, .pass = pass, .all_passes = stage->interference
	};
	TRY(meter_add(&live.meter, (struct site){ .pid = live.child.pid, .cpu = -1 }, mode));
	TRY(meter_add_devices(&live.meter));
	if (stage->interference)
		TRY(rotor_new(&live.meter, stage->interference, stage->supervisor, live.child.pid,
			      &live.rotor));
	meter_start(&live.meter);
	child_release(&live.child);
	TRY(watch(&live));

	/* Asked first: one that ends in between is then counted whole, and only called partial. */
	bool left_processes = descendants_remain(stage->supervisor);
	meter_read(&live.meter);
	*run = (struct run){
		.counts = run->counts,
		.wait_status = live.child.wait_status,
		.exec_error = live.child.exec_error,
		.interrupted_by = live.interrupted_by,
		.left_processes = left_processes && !live.interrupted_by,
	};
	TRY(gather(&live, run));
	if (live.interrupted_by)
		end_descendants(&live);
	return replay_end_run(&stage->input);
}
