/* The kernel's files that hold one setting each. Failures set errno. */
#pragma once

#include "host/machine/machine.h"

#define CPUFREQ_FOLDER CPU_FOLDER "/cpufreq"
#define HUGEPAGES_FILE "/sys/kernel/mm/transparent_hugepage/enabled"

#define SUBJECT_CPUS "cpus" /* what the settings that take CPUs offline have in common */

/* A file that is only to be put back later, since another change disturbs it, has no @value. */
struct knob_change {
	const char *path, *old, *value;
};

static inline bool change_is_real(const struct knob_change *change)
{
	return change->value && !text_equal(change->old, change->value);
}

/* Only these are ever written, whatever the journal says. */
bool knob_is_known(const char *path);

/*
 * The value as it would be written: of "a [b] c" it is "b", and of a CPU's msr device the
 * prefetchers' register, as "0xf". NULL if it cannot be read.
 */
const char *knob_read(struct misread *misread, struct arena *arena, const char *path);

bool knob_may_write(const char *path);

/* EIO if the kernel takes @value and then shows another. */
bool knob_write(const char *path, const char *value);
