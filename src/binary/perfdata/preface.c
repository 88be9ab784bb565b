#include "binary/perfdata/preface.h"

#include <inttypes.h>
#include <sys/param.h>

#include "binary/perfdata/format.h"

void put_attr(FILE *out, const struct written_event *event)
{
	struct perf_event_attr attr = event->attr;
	attr.size = sizeof(attr);
	PUT(out, attr);
}

void put_ids(FILE *out, const struct written_event *event, size_t count)
{
	put_padded(out, event->ids.items, count * sizeof(uint64_t), 0);
}

static const char *text_of(const struct preface *preface, unsigned number)
{
	const char *const texts[] = {
		[FEATURE_HOSTNAME] = preface->host,
		[FEATURE_OSRELEASE] = preface->kernel_release,
		[FEATURE_VERSION] = (PERFDATA_OWN_VERSION PERFTALLY_VERSION),
		[FEATURE_ARCH] = preface->architecture,
		[FEATURE_CPUDESC] = preface->cpu_name,
		[FEATURE_CPUID] = preface->cpu_id,
	};
	return number < COUNT_OF(texts) ? texts[number] : NULL;
}

bool feature_is_wanted(const struct preface *preface, unsigned number)
{
	VEC_EACH(feature, &preface->features)
		if (feature->number == number)
			return true;
	switch (number) {
	case FEATURE_EVENT_DESC:
		return true;
	case FEATURE_BUILD_ID:
		return preface->files.count;
	case FEATURE_CMDLINE:
		return preface->command_line.count;
	case FEATURE_COMPRESSED:
		return preface->compression;
	default:
		return text_of(preface, number);
	}
}

static void put_build_id(FILE *out, const struct recorded_file *file)
{
	size_t length = strlen(file->path), padded = roundup(length + 1, PERFDATA_TEXT_ALIGNMENT);
	struct perfdata_build_id entry = {
		.header.misc = PERFDATA_MISC_BUILD_ID_SIZE |
			       (file->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
		.header.size = sizeof(entry) + padded,
		.pid = PERFDATA_KERNEL_PID,
		.size = file->id.size,
	};
	memcpy(entry.bytes, file->id.bytes, file->id.size);
	fwrite(&entry, sizeof(entry), 1, out);
	put_padded(out, file->path, length, padded);
}

static void put_descriptions(FILE *out, const struct preface *preface)
{
	PUT(out, (uint32_t)preface->events.count);
	PUT(out, (uint32_t)sizeof(struct perf_event_attr));
	VEC_EACH(event, &preface->events) {
		put_attr(out, event);
		PUT(out, (uint32_t)event->ids.count);
		put_text(out, event->name);
		put_ids(out, event, event->ids.count);
	}
}

void put_feature(FILE *out, const struct preface *preface, unsigned number)
{
	if (number == FEATURE_VERSION && preface->ended) {
		char text[128];
		snprintf(text, sizeof(text), "%s" PERFDATA_ENDED_AT "%" PRIu64,
			 text_of(preface, number), preface->ended);
		put_text(out, text);
	} else if (text_of(preface, number)) {
		put_text(out, text_of(preface, number));
	} else if (number == FEATURE_EVENT_DESC) {
		put_descriptions(out, preface);
	} else if (number == FEATURE_BUILD_ID) {
		VEC_EACH(file, &preface->files)
			put_build_id(out, file);
	} else if (number == FEATURE_CMDLINE) {
		PUT(out, (uint32_t)preface->command_line.count);
		VEC_EACH(word, &preface->command_line)
			put_text(out, *word);
	} else if (number == FEATURE_COMPRESSED) {
		/*
		 * perf's buffer also holds the part of a record that the last piece left over.
		 * perf 7.3 wants its size in whole pages.
		 */
		PUT(out, (struct perfdata_compression){ .type = PERFDATA_COMPRESSION_ZSTD,
							.level = (uint32_t)preface->compression,
							.most_unpacked =
								PACKED_PIECE + UINT16_MAX + 1 });
	} else {
		VEC_EACH(feature, &preface->features)
			if (feature->number == number)
				put_padded(out, feature->bytes, feature->size, 0);
	}
}
