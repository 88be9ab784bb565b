/* The open events of a recording, on each thread and CPU, and the rings of each CPU. */
#pragma once

#include "host/perf/ring.h"
#include "sample/record/source.h"

enum tap_kind {
	TAP_TRACKER,
	TAP_WAITS, /* is on whenever the trackers are */
	TAP_FIRST, /* samples the start of a command, at a higher rate */
	TAP_STEADY,
	TAP_WHOLE_CPU, /* of a target that is tasks, and is sieved out; no exec starts it */
};

struct tap {
	int fd; /* -1 once closed */
	uint64_t id;
	enum tap_kind kind;
	bool leads;
	pid_t tid;
	int cpu;
	const struct source *source; /* NULL for a tracker */
	struct {		     /* as the kernel last gave them */
		uint64_t count, enabled, running, lost;
	} read;
	bool unstarted; /* which its clocks do not show */
};

/* Who runs on a CPU, as of the last record that was taken from its ring. For the sieve. */
enum occupant {
	OCCUPANT_UNTOLD,
	OCCUPANT_TARGET,
	OCCUPANT_STRANGER,
};

struct cpu_ring {
	int cpu, owner;
	struct ring ring;
	enum occupant occupant;
	/* It is small and rings no bell, so that the kernel copies only so many stacks at switches.
	 */
	bool is_spare;
	uint64_t last_switch; /* the time of the latest record of one that was taken from it */
	struct {
		uint64_t time;
		uint32_t from;
	} switching; /* the latest that a tracepoint has told of */
};

/* A zeroed one can be freed. */
struct taps {
	struct arena arena;
	const struct record_request *request;
	struct sources *sources;
	uint64_t first_frequency; /* 0 without TAP_FIRST, and once that is over */
	uint64_t switching;	  /* the time that it took, by which the CPUs' clocks can differ */
	size_t ring_pages;
	VEC(struct tap) all;
	VEC(struct cpu_ring) rings;
	int bell; /* is readable when a ring is filling up */
};

/* They start at the exec of @child, if that is the target; otherwise by taps_switch(),
 * but for the trackers of running threads, which are on already. */
FALLIBLE taps_open(struct taps *taps, struct sources *sources, const struct record_request *request,
		   pid_t child, struct record_outcome *outcome);
void taps_free(struct taps *taps);

void taps_switch(struct taps *taps, enum tap_kind kind, bool on);
void taps_slow_down(struct taps *taps); /* from TAP_FIRST to TAP_STEADY */

bool taps_have_living(const struct taps *taps); /* as tracker_has_living() */

/* Stops and reads them. Gives the records that the kernel knows it lost. */
uint64_t taps_stop(struct taps *taps);
