#include "sample/unwinding/unwinder.h"

#include <sys/param.h>

enum {
	WORD = sizeof(uint64_t),
	DEEPEST_UNFOLDED = 1024,
	LONGEST_CYCLE = 32, /* of functions that call each other */
};

struct subject {
	struct unwinder *unwinder;
	const struct space *space;
	int32_t tid;
};

void unwinder_describe(struct perf_event_attr *attr)
{
	if (!unwinder_takes(attr))
		return;
	attr->sample_type &=
		~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR);
	attr->sample_regs_user = attr->sample_regs_intr = attr->sample_stack_user = 0;
}

struct tally_error *unwinder_start(struct unwinder *unwinder, struct route_finder routes)
{
	unwinder->programs.routes = routes;
	unwinder->machine = unwind_machine(NULL);
	TRY_ALLOC(unwinder->copied = malloc(sizeof(*unwinder->copied)));
	TRY_ALLOC(unwinder->read = malloc(sizeof(*unwinder->read)));
	TRY_ALLOC(unwinder->record = malloc(UINT16_MAX));
	host_begin_truncation_guard(&unwinder->guard);
	return NULL;
}

void unwinder_free(struct unwinder *unwinder)
{
	unwind_memo_free(&unwinder->memo);
	outer_frames_free(&unwinder->outer);
	programs_free(&unwinder->programs);
	host_end_truncation_guard(&unwinder->guard);
	free(unwinder->copied);
	free(unwinder->read);
	free(unwinder->record);
}

void unwinder_begin_round(struct unwinder *unwinder)
{
	unwinder->outer.look++;
	unwinder->wants_look = false;
}

struct tally_error *unwinder_follow(struct unwinder *unwinder, const struct change *change)
{
	if (!unwinder->record)
		return NULL;
	if (change->kind == CHANGE_EXIT || change->kind == CHANGE_EXEC)
		outer_frames_forget(&unwinder->outer, change->tid);
	return programs_follow(&unwinder->programs, change);
}

static struct tally_error *locate(void *context, uint64_t address, struct code_site *site)
{
	const struct subject *subject = context;
	return programs_locate(&subject->unwinder->programs, subject->space, subject->tid, address,
			       site);
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct subject *subject = context;
	return outer_frames_read(&subject->unwinder->outer, subject->tid, address, bytes, size);
}

static bool begins_with(const struct unwound_stack *stack, const struct unwound_stack *part)
{
	return stack->depth >= part->depth &&
	       !memcmp(stack->addresses, part->addresses, part->depth * WORD);
}

/*
 * The kernel's copy ends at a page that was never touched, as in a buffer that is partly used. Once
 * such a page has been read it is there, so later samples have the frames beyond it themselves.
 */
static void fill_gaps(struct unwinder *unwinder, const struct sample *sample,
		      const struct unwound_stack *read)
{
	uint64_t start = read->tops[0], at = sample->stack_size;
	for (size_t i = read->certain; i < read->depth && read->tops[i] - start <= UINT16_MAX; i++)
		for (; at < read->tops[i] - start; at += OUTER_PAGE_BYTES)
			outer_frames_read(&unwinder->outer, sample->tid, start + at, &(char){ 0 },
					  1);
}

/* Completes the copied stack from the living thread, where that can be believed. */
static struct tally_error *read_on(struct unwinder *unwinder, struct unwind_request *request,
				   struct unwound_stack **found)
{
	struct unwound_stack *copied = unwinder->copied, *read = unwinder->read, *judged = copied;
	if (copied->end != STACK_WHOLE && copied->end != STACK_UNTOLD &&
	    copied->depth < UNWIND_DEPTH_LIMIT) {
		request->reads_stack = true;
		if (!outer_frames_recall(&unwinder->outer, request->sample->tid, copied, read))
			TRY(unwind_sample(request, read));
		judged = begins_with(read, copied) ? read : copied;
		fill_gaps(unwinder, request->sample, judged);
		if (judged->depth == UNWIND_DEPTH_LIMIT)
			copied->end = STACK_TOO_DEEP;
	}
	struct outer_verdict verdict;
	TRY(outer_frames_judge(&unwinder->outer, request->sample->tid, judged, &verdict));
	unwinder->wants_look |= verdict.hopeful;
	*found = verdict.believed ? read : copied;
	return NULL;
}

/* Of a 32-bit program on arm64, that is all that there is. */
static void take_kernel_chain(const struct sample *sample, struct unwound_stack *stack)
{
	for (size_t at = chain_user_marker(sample) + 1;
	     at < sample->chain_length && stack->depth < UNWIND_DEPTH_LIMIT; at++)
		stack->addresses[stack->depth++] = sample->chain[at];
	stack->end = STACK_ASTRAY;
}

