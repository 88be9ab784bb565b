/* What makes counting fail on this machine, or makes counts noisy. */
#pragma once

#include "host/machine/access.h"
#include "host/machine/machine.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOISE,	 /* counts are right, but vary from run to run */
	VERDICT_LIMIT,	 /* less can be counted, or less exactly */
	VERDICT_PROBLEM, /* counting fails */
};

struct finding {
	const char *check;
	enum verdict verdict;
	const char *text;
	const char *fix; /* or NULL */
};

/* The caller fills in what it found by trying. The rest comes from the machine's description. */
struct checkup {
	struct machine *machine;
	struct arena *arena;
	const struct access *access;
	bool whole_cpus; /* may be counted */
	bool no_pmu;

	VEC(struct finding) findings;
};

/* Permissions, containers, the PMU and the watchdog. */
FALLIBLE checkup_counting(struct checkup *checkup);

/* User-space reads, limits, the governor, turbo, SMT and ASLR. */
FALLIBLE checkup_settings(struct checkup *checkup);

/* A NULL @text stands for an allocation that failed. */
FALLIBLE checkup_add(struct checkup *checkup, const char *check, enum verdict verdict,
		     const char *text, const char *fix);
