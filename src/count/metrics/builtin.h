/* Our own formulas for the top of the top-down tree, for cores that no catalog gives one. */
#pragma once

#include "events/formula/metric.h"
#include "host/machine/cpu.h"
#include "host/machine/machine.h"

/* The group of all that are made here. They are in TopdownL1 or TopdownL2 as well. */
#define BUILTIN_GROUP "Builtin"

/* A kind of core, here or on another machine. What is not known is 0. */
struct core_traits {
	const char *pmu;
	bool one_of_several;
	const string_vec *events; /* as sysfs names them */
	struct cpu_model model;
	bool like_skylake, icelake_or_later;
	uint32_t midr;
	unsigned slots; /* Arm's, a cycle */
};

/* Of one of @machine's cores. */
struct core_traits core_traits_of(struct machine *machine, struct pmu *pmu);

/* Appends a tree, which lives in @arena, if sysfs or the architecture defines its events. */
FALLIBLE builtin_metrics(struct arena *arena, const struct core_traits *core, metric_vec *metrics);

bool metric_is_builtin(const struct metric *metric);
