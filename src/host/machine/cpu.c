#include "host/machine/cpu.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/vfs.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "host/machine/machine.h"

enum {
	VENDOR_LENGTH = 12,
};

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

static struct cpu_id x86_id(const char *vendor, unsigned family, unsigned model, unsigned stepping)
{
	struct cpu_id id;
	snprintf(id.text, sizeof(id.text), "%.*s-%u-%X-%X",
		 (int)MIN(strcspn(vendor, "\n"), VENDOR_LENGTH), vendor, family, model, stepping);
	return id;
}

struct cpu_id cpu_identify(struct misread *misread, int cpu)
{
	uint32_t midr = cpu_midr(misread, cpu);
	if (midr)
		return cpu_id_of_midr(midr);
#ifdef __x86_64__
	/*
	 * Older kernels poll every CPU's frequency when /proc/cpuinfo is opened. So the processor
	 * is asked, unless another file stands in for that one.
	 */
	struct statfs system;
	AUTO_CLOSE int fd = host_open(AT_FDCWD, "/proc/cpuinfo", O_PATH);
	if (fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
		unsigned version, name[4] = { 0 }, unused[3];
		__cpuid(0, version, name[0], name[2], name[1]);
		__cpuid(1, version, unused[0], unused[1], unused[2]);
		unsigned family = version >> 8 & 0xf, model = version >> 4 & 0xf;
		return x86_id((const char *)name,
			      family + (family == 0xf ? version >> 20 & 0xff : 0),
			      model | (family >= 6 ? version >> 12 & 0xf0 : 0), version & 0xf);
	}
#endif
	char text[512] = "";
	host_read(misread, text, sizeof(text), "/proc/cpuinfo");
	const char *vendor = host_field(text, "vendor_id");
	if (!vendor)
		return (struct cpu_id){ "" };
	return x86_id(vendor, number_in(text, "cpu family"), number_in(text, "model"),
		      number_in(text, "stepping"));
}
