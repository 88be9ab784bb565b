#include "host/signature.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "host/files.h"

bool host_cpu_signature(struct cpu_signature *signature)
{
	struct statfs system;
	AUTO_CLOSE int fd = host_open(AT_FDCWD, "/proc/cpuinfo", O_PATH);
	if (fd < 0 || fstatfs(fd, &system) || system.f_type != PROC_SUPER_MAGIC)
		return false;
	unsigned version, name[3];
	*signature = (struct cpu_signature){ 0 };
	__cpuid(0, version, name[0], name[2], name[1]);
	memcpy(signature->vendor, name, sizeof(name));
	__cpuid(1, version, name[0], name[1], name[2]);
	unsigned family = version >> 8 & 0xf;
	signature->family = family + (family == 0xf ? version >> 20 & 0xff : 0);
	signature->model = (version >> 4 & 0xf) | (family >= 6 ? version >> 12 & 0xf0 : 0);
	signature->stepping = version & 0xf;
	return true;
}
#else
bool host_cpu_signature(struct cpu_signature *signature)
{
	(void)signature;
	return false;
}
#endif
