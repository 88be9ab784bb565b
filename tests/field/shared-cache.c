/* Readers share a cache with a thread that fetches new values while it holds the lock. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long value, version;

static long get(long *seen)
{
	pthread_mutex_lock(&lock);
	long got = value;
	*seen = version;
	pthread_mutex_unlock(&lock);
	return got;
}

static void *serve(void *sum)
{
	for (long seen = 0; seen < 30; usleep(200))
		*(long *)sum += get(&seen);
	return NULL;
}

static void refresh(void)
{
	pthread_mutex_lock(&lock); /* CAUSE */
	usleep(15000);		   /* CAUSE */
	value = ++version * 7;
	pthread_mutex_unlock(&lock); /* CAUSE */
}

int main(void)
{
	pthread_t readers[3];
	long sums[3] = { 0 };
	for (int i = 0; i < 3; i++)
		pthread_create(&readers[i], NULL, serve, &sums[i]);
	for (int i = 0; i < 30; i++) {
		refresh();
		usleep(500);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(readers[i], NULL);
	printf("%ld\n", sums[0] + sums[1] + sums[2]);
	return 0;
}
