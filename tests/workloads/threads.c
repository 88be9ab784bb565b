/*
 * threads STEP...: starts threads by a script. The steps are taken in order:
 *
 *   pages=N      a new thread, called "pages-N", touches N pages and ends
 *   spin=N       a new thread, called "spin-N", does N turns of two instructions and ends
 *   steady=N     a new thread, called "steady", touches N pages every 10 ms, for ever
 *   idle=N       N new threads sleep for ever
 *   flicker      a new thread starts short-lived threads as fast as it can, for ever
 *   hold=N       a new thread, called "hold-N", touches N pages and sleeps for ever
 *   storm=N      N short-lived threads, one after the other
 *   relay        a new thread starts the next and ends, and so on for ever
 *   touch=N      the main thread touches N pages
 *   name=TEXT    is the name of the next thread, in place of its own
 *   join         waits for the threads that end
 *   ready        prints the process's id
 *   wait         waits for SIGUSR1
 *   sleep=MS
 */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workload.h"

enum {
	STACK_SIZE = 128 * 1024,
	MAX_STEPS = 4096,
};

struct task {
	char name[16];
	uint64_t amount;
	pthread_t thread;
};

static void touch(uint64_t pages)
{
	munmap(touch_pages(pages), (pages + 1) * sysconf(_SC_PAGESIZE));
}

static uint64_t begin(const struct task *task)
{
	prctl(PR_SET_NAME, task->name);
	return task->amount;
}

static void *run_pages(void *task)
{
	touch(begin(task));
	return NULL;
}

static void *run_spin(void *task)
{
	spin(begin(task));
	return NULL;
}

static void *run_steady(void *task)
{
	for (uint64_t pages = begin(task);; usleep(10000))
		touch(pages);
	return NULL;
}

static void *run_idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *run_hold(void *task)
{
	touch(begin(task));
	return run_idle(NULL);
}

static void *run_nothing(void *unused)
{
	return unused;
}

static pthread_t start(void *(*run)(void *), struct task *task)
{
	pthread_attr_t small;
	pthread_t thread;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	if ((errno = pthread_create(&thread, &small, run, task)))
		err(1, "pthread_create");
	return thread;
}

static void *run_flicker(void *unused)
{
	for (;;)
		pthread_join(start(run_nothing, NULL), NULL);
	return unused;
}

static void *run_relay(void *unused)
{
	usleep(200);
	pthread_detach(start(run_relay, NULL));
	return unused;
}

/* False if @step is none that starts threads. */
static bool start_step(const char *step, struct task *task)
{
	static const struct {
		const char *name;
		void *(*run)(void *);
		bool ends;
	} kinds[] = {
		{ "pages", run_pages, true }, { "spin", run_spin, true }, { "steady", run_steady },
		{ "hold", run_hold },	      { "flicker", run_flicker }, { "relay", run_relay },
	};
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(step, kinds[i].name) == 0) {
			pthread_t thread = start(kinds[i].run, task);
			task->thread = kinds[i].ends ? thread : 0;
			return true;
		}
	}
	return false;
}

int main(int argc, char **argv)
{
	static struct task tasks[MAX_STEPS];
	const char *name = NULL;
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	/* Lets a process that is not our parent count us. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

	for (int i = 1, joined = 1; i < argc && i < MAX_STEPS; i++) {
		char *value = argv[i], *step = strsep(&value, "=");
		struct task *task = &tasks[i];
		if (strcmp(step, "name") == 0) {
			name = value;
			continue;
		}
		task->amount = value ? parse_number(value) : 0;
		if (name || strcmp(step, "steady") == 0)
			snprintf(task->name, sizeof(task->name), "%s", name ?: step);
		else
			snprintf(task->name, sizeof(task->name), "%s-%s", step, value ?: "");
		name = NULL;
		if (start_step(step, task))
			continue;
		if (strcmp(step, "touch") == 0) {
			touch(task->amount);
		} else if (strcmp(step, "storm") == 0) {
			for (uint64_t count = 0; count < task->amount; count++)
				pthread_join(start(run_nothing, NULL), NULL);
		} else if (strcmp(step, "idle") == 0) {
			for (uint64_t count = 0; count < task->amount; count++)
				start(run_idle, NULL);
		} else if (strcmp(step, "join") == 0) {
			for (; joined < i; joined++)
				if (tasks[joined].thread)
					pthread_join(tasks[joined].thread, NULL);
		} else if (strcmp(step, "ready") == 0) {
			dprintf(STDOUT_FILENO, "%d\n", getpid());
		} else if (strcmp(step, "wait") == 0) {
			sigwaitinfo(&wanted, NULL);
		} else if (strcmp(step, "sleep") == 0) {
			usleep((useconds_t)task->amount * 1000);
		} else {
			errx(EXIT_USAGE, "unknown step '%s'", step);
		}
	}
	return 0;
}
