#include "count/engine/simulation.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "host/files.h"
#include "host/process/child.h"

const char simulation_default_events[] = "instructions,branches,branch-misses,L1-dcache-loads,L1-"
					 "dcache-load-misses,LLC-loads,LLC-load-misses";
const char simulation_cache_events[] =
	"L1-icache-load-misses,L1-dcache-stores,L1-dcache-store-misses";

/* Callgrind's columns: fetches, reads and writes, their misses at two levels, and branches. */
static const char cost_names[SIMULATED_COSTS][5] = {
	"Ir", "Dr", "Dw", "I1mr", "D1mr", "D1mw", "ILmr", "DLmr", "DLmw", "Bc", "Bcm", "Bi", "Bim",
};
enum {
	IR = 1,
	DR = 2,
	DW = 4,
	I1MR = 8,
	D1MR = 16,
	D1MW = 32,
	ILMR = 64,
	DLMR = 128,
	DLMW = 256,
	BC = 512,
	BCM = 1024,
	BI = 2048,
	BIM = 4096
};

/* The columns whose sum stands for @event, or 0. */
static unsigned costs_of(const struct event *event)
{
	static const struct {
		char meaning[24];
		uint16_t costs;
	} sums[] = {
		{ "instructions", IR },
		{ "branches", BC | BI },
		{ "branch-misses", BCM | BIM },
		{ "cache-references", I1MR | D1MR | D1MW },
		{ "cache-misses", ILMR | DLMR | DLMW },
		{ "L1-icache-loads", IR },
		{ "L1-icache-load-misses", I1MR },
		{ "L1-dcache-loads", DR },
		{ "L1-dcache-load-misses", D1MR },
		{ "L1-dcache-stores", DW },
		{ "L1-dcache-store-misses", D1MW },
		{ "LLC-loads", I1MR | D1MR },
		{ "LLC-load-misses", ILMR | DLMR },
		{ "LLC-stores", D1MW },
		{ "LLC-store-misses", DLMW },
	};
	for (size_t i = 0; i < COUNT_OF(sums) &&
			   !(event->modifiers & ~(unsigned)(MODIFIER_USER | MODIFIER_SAMPLING));
	     i++)
		if (text_equal(event->meaning, sums[i].meaning))
			return sums[i].costs;
	return 0;
}

/* Adds a dump's "summary:" line, whose columns its "events:" line names. Both come early. */
static void take_dump(struct simulation *simulation, const char *name)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", simulation->folder.path, name);
	FILE *dump = fopen(path, "re");
	AUTO_FREE char *line = NULL, *columns = NULL;
	size_t size = 0;
	while (dump && getline(&line, &size, dump) > 0) {
		if (text_after(line, "events:") && !columns)
			columns = strdup(line + strlen("events:"));
		if (!columns || !text_after(line, "summary:"))
			continue;
		char *numbers = line + strlen("summary:"), *rest = columns;
		for (const char *column; (column = strtok_r(rest, " \n", &rest));) {
			uint64_t cost = strtoull(numbers, &numbers, 10);
			for (size_t i = 0; i < SIMULATED_COSTS; i++)
				simulation->costs[i] +=
					text_equal(column, cost_names[i]) ? cost : 0;
		}
		unlink(path);
		/* A process's last dump has no part number. */
		if (!strchr(name, '.')) {
			simulation->processes++;
			snprintf(path, sizeof(path), "%s/log.%s", simulation->folder.path, name);
			unlink(path);
		}
		break;
	}
	if (dump)
		fclose(dump);
}

