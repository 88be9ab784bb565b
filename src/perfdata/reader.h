/* Reads perf.data, as perf, simpleperf and perftally write it. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[20];
};

struct recorded_event {
	struct perf_event_attr attr;
	const char *name; /* never NULL */
};

struct recorded_symbol {
	uint64_t address, size;
	const char *name;
};

/* What a recording says of a binary, apart from its mappings. */
struct recorded_file {
	const char *path;
	struct build_id id;
	bool kernel;
	VEC(struct recorded_symbol) symbols; /* simpleperf keeps these */
};

/* A zeroed recording can be closed. Texts may be NULL. */
struct recording {
	struct arena arena;
	VEC(struct recorded_event) events;
	VEC(struct recorded_file) files;
	const char *architecture, *host, *kernel_release, *cpu_id, *cpu_name;
	string_vec command_line;
	const char *damage; /* what is cut off or corrupt, once that is known; or NULL */
	struct recording_source *source;
};

/* @path is "-" for standard input. Damage after the events' descriptions is no error. */
FALLIBLE recording_open(struct recording *recording, const char *path);
void recording_close(struct recording *recording);

/* Fields that the event does not record are 0, or -1 for the ids and the CPU. */
struct sample {
	size_t event;
	uint64_t ip, time, period, address, weight, data_source;
	int32_t pid, tid, cpu;
	uint16_t misc;
	const uint64_t *chain; /* with the kernel's PERF_CONTEXT markers */
	size_t chain_length;
	const struct perf_branch_entry *branches; /* the latest first */
	size_t branch_count;
	const uint64_t *registers; /* of user mode, one for each bit of attr.sample_regs_user */
	const uint8_t *stack;
	size_t stack_size;
};

enum change_kind {
	CHANGE_MAP,
	CHANGE_NAME,
	CHANGE_EXEC, /* which also names */
	CHANGE_FORK,
	CHANGE_EXIT,
	CHANGE_KERNEL_SYMBOL,
	CHANGE_LOST,
	CHANGE_THROTTLE,
};

/* Any record of use that is not a sample. */
struct change {
	enum change_kind kind;
	uint64_t time;
	int32_t pid, tid, parent_pid, parent_tid;
	const char *name; /* of the thread, file or symbol */
	uint64_t start, length, offset;
	struct build_id id;
	bool kernel, executable;
	uint64_t lost;
};

/* Either may be NULL. What they are given is gone afterwards. */
struct record_visitor {
	struct tally_error *(*sample)(void *context, const struct sample *sample);
	struct tally_error *(*change)(void *context, const struct change *change);
	void *context;
};

/* Every whole record, in the file's order, which is not that of time. May be called again. */
FALLIBLE recording_walk(struct recording *recording, const struct record_visitor *visitor);
