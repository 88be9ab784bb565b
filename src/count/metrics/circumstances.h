/* What formulas may ask about the machine and the run. */
#pragma once

#include "events/event.h"
#include "events/formula/formula.h"

/* NaN stands for unknown. */
struct circumstances {
	const char *cpu_id; /* or NULL */
	union {
		double facts[LITERAL_COUNT];
		struct { /* in the order of enum literal */
			double smt_on, core_wide, system_tsc_freq, has_pmem, slots;
			double num_cpus, num_cpus_online, num_cores, num_dies, num_packages;
		};
	};
	bool may_hide_smt; /* a guest that is told of none */

	/* On how many PMUs @event counts: 0 if it is unknown there. @pmu may be NULL. */
	size_t (*sources)(void *context, const char *event, const char *pmu);
	void *context;
};

/*
 * @whole has the CPUs that every row covers with all that runs on them. It is NULL if a row has
 * less: a task, a cgroup, or a single CPU. @machine must outlive @circumstances, and so must
 * @events, which gains none.
 */
FALLIBLE circumstances_read(struct circumstances *circumstances, struct machine *machine,
			    struct event_list *events, const struct cpus *whole);
