#include "count/tune/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "host/files.h"
#include "host/process/supervisor.h"
#include "host/sched.h"

enum {
	REMOVAL_TRIES = 500, /* 10 ms apart: a killed process takes a while to close its events */
};

static int open_list(int tracefs, const struct probe_point *probe, int flags)
{
	return host_open(tracefs, probe->in_kernel ? "kprobe_events" : "uprobe_events", flags);
}

PRINTF_LIKE(3, 4)
static bool command(int tracefs, const struct probe_point *probe, const char *format, ...)
{
	/* Without O_APPEND, opening could remove everybody's probes. */
	AUTO_CLOSE int fd = open_list(tracefs, probe, O_WRONLY | O_APPEND);
	va_list arguments;
	va_start(arguments, format);
	bool done = fd >= 0 && vdprintf(fd, format, arguments) > 0;
	va_end(arguments);
	return done;
}

static void remove_all(int tracefs, void *state)
{
	const struct probes *probes = state;
	int tries = 0;
	for (size_t i = 0; i < probes->events->events.count; i++) {
		const struct probe_point *probe = probes->events->events.items[i].probe;
		while (probe && !command(tracefs, probe, "-:%s/p%zu\n", probes->system, i) &&
		       errno == EBUSY && ++tries < REMOVAL_TRIES)
			host_sleep(host_now() + 10 * MILLISECOND);
	}
}

static struct tally_error *explain(int tracefs, const struct event *event, int number)
{
	const char *kind = event->probe->in_kernel ? "kprobe" : "uprobe";
	if (number == EACCES || number == EPERM)
		return error_advise(error_new(TALLY_ERROR_DENIED,
					      "no permission to set the probe %s", event->name),
				    "run perftally with sudo");
	AUTO_CLOSE int file = tracefs < 0 ? -1 : open_list(tracefs, event->probe, O_PATH);
	if (file < 0)
		return error_new(TALLY_ERROR_UNSUPPORTED,
				 "cannot set %s: this kernel offers no %s events", event->name,
				 kind);
	if (event->probe->in_kernel && (number == ENOENT || number == EINVAL))
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "the kernel has no function '%s' that can be probed",
					      event->probe->place),
				    "look for it in /proc/kallsyms");
	return error_system(number, "cannot set the probe %s", event->name);
}

struct tally_error *probes_create(struct probes *probes, struct event_list *events)
{
	probes->events = events;
	AUTO_CLOSE int tracefs = -1;
	for (size_t i = 0; i < events->events.count; i++) {
		struct event *event = &events->events.items[i];
		const struct probe_point *probe = event->probe;
		if (!probe)
			continue;
		if (tracefs < 0) {
			tracefs = host_tracefs();
			if (tracefs < 0)
				return explain(tracefs, event, errno);
			snprintf(probes->system, sizeof(probes->system), "perftally_%d_%x",
				 getpid(), (unsigned)host_now());
			TRY(guardian_start(&probes->guardian, remove_all, tracefs, probes));
		}
		int64_t id;
		if (!command(tracefs, probe, "%c:%s/p%zu %s\n", probe->on_return ? 'r' : 'p',
			     probes->system, i, probe->place) ||
		    !host_read_number_at(&id, tracefs, "events/%s/p%zu/id", probes->system, i))
			return explain(tracefs, event, errno);
		TRY_ALLOC(VEC_PUSH(&events->arena, &event->codes,
				   (struct event_code){ .type = PERF_TYPE_TRACEPOINT,
							.config = { (uint64_t)id } }));
	}
	return NULL;
}

void probes_remove(struct probes *probes)
{
	if (!probes->guardian.pid)
		return;
	guardian_finish(&probes->guardian);
	/* In case the guardian was killed. */
	AUTO_CLOSE int tracefs = host_tracefs();
	remove_all(tracefs, probes);
}
