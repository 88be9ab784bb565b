/* Made-up machines: sysfs trees that host_open() reads in place of the real one. */
#pragma once

#include "events/event.h"

enum fixture_machine {
	NO_PMU,	      /* with tracepoints, as all the others */
	SERVER,	      /* x86, with AMD's split event field and several uncore PMUs */
	INTEL_HYBRID, /* cpu_core and cpu_atom */
	ARM,	      /* with every architected event but bus_cycles */
	ARM_HYBRID,   /* the big cores alone have l1d_cache; a third kind is switched off */
};

enum {
	TYPE_ATOM = 10,
	TYPE_ARM,
	TYPE_ARM_BIG,
	TYPE_DEVICE,
};

/* Replaces the machine before. */
void fixture_use(enum fixture_machine kind);

/* The same, with four CPUs and no more: the test adds files, before it asks about the machine. */
struct machine *fixture_use_empty(void);
PRINTF_LIKE(2, 3) void fixture_put(const char *text, const char *path_format, ...);
void fixture_link(const char *target, const char *path);

int fixture_teardown(void **state);

/* What these give is good until the next call of either. */
FALLIBLE fixture_try(const char *text, struct event_list **list);
struct event_list *fixture_parse(const char *text);
