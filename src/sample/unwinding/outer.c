#include "sample/unwinding/outer.h"

#include <sys/param.h>

#include "host/tasks.h"

enum {
	PAGES = 256,
	LOOKS = 10, /* that are needed at first, and in addition after each change */
	HOPELESS_CHANGES = 30,
};

struct seen_page {
	uint64_t address, look;
	int32_t tid;
	bool readable;
	uint8_t bytes[OUTER_PAGE_BYTES];
};

struct standing_frame {
	uint64_t address, top;
	uint64_t since; /* the thread's look in which it first stood here */
};

struct watched_thread {
	VEC(struct standing_frame) frames; /* from the outermost in; its items are malloc's */
	size_t uncertain;		   /* so many of them were only read */
	uint64_t last_look, looks, changes;
};

void outer_frames_free(struct outer_frames *outer)
{
	VEC_EACH(thread, &outer->threads.values)
		free(((struct watched_thread *)*thread)->frames.items);
	dictionary_free(&outer->threads);
	lookup_free(&outer->watched);
	free(outer->pages);
}

bool outer_frames_read(struct outer_frames *outer, int32_t tid, uint64_t address, void *bytes,
		       size_t size)
{
	size_t skipped = address % OUTER_PAGE_BYTES;
	if (size > OUTER_PAGE_BYTES - skipped)
		return host_read_memory(tid, address, bytes, size) == size;
	if (!outer->pages && !(outer->pages = calloc(PAGES, sizeof(*outer->pages))))
		return false;
	struct seen_page *page = &outer->pages[address / OUTER_PAGE_BYTES % PAGES];
	if (page->address != address - skipped || page->tid != tid || page->look != outer->look) {
		page->address = address - skipped;
		page->look = outer->look;
		page->tid = tid;
		page->readable = host_read_memory(tid, page->address, page->bytes,
						  OUTER_PAGE_BYTES) == OUTER_PAGE_BYTES;
	}
	memcpy(bytes, page->bytes + skipped, size);
	return page->readable;
}

static struct watched_thread *find_thread(const struct outer_frames *outer, int32_t tid)
{
	uint32_t number = lookup_find(&outer->watched, (uint32_t)tid, 0);
	return number == NO_INDEX ? NULL : outer->threads.values.items[number];
}

void outer_frames_forget(struct outer_frames *outer, int32_t tid)
{
	struct watched_thread *thread = find_thread(outer, tid);
	if (!thread)
		return;
	free(thread->frames.items);
	*thread = (struct watched_thread){ 0 };
}

bool outer_frames_recall(const struct outer_frames *outer, int32_t tid,
			 const struct unwound_stack *copied, struct unwound_stack *whole)
{
	const struct watched_thread *thread = find_thread(outer, tid);
	if (!thread || thread->last_look != outer->look || !thread->uncertain)
		return false;
	size_t depth = copied->depth, callers = thread->uncertain;
	const struct standing_frame *frames = thread->frames.items;
	while (callers && (frames[callers].address != copied->addresses[depth - 1] ||
			   frames[callers].top != copied->tops[depth - 1]))
		callers--;
	if (!callers || depth + callers > UNWIND_DEPTH_LIMIT)
		return false;
	memcpy(whole->addresses, copied->addresses, depth * sizeof(*whole->addresses));
	memcpy(whole->tops, copied->tops, depth * sizeof(*whole->tops));
	whole->certain = depth;
	whole->end = STACK_WHOLE;
	for (whole->depth = depth; callers--; whole->depth++) {
		whole->addresses[whole->depth] = frames[callers].address;
		whole->tops[whole->depth] = frames[callers].top;
	}
	return true;
}

struct tally_error *outer_frames_judge(struct outer_frames *outer, int32_t tid,
				       const struct unwound_stack *stack,
				       struct outer_verdict *verdict)
{
	size_t depth = stack->end == STACK_WHOLE ? stack->depth : 0,
	       uncertain = depth ? depth - stack->certain : 0;
	struct watched_thread *thread = find_thread(outer, tid);
	*verdict = (struct outer_verdict){ 0 };
	if (!thread && !uncertain)
		return NULL;
	if (!thread)
		TRY_ALLOC((thread = dictionary_value(&outer->threads, &tid, sizeof(tid),
						     sizeof(*thread))) &&
			  lookup_set(&outer->watched, (uint32_t)tid, 0,
				     outer->threads.values.count - 1));
	thread->looks += thread->last_look != outer->look;
	thread->last_look = outer->look;

	size_t same = 0;
	while (same < MIN(depth, thread->frames.count) &&
	       thread->frames.items[same].address == stack->addresses[depth - 1 - same] &&
	       thread->frames.items[same].top == stack->tops[depth - 1 - same])
		same++;
	thread->changes += same < MIN(uncertain, thread->uncertain);
	thread->uncertain = uncertain;
	thread->frames.count = same;
	for (size_t i = depth - same; i--;)
		TRY_ALLOC(LARGE_PUSH(&thread->frames,
				     (struct standing_frame){ stack->addresses[i], stack->tops[i],
							      thread->looks }));
	if (uncertain) {
		uint64_t stood = thread->looks - thread->frames.items[uncertain - 1].since;
		verdict->believed = stood >= LOOKS * (1 + thread->changes);
		verdict->hopeful = verdict->believed || thread->changes < HOPELESS_CHANGES;
	}
	return NULL;
}
