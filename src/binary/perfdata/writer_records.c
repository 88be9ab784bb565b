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

static void add_word(struct parts *parts, bool wanted, uint64_t word)
{
	if (wanted)
		parts->words[parts->count++] = word;
}

static void add_pair(struct parts *parts, bool wanted, int32_t first, int32_t second)
{
	if (wanted)
		memcpy(&parts->words[parts->count++], (int32_t[]){ first, second },
		       sizeof(uint64_t));
}

static uint64_t id_of(const struct written_event *event)
{
	return event->ids.count ? event->ids.items[0] : 0;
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
	add_pair(body, true, map->pid, map->tid);
	add_word(body, true, map->start);
	add_word(body, true, map->length);
	add_word(body, true, map->offset);
	struct {
		uint8_t size, reserved[3], bytes[20];
	} id = { map->id.size };
	memcpy(id.bytes, map->id.bytes, map->id.size);
	if (!map->id.size)
		memcpy(&id, &map->number, sizeof(map->number));
	memcpy(&body->words[body->count], &id, sizeof(id));
	body->count += sizeof(id) / sizeof(uint64_t);
	add_pair(body, true, PROT_READ | (map->executable ? PROT_EXEC : 0), MAP_PRIVATE);
}

static void describe(const struct change *change, uint64_t id, struct perf_event_header *header,
		     struct parts *body)
{
	if (change->kind == CHANGE_MAP) {
		describe_map(change, header, body);
	} else if (change->kind == CHANGE_NAME || change->kind == CHANGE_EXEC) {
		header->type = PERF_RECORD_COMM;
		header->misc = change->kind == CHANGE_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0;
		add_pair(body, true, change->pid, change->tid);
	} else if (change->kind == CHANGE_FORK || change->kind == CHANGE_EXIT) {
		header->type = change->kind == CHANGE_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT;
		add_pair(body, true, change->pid, change->parent_pid);
		add_pair(body, true, change->tid, change->parent_tid);
		add_word(body, true, change->time);
	} else if (change->kind == CHANGE_LOST) {
		header->type = PERF_RECORD_LOST;
		add_word(body, true, id);
		add_word(body, true, change->lost);
	}
}

void writer_add_change(struct writer *writer, const struct change *change)
{
	const struct written_event *event = writer->preface->events.items;
	struct perf_event_header header = { 0 };
	struct parts body = { 0 }, tail = { 0 };
	describe(change, id_of(event), &header, &body);
	if (!header.type)
		return;
	uint64_t fields = event->attr.sample_id_all ? event->attr.sample_type : 0;
	add_pair(&tail, fields & PERF_SAMPLE_TID, change->pid, change->tid);
	add_word(&tail, fields & PERF_SAMPLE_TIME, change->time);
	add_word(&tail, fields & PERF_SAMPLE_CPU, 0);
	add_word(&tail, fields & PERF_SAMPLE_IDENTIFIER, id_of(event));

	bool named = header.type == PERF_RECORD_MMAP2 || header.type == PERF_RECORD_COMM;
	size_t length = named ? strnlen(change->name, NAME_MOST) : 0,
	       padded = roundup(length + named, sizeof(uint64_t));
	header.size = sizeof(header) + (body.count + tail.count) * sizeof(uint64_t) + padded;
	FILE *out = writer->pending.stream;
	PUT(out, header);
	fwrite(body.words, sizeof(uint64_t), body.count, out);
	put_padded(out, change->name, length, padded);
	fwrite(tail.words, sizeof(uint64_t), tail.count, out);
}

void writer_add_sample(struct writer *writer, const struct sample *sample)
{
	const struct written_event *event = &writer->preface->events.items[sample->event];
	uint64_t fields = event->attr.sample_type;
	struct parts body = { 0 };
	add_word(&body, fields & PERF_SAMPLE_IDENTIFIER, id_of(event));
	add_word(&body, fields & PERF_SAMPLE_IP, sample->ip);
	add_pair(&body, fields & PERF_SAMPLE_TID, sample->pid, sample->tid);
	add_word(&body, fields & PERF_SAMPLE_TIME, sample->time);
	add_pair(&body, fields & PERF_SAMPLE_CPU, sample->cpu, 0);
	add_word(&body, fields & PERF_SAMPLE_PERIOD, sample->period);
	add_word(&body, fields & PERF_SAMPLE_CALLCHAIN, sample->chain_length);
	size_t links = fields & PERF_SAMPLE_CALLCHAIN ? sample->chain_length : 0;

	FILE *out = writer->pending.stream;
	PUT(out,
	    (struct perf_event_header){ PERF_RECORD_SAMPLE, sample->misc ?: PERF_RECORD_MISC_USER,
					sizeof(struct perf_event_header) +
						(body.count + links) * sizeof(uint64_t) });
	fwrite(body.words, sizeof(uint64_t), body.count, out);
	put_padded(out, sample->chain, links * sizeof(uint64_t), 0);
}
