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

static bool put_any_text(FILE *out, const char *text)
{
	if (text)
		put_text(out, text);
	return text;
}

bool put_feature(FILE *out, const struct preface *preface, unsigned number)
{
	char version[128] = PERFDATA_OWN_VERSION PERFTALLY_VERSION;
	switch (number) {
	case FEATURE_HOSTNAME:
		return put_any_text(out, preface->host);
	case FEATURE_OSRELEASE:
		return put_any_text(out, preface->kernel_release);
	case FEATURE_ARCH:
		return put_any_text(out, preface->architecture);
	case FEATURE_CPUDESC:
		return put_any_text(out, preface->cpu_name);
	case FEATURE_CPUID:
		return put_any_text(out, preface->cpu_id);
	case FEATURE_VERSION:
		if (preface->ended)
			snprintf(version, sizeof(version), "%s" PERFDATA_ENDED_AT "%" PRIu64,
				 PERFDATA_OWN_VERSION PERFTALLY_VERSION, preface->ended);
		return put_any_text(out, version);
	case FEATURE_EVENT_DESC:
		put_descriptions(out, preface);
		return true;
	case FEATURE_BUILD_ID:
		VEC_EACH(file, &preface->files)
			put_build_id(out, file);
		return preface->files.count;
	case FEATURE_CMDLINE:
		if (preface->command_line.count)
			PUT(out, (uint32_t)preface->command_line.count);
		VEC_EACH(word, &preface->command_line)
			put_text(out, *word);
		return preface->command_line.count;
	case FEATURE_COMPRESSED:
		/*
		 * perf's buffer also holds the part of a record that the last piece left over.
		 * perf 7.3 wants its size in whole pages.
		 */
		if (preface->compression)
			PUT(out, (struct perfdata_compression){
					 .type = PERFDATA_COMPRESSION_ZSTD,
					 .level = (uint32_t)preface->compression,
					 .most_unpacked = PACKED_PIECE + UINT16_MAX + 1 });
		return preface->compression;
	default:
		VEC_EACH(feature, &preface->features)
			if (feature->number == number) {
				put_padded(out, feature->bytes, feature->size, 0);
				return true;
			}
		return false;
	}
}
