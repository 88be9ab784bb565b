#include "host/sched.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return nanoseconds_of(now);
}

uint64_t host_date(void)
{
	return read_clock(CLOCK_REALTIME);
}

uint64_t host_boot_date(void)
{
	return host_date() - read_clock(CLOCK_BOOTTIME);
}

uint64_t host_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t host_raw_now(void)
{
	return read_clock(CLOCK_MONOTONIC_RAW);
}

void host_nap(void)
{
	UNCANCELLABLE;
	nanosleep(&(struct timespec){ 0, MILLISECOND }, NULL);
}

uint64_t host_cpu_time(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t host_tick(void)
{
	struct timespec tick = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (uint64_t)tick.tv_nsec;
}

/* The kernel looks for the end of one after each tick, or with quick ticks after every third. */
uint64_t host_grace_period(void)
{
	return MAX(4 * host_tick(), 10 * MILLISECOND);
}

int host_current_cpu(void)
{
	return sched_getcpu();
}

bool host_allowed_cpus(struct cpus *set)
{
	return sched_getaffinity(0, sizeof(*set), (cpu_set_t *)set) == 0;
}

bool host_confine(const struct cpus *set)
{
	return sched_setaffinity(0, sizeof(*set), (const cpu_set_t *)set) == 0;
}

bool host_move_to(int cpu)
{
	struct cpus only = { 0 };
	cpus_add(&only, cpu);
	return host_confine(&only);
}

/* The first version of the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/* Since Linux 6.12 an ordinary thread with a short slice is let in first. Gives the old slice. */
static uint64_t set_time_slice(uint64_t slice)
{
	struct scheduling scheduling = { 0 };
	if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) ||
	    scheduling.policy != SCHED_OTHER)
		return 0;
	uint64_t old = scheduling.runtime;
	scheduling.runtime = slice;
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
	return old;
}

struct haste host_begin_haste(void)
{
	struct haste haste = { true, prctl(PR_GET_TIMERSLACK), set_time_slice(100 * MICROSECOND) };
	prctl(PR_SET_TIMERSLACK, MICROSECOND);
	return haste;
}

void host_end_haste(struct haste *haste)
{
	if (!haste->begun)
		return;
	prctl(PR_SET_TIMERSLACK, haste->timer_slack);
	set_time_slice(haste->time_slice);
	haste->begun = false;
}

struct precedence host_begin_precedence(void)
{
	errno = 0;
	int nice = getpriority(PRIO_PROCESS, 0);
	return (struct precedence){ !errno && !setpriority(PRIO_PROCESS, 0, PRIO_MIN), nice };
}

void host_end_precedence(struct precedence *precedence)
{
	if (precedence->begun)
		setpriority(PRIO_PROCESS, 0, precedence->nice);
	precedence->begun = false;
}
