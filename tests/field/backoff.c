/* A client that pauses briefly between requests, and for long after the few that fail. */
#include <poll.h>
#include <stdio.h>
#include <time.h>

static void pace(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 50000 }, NULL);
}

static int request(int number)
{
	int tries = 1;
	for (int delay = 50; number % 100 == 99 && tries < 4; delay *= 2, tries++)
		poll(NULL, 0, delay); /* CAUSE */
	return tries;
}

int main(void)
{
	int tries = 0;
	for (int number = 0; number < 200; number++) {
		tries += request(number);
		pace();
	}
	printf("%d tries\n", tries);
	return 0;
}
