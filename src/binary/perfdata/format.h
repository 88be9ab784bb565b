/*
 * The layout of perf.data: a header, the events, the records, a table of the features that the
 * header's bits name, and those features. In pipe mode the header ends after its size, and events
 * and features come as records. Numbers are in the recording machine's byte order.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */

enum {
	PERFDATA_PIPE_HEADER_SIZE = 16,
	PERFDATA_FEATURE_BITS = 256,
	PERFDATA_TEXT_ALIGNMENT = 64, /* a feature's text: a 32-bit length, then padded bytes */
	PERFDATA_KERNEL_PID = -1,     /* in the host's build ids, and in the kernel's mappings */
};

struct perfdata_section {
	uint64_t offset, size;
};

struct perfdata_header {
	uint64_t magic, size;
	uint64_t event_size; /* an attr, and the section that has its ids */
	struct perfdata_section events, data, event_types;
	uint64_t features[PERFDATA_FEATURE_BITS / 64];
};

enum perfdata_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_TOTAL_MEM = 10,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,

	FEATURE_SIMPLEPERF_FILE = 128,
	FEATURE_SIMPLEPERF_META_INFO = 129,
	FEATURE_SIMPLEPERF_FILE2 = 132,
	FEATURE_SIMPLEPERF_INIT_MAP = 134, /* records that come before all others */

	/* Version 0.1.0's place for the end's date. It is only read: it crashes perf inject 6.1. */
	FEATURE_PERFTALLY_END = 224,
};

/*
 * Our FEATURE_VERSION, which other tools keep and only show, ends with the date at which sampling
 * ended, in nanoseconds since 1970. Not in pipe mode, where the features come first.
 */
#define PERFDATA_OWN_VERSION "perftally "
#define PERFDATA_ENDED_AT ", ended at "

/* The records that recorders add to the kernel's. None ends with a sample id. */
enum perfdata_record {
	RECORD_FIRST_OF_TOOLS = 64,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66, /* followed by bytes that its header does not count */
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71, /* the same */
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81, /* a piece of the file's one zstd stream */
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83, /* the same, after a 64-bit size and padded to 8 bytes */

	/* In these the header's misc is the upper half of the size. */
	RECORD_FIRST_OF_SIMPLEPERF = 32768,
	RECORD_SIMPLEPERF_KALLSYMS = 32769,
	RECORD_SIMPLEPERF_DSO = 32770,
	RECORD_SIMPLEPERF_SYMBOL = 32771,
	RECORD_SIMPLEPERF_SPLIT = 32772,
	RECORD_SIMPLEPERF_SPLIT_END = 32773,
	RECORD_SIMPLEPERF_EVENT_ID = 32774,
};

/* A PERF_RECORD_MMAP2 up to its path. A PERF_RECORD_MMAP has the part before @file. */
struct perfdata_mapping {
	int32_t pid, tid;
	uint64_t start, length, offset;
	struct {
		uint8_t size, reserved[3], bytes[20];
	} file; /* a build id, or else the device and the inode */
	uint32_t protection, flags;
};

/* FEATURE_BUILD_ID is a run of these. The header's misc says whether it is the kernel's. */
struct perfdata_build_id {
	struct perf_event_header header;
	int32_t pid;
	uint8_t bytes[20];
	uint8_t size; /* if misc has PERFDATA_MISC_BUILD_ID_SIZE; otherwise it is 20 */
	uint8_t reserved[3];
	char path[];
};

enum {
	PERFDATA_MISC_BUILD_ID_SIZE = 1 << 15,
	PERFDATA_COMPRESSION_ZSTD = 1,
	PERFDATA_UPDATE_NAME = 2,     /* the kind of a RECORD_EVENT_UPDATE */
	SIMPLEPERF_PROT_JIT = 0x4000, /* in the protection of a mapping of Android's JIT code */
};

/* FEATURE_COMPRESSED */
struct perfdata_compression {
	uint32_t version; /* 0, as perf writes it: Hotspot takes no other */
	uint32_t type, level, ratio;
	uint32_t most_unpacked; /* bytes that one record can unpack to: perf's buffer has no more */
};
