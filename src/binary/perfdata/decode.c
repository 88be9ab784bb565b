/* The kernel's records, whose layouts linux/perf_event.h gives. */
#include <sys/param.h>

#include "binary/perfdata/notes.h"
#include "binary/perfdata/source.h"

/* Newer than some of the headers that we build with. */
enum {
	FORMAT_LOST = 1 << 4,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
	SAMPLE_WEIGHT_STRUCT = 1 << 24,
	MISC_MMAP_BUILD_ID = 1 << 14,
};

static void skip_words(struct cursor *body, uint64_t count)
{
	take_array(body, count, sizeof(uint64_t));
}

/* One word for each bit of @fields. */
static void skip_fields(struct cursor *body, uint64_t fields)
{
	for (; fields; fields &= fields - 1)
		skip_words(body, 1);
}

static uint64_t take_if(struct cursor *body, uint64_t present)
{
	return present ? take_u64(body) : 0;
}

/* All events of a recording have their id at the same place. */
static uint32_t event_of_sample(const struct recording *recording, struct cursor body)
{
	if (recording->events.count <= 1)
		return recording->events.count ? 0 : NO_INDEX;
	uint64_t type = recording->events.items->attr.sample_type;
	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		skip_fields(&body, type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					   PERF_SAMPLE_ADDR));
	uint64_t id = take_u64(&body);
	uint32_t event = lookup_find(&recording->source->events_by_id, id, 0);
	return event == NO_INDEX && !id ? 0 : event;
}

static struct tally_error *take_counts(struct recording *recording, uint64_t format,
				       struct cursor *body, struct sample *sample)
{
	struct recording_source *source = recording->source;
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	bool group = format & PERF_FORMAT_GROUP;
	uint64_t left = group ? take_u64(body) : 1;
	skip_fields(body, group ? times : 0);
	for (source->counts.count = 0; left && !body->overrun; left--) {
		struct sample_count count = { .value = take_u64(body) };
		skip_fields(body, group ? 0 : times);
		count.counter = take_if(body, format & PERF_FORMAT_ID);
		skip_fields(body, format & FORMAT_LOST);
		count.event = lookup_find(&source->events_by_id, count.counter, 0);
		if (format & PERF_FORMAT_ID && count.event != NO_INDEX)
			TRY_ALLOC(VEC_PUSH(&recording->arena, &source->counts, count));
	}
	sample->counts = source->counts.items;
	sample->count_count = source->counts.count;
	return NULL;
}

static void take_raw(struct cursor *body, struct sample *sample)
{
	uint64_t size = sample->raw_size = take_u32(body);
	sample->raw = take_array(
		body, roundup(size + sizeof(uint32_t), sizeof(uint64_t)) - sizeof(uint32_t), 1);
}

static void take_branches(uint64_t branch_type, struct cursor *body, struct sample *sample)
{
	sample->branch_count = take_u64(body);
	skip_fields(body, branch_type & BRANCH_HW_INDEX);
	sample->branches = take_array(body, sample->branch_count, sizeof(*sample->branches));
	if (branch_type & BRANCH_COUNTERS)
		skip_words(body, sample->branch_count);
}

static void take_registers(uint64_t mask, struct cursor *body, struct sample *sample)
{
	uint64_t abi = take_u64(body);
	sample->narrow_registers = abi == PERF_SAMPLE_REGS_ABI_32;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		sample->registers =
			take_array(body, (uint64_t)__builtin_popcountll(mask), sizeof(uint64_t));
}

static void take_stack(struct cursor *body, struct sample *sample)
{
	uint64_t room = take_u64(body);
	if (!room)
		return;
	sample->stack = take_array(body, room, 1);
	uint64_t filled = take_u64(body);
	sample->stack_size = MIN(filled, room);
}

