/*
 * What each process had mapped and each thread was called, at any moment. It is made from all the
 * changes first, so that the samples, which are far more, need no sorting.
 */
#pragma once

#include "base/lookup.h"
#include "binary/symbols/wanted.h"
#include "sample/samples/space.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct mapped {
	const char *path; /* equal paths are the same pointer */
	uint64_t start, offset;
	struct build_id id;
	int32_t pid;
	bool kernel, executable;
	uint32_t module; /* for the history's user; NO_INDEX at first */
	uint64_t time;	 /* or 0 */
	struct file_number number;
	const struct kept_copy *kept;	  /* its file's copy, or NULL */
	const struct kept_copy *jit_kept; /* its process's, or NULL */
	uint64_t end;
	bool of_program; /* it has the path of its process's first code, which is never unloaded */
};

/*
 * Adds @mapped to *@space. Where it is memory without a file that has taken the place of a file's
 * code, as when that is copied to huge pages, the file stays. False without memory.
 */
bool mapped_lay(struct space_maker *maker, struct space **space, struct mapped *mapped);

/* The state of a process, or of a thread, from one moment on. */
struct epoch {
	uint64_t moment;
	struct space *space;
	const char *name;	       /* or NULL; equal names are the same pointer */
	uint32_t life;		       /* tells those with the same id apart */
	const char *command, *program; /* of a process, which has mapped that path first; or NULL */
};

typedef VEC(struct epoch) timeline;

/* A zeroed one can be freed. */
struct history {
	struct arena arena;
	VEC(timeline) timelines;
	struct lookup timelines_by_id;
	struct dictionary texts;
	VEC(const struct mapped *) jitdumps;
	struct lookup runtimes; /* the enum runtime of each pid that has mapped one */
	uint64_t kernel_start;	/* no address under it is the kernel's */
	uint64_t lost, throttles;
	bool has_shed;
	uint64_t last_time; /* of a mapping or an exit */
};

/* Walks @recording, and adds a file to it for each piece of code that the kernel has made. */
FALLIBLE history_read(struct history *history, struct recording *recording);
void history_free(struct history *history);

/* What holds at a moment, and from when until when it does. */
struct state {
	struct epoch epoch;
	uint64_t last_moment;
};

enum history_subject {
	HISTORY_KERNEL, /* its id is 0 */
	HISTORY_PROCESS,
	HISTORY_THREAD,
};

struct state history_state(const struct history *history, enum history_subject subject, int32_t id,
			   uint64_t moment);
