/* What the workloads share. They use nothing of perftally's, so that they can judge it. */
#pragma once

#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	EXIT_USAGE = 2,
	MAX_COUNTERS = 64
};

/* Costs a few instructions a digit and nothing else, unlike strtoul(). */
static inline uint64_t parse_number(const char *text)
{
	const char *digit = text;
	uint64_t number = 0;

	for (; *digit >= '0' && *digit <= '9'; digit++)
		number = number * 10 + (*digit - '0');
	if (*digit || digit == text)
		errx(EXIT_USAGE, "'%s' is not a number", text);
	return number;
}

static inline int parse_counters(const char *text)
{
	uint64_t count = parse_number(text);

	if (count < 1 || count > MAX_COUNTERS)
		errx(EXIT_USAGE, "choose 1 to %d counters", MAX_COUNTERS);
	return (int)count;
}

/* Retires two instructions a turn, one of them a branch. */
static inline void spin(uint64_t turns)
{
	if (!turns)
		return;
#if defined(__aarch64__)
	__asm__ volatile("0: sub %0, %0, 1; cbnz %0, 0b" : "+r"(turns));
#elif defined(__x86_64__)
	__asm__ volatile("0: dec %0; jnz 0b" : "+r"(turns) : : "cc");
#else
#error "no two-instruction loop for this architecture"
#endif
}

/* Takes a minor fault for each page. The mapping has one more, since an empty one is an error. */
__attribute__((no_sanitize("address", "thread"))) static inline void *touch_pages(size_t pages)
{
	size_t page = sysconf(_SC_PAGESIZE), size = (pages + 1) * page;
	char *memory = (char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	/* A huge page would serve many touches with one fault. */
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page] = 1;
	return memory;
}

/* Opens `instructions` with the flags in attr. Returns -1 and sets errno on failure. */
static inline int open_instructions(struct perf_event_attr attr, pid_t pid, int cpu, int leader)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, leader, 0);
}

/* Becomes the command, or exits as a shell would. */
__attribute__((noreturn)) static inline void become(char **command)
{
	execvp(command[0], command);
	err(errno == ENOENT ? 127 : 126, "%s", command[0]);
}
