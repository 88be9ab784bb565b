/* Names that mean the same on every machine. */
#pragma once

#include "events/event.h"

/* No pointers: the table would need relocating at every start. */
struct generic_event {
	char name[26], other_name[21];
	char pfm_name[32]; /* follows PERF_COUNT_ */
	uint8_t source, config, usage;
	char unit[6];
	char description[72];
};

extern const struct generic_event generic_events[];
extern const size_t generic_event_count;

const struct generic_event *generic_find(const char *name);
const struct generic_event *generic_by_config(enum event_source source, uint64_t config);

/* Cache events are a cache, an operation and a result: "L1-dcache-load-misses". */
struct cache_event {
	uint64_t config;
	char name[32];
	char description[72];
};

bool cache_event_parse(const char *name, uint64_t *config);

/* False for a config that names nothing, such as stores to the instruction cache. */
bool cache_event_describe(uint64_t config, struct cache_event *event);

/* Sets @event to the one after *@position, which starts at 0. False at the end. */
bool cache_event_next(unsigned *position, struct cache_event *event);
