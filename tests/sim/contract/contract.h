/* What the contract's checks share. main.c says what the contract is. */
#pragma once

#include <errno.h>
#include <stdio.h>

#include "host/files.h"
#include "host/machine/machine.h"
#include "host/perf/perf.h"
#include "host/process/child.h"
#include "host/sched.h"

enum {
	OPEN_MAX = 64,
	GENERAL_ONLY = 0xc4, /* any general counter takes this code, on every vendor's CPUs */
};

enum {
	PINNED = 1 << 0,
	STOPPED = 1 << 1,
	AT_EXEC = 1 << 2,
	INHERITED = 1 << 3,
	EXCLUSIVE = 1 << 4,
	USER_ONLY = 1 << 5,
	HOST_ONLY = 1 << 6,
};

extern struct rig {
	struct machine machine;
	struct supervisor supervisor;
	/* The kind of core under test, and on a hybrid the other. */
	const struct pmu *pmu, *other;
	enum {
		INTEL,
		AMD,
		ARM
	} maker;
	int general;
	struct site cpu; /* the one that each check starts on */
	int fds[OPEN_MAX], open;
	bool failed;
	const char *skipped;
} rig;

struct check {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define NAMED(check) { #check, check }
/* clang-format on */

/* Each list ends with a zeroed check. */
extern const struct check scheduling_checks[], x86_checks[], device_checks[], lasting_checks[];

#define CHECK(condition) rig_check(condition, #condition, __LINE__)
void rig_check(bool holds, const char *condition, int line);
/* Returns whether the check is to be skipped. */
bool skip_unless(bool possible, const char *reason);
void must(struct tally_error *error);

/* These give the descriptor, which is closed after the check, or minus the errno. */
int open_filtered(uint32_t type, uint64_t config, uint64_t config1, struct site site, int leader,
		  unsigned flags);
int open_event(uint32_t type, uint64_t config, struct site site, int leader, unsigned flags);
int open_general(struct site site, int leader, unsigned flags);
int open_dummy(struct site site, unsigned flags);
/* Takes @size general counters, starting all at once. */
int open_group(int size, struct site site, unsigned flags);
void close_last(int count);

struct sight {
	ssize_t size;
	uint64_t members, enabled, running;
	uint64_t counts[OPEN_MAX];
};

struct sight look(int fd);
/* The percentage of the next @milliseconds of work for which @fd has its counters. */
uint64_t share(int fd, unsigned milliseconds);

/* limits.c */
void print_limits(void);

/* What the contract needs beside src/host. The simulator and the lab each have their own. */

/* Keeps the calling thread busy. */
void contract_work(unsigned milliseconds);

/* Waits while a child of its own retires 100 million instructions in 100 ms, on our CPU. */
extern char *const contract_command[];

void contract_start_watchdog(void);
void contract_take_offline(int cpu);
