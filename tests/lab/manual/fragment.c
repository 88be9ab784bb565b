/* Runs the C fragment in the file FRAGMENT, with the names that the manual takes for granted. */
#include <perftally.h>
#include <stdlib.h>

struct tally_counters *counters;
uint64_t values[2];
int numbers[] = { 3, 1, 2 };
size_t count = 3;

void work(void);
int compare(const void *a, const void *b);

void work(void)
{
	qsort(numbers, count, sizeof(*numbers), compare);
}

int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	if (tally_counters_open("task-clock", &counters))
		return 1;
#ifdef FRAGMENT
#include FRAGMENT
#endif
	return 0;
}
