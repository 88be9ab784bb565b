/* Scripted threads, and which of them has each CPU. */
#include <sys/param.h>
#include <sys/wait.h>

#include "kernel.h"

enum {
	FIRST_PID = 5000000, /* above any that Linux gives, so no real process is ever meant */
};

struct phase phase_parse(string_vec *settings)
{
	uint64_t sleep = settings_time(settings, "sleep", 0);
	struct workload work = workload_parse(settings);
	struct phase phase = {
		.work = work,
		.length = settings_time(settings, "time", sleep),
		.asleep = sleep != 0,
		.cpu = (int)settings_number(settings, "cpu", UINT64_MAX),
		.ipc = settings_real(settings, "ipc", 1),
		.rate = settings_real(settings, "rate", !work.name),
		.kernel = settings_number(settings, "kernel", 0),
		.faults = settings_number(settings, "faults", 0),
	};
	phase.length += phase.length * sim.runs * settings_number(settings, "grow", 0) / 100;
	if (phase.kernel > 100 || (phase.cpu != -1 && !cpus_has(&sim.present, phase.cpu)))
		sim_fail("a phase has a kernel share above 100, or a CPU that is not there");
	for (size_t i = 0; i < COUNT_OF(phase.special) && settings->count; i++) {
		const char *word = settings->items[0],
			   *key = sim_printf("%.*s", (int)strcspn(word, "="), word);
		if (*key != 'r' || !text_to_u64(key + 1, 16, &phase.special[i].code))
			break;
		phase.special[i].rate = settings_number(settings, key, 0);
	}
	return phase;
}

struct task *task_new(struct task *process)
{
	struct task *task;
	SIM_NEW(task, 1);
	task->pid = FIRST_PID + (pid_t)sim.tasks.count;
	task->process = process ?: task;
	task->cpu = cpus_next(&sim.affinity, 0);
	SIM_PUSH(&sim.tasks, task);
	return task;
}

struct task *task_find(pid_t pid)
{
	VEC_EACH(task, &sim.tasks)
		if ((*task)->pid == pid && !(*task)->ended)
			return *task;
	return NULL;
}

struct task *task_from_command(char *const *argv)
{
	struct task *process = task_new(NULL), *thread = process;
	while (*++argv) {
		if (text_equal(*argv, "+")) {
			thread = task_new(process);
			continue;
		}
		string_vec settings = settings_split(*argv, ",");
		process->wait_status |= W_EXITCODE((int)settings_number(&settings, "exit", 0), 0);
		struct phase phase = phase_parse(&settings);
		settings_finish(&settings);
		if (phase.length)
			SIM_PUSH(&thread->phases, phase);
	}
	return process;
}

static const struct phase *present_phase(const struct task *task)
{
	return task->started && !task->ended && task->phase < task->phases.count
		       ? &task->phases.items[task->phase]
		       : NULL;
}

const struct phase *task_phase(const struct task *task)
{
	const struct phase *phase = present_phase(task);
	return phase && !phase->asleep ? phase : NULL;
}

static void leave_cpu(struct task *task)
{
	if (!task->on_cpu)
		return;
	if (present_phase(task)) {
		counting_note(task, PERF_COUNT_SW_CONTEXT_SWITCHES);
		task->process->usage.switches++;
	}
	schedule_task_out(task);
	task->on_cpu = false;
}

void task_move(struct task *task, int cpu)
{
	if (!cpus_has(&sim.online, cpu))
		cpu = cpus_next(&sim.permitted, 0);
	if (cpu == task->cpu)
		return;
	leave_cpu(task);
	task->moved |= task->phase > 0;
	task->cpu = cpu;
}

/* The caller comes first, and then the youngest, so that endless work starves nobody. */
static bool deserves_cpu(const struct task *task)
{
	if (!task_phase(task))
		return false;
	VEC_EACH(other, &sim.tasks)
		if (*other != task && task != SIM_SELF && (*other)->cpu == task->cpu &&
		    task_phase(*other) && (*other == SIM_SELF || (*other)->pid > task->pid))
			return false;
	return true;
}

void tasks_place(void)
{
	VEC_EACH(task, &sim.tasks)
		if (!deserves_cpu(*task))
			leave_cpu(*task);
	VEC_EACH(each, &sim.tasks) {
		struct task *task = *each;
		if (task->on_cpu || !deserves_cpu(task))
			continue;
		task->on_cpu = true;
		schedule_task_in(task);
		if (task->moved)
			counting_note(task, PERF_COUNT_SW_CPU_MIGRATIONS);
		task->moved = false;
	}
}

static void end(struct task *task)
{
	task->ended = true;
	task->ended_at = sim.now;
	leave_cpu(task);
	events_on_exit(task);
	sim.pending.child_ended |= task->is_child;
}

/* The first thread waits for the others. */
static void end_if_done(struct task *process)
{
	VEC_EACH(task, &sim.tasks)
		if ((*task)->process == process && present_phase(*task))
			return;
	if (!process->ended)
		end(process);
}

static void begin_phase(struct task *task)
{
	const struct phase *phase = present_phase(task);
	if (phase) {
		task->left = phase->length;
		if (phase->cpu >= 0)
			task_move(task, phase->cpu);
	} else if (task != task->process) {
		end(task);
	}
}

void task_start(struct task *process)
{
	events_on_exec(process);
	VEC_EACH(task, &sim.tasks) {
		if ((*task)->process != process)
			continue;
		if (*task != process)
			events_on_fork(process, *task);
		(*task)->started = true;
		begin_phase(*task);
	}
	end_if_done(process);
	tasks_place();
}

void task_kill(struct task *process, int signal)
{
	if (process->ended)
		return;
	process->wait_status = signal;
	VEC_EACH(task, &sim.tasks)
		if ((*task)->process == process && !(*task)->ended)
			end(*task);
	tasks_place();
}

static bool progresses(const struct task *task)
{
	const struct phase *phase = present_phase(task);
	return phase && task->left != NEVER && (task->on_cpu || phase->asleep);
}

uint64_t tasks_next_change(void)
{
	uint64_t next = NEVER;
	VEC_EACH(task, &sim.tasks)
		if (progresses(*task))
			next = MIN(next, sim.now + (*task)->left);
	return next;
}

static void account_for(struct task *task, const struct phase *phase)
{
	struct usage *usage = &task->process->usage;
	uint64_t in_kernel = phase->length * phase->kernel / 100;
	usage->system_time += in_kernel;
	usage->user_time += phase->length - in_kernel;
	usage->minor_faults += phase->length * phase->faults / MILLISECOND;
}

void tasks_advance(uint64_t time)
{
	bool changed = false;
	VEC_EACH(each, &sim.tasks) {
		struct task *task = *each;
		if (!progresses(task) || (task->left -= time))
			continue;
		if (task_phase(task))
			account_for(task, task_phase(task));
		task->phase++;
		begin_phase(task);
		end_if_done(task->process);
		changed = true;
	}
	if (changed)
		tasks_place();
}
