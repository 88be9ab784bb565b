/* A file that stays mapped for long can be cut short meanwhile, as by a copy over it. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* While this lasts, what is cut off a mapped file reads as zeroes, and raises no SIGBUS. */
struct truncation_guard {
	bool begun;
	struct sigaction before;
};

void host_begin_truncation_guard(struct truncation_guard *guard);
void host_end_truncation_guard(struct truncation_guard *guard); /* takes a zeroed one */
