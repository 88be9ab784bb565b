/* What takes the place of the spawner: a task that never runs, and whose events commands inherit.
 */
#include "host/process/spawner.h"

#include "kernel.h"

enum {
	CHANNEL = (1 << 30) - 1, /* no real descriptor, and no event's */
};

REPLACES(spawner_start);
REPLACES(spawner_request);
REPLACES(spawner_collect);
REPLACES(spawner_free);

static struct {
	const struct spawn *commands;
	struct task *parent, *command;
	uint64_t started;
	pid_t command_pid;
} state;

bool spawner_has_answer(int fd)
{
	return fd == CHANNEL && state.command && state.command->ended;
}

struct tally_error *__wrap_spawner_start(struct spawner *spawner,
					 const struct supervisor *supervisor,
					 const struct spawner_setup *setup)
{
	int number = sim_begin(CALL_CHILD);
	if (number)
		return error_system(number, "cannot start a process");
	state.commands = setup->commands;
	state.parent = task_new(NULL);
	*spawner = (struct spawner){
		{ .supervisor = supervisor, .pid = state.parent->pid, .channel = CHANNEL },
		&state.command_pid,
	};
	return NULL;
}

void __wrap_spawner_request(const struct spawner *spawner, struct spawn_request request)
{
	state.command = task_from_command(state.commands[request.command].argv);
	state.command->is_child = true;
	state.started = sim.now;
	*spawner->command_pid = state.command->pid;
	sim.runs++;
	events_on_fork(state.parent, state.command);
	task_start(state.command);
}

struct tally_error *__wrap_spawner_collect(const struct spawner *spawner, struct child *ended,
					   bool *left_processes)
{
	const struct task *task = TAKE(state.command);
	*ended = (struct child){ .started = state.started,
				 .ended = task->ended_at,
				 .wait_status = task->wait_status,
				 .usage = task->usage };
	*left_processes = false;
	*spawner->command_pid = 0;
	return NULL;
}

void __wrap_spawner_free(struct spawner *spawner)
{
	if (TAKE(spawner->command_pid))
		task_kill(state.parent, SIGKILL);
}
