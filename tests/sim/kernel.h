/* What the parts of the simulator share. None of it comes from src/count/plan, which it is to
 * judge. */
#pragma once

#include <stdio.h>

#include "base/cpus.h"
#include "base/text.h"
#include "host/perf/perf.h"
#include "host/process/child.h"
#include "host/sched.h"

#define SIM_PMUS "/sys/bus/event_source/devices"
#define SIM_CPUS "/sys/devices/system/cpu"

enum {
	SIM_FAILURE = 70, /* the exit status when the simulator itself gives up */
	SIM_SEATS = 64,	  /* more events than any PMU can hold */
};

/* What an event counts, where that is the same on every machine. */
enum signal {
	SIGNAL_CYCLES,
	SIGNAL_INSTRUCTIONS,
	SIGNAL_BRANCHES,
	SIGNAL_BRANCH_MISSES,
	SIGNAL_REF_CYCLES,
	SIGNAL_SLOTS,
	SIGNAL_METRIC,
	SIGNAL_OTHER,
};

enum pmu_kind {
	KIND_SOFTWARE,
	KIND_CORE,
	KIND_UNCORE,
	KIND_ENERGY,
	KIND_MSR,
};

struct sim_pmu {
	const char *name;
	uint32_t type;
	enum pmu_kind kind;
	const struct chip *chip; /* of a core */
	unsigned general;
	struct cpus cpus; /* a core's, or a device's cpumask */
};

/* An event as its driver sees it. */
struct encoding {
	uint64_t code, extra_value;
	uint64_t counters; /* those that can count it: general from bit 0, fixed from bit 32 */
	int extra;	   /* the register beside the counter that it needs, or 0 */
	bool pair;
	enum signal signal;
};

enum event_state {
	STATE_EXITED,
	STATE_ERROR,
	STATE_OFF,
	STATE_WAITING,
	STATE_ACTIVE,
};

struct sim_event {
	struct perf_event_attr attr;
	struct encoding encoding;
	struct sim_pmu *pmu;
	struct sim_pmu *home; /* the PMU that it is scheduled with */
	struct task *task;    /* or NULL for a whole CPU */
	int cpu;	      /* or -1 */
	struct sim_event *leader, *next_member;
	struct sim_event *original; /* of an inherited copy */
	enum event_state state;
	bool competes; /* a leader that has, or once had, hardware in its group */
	uint64_t seat; /* the counters that it is on */
	uint64_t id, enabled, running;
	uint64_t gap;		 /* time that is yet to pass it by */
	unsigned __int128 parts; /* the count, in PARTS */
};

/* Rates are for a millisecond, time is in nanoseconds, and modes have percentages. */
#define PARTS (MILLISECOND * 100)

/* Where the cycles go, in percent. */
struct workload {
	const char *name;				   /* NULL if the phase does not say */
	double front_end, speculation, back_end, retiring; /* of the slots */
	double fetch_latency, memory, microcode; /* of the first, third and fourth of those */
	double icache, itlb, level_1, walks, dram, divider, port_1; /* of the cycles */
	double dram_busy, dram_crowded; /* the same, with one read under way, and with four */
};

struct phase {
	uint64_t length;
	bool asleep;
	int cpu; /* or -1 to stay */
	double ipc, rate;
	uint64_t kernel, faults;
	struct {
		uint64_t code, rate;
	} special[12];
	struct workload work;
};

struct task {
	pid_t pid;
	struct task *process; /* its first thread */
	VEC(struct phase) phases;
	size_t phase;
	uint64_t left; /* of that phase */
	int cpu;       /* where it runs, or last ran */
	bool is_child, started, ended, on_cpu, moved;
	int wait_status;
	uint64_t ended_at;
	struct usage usage; /* of all threads, in the first */
};

enum call {
	CALL_OPEN,
	CALL_READ,
	CALL_SWITCH,
	CALL_MOVE,
	CALL_FILE,
	CALL_CHILD,
	CALL_KINDS,
};

struct override {
	const char *path;
	const char *text; /* NULL hides the path and all below it */
};

struct deferred {
	uint64_t at, after_exec; /* NEVER, unless they are known */
	const char *statement;	 /* or NULL to release @holder */
	struct sim_event *holder;
};

struct simulation {
	struct arena arena;
	bool running;

	int root;
	char *scratch; /* the root, if it is ours to remove */
	VEC(struct override) overrides;

	VEC(struct sim_pmu *) pmus; /* software first */
	struct cpus present, online, permitted, affinity;
	int *package_of;
	bool unprivileged;
	int paranoid;
	struct {
		uint64_t every, switches;
		bool on, off;
	} straggle;

	VEC(struct sim_event *) events; /* groups have their turns in this order */
	VEC(struct sim_event *) descriptors;
	uint64_t last_id;

	uint64_t now;
	VEC(struct task *) tasks; /* the caller first */
	VEC(struct deferred) agenda;
	size_t runs, children;
	struct wakeup pending;