static void take_dumps(struct simulation *simulation)
{
	char changes[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	for (ssize_t length; (length = read(simulation->changes, changes, sizeof(changes))) > 0;) {
		for (char *at = changes; at < changes + length;) {
			const struct inotify_event *change = (const struct inotify_event *)at;
			if (change->len && !text_after(change->name, "log"))
				take_dump(simulation, change->name);
			at += sizeof(*change) + change->len;
		}
	}
}

/* Dumps are named by pid and part. After an exec the parts start again, so none may lie about. */
static void *collect(void *state)
{
	struct simulation *simulation = state;
	while (poll(&(struct pollfd){ simulation->changes, POLLIN }, 1, -1) >= 0 ||
	       errno == EINTR) {
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		pthread_mutex_lock(&simulation->lock);
		take_dumps(simulation);
		pthread_mutex_unlock(&simulation->lock);
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	}
	return NULL;
}

/*
 * The loader spends some 500 instructions on each variable, a shell more, and their size moves the
 * stack. So variables are added up to a round number, with names and values up to round sizes.
 */
static struct tally_error *pad_environment(struct simulation *simulation)
{
	enum {
		VARIABLES = 128,
		FEWEST = 8,
		SHORTEST_NAME = 16,
		NAME_BYTES = 4096,
		VALUE_BYTES = 32768
	};
	size_t count = 0, names = 0, values = 0;
	for (; environ[count]; count++) {
		size_t name = strcspn(environ[count], "=");
		names += name;
		values += strlen(environ[count]) - name;
	}
	size_t all = MAX(roundup(count + FEWEST, VARIABLES), 2 * VARIABLES), added = all - count;
	size_t all_names = MAX(roundup(names + added * SHORTEST_NAME, NAME_BYTES), 2 * NAME_BYTES),
	       all_values = roundup(values + added, VALUE_BYTES);
	char **padded;
	TRY_ALLOC(ARENA_NEW(&simulation->arena, padded, all + 1));
	memcpy(padded, environ, count * sizeof(*padded));
	for (names = all_names - names, values = all_values - values; added; added--) {
		int name = (int)(names / added), value = (int)(values / added);
		/* Names that began alike would crowd a shell's hash table, at a varying cost. */
		char *variable = arena_printf(&simulation->arena, "%c%c_PERFTALLY_%0*d=%*s",
					      (int)('A' + added % 26), (int)('A' + added / 26),
					      name - 13, 0, value - 1, "");
		TRY_ALLOC(padded[all - added] = variable);
		names -= (size_t)name;
		values -= (size_t)value;
	}
	TRY_ALLOC(simulation->environment_shape =
			  arena_printf(&simulation->arena, "%zu variables, %zu bytes", all,
				       all_names + all_values));
	simulation->environment = environ;
	environ = padded;
	return NULL;
}

static struct tally_error *watch_folder(struct simulation *simulation)
{
	simulation->changes = -1;
	TRY(scratch_folder_make(&simulation->folder));
	const char *folder = simulation->folder.path;
	simulation->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (simulation->changes < 0 ||
	    inotify_add_watch(simulation->changes, folder, IN_CLOSE_WRITE) < 0)
		return error_system(errno, "cannot watch %s", folder);

	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	int number = pthread_create(&simulation->collector, NULL, collect, simulation);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	simulation->collecting = !number;
	return number ? error_system(number, "cannot start a thread") : NULL;
}

const char *simulation_objection(const struct event *event)
{
	return costs_of(event) ? NULL : "cannot be simulated";
}

struct tally_error *simulation_start(struct simulation *simulation, const struct event_list *events)
{
	*simulation = (struct simulation){ .lock = PTHREAD_MUTEX_INITIALIZER };
	VEC_EACH(event, &events->events) {
		unsigned costs = costs_of(event);
		if (!costs)
			return error_advise(
				error_new(TALLY_ERROR_UNSUPPORTED, "%.80s cannot be simulated",
					  event->name),
				"the simulator has instructions, branches, cache references and "
				"their misses, in user mode; it knows no time");
		simulation->branches |= costs >= BC;
		simulation->caches |= costs > IR && costs < BC;
	}
	struct tally_error *error =
		child_find_program(&simulation->arena, "valgrind", &simulation->valgrind);
	if (error)
		return error_advise(
			error_reword(error, "--simulate needs Valgrind, which is not on the PATH"),
			"install the package valgrind");
	TRY(pad_environment(simulation));
	return watch_folder(simulation);
}

void simulation_free(struct simulation *simulation)
{
	if (simulation->collecting) {
		pthread_cancel(simulation->collector);
		pthread_join(simulation->collector, NULL);
	}
	if (simulation->folder.path)
		release_descriptor(&simulation->changes);
	scratch_folder_free(&simulation->folder);
	if (simulation->environment)
		environ = simulation->environment;
	arena_free(&simulation->arena);
}

struct tally_error *simulation_wrap(struct simulation *simulation, char *const *argv,
				    char *const **wrapped)
{
	struct arena *arena = &simulation->arena;
	const char *options[] = {
		simulation->valgrind,
		"--command-line-only=yes",
		"--tool=callgrind",
		"--trace-children=yes",
		"--vgdb=no",
		"--fair-sched=try",
		"--dump-line=no",
		/* A dump starts the counts from zero: a child gets none of its parent's, an exec
		   loses none. */
		"--dump-before=fork",
		"--dump-before=vfork",
		"--dump-before=posix_spawn*",
		"--dump-before=execve",
		/* Here the loader goes through the environment, padding and all. */
		"--toggle-collect=*tunables_init",
		"--collect-atstart=yes",
		simulation->branches ? "--branch-sim=yes" : "--branch-sim=no",
		/* The same caches on every machine. */
		"--I1=32768,8,64",
		"--D1=32768,8,64",
		"--LL=8388608,16,64",
		simulation->caches ? "--cache-sim=yes" : "--cache-sim=no",
		arena_printf(arena, "--callgrind-out-file=%s/%%p", simulation->folder.path),
		arena_printf(arena, "--log-file=%s/log.%%p", simulation->folder.path),
		"--",
	};
	string_vec words = { 0 };
	for (size_t i = 0; i < COUNT_OF(options); i++)
		TRY_ALLOC(options[i] && VEC_PUSH(arena, &words, options[i]));
	do
		TRY_ALLOC(VEC_PUSH(arena, &words, *argv));
	while (*argv++);
	*wrapped = (char *const *)words.items;
	return NULL;
}

/* Whether there may be any. A process's log stays unless it has made its last dump. */
static bool clear_leftovers(struct simulation *simulation)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO_CLOSE int folder = open(simulation->folder.path, O_PATH | O_CLOEXEC);
	string_vec names = { 0 };
	bool any = folder < 0 || !host_list(NULL, &scratch, &names, "%s", simulation->folder.path);
	VEC_EACH(name, &names)
		any |= unlinkat(folder, *name, 0) == 0;
	return any;
}

