#include "binary/unwind/step.h"

#include <dwarf.h>

#include "binary/unwind/landmarks.h"

enum {
	/* From a signal frame to its registers. On arm64 siginfo comes before ucontext. */
	X86_SIGNAL_REGISTERS = 40,
	ARM64_SIGNAL_REGISTERS = 128 + 176 + 8,
	LAST_FRAME_WORDS = 32,
	JIT_FRAME_WORDS = 128,
	JIT_CODE_BYTES = 4096,
};

bool walk_load_copied(const struct walk *walk, uint64_t address, uint64_t *value)
{
	const struct sample *sample = walk->request->sample;
	uint64_t offset = address - walk->copy_start;
	if (offset >= sample->stack_size || sample->stack_size - offset < walk->layout->word)
		return false;
	*value = 0;
	if (walk->layout->word == sizeof(*value))
		memcpy(value, sample->stack + offset, sizeof(*value));
	else
		memcpy(value, sample->stack + offset, sizeof(uint32_t));
	return true;
}

static bool load(void *context, uint64_t address, uint64_t *value)
{
	struct walk *walk = context;
	const struct unwind_request *request = walk->request;
	if (walk->layout->word < sizeof(address))
		address = (uint32_t)address;
	if (walk_load_copied(walk, address, value))
		return true;
	walk->lacks_memory = true;
	*value = 0;
	return request->reads_stack &&
	       request->read(request->context, address, value, walk->layout->word);
}

static bool look_at(struct walk *walk, uint64_t address, struct code_site *site)
{
	*site = (struct code_site){ 0 };
	walk->error = walk->error ?: walk->request->locate(walk->request->context, address, site);
	if (site->image && site->image->header.e_machine != walk->layout->machine)
		*site = (struct code_site){ .is_code = true };
	return site->is_code && !walk->error;
}

/* A handler returns to the first byte of its trampoline, and not every table starts before that. */
static bool locate_x86(struct walk *walk, struct frame *frame)
{
	struct code_site *site = &frame->site, next;
	if (!look_at(walk, frame->pc - !frame->interrupted, site))
		return false;
	if (site->image && !site->rule && look_at(walk, frame->pc, &next) && next.rule &&
	    next.rule->signal)
		site->rule = next.rule;
	return true;
}

/* Pointer authentication signs the bits above an address, and kernels differ in their number. */
bool frame_locate(struct walk *walk, struct frame *frame)
{
	static const uint8_t address_bits[] = { 48, 47, 42, 39 };
	if (!is_arm64(walk))
		return locate_x86(walk, frame);
	for (size_t i = 0; i < COUNT_OF(address_bits); i++) {
		frame->pc &= (UINT64_C(1) << address_bits[i]) - 1;
		if (look_at(walk, frame->pc - !frame->interrupted, &frame->site))
			return true;
	}
	return false;
}

/* The image's own address of what the frame runs next. */
static uint64_t next_address(const struct frame *frame)
{
	return frame->site.address + !frame->interrupted;
}

bool frame_ends_handler(const struct frame *frame)
{
	const struct code_site *site = &frame->site;
	return (site->rule && site->rule->signal) ||
	       (site->image && returns_from_signal(site->image, next_address(frame)));
}

bool frame_has_called(const struct frame *frame)
{
	return !frame->site.image || follows_call(frame->site.image, next_address(frame)) ||
	       frame_ends_handler(frame);
}

static struct tally_error *number_image(struct unwind_memo *memo, const struct image *image,
					uint32_t *number)
{
	*number = lookup_find(&memo->image_numbers, (uintptr_t)image, 0);
	if (*number != NO_INDEX)
		return NULL;
	*number = (uint32_t)memo->dialects.count;
	TRY_ALLOC(VEC_PUSH(&memo->arena, &memo->dialects,
			   image_has(image, ".go.buildinfo") ? DIALECT_GO
			   : image_has(image, ".PyRuntime")  ? DIALECT_PYTHON
							     : DIALECT_OTHER) &&
		  lookup_set(&memo->image_numbers, (uintptr_t)image, 0, *number));
	return NULL;
}

