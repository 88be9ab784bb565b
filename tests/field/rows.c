/* Rows of a fractal are shared out in equal blocks, and nearly all the work is in one. */
#include <stdio.h>

enum {
	SIDE = 120
};

static int escape(double x, double y)
{
	int steps = 0;
	for (double a = 0, b = 0; steps < 600 && a * a + b * b < 4; steps++) { /* CAUSE */
		double next = a * a - b * b + x;			       /* CAUSE */
		b = 2 * a * b + y;					       /* CAUSE */
		a = next;
	}
	return steps;
}

int main(void)
{
	long total = 0;
	for (int frame = 0; frame < 100; frame++) {
#pragma omp parallel for schedule(static) num_threads(2) reduction(+ : total)
		for (int row = 0; row < SIDE; row++)
			for (int column = 0; column < SIDE; column++)
				total += escape(column * 0.025 - 2, row * 0.02 + frame * 1e-6);
	}
	printf("%ld\n", total);
	return 0;
}
