/* touch-pages N: takes N minor page faults and keeps N pages resident, beside its start-up. */
#include <sys/mman.h>

#include "workload.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_USAGE, "usage: touch-pages N");

	size_t pages = parse_number(argv[1]), page = sysconf(_SC_PAGESIZE);
	size_t size = (pages + 1) * page; /* an empty mapping is an error */
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	/* A huge page would serve many touches with one fault. */
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page] = 1;
	return 0;
}
