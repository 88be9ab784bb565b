#include "tools/export/monitor.h"

#include "count/engine/harvest.h"

static struct tally_error *equip(struct monitor *monitor, const struct monitor_setup *setup)
{
	struct experiment *experiment = &monitor->experiment;
	if (monitor->cgroup) {
		experiment->target.cgroups = (string_vec){ &monitor->cgroup, 1, 1 };
		experiment->target.only_cgroups = true;
	} else {
		experiment->split.scope = SCOPE_CPU;
	}
	TRY(sites_open(&monitor->sites, experiment, &monitor->meter,
		       (struct bank_mode){ .all_passes = setup->interference }, 0));
	return setup->interference
		       ? rotor_new(&monitor->meter, setup->interference, setup->supervisor,
				   experiment->timing.interval, &monitor->rotor)
		       : NULL;
}

struct tally_error *monitor_open(const struct monitor_setup *setup, const char *cgroup,
				 struct monitor **result)
{
	struct monitor *monitor = malloc(sizeof(*monitor));
	TRY_ALLOC(monitor);
	*monitor = (struct monitor){ setup->experiment, cgroup,
				     .meter = { .plan = setup->experiment.plan,
						.pass = setup->pass } };
	struct tally_error *error = equip(monitor, setup);
	if (error)
		monitor_close(monitor);
	else
		*result = monitor;
	return error;
}

void monitor_close(struct monitor *monitor)
{
	if (!monitor)
		return;
	rotor_free(monitor->rotor);
	sites_free(&monitor->sites);
	meter_free(&monitor->meter);
	free(monitor);
}

struct tally_error *monitor_read(struct monitor *monitor)
{
	meter_read(&monitor->meter);
	return monitor->rotor ? rotor_catch_up(monitor->rotor) : NULL;
}

struct tally_error *monitor_end_round(struct monitor *monitor, struct arena *arena,
				      struct results *results)
{
	TRY(harvest(&monitor->meter, PERIOD_INTERVAL, arena, results));
	rotor_mark(monitor->rotor);
	return meter_mark(&monitor->meter);
}
