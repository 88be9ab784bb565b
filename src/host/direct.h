/*
 * Reads a counter from its register, with no system call. Only the counted thread may: any other
 * would get its own CPU's register, and no error.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef const struct perf_event_mmap_page direct_page;

/* The page in which the kernel describes the event, or NULL if it will not allow direct reads. */
direct_page *direct_map(int fd);
void direct_unmap(direct_page *page); /* accepts NULL; a forked child has no pages to unmap */

struct direct_sample {
	uint64_t count, enabled, running;
};

/* What the kernel's clock has moved since it wrote @page, if the CPU's clock now shows @ticks. */
ALWAYS_INLINE uint64_t direct_age(direct_page *page, uint64_t ticks)
{
	if (page->cap_user_time_short)
		ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
	return page->time_offset +
	       (uint64_t)((unsigned __int128)ticks * page->time_mult >> page->time_shift);
}

/*
 * False if the event is not on a counter now, or if @clock is given and the kernel does not tell
 * how to use it. Without a @clock the two times are old, and only their difference is of use.
 */
ALWAYS_INLINE bool direct_read(direct_page *page, uint64_t (*counter)(uint32_t number),
			       uint64_t (*clock)(void), struct direct_sample *sample)
{
	/* The kernel writes the page on our own CPU, so only the compiler could reorder this. */
	volatile direct_page *shared = page;
	for (;;) {
		uint32_t sequence = shared->lock;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		/* One load: the number that is checked must be the one that is used. */
		uint32_t index = shared->index;
		if (!index || !page->cap_user_rdpmc || (clock && !page->cap_user_time))
			return false;
		/* The register counts up to zero from below, and is narrower than the offset. */
		uint64_t unused = -(uint64_t)page->pmc_width % 64;
		int64_t raw = (int64_t)(counter(index - 1) << unused) >> unused;
		uint64_t age = clock ? direct_age(page, clock()) : 0;
		*sample = (struct direct_sample){ (uint64_t)page->offset + (uint64_t)raw,
						  page->time_enabled + age,
						  page->time_running + age };
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		if (__builtin_expect(shared->lock == sequence, 1))
			return true;
	}
}

/* Each architecture's: direct_fence() lets the instructions before it finish. */
#if defined(__x86_64__)

ALWAYS_INLINE void direct_fence(void)
{
	__asm__ volatile("lfence" ::: "memory");
}

static inline uint64_t direct_counter(uint32_t number)
{
	return __builtin_ia32_rdpmc((int)number);
}

static inline uint64_t direct_clock(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

ALWAYS_INLINE void direct_fence(void)
{
	__asm__ volatile("isb" ::: "memory");
}

/* A jump may have to land on BTI's pad, which takes the place of the padding. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define DIRECT_ENTRY(name) "bti j; mrs %0, " name "; b 2f; nop\n"
#else
#define DIRECT_ENTRY(name) "mrs %0, " name "; b 2f; nop; nop\n"
#endif

/*
 * A register's name is part of the instruction, so this jumps into a table of them: every counter
 * then costs the same. Number 31 is the cycle counter.
 */
static inline uint64_t direct_counter(uint32_t number)
{
	uint64_t value;
	/* clang-format off */
	__asm__ volatile("adr %0, 1f; add %0, %0, %1, lsl #4; br %0\n"
			 "1: .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
			 "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
			 DIRECT_ENTRY("pmevcntr\\n\\()_el0")
			 ".endr\n"
			 DIRECT_ENTRY("pmccntr_el0")
			 "2:"
			 : "=&r"(value)
			 : "r"((uint64_t)(number % 32)));
	/* clang-format on */
	return value;
}

static inline uint64_t direct_clock(void)
{
	uint64_t ticks;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#else
#error "perftally reads the counters of x86-64 and arm64"
#endif
