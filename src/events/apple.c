#include "events/apple.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/cleanup.h"

#define COUNTER(number) (1U << (number))
#define COUNTERS(first, last) (COUNTER((last) + 1) - COUNTER(first))

static const uint8_t generic_codes[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = APPLE_CYCLES,
	[PERF_COUNT_HW_INSTRUCTIONS] = APPLE_INSTRUCTIONS,
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = APPLE_BRANCHES,
	[PERF_COUNT_HW_BRANCH_MISSES] = APPLE_BRANCH_MISSES,
};

bool apple_code_for_generic(uint32_t type, uint64_t config, uint64_t *code)
{
	if (type != PERF_TYPE_HARDWARE || config >= COUNT_OF(generic_codes) ||
	    !generic_codes[config])
		return false;
	*code = generic_codes[config];
	return true;
}

bool apple_knows(uint64_t code)
{
	return code && code <= APPLE_LAST_CODE &&
	       memchr(generic_codes, (int)code, sizeof(generic_codes));
}

unsigned apple_counters(uint64_t code)
{
	switch (code) {
	case APPLE_CYCLES:
		return COUNTER(0) | COUNTERS(2, 9);
	case APPLE_INSTRUCTIONS:
		return COUNTER(1) | COUNTER(7);
	case 0x01:
	case 0x96 ... 0x97:
	case 0x9a ... 0x9b:
	case 0x9f:
		return COUNTER(7);
	case 0x8d ... 0x90:
	case 0x93 ... 0x95:
	case 0x98 ... 0x99:
	case 0x9c:
	case 0xbf ... 0xc1:
	case 0xc4 ... 0xc6:
	case 0xc8:
	case 0xca ... 0xcb:
		return COUNTERS(5, 7);
	case 0xf5 ... 0xf7:
	case 0xfd:
		return COUNTER(2) | COUNTER(4) | COUNTER(6);
	case 0xf8:
		return COUNTERS(2, 7);
	default:
		return COUNTERS(2, 9);
	}
}