static void take_fixed_fields(const struct perf_event_attr *attr, struct cursor *body,
			      struct sample *sample)
{
	uint64_t type = attr->sample_type;
	skip_fields(body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(body, type & PERF_SAMPLE_IP);
	sample->pid = type & PERF_SAMPLE_TID ? (int32_t)take_u32(body) : -1;
	sample->tid = type & PERF_SAMPLE_TID ? (int32_t)take_u32(body) : -1;
	sample->time = take_if(body, type & PERF_SAMPLE_TIME);
	sample->address = take_if(body, type & PERF_SAMPLE_ADDR);
	skip_fields(body, type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	sample->cpu = type & PERF_SAMPLE_CPU ? (int32_t)take_u64(body) : -1;
	sample->period = type & PERF_SAMPLE_PERIOD ? take_u64(body) : MAX(attr->sample_period, 1);
}

/* The fields after the data source are of no use here, and nothing depends on their sizes. */
static struct tally_error *take_sample(struct recording *recording, struct record *record,
				       struct sample *sample)
{
	struct cursor body = record->body;
	static const struct sample nothing;
	*sample = nothing;
	sample->event = event_of_sample(recording, body);
	sample->misc = record->misc;
	if (sample->event == NO_INDEX) {
		record->body.overrun = true;
		return NULL;
	}
	const struct perf_event_attr *attr = &recording->events.items[sample->event].attr;
	uint64_t type = attr->sample_type;
	take_fixed_fields(attr, &body, sample);
	if (type & PERF_SAMPLE_READ)
		TRY(take_counts(recording, attr->read_format, &body, sample));
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->chain_length = take_u64(&body);
		sample->chain = take_array(&body, sample->chain_length, sizeof(*sample->chain));
	}
	if (type & PERF_SAMPLE_RAW)
		take_raw(&body, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(attr->branch_sample_type, &body, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		take_registers(attr->sample_regs_user, &body, sample);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(&body, sample);
	sample->weight = take_if(&body, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
	if (type & SAMPLE_WEIGHT_STRUCT)
		sample->weight &= UINT32_MAX; /* the latency of the access */
	sample->data_source = take_if(&body, type & PERF_SAMPLE_DATA_SRC);
	record->body.overrun = body.overrun;
	return NULL;
}

uint64_t decode_trailer_fields(const struct perf_event_attr *attr)
{
	uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	return attr->sample_id_all ? attr->sample_type & fields : 0;
}

static uint64_t word_from_end(struct cursor body, size_t words)
{
	take_part(&body, body.left - words * sizeof(uint64_t));
	return take_u64(&body);
}

/* From the sample id that ends the record. Those that the recorder made up have the first event's.
 */
static uint64_t time_of_change(const struct recording *recording, struct cursor body)
{
	if (!recording->events.count)
		return 0;
	uint64_t fields = decode_trailer_fields(&recording->events.items->attr);
	if (recording->source->trailers_differ && fields & PERF_SAMPLE_IDENTIFIER) {
		uint32_t event =
			lookup_find(&recording->source->events_by_id, word_from_end(body, 1), 0);
		if (event != NO_INDEX)
			fields = decode_trailer_fields(&recording->events.items[event].attr);
	}
	if (!(fields & PERF_SAMPLE_TIME))
		return 0;
	return word_from_end(body, (size_t)__builtin_popcountll(fields & ~PERF_SAMPLE_TID));
}

static void take_ids(struct cursor *body, int32_t *first, int32_t *second)
{
	*first = (int32_t)take_u32(body);
	*second = (int32_t)take_u32(body);
}

static bool take_mapping(struct record *record, struct change *change)
{
	struct cursor *body = &record->body;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	change->kind = CHANGE_MAP;
	change->kernel = mode == PERF_RECORD_MISC_KERNEL;
	change->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	struct perfdata_mapping map = { 0 };
	take_copy(body, &map,
		  record->type == PERF_RECORD_MMAP2 ? sizeof(map)
						    : offsetof(struct perfdata_mapping, file));
	change->pid = map.pid;
	change->tid = map.tid;
	change->start = map.start;
	change->length = map.length;
	change->offset = map.offset;
	change->absolute = map.protection & SIMPLEPERF_PROT_JIT;
	if (record->misc & MISC_MMAP_BUILD_ID) {
		change->id.size = MIN(map.file.size, sizeof(map.file.bytes));
		memcpy(change->id.bytes, map.file.bytes, change->id.size);
	} else {
		memcpy(&change->number, &map.file, sizeof(change->number));
	}
	change->name = take_text(body);
	return mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER;
}

static bool take_kernel_symbol(struct cursor *body, struct change *change)
{
	struct {
		uint64_t address;
		uint32_t length;
		uint16_t type, flags;
	} symbol;
	take_copy(body, &symbol, sizeof(symbol));
	*change = (struct change){ CHANGE_KERNEL_SYMBOL,
				   .pid = -1,
				   .tid = -1,
				   .name = take_text(body),
				   .start = symbol.address,
				   .length = symbol.length,
				   .kernel = true,
				   .executable = true };
	return !(symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static bool take_change(struct record *record, struct change *change)
{
	struct cursor *body = &record->body;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return take_mapping(record, change);
	case PERF_RECORD_COMM:
		change->kind =
			record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
		take_ids(body, &change->pid, &change->tid);
		change->name = take_text(body);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		change->kind = record->type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		change->earlier = record->misc & PERF_RECORD_MISC_FORK_EXEC;
		take_ids(body, &change->pid, &change->parent_pid);
		take_ids(body, &change->tid, &change->parent_tid);
		return true;
	case PERF_RECORD_KSYMBOL:
		return take_kernel_symbol(body, change);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		skip_words(body, record->type == PERF_RECORD_LOST); /* its event's id */
		change->kind = CHANGE_LOST;
		change->lost = take_u64(body);
		return true;
	case PERF_RECORD_THROTTLE:
		change->kind = CHANGE_THROTTLE;
		return true;
	default:
		return false;
	}
}

static uint64_t moment_of(const struct recording *recording, uint64_t time)
{
	return recording->source->untimed ? recording->source->walked : time;
}

struct tally_error *decode_sample(struct recording *recording, struct record *record,
				  const struct record_visitor *visitor)
{
	struct sample sample;
	TRY(take_sample(recording, record, &sample));
	sample.moment = moment_of(recording, sample.time);
	return record->body.overrun ? NULL : visitor->sample(visitor->context, &sample);
}

struct tally_error *decode_change(const struct recording *recording, struct record *record,
				  const struct record_visitor *visitor)
{
	struct cursor whole = record->body;
	struct change change = { .pid = -1, .tid = -1, .parent_pid = -1, .parent_tid = -1 };
	if (!take_change(record, &change) || record->body.overrun)
		return NULL;
	change.time = time_of_change(recording, whole);
	if (change.kind == CHANGE_MAP)
		note_from_map(&change);
	change.moment = moment_of(recording, change.time);
	/* perf ends a recording with each event's total of losses, and gives those no time. */
	change.summary = record->type == PERF_RECORD_LOST_SAMPLES && !change.time;
	return visitor->change(visitor->context, &change);
}
