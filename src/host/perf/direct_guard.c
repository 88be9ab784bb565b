/* Finds the area for restartable sequences that glibc registers for each thread, since 2.35. */
#include <dlfcn.h>
#include <stddef.h>

#include "host/perf/direct.h"

/* The start of the kernel's struct rseq, which older systems have no header for. */
struct restart_area {
	uint32_t first_cpu;
	int32_t cpu; /* negative unless the kernel knows of the area */
	uint64_t sequence;
};

/* Even a weak reference would keep the shared library from loading beside an older glibc. */
#ifdef IN_SHARED_LIBRARY
#define ADDRESS_OF(name) dlsym(RTLD_DEFAULT, "__" #name)
#else
extern const ptrdiff_t rseq_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned rseq_size __asm__("__rseq_size") __attribute__((weak));
#define ADDRESS_OF(name) (&(name))
#endif

static char *thread_pointer(void)
{
	char *pointer;
#if defined(__x86_64__)
	__asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
	__asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
	return pointer;
}

struct direct_guard *direct_guard_of_caller(void)
{
	const ptrdiff_t *offset = ADDRESS_OF(rseq_offset);
	const unsigned *size = ADDRESS_OF(rseq_size);
	if (!offset || !size || !*size)
		return NULL;
	struct restart_area *area = (void *)(thread_pointer() + *offset);
	return area->cpu < 0 ? NULL : (struct direct_guard *)&area->sequence;
}
