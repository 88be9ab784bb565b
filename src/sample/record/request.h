/* What a recording is to sample, and how. */
#pragma once

#include "count/engine/experiment.h"

enum stack_method {
	STACKS_NONE,
	STACKS_AUTO, /* copied as for DWARF, but unwound at once; only call chains are kept */
	STACKS_FRAME_POINTERS,
	STACKS_DWARF,
	STACKS_LBR,
};

#define FREQUENCY_HIGHEST UINT64_MAX

/* What a sample holds, and how often one is taken. Zeroes give the defaults. */
struct sampling {
	/* With neither, a command is sampled faster at first, and samples differ in period. */
	uint64_t frequency, period;
	bool frequency_may_yield; /* to one that the kernel is not likely to throttle */
	bool one_rate;		  /* no faster start, which a clock would see as a slower one */
	enum stack_method stacks;
	uint32_t stack_size; /* the bytes that a sample takes along for DWARF */
	uint64_t branches;   /* PERF_SAMPLE_BRANCH_ bits */
	bool addresses, latencies;
	bool wall; /* adds the events of waits, WALL_ASLEEP and the others; implies stacks */
	bool only_waits_have_stacks; /* so it does not imply them for the other events */
	bool loads; /* the default event is the one that samples loads, with both of those */
};

/* Only .argv, .machine and .path are needed. */
struct record_request {
	/* With other targets, it only sets how long to sample, and may be empty. */
	char *const *argv;
	struct machine *machine;
	const char *path; /* what is no regular file gets the stream form; "-" is standard output */

	struct target target;	   /* cgroups are not looked at */
	struct event_list *events; /* NULL or empty for cycles, or else cpu-clock */
	struct sampling sampling;
	uint64_t duration;	   /* in nanoseconds; 0 for no limit */
	size_t ring_pages;	   /* of each CPU, a power of two; 0 to choose */
	int compression;	   /* a zstd level; 0 for none */
	bool keeps_no_binaries;	   /* in the build-id cache */
	bool offers_only_rate;	   /* the caller has -F, but no -c, -m or -a for remedies to name */
	struct replay *input;	   /* to share standard input with other runs; or NULL */
	char *const *environment;  /* of the command; NULL for ours */
	char *const *command_line; /* for the file's header; or NULL */

	/* Is called as sampling starts, and once it has stopped without an error; or NULL. */
	struct tally_error *(*around_sampling)(void *listener, bool starting);
	void *listener;
};
