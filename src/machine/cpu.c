#include "machine/cpu.h"

#include <stdio.h>

#include "host/files.h"
#include "machine/machine.h"

struct cpu_model cpu_model_read(void)
{
	struct cpu_model model = { 0 };
	/* The kernel writes only as many CPUs' entries as are read. */
	char text[512];
	if (!host_read(text, sizeof(text), "/proc/cpuinfo"))
		return model;
	const char *vendor = host_field(text, "vendor_id") ?: "",
		   *name = host_field(text, "model name") ?: "";
	if (text_after(vendor, "GenuineIntel"))
		model.vendor = VENDOR_INTEL;
	else if (text_after(vendor, "AuthenticAMD") || text_after(vendor, "HygonGenuine"))
		model.vendor = VENDOR_AMD;
	model.family = (unsigned)strtoul(host_field(text, "cpu family") ?: "", NULL, 10);
	model.model = (unsigned)strtoul(host_field(text, "model") ?: "", NULL, 10);
	snprintf(model.name, sizeof(model.name), "%.*s", (int)strcspn(name, "\n"), name);
	return model;
}

uint32_t cpu_midr(int cpu)
{
	int64_t midr = 0;
	host_read_number(&midr, CPU_FOLDER "/cpu%d/regs/identification/midr_el1", cpu);
	return (uint32_t)midr;
}
