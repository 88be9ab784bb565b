/*
 * race [-c] [-n ROUNDS] [-r REST_MS] [-l FOLDER] -- LABEL PROGRAM ARGUMENT... [';' LABEL PROGRAM
 * ...]...
 *
 * Times commands against each other, without a shell. Every round runs each once, in a new random
 * order, so that drift and the previous command's wake fall on all alike. Prints a line for each:
 * label, median, first and third quartile in nanoseconds, and peak memory in KiB (0 if unknown).
 *
 *   -c  take CPU time, user and system, and not elapsed time
 *   -r  rest before every timed run
 *   -l  keep the timed runs' standard error in FOLDER/LABEL
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_ENTRANTS = 16,
	MEMORY_RUNS = 3
};

struct entrant {
	const char *label;
	char **command; /* the program is a path: a search would be timed too */
	posix_spawn_file_actions_t streams;
	double *times;
	double peak_kib;
};

static int null_device, by_cpu_time;

static int compare(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

/* Sorts the values. */
static double quantile(double *values, long count, double fraction)
{
	double place = fraction * (double)(count - 1);
	long below = (long)place, above = below + 1 < count ? below + 1 : below;

	qsort(values, count, sizeof(*values), compare);
	return values[below] + (place - (double)below) * (values[above] - values[below]);
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_run(const struct entrant *entrant)
{
	char **command = entrant->command;
	double start = now_ns();
	struct rusage usage;
	int status;
	pid_t child;

	if (posix_spawn(&child, command[0], &entrant->streams, NULL, command, environ))
		errx(1, "cannot run %s", command[0]);
	if (wait4(child, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed", entrant->label);
	if (by_cpu_time)
		return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
		       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
	return now_ns() - start;
}

static double high_water_kib(pid_t pid)
{
	char line[256];
	double kib = 0;
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	file = fopen(line, "r");
	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "VmHWM:", 6))
			kib = strtod(line + 6, NULL);
	fclose(file);
	return kib;
}

/*
 * ru_maxrss would mix in what the process had before exec, which is our memory, and its children's.
 * So an untimed run is stopped as it exits, while the kernel still has its own high-water mark.
 */
static double traced_peak_kib(char **command)
{
	pid_t child = fork();
	double kib = 0;
	int status;

	if (child < 0)
		err(1, "fork");
	if (!child) {
		for (int fd = 0; fd < 3; fd++)
			dup2(null_device, fd);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(command[0], command);
		_exit(127);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		long signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		if (status >> 16 == PTRACE_EVENT_EXIT)
			kib = high_water_kib(child);
		ptrace(PTRACE_SETOPTIONS, child, NULL, (long)PTRACE_O_TRACEEXIT);
		ptrace(PTRACE_CONT, child, NULL, signal);
	}
	return kib;
}

/* Also warms the caches for the timed runs. */
static double peak_kib(char **command)
{
	double peaks[MEMORY_RUNS];

	for (int i = 0; i < MEMORY_RUNS; i++)
		peaks[i] = traced_peak_kib(command);
	return quantile(peaks, MEMORY_RUNS, 0.5);
}

static int open_log(const char *folder, const char *label)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", folder, label);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void prepare(struct entrant *entrant, long rounds, const char *logs)
{
	int errors = logs ? open_log(logs, entrant->label) : null_device;

	entrant->times = calloc(rounds, sizeof(*entrant->times));
	if (!entrant->times || posix_spawn_file_actions_init(&entrant->streams) ||
	    posix_spawn_file_actions_adddup2(&entrant->streams, null_device, STDIN_FILENO) ||
	    posix_spawn_file_actions_adddup2(&entrant->streams, null_device, STDOUT_FILENO) ||
	    posix_spawn_file_actions_adddup2(&entrant->streams, errors, STDERR_FILENO))
		errx(1, "out of memory");
	entrant->peak_kib = peak_kib(entrant->command);
}

/* Splits the words at each ";", in place, and returns the number of entrants. */
static int parse_entrants(char **words, struct entrant *entrants)
{
	int count = 0;

	while (*words) {
		if (count == MAX_ENTRANTS || !words[1] || !strcmp(words[1], ";"))
			errx(2, "expected at most %d of LABEL PROGRAM ARGUMENT...", MAX_ENTRANTS);
		entrants[count].label = *words++;
		entrants[count++].command = words;
		while (*words && strcmp(*words, ";"))
			words++;
		if (*words)
			*words++ = NULL;
	}
	return count;
}

static void run_round(struct entrant *entrants, int count, long round, long rest_ms)
{
	struct timespec rest = { rest_ms / 1000, rest_ms % 1000 * 1000000 };
	unsigned int dice[MAX_ENTRANTS];
	int order[MAX_ENTRANTS] = { 0 };

	if (getrandom(dice, sizeof(dice), 0) != sizeof(dice))
		err(1, "getrandom");
	for (int i = 0; i < count; i++) {
		int other = dice[i] % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (int i = 0; i < count; i++) {
		if (rest_ms)
			nanosleep(&rest, NULL);
		entrants[order[i]].times[round] = time_run(&entrants[order[i]]);
	}
}

int main(int argc, char **argv)
{
	static struct entrant entrants[MAX_ENTRANTS];
	long rounds = 100, rest_ms = 0;
	const char *logs = NULL;
	int letter, count;

	while ((letter = getopt(argc, argv, "+cn:r:l:")) != -1) {
		if (letter == 'c')
			by_cpu_time = 1;
		else if (letter == 'n')
			rounds = strtol(optarg, NULL, 10);
		else if (letter == 'r')
			rest_ms = strtol(optarg, NULL, 10);
		else if (letter == 'l')
			logs = optarg;
		else
			return 2;
	}
	count = parse_entrants(argv + optind, entrants);
	if (!count || rounds < 1 || rest_ms < 0)
		errx(2,
		     "usage: race [-c] [-n ROUNDS] [-r REST_MS] [-l FOLDER] -- LABEL PROGRAM...");
	null_device = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null_device < 0)
		err(1, "/dev/null");

	for (int i = 0; i < count; i++)
		prepare(&entrants[i], rounds, logs);
	for (long round = 0; round < rounds; round++)
		run_round(entrants, count, round, rest_ms);
	for (const struct entrant *each = entrants; each < entrants + count; each++)
		printf("%s\t%.0f\t%.0f\t%.0f\t%.0f\n", each->label,
		       quantile(each->times, rounds, 0.5), quantile(each->times, rounds, 0.25),
		       quantile(each->times, rounds, 0.75), each->peak_kib);
	return 0;
}
