/* What an x86 processor says that it is. */
#pragma once

#include <stdbool.h>

struct cpu_signature {
	char vendor[13];
	unsigned family, model, stepping;
};

/*
 * Asks the processor, since older kernels poll every CPU's frequency when /proc/cpuinfo is opened.
 * False on other architectures, and where another file stands in for that one.
 */
bool host_cpu_signature(struct cpu_signature *signature);
