/* The begin and the end of a region, in one thread. */
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/hash.h"
#include "lib/regions/session.h"
#include "lib/self/reader.h"

enum {
	DEPTH_MAX = 100,
	NAME_MAX_LENGTH = 1000,
	MISTAKES_MAX = 20, /* different ones, in one thread */
	MISTAKE_SIZE = 320,
};

/* A name under one parent. It is open at most once, since a recursion gets nodes of its own. */
struct node {
	struct node *parent, *children;
	char *path; /* as in its record */
	size_t path_size, depth;
	const char *name;
	struct record *record;
	struct tally *start;
	uint64_t *spent_before;
	UT_hash_handle hh;
};

struct mistake {
	const char *text;
	struct record *record;
};

struct thread {
	struct thread_reader reader;
	struct desk desk;
	size_t event_count;
	struct node root, *current;
	size_t skipped;	  /* open regions that are not measured */
	size_t inherited; /* regions that were open when this process was forked */
	bool busy;	  /* a signal handler or an allocator that has regions must not come in */

	/* By event: what a begin and an end add to their own region, and to those around it. */
	uint64_t *inner, *outer;
	uint64_t *spent; /* all that the calls so far have added to those around them */
	struct tally *aside;
	VEC(struct mistake) mistakes;
};

int tally_regions_wanted = 1; /* until the first call has looked */

static struct session *session;
static pthread_key_t thread_end;
static __thread struct thread *this_thread __attribute__((tls_model("initial-exec")));
/* It is being set up, has failed to be, or is ending. */
static __thread bool unmeasured __attribute__((tls_model("initial-exec")));

PRINTF_LIKE(3, 4)
static void note(struct thread *thread, enum record_kind kind, const char *format, ...)
{
	char text[MISTAKE_SIZE] = "there were more mistakes than these";
	va_list arguments;
	va_start(arguments, format);
	if (thread->mistakes.count < MISTAKES_MAX || kind == RECORD_FAILURE)
		vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	VEC_EACH(known, &thread->mistakes) {
		if (text_equal(known->text, text)) {
			RECORD_SET(known->record->calls, known->record->calls + 1);
			return;
		}
	}
	struct arena *arena = &thread->reader.arena;
	struct mistake mistake = { arena_copy(arena, text),
				   store_add(&session->store, kind, text, strlen(text) + 1) };
	if (mistake.text && mistake.record && VEC_PUSH(arena, &thread->mistakes, mistake))
		RECORD_SET(mistake.record->calls, 1);
}

/* It has no record yet. NULL without memory. */
static struct node *new_node(struct thread *thread, struct node *parent, const char *name)
{
	struct arena *arena = &thread->reader.arena;
	struct node *node;
	size_t length = strlen(name), path_size = parent->path_size + length + 1;
	if (!ARENA_NEW(arena, node, 1) || !ARENA_NEW(arena, node->path, path_size) ||
	    !ARENA_NEW(arena, node->spent_before, thread->event_count) ||
	    !(node->start = reader_new_snapshot(&thread->reader)))
		return NULL;
	if (parent->path)
		memcpy(node->path, parent->path, parent->path_size);
	node->name = memcpy(node->path + parent->path_size, name, length + 1);
	node->path_size = path_size;
	node->parent = parent;
	node->depth = parent->depth + 1;
	HASH_ADD_KEYPTR(hh, parent->children, node->name, length, node);
	return HASH_ADDED(node) ? node : NULL;
}

/* Work that is seldom needed is measured, and taken off the regions around it. */
static void step_aside(struct thread *thread)
{
	reader_take_start(&thread->reader, thread->aside);
}

static void step_back(struct thread *thread)
{
	reader_take_end(&thread->reader, thread->desk.now);
	reader_measure(&thread->reader, thread->aside, &thread->desk);
	for (size_t i = 0; i < thread->event_count; i++)
		thread->spent[i] += thread->desk.spans[i].count;
}

static struct node *add_region(struct thread *thread, const char *name)
{
	if (!name || !*name) {
		note(thread, RECORD_MISTAKE, "a region's name is %s, so it is left out",
		     name ? "empty" : "NULL");
		return NULL;
	}
	if (strnlen(name, NAME_MAX_LENGTH + 1) > NAME_MAX_LENGTH) {
		note(thread, RECORD_MISTAKE,
		     "the name '%.40s...' is longer than %d bytes, so it is left out", name,
		     NAME_MAX_LENGTH);
		return NULL;
	}
	if (thread->current->depth == DEPTH_MAX) {
		note(thread, RECORD_MISTAKE,
		     "regions nest more than %d deep; deeper ones count only in those around them",
		     DEPTH_MAX);
		return NULL;
	}
	if (store_overflowed(&session->store))
		return NULL;
	struct node *node = new_node(thread, thread->current, name);
	if (node)
		node->record =
			store_add(&session->store, RECORD_REGION, node->path, node->path_size);
	else
		note(thread, RECORD_FAILURE, "the program ran out of memory");
	return node;
}

