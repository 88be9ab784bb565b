/*
 * A goroutine that waits is on no thread, so no switch has its stack. A roll call reads the stacks
 * of all such goroutines from the process, which is not stopped for that.
 */
#pragma once

#include "sample/unwinding/unwinder.h"

struct go_process {
	int32_t pid;
	uint64_t code;		   /* an address in its executable */
	uint64_t data, data_size;  /* of its .bss, once it is known to be Go's */
	uint64_t list;		   /* where the runtime has its slice of all goroutines; or 0 */
	uint64_t last_call, pause; /* after which the next may come */
};

/* It is ready with the first three members set, and the others zeroed. */
struct goroutines {
	struct unwinder *unwinder;
	/* Gets a sample of WALL_PART_PARKED for each different stack. */
	void (*write)(void *owner, const struct sample *sample);
	void *owner;

	VEC(struct go_process) processes; /* and those that may be */
	struct lookup has_code;		  /* by pid: 1 once its executable has been mapped */
};

void goroutines_free(struct goroutines *goroutines);

/* Takes every change, in the order of time. */
FALLIBLE goroutines_follow(struct goroutines *goroutines, const struct change *change);

/* In each 64-bit Go process, unless that would take more than a small part of the time. */
FALLIBLE goroutines_call_roll(struct goroutines *goroutines, uint64_t now);
