/* What a recording holds: its events and files, its samples, and the changes between them. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/dictionary.h"

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[20];
};

struct recorded_event {
	struct perf_event_attr attr;
	const char *name; /* never NULL */
	bool unnamed;	  /* the recording has no name for it, so that is made of its numbers */
};

/*
 * The events that 'record --wall' adds. A sample's time is the start of a wait, and its period the
 * wait's length in nanoseconds, or the sum of many short ones. Its chain is empty if it is unknown.
 */
#define WALL_ASLEEP "asleep-time"
#define WALL_QUEUED "queued-time"   /* ready to run, and waiting for a CPU */
#define WALL_WAKING "waking-time"   /* the thread and stack that ended a sleep, with its times */
#define WALL_RUNNING "running-time" /* the rest of a thread's time; it has no chains */
/* Goroutines without a thread, at a moment: their number, times the time since the last such. */
#define WALL_PARKED "parked-time"

enum wall_part {
	WALL_PART_ASLEEP,
	WALL_PART_QUEUED,
	WALL_PART_RUNNING,
	WALL_PART_WAKING,
	WALL_PART_PARKED,
	WALL_PARTS, /* stands for any other event */
};

/* In the misc of such a sample: neither its length nor its chain is inferred from other waits. */
#define WALL_MISC_EXACT PERF_RECORD_MISC_EXACT_IP
/* Likewise: it is the sum of waits that began within WALL_WINDOW nanoseconds of it. */
#define WALL_MISC_SUMMED PERF_RECORD_MISC_MMAP_DATA
#define WALL_WINDOW UINT64_C(50000000)

const char *wall_part_name(enum wall_part part);
enum wall_part wall_part_named(const char *name);

/* Its periods are nanoseconds. */
static inline bool recorded_event_is_clock(const struct recorded_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config <= PERF_COUNT_SW_TASK_CLOCK ||
		wall_part_named(event->name) != WALL_PARTS);
}

struct recorded_symbol {
	uint64_t address, size;
	const char *name;
};

/* What a file's offset_to_address is added to, to give an address among its symbols. */
enum addressing {
	ADDRESSING_FILE_OFFSET,
	ADDRESSING_MAPPING_OFFSET,
	ADDRESSING_ABSOLUTE, /* nothing: the symbols have the process's addresses */
};

/* What a recording says of a binary, apart from its mappings. */
struct recorded_file {
	const char *path;
	struct build_id id;
	bool kernel;
	VEC(struct recorded_symbol) symbols; /* simpleperf keeps these */
	uint64_t offset_to_address;
	enum addressing addressing;
};

/* A zeroed recording can be closed. Texts may be NULL. */
struct recording {
	struct arena arena;
	VEC(struct recorded_event) events;
	VEC(struct recorded_file) files;
	struct dictionary paths; /* which number the files */
	const char *architecture, *host, *kernel_release;
	string_vec command_line;
	const char *kallsyms; /* the text of /proc/kallsyms, which older simpleperf keeps */
	uint64_t ended;	      /* in nanoseconds since 1970, as it or its file says; or 0 */
	const char *damage;   /* what is cut off or corrupt, once that is known; or NULL */
	struct recording_source *source;
};

/* Keeps the first damage only: the rest tends to follow from it. */
PRINTF_LIKE(2, 3) void recording_damaged(struct recording *recording, const char *format, ...);

/* The entry of recording.files for @path, which is made if there is none. Making one moves all. */
FALLIBLE recording_file(struct recording *recording, const char *path, struct recorded_file **file);
const struct recorded_file *recording_find_file(const struct recording *recording,
						const char *path);

/* The entry with the names that simpleperf took from the map of @pid's JIT, or NULL. */
const struct recorded_file *recording_find_symbol_map(const struct recording *recording,
						      int32_t pid);

/* What a counter has counted so far. */
struct sample_count {
	size_t event;
	uint64_t counter, value;
};

/*
 * Fields that the event does not record are 0, or -1 for the ids and the CPU; but the period is
 * then the event's own.
 */
struct sample {
	size_t event;
	uint64_t ip, time, period, address, weight, data_source;
	int32_t pid, tid, cpu;
	uint16_t misc;
	const uint64_t *chain; /* with the kernel's PERF_CONTEXT markers */
	size_t chain_length;
	const uint8_t *raw; /* a tracepoint's data */
	size_t raw_size;
	const struct perf_branch_entry *branches; /* the latest first */
	size_t branch_count;
	const uint64_t *registers; /* of user mode, one for each bit of attr.sample_regs_user */
	const uint8_t *stack;
	size_t stack_size;
	bool narrow_registers;		   /* of a 32-bit process */
	const struct sample_count *counts; /* of the event's group, with PERF_SAMPLE_READ */
	size_t count_count;
	uint64_t moment; /* puts samples and changes in order, also in a recording without times */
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
	/* Our notes. Each has the time of the change that it adds to, and may come far later. */
	CHANGE_COMMAND, /* .name is the command line that an exec began */
	CHANGE_COPY,	/* the file of the map at .start is in the cache under .id */
	CHANGE_JIT,  /* so are the files that name the code which the process made from then on */
	CHANGE_SHED, /* at some time, the kernel took its events off a program that was executed */
};

struct file_number {
	uint32_t major, minor; /* of its device */
	uint64_t inode;
};

/* Any record of use that is not a sample. */
struct change {
	enum change_kind kind;
	uint64_t time;
	int32_t pid, tid, parent_pid, parent_tid;
	const char *name; /* of the thread, file or symbol */
	uint64_t start, length, offset;
	struct build_id id;
	struct file_number number; /* of a mapping that has no build id; or zeroed */
	bool kernel, executable;
	bool absolute;	      /* of a mapping: its file's symbols have the process's addresses */
	uint64_t born, ended; /* of a JIT's process: dates, of which the second may be 0 */
	uint64_t lost;
	bool summary; /* of a loss: it may repeat what other records have said */
	bool earlier; /* of a fork: it was before the recording, and the mappings follow */
	uint64_t moment;
};

/* Whether a mapping with this name is of memory that no file on a disk is behind. */
bool path_is_fileless(const char *path);

/* Either may be NULL. What they are given is gone afterwards. */
struct record_visitor {
	struct tally_error *(*sample)(void *context, const struct sample *sample);
	struct tally_error *(*change)(void *context, const struct change *change);
	void *context;
};
