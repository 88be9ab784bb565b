/* Named regions. Run it with PERFTALLY_REGIONS=1, or under `perftally stat --regions`. */
#include <stdlib.h>

#include <perftally.h>

enum {
	COUNT = 20000
};

static int compare(const void *a, const void *b)
{
	return (*(const unsigned *)a > *(const unsigned *)b) -
	       (*(const unsigned *)a < *(const unsigned *)b);
}

int main(void)
{
	static unsigned numbers[COUNT];
	for (unsigned round = 1; round <= 5; round++) {
		tally_region_begin("round");

		tally_region_begin("fill");
		for (unsigned i = 0; i < COUNT; i++)
			numbers[i] = (i + round) * 2654435761U;
		tally_region_end("fill");

		tally_region_begin("sort");
		qsort(numbers, COUNT, sizeof(*numbers), compare);
		tally_region_end("sort");

		tally_region_end("round");
	}
	return EXIT_SUCCESS;
}