static void begin(struct thread *thread, const char *name)
{
	struct node *node = NULL;
	if (name && !thread->skipped)
		HASH_FIND_STR(thread->current->children, name, node);
	if (!node && !thread->skipped) {
		step_aside(thread);
		node = add_region(thread, name);
		step_back(thread);
	}
	if (!node || !node->record) {
		thread->skipped++;
		return;
	}
	thread->current = node;
	RECORD_SET(node->record->open, true);
	memcpy(node->spent_before, thread->spent, thread->event_count * sizeof(*thread->spent));
	reader_take_start(&thread->reader, node->start);
}

static void add_call(struct figure *shared, const struct span *span)
{
	struct figure figure = *shared;
	figure.sum = span_sum(figure.sum, *span);
	if (span_is_covered(span) && !(span->marks & SPAN_ELSEWHERE)) {
		uint64_t value = span->count - span->overhead;
		figure.least = figure.whole_calls++ ? MIN(figure.least, value) : value;
		figure.most = MAX(figure.most, value);
	}
	record_set((uint64_t *)shared, &figure, sizeof(figure));
}

/* Ends the innermost region at the desk's snapshot. */
static void close_region(struct thread *thread)
{
	struct node *node = thread->current;
	struct record *record = node->record;
	reader_measure(&thread->reader, node->start, &thread->desk);
	for (size_t i = 0; i < thread->event_count; i++) {
		struct span *span = &thread->desk.spans[i];
		span_charge(span, thread->inner[i] + thread->spent[i] - node->spent_before[i]);
		/* The command has named the events as it can count them, which we may not. */
		if (session->for_command && session->setup.events.events.items[i].asked_name)
			span->marks |= SPAN_NARROWED;
		add_call(&record->figures[i], span);
		thread->spent[i] += thread->outer[i];
	}
	RECORD_SET(record->calls, record->calls + 1);
	RECORD_SET(record->open, false);
	thread->current = node->parent;
}

static void close_unended(struct thread *thread, const struct node *outermost_kept)
{
	while (thread->current != outermost_kept) {
		struct record *record = thread->current->record;
		RECORD_SET(record->unended, record->unended + 1);
		close_region(thread);
	}
}

static void end_out_of_turn(struct thread *thread, const char *name)
{
	struct node *node = thread->current;
	while (node != &thread->root && !text_equal(node->name, name))
		node = node->parent;
	if (node != &thread->root) {
		close_unended(thread, node);
		close_region(thread);
	} else if (thread->inherited && thread->current == node) {
		thread->inherited--;
	} else {
		step_aside(thread);
		if (name)
			note(thread, RECORD_MISTAKE,
			     "'%.200s' is ended, but no region of that name is open in its thread",
			     name);
		else
			note(thread, RECORD_MISTAKE, "a region is ended with NULL for its name");
		step_back(thread);
	}
}

static void end(struct thread *thread, const char *name)
{
	if (thread->skipped) {
		thread->skipped--;
		return;
	}
	reader_take_end(&thread->reader, thread->desk.now);
	if (name && thread->current->name && strcmp(name, thread->current->name) == 0)
		close_region(thread);
	else
		end_out_of_turn(thread, name);
}

static void free_nodes(struct node *node)
{
	for (struct node *child = node->children; child; child = child->hh.next)
		free_nodes(child);
	HASH_CLEAR(hh, node->children);
}

static void thread_free(struct thread *thread)
{
	/* A forked child may have closed the parent's descriptors, and used their numbers again. */
	if (thread->reader.owner && !owner_is_in_process(thread->reader.owner))
		thread->reader.bank.fds = NULL;
	free_nodes(&thread->root);
	reader_close(&thread->reader);
	free(thread);
}

/* Names of a usual length, since looking one up is a part of the cost. */
#define OUTER_NAME "calibration"
#define INNER_NAME "workload"

/* An empty region in another, with records that nobody sees. */
struct rehearsal {
	struct node root, *outer, *inner;
	uint64_t *least_outer, *least_inner;
};

static void try_costs(void *context, int pass)
{
	struct rehearsal *rehearsal = context;
	struct figure *outer = rehearsal->outer->record->figures,
		      *inner = rehearsal->inner->record->figures;
	size_t count = this_thread->event_count;
	memset(outer, 0, count * sizeof(*outer));
	memset(inner, 0, count * sizeof(*inner));
	tally_region_begin(OUTER_NAME);
	tally_region_begin(INNER_NAME);
	tally_region_end(INNER_NAME);
	tally_region_end(OUTER_NAME);
	for (size_t i = 0; i < count; i++) {
		if (!plan_counts_in(this_thread->reader.plan, pass, i) || !outer[i].whole_calls ||
		    !inner[i].whole_calls)
			continue;
		rehearsal->least_outer[i] = MIN(rehearsal->least_outer[i], outer[i].least);
		rehearsal->least_inner[i] = MIN(rehearsal->least_inner[i], inner[i].least);
	}
}

