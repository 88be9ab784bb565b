#include "host/machine/capture.h"

#include <fnmatch.h>

#include "host/machine/machine.h"
#include "host/machine/tenants.h"

/*
 * Only what is named here is saved, since the same folders hold serial numbers (topology/ppin).
 * The parts of a path are fnmatch() patterns, with its extension for alternatives.
 */
/* clang-format off */
static const char wanted[] =
	"/proc/cpuinfo "
	"/proc/sys/kernel/@(osrelease|perf_*|nmi_watchdog|watchdog_cpumask|kptr_restrict) "
	"/proc/sys/kernel/@(randomize_va_space|unprivileged_bpf_disabled) "
	PMU_FOLDER "/*/@(type|cpus|cpumask|associated_cpus|rdpmc|perf_event_mux_interval_ms) "
	PMU_FOLDER "/*/@(format|events|caps)/* "
	CPU_FOLDER "/@(online|offline|possible|present|isolated|nohz_full) "
	CPU_FOLDER "/smt/@(active|control) "
	CPU_FOLDER "/cpufreq/boost "
	CPU_FOLDER "/@(intel|amd)_pstate/@(status|no_turbo) "
	CPU_FOLDER "/cpu+([0-9])/@(online|cpu_capacity) "
	CPU_FOLDER "/cpu+([0-9])/regs/identification/midr_el1 "
	CPU_FOLDER "/cpu+([0-9])/topology/*_@(id|list) "
	CPU_FOLDER "/cpu+([0-9])/cache/index*/@(id|level|type|size|shared_cpu_list) "
	CPU_FOLDER "/cpu+([0-9])/cache/index*/@(coherency_line_size|number_of_sets|ways_of_*) "
	CPU_FOLDER "/cpu+([0-9])/cpufreq/scaling_@(governor|driver|available_governors) "
	CPU_FOLDER "/cpu+([0-9])/cpufreq/@(@(scaling|cpuinfo)_m??_freq|base_frequency) "
	"/sys/devices/system/node/@(online|possible) "
	"/sys/devices/system/node/node+([0-9])/@(cpulist|distance) "
	DEVFREQ_FOLDER "/*/@(governor|available_governors) "
	"/sys/hypervisor/type";
/* clang-format on */

static void write_line(const char *path, const char *line, FILE *out)
{
	for (; *path; path++) {
		if (*path == ':')
			fputc('\\', out);
		fputc(*path, out);
	}
	fprintf(out, ":%s\n", line);
}

static void save_file(struct misread *misread, struct arena *scratch, const char *path, FILE *out)
{
	size_t length;
	char *rest = host_read_all(misread, scratch, &length, "%s", path);
	if (rest && length && rest[length - 1] == '\n')
		rest[length - 1] = '\0';
	/* Some Arm boards end /proc/cpuinfo with their serial number. */
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (!host_field(line, "Serial"))
			write_line(path, line, out);
}

/* @pattern is what is left of a path below @folder, from its slash on. */
static struct tally_error *save_matches(struct misread *misread, const char *folder,
					const char *pattern, FILE *out)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	size_t length = strcspn(++pattern, "/");
	const char *part = arena_copy_n(&scratch, pattern, length);
	string_vec names = { 0 };
	TRY_ALLOC(part);
	if (strpbrk(part, "*?(["))
		host_list(misread, &scratch, &names, "%s", folder);
	else
		TRY_ALLOC(VEC_PUSH(&scratch, &names, part));
	VEC_EACH(name, &names) {
		/* The kernel uses neither character, and either would make a line ambiguous. */
		if (fnmatch(part, *name, FNM_EXTMATCH) != 0 || strpbrk(*name, "\n\\"))
			continue;
		const char *path = arena_printf(&scratch, "%s/%s", folder, *name);
		TRY_ALLOC(path);
		if (pattern[length])
			TRY(save_matches(misread, path, pattern + length, out));
		else
			save_file(misread, &scratch, path, out);
	}
	return NULL;
}

struct tally_error *capture_machine(void *unused, FILE *out)
{
	(void)unused;
	struct misread misread = { 0 };
	AUTO_FREE char *patterns = strdup(wanted);
	TRY_ALLOC(patterns);
	fputs("# A machine, as perftally " PERFTALLY_VERSION " reads it: PATH:LINE\n", out);
	for (char *rest = patterns, *pattern; (pattern = strsep(&rest, " "));)
		TRY(save_matches(&misread, "", pattern, out));
	/* The one symbol that matters, without its address. */
	if (tenants_watchdog(&misread) == WATCHDOG_BUDDY)
		write_line("/proc/kallsyms", "0 T " BUDDY_WATCHDOG_SYMBOL, out);
	return misread_check(&misread, NULL);
}
