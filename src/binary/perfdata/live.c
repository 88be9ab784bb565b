#include "binary/perfdata/live.h"

#include "binary/perfdata/source.h"

struct tally_error *live_open(struct recording *recording, const struct preface *preface)
{
	*recording = (struct recording){ 0 };
	TRY_ALLOC(ARENA_NEW(&recording->arena, recording->source, 1));
	recording->source->input = (struct input){ .name = "the recording", .fd = -1 };
	VEC_EACH(event, &preface->events)
		TRY(header_add_event(
			recording,
			(struct cursor){ (const uint8_t *)&event->attr, sizeof(event->attr) },
			(struct cursor){ (const uint8_t *)event->ids.items,
					 event->ids.count * sizeof(uint64_t) }));
	return NULL;
}

struct tally_error *live_visit(struct recording *recording, const struct perf_event_header *record,
			       const struct record_visitor *visitor)
{
	struct record whole = { record->type,
				record->misc,
				{ (const uint8_t *)(record + 1), record->size - sizeof(*record) } };
	struct change change;
	if (record->type != PERF_RECORD_SAMPLE)
		return decode_change(recording, &whole, &change)
			       ? visitor->change(visitor->context, &change)
			       : NULL;
	struct sample sample;
	TRY(decode_sample(recording, &whole, &sample));
	return whole.body.overrun ? NULL : visitor->sample(visitor->context, &sample);
}
