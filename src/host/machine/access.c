#include "host/machine/access.h"

#include <errno.h>

#include "host/files.h"
#include "host/perf/perf.h"

struct tally_error *access_probe(struct access *access)
{
	struct perf_event_attr attr = idle_event;
	*access = (struct access){ .level = ACCESS_KERNEL };
	while ((access->keeper = host_perf_open(&attr, SITE_SELF, -1)) < 0) {
		access->refusal = errno;
		if (--access->level == ACCESS_NONE)
			break;
		attr.exclude_kernel = attr.exclude_hv = 1;
	}
	int refusal = access->refusal;
	if (access->level == ACCESS_NONE &&
	    (refusal == EMFILE || refusal == ENFILE || refusal == ENOMEM))
		return error_system(refusal, "cannot open an event");
	return NULL;
}

void access_free(struct access *access)
{
	if (access->level != ACCESS_NONE)
		host_perf_close(access->keeper);
	access->level = ACCESS_NONE;
}

int access_try_whole_cpu(int cpu)
{
	int fd = host_perf_open(&idle_event, (struct site){ .pid = -1, .cpu = cpu }, -1),
	    refusal = fd < 0 ? errno : 0;
	host_perf_close(fd);
	return refusal;
}

enum tally_status access_status(const struct access *access)
{
	return access->refusal == EACCES || access->refusal == EPERM ? TALLY_DENIED
								     : TALLY_UNSUPPORTED;
}

struct tally_error *access_explain(struct arena *arena, int refusal, int paranoid,
				   const char *activity, struct reason *reason)
{
	struct misread misread = { 0 };
	int64_t level = paranoid;
	host_read_number(&misread, &level, "/proc/sys/kernel/perf_event_paranoid");
	char status[2 * HOST_LINE_MAX] = "";
	if (refusal != EACCES)
		host_read(&misread, status, sizeof(status), "/proc/self/status");
	if (text_after(host_field(status, "Seccomp"), "2")) {
		reason->cause = arena_printf(
			arena, "a seccomp filter, as containers have, forbids %s", activity);
		reason->remedy =
			"allow perf_event_open; with Docker or Podman, add --cap-add PERFMON";
	} else if (refusal != EACCES && refusal != EPERM) {
		reason->cause =
			arena_printf(arena, "this kernel does not offer perf_event_open (%s)",
				     strerror(refusal));
		reason->remedy = "use a kernel built with CONFIG_PERF_EVENTS";
	} else if (level > paranoid) {
		reason->cause =
			arena_printf(arena, "kernel.perf_event_paranoid is %d, which forbids %s",
				     (int)level, activity);
		reason->remedy =
			arena_printf(arena, "sudo sysctl kernel.perf_event_paranoid=%d", paranoid);
	} else {
		reason->cause = arena_printf(arena, "a security policy forbids %s", activity);
		reason->remedy =
			"look for a perf_event denial by SELinux or AppArmor in the audit log";
	}
	TRY_ALLOC(reason->cause && reason->remedy);
	return misread_check(&misread, NULL);
}

struct tally_error *access_explain_level(const struct access *access, struct arena *arena,
					 struct reason *reason)
{
	const char *activity =
		access->level == ACCESS_NONE ? "all counting" : "counting in the kernel";
	return access_explain(arena, access->refusal, 1, activity, reason);
}

struct reason access_explain_no_pmu(void)
{
	return (struct reason){
		"this machine offers no hardware counters (no PMU), as is usual in virtual "
		"machines",
		"--simulate gets instructions, branches and misses from Valgrind; for real ones, "
		"run on bare metal or switch on the hypervisor's virtual PMU",
	};
}
