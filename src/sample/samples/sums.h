/* A recording's samples, placed in the code and added up. Analyses start from this. */
#pragma once

#include "base/lookup.h"
#include "binary/perfdata/chain.h"
#include "binary/symbols/module.h"
#include "sample/samples/window.h"

/* A function, or all of a module's code that has no name. */
struct function {
	struct module *module;
	const struct symbol *symbol; /* or NULL */
	bool named;		     /* not so, if only the unwind tables know it */
	uint8_t role;		     /* in stacks, once frames.c has looked */
};

/* An instruction. In a caller it is one byte before the return address, inside the call. */
struct place {
	uint64_t address; /* the module's own */
	uint32_t function;
};

/* Stacks share their callers. A parent comes before its children. */
struct stack {
	uint32_t place;
	uint32_t caller; /* a stack, or NO_INDEX */
};

struct thread {
	int32_t pid, tid;
	const char *name;
	const char *command; /* its process's command line, or NULL */
	uint32_t process;    /* tells processes with the same pid apart */
};

/* The samples that agree in all of these. */
struct bucket {
	uint32_t event, thread, stack;
	int32_t cpu; /* -1 unless asked for and recorded */
	uint64_t samples, period;
	double squares; /* the sum of the squared periods */
	bool broken;	/* the stack of one of them stops short of its thread's start */
};

struct event_total {
	uint64_t samples, period;
	/* All 0 unless stacks were asked for. A broken one does not reach its thread's start. */
	uint64_t stacks, broken_stacks, broken_period;
	uint64_t launcher_samples, launcher_period; /* that were left out of all else */

	bool is_timed;	     /* its periods are measured times, and its stacks are always read */
	enum wall_part part; /* this and the rest are only for such an event */
	uint64_t inexact_period;  /* of the samples that lack WALL_MISC_EXACT */
	uint64_t unplaced_period; /* of those without a chain, which are broken too */
};

/* The broken stacks of an event that end in one module, for one reason. */
struct stack_cut {
	uint32_t event;
	struct module *module;
	enum stack_end end;
	uint64_t samples;
};

struct sample_sums;

struct sample_sums_request {
	struct module_search search;
	bool stacks; /* otherwise each stack is one place deep */
	bool cpus;
	const char *window;    /* for time_window_read(), or NULL */
	bool without_launcher; /* leaves out the samples of mpirun and its daemons */
	bool without_idling;   /* and those of idle CPUs and of recorders, without a trace */
	/* These give up detail, and save most of the time and memory. */
	bool whole_functions; /* a function has one place, at its start */
	bool mixed_threads;   /* a bucket has any thread's samples, and names the first's */
	/* Sees each sample, in the file's order, unless it is NULL. */
	struct tally_error *(*on_sample)(void *listener, struct sample_sums *sums,
					 const struct sample *sample, uint32_t stack);
	void *listener;
	uint64_t listens_for; /* PERF_SAMPLE_ bits, if that has no use for samples without any */
};

/* Zeroed sums can be freed. */
struct sample_sums {
	struct arena arena;
	struct recording recording;
	VEC(struct module *) modules;
	VEC(struct function) functions;
	VEC(struct place) places;
	VEC(struct stack) stacks;
	VEC(struct thread) threads;
	VEC(struct bucket) buckets;
	VEC(struct stack_cut) cuts;
	struct event_total *totals; /* for each event */
	uint64_t samples;	    /* records, of all events */
	uint64_t lost, throttles;
	bool has_shed; /* a program was executed that the kernel let nobody follow */
	struct time_window window;
	uint64_t outside_window; /* samples, which are in nothing else */
	struct sample_sums_index *index;
};

/* NULL without memory. */
static inline const char *function_name(const struct function *function)
{
	return function->symbol ? module_symbol_name(function->module, function->symbol)
				: "[unknown]";
}
