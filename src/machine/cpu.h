/* Which processor this is. */
#pragma once

#include <stdint.h>

enum cpu_vendor {
	VENDOR_OTHER,
	VENDOR_INTEL,
	VENDOR_AMD
};

struct cpu_model {
	enum cpu_vendor vendor; /* of x86 CPUs */
	unsigned family, model;
	char name[96]; /* may be empty */
};

/* Of the first CPU. */
struct cpu_model cpu_model_read(void);

/* Arm's main ID register of @cpu, or 0. */
uint32_t cpu_midr(int cpu);
