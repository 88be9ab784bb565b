#include "host/perf/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int host_perf_open(const struct perf_event_attr *attr, struct site site, int leader)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.cgroup ? PERF_FLAG_PID_CGROUP : 0);
	/* The kernel writes to an attr whose size it refuses. */
	struct perf_event_attr copy = *attr;
	copy.size = sizeof(copy);
	return (int)TEMP_FAILURE_RETRY(
		syscall(SYS_perf_event_open, &copy, site.pid, site.cpu, leader, flags));
}

ssize_t host_perf_read(int fd, void *buffer, size_t size)
{
	/* Unlike read(), this is no point at which a thread can be cancelled. */
	return TEMP_FAILURE_RETRY(syscall(SYS_read, fd, buffer, size));
}

int host_perf_switch(int leader, bool on)
{
	return (int)TEMP_FAILURE_RETRY(
		ioctl(leader, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0));
}

void host_perf_close(int fd)
{
	int before = errno;
	if (fd >= 0)
		close(fd);
	errno = before;
}

bool host_perf_has_one_context(void)
{
	struct utsname system;
	return uname(&system) == 0 && strverscmp(system.release, "6.2") >= 0;
}

int host_perf_filter(int fd, const char *filter)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter);
}
