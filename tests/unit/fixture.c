#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "events/arm.h"
#include "host/files.h"
#include "unit.h"

static char root[PATH_MAX / 2];
static struct machine machine;
static struct event_list events;

int host_open(int folder, const char *path, int flags)
{
	char moved[2 * PATH_MAX];
	snprintf(moved, sizeof(moved), "%s%s", *path == '/' ? root : "", path);
	return openat(folder, moved, flags | O_CLOEXEC);
}

void fixture_put(const char *text, const char *path_format, ...)
{
	char path[PATH_MAX];
	size_t start = (size_t)snprintf(path, sizeof(path), "%s", root);
	va_list arguments;
	va_start(arguments, path_format);
	vsnprintf(path + start, sizeof(path) - start, path_format, arguments);
	va_end(arguments);
	for (char *slash = path + start; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	FILE *file = fopen(path, "we");
	REQUIRE(file, "cannot create %s", path);
	fprintf(file, "%s\n", text);
	fclose(file);
}

void fixture_link(const char *target, const char *path)
{
	char moved[PATH_MAX];
	snprintf(moved, sizeof(moved), "%s%s", root, path);
	REQUIRE(symlink(target, moved) == 0, "cannot create %s", moved);
}

/* @files has a path and its text in turn. */
static void put_pmu(const char *name, int type, const char *const *files)
{
	char number[16];
	snprintf(number, sizeof(number), "%d", type);
	fixture_put(number, PMU_FOLDER "/%s/type", name);
	for (; *files; files += 2)
		fixture_put(files[1], PMU_FOLDER "/%s/%s", name, files[0]);
}

#define PMU(name, type, ...) put_pmu(name, type, (const char *const[]){ __VA_ARGS__, NULL })
#define FORMAT(name, bits) ("format/" name), bits
#define EVENT(name, text) ("events/" name), text

static void put_server(void)
{
	PMU("cpu", PERF_TYPE_RAW, FORMAT("event", "config:0-7,32-35"),
	    FORMAT("umask", "config:8-15"), FORMAT("edge", "config:18"),
	    FORMAT("cmask", "config:24-31"), FORMAT("ldlat", "config1:0-15"),
	    FORMAT("wide", "config2:0-63"), FORMAT("future", "config9:0"),
	    EVENT("cpu-cycles", "event=0x76"), EVENT("mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
	    EVENT("broken", "nonsense=1"));
	static const char *const controllers[] = { "uncore_imc_0", "uncore_imc_1",
						   "uncore_imc_10" };
	for (size_t i = 0; i < COUNT_OF(controllers); i++)
		PMU(controllers[i], TYPE_DEVICE + (int)i, "cpumask", "0,2",
		    FORMAT("event", "config:0-7"), EVENT("cas_count_read", "event=4"),
		    EVENT("cas_count_read.scale", "6.103515625e-5"),
		    EVENT("cas_count_read.unit", "MiB"), EVENT("clockticks", "event=0"));
	PMU("uncore_imc_free_running_0", TYPE_DEVICE + 3, "cpumask", "0",
	    FORMAT("event", "config:0-7"));
	PMU("mesh", TYPE_DEVICE + 4, "cpumask", "0", FORMAT("event", "config:0-7"),
	    FORMAT("node", "config1:0-7"), FORMAT("port", "config1:8-15"),
	    EVENT("flits", "event=1,node=?,port=?"), EVENT("clockticks", "event=0"),
	    EVENT("occupancy", "event=2"), EVENT("occupancy.snapshot", "1"));
}

static void put_arm(const char *name, int type, const char *cpus, const char *lacking)
{
	PMU(name, type, "cpus", cpus, FORMAT("event", "config:0-15"));
	for (size_t i = 0; i < arm_event_count; i++) {
		char terms[32];
		snprintf(terms, sizeof(terms), "event=0x%04x", (unsigned)arm_events[i].code);
		if ((arm_events[i].code & ~0x4000) < 0x40 &&
		    !text_equal(arm_events[i].name, lacking))
			fixture_put(terms, PMU_FOLDER "/%s/events/%s", name, arm_events[i].name);
	}
}

struct machine *fixture_use_empty(void)
{
	fixture_teardown(NULL);
	snprintf(root, sizeof(root), "%s/perftally-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	REQUIRE(mkdtemp(root), "cannot create %s", root);
	fixture_put("0-3", CPU_FOLDER "/online");
	fixture_put("1", PMU_FOLDER "/software/type");
	return &machine;
}

void fixture_use(enum fixture_machine kind)
{
	fixture_use_empty();
	fixture_put("301", "/sys/kernel/tracing/events/sched/sched_switch/id");
	fixture_put("302", "/sys/kernel/tracing/events/sched/sched_wakeup/id");
	fixture_put("0", "/sys/kernel/tracing/events/sched/enable");
	fixture_put("303", "/sys/kernel/tracing/events/irq/softirq_entry/id");
	if (kind == SERVER) {
		put_server();
	} else if (kind == INTEL_HYBRID) {
		PMU("cpu_core", PERF_TYPE_RAW, "cpus", "0-1", FORMAT("event", "config:0-7"),
		    EVENT("slots", "event=4"));
		PMU("cpu_atom", TYPE_ATOM, "cpus", "2-7", FORMAT("event", "config:0-7"));
	} else if (kind == ARM) {
		put_arm("armv8_pmuv3_0", TYPE_ARM, "0-3", "bus_cycles");
	} else if (kind == ARM_HYBRID) {
		put_arm("armv8_cortex_a53", TYPE_ARM, "0-1", "l1d_cache");
		put_arm("armv8_cortex_a72", TYPE_ARM_BIG, "2-3", NULL);
		PMU("armv8_cortex_x1", TYPE_DEVICE, "cpus", "");
	}
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	(void)file, (void)kind, (void)place;
	return remove(path);
}

int fixture_teardown(void **state)
{
	(void)state;
	event_list_free(&events);
	machine_free(&machine);
	machine = (struct machine){ 0 };
	int result = *root ? nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : 0;
	*root = '\0';
	return result;
}

struct tally_error *fixture_try(const char *text, struct event_list **list)
{
	event_list_free(&events);
	*list = &events;
	return event_list_parse(&events, &machine, text);
}

struct event_list *fixture_parse(const char *text)
{
	struct event_list *list;
	assert_succeeds(fixture_try(text, &list));
	return list;
}
