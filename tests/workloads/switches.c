/* switches N: gives up the CPU N times, beside its start-up and exit. */
#include <sys/resource.h>

#include "workload.h"

static uint64_t voluntary_switches(void)
{
	struct rusage usage;

	if (getrusage(RUSAGE_SELF, &usage))
		err(1, "getrusage");
	return usage.ru_nvcsw;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_USAGE, "usage: switches N");

	uint64_t goal = voluntary_switches() + parse_number(argv[1]);

	/* A short sleep can be over before it begins, so ask the kernel how many there were. */
	while (voluntary_switches() < goal)
		usleep(20);
	return 0;
}
