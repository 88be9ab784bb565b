/*
 * reads library EVENTS | bare hardware|software | region: times a read of two events, or an empty
 * region with those that PERFTALLY_REGIONS names.
 * reads open TIMES EVENTS: only opens and closes the events, for the caller to time.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "calls.h"
#include "perftally.h"

static void time_library(const char *events)
{
	uint64_t values[2];
	struct tally_counters *counters;
	struct tally_error *error = tally_counters_open(events, &counters);
	if (error || tally_counters_size(counters) != 2)
		errx(1, "%s", error ? error->cause : "name two events");
	TIME_CALLS(tally_counters_read(counters, values));
	if (tally_counters_read(counters, values) != TALLY_EXACT)
		errx(1, "the counts are not exact");
	tally_counters_close(counters);
}

static void open_and_close(unsigned long times, const char *events)
{
	while (times--) {
		struct tally_counters *counters;
		struct tally_error *error = tally_counters_open(events, &counters);
		if (error)
			errx(1, "%s", error->cause);
		tally_counters_close(counters);
	}
}

/* The floor for a system call: one group, and no times to check the counts by. */
static void time_bare(bool hardware)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = hardware ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_SW_PAGE_FAULTS,
		.read_format = PERF_FORMAT_GROUP,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	int leader = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	attr.config = hardware ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_PAGE_FAULTS_MIN;
	attr.disabled = 0;
	if (leader < 0 || syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0) < 0)
		err(1, "perf_event_open");
	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	uint64_t values[3];
	TIME_CALLS(if (read(leader, values, sizeof(values)) < 0) err(1, "read"));
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "library") == 0)
		time_library(argv[2]);
	else if (argc == 3 && strcmp(argv[1], "bare") == 0)
		time_bare(strcmp(argv[2], "hardware") == 0);
	else if (argc == 2 && strcmp(argv[1], "region") == 0)
		TIME_CALLS(tally_region_begin("empty"); tally_region_end("empty"));
	else if (argc == 4 && strcmp(argv[1], "open") == 0)
		open_and_close(strtoul(argv[2], NULL, 10), argv[3]);
	else
		errx(2, "usage: reads library EVENTS | bare hardware|software | region | "
			"open TIMES EVENTS");
	return 0;
}
