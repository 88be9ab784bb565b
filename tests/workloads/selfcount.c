/*
 * selfcount N TURNS: pins a group of N `instructions:u` counters on itself, spins, and prints one
 * count a line. Exits 1 unless they counted all the way.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "workload.h"

struct group_reading {
	uint64_t size, enabled, running;
	uint64_t counts[MAX_COUNTERS];
};

static int open_group(int size)
{
	struct perf_event_attr member = { .exclude_kernel = 1, .exclude_hv = 1 }, head = member;
	int leader;

	head.pinned = 1;
	head.disabled = 1;
	head.read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	leader = open_instructions(head, 0, -1, -1);
	if (leader < 0)
		err(1, "cannot count");
	for (int i = 1; i < size; i++)
		if (open_instructions(member, 0, -1, leader) < 0)
			err(1, "cannot group %d counters", i + 1);
	return leader;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(EXIT_USAGE, "usage: selfcount N TURNS");

	uint64_t turns = parse_number(argv[2]);
	int leader = open_group(parse_counters(argv[1]));
	struct group_reading reading;

	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	spin(turns);
	if (read(leader, &reading, sizeof(reading)) <= 0)
		errx(1, "lost the counters");
	for (uint64_t i = 0; i < reading.size; i++)
		printf("%" PRIu64 "\n", reading.counts[i]);
	if (reading.running != reading.enabled || reading.counts[0] < 2 * turns)
		errx(1, "lost the counters for part of the run");
	return 0;
}
