/* call-shapes ROUNDS: heavy() works three times as much as light(), and recurses to do it. */
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void stir(unsigned long steps)
{
	/* clang-format off */
	for (volatile unsigned long i = 0; i < steps; i++) sink += i; /* the hot line */
	/* clang-format on */
}

static APART void work(unsigned long steps)
{
	stir(steps);
}

static APART void heavy(int depth)
{
	if (depth)
		heavy(depth - 1);
	else
		work(30011);
}

static APART void light(void)
{
	work(10007);
}

static APART void alone(void)
{
	for (volatile unsigned long i = 0; i < 10000; i++)
		sink ^= i;
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
		heavy(4);
		light();
		alone();
	}
	return 0;
}
