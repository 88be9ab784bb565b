/* Samples a command, running processes or CPUs into a perf.data file. Prints nothing. */
#pragma once

#include "count/engine/experiment.h"

enum stack_method {
	STACKS_NONE,
	STACKS_AUTO, /* frame pointers if the program keeps them, otherwise DWARF */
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
	bool loads; /* the default event is the one that samples loads, with both of those */
};

/* Only .argv, .machine and .path are needed. */
struct record_request {
	char *const
		*argv; /* with other targets, it only sets how long to sample, and may be empty */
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
	char *const *command_line; /* for the file's header; or NULL */
};

struct sampled_event {
	const char *name;
	uint64_t samples, periods; /* the second is their sum */
	uint64_t total; /* that the event counted, where the periods should come to it; or 0 */
	bool total_has_other_modes; /* than those that are sampled, so the periods may come to less
				     */
	uint64_t frequency, period; /* one is 0 */
	unsigned precision;
	uint64_t running; /* the time in which it counted the total */
	double coverage;  /* the share of the time for which it had a counter */
	double reach; /* the share of the target's time on CPUs that have it, or one in its place */
};

/* A zeroed outcome can be freed. */
struct record_outcome {
	struct arena arena;
	VEC(struct sampled_event) events;
	uint64_t samples, lost, throttles;
	uint64_t exits;	  /* of threads */
	uint64_t skipped; /* samples that the kernel did not take, though there was room */
	uint64_t bytes, wall_time;
	uint64_t first_frequency; /* if the start was sampled faster; otherwise 0 */
	enum stack_method stacks; /* never STACKS_AUTO */
	size_t binaries_kept;

	VEC(struct reason) choices;  /* what was decided for the user, and why */
	VEC(struct reason) warnings; /* what the recording lacks */
	bool partial;		     /* samples are missing, as one of the warnings says */

	bool ignored_child_signal; /* as in struct child */
	struct usage usage;	   /* of the command */
	int wait_status;	   /* 0 if we ended the command because the time was up */
	int interrupted_by;	   /* a signal, or 0 */
	bool not_started;	   /* the error is that the command could not be executed */
};

/* An earlier file at .path is replaced only once sampling has begun. */
FALLIBLE record_run(const struct record_request *request, const struct supervisor *supervisor,
		    struct record_outcome *outcome);
void record_outcome_free(struct record_outcome *outcome);
