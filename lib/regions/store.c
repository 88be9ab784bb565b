#include "lib/regions/store.h"

#include <errno.h>
#include <sys/param.h>

#include "host/memory.h"
#include "host/tasks.h"

/* "tallyRg" and the number of this layout: a program may have been linked with another version. */
#define STORE_MAGIC UINT64_C(0x74616c6c79526701)

enum {
	STORE_SIZE = 256 << 20, /* only what is used takes memory */
	RECORD_ALIGNMENT = 128, /* threads do not share a cache line */
};

struct store_header {
	uint64_t magic;
	uint64_t used, last; /* offsets */
	uint64_t overflowed;
	uint64_t flags, event_count;
	char events[];
};

static struct tally_error *start(struct store *store, const char *events, uint64_t flags)
{
	if (!store->header)
		return error_system(errno, "cannot make shared memory for the regions");
	size_t used = roundup(sizeof(*store->header) + strlen(events) + 1, RECORD_ALIGNMENT);
	if (used > store->size)
		return error_advise(error_new(TALLY_ERROR_LIMIT, "there is no room for regions"),
				    "raise the limit on file size with 'ulimit -f'");
	*store->header = (struct store_header){ STORE_MAGIC, used, .flags = flags,
						.event_count = store->event_count };
	memcpy(store->header->events, events, strlen(events) + 1);
	return NULL;
}

struct tally_error *store_create(struct store *store, const char *events, size_t event_count,
				 uint64_t flags)
{
	*store = (struct store){ .size = STORE_SIZE, .event_count = event_count };
	store->header =
		host_memory_offer(&store->size, &store->fd, store->address, sizeof(store->address));
	return start(store, events, flags);
}

struct tally_error *store_create_private(struct store *store, size_t event_count)
{
	*store = (struct store){ host_memory_map(STORE_SIZE, -1), STORE_SIZE, event_count };
	return start(store, "", 0);
}

struct tally_error *store_join(struct store *store, const char *address, const char **events,
			       uint64_t *flags)
{
	*store = (struct store){ 0 };
	const struct store_header *header = store->header = host_memory_join(address, &store->size);
	if (!header)
		return error_advise(
			error_system(errno, "cannot reach the perftally that collects the regions"),
			"run the program as perftally's user and in its PID namespace, or let it "
			"report by itself, with PERFTALLY_REGIONS");
	if (store->size <= sizeof(*header) || header->magic != STORE_MAGIC ||
	    !memchr(header->events, 0, store->size - sizeof(*header))) {
		store_free(store);
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "the perftally that collects the regions does not go "
					      "with libperftally " PERFTALLY_VERSION),
				    "use the same version of both");
	}
	store->event_count = header->event_count;
	*events = header->events;
	*flags = header->flags;
	return NULL;
}

void store_free(struct store *store)
{
	host_memory_unmap(store->header, store->size);
	if (*store->address)
		close(store->fd);
	*store = (struct store){ 0 };
}

static size_t text_offset(const struct store *store, uint32_t kind)
{
	return sizeof(struct record) +
	       (kind == RECORD_REGION ? store->event_count * sizeof(struct figure) : 0);
}

struct record *store_add(struct store *store, enum record_kind kind, const char *text,
			 size_t text_size)
{
	struct store_header *header = store->header;
	size_t size = roundup(text_offset(store, kind) + text_size, RECORD_ALIGNMENT);
	uint64_t offset = __atomic_fetch_add(&header->used, size, __ATOMIC_RELAXED);
	if (offset > store->size || size > store->size - offset) {
		RECORD_SET(header->overflowed, true);
		return NULL;
	}
	/* All of it is written, so that its page faults come now and not in a region. */
	struct record *record = memset((char *)header + offset, 0, size);
	*record = (struct record){
		.kind = kind, .text_size = (uint32_t)text_size, .pid = getpid(), .tid = gettid()
	};
	host_thread_name(record->comm);
	memcpy((char *)record + text_offset(store, kind), text, text_size);

	uint64_t last = __atomic_load_n(&header->last, __ATOMIC_RELAXED);
	do
		record->previous = last;
	while (!__atomic_compare_exchange_n(&header->last, &last, offset, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
	return record;
}

void store_fail(struct store *store, const char *cause)
{
	store_add(store, RECORD_FAILURE, cause, strlen(cause) + 1);
}

bool store_overflowed(const struct store *store)
{
	return __atomic_load_n(&store->header->overflowed, __ATOMIC_RELAXED);
}

static void copy_words(void *to, const void *from, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = __atomic_load_n((const uint64_t *)((const char *)from + at),
						__ATOMIC_ACQUIRE);
		memcpy((char *)to + at, &word, sizeof(word));
	}
}

/* Leaves @entry empty if there is no sound record at @offset. It must fit in *@room. */
static struct tally_error *read_record(const struct store *store, struct arena *arena,
				       uint64_t offset, size_t *room, struct entry *entry)
{
	struct record head;
	if (offset % RECORD_ALIGNMENT || offset > store->size - sizeof(head))
		return NULL;
	const struct record *shared = (const void *)((const char *)store->header + offset);
	copy_words(&head, shared, sizeof(head));
	size_t before_text = text_offset(store, head.kind), size = before_text + head.text_size;
	if (head.kind > RECORD_FAILURE || !head.text_size || size > store->size - offset ||
	    size > *room)
		return NULL;
	*room -= size;

	struct record *record = arena_array(arena, size, 1);
	TRY_ALLOC(record);
	*record = head;
	record->comm[sizeof(record->comm) - 1] = '\0';
	copy_words(record->figures, shared->figures, before_text - sizeof(head));
	/* A call that began or ended meanwhile may be in only some of the figures. */
	record->open |= __atomic_load_n(&shared->open, __ATOMIC_ACQUIRE) ||
			__atomic_load_n(&shared->calls, __ATOMIC_ACQUIRE) != head.calls;
	char *text = (char *)record + before_text;
	memcpy(text, (const char *)shared + before_text, head.text_size - 1);
	*entry = (struct entry){ record, text };
	return NULL;
}

struct tally_error *store_read(const struct store *store, struct arena *arena, entry_vec *entries,
			       bool *damaged)
{
	uint64_t offset = __atomic_load_n(&store->header->last, __ATOMIC_ACQUIRE);
	/* Records that lead round in a circle soon add up to more than was used. */
	size_t room = MIN(__atomic_load_n(&store->header->used, __ATOMIC_RELAXED), store->size);
	while (offset) {
		struct entry entry = { 0 };
		TRY(read_record(store, arena, offset, &room, &entry));
		if (!entry.record)
			break;
		TRY_ALLOC(VEC_PUSH(arena, entries, entry));
		offset = entry.record->previous;
	}
	*damaged = offset || store->header->magic != STORE_MAGIC;
	if (*damaged)
		entries->count = 0;
	for (size_t i = 0, j = entries->count; i + 1 < j; i++) {
		struct entry later = entries->items[i];
		entries->items[i] = entries->items[--j];
		entries->items[j] = later;
	}
	return NULL;
}
