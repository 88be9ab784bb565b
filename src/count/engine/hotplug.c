#include "count/engine/hotplug.h"

#include <errno.h>

#include "count/counters/survey.h"
#include "host/files.h"
#include "host/machine/machine.h"

/* A group of two. The kernel takes it apart when its CPU goes, and that shows ever after. */
struct sentinel {
	int cpu, fds[2];
	bool fallen;
};

static bool has_others(struct hotplug *hotplug, const char *file)
{
	struct cpus cpus;
	host_read_cpus(&hotplug->misread, &cpus, CPU_FOLDER "/%s", file);
	return !cpus_include(hotplug->counted, &cpus);
}

/*
 * The soft interrupts that CPUs beyond those counted have served. No CPU comes and goes without
 * any, and this file, unlike /proc/stat, keeps the columns of those that are offline.
 */
static uint64_t work_of_others(struct hotplug *hotplug)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *heading =
		host_read_all(&hotplug->misread, &scratch, NULL, "/proc/softirqs") ?: "";
	const char *rows = strchrnul(heading, '\n');
	uint64_t sum = 0;
	for (const char *row = rows; (row = strchr(row, ':'));) {
		row++;
		for (const char *name = heading; (name = strchr(name, 'U')) && name < rows;) {
			char *end;
			int cpu = (int)strtol(++name, NULL, 10);
			uint64_t served = strtoull(row, &end, 10);
			sum += cpus_has(hotplug->counted, cpu) ? 0 : served;
			row = end;
		}
	}
	return sum;
}

void hotplug_expect_any(struct hotplug *hotplug, const struct cpus *known)
{
	hotplug->counted = known;
	hotplug->has_sleepers = has_others(hotplug, "present");
	hotplug->sleepers_work = hotplug->has_sleepers ? work_of_others(hotplug) : 0;
}

void hotplug_expect_more(struct hotplug *hotplug, const struct cpus *online)
{
	hotplug_expect_any(hotplug, online);
	hotplug->counted = hotplug->has_sleepers ? online : NULL;
}

static int open_sentinel(struct sentinel *sentinel)
{
	struct member pair[] = { plan_witness(), plan_witness() };
	int number = group_open(pair, 2, (struct site){ .pid = -1, .cpu = sentinel->cpu },
				(struct group_mode){ 0 }, sentinel->fds);
	sentinel->fallen = number;
	return number;
}

struct tally_error *hotplug_watch(struct hotplug *hotplug, int cpu)
{
	TRY_ALLOC(VEC_PUSH(&hotplug->meter->arena, &hotplug->sentinels, (struct sentinel){ cpu }));
	int number = open_sentinel(VEC_LAST(&hotplug->sentinels));
	return number ? survey_shortage(number) ?: error_system(number, "cannot watch CPU %d", cpu)
		      : NULL;
}

bool hotplug_look(struct hotplug *hotplug, struct hotplug_news *news)
{
	*news = (struct hotplug_news){ .any_new =
					       hotplug->counted && has_others(hotplug, "online") };
	if (hotplug->counted && hotplug->has_sleepers) {
		uint64_t work = work_of_others(hotplug);
		news->any_new |= work != hotplug->sleepers_work;
		hotplug->sleepers_work = work;
	}
	VEC_EACH(sentinel, &hotplug->sentinels) {
		struct tally unused[2];
		sentinel->fallen = sentinel->fallen || !group_read(sentinel->fds[0], 2, unused);
		news->any_gone |= sentinel->fallen;
		if (sentinel->fallen)
			cpus_add(&news->gone, sentinel->cpu);
	}
	/* What could not be read may hide a new one. */
	news->any_new |= hotplug->misread.number != 0;
	return news->any_gone || news->any_new;
}

void hotplug_flag(struct meter *meter, const struct hotplug_news *news)
{
	VEC_EACH(metered, &meter->banks) {
		struct site site = metered->bank.site;
		/* A task's events survive, and a device's move to another CPU. */
		bool stops = site.cgroup || (site.pid == -1 && !metered->bank.mode.devices_only);
		if (!metered->past && news->any_new)
			metered_flag(metered, FLAW_NEW_CPU);
		if (!metered->past && stops && cpus_has(&news->gone, site.cpu))
			metered_flag(metered, FLAW_OFFLINE);
	}
}

struct tally_error *hotplug_check(struct hotplug *hotplug)
{
	struct hotplug_news news;
	if (hotplug_look(hotplug, &news))
		hotplug_flag(hotplug->meter, &news);
	return misread_check(&hotplug->misread, NULL);
}

static bool is_online(int cpu)
{
	int64_t online = 1;
	host_read_number(NULL, &online, CPU_FOLDER "/cpu%d/online", cpu);
	return online;
}

struct tally_error *hotplug_reopen(struct hotplug *hotplug)
{
	struct meter *meter = hotplug->meter;
	VEC_EACH(sentinel, &hotplug->sentinels) {
		if (sentinel->fallen) {
			group_close(sentinel->fds, 2);
			open_sentinel(sentinel);
		}
	}
	for (size_t i = 0, count = meter->banks.count; i < count; i++) {
		struct metered_bank *metered = &meter->banks.items[i];
		if (metered->closed || !(metered->flaws[PERIOD_RUN] & FLAW_OFFLINE) ||
		    !is_online(metered->bank.site.cpu))
			continue;
		struct tally_error *error =
			meter_add(meter, metered->row, metered->bank.site, metered->bank.mode);
		if (!error)
			meter_retire_bank(&meter->banks.items[i]);
		if (error && error->system_error != ENODEV)
			TRY(TAKE(error));
		tally_error_free(error);
	}
	return NULL;
}

void hotplug_free(struct hotplug *hotplug)
{
	VEC_EACH(sentinel, &hotplug->sentinels)
		group_close(sentinel->fds, 2);
}
