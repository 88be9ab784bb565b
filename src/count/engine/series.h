/* Many short runs of a few commands, in any order, each counted by one pass of a plan. */
#pragma once

#include "count/engine/birth_cost.h"
#include "count/engine/experiment.h"
#include "count/engine/kinds.h"
#include "count/engine/meter.h"
#include "host/process/spawner.h"

enum {
	SERIES_PADDING_MAX = 4096,
	SERIES_TAIL_MAX = 2048,
};

enum series_output {
	OUTPUT_KEEP_TAIL, /* for the message if a command fails */
	OUTPUT_READ,	  /* all of it, through a pipe */
	OUTPUT_SHOW,
	OUTPUT_TO_FILE, /* standard output; the last run's stays */
};

struct series_setup {
	const struct plan *plan;
	struct machine *machine;
	const struct spawn *commands;
	size_t command_count;
	const struct cpus *cpus;
	const char *input; /* a file for every run to read, or NULL for none */
	enum series_output output;
	const char *output_file;
	bool pads; /* the environment gets a variable whose length each run chooses */
};

/* Gets a run's output as it comes. */
typedef void series_reader(void *state, const char *bytes, size_t length);

/* A zeroed series can be freed. */
struct series {
	struct arena arena;
	struct series_setup setup;
	struct experiment experiment;
	const struct supervisor *supervisor;
	struct spawner spawner;
	struct meter meter;
	struct birth_cost birth_cost;
	struct tracker tracker;
	int_vec descriptors; /* to close at the end */
	int guards[BANK_GUARDS];
	size_t guard_count;
	int pipe, output_file;
	bool quiet; /* output proved so long that reading it would disturb the runs */
	char tail[SERIES_TAIL_MAX + 1];
	size_t output_length; /* of the latest run */
};

struct series_run {
	struct results results;
	double work; /* as harvest_work() gives it */
	struct work_by_kind by_kind;
	int wait_status, exec_error, interrupted_by;
	bool left_processes;
	bool many_processes; /* or there may have been */
};

struct series_request {
	size_t command, padding;
	int pass;
	series_reader *reader; /* or NULL */
	void *state;
};

/* @series must not move afterwards. */
FALLIBLE series_start(struct series *series, const struct supervisor *supervisor,
		      const struct series_setup *setup);
FALLIBLE series_run(struct series *series, struct series_request request, struct arena *arena,
		    struct series_run *run);
void series_free(struct series *series);
