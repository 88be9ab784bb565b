/* What a recording says of a binary, and where that is looked for. */
#pragma once

#include "binary/jit/runtime.h"
#include "binary/perfdata/recording.h"

/* The kernel's list of symbols is slow to read, and holds those of all its modules. */
struct shared_listing {
	struct arena *arena;
	const char *text; /* starts as NULL */
};

/* Where binaries are looked for. A zeroed one has the defaults. */
struct module_search {
	const char *symfs, *kallsyms;
	struct shared_listing *listing; /* or NULL */
	bool download; /* what is not here, if DEBUGINFOD_URLS is set; never while recording */
};

/* What record has put in the cache of a binary without a build id, or of a JIT's files. */
struct kept_copy {
	struct build_id key;  /* empty if there is nothing */
	uint64_t born, ended; /* a JIT's process lived between these dates; each may be 0 */
	int32_t pid;	      /* of that process */
};

/* What it points to must outlive the module that is opened with it. */
struct wanted {
	struct module_search search;
	const struct recording *recording; /* or NULL */
	const char *path; /* as a mapping has it, or "/tmp/perf-PID.map" for a JIT's code */
	struct build_id id;
	bool kernel;
	bool outdated;		/* the file at that path is not the one that ran */
	uint64_t start, offset; /* of a mapping, which tell where the kernel's code was put */
	const char *jitdump;	/* that a JIT's process has mapped, or NULL */
	uint64_t jitdump_time;	/* of that mapping, or 0 */
	struct kept_copy kept;
	enum runtime runtime; /* of a JIT's process */
};
