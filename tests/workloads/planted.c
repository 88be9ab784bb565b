/*
 * planted loop|faults|lock|sleep [SIZE]: a program with one problem, in hot_loop(), fault_storm(),
 * fight_for_lock() or long_sleep(), beside a little innocent work. At the usual SIZE, 100, it takes
 * some 0.2 s.
 */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "workload.h"

#define APART __attribute__((noinline, noclone))

enum {
	FIGHTERS = 4,
	PAGES = 512,
};

static uint64_t size = 100;
static volatile uint64_t result;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

APART static void innocent_work(void)
{
	spin(size * 50000);
}

APART static void hot_loop(void)
{
	uint64_t hash = 1;
	for (uint64_t i = 0; i < size * 1000000; i++)
		hash = (hash ^ (hash >> 7)) * 31 + i;
	result = hash;
}

APART static void fault_storm(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	for (uint64_t turn = 0; turn < size * 2; turn++) {
		volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (memory == MAP_FAILED)
			err(1, "mmap");
		madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
		for (size_t i = 0; i < PAGES; i++)
			memory[i * page] = 1;
		munmap((void *)memory, PAGES * page);
	}
}

/*
 * The holder sleeps for a moment, so that the others find the lock taken even on one CPU. It works
 * far longer than those calls take, or they would be a second problem.
 */
APART static void *fight_for_lock(void *unused)
{
	for (uint64_t turn = 0; turn < size * 50; turn++) {
		pthread_mutex_lock(&lock);
		spin(15000);
		result++;
		if (turn % 32 == 0)
			usleep(1);
		pthread_mutex_unlock(&lock);
		spin(400);
	}
	return unused;
}

static void start_fight(void)
{
	pthread_t threads[FIGHTERS];
	for (int i = 0; i < FIGHTERS; i++)
		if ((errno = pthread_create(&threads[i], NULL, fight_for_lock, NULL)))
			err(1, "pthread_create");
	for (int i = 0; i < FIGHTERS; i++)
		pthread_join(threads[i], NULL);
}

APART static void long_sleep(void)
{
	if (usleep(size * 2000))
		err(1, "usleep");
}

int main(int argc, char **argv)
{
	const char *problem = argc == 2 || argc == 3 ? argv[1] : "";
	if (argc == 3)
		size = parse_number(argv[2]);
	innocent_work();
	if (strcmp(problem, "loop") == 0)
		hot_loop();
	else if (strcmp(problem, "faults") == 0)
		fault_storm();
	else if (strcmp(problem, "lock") == 0)
		start_fight();
	else if (strcmp(problem, "sleep") == 0)
		long_sleep();
	else
		errx(EXIT_USAGE, "usage: planted loop|faults|lock|sleep [SIZE]");
	return 0;
}
