#include "counters/group.h"

#include <errno.h>

enum {
	READ_HEADER = 3, /* the number of members, time enabled and time running */
	READ_TRIES = 1000,
};

int group_open(const struct member *members, size_t count, struct site site, struct group_mode mode,
	       int *fds)
{
	for (size_t i = 0; i < count; i++)
		fds[i] = -1;
	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = event_attr(members[i].event, &members[i].code);
		attr.inherit = mode.inherit;
		/* Members stay enabled: drivers leave disabled ones out when they check a group. */
		if (i == 0) {
			attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
					   PERF_FORMAT_TOTAL_TIME_RUNNING;
			attr.disabled = 1;
			attr.enable_on_exec = mode.on_exec;
			attr.pinned = mode.pinned;
			attr.exclusive = mode.exclusive;
		}
		fds[i] = i < GROUP_MEMBERS_MAX ? host_perf_open(&attr, site, fds[0]) : -1;
		if (fds[i] < 0) {
			int number = i < GROUP_MEMBERS_MAX ? errno : EINVAL;
			group_close(fds, i);
			return number;
		}
	}
	return 0;
}

bool group_read(int leader, size_t count, struct tally *tallies)
{
	uint64_t words[READ_HEADER + GROUP_MEMBERS_MAX];
	ssize_t size = (ssize_t)((READ_HEADER + count) * sizeof(*words)), got;
	/* While a task is forking or exiting, its copy of the group is incomplete. */
	int tries = 0;
	do
		got = host_perf_read(leader, words, (size_t)size);
	while (got < 0 && errno == ECHILD && ++tries < READ_TRIES);
	if (got != size)
		return false;
	for (size_t i = 0; i < count; i++)
		tallies[i] = (struct tally){ words[READ_HEADER + i], words[1], words[2] };
	return true;
}

void group_move_beside(int leader, const struct member *hardware, struct site site, bool inherit)
{
	struct perf_event_attr attr = event_attr(hardware->event, &hardware->code);
	attr.inherit = inherit;
	host_perf_close(host_perf_open(&attr, site, leader));
}

void group_close(int *fds, size_t count)
{
	/* The leader goes last, or the kernel would schedule each member as a group of its own. */
	while (count--) {
		host_perf_close(fds[count]);
		fds[count] = -1;
	}
}
