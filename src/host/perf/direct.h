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

/*
 * The page in which the kernel describes the event, or NULL if it will not allow direct reads.
 * It decides that once, as the event opens.
 */
direct_page *direct_map(int fd);
void direct_unmap(direct_page *page); /* accepts NULL; a forked child has no pages to unmap */

/*
 * A thread that moves to another kind of core between the page and the register can fault, since
 * that register may not be there. Guarded reads are restartable sequences: the kernel starts them
 * again after a move. This gives the calling thread's guard, or NULL if the C library has none.
 */
struct direct_guard *direct_guard_of_caller(void);

/* The CPU's clock and the kernel's, at the same moment. Two of these give the first one's rate. */
struct direct_instant {
	uint64_t ticks, nanoseconds;
};

struct direct_instant direct_instant_now(uint64_t (*kernels_clock)(void));

struct direct_sample {
	uint64_t count;
	/* As the kernel last wrote the page. Their difference holds for as long as it counts. */
	uint64_t enabled, running;
	uint64_t age;	   /* what both have grown by since, if .has_age */
	uint64_t ticks;	   /* the CPU's clock, if one was given */
	uint32_t sequence; /* the page's, which grows whenever the thread gets a CPU */
	bool has_age;
};

/* Gives register @number, or anything if @page is no longer at @sequence. */
typedef uint64_t direct_source(uint32_t number, direct_page *page, uint32_t sequence,
			       struct direct_guard *guard);

/* The kernel writes the page on our own CPU, so only the compiler could reorder these two. */
ALWAYS_INLINE uint32_t direct_sequence(direct_page *page)
{
	uint32_t sequence = ((volatile direct_page *)page)->lock;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return sequence;
}

ALWAYS_INLINE bool direct_is_unchanged(direct_page *page, uint32_t sequence)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return __builtin_expect(((volatile direct_page *)page)->lock == sequence, 1);
}

/* What the kernel's clock has moved since it wrote @page, if the CPU's clock now shows @ticks. */
ALWAYS_INLINE uint64_t direct_age(direct_page *page, uint64_t ticks)
{
	if (page->cap_user_time_short)
		ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
	return page->time_offset +
	       (uint64_t)((unsigned __int128)ticks * page->time_mult >> page->time_shift);
}

/* False if the event is not on a counter now. @clock may be NULL; @guard, if @source has none. */
ALWAYS_INLINE bool direct_read(direct_page *page, direct_source *source, struct direct_guard *guard,
			       uint64_t (*clock)(void), struct direct_sample *sample)
{
	for (;;) {
		uint32_t sequence = direct_sequence(page);
		/* One load: the number that is checked must be the one that is used. */
		uint32_t index = ((volatile direct_page *)page)->index;
		if (__builtin_expect(!index, 0))
			return false;
		uint64_t raw = source(index - 1, page, sequence, guard);
		/* The register counts up to zero from below, and is narrower than the offset. */
		unsigned unused = -(unsigned)page->pmc_width % 64;
		uint64_t ticks = clock ? clock() : 0;
		bool has_age = clock && page->cap_user_time;
		*sample = (struct direct_sample){
			.count = (uint64_t)page->offset +
				 (uint64_t)((int64_t)(raw << unused) >> unused),
			.enabled = page->time_enabled,
			.running = page->time_running,
			.age = has_age ? direct_age(page, ticks) : 0,
			.ticks = ticks,
			.sequence = sequence,
			.has_age = has_age,
		};
		if (direct_is_unchanged(page, sequence))
			return true;
	}
}

/*
 * The kernel's description of the sequence from label 1 to label 2, at label 3. It goes on at label
 * 4 after a move or a signal, if it finds the C library's signature before that.
 */
#define DIRECT_SEQUENCE(signature, jump)                                                           \
	".pushsection .data.rel.ro.direct, \"aw\"; .balign 32\n"                                   \
	"3: .long 0, 0; .quad 1f, 2f - 1f, 4f; .popsection\n"                                      \
	".pushsection .text.direct, \"ax\"; .balign 4\n" signature "\n"                            \
	"4: " jump " 0f; .popsection\n"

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

static inline uint64_t direct_guarded(uint32_t number, direct_page *page, uint32_t sequence,
				      struct direct_guard *guard)
{
	uint64_t low, high;
	/* clang-format off */
	__asm__ volatile(DIRECT_SEQUENCE(".byte 0x0f, 0xb9, 0x3d; .long 0x53053053", "jmp")
			 "0: lea 3b(%%rip), %[low]; mov %[low], (%[guard])\n"
			 "1: cmp %[sequence], %[lock]; jne 2f; rdpmc\n"
			 "2: movq $0, (%[guard])"
			 : [low] "=&a"(low), "=&d"(high)
			 : "c"(number), [guard] "r"(guard), [sequence] "r"(sequence),
			   [lock] "m"(page->lock)
			 : "cc");
	/* clang-format on */
	return high << 32 | low;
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
/* clang-format off */
#define DIRECT_TABLE                                         \
	"adr %0, 5f; add %0, %0, %1, lsl #4; br %0\n"        \
	"5: .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"   \
	"16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"     \
	DIRECT_ENTRY("pmevcntr\\n\\()_el0")                  \
	".endr\n"                                            \
	DIRECT_ENTRY("pmccntr_el0")                          \
	"2:"
/* clang-format on */

static inline uint64_t direct_counter(uint32_t number)
{
	uint64_t value;
	__asm__ volatile(DIRECT_TABLE : "=&r"(value) : "r"((uint64_t)(number % 32)));
	return value;
}

static inline uint64_t direct_guarded(uint32_t number, direct_page *page, uint32_t sequence,
				      struct direct_guard *guard)
{
	uint64_t value;
	/* clang-format off */
	__asm__ volatile(DIRECT_SEQUENCE(".inst 0xd428bc00", "b")
			 "0: adrp %0, 3b; add %0, %0, :lo12:3b; str %0, [%[guard]]\n"
			 "1: ldr %w0, %[lock]; cmp %w0, %w[sequence]; b.ne 2f\n"
			 DIRECT_TABLE "str xzr, [%[guard]]"
			 : "=&r"(value)
			 : "r"((uint64_t)(number % 32)), [guard] "r"(guard),
			   [sequence] "r"(sequence), [lock] "m"(page->lock)
			 : "cc");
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

/* For a CPU with one kind of core. */
static inline uint64_t direct_unguarded(uint32_t number, direct_page *page, uint32_t sequence,
					struct direct_guard *guard)
{
	(void)page, (void)sequence, (void)guard;
	return direct_counter(number);
}
