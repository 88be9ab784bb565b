/*
 * callers TURNS: spins in `work`, in turn below recursion, the C library, a signal and code that it
 * makes itself, and then asks the vDSO for the time. Prints its process id, and a JIT map's line.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL __asm__ volatile("")

static long turns;

static inline __attribute__((always_inline)) void inlined_spin(void)
{
	for (volatile long i = 0; i < turns; i++) {
	}
}

OWN_FRAME static void work(void)
{
	inlined_spin();
}

OWN_FRAME static void recurse(int depth)
{
	depth ? recurse(depth - 1) : work();
	NO_TAIL_CALL;
}

OWN_FRAME static int compare(const void *a, const void *b)
{
	work();
	return a < b;
}

OWN_FRAME static void handle(int number)
{
	(void)number;
	work();
	NO_TAIL_CALL;
}

/* A function with a frame record, which calls its argument. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

OWN_FRAME static void generate(void)
{
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		exit(1);
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	printf("%d\n%p %zx generated code\n", getpid(), (void *)page, sizeof(code));
	((void (*)(void (*)(void)))page)(work);
	NO_TAIL_CALL;
}

OWN_FRAME static void ask_time(void)
{
	struct timespec now;
	for (long i = 0; i < turns / 2; i++)
		clock_getres(CLOCK_MONOTONIC, &now);
}

int main(int count, char **arguments)
{
	turns = count == 2 ? strtol(arguments[1], NULL, 10) : 0;
	char pair[2] = "";
	recurse(2);
	qsort(pair, 2, 1, compare);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	raise(SIGUSR1);
	generate();
	ask_time();
	return 0;
}
