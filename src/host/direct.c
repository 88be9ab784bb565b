#include "host/direct.h"

#include <sys/mman.h>
#include <unistd.h>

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
