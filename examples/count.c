/* Counts a stretch of code. Build: cc count.c $(pkg-config --cflags --libs perftally) */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <perftally.h>

static char memory[4 << 20];

int main(void)
{
	struct tally_counters *counters;
	struct tally_error *error = tally_counters_open("page-faults,task-clock", &counters);
	if (error) {
		fprintf(stderr, "%s\n", error->cause);
		tally_error_free(error);
		return EXIT_FAILURE;
	}

	memset(memory, 1, sizeof(memory));
	__asm__ volatile("" : : "r"(memory) : "memory"); /* or the compiler drops the work */

	uint64_t values[2];
	enum tally_status status = tally_counters_read_n(counters, values, 2);
	if (status < TALLY_NOT_COUNTED)
		printf("%" PRIu64 " page faults in %" PRIu64 " ns\n", values[0], values[1]);
	printf("status: %s\n", tally_status_name(status));
	tally_counters_close(counters);
	return EXIT_SUCCESS;
}