enum dialect dialect_of(struct walk *walk, const struct code_site *site)
{
	struct unwind_memo *memo = walk->request->memo;
	uint32_t number;
	if (!site->image || walk->error || (walk->error = number_image(memo, site->image, &number)))
		return DIALECT_OTHER;
	return memo->dialects.items[number];
}

/* It stays NULL if its library is missing. */
static struct tally_error *need_decoder(struct unwind_memo *memo)
{
	struct tally_error *error = memo->no_decoder ? NULL : decoder_need(&memo->decoder);
	memo->no_decoder = !memo->decoder;
	return error_ignore_unless_memory(error);
}

static struct tally_error *find_way_in_code(struct unwind_memo *memo, const struct frame *frame,
					    struct way_back *way)
{
	uint32_t image;
	TRY(number_image(memo, frame->site.image, &image));
	uint32_t subkey = 2 * image + frame->interrupted,
		 known = lookup_find(&memo->way_numbers, frame->site.address, subkey);
	if (known != NO_INDEX) {
		*way = memo->ways.items[known];
		return NULL;
	}
	TRY(need_decoder(memo));
	if (!memo->decoder)
		return NULL;
	struct return_search search = { memo->decoder, &memo->arena, frame->site.image,
					next_address(frame), !frame->interrupted };
	TRY(returns_find_way(&search, way));
	TRY_ALLOC(
		VEC_PUSH(&memo->arena, &memo->ways, *way) &&
		lookup_set(&memo->way_numbers, frame->site.address, subkey, memo->ways.count - 1));
	return NULL;
}

/* On arm64, a frame record does not tell where its frame ends. */
static bool knows_stack_pointer(const struct walk *walk, const struct frame *frame)
{
	return !frame->by_record || !is_arm64(walk);
}

/* procfs gives a sleeping thread's stack pointer, but not this. */
static bool knows_frame_pointer(const struct walk *walk, const struct frame *frame)
{
	uint64_t value;
	return registers_get(&frame->registers, walk->layout->frame_pointer, &value);
}

/* In Go, whatever calls has a frame pointer. */
struct way_back frame_way_in_code(struct walk *walk, const struct frame *frame)
{
	struct way_back way = { 0 };
	if (frame->site.image && decoder_knows(walk->layout->machine) &&
	    (frame->interrupted || !knows_frame_pointer(walk, frame) ||
	     dialect_of(walk, &frame->site) != DIALECT_GO) &&
	    !walk->error)
		walk->error = find_way_in_code(walk->request->memo, frame, &way);
	return way;
}

static bool evaluate(struct walk *walk, struct frame_expression expression, uint64_t cfa,
		     uint64_t *result)
{
	return expression_evaluate(
		expression, &(struct operands_at_hand){ &walk->frame.registers, cfa, load, walk },
		result);
}

static bool restore(struct walk *walk, const struct register_rule *rule, uint64_t cfa,
		    uint64_t *value)
{
	const struct frame *frame = &walk->frame;
	uint64_t place = cfa + (uint64_t)(int64_t)rule->offset;
	if (rule->expression.count) {
		unsigned last = rule->expression.operations[rule->expression.count - 1].atom;
		if (last == DW_OP_stack_value || last == DW_OP_regx)
			return evaluate(walk, rule->expression, cfa, value);
		if (!evaluate(walk, rule->expression, cfa, &place))
			return false;
	}
	/* In an epilogue, rules still name the places of registers that have been popped. */
	if (frame->interrupted && place < stack_pointer(walk, frame) &&
	    rule->number != walk->layout->return_address)
		return registers_get(&frame->registers, rule->number, value);
	/* Or they count from one that has been. The frame's own words are all below its CFA. */
	if (frame->interrupted && place >= cfa && rule->number == walk->layout->frame_pointer &&
	    rule->expression.count)
		return registers_get(&frame->registers, rule->number, value);
	return load(walk, place, value);
}

static bool find_cfa(struct walk *walk, const struct frame_rule *rule, uint64_t *cfa)
{
	if (knows_stack_pointer(walk, &walk->frame))
		return evaluate(walk, rule->cfa, 0, cfa);
	const struct register_rule *record = frame_rule_for(rule, walk->layout->frame_pointer);
	if (!record || !registers_get(&walk->frame.registers, record->number, cfa))
		return false;
	*cfa -= (uint64_t)(int64_t)record->offset;
	return true;
}