/* Leaves out the turns of a recursion that repeat the one before. Every call in it stays. */
static void fold_recursion(struct unwound_stack *stack)
{
	uint64_t *addresses = stack->addresses;
	size_t kept = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		addresses[kept++] = addresses[i];
		for (size_t cycle = 1; cycle <= LONGEST_CYCLE && 3 * cycle <= kept; cycle++) {
			const uint64_t *turns = addresses + kept - 3 * cycle;
			if (*turns == turns[cycle] &&
			    !memcmp(turns, turns + cycle, 2 * cycle * WORD)) {
				kept -= cycle;
				break;
			}
		}
	}
	stack->depth = kept;
}

/* In the middle of an exec or an exit, a thread's registers are those of a program that is gone. */
static bool has_lost_program(const struct subject *subject, const struct sample *sample,
			     const struct unwound_stack *stack)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	       !sample->stack_size && stack->depth &&
	       (chain_user_marker(sample) + 1 >= sample->chain_length ||
		!space_find(subject->space, stack->addresses[0]));
}

static uint8_t *put_words(uint8_t *to, uint64_t word, size_t count)
{
	for (size_t i = 0; i < count; i++)
		to = mempcpy(to, &word, sizeof(word));
	return to;
}

static void write_record(struct perf_event_header *made, const struct perf_event_header *record,
			 const struct perf_event_attr *attr, struct sample *sample,
			 const struct unwound_stack *stack)
{
	/* Raw data and branches follow the chain. Of the fields after the stack, these two stay. */
	uint64_t type = attr->sample_type;
	size_t last_size = WORD * (size_t)__builtin_popcountll(
					  type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)),
	       interrupt_size =
		       type & PERF_SAMPLE_REGS_INTR
			       ? WORD * (1 + (size_t)__builtin_popcountll(attr->sample_regs_intr))
			       : 0;
	const uint8_t *start = (const uint8_t *)record, *chain = (const uint8_t *)sample->chain,
		      *middle = chain + sample->chain_length * WORD,
		      *last = start + record->size - interrupt_size - last_size,
		      *registers = sample->registers ? (const uint8_t *)(sample->registers - 1)
						     : last - 2 * (size_t)WORD;
	size_t kept = chain_user_marker(sample),
	       others = (size_t)(chain - start + (registers - middle)) + last_size,
	       room = (UINT16_MAX - others) / WORD - kept,
	       depth = room > STACK_ENDS ? MIN(stack->depth, room - STACK_ENDS) : 0,
	       markers = !depth			? 0
			 : depth < stack->depth ? STACK_TOO_DEEP
						: stack->end;

	uint8_t *to = mempcpy(made, start, (size_t)(chain - start) - WORD);
	sample->chain_length = kept + !!depth + depth + markers;
	to = put_words(to, sample->chain_length, 1);
	sample->chain = (const uint64_t *)to;
	to = mempcpy(to, chain, kept * WORD);
	to = put_words(to, (uint64_t)PERF_CONTEXT_USER, !!depth);
	to = mempcpy(to, stack->addresses, depth * WORD);
	to = put_words(to, (uint64_t)PERF_CONTEXT_USER, markers);
	to = mempcpy(to, middle, (size_t)(registers - middle));
	to = mempcpy(to, last, last_size);
	made->size = (uint16_t)(to - (uint8_t *)made);
	sample->registers = NULL;
	sample->stack = NULL;
	sample->stack_size = 0;
}

struct tally_error *unwinder_trace(struct unwinder *unwinder, const struct sample *sample,
				   uint64_t register_mask, bool reads_on,
				   const struct unwound_stack **found)
{
	struct subject subject = { unwinder, programs_space(&unwinder->programs, sample->pid),
				   sample->tid };
	struct unwind_request request = { unwinder->machine, register_mask, sample,
					  &unwinder->memo,   locate,	    &subject,
					  read_memory };
	struct unwound_stack *stack = unwinder->copied;
	TRY(unwind_sample(&request, stack));
	if (reads_on)
		TRY(read_on(unwinder, &request, &stack));
	if (stack->end == STACK_UNTOLD)
		take_kernel_chain(sample, stack);
	if (has_lost_program(&subject, sample, stack))
		stack->depth = 0;
	if (stack->depth > DEEPEST_UNFOLDED)
		fold_recursion(stack);
	*found = stack;
	return NULL;
}

struct tally_error *unwinder_rewrite(struct unwinder *unwinder, const struct perf_event_attr *attr,
				     struct sample *sample, const struct perf_event_header **record)
{
	const struct unwound_stack *stack;
	TRY(unwinder_trace(unwinder, sample, attr->sample_regs_user, true, &stack));
	write_record(unwinder->record, *record, attr, sample, stack);
	*record = unwinder->record;
	return NULL;
}
