#include "host/usage.h"

#include "host/sched.h"

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

struct usage usage_from(const struct rusage *spent)
{
	return (struct usage){
		.user_time = nanoseconds(spent->ru_utime),
		.system_time = nanoseconds(spent->ru_stime),
		.minor_faults = (uint64_t)spent->ru_minflt,
		.major_faults = (uint64_t)spent->ru_majflt,
		.switches = (uint64_t)(spent->ru_nvcsw + spent->ru_nivcsw),
		.voluntary_switches = (uint64_t)spent->ru_nvcsw,
		.peak_memory = (uint64_t)spent->ru_maxrss * 1024,
	};
}

static struct usage usage_of(int whom)
{
	struct rusage spent = { 0 };
	getrusage(whom, &spent);
	return usage_from(&spent);
}

struct usage host_thread_usage(void)
{
	return usage_of(RUSAGE_THREAD);
}

struct usage host_children_usage(void)
{
	return usage_of(RUSAGE_CHILDREN);
}
