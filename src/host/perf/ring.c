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

static const char *records_of(const struct ring *ring)
{
	return (const char *)ring->page + getpagesize();
}

bool ring_peek(const struct ring *ring, size_t skipped, void *bytes, size_t size)
{
	size_t available = waiting(ring);
	if (skipped >= available || size > available - skipped)
		return false;
	size_t start = (ring->page->data_tail + skipped) & (ring->size - 1),
	       first = MIN(size, ring->size - start);
	memcpy(bytes, records_of(ring) + start, first);
	memcpy((char *)bytes + first, records_of(ring), size - first);
	return true;
}

const void *ring_view(const struct ring *ring, size_t size, void *scratch)
{
	size_t start = ring->page->data_tail & (ring->size - 1);
	if (size <= ring->size - start)
		return records_of(ring) + start;
	ring_peek(ring, 0, scratch, size);
	return scratch;
}

void ring_drop(struct ring *ring, size_t size)
{
	__atomic_store_n(&ring->page->data_tail, ring->page->data_tail + size, __ATOMIC_RELEASE);
}

bool ring_next(struct ring *ring, void *record, size_t size)
{
	struct perf_event_header header;
	if (!ring_peek(ring, 0, &header, sizeof(header)) || header.size < sizeof(header) ||
	    header.size > waiting(ring))
		return false;
	ring_peek(ring, 0, record, MIN(size, header.size));
	ring_drop(ring, header.size);
	return true;
}
