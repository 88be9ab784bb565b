/* A sample's callers: from the kernel's chain, a copy of the stack, or the CPU's own call stack. */
#include <stdio.h>

#include "base/text.h"
#include "sample/samples/index.h"

enum function_role {
	ROLE_UNTRIED,
	ROLE_INNER,
	ROLE_OUTERMOST, /* threads start in it, as far as their stacks can be followed */
};

enum {
	FUNCTION_ALIGNMENT = 64,
};

struct tracing {
	struct sample_sums *sums;
	const struct thread_state *state;
	const struct sample *sample;
	const struct perf_event_attr *attr;
	struct frames *frames;
	size_t user_start; /* the first frame of user mode, or SIZE_MAX */
};

static bool has_branch_calls(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool frames_are_recorded(const struct perf_event_attr *attr)
{
	return attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
	       has_branch_calls(attr);
}

static inline struct tally_error *add(struct tracing *tracing, const struct space *space,
				      uint64_t address)
{
	struct frames *frames = tracing->frames;
	if (frames->count == DEEPEST_STACK)
		return NULL;
	return places_find(tracing->sums, space, address, &frames->places[frames->count++]);
}

/* Each mode's part starts with where it was; return addresses follow. The sample's own is in. */
static struct tally_error *add_part(struct tracing *tracing, bool user, const uint64_t *addresses,
				    size_t count)
{
	const struct space *space = user ? tracing->state->user : tracing->state->kernel;
	if (!count || (!user && tracing->user_start != SIZE_MAX))
		return NULL;
	if (user && tracing->user_start == SIZE_MAX) {
		tracing->user_start = tracing->frames->count;
		TRY(add(tracing, space, addresses[0]));
	}
	for (size_t i = 1; i < count; i++)
		TRY(add(tracing, space, addresses[i] - 1));
	return NULL;
}

/* @user_frames is how many of user mode's to take. */
static struct tally_error *add_chain(struct tracing *tracing, size_t user_frames)
{
	const uint64_t *at = tracing->sample->chain, *end = at + tracing->sample->chain_length;
	uint64_t context = tracing->user_start ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	while (at < end) {
		if (chain_is_marker(*at))
			context = *at++;
		const uint64_t *part = at;
		while (at < end && !chain_is_marker(*at))
			at++;
		size_t count = (size_t)(at - part);
		if (context == PERF_CONTEXT_KERNEL)
			TRY(add_part(tracing, false, part, count));
		else if (context == PERF_CONTEXT_USER)
			TRY(add_part(tracing, true, part,
				     count < user_frames ? count : user_frames));
		else /* a guest's part, or one that comes later */
			tracing->frames->whole = false;
	}
	return NULL;
}

static struct tally_error *locate(void *context, uint64_t address, struct code_site *site)
{
	struct tracing *tracing = context;
	struct mapped *mapped = space_find(tracing->state->user, address);
	if (!mapped || !mapped->executable)
		return NULL;
	uint32_t index;
	TRY(places_module(tracing->sums, mapped, &index));
	struct module *module = tracing->sums->modules.items[index];
	*site = (struct code_site){ true, module_image(module),
				    module_locate(module, address, mapped->start, mapped->offset) };
	return module_frame_rule(module, site->address, &site->rule);
}

static struct tally_error *add_unwound(struct tracing *tracing)
{
	struct sample_sums_index *index = tracing->sums->index;
	struct unwind_request request = { index->machine,  tracing->attr->sample_regs_user,
					  tracing->sample, &index->unwind_memo,
					  locate,	   tracing };
	TRY(unwind_sample(&request, &index->unwound));
	tracing->frames->end = index->unwound.end;
	tracing->frames->whole &= index->unwound.depth > 0;
	return add_part(tracing, true, index->unwound.addresses, index->unwound.depth);
}

static struct tally_error *add_branch_calls(struct tracing *tracing)
{
	const struct sample *sample = tracing->sample;
	if (tracing->user_start == SIZE_MAX)
		tracing->user_start = tracing->frames->count;
	for (size_t i = 0; i < sample->branch_count; i++)
		TRY(add(tracing, tracing->state->user, sample->branches[i].from));
	return NULL;
}

/* Whatever version follows its name. */
static bool is_one_of(const struct symbol *symbol, const char *names)
{
	char name[32]; /* longer than any of @names */
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(symbol->linker_name, "@"),
		 symbol->linker_name);
	return word_is_listed(names, name);
}

