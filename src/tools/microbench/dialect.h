/* What the generator has to know of an instruction set. Private to this folder. */
#pragma once

#include "tools/microbench/microbench.h"

/* How the words use a register, which decides its first value. */
enum {
	USE_NAMED = 1 << 0,
	USE_BASE = 1 << 1,
	USE_ZERO = 1 << 2, /* an index, or the high half of a dividend */
	USE_GIVEN = 1 << 3,
	USE_SINGLE = 1 << 4, /* holds floats, not doubles */
	USE_WIDE = 1 << 5,   /* as ymm, or as one of SVE's */
	USE_WIDEST = 1 << 6,
};

struct registers {
	uint8_t general[MICROBENCH_MOST_REGISTERS], vector[MICROBENCH_MOST_REGISTERS];
	uint64_t given[MICROBENCH_MOST_REGISTERS];
	uint32_t masks, mmx; /* a bit for each that is named */
	bool x87;
};

enum effect {
	EFFECT_NONE, /* a label or a prefix */
	EFFECT_NOP,
	EFFECT_PLAIN,
	EFFECT_CONDITIONAL,
	EFFECT_UNKNOWN, /* any other branch, or a directive */
};

enum jump {
	JUMP_NONE,
	JUMP_ALWAYS,
	JUMP_GREATER,
	JUMP_LESS,
};

/* What surrounds the user's instructions. */
struct frame {
	struct microbench *microbench; /* gets the lines */
	struct registers registers;
	int counters[MICROBENCH_MOST_LOOPS], limit; /* from the outermost loop */
	const char *state; /* four words: stack pointer, iterations done, iterations, memory */
	const char *end;
	bool less; /* each iteration starts with flags that say so, and otherwise "greater" */
	bool far;  /* a conditional branch may not span the loop */
};

/* The offset in the state from which a general register starts; or 0, and then *@value. */
int frame_first_value(const struct frame *frame, int number, uint64_t *value);

/* Base registers start 4096 + 64 bytes apart, so that they share no line and no set of a cache. */
int frame_bases_before(const struct frame *frame, int number);

struct dialect {
	const char *name, *macro;
	unsigned least_bytes, most_bytes; /* of an instruction */
	uint64_t reach;			  /* of a conditional branch */
	const char *jumps[4];
	const char *prefetch, *prefetch_suffix;
	int spare[MICROBENCH_MOST_REGISTERS]; /* for the loops, best first; ends with -1 */

	/* What one of the language's names stands for, or NULL. */
	const char *(*alias)(const char *name);
	/* The text of a NOP of @bytes, from least_bytes to most_bytes; NULL without memory. */
	const char *(*nop)(struct arena *arena, unsigned bytes);
	/* The number of the general register, or -1; as for the stack pointer. */
	int (*general)(const char *name);
	/* Notes the registers of an instruction, which is in lower case. */
	enum effect (*study)(const char *mnemonic, const char *operands, struct registers *);

	void (*begin)(const struct frame *);
	void (*enter_loop)(const struct frame *, int counter, const char *top);
	void (*close_loop)(const struct frame *, int counter, const char *top);
	void (*mark_done)(const struct frame *);
	void (*end)(const struct frame *);
};

struct dialect dialect_x86_64(void);
struct dialect dialect_arm64(void);

/* These add lines, the second one of our own. Running out of memory is remembered. */
void emit_line(const struct frame *frame, struct line line, uint64_t repeats);
PRINTF_LIKE(2, 3) void emit(const struct frame *frame, const char *format, ...);
