/* The program of the manual's examples: TURNS of work, in functions with the names that they use.
 */
#include <unistd.h>

#ifndef TURNS
#define TURNS 1000
#endif

static __attribute__((noinline)) void parse_row(void)
{
	for (volatile long turn = 0; turn < TURNS; turn++)
		;
}

static __attribute__((noinline)) void parse(void)
{
	parse_row();
	(void)!write(STDOUT_FILENO, "", 0);
}

int main(void)
{
	parse();
	return 0;
}
