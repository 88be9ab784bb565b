/*
 * stack-shapes SHAPE MILLISECONDS: spins in `work` for that much CPU time, below callers that are
 * hard to find. The tests build it in many ways.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define OWN_FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL __asm__ volatile("" : : : "memory")

#ifndef LARGE
#define LARGE (256 << 10) /* more than the kernel copies */
#endif

enum {
	DEPTH = 3000,
	TURNS = 200000,
};

static char other_stack[64 << 10];
static long end; /* in milliseconds of CPU time */
static volatile int last_caller;

static long cpu_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int has_time(void)
{
	return cpu_milliseconds() < end;
}

OWN_FRAME static void work(void)
{
	for (long i = 0; i < TURNS; i++)
		NO_TAIL_CALL;
}

OWN_FRAME static void keep_working(void)
{
	while (has_time())
		work();
}

OWN_FRAME static void below_large_frame(void (*callee)(void))
{
	char room[LARGE];
	__asm__ volatile("" : : "r"(room) : "memory");
	callee();
	NO_TAIL_CALL;
}

OWN_FRAME static void large(void)
{
	below_large_frame(keep_working);
	NO_TAIL_CALL;
}

OWN_FRAME static void recurse(int depth)
{
	char room[64];
	__asm__ volatile("" : : "r"(room) : "memory");
	depth ? recurse(depth - 1) : keep_working();
	NO_TAIL_CALL;
}

OWN_FRAME static void deep(void)
{
	recurse(DEPTH);
	NO_TAIL_CALL;
}

/* Callers that take turns, and that nothing below the large frame tells apart but a name. */
#define TWIN(number)                                                                               \
	OWN_FRAME static void callee_##number(void)                                                \
	{                                                                                          \
		work();                                                                            \
		last_caller = number;                                                              \
	}                                                                                          \
	OWN_FRAME static void caller_##number(void)                                                \
	{                                                                                          \
		below_large_frame(callee_##number);                                                \
		last_caller = number;                                                              \
	}
TWIN(0)
TWIN(1)
TWIN(2)
TWIN(3)

OWN_FRAME static void twins(void)
{
	static void (*const callers[])(void) = { caller_0, caller_1, caller_2, caller_3 };
	for (unsigned short seed[3] = { 1 }; has_time();)
		callers[nrand48(seed) >> 20 & 3]();
}

OWN_FRAME static void handle(int number)
{
	(void)number;
	keep_working();
	NO_TAIL_CALL;
}

static void raise_with(int flags)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle, .sa_flags = flags }, NULL);
	raise(SIGUSR1);
}

OWN_FRAME static void handler(void)
{
	raise_with(0);
	NO_TAIL_CALL;
}

OWN_FRAME static void alternate(void)
{
	raise_with(SA_ONSTACK);
	NO_TAIL_CALL;
}

OWN_FRAME static void *in_thread(void *unused)
{
	keep_working();
	NO_TAIL_CALL;
	return unused;
}

OWN_FRAME static void thread(void)
{
	pthread_t other;
	if (pthread_create(&other, NULL, in_thread, NULL) || pthread_join(other, NULL))
		exit(1);
}

OWN_FRAME static int compare(const void *a, const void *b)
{
	keep_working();
	return a < b;
}

OWN_FRAME static void library(void)
{
	char pair[2] = "";
	qsort(pair, 2, 1, compare);
	NO_TAIL_CALL;
}

OWN_FRAME static void vdso(void)
{
	while (has_time())
		for (int i = 0; i < 1000; i++)
			clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 });
}

#ifdef __GLIBC__
OWN_FRAME static void in_coroutine(void)
{
	keep_working();
	NO_TAIL_CALL;
}

OWN_FRAME static void coroutine(void)
{
	ucontext_t here, there;
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	there.uc_link = &here;
	makecontext(&there, in_coroutine, 0);
	swapcontext(&here, &there);
}
#endif

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "large", large },	    { "deep", deep },	  { "twins", twins },
		{ "handler", handler },	    { "thread", thread }, { "library", library },
		{ "alternate", alternate }, { "vdso", vdso },
#ifdef __GLIBC__
		{ "coroutine", coroutine },
#endif
	};
	for (size_t i = 0; count == 3 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(arguments[1], shapes[i].name) != 0)
			continue;
		end = cpu_milliseconds() + strtol(arguments[2], NULL, 10);
		shapes[i].run();
		return 0;
	}
	return 2;
}
