/* Virtual time: it moves from one change to the next. */
#include <sys/param.h>

#include "kernel.h"

#define ROTATION_PERIOD (4 * MILLISECOND)

static uint64_t next_on_agenda(void)
{
	uint64_t next = NEVER;
	VEC_EACH(entry, &sim.agenda)
		next = MIN(next, entry->at);
	return next;
}

static void follow_agenda(void)
{
	/* A statement may add entries. */
	for (size_t i = 0; i < sim.agenda.count; i++) {
		struct deferred entry = sim.agenda.items[i];
		if (entry.at > sim.now)
			continue;
		sim.agenda.items[i] = (struct deferred){ NEVER, NEVER };
		if (entry.statement)
			scenario_run(entry.statement);
		else
			event_close(entry.holder);
	}
}

static bool is_woken(void)
{
	return sim.pending.child_ended || sim.pending.interrupt.signal;
}

void clock_run(uint64_t until, bool wakeable)
{
	follow_agenda();
	while (sim.now < until && !(wakeable && is_woken())) {
		uint64_t next = MIN(until, next_on_agenda());
		next = MIN(next, tasks_next_change());
		if (next == NEVER)
			sim_fail("the wait would never end; add 'interrupt at=TIME'");
		uint64_t rotation = (sim.now / ROTATION_PERIOD + 1) * ROTATION_PERIOD,
			 step = MIN(next, rotation) - sim.now;
		counting_advance(step);
		sim.now += step;
		tasks_advance(step);
		if (sim.now == rotation)
			schedule_rotate();
		follow_agenda();
	}
}

void clock_sleep(uint64_t until, bool wakeable)
{
	SIM_SELF->phases.items->asleep = true;
	tasks_place();
	clock_run(until, wakeable);
	SIM_SELF->phases.items->asleep = false;
	tasks_place();
}
