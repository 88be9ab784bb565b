#include "sample/wall/goroutines.h"

#include <sys/param.h>

#include "host/sched.h"
#include "host/tasks.h"

enum {
	WORD = sizeof(uint64_t),
	MOST_GOROUTINES = 1 << 16, /* in a roll call; the oldest are taken */
	LONGEST_STACK = 32 << 10,
	DEEPEST_STACK = 128,
	SEARCHED_BYTES = 1 << 20, /* of .bss, in which the linker puts small things first */
	PAUSE_FACTOR = 20,	  /* from a roll call's CPU time to the pause after it */
};

/* The start of the runtime's type g, which its assembly code relies on. */
struct goroutine {
	uint64_t stack_low, stack_high, guards[2], panic, defer;
	uint64_t thread;       /* 0 unless it runs or is in a system call */
	uint64_t sp, pc, self; /* as it was when it last left a thread */
	uint64_t context, result;
	uint64_t frames[2]; /* its frame pointer is the second; from Go 1.25 on, the first */
};

struct slice {
	uint64_t items, count, capacity;
};

struct roll_call {
	int32_t pid;
	struct dictionary chains; /* each with its number of goroutines */
	VEC(size_t) lengths;
	uint64_t *goroutines, *stack;
};

static void roll_call_free(struct roll_call *call)
{
	dictionary_free(&call->chains);
	free(call->lengths.items);
	free(call->goroutines);
	free(call->stack);
}

void goroutines_free(struct goroutines *goroutines)
{
	free(goroutines->processes.items);
	lookup_free(&goroutines->has_code);
}

static void forget(struct goroutines *goroutines, int32_t pid)
{
	VEC_EACH(process, &goroutines->processes)
		if (process->pid == pid) {
			*process = goroutines->processes.items[--goroutines->processes.count];
			return;
		}
}

/* An executable is mapped before its libraries, and lies below them. */
struct tally_error *goroutines_follow(struct goroutines *goroutines, const struct change *change)
{
	uint64_t pid = (uint32_t)change->pid;
	if (change->kind == CHANGE_EXEC ||
	    (change->kind == CHANGE_EXIT && change->pid == change->tid)) {
		forget(goroutines, change->pid);
		TRY_ALLOC(lookup_set(&goroutines->has_code, pid, 0, 0));
	} else if (change->kind == CHANGE_MAP && change->executable && !change->kernel &&
		   lookup_find(&goroutines->has_code, pid, 0) != 1) {
		TRY_ALLOC(lookup_set(&goroutines->has_code, pid, 0, 1) &&
			  LARGE_PUSH(&goroutines->processes,
				     (struct go_process){ change->pid, change->start }));
	}
	return NULL;
}

/* Leaves .data 0 if it is not Go's. */
static struct tally_error *find_data(struct programs *programs, struct go_process *process)
{
	struct code_site site = { 0 };
	TRY(programs_locate(programs, programs_space(programs, process->pid), process->pid,
			    process->code, &site));
	if (!site.image || site.image->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !image_has(site.image, ".go.buildinfo"))
		return NULL;
	VEC_EACH(segment, &site.image->segments) {
		if (!(segment->p_flags & PF_W) || segment->p_memsz <= segment->p_filesz)
			continue;
		process->data =
			(segment->p_vaddr + segment->p_filesz + process->code - site.address) /
			WORD * WORD;
		process->data_size = segment->p_memsz - segment->p_filesz;
	}
	return NULL;
}

static bool read_whole(int32_t pid, uint64_t address, void *bytes, size_t size)
{
	return host_read_memory(pid, address, bytes, size) == size;
}

static bool read_goroutine(int32_t pid, uint64_t address, struct goroutine *goroutine)
{
	return read_whole(pid, address, goroutine, sizeof(*goroutine)) &&
	       goroutine->self == address;
}

/* The runtime starts several goroutines of its own before the program's main(). */
static bool lists_goroutines(int32_t pid, struct slice slice)
{
	uint64_t first[3];
	struct goroutine goroutine;
	if (slice.count < COUNT_OF(first) || slice.count > slice.capacity ||
	    slice.capacity > UINT32_MAX || slice.items <= slice.capacity || slice.items % WORD ||
	    !read_whole(pid, slice.items, first, sizeof(first)))
		return false;
	for (size_t i = 0; i < COUNT_OF(first); i++)
		if (!read_goroutine(pid, first[i], &goroutine))
			return false;
	return true;
}

