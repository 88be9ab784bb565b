#include "host/machine/cpu.h"

#include <stdio.h>

#include "host/machine/machine.h"
#include "host/signature.h"

static unsigned number_in(const char *text, const char *key)
{
	return (unsigned)strtoul(host_field(text, key) ?: "", NULL, 10);
}

struct cpu_model cpu_model_read(struct misread *misread)
{
	struct cpu_model model = { 0 };
	/* The kernel writes only as many CPUs' entries as are read. */
	char text[512];
	if (!host_read(misread, text, sizeof(text), "/proc/cpuinfo"))
		return model;
	const char *vendor = host_field(text, "vendor_id") ?: "",
		   *name = host_field(text, "model name") ?: "";
	if (text_after(vendor, "GenuineIntel"))
		model.vendor = VENDOR_INTEL;
	else if (text_after(vendor, "AuthenticAMD") || text_after(vendor, "HygonGenuine"))
		model.vendor = VENDOR_AMD;
	model.family = number_in(text, "cpu family");
	model.model = number_in(text, "model");
	snprintf(model.name, sizeof(model.name), "%.*s", (int)strcspn(name, "\n"), name);
	return model;
}

bool cpu_is_virtual(struct misread *misread)
{
	/* The first CPU's flags are enough. Arm has no such flag, and firmware has to tell. */
	static const char makers[][12] = { "QEMU", "KVM", "VMware", "Virtual", "Google" };
	char text[2 * HOST_LINE_MAX];
	if (host_read(misread, text, sizeof(text), "/proc/cpuinfo") && strstr(text, " hypervisor"))
		return true;
	if (host_read(misread, text, sizeof(text), "/sys/class/dmi/id/product_name"))
		for (size_t i = 0; i < COUNT_OF(makers); i++)
			if (text_after(text, makers[i]))
				return true;
	return host_exists(misread, "/sys/hypervisor/type");
}

uint32_t cpu_midr(struct misread *misread, int cpu)
{
	int64_t midr = 0;
	host_read_number(misread, &midr, CPU_FOLDER "/cpu%d/regs/identification/midr_el1", cpu);
	return (uint32_t)midr;
}

static bool read_signature(struct misread *misread, struct cpu_signature *signature)
{
	char text[512];
	const char *vendor = host_read(misread, text, sizeof(text), "/proc/cpuinfo")
				     ? host_field(text, "vendor_id")
				     : NULL;
	if (!vendor)
		return false;
	snprintf(signature->vendor, sizeof(signature->vendor), "%.*s", (int)strcspn(vendor, "\n"),
		 vendor);
	signature->family = number_in(text, "cpu family");
	signature->model = number_in(text, "model");
	signature->stepping = number_in(text, "stepping");
	return true;
}

struct cpu_id cpu_identify(struct misread *misread, int cpu)
{
	struct cpu_id id = { "" };
	struct cpu_signature x86;
	uint32_t midr = cpu_midr(misread, cpu);
	if (midr)
		return cpu_id_of_midr(midr);
	if (host_cpu_signature(&x86) || read_signature(misread, &x86))
		snprintf(id.text, sizeof(id.text), "%s-%u-%X-%X", x86.vendor, x86.family, x86.model,
			 x86.stepping);
	return id;
}
