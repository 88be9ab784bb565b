#include "count/engine/series.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "count/engine/harvest.h"
#include "count/engine/hit_cost.h"
#include "count/engine/job.h"
#include "count/engine/usage.h"
#include "host/sched.h"
#include "host/storage/claims.h"
#include "host/storage/output.h"

#define PADDING_NAME "PERFTALLY_PADDING="

enum {
	PIPE_SIZE = 64 * 1024,
};

static struct tally_error *keep(struct series *series, int fd)
{
	if (VEC_PUSH(&series->arena, &series->descriptors, fd))
		return NULL;
	close(fd);
	return error_no_memory();
}

static struct tally_error *open_file(struct series *series, const char *path, int flags, int *fd)
{
	*fd = open(path, flags | O_CLOEXEC | O_NOCTTY);
	return *fd < 0 ? error_system(errno, "cannot open %.200s", path) : keep(series, *fd);
}

static struct tally_error *open_streams(struct series *series, struct spawner_setup *launch)
{
	const struct series_setup *setup = &series->setup;
	int *streams = launch->streams, ends[2];
	TRY(open_file(series, "/dev/null", O_WRONLY, &launch->quiet_output));
	TRY(open_file(series, setup->input ?: "/dev/null", O_RDONLY, &streams[STDIN_FILENO]));
	if (lseek(streams[STDIN_FILENO], 0, SEEK_SET) < 0)
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%.200s can be read only once, and every run needs it",
				  setup->input),
			"save it to a file first");
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	TRY(keep(series, series->pipe = ends[0]));
	TRY(keep(series, ends[1]));
	fcntl(series->pipe, F_SETFL, O_NONBLOCK);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		streams[fd] = setup->output == OUTPUT_SHOW ? fd : ends[1];
	claim_input(setup->input);
	TRY(claims_check());
	if (setup->output == OUTPUT_TO_FILE) {
		TRY(output_open_for_command(setup->output_file, &streams[STDOUT_FILENO]));
		TRY(keep(series, streams[STDOUT_FILENO]));
	}
	series->output_file = setup->output == OUTPUT_TO_FILE ? streams[STDOUT_FILENO] : -1;
	return NULL;
}

static struct tally_error *make_environment(struct series *series, struct spawner_setup *launch)
{
	VEC(char *) variables = { 0 };
	for (char **variable = environ; *variable; variable++)
		if (!series->setup.pads ||
		    strncmp(*variable, PADDING_NAME, strlen(PADDING_NAME)) != 0)
			TRY_ALLOC(VEC_PUSH(&series->arena, &variables, *variable));
	if (series->setup.pads) {
		char *padding =
			arena_printf(&series->arena, PADDING_NAME "%*s", SERIES_PADDING_MAX, "");
		TRY_ALLOC(padding && VEC_PUSH(&series->arena, &variables, padding));
		launch->padding = memset(padding + strlen(PADDING_NAME), 'x', SERIES_PADDING_MAX);
	}
	TRY_ALLOC(VEC_PUSH(&series->arena, &variables, NULL));
	launch->environment = variables.items;
	return NULL;
}

static struct tally_error *start_tracker(struct series *series)
{
	const struct series_setup *setup = &series->setup;
	const struct cpus *likely = setup->cpus ?: &series->supervisor->allowed;
	for (size_t i = 0; i < setup->command_count; i++)
		if (command_chooses_cpus(setup->commands[i].argv))
			likely = NULL;
	tracker_start(&series->tracker,
		      (struct tracker_mode){ .inherit = true,
					     .on_exec = true,
					     .parent = series->supervisor,
					     .cpus = *machine_online(setup->machine),
					     .plan = setup->plan },
		      likely);
	return tracker_follow(&series->tracker, series->spawner.process.pid);
}

struct tally_error *series_start(struct series *series, const struct supervisor *supervisor,
				 const struct series_setup *setup)
{
	*series = (struct series){ .setup = *setup,
				   .experiment.plan = setup->plan,
				   .supervisor = supervisor,
				   .birth_cost.compares = true };
	struct spawner_setup launch = { .commands = setup->commands, .cpus = setup->cpus };
	TRY(open_streams(series, &launch));
	TRY(make_environment(series, &launch));
	TRY(spawner_start(&series->spawner, supervisor, &launch));

	TRY(start_tracker(series));
	if (!tracker_is_following(&series->tracker))
		return NULL;
	TRY(bank_keep_originals(setup->plan, series->spawner.process.pid, series->guards));
	series->guard_count = BANK_GUARDS;
	return NULL;
}

void series_free(struct series *series)
{
	meter_free(&series->meter);
	tracker_free(&series->tracker);
	birth_cost_free(&series->birth_cost);
	spawner_free(&series->spawner);
	group_close(series->guards, series->guard_count);
	VEC_EACH(fd, &series->descriptors)
		close(*fd);
	arena_free(&series->arena);
}

