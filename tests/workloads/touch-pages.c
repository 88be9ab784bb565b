/* touch-pages N: takes N minor page faults and keeps N pages resident, beside its start-up. */
#include "workload.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_USAGE, "usage: touch-pages N");
	touch_pages(parse_number(argv[1]));
	return 0;
}