/* This and the like fill @caller, and say whether that is in code. */
static bool step_by_rule(struct walk *walk, const struct frame_rule *rule, struct frame *caller)
{
	const struct frame *frame = &walk->frame;
	uint64_t cfa, value;
	/* Only a function that was interrupted can be without a frame. */
	if (!find_cfa(walk, rule, &cfa) ||
	    (!rule->signal && cfa < stack_pointer(walk, frame) + !frame->interrupted))
		return false;
	caller->registers = frame->registers;
	registers_set(&caller->registers, walk->layout->stack_pointer, cfa);
	for (size_t i = 0; i < rule->count; i++) {
		if (restore(walk, &rule->registers[i], cfa, &value))
			registers_set(&caller->registers, rule->registers[i].number, value);
		else
			caller->registers.known &= ~(UINT32_C(1) << rule->registers[i].number);
	}
	caller->interrupted = rule->signal;
	caller->by_record = false;
	return registers_get(&caller->registers, walk->layout->return_address, &caller->pc) &&
	       frame_locate(walk, caller);
}

/* For x86 code that has changed no register but the stack pointer, and that by @bytes. */
static bool step_over(struct walk *walk, unsigned bytes, struct frame *caller)
{
	uint64_t slot = stack_pointer(walk, &walk->frame) + bytes;
	*caller = (struct frame){ walk->frame.registers };
	registers_set(&caller->registers, walk->layout->stack_pointer, slot + walk->layout->word);
	return load(walk, slot, &caller->pc) && frame_locate(walk, caller) &&
	       frame_has_called(caller);
}

static bool step_by_frame_pointer(struct walk *walk, struct frame *caller)
{
	const struct frame_layout *layout = walk->layout;
	uint64_t record, outer;
	/* Go goes from one stack to another, and on arm64 has its record under the frame. */
	if (!registers_get(&walk->frame.registers, layout->frame_pointer, &record) || !record ||
	    record % layout->word ||
	    (record < stack_pointer(walk, &walk->frame) &&
	     dialect_of(walk, &walk->frame.site) != DIALECT_GO) ||
	    !load(walk, record, &outer) || outer == record ||
	    !load(walk, record + layout->word, &caller->pc))
		return false;
	caller->registers.known = 0;
	registers_set(&caller->registers, layout->frame_pointer, outer);
	registers_set(&caller->registers, layout->stack_pointer, record + 2 * (size_t)layout->word);
	registers_set(&caller->registers, layout->return_address, caller->pc);
	caller->interrupted = false;
	caller->by_record = true;
	return frame_locate(walk, caller) &&
	       (frame_has_called(caller) || dialect_of(walk, &caller->site) == DIALECT_GO);
}

/* For returns from a handler that have no table, as arm64's and musl's. */
static bool step_through_signal(struct walk *walk, struct frame *caller)
{
	/* Where x86-64's sigcontext has each of DWARF's registers. The last is the pc. */
	static const uint8_t x86_slots[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0,
					     1,	 2,  3,	 4,  5, 6, 7,  16 };
	bool arm64 = is_arm64(walk);
	uint64_t saved = stack_pointer(walk, &walk->frame) +
			 (arm64 ? ARM64_SIGNAL_REGISTERS : X86_SIGNAL_REGISTERS),
		 value;
	*caller = (struct frame){ .interrupted = true };
	for (unsigned i = 0; i < walk->layout->count; i++) {
		if (!load(walk, saved + sizeof(value) * (arm64 ? i : x86_slots[i]), &value))
			return false;
		registers_set(&caller->registers, i, value);
	}
	return load(walk, saved + sizeof(value) * (arm64 ? ARM64_PC : x86_slots[16]),
		    &caller->pc) &&
	       frame_locate(walk, caller);
}

/*
 * Python gives each of its functions a copy of a trampoline, for profilers to name. On x86-64 that
 * only aligns the stack, and calls the interpreter, which has called it too.
 */
