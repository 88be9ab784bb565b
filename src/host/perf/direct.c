#include "host/perf/direct.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	INSTANT_TRIES = 3, /* an interrupt can come between the two clocks */
};

direct_page *direct_map(int fd)
{
	direct_page *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return NULL;
	if (page->cap_user_rdpmc)
		return page;
	direct_unmap(page);
	return NULL;
}

void direct_unmap(direct_page *page)
{
	if (page)
		munmap((void *)page, (size_t)getpagesize());
}

struct direct_instant direct_instant_now(uint64_t (*kernels_clock)(void))
{
	struct direct_instant best = { 0 };
	uint64_t least = UINT64_MAX;
	for (int i = 0; i < INSTANT_TRIES; i++) {
		uint64_t before = direct_clock(), now = kernels_clock(),
			 gap = direct_clock() - before;
		if (gap < least) {
			least = gap;
			best = (struct direct_instant){ before + gap / 2, now };
		}
	}
	return best;
}
