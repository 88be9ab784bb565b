/* hold [options] N: takes N `instructions` counters CPU-wide, as an agent would, until killed. */
#include <getopt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "workload.h"

static const char usage[] =
	"usage: hold [options] N\n"
	"  --pinned      pin the counters (default: flexible)\n"
	"  --group       make them one group (default: separate events)\n"
	"  --cpu CPU     only on this CPU (default: all)\n"
	"  --after MS    arrive after a delay\n"
	"  --on-signal   arrive on SIGUSR1\n"
	"  --background  print the holder's pid and return, once it holds or waits to arrive\n"
	"In the foreground it prints \"waiting\" if it arrives late, and \"ready\" once it holds.";

struct options {
	int counters;
	int cpu; /* -1 for all */
	uint64_t delay_ms;
	bool pinned, group, on_signal, background;
};

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "pinned", no_argument, NULL, 'p' },
		{ "group", no_argument, NULL, 'g' },
		{ "cpu", required_argument, NULL, 'c' },
		{ "after", required_argument, NULL, 'a' },
		{ "on-signal", no_argument, NULL, 's' },
		{ "background", no_argument, NULL, 'b' },
		{ 0 },
	};
	struct options options = { .cpu = -1 };
	int letter;

	while ((letter = getopt_long(argc, argv, "pgc:a:sb", known, NULL)) != -1) {
		switch (letter) {
		case 'p':
			options.pinned = true;
			break;
		case 'g':
			options.group = true;
			break;
		case 'c':
			options.cpu = (int)parse_number(optarg);
			break;
		case 'a':
			options.delay_ms = parse_number(optarg);
			break;
		case 's':
			options.on_signal = true;
			break;
		case 'b':
			options.background = true;
			break;
		default:
			errx(EXIT_USAGE, "%s", usage);
		}
	}
	if (optind != argc - 1)
		errx(EXIT_USAGE, "%s", usage);
	options.counters = parse_counters(argv[optind]);
	return options;
}

static void hold_group(int size, bool pinned, int cpu)
{
	struct perf_event_attr attr = { .disabled = 1, .pinned = pinned };
	int leader = open_instructions(attr, -1, cpu, -1);
	uint64_t count;

	if (leader < 0)
		err(1, "cannot count on CPU %d", cpu);
	for (int i = 1; i < size; i++)
		if (open_instructions((struct perf_event_attr){ 0 }, -1, cpu, leader) < 0)
			err(1, "cannot group %d counters on CPU %d", i + 1, cpu);
	/* A pinned group that found no room reads as the end of a file. */
	if (ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) || read(leader, &count, sizeof(count)) <= 0)
		errx(1, "no room for the counters on CPU %d", cpu);
}

static void hold(const struct options *options)
{
	int first = options->cpu < 0 ? 0 : options->cpu;
	int last = options->cpu < 0 ? (int)sysconf(_SC_NPROCESSORS_ONLN) - 1 : options->cpu;
	int size = options->group ? options->counters : 1;

	for (int cpu = first; cpu <= last; cpu++)
		for (int held = 0; held < options->counters; held += size)
			hold_group(size, options->pinned, cpu);
}

/* Returns in a child. The parent stays until the child's first announcement, or its death. */
static void enter_background(void)
{
	int ends[2];
	pid_t child;
	char byte;

	if (pipe(ends))
		err(1, "pipe");
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		close(ends[0]);
		close(ends[1]);
		signal(SIGPIPE, SIG_IGN);
		return;
	}
	close(ends[1]);
	if (read(ends[0], &byte, 1) != 1)
		exit(1);
	printf("%d\n", child);
	exit(0);
}

static void announce(const char *state)
{
	puts(state);
	fflush(stdout);
}

static void await_arrival(const struct options *options)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	announce("waiting");
	while (options->on_signal && sigwaitinfo(&signals, NULL) < 0)
		continue;
	if (options->delay_ms)
		usleep(options->delay_ms * 1000);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);

	if (options.background)
		enter_background();
	if (options.on_signal || options.delay_ms)
		await_arrival(&options);
	hold(&options);
	announce("ready");
	for (;;)
		pause();
}
