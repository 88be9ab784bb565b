/*
 * waits SCENE [TURNS [deep]]: waits in known places, and prints for how long by its own clocks, as
 * JSON. For each place, "wall" is the nanoseconds spent there, and "blocked" those off the CPU.
 *
 *   storm    two threads answer each other TURNS times, after delays that depend on the place
 *   naps     sixteen threads take TURNS naps each, of two lengths
 *   lock     waits for a lock that another thread holds
 *   crowd    two threads compute on one CPU
 *   parked   prints its id, and sleeps until it is killed
 *
 * In the first two, one place is passed only once. All places wait at the same depth, and with
 * "deep" their innermost two kilobytes of stack are the same.
 */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "workload.h"

enum {
	BRIEF,
	LONGER,
	SELDOM,
	ONCE,
	PLACES,
	NAPPERS = 16,
};

static const char *names[PLACES] = { "brief", "longer", "seldom", "once" };
static uint64_t walls[PLACES], blocked[PLACES], turns;
static bool is_deep;
static _Atomic pid_t contender;
static int there[2], back[2];
static void (*await)(int place);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void compute(clockid_t clock, uint64_t nanoseconds)
{
	for (uint64_t end = now(clock) + nanoseconds; now(clock) < end;)
		continue;
}

__attribute__((noinline)) static void through_large_frame(int place)
{
	volatile char frame[2048];
	frame[0] = (char)place;
	await(frame[0]);
	frame[1] = 0;
}

#define PLACE(name, place)                                                                         \
	__attribute__((noinline)) static void name(void)                                           \
	{                                                                                          \
		uint64_t wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_THREAD_CPUTIME_ID);          \
		(is_deep ? through_large_frame : await)(place);                                    \
		cpu = now(CLOCK_THREAD_CPUTIME_ID) - cpu;                                          \
		wall = now(CLOCK_MONOTONIC) - wall;                                                \
		__atomic_add_fetch(&walls[place], wall, __ATOMIC_RELAXED);                         \
		__atomic_add_fetch(&blocked[place], wall - cpu, __ATOMIC_RELAXED);                 \
	}

PLACE(brief, BRIEF)
PLACE(longer, LONGER)
PLACE(seldom, SELDOM)
PLACE(once, ONCE)

static void *take_turns(void *is_first)
{
	for (uint64_t turn = 0; turn < turns; turn++) {
		if (is_first && turn == turns / 2)
			once();
		else if (is_first && turn % (turns / 40 + 1) == 7)
			seldom();
		else if (turn % 4)
			brief();
		else
			longer();
	}
	return NULL;
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, function, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

static void nap(int place)
{
	static const unsigned lengths[PLACES] = { 50, 150, 2000, 100000 };
	usleep(lengths[place]);
}

static void *answer(void *unused)
{
	for (char place; read(there[0], &place, 1) == 1;) {
		if (place >= SELDOM)
			nap(place);
		else
			compute(CLOCK_MONOTONIC, place == LONGER ? 12000 : 2000);
		if (write(back[1], &place, 1) != 1)
			err(1, "write");
	}
	return unused;
}

static void ask(int place)
{
	char byte = (char)place;
	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		err(1, "no answer");
}

static void storm(void)
{
	if (pipe(there) || pipe(back))
		err(1, "pipe");
	start(answer);
	await = ask;
	take_turns(&turns);
}

static void naps(void)
{
	pthread_t threads[NAPPERS];
	await = nap;
	for (int i = 1; i < NAPPERS; i++)
		threads[i] = start(take_turns);
	take_turns(&turns);
	for (int i = 1; i < NAPPERS; i++)
		pthread_join(threads[i], NULL);
}

static void want_lock(int place)
{
	(void)place;
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static void *contend(void *unused)
{
	contender = gettid();
	once();
	return unused;
}

static bool is_asleep(pid_t tid)
{
	char path[64], state = 0;
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	FILE *file = fopen(path, "r");
	if (!file || fscanf(file, "%*s %*s %c", &state) != 1)
		err(1, "%s", path);
	fclose(file);
	return state == 'S';
}

/* Until the other thread has marked the lock as wanted and sleeps, and a while longer. */
__attribute__((noinline)) static void hold_lock(pthread_t *other)
{
	pthread_mutex_lock(&lock);
	*other = start(contend);
	while (__atomic_load_n((int *)&lock, __ATOMIC_ACQUIRE) == 1 || !is_asleep(contender))
		nap(SELDOM);
	nap(ONCE);
	pthread_mutex_unlock(&lock);
	__asm__ volatile("");
}

static void share_cpu(int place)
{
	(void)place;
	compute(CLOCK_THREAD_CPUTIME_ID, 100000000);
}

static void crowd(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		err(1, "sched_setaffinity");
	await = share_cpu;
	pthread_t other = start(contend);
	once();
	pthread_join(other, NULL);
}

static void park(int place)
{
	(void)place;
	printf("%d\n", getpid());
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	uint64_t began = now(CLOCK_MONOTONIC);
	pthread_t other;
	turns = argc > 2 ? parse_number(argv[2]) : 1000;
	is_deep = argc > 3;
	if (strcmp(scene, "storm") == 0) {
		storm();
	} else if (strcmp(scene, "naps") == 0) {
		naps();
	} else if (strcmp(scene, "lock") == 0) {
		await = want_lock;
		hold_lock(&other);
		pthread_join(other, NULL);
	} else if (strcmp(scene, "crowd") == 0) {
		crowd();
	} else if (strcmp(scene, "parked") == 0) {
		await = park;
		once();
	} else {
		errx(EXIT_USAGE, "usage: waits storm|naps|lock|crowd|parked [TURNS [deep]]");
	}

	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("{\"time\":%" PRIu64 ",\"switches\":%ld,\"places\":{", now(CLOCK_MONOTONIC) - began,
	       usage.ru_nvcsw + usage.ru_nivcsw);
	for (int i = 0; i < PLACES; i++)
		printf("%s\"%s\":{\"wall\":%" PRIu64 ",\"blocked\":%" PRIu64 "}", i ? "," : "",
		       names[i], walls[i], blocked[i]);
	printf("}}\n");
	return 0;
}
