/* Counts any number of events exactly, by repeating the work once for each set that fits. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <perftally.h>

static void work(void)
{
	for (volatile int i = 0; i < 100000; i++)
		continue;
}

static void print(const struct tally_value *value)
{
	if (value->value == TALLY_NO_VALUE)
		printf("%12s", "-");
	else
		printf("%12" PRIu64, value->value);
	printf("  %-24s %s%s%s\n", value->event, tally_status_name(value->status),
	       value->cause ? ": " : "", value->cause ? value->cause : "");
}

int main(int argc, char **argv)
{
	const char *events = argc > 1 ? argv[1]
				      : "task-clock,cycles,instructions,branches,branch-misses,"
					"cache-references,cache-misses,L1-dcache-loads,dTLB-loads";
	struct tally_options options = { sizeof(options), TALLY_PASSES | TALLY_SUBTRACT_OVERHEAD };
	struct tally_counters *counters;
	struct tally_error *error = tally_counters_open_with(events, &options, &counters);
	if (error) {
		fprintf(stderr, "%s\n", error->cause);
		tally_error_free(error);
		return EXIT_FAILURE;
	}

	while (tally_counters_next_pass(counters))
		work();

	size_t count = tally_counters_size(counters);
	struct tally_value *values = calloc(count, sizeof(*values));
	if (!values)
		return EXIT_FAILURE;
	tally_counters_explain(counters, values, sizeof(*values));
	for (size_t i = 0; i < count; i++)
		print(&values[i]);
	printf("passes: %zu\n", tally_counters_passes(counters));
	free(values);
	tally_counters_close(counters);
	return EXIT_SUCCESS;
}
