/* Finds a sample's callers in its copy of the user stack, on x86-64 and arm64. */
#pragma once

#include "binary/symbols/module.h"

enum {
	UNWIND_DEPTH_LIMIT = 1024,
};

struct unwind_request {
	unsigned machine;	/* EM_X86_64 or EM_AARCH64; others give no frames */
	uint64_t register_mask; /* attr.sample_regs_user */
	const struct sample *sample;
	/* The module at @address in the sample's process, and its own address; or NULL. */
	struct module *(*locate)(void *context, uint64_t address, uint64_t *own_address);
	void *context;
};

/*
 * Addresses are the process's. The first is where user mode was. The others are return addresses,
 * as in the kernel's call chains: the caller's instruction is one byte before each.
 */
struct unwound_stack {
	size_t depth;
	bool complete; /* the thread's first function was reached */
	uint64_t addresses[UNWIND_DEPTH_LIMIT];
};

/* A sample without user registers gives no frames, and is complete. */
FALLIBLE unwind_sample(const struct unwind_request *request, struct unwound_stack *stack);

/* For a recording's architecture, such as "x86_64"; NULL means this machine's. Or EM_NONE. */
unsigned unwind_machine(const char *architecture);
