/* Loops and branches of known shape, between two signals that tell trace-branches when to look. */
#include <signal.h>

#if __has_attribute(noipa)
#define KEPT __attribute__((noipa)) static
#else
#define KEPT __attribute__((noinline)) static
#endif

static volatile unsigned sink;

KEPT void common(void)
{
	sink += 1;
}

KEPT void rare(void)
{
	sink += 2;
}

KEPT void endless(unsigned trips)
{
	for (unsigned i = 0; i < trips; i++)
		sink = i;
}

KEPT void five(unsigned trips)
{
	for (unsigned i = 0; i < trips; i++)
		sink = i;
}

KEPT void one_to_eight(unsigned trips)
{
	for (unsigned i = 0; i < trips; i++)
		sink = i;
}

/* The tracer takes a pause for slow, so most samples show this loop's exit. */
KEPT void two_hundred(unsigned trips)
{
	for (unsigned i = 0; i < trips; i++)
		sink = i;
#ifdef __x86_64__
	__asm__ volatile("pause");
#endif
}

KEPT void three_calls(unsigned trips)
{
	for (unsigned i = 0; i < trips; i++)
		common();
}

KEPT void dispatch(void (*target)(void))
{
	target(); /* three in four go to common() */
	sink = 0;
}

KEPT void choose(unsigned turn)
{
	if (turn % 4 == 0) /* skipped three times in four */
		sink = turn;
	sink = 1;
}

int main(void)
{
	raise(SIGUSR1);
	endless(1500);
	for (unsigned turn = 0; turn < 320; turn++) {
		five(5);
		one_to_eight(1 + turn % 8);
		three_calls(3);
		dispatch(turn % 4 ? common : rare);
		choose(turn);
	}
	for (unsigned turn = 0; turn < 20; turn++)
		two_hundred(200);
	raise(SIGUSR1);
	return 0;
}
