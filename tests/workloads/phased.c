/*
 * phased ROUNDS TURNS CALLS [SEED]: alternates between user and kernel work, which misleads
 * multiplexing. Each round spins TURNS times and then calls getppid() CALLS times.
 *
 * A seed other than 0 varies each phase between none and twice its length. What one round gains
 * the next gives back, so the totals are ROUNDS * TURNS and ROUNDS * CALLS whatever the seed.
 */
#include "workload.h"

struct phase {
	uint64_t mean;
	uint64_t last;
};

/* Knuth's MMIX generator: the same sequence with every libc. */
static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return *state >> 24;
}

static uint64_t varied_length(struct phase *phase, uint64_t rounds_left, uint64_t *state)
{
	if (rounds_left % 2)
		return 2 * phase->mean - phase->last;
	phase->last = next_random(state) % (2 * phase->mean + 1);
	return phase->last;
}

int main(int argc, char **argv)
{
	if (argc != 4 && argc != 5)
		errx(EXIT_USAGE, "usage: phased ROUNDS TURNS CALLS [SEED]");

	uint64_t turns = parse_number(argv[2]), calls = parse_number(argv[3]);
	uint64_t seed = argc == 5 ? parse_number(argv[4]) : 0, state = seed;
	struct phase user = { turns, turns }, kernel = { calls, calls };

	for (uint64_t left = parse_number(argv[1]); left; left--) {
		if (seed) {
			turns = varied_length(&user, left, &state);
			calls = varied_length(&kernel, left, &state);
		}
		spin(turns);
		for (uint64_t call = 0; call < calls; call++)
			getppid();
	}
	return 0;
}
