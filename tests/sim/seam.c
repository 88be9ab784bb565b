/*
 * What takes the place of src/host; meson.build has the linker wrap each name. A call that is not
 * here goes to the real kernel, which knows none of our descriptors or pids, and so fails.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "host/files.h"
#include "host/machine/tsc.h"
#include "host/perf/ring.h"
#include "host/tasks.h"
#include "kernel.h"

enum {
	FIRST_DESCRIPTOR = 1 << 30,
	CALL_TIME = 500, /* nanoseconds */
	CLOCK_TIME = 20,
};

REPLACES(host_open);
REPLACES(host_tracefs);
REPLACES(host_perf_open);
REPLACES(host_perf_read);
REPLACES(host_perf_switch);
REPLACES(host_perf_close);
REPLACES(host_perf_has_one_context);
REPLACES(host_bell_add);
REPLACES(ring_map);
REPLACES(ring_share);
REPLACES(ring_event_has_ended);
REPLACES(host_now);
REPLACES(host_cpu_time);
REPLACES(host_sleep);
REPLACES(host_wait);
REPLACES(host_die_of);
REPLACES(host_tsc_frequency);
REPLACES(host_current_cpu);
REPLACES(host_allowed_cpus);
REPLACES(host_confine);
REPLACES(host_move_to);
REPLACES(child_find_program);
REPLACES(child_create);
REPLACES(child_create_spinner);
REPLACES(child_release);
REPLACES(child_collect);
REPLACES(child_signal);
REPLACES(child_free);
__typeof__(host_die_of) __real_host_die_of;

static int failure(int number)
{
	errno = number;
	return -1;
}

int sim_begin(enum call call)
{
	sim_ensure_started();
	/* The simulator lists files itself, before there is a caller to spend time. */
	if (!sim.tasks.count)
		return 0;
	clock_run(sim.now + CALL_TIME, false);
	uint64_t nth = ++sim.calls[call];
	return nth >= sim.faults[call].first &&
			       nth - sim.faults[call].first < sim.faults[call].count
		       ? sim.faults[call].number
		       : 0;
}

int __wrap_host_open(int folder, const char *path, int flags)
{
	int number = sim_begin(CALL_FILE);
	return number ? failure(number) : tree_open(folder, path, flags);
}

int __wrap_host_tracefs(void)
{
	return host_open(AT_FDCWD, "/sys/kernel/tracing", O_PATH | O_DIRECTORY);
}

static struct sim_event *event_of(int fd)
{
	size_t index = (size_t)fd - FIRST_DESCRIPTOR;
	return index < sim.descriptors.count ? sim.descriptors.items[index] : NULL;
}

static int descriptor_for(struct sim_event *event)
{
	size_t index = 0;
	while (index < sim.descriptors.count && sim.descriptors.items[index])
		index++;
	if (index == sim.descriptors.count)
		SIM_PUSH(&sim.descriptors, NULL);
	sim.descriptors.items[index] = event;
	return FIRST_DESCRIPTOR + (int)index;
}

/* Levels above 2 are Debian's. */
static bool is_permitted(const struct perf_event_attr *attr, struct site site)
{
	int most = site.pid == -1 ? 0 : attr->exclude_kernel ? 2 : 1;
	return !sim.unprivileged || sim.paranoid <= most;
}

int __wrap_host_perf_open(const struct perf_event_attr *attr, struct site site, int leader)
{
	int number = sim_begin(CALL_OPEN);
	if (number)
		return failure(number);
	if (site.cgroup)
		sim_fail("cgroups are not simulated");
	if (!is_permitted(attr, site))
		return failure(EACCES);
	if (leader != -1 && !event_of(leader))
		return failure(EBADF);
	struct task *task = site.pid == -1 ? NULL : site.pid ? task_find(site.pid) : SIM_SELF;
	if (site.pid != -1 && !task)
		return failure(ESRCH);
	struct sim_event *event;
	number = event_open(attr, task, site.cpu, event_of(leader), &event);
	return number ? failure(number) : descriptor_for(event);
}

ssize_t __wrap_host_perf_read(int fd, void *buffer, size_t size)
{
	int number = sim_begin(CALL_READ);
	if (number || !event_of(fd))
		return failure(number ?: EBADF);
	ssize_t got = event_read(event_of(fd), buffer, size);
	return got < 0 ? failure((int)-got) : got;
}

int __wrap_host_perf_switch(int leader, bool on)
{
	int number = sim_begin(CALL_SWITCH);
	if (number || !event_of(leader))
		return failure(number ?: EBADF);
	event_switch(event_of(leader), on);
	return 0;
}

void __wrap_host_perf_close(int fd)
{
	if (fd < 0)
		return;
	if (!event_of(fd))
		sim_fail("descriptor %d was closed, but is no open event", fd);
	event_close(TAKE(sim.descriptors.items[fd - FIRST_DESCRIPTOR]));
}

bool __wrap_host_perf_has_one_context(void)
{
	return true;
}

/* Rings stay empty: no simulated program executes another, and its threads' births are free. */
bool __wrap_ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page_size = (size_t)getpagesize();
	void *memory = mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!event_of(fd) || memory == MAP_FAILED)
		sim_fail("cannot map a ring for descriptor %d", fd);
	*ring = (struct ring){ memory, pages * page_size };
	return true;
}