/* The spawner never executes anything, so its own events stay off and each command's start anew. */
static struct tally_error *ready_meter(struct series *series, int pass)
{
	struct meter *meter = &series->meter;
	if (meter->plan && meter->pass == pass)
		return NULL;
	meter_free(meter);
	*meter = (struct meter){ .plan = series->setup.plan,
				 .pass = pass,
				 .tracker = &series->tracker,
				 .life = PERIOD_INTERVAL };
	size_t row;
	TRY(meter_add_row(meter, (struct subject){ .cpu = -1 }, &row));
	TRY(meter_add(meter, row, (struct site){ series->spawner.process.pid, -1 },
		      (struct bank_mode){ .inherit = true, .on_exec = true }));
	meter_switch(meter, true);
	return NULL;
}

/* With @all, until the pipe is empty, or has given as much as it can hold: a daemon may go on. */
static void read_output(struct series *series, struct series_request request, bool all)
{
	char bytes[PIPE_SIZE];
	for (ssize_t got, reads = all ? 16 : 1;
	     reads-- && (got = read(series->pipe, bytes, sizeof(bytes))) > 0;) {
		size_t fresh = MIN((size_t)got, SERIES_TAIL_MAX),
		       held = MIN(series->output_length, SERIES_TAIL_MAX);
		size_t kept = MIN(held, SERIES_TAIL_MAX - fresh);
		memmove(series->tail, series->tail + held - kept, kept);
		for (size_t i = 0; i < fresh; i++)
			series->tail[kept + i] = (char)(bytes[(size_t)got - fresh + i] ?: ' ');
		series->tail[kept + fresh] = '\0';
		series->output_length += (size_t)got;
		if (request.reader)
			request.reader(request.state, bytes, (size_t)got);
	}
}

static struct tally_error *await(struct series *series, struct series_request request,
				 struct job *job, bool *left_processes)
{
	struct pollfd fds[] = { { series->spawner.process.channel, POLLIN },
				{ series->pipe, POLLIN },
				{ -1 } };
	while (!fds[0].revents) {
		uint64_t look_at = tracker_deadline(&series->tracker);
		fds[2] = tracker_wanted(&series->tracker);
		/* An interrupt can come before the command is there to pass it to. */
		bool owed = job->interrupted_by && !job->child.pid;
		struct wakeup wakeup =
			host_wait(series->supervisor, owed ? host_now() + MILLISECOND : look_at,
				  fds, COUNT_OF(fds));
		if (wakeup.interrupt.signal || owed) {
			job->child.pid = *series->spawner.command_pid;
			job_pass_on(job, wakeup.interrupt.signal
						 ? wakeup.interrupt
						 : (struct interrupt){ job->interrupted_by });
		}
		if (fds[1].revents)
			read_output(series, request, fds[0].revents);
		if (fds[2].revents || (look_at != NEVER && host_now() >= look_at))
			TRY(tracker_keep_up(&series->tracker));
	}
	return spawner_collect(&series->spawner, &job->child, left_processes);
}

struct tally_error *series_run(struct series *series, struct series_request request,
			       struct arena *arena, struct series_run *run)
{
	*run = (struct series_run){ 0 };
	TRY(ready_meter(series, request.pass));
	tracker_begin_run(&series->tracker, series->setup.commands[request.command].path);
	series->output_length = 0;
	series->tail[0] = '\0';
	if (series->output_file >= 0)
		TEMP_FAILURE_RETRY(ftruncate(series->output_file, 0));
	spawner_request(&series->spawner,
			(struct spawn_request){ request.command, request.padding,
						series->quiet && !request.reader });

	struct job job = { 0 };
	TRY(await(series, request, &job, &run->left_processes));
	series->quiet |=
		series->setup.output == OUTPUT_KEEP_TAIL && series->output_length >= PIPE_SIZE;
	run->wait_status = job.child.wait_status;
	run->exec_error = job.child.exec_error;
	run->interrupted_by = job.interrupted_by;
	if (job.interrupted_by) {
		meter_free(&series->meter);
		spawner_free(&series->spawner);
		job.child = (struct child){ .supervisor = series->supervisor };
		job_end(&job);
		return NULL;
	}

	meter_read(&series->meter);
	TRY(meter_follow_tracker(&series->meter));
	TRY(harvest(&series->meter, PERIOD_INTERVAL, arena, &run->results));
	usage_fill(&run->results, &series->experiment, &job.child, &series->tracker,
		   run->left_processes ? END_LEFT_PROCESSES : END_OF_ALL);
	run->many_processes = !tracker_saw_no_process(&series->tracker);
	struct birth_cost *cost = &series->birth_cost;
	TRY(birth_cost_take_off(cost, &series->meter, PERIOD_INTERVAL, NULL, &run->results));
	hit_cost_take_off(&series->meter, PERIOD_INTERVAL, &run->results);
	birth_cost_await_quiet(cost);
	run->work = harvest_work(&series->meter, PERIOD_INTERVAL, &run->results) -
		    birth_cost_in_work(cost, &series->meter, PERIOD_INTERVAL);
	run->by_kind = kinds_harvest(&series->meter, PERIOD_INTERVAL);
	/* What a daemon goes on to do must not be counted in the next run. */
	if (!run->left_processes)
		return meter_mark(&series->meter);
	meter_free(&series->meter);
	return start_tracker(series);
}
