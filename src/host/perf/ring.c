#include "host/perf/ring.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page_size = (size_t)getpagesize();
	void *memory =
		mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory != MAP_FAILED)
		*ring = (struct ring){ memory, pages * page_size };
	return memory != MAP_FAILED;
}

void ring_unmap(struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, ring->size + (size_t)getpagesize());
	*ring = (struct ring){ 0 };
}

bool ring_share(int fd, int owner)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner) == 0;
}

bool ring_event_id(int fd, uint64_t *id)
{
	return ioctl(fd, PERF_EVENT_IOC_ID, id) == 0;
}

bool ring_event_has_ended(int fd)
{
	struct pollfd event = { fd };
	return poll(&event, 1, 0) == 1 && event.revents & POLLHUP;
}

bool ring_event_set_pace(int fd, uint64_t pace)
{
	return ioctl(fd, PERF_EVENT_IOC_PERIOD, &pace) == 0;
}

static size_t waiting(const struct ring *ring)
{
	return ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) -
				    ring->page->data_tail
			  : 0;
}

bool ring_is_full(const struct ring *ring, size_t size)
{
	return ring->page && waiting(ring) + size >= ring->size;
}

static void copy_out(const struct ring *ring, void *to, size_t length)
{
	const char *records = (const char *)ring->page + getpagesize();
	size_t start = ring->page->data_tail & (ring->size - 1),
	       first = MIN(length, ring->size - start);
	memcpy(to, records + start, first);
	memcpy((char *)to + first, records, length - first);
}

bool ring_next(struct ring *ring, void *record, size_t size)
{
	struct perf_event_header header;
	size_t available = waiting(ring);
	if (available < sizeof(header))
		return false;
	copy_out(ring, &header, sizeof(header));
	if (header.size < sizeof(header) || header.size > available)
		return false;
	copy_out(ring, record, MIN(size, header.size));
	__atomic_store_n(&ring->page->data_tail, ring->page->data_tail + header.size,
			 __ATOMIC_RELEASE);
	return true;
}
