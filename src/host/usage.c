#include "host/usage.h"

#include <sys/param.h>

#include "host/processes.h"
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

static uint64_t of_ticks(uint64_t ticks)
{
	return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool host_process_usage(pid_t pid, struct usage *usage)
{
	struct process process;
	if (!host_describe_process(NULL, pid, &process))
		return false;
	*usage = (struct usage){ of_ticks(process.user_ticks), of_ticks(process.system_ticks) };
	return true;
}

bool host_others_usage(struct usage *usage)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		COLUMNS
	};
	char text[256], *rest = text + strlen("cpu ");
	uint64_t times[COLUMNS];
	if (!host_read(NULL, text, sizeof(text), "/proc/stat") || !text_after(text, "cpu "))
		return false;
	for (int column = 0; column < COLUMNS; column++)
		times[column] = of_ticks(strtoull(rest, &rest, 10));
	struct usage own = usage_of(RUSAGE_SELF);
	uint64_t user = times[USER] + times[NICE],
		 system = times[SYSTEM] + times[IRQ] + times[SOFTIRQ];
	*usage = (struct usage){ user - MIN(own.user_time, user),
				 system - MIN(own.system_time, system) };
	return true;
}
