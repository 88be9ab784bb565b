#include "count/counters/trial.h"

#include <errno.h>
#include <sys/param.h>

#include "count/counters/survey.h"
#include "host/sched.h"

static const struct cpus *tour_allowed(struct tour *tour)
{
	if (!tour->started)
		host_allowed_cpus(&tour->allowed);
	tour->started = true;
	return &tour->allowed;
}

struct site tour_visit(struct tour *tour, int cpu)
{
	const struct cpus *allowed = tour_allowed(tour);
	if (!tour->moved && cpus_has(allowed, cpu) && cpus_count(allowed) == 1)
		return SITE_SELF;
	if (!host_move_to(cpu))
		return (struct site){ .pid = -1, .cpu = cpu };
	tour->moved = true;
	return SITE_SELF;
}

void tour_end(struct tour *tour)
{
	if (tour->moved)
		host_confine(&tour->allowed);
	tour->moved = false;
}

size_t tour_sample(struct tour *tour, const struct pmu *pmu, int cpus[TOUR_SAMPLE_MAX])
{
	struct cpus usable = pmu->cpus;
	cpus_intersect(&usable, tour_allowed(tour));
	size_t count = 0;
	int here = host_current_cpu();
	if (cpus_has(&usable, here)) {
		cpus[count++] = here;
		cpus_remove(&usable, here);
	}
	int stride = MAX(cpus_count(&usable) / (TOUR_SAMPLE_MAX - 1), 1), seen = 0;
	CPU_EACH(cpu, &usable)
		if (seen++ % stride == 0 && count < TOUR_SAMPLE_MAX)
			cpus[count++] = cpu;
	return count;
}

/* A pinned group without counters reads as empty. A call that fails says nothing about them. */
struct tally_error *trial_watch(int leader, size_t count, enum trial_result *result)
{
	struct tally tallies[GROUP_MEMBERS_MAX];
	if (host_perf_switch(leader, true))
		return error_system(errno, "cannot start the counters to try them");
	bool readable;
	/* A coarse clock may need a moment to move. */
	int tries = 0;
	do {
		errno = 0;
		readable = group_read(leader, count, tallies);
	} while (readable && !tallies[0].enabled && ++tries < 1000);
	if (!readable && errno)
		return error_system(errno, "cannot read the counters to try them");
	bool ran = readable && tallies[0].running && tallies[0].running == tallies[0].enabled;
	*result = ran ? TRIAL_RAN : TRIAL_STARVED;
	return NULL;
}

struct tally_error *trial_run(const struct member *members, size_t count, struct site site,
			      bool pinned, enum trial_result *result)
{
	int fds[GROUP_MEMBERS_MAX];
	*result = TRIAL_REFUSED;
	if (count > GROUP_MEMBERS_MAX)
		return NULL;

	/* Arm checks a stopped leader only if it is to start at an exec. */
	int number = group_open(members, count, site,
				(struct group_mode){ .on_exec = true, .pinned = pinned }, fds);
	TRY(survey_shortage(number));
	if (number == EACCES || number == ENODEV)
		return error_system(number, "cannot try the counters of CPU %d", site.cpu);
	if (number)
		return NULL;

	struct tally_error *error = trial_watch(fds[0], count, result);
	host_perf_switch(fds[0], false);
	group_close(fds, count);
	if (pinned)
		group_reseat_holders(members, site);
	return error;
}