void simulation_take(struct simulation *simulation, const struct event_list *events,
		     int wait_status, struct reading *readings)
{
	pthread_mutex_lock(&simulation->lock);
	take_dumps(simulation);
	bool unreported = clear_leftovers(simulation) ||
			  (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL);
	for (size_t i = 0; i < events->events.count; i++) {
		readings[i] = reading_exact(0);
		for (size_t cost = 0; cost < SIMULATED_COSTS; cost++)
			readings[i].value += costs_of(&events->events.items[i]) >> cost & 1
						     ? simulation->costs[cost]
						     : 0;
		reading_demote(
			&readings[i], TALLY_SIMULATED,
			(struct reason){ .cause = "it is from Valgrind's model of a CPU, in user "
						  "mode only, and says nothing of time" });
		if (!simulation->costs[0])
			reading_demote(&readings[i], TALLY_NOT_COUNTED,
				       (struct reason){ "Valgrind gave no counts",
							"run the command under 'valgrind "
							"--tool=callgrind' to see why" });
		if (unreported || !simulation->processes)
			reading_demote(
				&readings[i], TALLY_PARTIAL,
				(struct reason){
					.cause = "it is simulated, and a process was killed or is "
						 "still running, so its counts are missing" });
	}
	memset(simulation->costs, 0, sizeof(simulation->costs));
	simulation->processes = 0;
	pthread_mutex_unlock(&simulation->lock);
}
