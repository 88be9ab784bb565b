/* How chips.c numbers counters and registers, for seating.c. */
#pragma once

#include "kernel.h"

#define EVEN_COUNTERS UINT64_C(0x55555555)

enum {
	FIRST_FIXED = 32,
	FIRST_METRIC = 48,
};

enum {
	REGISTER_OFFCORE_0 = 1,
	REGISTER_OFFCORE_1,
	REGISTER_LATENCY,
	REGISTER_FRONTEND,
	REGISTER_KINDS,
};