	uint64_t calls[CALL_KINDS];
	struct {
		uint64_t first, count;
		int number;
	} faults[CALL_KINDS];
	const char *log;
};

extern struct simulation sim;

#define SIM_SELF (sim.tasks.items[0])
#define SIM_NEW(pointer, count) sim_need(ARENA_NEW(&sim.arena, pointer, count) != NULL)
#define SIM_PUSH(vec, ...) sim_need(VEC_PUSH(&sim.arena, vec, __VA_ARGS__))
#define MEMBER_EACH(member, leader)                                                                \
	for (struct sim_event * (member) = (leader); (member); (member) = (member)->next_member)

/* sim.c */
_Noreturn PRINTF_LIKE(1, 2) void sim_fail(const char *format, ...);
void sim_need(bool allocated);
PRINTF_LIKE(1, 2) char *sim_printf(const char *format, ...);
void sim_ensure_started(void);
void sim_finish(void);

/* settings.c: words such as "cpu=1". Taking one removes it, so that misspelt ones remain. */
string_vec settings_split(const char *text, const char *separators);
const char *settings_take(string_vec *settings, const char *key); /* "" without a value; or NULL */
uint64_t settings_number(string_vec *settings, const char *key, uint64_t otherwise);
double settings_real(string_vec *settings, const char *key, double otherwise);
uint64_t settings_time(string_vec *settings, const char *key, uint64_t otherwise);
struct cpus settings_cpus(string_vec *settings, const char *key, const struct cpus *otherwise);
void settings_finish(const string_vec *settings);

/* scenario.c */
extern const char *const call_names[CALL_KINDS];

/* Gives the errno that the scenario has for this call, or 0. */
int sim_begin(enum call call);
void scenario_run(const char *statement);
void scenario_start_watchdog(void);

/* machines.c. False if there is no such model. */
bool machine_print(const char *model, FILE *out);

/* tree.c */
void tree_unpack(const char *machine, const char *folder);
void tree_mount(const char *machine);
void tree_unmount(void);
int tree_open(int folder, const char *path, int flags);
const char *tree_read(const char *path); /* or NULL */
void tree_override(const char *path, const char *text);

/* hardware.c */
void hardware_discover(void);
void hardware_take_offline(int cpu);
bool hardware_is_hybrid(void);

/* chips.c */
void chip_identify(struct sim_pmu *pmu);
bool chip_is_arm(const struct sim_pmu *pmu);
bool chip_is_amd(const struct sim_pmu *pmu);
int chip_encode(const struct sim_pmu *pmu, const struct perf_event_attr *attr,
		struct encoding *encoding); /* gives an errno */

/* seating.c. Finds @seats for @events, of which the first @seated are on counters already. */
bool seating_find(const struct sim_pmu *pmu, struct sim_event *const *events, size_t count,
		  size_t seated, uint64_t *seats);

/* open.c. Gives an errno. */
int event_open(const struct perf_event_attr *attr, struct task *task, int cpu,
	       struct sim_event *leader, struct sim_event **event);

/* events.c */
struct sim_event *event_add(const struct sim_event *model, struct sim_event *leader);
void event_switch(struct sim_event *event, bool on);
ssize_t event_read(const struct sim_event *event, uint64_t *words, size_t size); /* or -errno */
void event_close(struct sim_event *event);
void event_leave_group(struct sim_event *event);
void events_on_exec(struct task *task);
void events_on_fork(const struct task *parent, struct task *child);
void events_on_exit(const struct task *task);

/* schedule.c */
int event_cpu(const struct sim_event *event); /* where its context is now, or -1 */
void schedule_stop_group(struct sim_event *leader);
void schedule_admit(const struct sim_event *event);
void schedule_task_in(const struct task *task);
void schedule_task_out(const struct task *task);
void schedule_rotate(void);

/* tasks.c */
struct phase phase_parse(string_vec *settings);
struct task *task_new(struct task *process);
struct task *task_find(pid_t pid);
struct task *task_from_command(char *const *argv);
void task_start(struct task *process);
void task_kill(struct task *process, int signal);
const struct phase *task_phase(const struct task *task); /* NULL unless it has work to do */
void task_move(struct task *task, int cpu);		 /* takes effect at tasks_place() */
void tasks_place(void);
uint64_t tasks_next_change(void);
void tasks_advance(uint64_t time);

/* workloads.c. The rate is for 100 cycles, or negative if the work says nothing of the event. */
struct workload workload_parse(string_vec *settings);
double workload_rate(const struct workload *work, const struct sim_event *event);

/* counting.c */
void counting_advance(uint64_t time);
void counting_note(const struct task *task, uint64_t software_event);

/* clock.c. With @wakeable, it stops early for a signal. */
void clock_run(uint64_t until, bool wakeable);
void clock_sleep(uint64_t until, bool wakeable);

/* The compiler holds each replacement to the type of the original. */
#define REPLACES(name) __typeof__(name) __wrap_##name

/* spawner.c */
bool spawner_has_answer(int fd);