static bool step_over_trampoline(struct walk *walk, const struct code_site *callee,
				 struct frame *caller)
{
	const struct frame *frame = &walk->frame;
	uint64_t top = stack_pointer(walk, frame), record = 0;
	registers_get(&frame->registers, walk->layout->frame_pointer, &record);
	if (record == top || (!frame->interrupted && dialect_of(walk, callee) != DIALECT_PYTHON))
		return false;
	return step_over(walk, top % 16 ? 0 : 8, caller) &&
	       dialect_of(walk, &caller->site) == DIALECT_PYTHON;
}

/* The nearest one before the frame's code, in the living process. */
static bool has_borrowing_prologue(const struct walk *walk)
{
	const struct unwind_request *request = walk->request;
	uint8_t code[JIT_CODE_BYTES];
	return request->read &&
	       request->read(request->context, walk->frame.pc - sizeof(code), code, sizeof(code)) &&
	       x86_last_prologue_borrows(code, sizeof(code));
}

/*
 * Unless it is told otherwise, HotSpot saves the frame pointer without setting it. The pointer then
 * leads past the callers, and its saved copy is under their return address. But so may an
 * earlier call's be.
 */
static bool borrows_frame_pointer(struct walk *walk)
{
	uint64_t slot = stack_pointer(walk, &walk->frame), record, word;
	struct code_site site;
	if (!registers_get(&walk->frame.registers, walk->layout->frame_pointer, &record))
		return false;
	for (int i = 0; i < JIT_FRAME_WORDS && slot < record && walk_load_copied(walk, slot, &word);
	     i++) {
		slot += walk->layout->word;
		if (word == record && walk_load_copied(walk, slot, &word) &&
		    look_at(walk, word, &site) && !site.image)
			return has_borrowing_prologue(walk);
	}
	return false;
}

static bool step_from_jit(struct walk *walk, const struct code_site *callee, struct frame *caller)
{
	const struct unwind_request *request = walk->request;
	uint8_t code[PROLOGUE_BYTES];
	if (walk->layout->machine == EM_X86_64) {
		int bytes = walk->frame.interrupted && request->read &&
					    request->read(request->context, walk->frame.pc, code,
							  sizeof(code))
				    ? x86_outside_frame(code)
				    : -1;
		if ((bytes >= 0 && step_over(walk, (unsigned)bytes, caller)) ||
		    step_over_trampoline(walk, callee, caller))
			return true;
		if (borrows_frame_pointer(walk))
			return false;
	}
	return step_by_frame_pointer(walk, caller);
}

/*
 * The function that a thread's start calls never returns, so its code does not tell the size of its
 * frame. The next return address on the stack is its own, if it leads to such a start.
 */
static bool step_to_start(struct walk *walk, struct frame *caller)
{
	for (uint64_t i = 0; i < LAST_FRAME_WORDS; i++) {
		uint64_t slot = stack_pointer(walk, &walk->frame) + i * walk->layout->word;
		*caller = (struct frame){ 0 };
		if (!load(walk, slot, &caller->pc))
			return false;
		if (frame_locate(walk, caller) && caller->site.image && frame_has_called(caller))
			return begins_thread(caller->site.image, next_address(caller));
	}
	return false;
}

/* Whether the frame pointer leads past a word that looks like a return address. */
static bool would_skip_call(struct walk *walk)
{
	uint64_t slot = stack_pointer(walk, &walk->frame), record = 0;
	registers_get(&walk->frame.registers, walk->layout->frame_pointer, &record);
	for (struct frame other = { 0 }; slot < record && walk_load_copied(walk, slot, &other.pc);
	     slot += walk->layout->word)
		if (frame_locate(walk, &other) && other.site.image && frame_has_called(&other))
			return true;
	return false;
}

/* Code with tables may have been built in another way. */
static bool is_among_frame_keepers(struct walk *walk)
{
	const struct frame *frame = &walk->frame;
	size_t distance = x86_distance_to_prologue(frame->site.image, next_address(frame));
	struct code_site site;
	return distance && look_at(walk, frame->pc - distance, &site) && !site.rule;
}

/*
 * For a binary's code in which no return was found: it has none, or ends in jumps, as V8's handlers
 * do. If it leaves the frame pointer alone, that is a caller's, and leads past the calls in
 * between. But what looks like such a call may be left over from an earlier one.
 */