/* It is known by its shape, since a stripped program has no name for it. */
static struct tally_error *find_list(struct go_process *process)
{
	size_t size = MIN(process->data_size, SEARCHED_BYTES);
	AUTO_FREE uint64_t *words = malloc(size);
	TRY_ALLOC(words);
	size_t count = host_read_memory(process->pid, process->data, words, size) / WORD;
	for (size_t i = 0; i + 2 < count && !process->list; i++)
		if (lists_goroutines(process->pid,
				     (struct slice){ words[i], words[i + 1], words[i + 2] }))
			process->list = process->data + i * WORD;
	return NULL;
}

/* Follows the frame pointers in a copy of @size bytes from @low on. Gives the chain's length. */
static size_t walk_frames(const struct goroutine *goroutine, const uint64_t *stack, uint64_t low,
			  size_t size, uint64_t *chain)
{
	uint64_t frame = goroutine->frames[goroutine->frames[0] - low >= size];
	size_t length = 0;
	chain[length++] = (uint64_t)PERF_CONTEXT_USER;
	chain[length++] = goroutine->pc - 1;
	while (length < DEEPEST_STACK && frame - low <= size - 2 * WORD && !(frame % WORD)) {
		const uint64_t *record = &stack[(frame - low) / WORD];
		chain[length++] = record[1];
		if (record[0] && record[0] <= frame)
			break;
		frame = record[0];
	}
	enum stack_end end = !frame						? STACK_WHOLE
			     : size == LONGEST_STACK || length == DEEPEST_STACK ? STACK_TOO_DEEP
										: STACK_ASTRAY;
	return chain_close(chain, length, end);
}

static struct tally_error *call_one(struct roll_call *call, uint64_t address)
{
	struct goroutine goroutine, after;
	uint64_t chain[DEEPEST_STACK + STACK_ENDS];
	if (!read_goroutine(call->pid, address, &goroutine) || goroutine.thread ||
	    goroutine.sp % WORD || goroutine.sp <= goroutine.stack_low ||
	    goroutine.sp >= goroutine.stack_high)
		return NULL;
	/* On arm64 a function keeps its frame pointer just below its stack pointer. */
	uint64_t low = goroutine.sp - WORD;
	size_t size = MIN(goroutine.stack_high - low, LONGEST_STACK);
	if (size < 2 * WORD || !read_whole(call->pid, low, call->stack, size) ||
	    !read_goroutine(call->pid, address, &after) ||
	    memcmp(&goroutine, &after, sizeof(after)) != 0)
		return NULL;
	size_t length = walk_frames(&goroutine, call->stack, low, size, chain);
	uint64_t *count = dictionary_value(&call->chains, chain, length * WORD, sizeof(*count));
	TRY_ALLOC(count && (*count || LARGE_PUSH(&call->lengths, length)));
	++*count;
	return NULL;
}

static struct tally_error *call_roll(struct goroutines *goroutines, struct go_process *process,
				     uint64_t now)
{
	AUTO(roll_call_free) struct roll_call call = { process->pid };
	struct slice list;
	if (!process->list)
		TRY(find_list(process));
	if (!process->list || !read_whole(call.pid, process->list, &list, sizeof(list)))
		return NULL;
	size_t count = MIN(list.count, MOST_GOROUTINES);
	TRY_ALLOC((call.goroutines = calloc(count + 1, WORD)) &&
		  (call.stack = malloc(LONGEST_STACK)));
	count = host_read_memory(call.pid, list.items, call.goroutines, count * WORD) / WORD;
	for (size_t i = 0; i < count; i++)
		TRY(call_one(&call, call.goroutines[i]));
	for (size_t i = 0; i < call.lengths.count; i++) {
		uint64_t chain[DEEPEST_STACK + STACK_ENDS], *parked = call.chains.values.items[i];
		memcpy(chain, call.chains.texts.items[i], call.lengths.items[i] * WORD);
		goroutines->write(goroutines->owner,
				  &(struct sample){ WALL_PART_PARKED, chain[1], now,
						    *parked * (now - process->last_call),
						    .pid = call.pid, .tid = call.pid,
						    .misc = PERF_RECORD_MISC_USER, .chain = chain,
						    .chain_length = call.lengths.items[i] });
	}
	return NULL;
}

struct tally_error *goroutines_call_roll(struct goroutines *goroutines, uint64_t now)
{
	for (size_t i = goroutines->processes.count; i--;) {
		struct go_process *process = &goroutines->processes.items[i];
		if (!process->data) {
			TRY(find_data(&goroutines->unwinder->programs, process));
			process->last_call = now;
			if (!process->data)
				forget(goroutines, process->pid);
		} else if (now - process->last_call >= process->pause) {
			uint64_t used = host_cpu_time();
			TRY(call_roll(goroutines, process, now));
			process->last_call = now;
			process->pause = (host_cpu_time() - used) * PAUSE_FACTOR *
					 goroutines->processes.count;
		}
	}
	return NULL;
}