static struct node *new_hidden_node(struct thread *thread, struct node *parent, const char *name)
{
	struct node *node = new_node(thread, parent, name);
	size_t size = sizeof(struct record) + thread->event_count * sizeof(struct figure);
	return node && (node->record = arena_array(&thread->reader.arena, size, 1)) ? node : NULL;
}

static void rehearsal_free(struct rehearsal *rehearsal)
{
	free_nodes(&rehearsal->root);
}

static struct tally_error *calibrate(struct thread *thread)
{
	AUTO(rehearsal_free) struct rehearsal rehearsal = { 0 };
	size_t count = thread->event_count;
	TRY_ALLOC((rehearsal.outer = new_hidden_node(thread, &rehearsal.root, OUTER_NAME)) &&
		  (rehearsal.inner = new_hidden_node(thread, rehearsal.outer, INNER_NAME)) &&
		  ARENA_NEW(&thread->reader.arena, rehearsal.least_outer, count) &&
		  ARENA_NEW(&thread->reader.arena, rehearsal.least_inner, count));
	for (size_t i = 0; i < count; i++)
		rehearsal.least_outer[i] = rehearsal.least_inner[i] = UINT64_MAX;

	this_thread = thread;
	thread->current = &rehearsal.root;
	reader_rehearse(&thread->reader, try_costs, &rehearsal);
	thread->current = &thread->root;
	this_thread = NULL;
	for (size_t i = 0; i < count; i++) {
		uint64_t inner = rehearsal.least_inner[i], outer = rehearsal.least_outer[i];
		thread->inner[i] = inner == UINT64_MAX ? 0 : inner;
		thread->outer[i] = outer > inner ? outer - inner : 0;
	}
	return NULL;
}

static struct tally_error *prepare(struct thread *thread)
{
	struct thread_reader *reader = &thread->reader;
	size_t count = thread->event_count = session->store.event_count;
	TRY(reader_open(reader, &session->setup));
	TRY(reader_new_desk(reader, &thread->desk));
	TRY_ALLOC((thread->aside = reader_new_snapshot(reader)) &&
		  ARENA_NEW(&reader->arena, thread->inner, count) &&
		  ARENA_NEW(&reader->arena, thread->outer, count) &&
		  ARENA_NEW(&reader->arena, thread->spent, count));
	TRY(calibrate(thread));
	TRY_ALLOC(pthread_setspecific(thread_end, thread) == 0);
	reader_switch(reader, true);
	return NULL;
}

static void end_open_regions(struct thread *thread)
{
	if (!thread || thread->busy || !owner_is_caller(thread->reader.owner))
		return;
	thread->busy = true;
	reader_take_end(&thread->reader, thread->desk.now);
	close_unended(thread, &thread->root);
	thread->busy = false;
}

/* A later destructor that has regions sets the thread up again, and this is called again. */
static void at_thread_end(void *thread)
{
	UNCANCELLABLE;
	end_open_regions(thread);
	this_thread = NULL;
	unmeasured = true;
	thread_free(thread);
	unmeasured = false;
}

/* After the program's own exit handlers and destructors, which may end regions. */
__attribute__((destructor(101))) static void at_exit(void)
{
	if (!__atomic_load_n(&session, __ATOMIC_ACQUIRE))
		return;
	end_open_regions(this_thread);
	session_end();
}

static void start(void)
{
	struct session *started = session_start();
	if (started && pthread_key_create(&thread_end, at_thread_end)) {
		store_fail(&started->store, "the program has used up its thread-specific keys");
		started = NULL;
	}
	__atomic_store_n(&session, started, __ATOMIC_RELEASE);
	__atomic_store_n(&tally_regions_wanted, started != NULL, __ATOMIC_RELAXED);
}

/* For a thread's first call, and its first in a forked child, whose state is the parent's. */
static struct thread *arrive(void)
{
	UNCANCELLABLE;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (unmeasured)
		return NULL;
	unmeasured = true;
	pthread_once(&once, start);
	if (!session)
		return NULL;

	struct thread *parent = TAKE(this_thread), *thread = calloc(1, sizeof(*thread));
	if (parent && thread)
		thread->inherited = parent->inherited + parent->current->depth + parent->skipped;
	if (parent) {
		pthread_setspecific(thread_end, NULL);
		thread_free(parent);
	}
	struct tally_error *error = thread ? prepare(thread) : error_no_memory();
	if (error) {
		store_fail(&session->store, error->cause);
		tally_error_free(error);
		if (thread)
			thread_free(thread);
		return NULL;
	}
	unmeasured = false;
	return this_thread = thread;
}

static inline void mark(void (*act)(struct thread *, const char *), const char *name)
{
	int before = errno;
	struct thread *thread = this_thread;
	if (!thread || !owner_is_caller(thread->reader.owner))
		thread = arrive();
	if (thread && !thread->busy) {
		thread->busy = true;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		act(thread, name);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		thread->busy = false;
	}
	errno = before;
}

/* The calibration must call these as a program does. */
__attribute__((noinline)) void tally_region_enter(const char *name)
{
	mark(begin, name);
}

__attribute__((noinline)) void tally_region_leave(const char *name)
{
	mark(end, name);
}
