#include "tools/profile/run/window.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/memstream.h"
#include "host/sched.h"
#include "tools/profile/run/counting.h"
#include "tools/stat/stat.h"
#include "tools/stat/tables.h"

/* Few enough to leave a counter for the samples. */
#define EVENTS                                                                                     \
	"task-clock,context-switches,cpu-migrations,page-faults,major-faults,cycles,instructions," \
	"branches,branch-misses"

#define SHORTEST_INTERVAL (100 * MILLISECOND) /* ten of procfs's ticks */
#define OPEN_INTERVAL (500 * MILLISECOND)     /* where the window's length is not known */

/* What procfs said of a process, or of the machine. */
struct window_account {
	struct usage first, last;
};

struct window {
	struct profiler *profiler;

	struct arena arena;
	struct machine machine;
	struct supervisor supervisor; /* which sees no signals */
	struct control control;
	int channel[2], stop[2]; /* the first of each is the thread's */
	pthread_t thread;
	bool has_thread;

	/* The thread's, until it has ended. */
	struct stat_request request;
	struct stat_result result;
	struct tally_error *error;
	struct memstream timeline;
	VEC(struct window_account) accounts;
	double busy; /* the machine's CPU time in the intervals so far */
};

struct window *window_new(struct profiler *profiler)
{
	struct window *window = calloc(1, sizeof(*window));
	if (window)
		*window = (struct window){ profiler, .channel = { -1, -1 }, .stop = { -1, -1 } };
	return window;
}

static bool is_of_machine(const struct window *window)
{
	return window->profiler->request->target.kind == TARGET_CPUS;
}

/* Of a process that is gone, the last reading stands. */
static void read_accounts(struct window *window)
{
	const int_vec *pids = &window->profiler->request->target.pids;
	for (size_t i = 0; i < window->accounts.count; i++) {
		struct usage *usage = &window->accounts.items[i].last;
		if (is_of_machine(window))
			host_others_usage(usage);
		else
			host_process_usage(pids->items[i], usage);
	}
}

static double time_used(const struct window *window, enum usage_field field)
{
	double sum = 0;
	VEC_EACH(account, &window->accounts)
		sum += (double)usage_value(&account->last, field) -
		       (double)usage_value(&account->first, field);
	return MAX(sum, 0);
}

static struct reading by_ticks(double time)
{
	struct reading reading = reading_exact((uint64_t)time);
	reading_demote(&reading, TALLY_ESTIMATED,
		       (struct reason){
			       .cause = "it comes from the kernel's accounts, which count ticks" });
	reading.only_approximate = true;
	return reading;
}

/* On a whole CPU, a clock also counts while nothing runs. */
static void set_cpu_time(const struct results *results, double time)
{
	VEC_EACH(row, &results->rows)
		row->cpu_time.reading = row->counts[0].reading = by_ticks(time);
}

static struct tally_error *take_interval(void *listener, const struct results *interval)
{
	struct window *window = listener;
	AUTO(report_free) struct report report = { 0 };
	read_accounts(window);
	double before = window->busy;
	window->busy = MAX(time_used(window, USAGE_CPU_TIME), before);
	if (is_of_machine(window))
		set_cpu_time(interval, window->busy - before);
	bool is_first = !window->timeline.stream;
	TRY_ALLOC(!is_first || memstream_open(&window->timeline));
	TRY(stat_report_interval(&window->result, interval, (struct stat_view){ FORMAT_JSON },
				 is_first, &report));
	return report_render(&report, (struct style){ FORMAT_JSON, .one_line = true },
			     window->timeline.stream);
}

static void *count(void *state)
{
	struct window *window = state;
	window->error = stat_run(&window->request, &window->result);
	shutdown(window->control.answers, SHUT_WR);
	return NULL;
}

