/* The events that the Armv8 architecture names. */
#pragma once

#include "events/event.h"

enum {
	ARM_INSTRUCTIONS = 0x08,
	ARM_BRANCH_MISSES = 0x10,
	ARM_CYCLES = 0x11,
	ARM_CODE_MASK = 0xffff,
	/* In config1. */
	ARM_LONG_COUNTER = 1 << 0,
	ARM_USER_ACCESS = 1 << 1,
	ARM_THRESHOLD = 0xfff << 5,
};

struct arm_event {
	uint16_t code;
	char name[24]; /* as in sysfs */
	char description[64];
};

extern const struct arm_event arm_events[];
extern const size_t arm_event_count;

const struct arm_event *arm_event_by_name(const char *name);
const struct arm_event *arm_event_by_code(uint64_t config);

/* The kernel opens any code, and one that the CPU lacks reads 0: opening proves nothing. */
enum arm_support {
	ARM_IMPLEMENTED,
	ARM_MISSING,
	ARM_UNKNOWN
};
enum arm_support arm_support(const struct pmu *pmu, uint64_t config);

/*
 * The code that the kernel would use for a generic event. Older kernels cannot aim a generic event
 * at one of several Arm PMUs, but a code reaches any.
 */
bool arm_code_for_generic(const struct pmu *pmu, uint32_t type, uint64_t config, uint64_t *code);
