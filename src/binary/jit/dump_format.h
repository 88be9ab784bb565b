/* The jitdump format, for its reader and for the agent that writes it in a JVM. */
#pragma once

#include <stdint.h>

#define DUMP_OWN_PREFIX "perftally-" /* of the agent's dump, before "jit-PID.dump" */

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_ARCH_TIMESTAMP = 1, /* a flag: times are the CPU's cycles */

	CODE_LOAD = 0,
	CODE_MOVE = 1,
	CODE_DEBUG_INFO = 2,
	/*
	 * Ours, since that has no inlined calls. Before a load, and all in 32 bits: the number of
	 * functions, and their terminated names; then for each range of the code, the offset of its
	 * end, a depth, and so many of struct dump_frame, the innermost first.
	 */
	CODE_FRAMES = 0x74616c79,
};

struct dump_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct dump_record {
	uint32_t kind, size;
	uint64_t time;
};

/* The name follows, and then the code, which the agent leaves out. */
struct dump_load {
	uint32_t pid, tid;
	uint64_t mapped_at, start, size, number;
};

struct dump_frame {
	uint32_t function, line; /* a line may be 0 */
};
