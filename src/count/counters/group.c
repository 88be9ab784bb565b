#include "count/counters/group.h"

#include <errno.h>

enum {
	READ_HEADER = 3, /* the number of members, time enabled and time running */
	READ_TRIES = 1000,
};

static struct perf_event_attr leader_attr(const struct member *leader, struct group_mode mode)
{
	struct perf_event_attr attr = event_attr(leader->event, &leader->code);
	attr.read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.disabled = 1;
	attr.inherit = mode.inherit;
	attr.enable_on_exec = mode.on_exec;
	attr.pinned = mode.pinned;
	attr.exclusive = mode.exclusive;
	return attr;
}

int group_open(const struct member *members, size_t count, struct site site, struct group_mode mode,
	       int *fds)
{
	for (size_t i = 0; i < count; i++)
		fds[i] = -1;
	for (size_t i = 0; i < count; i++) {
		/* Members stay enabled: drivers leave disabled ones out when they check a group. */
		struct perf_event_attr attr = i ? event_attr(members[i].event, &members[i].code)
						: leader_attr(members, mode);
		attr.inherit = mode.inherit;
		attr.inherit_thread = mode.threads_only;
		attr.inherit_stat = mode.reports_exits;
		if (i || mode.reports_exits)
			attr.read_format =
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		fds[i] = i < GROUP_MEMBERS_MAX ? host_perf_open(&attr, site, fds[0]) : -1;
		if (fds[i] < 0 || (members[i].event->filter &&
				   host_perf_filter(fds[i], members[i].event->filter))) {
			int number = i < GROUP_MEMBERS_MAX ? errno : EINVAL;
			group_close(fds, i + 1);
			return number;
		}
	}
	return 0;
}

bool group_read(int leader, size_t count, struct tally *tallies)
{
	struct group_counts group;
	ssize_t size = (ssize_t)group_counts_size(count), got;
	/* While a task is forking or exiting, its copy of the group is incomplete. */
	int tries = 0;
	do
		got = host_perf_read(leader, &group, (size_t)size);
	while (got < 0 && errno == ECHILD && ++tries < READ_TRIES);
	if (got != size)
		return false;
	for (size_t i = 0; i < count; i++)
		tallies[i] = (struct tally){ group.counts[i], group.enabled, group.running };
	return true;
}

/* A software member joins the context of its hardware leader, and stays when that is closed. */
int group_open_witness(const struct member *hardware, struct site site, struct group_mode mode,
		       int *fd)
{
	int leader, number = group_open(hardware, 1, site,
					(struct group_mode){ .inherit = mode.inherit }, &leader);
	if (number)
		return number;
	struct member witness = plan_witness();
	struct perf_event_attr attr =
		leader_attr(&witness, (struct group_mode){ mode.inherit, mode.on_exec });
	attr.inherit_thread = mode.threads_only;
	*fd = host_perf_open(&attr, site, leader);
	host_perf_close(leader);
	return *fd < 0 ? errno : 0;
}

/* The kernel does that when a pinned event comes to the PMU, even one that takes no counter. */
void group_reseat_holders(const struct member *hardware, struct site site)
{
	int fd;
	struct member nudge = plan_witness();
	/* With two contexts, a stopped event will do, as the first in its context. */
	bool one_context = host_perf_has_one_context();
	if (!hardware->code.pmu->core || group_open(one_context ? &nudge : hardware, 1, site,
						    (struct group_mode){ .pinned = true }, &fd))
		return;
	if (one_context) {
		/* A hardware member moves its software leader to its PMU for good. */
		struct perf_event_attr attr = event_attr(hardware->event, &hardware->code);
		host_perf_close(host_perf_open(&attr, site, fd));
		host_perf_switch(fd, true);
	}
	host_perf_close(fd);
}

bool group_read_singly(const int *fds, size_t count, struct tally *tallies)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t words[READ_HEADER + 1];
		ssize_t got = host_perf_read(fds[i], words, sizeof(words));
		if (got == sizeof(struct tally))
			tallies[i] = (struct tally){ words[0], words[1], words[2] };
		else if (got == sizeof(words))
			tallies[i] = (struct tally){ words[READ_HEADER], words[1], words[2] };
		else
			return false;
	}
	return true;
}

void group_close(int *fds, size_t count)
{
	/* The leader goes last, or the kernel would schedule each member as a group of its own. */
	while (count--) {
		host_perf_close(fds[count]);
		fds[count] = -1;
	}
}