static struct tally_error *find_role(struct function *function)
{
	static const char starters[] =
		"main _start _dl_start _dl_start_user "
		/* glibc */
		"__libc_start_main __libc_start_main_impl __libc_start_call_main "
		"start_thread thread_start clone __clone clone3 __clone3 __start_context "
		/* musl, Bionic and Go */
		"libc_start_main_stage2 __libc_init __start_thread _ZL15__pthread_startPv "
		"runtime.goexit runtime.goexit.abi0 runtime.mstart runtime.mstart.abi0";
	const struct symbol *symbol = function->symbol, *next = NULL;
	/*
	 * A stripped glibc has no names for the callers of main() and of a thread's function. Each
	 * is right before the exported function that it serves, in the same source file.
	 */
	if (symbol && !function->named && text_after(module_name(function->module), "libc.so"))
		TRY(module_symbol(function->module, symbol->end + FUNCTION_ALIGNMENT, &next));
	bool starts = (symbol && is_one_of(symbol, starters)) ||
		      (next && is_one_of(next, "__libc_start_main pthread_create"));
	function->role = starts ? ROLE_OUTERMOST : ROLE_INNER;
	return NULL;
}

/*
 * A frame-pointer chain has no end mark: it stops where a function did not keep the pointer. So it
 * is whole only if it has reached a function in which threads start. That need not be the very
 * first, as C libraries are mostly built without frame pointers.
 */
static struct tally_error *look_for_thread_start(const struct tracing *tracing)
{
	const struct sample_sums *sums = tracing->sums;
	struct frames *frames = tracing->frames;
	for (size_t i = frames->count; !frames->whole && i-- > tracing->user_start;) {
		struct function *function =
			&sums->functions.items[sums->places.items[frames->places[i]].function];
		if (function->role == ROLE_UNTRIED)
			TRY(find_role(function));
		frames->whole = function->role == ROLE_OUTERMOST;
	}
	return NULL;
}

static struct tally_error *add_callers(struct tracing *tracing)
{
	const struct sample *sample = tracing->sample;
	struct frames *frames = tracing->frames;
	bool unwinds = sample->registers && tracing->attr->sample_type & PERF_SAMPLE_STACK_USER &&
		       tracing->attr->exclude_callchain_user;
	bool has_calls = has_branch_calls(tracing->attr) && sample->branch_count;
	frames->end = chain_end(sample);
	if (sample->chain)
		TRY(add_chain(tracing, has_calls ? 1 : SIZE_MAX));
	if (has_calls)
		TRY(add_branch_calls(tracing));
	else if (unwinds)
		TRY(add_unwound(tracing));

	if (tracing->user_start == SIZE_MAX) { /* the kernel's own chains end only at the limit */
		frames->whole &= frames->count <
				 (size_t)(tracing->attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH);
		frames->end = STACK_TOO_DEEP;
		return NULL;
	}
	/* A chain that has lost its way ends in data that was taken for return addresses. */
	while (frames->count > tracing->user_start + 1 &&
	       frames->places[frames->count - 1] == NOWHERE)
		frames->count--;
	frames->whole = frames->end == STACK_WHOLE;
	return look_for_thread_start(tracing);
}

struct tally_error *frames_of_sample(struct sample_sums *sums, const struct thread_state *state,
				     const struct sample *sample, bool with_callers)
{
	const struct perf_event_attr *attr = &sums->recording.events.items[sample->event].attr;
	struct tracing tracing = { sums, state, sample, attr, &sums->index->frames, SIZE_MAX };
	sums->index->time = sample->time;
	tracing.frames->count = 0;
	tracing.frames->whole = true;
	switch (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		TRY(add(&tracing, state->kernel, sample->ip));
		break;
	case PERF_RECORD_MISC_USER:
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
		tracing.user_start = 0;
		TRY(add(&tracing, state->user, sample->ip));
		break;
	default: /* a guest or the hypervisor, whose code the recording does not describe */
		tracing.frames->whole = false;
		tracing.frames->end = STACK_ASTRAY;
		return add(&tracing, NULL, 0);
	}
	return with_callers ? add_callers(&tracing) : NULL;
}

struct tally_error *frames_note_cut(struct sample_sums *sums, uint32_t event)
{
	const struct frames *frames = &sums->index->frames;
	const struct place *last = &sums->places.items[frames->places[frames->count - 1]];
	struct stack_cut cut = { event, sums->functions.items[last->function].module, frames->end };
	uint32_t number;
	TRY_ALLOC(lookup_number(&sums->index->cuts, (uintptr_t)cut.module,
				event * STACK_ENDS + cut.end, &number) &&
		  (number < sums->cuts.count || VEC_PUSH(&sums->arena, &sums->cuts, cut)));
	sums->cuts.items[number].samples++;
	return NULL;
}