static struct tally_error *prepare(struct window *window)
{
	static char *const no_command[] = { NULL };
	const struct profile_request *request = window->profiler->request;
	uint64_t interval = request->duration
				    ? MAX(request->duration / TIMELINE_INTERVALS, SHORTEST_INTERVAL)
				    : OPEN_INTERVAL;
	window->supervisor = window->profiler->supervisor;
	window->supervisor.signals = -1;
	window->request = (struct stat_request){
		.experiment = { no_command, .machine = &window->machine, request->target,
				.timing = { .interval = interval,
					    .control = &window->control,
					    .stop_fd = window->stop[0] },
				.rounds = 1, .on_interval = take_interval, .listener = window },
		.target.system_wide = is_of_machine(window),
		.events = { .none = true, .also = EVENTS },
		.member = request->member,
		.supervisor = &window->supervisor,
		.is_step = true,
	};
	window->accounts.count = MAX(request->target.pids.count, 1);
	TRY_ALLOC(ARENA_NEW(&window->arena, window->accounts.items, window->accounts.count));
	return NULL;
}

static void stop(struct window *window)
{
	release_descriptor(&window->stop[1]);
	if (window->has_thread)
		pthread_join(window->thread, NULL);
	window->has_thread = false;
}

/* Returns once the counters are on, or have failed: only then is the ping answered. */
static struct tally_error *start(struct window *window)
{
	static const char ping[] = "ping\n";
	if (pipe2(window->stop, O_CLOEXEC) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, window->channel) ||
	    !host_write_all(window->channel[1], ping, strlen(ping)))
		return error_system(errno, "cannot start counting");
	window->control = (struct control){ window->channel[0], window->channel[0] };
	TRY(prepare(window));
	read_accounts(window);
	VEC_EACH(account, &window->accounts)
		account->first = account->last;
	int number = pthread_create(&window->thread, NULL, count, window);
	if (number)
		return error_system(number, "cannot start counting");
	char answer;
	window->has_thread = true;
	TEMP_FAILURE_RETRY(recv(window->channel[1], &answer, 1, 0));
	return NULL;
}

struct tally_error *window_count(void *window, bool starting)
{
	if (starting)
		return start(window);
	stop(window);
	return NULL;
}

/* The accounts lack children that still run, so they only split the time that was counted. */
static void add_times(struct window *window)
{
	struct results *results = &window->result.outcome.results;
	if (is_of_machine(window))
		set_cpu_time(results, window->busy);
	double ticked = time_used(window, USAGE_CPU_TIME);
	for (enum usage_field field = USAGE_USER_TIME; ticked && field <= USAGE_SYSTEM_TIME;
	     field++)
		results->usage[field] =
			(struct result){ by_ticks(MIN(time_used(window, field) / ticked, 1) *
						  results_cpu_time(results)),
					 .applies = true };
}

static struct tally_error *compose_timeline(void *state, FILE *out)
{
	struct memstream *timeline = state;
	TRY_ALLOC(memstream_text(timeline));
	fwrite(timeline->bytes, 1, timeline->size, out);
	return NULL;
}

struct tally_error *window_save(struct window *window)
{
	struct profiler *profiler = window->profiler;
	TRY(TAKE(window->error));
	if (step_is_pending(profiler, STEP_TIMELINE) && window->timeline.stream)
		TRY(folder_compose(profiler->folder->path, FOLDER_TIMELINE, compose_timeline,
				   &window->timeline));
	if (!step_is_pending(profiler, STEP_COUNTS))
		return NULL;
	add_times(window);
	return counts_save(profiler, &window->result);
}

void window_free(struct window *window)
{
	if (!window)
		return;
	stop(window);
	release_descriptor(&window->stop[0]);
	release_descriptor(&window->channel[0]);
	release_descriptor(&window->channel[1]);
	tally_error_free(window->error);
	memstream_free(&window->timeline);
	stat_result_free(&window->result);
	machine_free(&window->machine);
	arena_free(&window->arena);
	free(window);
}
