/* Records as the kernel would have made them. */
#include <sys/mman.h>
#include <sys/param.h>

#include "binary/perfdata/writer.h"

enum {
	NAME_MOST = 4095,
};

/* Up to the name, and then what identifies the record. */
struct parts {
	uint64_t words[8];
	size_t count;
};

static void add_word(struct parts *parts, uint64_t word)
{
	parts->words[parts->count++] = word;
}

static void add_pair(struct parts *parts, int32_t first, int32_t second)
{
	memcpy(&parts->words[parts->count++], (int32_t[]){ first, second }, sizeof(uint64_t));
}

void writer_add_record(struct writer *writer, const struct perf_event_header *record)
{
	fwrite_unlocked(record, record->size, 1, writer->pending.stream);
}

void writer_add_mark(struct writer *writer, uint32_t type)
{
	struct perf_event_header mark = { .type = type, .size = sizeof(mark) };
	writer_add_record(writer, &mark);
}

static void describe_map(const struct change *map, struct perf_event_header *header,
			 struct parts *body)
{
	header->type = PERF_RECORD_MMAP2;
	header->misc = (map->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
		       (map->id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0) |
		       (map->executable || map->kernel ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	add_pair(body, map->pid, map->tid);
	add_word(body, map->start);
	add_word(body, map->length);
	add_word(body, map->offset);
	struct {
		uint8_t size, reserved[3], bytes[20];
	} id = { map->id.size };
	memcpy(id.bytes, map->id.bytes, map->id.size);
	if (!map->id.size)
		memcpy(&id, &map->number, sizeof(map->number));
	memcpy(&body->words[body->count], &id, sizeof(id));
	body->count += sizeof(id) / sizeof(uint64_t);
	add_pair(body, PROT_READ | (map->executable ? PROT_EXEC : 0), MAP_PRIVATE);
}

void writer_add_change(struct writer *writer, const struct change *change)
{
	const struct written_event *event = writer->preface->events.items;
	uint64_t id = event->ids.count ? event->ids.items[0] : 0;
	struct perf_event_header header = { 0 };
	struct parts body = { 0 }, tail = { 0 };
	if (change->kind == CHANGE_MAP) {
		describe_map(change, &header, &body);
	} else if (change->kind == CHANGE_NAME) {
		header.type = PERF_RECORD_COMM;
		add_pair(&body, change->pid, change->tid);
	} else {
		header.type = PERF_RECORD_LOST;
		add_word(&body, id);
		add_word(&body, change->lost);
	}
	uint64_t fields = event->attr.sample_id_all ? event->attr.sample_type : 0;
	if (fields & PERF_SAMPLE_TID)
		add_pair(&tail, change->pid, change->tid);
	if (fields & PERF_SAMPLE_TIME)
		add_word(&tail, change->time);
	if (fields & PERF_SAMPLE_CPU)
		add_word(&tail, 0);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		add_word(&tail, id);

	bool named = header.type != PERF_RECORD_LOST;
	size_t length = named ? strnlen(change->name, NAME_MOST) : 0,
	       padded = roundup(length + named, sizeof(uint64_t));
	header.size = sizeof(header) + (body.count + tail.count) * sizeof(uint64_t) + padded;
	FILE *out = writer->pending.stream;
	PUT(out, header);
	fwrite(body.words, sizeof(uint64_t), body.count, out);
	put_padded(out, change->name, length, padded);
	fwrite(tail.words, sizeof(uint64_t), tail.count, out);
}
