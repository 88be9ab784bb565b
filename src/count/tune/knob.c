#include "count/tune/knob.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "host/files.h"
#include "host/machine/tenants.h"

#define MSR_FILES "/dev/cpu/+([0-9])/msr"
#define POLICY_FOLDERS CPUFREQ_FOLDER "/policy+([0-9])"
#define FREQUENCY_FILES POLICY_FOLDERS "/scaling_@(min_freq|max_freq|setspeed)"

enum {
	PREFETCH_REGISTER = 0x1a4,
	VALUE_MAX = 256,
};

static bool matches(const char *pattern, const char *path)
{
	/* No wildcard stands for a slash, or for the dots of "..". */
	return fnmatch(pattern, path, FNM_EXTMATCH | FNM_PATHNAME | FNM_PERIOD) == 0;
}

bool knob_is_known(const char *path)
{
	static const char patterns[][112] = {
		SYSCTL_FOLDER "/@(randomize_va_space|nmi_watchdog)",
		SYSCTL_FOLDER "/perf_@(event_paranoid|user_access)",
		CPU_FOLDER "/cpu+([0-9])/online",
		CPU_FOLDER "/smt/control",
		CPU_FOLDER "/intel_pstate/no_turbo",
		CPUFREQ_FOLDER "/boost",
		POLICY_FOLDERS "/@(boost|scaling_governor|energy_performance_preference)",
		FREQUENCY_FILES,
		HUGEPAGES_FILE,
		PMU_FOLDER "/*/rdpmc",
		DEVFREQ_FOLDER "/*/governor",
		MSR_FILES,
	};
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (matches(patterns[i], path))
			return !strpbrk(path, "\t\n");
	return false;
}

static bool moved_all(ssize_t moved, size_t size)
{
	if (moved >= 0 && (size_t)moved != size)
		errno = EIO;
	return moved >= 0 && (size_t)moved == size;
}

const char *knob_read(struct misread *misread, struct arena *arena, const char *path)
{
	if (matches(MSR_FILES, path)) {
		uint64_t bits;
		AUTO_CLOSE int fd = host_open(AT_FDCWD, path, O_RDONLY);
		return fd >= 0 && moved_all(pread(fd, &bits, sizeof(bits), PREFETCH_REGISTER),
					    sizeof(bits))
			       ? arena_printf(arena, "0x%" PRIx64, bits)
			       : NULL;
	}
	char text[VALUE_MAX];
	if (!host_read(misread, text, sizeof(text), "%s", path))
		return NULL;
	const char *bracket = strchr(text, '['), *value = bracket ? bracket + 1 : text;
	return arena_copy_n(arena, value, strcspn(value, "]\t\n"));
}

static int open_known(const char *path, int flags)
{
	if (knob_is_known(path))
		return host_open(AT_FDCWD, path, O_WRONLY | O_NOFOLLOW | flags);
	errno = EPERM;
	return -1;
}

bool knob_may_write(const char *path)
{
	AUTO_CLOSE int fd = open_known(path, 0);
	return fd >= 0;
}

static bool send_value(const char *path, const char *value)
{
	uint64_t bits = 0;
	bool is_register = matches(MSR_FILES, path);
	if (is_register && !text_to_u64(value, 0, &bits)) {
		errno = EINVAL;
		return false;
	}
	AUTO_CLOSE int fd = open_known(path, is_register ? 0 : O_TRUNC);
	if (fd < 0)
		return false;
	return is_register
		       ? moved_all(pwrite(fd, &bits, sizeof(bits), PREFETCH_REGISTER), sizeof(bits))
		       : dprintf(fd, "%s\n", value) > 0;
}

bool knob_write(const char *path, const char *value)
{
	if (!send_value(path, value))
		return false;
	/* A frequency is a request, which the kernel rounds, and acts on a moment later. */
	if (matches(FREQUENCY_FILES, path))
		return true;
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *shown = knob_read(NULL, &scratch, path);
	if (shown && !text_equal(shown, value))
		errno = EIO;
	return text_equal(shown, value);
}
