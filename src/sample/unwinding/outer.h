/*
 * The outer frames that a sample's copy lacks can be read from the living thread, but only later,
 * when it may have other callers. So they are believed only once they have stood unchanged, at the
 * same addresses, in all of the thread's samples and in many looks at its memory, from before the
 * sample until after it. A thread whose outer frames are seen to change needs ever more looks.
 */
#pragma once

#include "binary/unwind/walk.h"

enum {
	OUTER_PAGE_BYTES = 4096, /* no machine's are smaller */
};

/* A zeroed one is empty. */
struct outer_frames {
	uint64_t look; /* raise it whenever threads may have run */
	struct dictionary threads;
	struct lookup watched; /* by id, their numbers there */
	struct seen_page *pages;
};

void outer_frames_free(struct outer_frames *outer);

/* Reads the memory of @tid, as of this look. False also if there is no memory to keep it in. */
bool outer_frames_read(struct outer_frames *outer, int32_t tid, uint64_t address, void *bytes,
		       size_t size);

/*
 * Makes @whole of @copied and the frames that were read beyond it in this very look, for an earlier
 * sample. False if there are none.
 */
bool outer_frames_recall(const struct outer_frames *outer, int32_t tid,
			 const struct unwound_stack *copied, struct unwound_stack *whole);

struct outer_verdict {
	bool believed;
	bool hopeful; /* or believed: more looks, and soon, are of use */
};

/* Takes each stack of each thread in turn, and judges its frames beyond .certain. */
FALLIBLE outer_frames_judge(struct outer_frames *outer, int32_t tid,
			    const struct unwound_stack *stack, struct outer_verdict *verdict);

void outer_frames_forget(struct outer_frames *outer, int32_t tid);
