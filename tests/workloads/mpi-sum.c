/*
 * mpi-sum PAGES MILLISECONDS: rank R touches (R + 1) * PAGES pages and computes for R *
 * MILLISECONDS of CPU time. Rank 0 then prints the sum of all ranks' numbers.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void compute(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
	while (clock() < end)
		for (volatile int i = 0; i < 200000; i++)
			;
}

int main(int argc, char **argv)
{
	int rank, sum;
	if (argc != 3)
		return 2;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	size_t page = (size_t)getpagesize(),
	       size = page * strtoul(argv[1], NULL, 10) * (size_t)(rank + 1);
	char *memory =
		mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	compute(strtol(argv[2], NULL, 10) * rank);
	MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("sum %d\n", sum);
	return MPI_Finalize();
}
