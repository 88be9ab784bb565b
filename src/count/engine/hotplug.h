/* CPUs that go offline or come online during a run, where no counter's clock shows it. */
#pragma once

#include "count/engine/meter.h"

/* A zeroed one watches nothing, and can be freed. */
struct hotplug {
	struct meter *meter;
	const struct cpus *counted; /* NULL unless a CPU beyond these could come, and be missed */
	VEC(struct sentinel) sentinels;
	bool has_sleepers;	/* CPUs beyond those that are there, but offline */
	uint64_t sleepers_work; /* at the last look */
	struct misread misread;
};

/* Any CPU beyond @known that is online, if only between two looks, is news from now on. */
void hotplug_expect_any(struct hotplug *hotplug, const struct cpus *known);

/* For banks on all of @online, that are to stand for the whole machine. */
void hotplug_expect_more(struct hotplug *hotplug, const struct cpus *online);

/* For a cgroup's banks on @cpu, whose clocks stand still whenever it does not run. */
FALLIBLE hotplug_watch(struct hotplug *hotplug, int cpu);

struct hotplug_news {
	struct cpus gone; /* though they may be back */
	bool any_gone, any_new;
};

/* After a read: whether anything has happened, and which of a meter's banks that concerns. */
bool hotplug_look(struct hotplug *hotplug, struct hotplug_news *news);
void hotplug_flag(struct meter *meter, const struct hotplug_news *news);

/* Both, for its own meter. */
FALLIBLE hotplug_check(struct hotplug *hotplug);

/* After a mark: replaces the banks of CPUs that are back, since the old ones stay off. */
FALLIBLE hotplug_reopen(struct hotplug *hotplug);

void hotplug_free(struct hotplug *hotplug);
