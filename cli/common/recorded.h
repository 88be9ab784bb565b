/* What the commands that read a recording share: their options and their exit status. */
#pragma once

#include "cli/common/delivery.h"
#include "tools/report/recorded.h"

enum {
	EXIT_DAMAGED = 1,
};

/* Clear of the ids that a command counts up from OPTION_LONG_ONLY. */
enum {
	OPTION_SYMFS = OPTION_LONG_ONLY + 512,
	OPTION_KALLSYMS,
	OPTION_RECORDED_EVENT,
	OPTION_NO_LAUNCHER,
	OPTION_WINDOW,
};

/* For recorded_option(). The first are for a command that names its recordings otherwise. */
/* clang-format off */
#define SYMBOL_OPTIONS \
	{ OPTION_SYMFS, "symfs", "FOLDER", "look for binaries under FOLDER" }, \
	{ OPTION_KALLSYMS, "kallsyms", "FILE", "take the kernel's names from FILE" }
#define WINDOW_OPTION \
	{ OPTION_WINDOW, "time", "RANGE", "only this time, as in 2s- or 1s-1.5s or 10%-50%" }
#define RECORDED_OPTIONS \
	{ 'i', "input", "FILE", "the recording, or - for standard input (perf.data)" }, \
	{ OPTION_RECORDED_EVENT, "event", "NAME", "only the samples of this event" }, \
	{ OPTION_NO_LAUNCHER, "no-launcher", NULL, "leave out the samples of mpirun and its daemons" }, \
	WINDOW_OPTION, \
	SYMBOL_OPTIONS
/* clang-format on */

/* False, and nothing is done, if @option is none of RECORDED_OPTIONS. */
bool recorded_option(struct recorded_choice *choice, const struct option_spec *option,
		     const char *argument);

/* As delivery_open() for standard output, but it refuses to replace a recording. */
FALLIBLE recorded_open_delivery(struct delivery *delivery);

/* 0, or EXIT_DAMAGED. */
int recorded_status(const struct recorded *recorded);
