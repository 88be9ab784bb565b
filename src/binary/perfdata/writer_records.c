/* Records as the kernel would have made them. */
#include <sys/mman.h>
#include <sys/param.h>

#include "binary/perfdata/format.h"
#include "binary/perfdata/notes.h"
#include "binary/perfdata/writer.h"

enum {
	NAME_MOST = 4095,
};

void writer_add_record(struct writer *writer, const struct perf_event_header *record)
{
	fwrite_unlocked(record, record->size, 1, writer->pending.stream);
}

void writer_add_mark(struct writer *writer, uint32_t type)
{
	struct perf_event_header mark = { .type = type, .size = sizeof(mark) };
	writer_add_record(writer, &mark);
}

static uint64_t first_id(const struct writer *writer)
{
	const struct written_event *event = writer->preface->events.items;
	return event->ids.count ? event->ids.items[0] : 0;
}

/* @header, @body, the name unless it is a loss, and what identifies the record. */
static void put_change(struct writer *writer, const struct change *change,
		       struct perf_event_header header, const void *body, size_t body_size)
{
	const struct perf_event_attr *attr = &writer->preface->events.items->attr;
	uint64_t fields = attr->sample_id_all ? attr->sample_type : 0, tail[4];
	size_t words = 0;
	if (fields & PERF_SAMPLE_TID)
		memcpy(&tail[words++], (int32_t[]){ change->pid, change->tid }, sizeof(*tail));
	if (fields & PERF_SAMPLE_TIME)
		tail[words++] = change->time;
	if (fields & PERF_SAMPLE_CPU)
		tail[words++] = 0;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		tail[words++] = first_id(writer);

	bool named = header.type != PERF_RECORD_LOST;
	size_t length = named ? strnlen(change->name, NAME_MOST) : 0,
	       padded = roundup(length + named, sizeof(uint64_t));
	header.size = sizeof(header) + body_size + padded + words * sizeof(*tail);
	FILE *out = writer->pending.stream;
	PUT(out, header);
	fwrite(body, body_size, 1, out);
	put_padded(out, change->name, length, padded);
	fwrite(tail, sizeof(*tail), words, out);
}

static void put_map(struct writer *writer, const struct change *map)
{
	struct perfdata_mapping body = { map->pid,
					 map->tid,
					 map->start,
					 map->length,
					 map->offset,
					 .protection =
						 PROT_READ | (map->executable ? PROT_EXEC : 0),
					 .flags = MAP_PRIVATE };
	body.file.size = map->id.size;
	memcpy(body.file.bytes, map->id.bytes, map->id.size);
	if (!map->id.size)
		memcpy(&body.file, &map->number, sizeof(map->number));
	uint16_t misc = (map->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
			(map->id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0) |
			(map->executable || map->kernel ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	put_change(writer, map, (struct perf_event_header){ PERF_RECORD_MMAP2, misc }, &body,
		   sizeof(body));
}

static void put_note(struct writer *writer, const struct change *note)
{
	char text[PATH_MAX];
	struct change map = note_as_map(note, text);
	put_map(writer, &map);
}

void writer_add_change(struct writer *writer, const struct change *change)
{
	int32_t thread[] = { change->pid, change->tid };
	uint64_t loss[] = { first_id(writer), change->lost };
	if (change->kind == CHANGE_MAP)
		put_map(writer, change);
	else if (change_is_note(change))
		put_note(writer, change);
	else if (change->kind == CHANGE_NAME)
		put_change(writer, change, (struct perf_event_header){ PERF_RECORD_COMM }, thread,
			   sizeof(thread));
	else
		put_change(writer, change, (struct perf_event_header){ PERF_RECORD_LOST }, loss,
			   sizeof(loss));
}
