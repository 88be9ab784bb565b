#include "host/machine/checkup.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/personality.h>

#include "host/files.h"
#include "host/identity.h"
#include "host/machine/cpu.h"
#include "host/machine/tenants.h"

#define TUNE "sudo perftally tune set "

enum {
	DEBIAN_PARANOID = 3,
	UBUNTU_PARANOID = 4,
	ENOUGH_DESCRIPTORS = 4096, /* for a thousand events, or a few on each of many CPUs */
	DEFAULT_BUFFER_KIB = 516,
	ENOUGH_SAMPLE_RATE = 4000, /* what profilers ask for by default */
};

struct tally_error *checkup_add(struct checkup *checkup, const char *check, enum verdict verdict,
				const char *text, const char *fix)
{
	TRY_ALLOC(text && VEC_PUSH(checkup->arena, &checkup->findings,
				   (struct finding){ check, verdict, text, fix }));
	return NULL;
}

/* For use in a check, which has a `checkup` and a `check`. */
#define FIND(verdict, fix, ...)                                                                    \
	checkup_add(checkup, check, verdict, arena_printf(checkup->arena, __VA_ARGS__), fix)

static int64_t number_or(struct checkup *checkup, int64_t otherwise, const char *path)
{
	host_read_number(&checkup->machine->misread, &otherwise, "%s", path);
	return otherwise;
}

static struct tally_error *check_permissions(struct checkup *checkup)
{
	const char *check = "permissions";
	const struct access *access = checkup->access;
	int paranoid = (int)number_or(checkup, 0, SYSCTL_FOLDER "/perf_event_paranoid");
	if (access->level == ACCESS_KERNEL && checkup->whole_cpus)
		return paranoid < DEBIAN_PARANOID
			       ? FIND(VERDICT_OK, NULL, "you may count everything")
			       : FIND(VERDICT_OK, NULL,
				      "you may count everything; perf_event_paranoid is %d",
				      paranoid);
	if (access->level == ACCESS_KERNEL)
		return FIND(VERDICT_OK, NULL,
			    "you may count your own processes, but not whole CPUs");

	struct reason reason;
	TRY(access_explain_level(access, checkup->arena, &reason));
	if (access->level == ACCESS_USER)
		return FIND(VERDICT_LIMIT, reason.remedy, "%s", reason.cause);
	/* Mainline kernels take these levels for 2. */
	if (access->refusal == EACCES && paranoid >= DEBIAN_PARANOID)
		return FIND(VERDICT_PROBLEM, reason.remedy,
			    "perf_event_paranoid is %d (%s): only root may count", paranoid,
			    paranoid >= UBUNTU_PARANOID ? "Ubuntu" : "Debian");
	return FIND(VERDICT_PROBLEM, reason.remedy, "%s", reason.cause);
}

static const char *container_kind(struct misread *misread, char *buffer, size_t size)
{
	char cgroups[HOST_LINE_MAX];
	if (host_read(misread, cgroups, sizeof(cgroups), "/proc/self/cgroup") &&
	    strstr(cgroups, "kubepods"))
		return "Kubernetes";
	if (host_exists(misread, "/.dockerenv"))
		return "Docker";
	if (host_exists(misread, "/run/.containerenv"))
		return "Podman";
	return host_read(misread, buffer, size, "/run/systemd/container") ? buffer : NULL;
}

static struct tally_error *check_container(struct checkup *checkup)
{
	const char *check = "container";
	char buffer[32];
	const char *kind = container_kind(&checkup->machine->misread, buffer, sizeof(buffer));
	if (!kind)
		return FIND(VERDICT_OK, NULL, "none detected");
	if (checkup->access->level == ACCESS_NONE && checkup->access->refusal != EACCES)
		return FIND(VERDICT_PROBLEM, "start the container with --cap-add PERFMON",
			    "%s, which blocks perf_event_open", kind);
	return FIND(VERDICT_LIMIT, "run 'perftally holders' and sysctl on the host",
		    "%s: holders and settings outside it are out of reach", kind);
}

