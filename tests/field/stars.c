/* Counts close pairs of stars on three threads; slow because one thread's sky zone holds most. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	STARS = 32000,
	ZONES = 3,
	SKY = 21000,
	RADIUS = 40
};

static struct star {
	int x, y;
} catalog[STARS];

struct survey {
	int zone;
	long pairs;
};

static int next_random(unsigned *state, int limit)
{
	*state = *state * 1664525u + 1013904223u;
	return (int)((*state >> 8) % (unsigned)limit);
}

static void load_catalog(void)
{
	unsigned state = 42;
	for (int i = 0; i < STARS; i++) {
		int in_disc = next_random(&state, 100) < 75;
		catalog[i].x = next_random(&state, SKY);
		catalog[i].y =
			in_disc ? 9000 + next_random(&state, 3000) : next_random(&state, SKY);
	}
}

static int companions(int index)
{
	int found = 0;
	struct star s = catalog[index];
	for (const struct star *o = catalog; o < catalog + index; o++) /* CAUSE */
		found += abs(o->x - s.x) + abs(o->y - s.y) < RADIUS;   /* CAUSE */
	return found;
}

static void *survey_zone(void *arg)
{
	struct survey *survey = arg;
	for (int i = 0; i < STARS; i++)
		if (catalog[i].y / (SKY / ZONES) == survey->zone)
			survey->pairs += companions(i);
	return NULL;
}

int main(void)
{
	pthread_t threads[ZONES];
	struct survey surveys[ZONES];
	load_catalog();
	for (int z = 0; z < ZONES; z++) {
		surveys[z] = (struct survey){ z, 0 };
		if (pthread_create(&threads[z], NULL, survey_zone, &surveys[z]) != 0) {
			fputs("cannot start a thread\n", stderr);
			return 1;
		}
	}
	long pairs = 0;
	for (int z = 0; z < ZONES; z++) {
		if (pthread_join(threads[z], NULL) != 0)
			return 1;
		pairs += surveys[z].pairs;
	}
	printf("%ld close pairs\n", pairs);
	return 0;
}
