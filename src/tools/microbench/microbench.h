/* Micro-benchmarks: from a recipe to assembly whose counts are known, and on to a C program. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/vec.h"

enum arch {
	ARCH_X86_64,
	ARCH_ARM64,
	ARCHS,
#ifdef __aarch64__
	ARCH_HERE = ARCH_ARM64,
#else
	ARCH_HERE = ARCH_X86_64,
#endif
};

enum layout {
	LAYOUT_STRAIGHT,
	LAYOUT_JUMPS,
	LAYOUT_RANDOM_JUMPS,
};

enum {
	MICROBENCH_MOST_LINES = 4000000,
	MICROBENCH_MOST_CODE = 100 << 20, /* an arm64 branch reaches 128 MiB */
	MICROBENCH_MOST_TEXT = 200,	  /* bytes in one instruction */
	MICROBENCH_MOST_LOOPS = 4,
	MICROBENCH_MOST_ALIGNMENT = 21,
	MICROBENCH_MOST_REGISTERS = 32,
};

/* docs/kernel.md has the language of the words. Start from recipe_default(). */
struct recipe {
	enum arch arch;
	enum layout layout;
	string_vec body, prologue, epilogue;
	string_vec values; /* "rax" or "rax=5" */
	uint64_t unroll, loops;
	uint64_t rotation, rotation_modulus;
	uint64_t alignment; /* as a power of 2 */
	uint64_t offset, seed;
	uint64_t memory; /* bytes that are linked for a pointer chase */
	uint64_t prefetch_distance, prefetch_rate;
	const char *prefetch; /* the instruction, or NULL for the usual one */
	const char *label_prefix;
	bool numbered_labels;
	bool shares_counter; /* the words may read and change the loop's registers */
	uint64_t skipped;    /* if not 0, how many of the body's instructions its branches skip */
	const char *symbol;
};

struct recipe recipe_default(enum arch arch);

/* To enter a loop takes three instructions and to close it three, each with one branch. */
enum {
	LOOP_INSTRUCTIONS = 3,
};

/* What is executed. A count of 0 is one that cannot be computed. */
struct reckoning {
	uint64_t loops;
	uint64_t instructions, branches; /* in an iteration of the innermost loop */
};

/* The means over the innermost iterations that a run of @longer has beyond one of @shorter. */
struct computed {
	long double iterations, instructions, branches;
};
struct computed reckoning_between(const struct reckoning *reckoning, uint64_t shorter,
				  uint64_t longer);

struct line {
	const char *text;
	const char *word; /* as the user typed it, or NULL if the line is ours */
};

/* A zeroed micro-benchmark can be freed. */
struct microbench {
	struct arena arena;
	VEC(struct line) lines;
	struct reckoning reckoning;
	const char *doubt; /* the word that keeps the counts from being computed, or NULL */
	const char *symbol;
	const char *macro; /* that compilers for its architecture define */
	uint64_t memory;
	bool out_of_memory;
};

void microbench_free(struct microbench *microbench);

/* One of @microbench->lines a line. */
void microbench_write_assembly(const struct microbench *microbench, FILE *out);

/* The same as C, with the function's declaration. It needs harness.h before it. */
void microbench_write_function(const struct microbench *microbench, FILE *out);

/* A whole program, with its reckoning in its usage text. @origin, up to NULL, is how it was made.
 */
void microbench_write_program(const struct microbench *microbench, char *const *origin, FILE *out);

/* Finds the reckoning in the bytes of such a program, once it is built. */
bool reckoning_find(const char *bytes, size_t size, struct reckoning *reckoning);
