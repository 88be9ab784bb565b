#include "binary/unwind/walk.h"

#include <dwarf.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "binary/unwind/step.h"

void unwind_memo_free(struct unwind_memo *memo)
{
	decoder_free(memo->decoder);
	lookup_free(&memo->image_numbers);
	lookup_free(&memo->way_numbers);
	arena_free(&memo->arena);
}

unsigned unwind_machine(const char *architecture)
{
	struct utsname system;
	if (!architecture && !uname(&system))
		architecture = system.machine;
	if (text_equal(architecture, "x86_64"))
		return EM_X86_64;
	return text_equal(architecture, "aarch64") || text_equal(architecture, "arm64") ? EM_AARCH64
											: EM_NONE;
}

static void add_frame(struct walk *walk, uint64_t address)
{
	struct unwound_stack *stack = walk->stack;
	stack->tops[stack->depth] = stack_pointer(walk, &walk->frame);
	stack->addresses[stack->depth++] = address;
}

/* Whether its frame pointer skids to its own return address. */
static bool keeps_record(struct walk *walk, const struct frame *frame)
{
	const struct frame_rule *rule = frame->site.rule ?: frame_way_in_code(walk, frame).rule;
	unsigned pointer = walk->layout->frame_pointer;
	if (!rule)
		return !frame_ends_handler(frame);
	const struct register_rule *saved = frame_rule_for(rule, pointer),
				   *link = frame_rule_for(rule, walk->layout->return_address);
	const Dwarf_Op *cfa = rule->cfa.operations;
	if (!saved || !link || rule->signal)
		return false;
	/* One that aligns its stack finds the CFA through its frame, and copies the address. */
	if (cfa->atom == DW_OP_breg0 + pointer)
		return true;
	return link->offset == saved->offset + walk->layout->word &&
	       (is_arm64(walk) || (cfa->atom == DW_OP_bregx && cfa->number == pointer));
}

/*
 * The kernel has followed the frame pointers as far as they go, at the time of the sample. Where it
 * came to this frame's, its chain is this frame's callers.
 */
static enum stack_end follow_chain(struct walk *walk)
{
	const struct sample *sample = walk->request->sample;
	struct frame *frame = &walk->frame;
	size_t at = chain_user_marker(sample) + 2;
	uint64_t record = walk->first_record, wanted;
	if (!keeps_record(walk, frame))
		return STACK_OUT_OF_REACH;
	if (!registers_get(&frame->registers, walk->layout->frame_pointer, &wanted))
		return STACK_ASTRAY;
	for (; record != wanted; at++)
		if (at >= sample->chain_length || !walk_load_copied(walk, record, &record))
			return STACK_ASTRAY;
	for (; at < sample->chain_length && walk->stack->depth < UNWIND_DEPTH_LIMIT; at++) {
		frame->pc = sample->chain[at];
		frame->interrupted = false;
		if (!frame_locate(walk, frame))
			return STACK_ASTRAY;
		bool is_last = !frame_has_called(frame);
		if (is_last && dialect_of(walk, &frame->site) != DIALECT_GO)
			return STACK_ASTRAY;
		add_frame(walk, frame->pc);
		if (is_last || (frame->site.rule && frame->site.rule->outermost))
			return STACK_WHOLE;
		if (!keeps_record(walk, frame))
			return STACK_OUT_OF_REACH;
	}
	return STACK_ASTRAY;
}

/* After a step has failed. */
static enum stack_end go_on_or_stop(struct walk *walk)
{
	const struct frame *frame = &walk->frame;
	if (!walk->lacks_memory)
		return frame->site.rule || !frame->site.is_code ? STACK_ASTRAY
								: STACK_WITHOUT_TABLES;
	bool has_rule = frame->site.rule || frame_way_in_code(walk, frame).rule;
	size_t depth = walk->stack->depth;
	enum stack_end end = follow_chain(walk);
	/* Frame pointers would not take the kernel's chain much further. */
	if (end != STACK_WHOLE && walk->stack->depth > PERF_MAX_STACK_DEPTH / 2 && has_rule)
		return STACK_TOO_DEEP;
	if (depth < walk->stack->depth)
		return end;
	/* What was taken for a frame pointer was none. */
	if (!has_rule)
		return STACK_WITHOUT_TABLES;
	/*
	 * The handler has a stack of its own, or a fault is about to give the stack its next page.
	 * However it is built, the function that was interrupted may have no frame yet.
	 */
	bool has_no_copy = depth > 1 || !walk->request->sample->stack_size;
	return frame->interrupted && has_no_copy ? STACK_ASTRAY : end;
}

