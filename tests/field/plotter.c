/* Sends curves to a simulated plotter; slow because it awaits each reply before sending more. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
	CURVES = 110,
	STEPS = 120000,
	LINK_DELAY_MS = 4
};

static int commands[2], replies[2];

static void *device(void *unused)
{
	double received[CURVES];
	char acks[CURVES] = { 0 };
	ssize_t got;
	while ((got = read(commands[0], received, sizeof received)) > 0) {
		size_t count = (size_t)got / sizeof received[0];
		if (poll(NULL, 0, LINK_DELAY_MS) < 0) /* CAUSE */
			break;
		if (write(replies[1], acks, count) < 0)
			break;
	}
	if (close(replies[1]) != 0)
		perror("close");
	return unused;
}

static double ink_needed(int curve)
{
	double x = 1.0 + curve, y = 0.0, ink = 0.0;
	for (int step = 0; step < STEPS; step++) {
		x -= y * 0.001;
		y += x * 0.001;
		ink += (x < 0 ? -x : x) * 0.001;
	}
	return ink;
}

static int plot(double ink)
{
	char status;
	if (write(commands[1], &ink, sizeof ink) != (ssize_t)sizeof ink)
		return -1;
	if (read(replies[0], &status, 1) != 1) /* CAUSE */
		return -1;
	return status;
}

int main(void)
{
	pthread_t thread;
	if (pipe(commands) != 0 || pipe(replies) != 0 ||
	    pthread_create(&thread, NULL, device, NULL) != 0) {
		fprintf(stderr, "cannot start the plotter\n");
		return 1;
	}
	double total = 0;
	for (int curve = 0; curve < CURVES; curve++) {
		double ink = ink_needed(curve);
		if (plot(ink) != 0) {
			fprintf(stderr, "curve %d was refused\n", curve);
			return 1;
		}
		total += ink;
	}
	if (close(commands[1]) != 0 || pthread_join(thread, NULL) != 0)
		return 1;
	printf("%d curves, %.0f mm of ink\n", CURVES, total);
	return 0;
}
