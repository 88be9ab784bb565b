/* Work whose counts are known by construction. */
#pragma once

#include <sys/mman.h>

#include "../workloads/workload.h"

/* Takes @pages page faults and no more: the sanitizers' shadow of them would take its own. */
__attribute__((no_sanitize("address", "thread"))) static inline void touch_pages(size_t pages)
{
	size_t page = (size_t)getpagesize(), size = (pages + 1) * page;
	char *memory = (char *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	syscall(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page] = 1;
	syscall(SYS_munmap, memory, size);
}