static struct tally_error *check_pmu(struct checkup *checkup)
{
	const char *check = "PMU";
	bool virtual = cpu_is_virtual(&checkup->machine->misread);
	if (checkup->no_pmu)
		return FIND(VERDICT_PROBLEM, access_explain_no_pmu().remedy,
			    "none%s: only software events count",
			    virtual ? " in this virtual machine" : "");
	const pmu_vec *cores;
	string_vec names = { 0 };
	TRY(machine_cores(checkup->machine, &cores));
	if (cores->items[0]->assumed && checkup->access->level == ACCESS_NONE)
		return FIND(VERDICT_LIMIT, "fix the permissions first", "cannot be seen from here");
	VEC_EACH(pmu, cores)
		TRY_ALLOC(VEC_PUSH(checkup->arena, &names, (*pmu)->name));
	const char *list = text_list(checkup->arena, &names, 3);
	TRY_ALLOC(list);
	if (virtual)
		return FIND(VERDICT_NOISE, "confirm important results on bare metal",
			    "%s, virtual: the host can take counters unseen", list);
	return FIND(VERDICT_OK, NULL, "%s", list);
}

static struct tally_error *check_watchdog(struct checkup *checkup)
{
	const char *check = "watchdog";
	enum watchdog watchdog = tenants_watchdog(&checkup->machine->misread);
	if (watchdog == WATCHDOG_COUNTS)
		return FIND(VERDICT_LIMIT, TUNE "nmi-watchdog=off",
			    "the NMI watchdog takes a counter on each CPU");
	return FIND(VERDICT_OK, NULL, "%s",
		    watchdog == WATCHDOG_OFF ? "off" : "on, but of the kind that needs no counter");
}

struct tally_error *checkup_counting(struct checkup *checkup)
{
	TRY(check_permissions(checkup));
	TRY(check_container(checkup));
	TRY(check_pmu(checkup));
	return machine_check(checkup->machine, check_watchdog(checkup));
}

static struct tally_error *check_user_reads(struct checkup *checkup)
{
	const char *check = "user reads", *fix = TUNE "user-access=on";
	const pmu_vec *cores;
	TRY(machine_cores(checkup->machine, &cores));
	if (checkup->no_pmu)
		return FIND(VERDICT_OK, NULL, "no counters to read");
	int64_t allowed;
	const struct pmu *pmu = cores->items[0];
	if (!host_read_number(pmu->misread, &allowed, PMU_FOLDER "/%s/rdpmc", pmu->name) &&
	    !host_read_number(pmu->misread, &allowed, SYSCTL_FOLDER "/perf_user_access"))
		return FIND(VERDICT_OK, NULL, "no setting for them is visible");
	return allowed ? FIND(VERDICT_OK, NULL, "programs may read their counters directly")
		       : FIND(VERDICT_LIMIT, fix, "off: each read of a counter is a system call");
}

/* The hard limit, which is what perftally raises its own to; 0 if unknown or unlimited. */
static uint64_t descriptor_limit(struct checkup *checkup)
{
	static const char label[] = "Max open files";
	char limits[HOST_LINE_MAX] = "";
	host_read(&checkup->machine->misread, limits, sizeof(limits), "/proc/self/limits");
	char *line = strstr(limits, label);
	if (!line || !strtoull(line + strlen(label), &line, 10))
		return 0;
	return strtoull(line, NULL, 10);
}

/* The tightest CPU quota on this process's cgroup or above it, in CPUs; 0 for none. */
static double cpu_quota(struct misread *misread, struct arena *arena)
{
	char *path = arena_copy(arena, host_cgroup_of(misread, arena, 0) ?: "");
	double least = 0;
	for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
		char text[64] = "", *rest;
		*end = '\0';
		host_read(misread, text, sizeof(text), "/sys/fs/cgroup%s/cpu.max", path);
		uint64_t quota = strtoull(text, &rest, 10), period = strtoull(rest, NULL, 10);
		double cpus = period ? (double)quota / (double)period : 0;
		least = cpus > 0 && (least == 0 || cpus < least) ? cpus : least;
	}
	return least;
}

