/* What a walk up a stack is given, and what it finds. */
#pragma once

#include "base/lookup.h"
#include "binary/perfdata/chain.h"
#include "binary/unwind/returns.h"

enum {
	UNWIND_DEPTH_LIMIT = 8000, /* a record has room for these */
};

/* What a process has at an address. */
struct code_site {
	bool is_code;
	const struct image *image;     /* NULL for a JIT's code, or if the file is not to be had */
	uint64_t address;	       /* the image's own */
	const struct frame_rule *rule; /* from its tables, or NULL */
};

/* What has been learnt of code without tables. A zeroed one is empty. The images outlive it. */
struct unwind_memo {
	struct arena arena;
	struct decoder *decoder;
	bool no_decoder;
	struct lookup image_numbers, way_numbers;
	VEC(uint8_t) dialects; /* of each image */
	VEC(struct way_back) ways;
};

struct unwind_request {
	unsigned machine;	/* the kernel's: EM_X86_64 or EM_AARCH64; others give no frames */
	uint64_t register_mask; /* attr.sample_regs_user */
	const struct sample *sample;
	struct unwind_memo *memo;
	/* Fills the zeroed @site for @address in the sample's process. */
	struct tally_error *(*locate)(void *context, uint64_t address, struct code_site *site);
	void *context;
	/* Reads the process as it is now, or is NULL. It is used for a JIT's code... */
	bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
	bool reads_stack; /* ...and with this for frames that the copy lacks */
};

/*
 * Addresses are the process's. The first is where user mode was. The others are return addresses,
 * as in the kernel's call chains: the caller's instruction is one byte before each.
 */
struct unwound_stack {
	size_t depth;
	size_t certain; /* so many are from the sample itself, and the rest were read later */
	enum stack_end end;
	uint64_t addresses[UNWIND_DEPTH_LIMIT];
	uint64_t tops[UNWIND_DEPTH_LIMIT]; /* the stack pointer in each frame, as far as is known */
};
