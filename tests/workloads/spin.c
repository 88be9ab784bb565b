/* spin TURNS: retires 2 * TURNS user instructions, beside a start-up of constant length. */
#include "workload.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_USAGE, "usage: spin TURNS");
	spin(parse_number(argv[1]));
	return 0;
}
