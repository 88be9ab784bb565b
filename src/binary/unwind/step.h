/* One step of a walk: from a frame to its caller. */
#pragma once

#include "binary/unwind/expression.h"
#include "binary/unwind/request.h"

enum {
	/* As perf numbers the registers. */
	X86_PC = 8,
	ARM64_PC = 32,
};

/* Of the runtimes whose frames have ways of their own. */
enum dialect {
	DIALECT_OTHER,
	DIALECT_GO,
	DIALECT_PYTHON,
};

/* A frame, and all that is needed to go on from it. */
struct frame {
	struct registers registers;
	uint64_t pc;
	bool interrupted; /* pc is an instruction that was to run, and no return address */
	bool by_record;	  /* it was reached by a frame pointer */
	struct code_site site;
};

struct walk {
	const struct unwind_request *request;
	const struct frame_layout *layout;
	struct unwound_stack *stack;
	uint64_t copy_start, first_record;
	struct frame frame;
	bool lacks_memory; /* the step at hand wanted a word that the copy does not have */
	struct tally_error *error;
};

enum step {
	STEP_FAILED,
	STEP_MADE,
	STEP_AT_END,
	STEP_MADE_LAST, /* to a return address that no call has left, as at a coroutine's start */
};

static inline bool is_arm64(const struct walk *walk)
{
	return walk->layout->machine == EM_AARCH64;
}

static inline uint64_t stack_pointer(const struct walk *walk, const struct frame *frame)
{
	return frame->registers.values[walk->layout->stack_pointer];
}

bool walk_load_copied(const struct walk *walk, uint64_t address, uint64_t *value);

/* Finds the frame's site. False if that is not in code. */
bool frame_locate(struct walk *walk, struct frame *frame);

/* As far as its code can be seen. */
bool frame_has_called(const struct frame *frame);

enum dialect dialect_of(struct walk *walk, const struct code_site *site);

/* What its instructions tell of the way back, for a frame without a rule. */
struct way_back frame_way_in_code(struct walk *walk, const struct frame *frame);

bool frame_ends_handler(const struct frame *frame);

bool frame_needs_saved_registers(const struct walk *walk, const struct frame *frame);

/* Fills @caller from walk->frame. @callee is the site of the frame before that. */
enum step step_out(struct walk *walk, const struct code_site *callee, struct frame *caller);