static bool step_in_doubt(struct walk *walk, struct frame *caller)
{
	if (is_arm64(walk) || dialect_of(walk, &walk->frame.site) == DIALECT_GO)
		return step_by_frame_pointer(walk, caller);
	/* Where frames are kept, a leaf may still have none. */
	if (walk->frame.interrupted && step_over(walk, 0, caller) && is_among_frame_keepers(walk))
		return true;
	return (!would_skip_call(walk) || is_among_frame_keepers(walk)) &&
	       step_by_frame_pointer(walk, caller);
}

static bool is_at_start(const struct frame *frame)
{
	return frame->site.image && begins_thread(frame->site.image, next_address(frame));
}

static enum step step_without_table(struct walk *walk, const struct code_site *callee,
				    struct frame *caller)
{
	const struct frame *frame = &walk->frame;
	struct way_back way = knows_stack_pointer(walk, frame)
				      ? frame_way_in_code(walk, frame)
				      : (struct way_back){ .by_record = true };
	if (way.rule && step_by_rule(walk, way.rule, caller) && frame_has_called(caller))
		return STEP_MADE;
	if (way.rule && walk->lacks_memory)
		return STEP_FAILED;
	if (!frame->site.image ? step_from_jit(walk, callee, caller)
	    : way.by_record    ? step_by_frame_pointer(walk, caller)
			       : step_in_doubt(walk, caller))
		return STEP_MADE;
	/* A goroutine's first frame pointer is 0. In other code, that may be any variable. */
	uint64_t record;
	if (is_at_start(frame) ||
	    (registers_get(&frame->registers, walk->layout->frame_pointer, &record) && !record &&
	     frame->by_record && dialect_of(walk, &frame->site) == DIALECT_GO))
		return STEP_AT_END;
	return frame->site.image && step_to_start(walk, caller) ? STEP_MADE_LAST : STEP_FAILED;
}

static bool lacks_frame_pointer(const struct walk *walk, const struct frame_rule *rule)
{
	return walk->layout->machine == EM_X86_64 && !knows_frame_pointer(walk, &walk->frame) &&
	       rule->cfa.count && rule->cfa.operations->atom == DW_OP_bregx &&
	       rule->cfa.operations->number == walk->layout->frame_pointer;
}

static bool step_by_frame_size(struct walk *walk, struct frame *caller)
{
	struct unwind_memo *memo = walk->request->memo;
	struct frame *frame = &walk->frame;
	int32_t bytes = -1;
	walk->error = walk->error ?: need_decoder(memo);
	if (!walk->error && memo->decoder)
		walk->error = returns_find_frame_size(
			&(struct return_search){ memo->decoder, NULL, frame->site.image,
						 next_address(frame) },
			&bytes);
	if (bytes < 0)
		return false;
	registers_set(&frame->registers, walk->layout->frame_pointer,
		      stack_pointer(walk, frame) + (uint64_t)bytes);
	return step_by_rule(walk, frame->site.rule, caller) && frame_has_called(caller);
}

bool frame_needs_saved_registers(const struct walk *walk, const struct frame *frame)
{
	const struct frame_rule *rule = frame->site.rule;
	return (!rule || (!rule->signal && is_arm64(walk))) && frame_ends_handler(frame);
}

enum step step_out(struct walk *walk, const struct code_site *callee, struct frame *caller)
{
	const struct frame *frame = &walk->frame;
	const struct frame_rule *rule = frame->site.rule;
	if (frame_needs_saved_registers(walk, frame))
		return step_through_signal(walk, caller) ? STEP_MADE : STEP_FAILED;
	if (!rule)
		return step_without_table(walk, callee, caller);
	if (rule->outermost)
		return STEP_AT_END;
	if (lacks_frame_pointer(walk, rule))
		return step_by_frame_size(walk, caller) ? STEP_MADE : STEP_FAILED;
	caller->pc = UINT64_MAX;
	if (step_by_rule(walk, rule, caller))
		return caller->interrupted || frame_has_called(caller) ? STEP_MADE : STEP_MADE_LAST;
	/* Some mark their start by a return address of 0; but so may an overwritten stack. */
	bool is_marked = !caller->pc && !frame->interrupted && !rule->signal && !walk->lacks_memory;
	return is_marked || is_at_start(frame) ? STEP_AT_END : STEP_FAILED;
}
