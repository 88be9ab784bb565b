/* All the counters of one run: a bank for each site. */
#pragma once

#include "counters/account.h"

struct station {
	struct bank bank;
	struct tally *start; /* the snapshot from which the run counts */
};

/* A zeroed meter can be freed. */
struct meter {
	struct arena arena;
	const struct plan *plan;
	VEC(struct station) stations;
};

FALLIBLE meter_add(struct meter *meter, struct site site, struct bank_mode mode);

/* Adds a site for each CPU that stands for a system-wide PMU of the plan. */
FALLIBLE meter_add_devices(struct meter *meter);

/* Starts the banks that do not start by themselves at an exec. */
void meter_start(struct meter *meter);
void meter_read(struct meter *meter);

/* Adds the counts up to the last meter_read() to @accounts; gives the time that was watched. */
uint64_t meter_account(const struct meter *meter, struct account *accounts);

void meter_free(struct meter *meter);