static struct tally_error *check_limits(struct checkup *checkup)
{
	const char *check = "limits";
	size_t before = checkup->findings.count;
	uint64_t descriptors = descriptor_limit(checkup);
	int64_t buffer = number_or(checkup, INT64_MAX, SYSCTL_FOLDER "/perf_event_mlock_kb"),
		rate = number_or(checkup, INT64_MAX, SYSCTL_FOLDER "/perf_event_max_sample_rate");
	double quota = cpu_quota(&checkup->machine->misread, checkup->arena);
	if (descriptors && descriptors < ENOUGH_DESCRIPTORS)
		TRY(FIND(VERDICT_LIMIT, "sudo prlimit --pid $$ --nofile=:65536",
			 "only %" PRIu64 " descriptors, and each event takes one", descriptors));
	if (buffer < DEFAULT_BUFFER_KIB)
		TRY(FIND(VERDICT_LIMIT, "sudo sysctl kernel.perf_event_mlock_kb=516",
			 "only %" PRId64 " KiB a CPU for mapping events", buffer));
	if (rate < ENOUGH_SAMPLE_RATE)
		TRY(FIND(VERDICT_LIMIT, "sudo sysctl kernel.perf_event_max_sample_rate=100000",
			 "only %" PRId64 " samples a second", rate));
	if (quota > 0)
		TRY(FIND(VERDICT_NOISE, "measure in a cgroup without cpu.max",
			 "a quota of %.3g CPUs pauses whatever exceeds it", quota));
	if (checkup->findings.count > before)
		return NULL;
	return FIND(VERDICT_OK, NULL, "enough descriptors and buffers, and no CPU quota");
}

static struct tally_error *check_governor(struct checkup *checkup)
{
	const char *check = "governor";
	char governor[32], varying[32] = "";
	int governed = 0, slow = 0;
	CPU_EACH(cpu, machine_online(checkup->machine)) {
		if (!host_read(&checkup->machine->misread, governor, sizeof(governor),
			       CPU_FOLDER "/cpu%d/cpufreq/scaling_governor", cpu))
			continue;
		governed++;
		/* Under "userspace", someone has chosen the frequency. */
		if (!text_equal(governor, "performance") && !text_equal(governor, "userspace") &&
		    !slow++)
			memcpy(varying, governor, sizeof(varying));
	}
	if (slow)
		return FIND(VERDICT_NOISE, TUNE "governor=performance",
			    "%s on %d of %d CPUs: the frequency varies", varying, slow, governed);
	return FIND(VERDICT_OK, NULL, "%s",
		    governed ? "keeps the frequency steady"
			     : "none: this kernel sets no frequency");
}

static struct tally_error *check_turbo(struct checkup *checkup)
{
	const char *check = "turbo";
	int64_t no_turbo = number_or(checkup, -1, CPU_FOLDER "/intel_pstate/no_turbo"),
		boost = number_or(checkup, -1, CPU_FOLDER "/cpufreq/boost");
	if (no_turbo == 0 || boost > 0)
		return FIND(VERDICT_NOISE, TUNE "turbo=off",
			    "on: the frequency follows heat and other cores' load");
	return FIND(VERDICT_OK, NULL, "%s",
		    no_turbo < 0 && boost < 0 ? "not under this kernel's control" : "off");
}

static struct tally_error *check_smt(struct checkup *checkup)
{
	const char *check = "SMT";
	if (!number_or(checkup, 0, CPU_FOLDER "/smt/active"))
		return FIND(VERDICT_OK, NULL, "off");
	return FIND(VERDICT_NOISE, TUNE "smt=off",
		    "on: threads share each core's caches and units");
}

static struct tally_error *check_aslr(struct checkup *checkup)
{
	const char *check = "ASLR";
	char personality[16] = "";
	host_read(&checkup->machine->misread, personality, sizeof(personality),
		  "/proc/self/personality");
	if (!number_or(checkup, 1, SYSCTL_FOLDER "/randomize_va_space") ||
	    strtoul(personality, NULL, 16) & ADDR_NO_RANDOMIZE)
		return FIND(VERDICT_OK, NULL, "off");
	return FIND(VERDICT_NOISE, "perftally tune run aslr=off -- COMMAND",
		    "on: each run has other addresses, and other misses");
}

struct tally_error *checkup_settings(struct checkup *checkup)
{
	TRY(check_user_reads(checkup));
	TRY(check_limits(checkup));
	TRY(check_governor(checkup));
	TRY(check_turbo(checkup));
	TRY(check_smt(checkup));
	return machine_check(checkup->machine, check_aslr(checkup));
}