static enum stack_end walk_frames(struct walk *walk)
{
	struct unwound_stack *stack = walk->stack;
	struct frame *frame = &walk->frame, caller;
	struct code_site callee = { 0 };
	bool reads = false;
	while (stack->depth < UNWIND_DEPTH_LIMIT) {
		walk->lacks_memory = false;
		enum step made = step_out(walk, &callee, &caller);
		if (made == STEP_AT_END)
			return STACK_WHOLE;
		if (made == STEP_FAILED && reads)
			return STACK_ASTRAY;
		if (made == STEP_FAILED) {
			enum stack_end end = go_on_or_stop(walk);
			stack->certain = stack->depth;
			return end;
		}
		callee = frame->site;
		*frame = caller;
		/* Readers look one byte before each address, even where there is no call. */
		add_frame(walk, frame->pc + (frame->interrupted ||
					     (frame->site.rule && frame->site.rule->signal) ||
					     frame_needs_saved_registers(walk, frame) ||
					     (made == STEP_MADE_LAST && !frame_has_called(frame))));
		reads |= walk->lacks_memory && walk->request->reads_stack;
		stack->certain = reads ? stack->certain : stack->depth;
		if (made == STEP_MADE_LAST)
			return STACK_WHOLE;
	}
	return STACK_TOO_DEEP;
}

static bool recorded_register(const struct walk *walk, unsigned bit, uint64_t *value)
{
	const struct unwind_request *request = walk->request;
	uint64_t below = request->register_mask & ((UINT64_C(1) << bit) - 1);
	if (!(request->register_mask >> bit & 1))
		return false;
	*value = request->sample->registers[__builtin_popcountll(below)];
	if (walk->layout->word < sizeof(*value))
		*value = (uint32_t)*value;
	return true;
}

static bool start_walk(struct walk *walk)
{
	static const uint8_t x86_64_bits[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, X86_PC,
	};
	static const uint8_t i386_bits[] = { 0, 2, 3, 1, 7, 6, 4, 5, X86_PC };
	const struct frame_layout *layout = walk->layout;
	struct frame *frame = &walk->frame;
	for (unsigned number = 0; number < layout->count; number++) {
		unsigned bit = is_arm64(walk)		   ? number
			       : layout->machine == EM_386 ? i386_bits[number]
							   : x86_64_bits[number];
		uint64_t value;
		if (recorded_register(walk, bit, &value))
			registers_set(&frame->registers, number, value);
	}
	registers_get(&frame->registers, layout->frame_pointer, &walk->first_record);
	return recorded_register(walk, is_arm64(walk) ? ARM64_PC : X86_PC, &frame->pc) &&
	       registers_get(&frame->registers, layout->stack_pointer, &walk->copy_start);
}

/* How far the registers are ahead of the sample's address. */
struct skid {
	uint8_t pc, words;
};

static struct tally_error *walk_from(const struct unwind_request *request, struct skid skid,
				     struct unwound_stack *stack)
{
	const struct sample *sample = request->sample;
	unsigned narrow = request->machine == EM_X86_64 ? EM_386 : EM_NONE;
	struct walk walk = { request,
			     frame_layout_of(sample->narrow_registers ? narrow : request->machine),
			     stack, .frame.interrupted = true };
	stack->depth = stack->certain = 0;
	stack->end = sample->registers ? STACK_UNTOLD : STACK_WHOLE;
	if (!sample->registers || !walk.layout || !start_walk(&walk))
		return NULL;
	add_frame(&walk, walk.frame.pc);
	stack->certain = 1;
	walk.frame.pc += skid.pc;
	walk.frame.registers.values[walk.layout->stack_pointer] +=
		(uint64_t)skid.words * walk.layout->word;
	frame_locate(&walk, &walk.frame);
	stack->end = walk_frames(&walk);
	return walk.error;
}

/*
 * PEBS gives an instruction's address with the registers that it has left. If it has moved the
 * stack pointer, the rule for that address goes astray, and one of these is right instead.
 */
struct tally_error *unwind_sample(const struct unwind_request *request, struct unwound_stack *stack)
{
	/* A call; and the sizes of push, pop and leave, and of adding to the stack pointer. */
	static const struct skid skids[] = { { 0, 1 }, { 1 }, { 2 }, { 4 }, { 7 } };
	uint16_t misc = request->sample->misc;
	TRY(walk_from(request, (struct skid){ 0 }, stack));
	if (request->machine != EM_X86_64 || !(misc & PERF_RECORD_MISC_EXACT_IP) ||
	    (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
	    stack->end != STACK_ASTRAY || stack->depth > 2)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(skids); i++) {
		TRY(walk_from(request, skids[i], stack));
		if (stack->end == STACK_WHOLE && stack->depth > 2)
			return NULL;
	}
	return walk_from(request, (struct skid){ 0 }, stack);
}
