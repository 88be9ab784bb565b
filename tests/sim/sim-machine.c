/* Prints a model's files, or unpacks a model or a capture into a folder. */
#include "kernel.h"

int main(int argc, char **argv)
{
	if (argc == 3)
		tree_unpack(argv[1], argv[2]);
	else if (argc != 2 || !machine_print(argv[1], stdout))
		sim_fail("usage: sim-machine MODEL, or sim-machine MODEL|CAPTURE FOLDER");
	arena_free(&sim.arena);
	return 0;
}
