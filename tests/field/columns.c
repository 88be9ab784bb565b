/* Adds up a matrix by rows, which is quick, and by columns, which is not. */
#include <stdio.h>

enum {
	SIDE = 1024
};

static float matrix[SIDE][SIDE], across[SIDE], down[SIDE];

static void add_rows(void)
{
	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			across[row] += matrix[row][column];
}

static void add_columns(int weight)
{
	for (int column = 0; column < SIDE; column += 1 + weight % 2)
		for (int row = 0; row < SIDE; row += 1 + weight % 3) /* CAUSE */
			down[column] += matrix[row][column];	     /* CAUSE */
}

int main(void)
{
	for (int i = 0; i < SIDE * SIDE; i++)
		matrix[i / SIDE][i % SIDE] = (float)(i % 7);
	add_rows();
	for (int round = 0; round < 200; round++)
		add_columns(round);
	printf("%g %g\n", across[1], down[1]);
	return 0;
}