bool __wrap_ring_share(int fd, int owner)
{
	return event_of(fd) && event_of(owner);
}

bool __wrap_host_bell_add(int bell, int fd)
{
	(void)bell;
	return event_of(fd);
}

bool __wrap_ring_event_has_ended(int fd)
{
	return event_of(fd)->task->process->ended;
}

uint64_t __wrap_host_now(void)
{
	sim_ensure_started();
	clock_run(sim.now + CLOCK_TIME, false);
	return sim.now;
}

/* The host's own would make the length of a rotation's slices depend on its load. */
uint64_t __wrap_host_cpu_time(void)
{
	return 0;
}

void __wrap_host_sleep(uint64_t deadline)
{
	sim_ensure_started();
	clock_sleep(deadline, false);
}

/* The command reads no input, so of @others only the spawner ever answers. */
struct wakeup __wrap_host_wait(const struct supervisor *supervisor, uint64_t deadline,
			       struct pollfd *others, size_t count)
{
	(void)supervisor;
	clock_sleep(deadline, true);
	for (size_t i = 0; i < count; i++)
		others[i].revents = spawner_has_answer(others[i].fd) ? POLLIN : 0;
	struct wakeup wakeup = sim.pending;
	sim.pending = (struct wakeup){ 0 };
	return wakeup;
}

void __wrap_host_die_of(int signal)
{
	sim_finish();
	__real_host_die_of(signal);
}

double __wrap_host_tsc_frequency(void)
{
	return 1e9; /* that of its reference cycles */
}

int __wrap_host_current_cpu(void)
{
	sim_ensure_started();
	return SIM_SELF->cpu;
}

bool __wrap_host_allowed_cpus(struct cpus *set)
{
	sim_ensure_started();
	*set = sim.affinity;
	return true;
}

bool __wrap_host_confine(const struct cpus *set)
{
	int number = sim_begin(CALL_MOVE);
	struct cpus usable = *set;
	cpus_intersect(&usable, &sim.permitted);
	if (number || !cpus_count(&usable)) {
		errno = number ?: EINVAL;
		return false;
	}
	sim.affinity = usable;
	if (!cpus_has(&usable, SIM_SELF->cpu))
		task_move(SIM_SELF, cpus_next(&usable, 0));
	tasks_place();
	return true;
}

bool __wrap_host_move_to(int cpu)
{
	struct cpus only = { 0 };
	cpus_add(&only, cpu);
	return host_confine(&only);
}

struct tally_error *__wrap_child_find_program(struct arena *arena, const char *name,
					      const char **path)
{
	(void)arena;
	/* No such file is there, so it is not taken for a privileged program. */
	*path = "/nonexistent/work";
	if (text_equal(name, "work"))
		return NULL;
	return error_advise(error_system(ENOENT, "cannot run '%s'", name),
			    "the simulator's only command is 'work'");
}

static struct tally_error *adopt(struct child *child, const struct supervisor *supervisor,
				 char *const *argv)
{
	int number = sim_begin(CALL_CHILD);
	if (number)
		return error_system(number, "cannot start a process");
	struct task *task = task_from_command(argv);
	task->is_child = true;
	*child = (struct child){ .supervisor = supervisor, .pid = task->pid };
	sim.children++;
	return NULL;
}

static struct task *task_of(const struct child *child)
{
	VEC_EACH(task, &sim.tasks)
		if ((*task)->pid == child->pid)
			return *task;
	sim_fail("process %d is no child", child->pid);
}

struct tally_error *__wrap_child_create(struct child *child, const struct supervisor *supervisor,
					struct launch launch)
{
	TRY(adopt(child, supervisor, launch.argv));
	child->launch = launch;
	return NULL;
}

struct tally_error *__wrap_child_create_spinner(struct child *child,
						const struct supervisor *supervisor)
{
	TRY(adopt(child, supervisor, (char *[]){ NULL, NULL }));
	struct task *task = task_of(child);
	SIM_PUSH(&task->phases, (struct phase){ NEVER, .cpu = SIM_SELF->cpu, .ipc = 1, .rate = 1 });
	task_start(task);
	return NULL;
}

void __wrap_child_release(struct child *child)
{
	child->started = sim.now;
	VEC_EACH(entry, &sim.agenda)
		if (!sim.runs && entry->after_exec != NEVER)
			entry->at = sim.now + entry->after_exec;
	sim.runs++;
	if (!task_of(child)->ended)
		task_start(task_of(child));
}

bool __wrap_child_collect(struct child *child)
{
	const struct task *task = child->pid ? task_of(child) : NULL;
	if (task && task->ended) {
		child->pid = 0;
		child->ended = task->ended_at;
		child->wait_status = task->wait_status;
		child->usage = task->usage;
	}
	return !child->pid;
}

void __wrap_child_signal(const struct child *child, int signal)
{
	if (child->pid)
		task_kill(task_of(child), signal);
}

void __wrap_child_free(struct child *child)
{
	if (!child->supervisor)
		return;
	child_signal(child, SIGKILL);
	child->supervisor = NULL;
	sim.children--;
}
