#include "host/machine/tenants.h"

#include <fcntl.h>
#include <stdio.h>

/* Both kinds have the same sysctl. Anyone may read the names of the kernel's functions. */
static bool has_buddy_watchdog(struct misread *misread)
{
	int fd = host_open(AT_FDCWD, "/proc/kallsyms", O_RDONLY);
	FILE *symbols = fd < 0 ? NULL : fdopen(fd, "r");
	if (!symbols) {
		misread_note(misread, "/proc/kallsyms");
		release_descriptor(&fd);
		return false;
	}
	bool buddy = false;
	for (char line[1024]; !buddy && fgets(line, sizeof(line), symbols) &&
			      !strstr(line, " watchdog_overflow_callback");)
		buddy = strstr(line, " " BUDDY_WATCHDOG_SYMBOL) != NULL;
	fclose(symbols);
	return buddy;
}

enum watchdog tenants_watchdog(struct misread *misread)
{
	int64_t on = 0;
	host_read_number(misread, &on, "/proc/sys/kernel/nmi_watchdog");
	return !on ? WATCHDOG_OFF : has_buddy_watchdog(misread) ? WATCHDOG_BUDDY : WATCHDOG_COUNTS;
}

bool tenants_latency_devices(struct misread *misread, struct arena *arena, string_vec *devices)
{
	string_vec names = { 0 };
	host_list(misread, arena, &names, DEVFREQ_FOLDER);
	VEC_EACH(name, &names) {
		char governor[32];
		if (host_read(misread, governor, sizeof(governor), DEVFREQ_FOLDER "/%s/governor",
			      *name) &&
		    text_equal(governor, "mem_latency") && !VEC_PUSH(arena, devices, *name))
			return false;
	}
	return true;
}
