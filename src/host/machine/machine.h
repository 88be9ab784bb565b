/* This machine as sysfs describes it. Each part is read when it is first asked for. */
#pragma once

#include "host/files.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"
#define CPU_FOLDER "/sys/devices/system/cpu"
#define SYSCTL_FOLDER "/proc/sys/kernel"

/* Where a term's value goes in an event's attributes. */
struct term_layout {
	const char *term; /* one of the PMU's formats */
	int field;
	uint64_t bits;
};

struct pmu {
	const char *name;
	uint32_t type;
	bool core;	  /* the counters of one kind of CPU core */
	bool system_wide; /* counts a package or device, never a task */
	bool host_only;	  /* refuses events that do not exclude guests */
	bool assumed;	  /* stands in for a core PMU where sysfs shows none */
	struct cpus cpus; /* online ones of a core PMU, or where to open a system-wide one */

	struct misread *misread; /* its machine's */
	bool described;
	bool annotated; /* some alias has a scale, a unit or the like */
	string_vec aliases, formats;
	VEC(struct term_layout) layouts; /* of the formats that have been used */
};

typedef VEC(struct pmu *) pmu_vec;

/* A zeroed machine is ready for use, and then must not move. */
struct machine {
	struct arena arena;
	struct misread misread;
	string_vec pmu_names;
	pmu_vec pmus, cores;
	struct cpus online;
	unsigned kinds_of_core; /* after machine_cores(): also those that are switched off */
	bool pmus_listed, online_read;
};

void machine_free(struct machine *machine);

/*
 * After a misread, what is known of @machine may lack a part, for good. So each fallible call that
 * is given a machine returns through this.
 */
static inline FALLIBLE machine_check(const struct machine *machine, struct tally_error *error)
{
	return misread_check(&machine->misread, error);
}

const struct cpus *machine_online(struct machine *machine);
const string_vec *machine_pmu_names(struct machine *machine);

/* @name is spelt as in sysfs. *@pmu is NULL if there is no such PMU. */
FALLIBLE machine_pmu(struct machine *machine, const char *name, struct pmu **pmu);

/* Never empty: only opening an event can show that there are no counters. */
FALLIBLE machine_cores(struct machine *machine, const pmu_vec **cores);

/* Fills @pmu->aliases and @pmu->formats. */
void machine_describe_pmu(struct machine *machine, struct pmu *pmu);

/* The PMU's own spelling of an event or a term, or NULL. */
const char *machine_find_alias(struct machine *machine, struct pmu *pmu, const char *name);
const char *machine_find_format(struct machine *machine, struct pmu *pmu, const char *name);

/* Arm's own PMU, which Apple's cores do not have. */
bool pmu_is_arm_core(const struct pmu *pmu);
bool pmu_is_apple_core(const struct pmu *pmu);

/* Their drivers accept any precision of sampling, and have none. */
static inline bool pmu_ignores_precision(const struct pmu *pmu)
{
	return pmu_is_arm_core(pmu) || pmu_is_apple_core(pmu);
}

/* Whether the PMU of this name writes a trace to an AUX buffer, and counts nothing. */
bool pmu_name_is_tracer(const char *name);

/* A big core of Intel's from Ice Lake on, even in a guest that has no slots. */
bool pmu_is_icelake_or_later(const struct pmu *pmu);
