/* The settings that take CPUs offline. */
#include "count/tune/settings.h"
#include "host/files.h"
#include "host/machine/topology.h"

#define SMT_CONTROL CPU_FOLDER "/smt/control"
#define ONLINE_FILE CPU_FOLDER "/cpu%d/online"

/* Not the machine's cached list: this one changes under our hands. */
static struct cpus cpus_in(struct tweaks *tweaks, const char *path)
{
	struct cpus cpus;
	host_read_cpus(tweaks->misread, &cpus, "%s", path);
	return cpus;
}

struct tally_error *plan_smt(struct tweaks *tweaks, const char *value)
{
	const char *control = knob_read(tweaks->misread, tweaks->arena, SMT_CONTROL);
	int64_t active = 1;
	host_read_number(tweaks->misread, &active, CPU_FOLDER "/smt/active");
	if (control && word_is_listed("forceoff notsupported notimplemented", control))
		return !active && text_equal(value, "off")
			       ? NULL
			       : error_new(TALLY_ERROR_UNSUPPORTED,
					   "SMT cannot be switched here: its control says '%s'",
					   control);
	/* Switching it on again brings up every thread, also those that were offline before. */
	struct cpus present = cpus_in(tweaks, CPU_FOLDER "/present"),
		    online = cpus_in(tweaks, CPU_FOLDER "/online");
	CPU_EACH(cpu, &present)
		if (!cpus_has(&online, cpu) && !text_equal(control, "off"))
			TRY(tweaks_add(tweaks, NULL, ONLINE_FILE, cpu));
	return tweaks_add(tweaks, value, SMT_CONTROL);
}

static struct tally_error *take_offline(struct tweaks *tweaks, int cpu)
{
	if (!host_exists(tweaks->misread, ONLINE_FILE, cpu))
		return error_new(TALLY_ERROR_UNSUPPORTED, "this kernel cannot take CPU %d offline",
				 cpu);
	cpus_add(&tweaks->leaving, cpu);
	return tweaks_add(tweaks, "0", ONLINE_FILE, cpu);
}

static int64_t capacity_of(struct tweaks *tweaks, int cpu)
{
	int64_t capacity = 0;
	host_read_number(tweaks->misread, &capacity, CPU_FOLDER "/cpu%d/cpu_capacity", cpu);
	return capacity;
}

/* Cores of one kind differ by a few percent, so it takes more than that to be little. */
static struct tally_error *find_little(struct tweaks *tweaks, const struct cpus *online,
				       struct cpus *little)
{
	int64_t most = 0;
	CPU_EACH(cpu, online) {
		int64_t capacity = capacity_of(tweaks, cpu);
		most = capacity > most ? capacity : most;
	}
	if (!most)
		return error_new(TALLY_ERROR_UNSUPPORTED, "sysfs shows only one kind of core");
	CPU_EACH(cpu, online) {
		int64_t capacity = capacity_of(tweaks, cpu);
		if (capacity && 4 * capacity < 3 * most)
			cpus_add(little, cpu);
	}
	return NULL;
}

struct tally_error *plan_e_cores(struct tweaks *tweaks, const char *value)
{
	(void)value;
	struct cpus online = cpus_in(tweaks, CPU_FOLDER "/online"),
		    little = cpus_in(tweaks, PMU_FOLDER "/cpu_atom/cpus"),
		    low_power = cpus_in(tweaks, PMU_FOLDER "/cpu_lowpower/cpus");
	CPU_EACH(cpu, &low_power)
		cpus_add(&little, cpu);
	if (!host_exists(tweaks->misread, PMU_FOLDER "/cpu_atom"))
		TRY(find_little(tweaks, &online, &little));
	cpus_intersect(&little, &online);
	if (cpus_count(&little) == cpus_count(&online))
		return error_new(TALLY_ERROR_UNSUPPORTED, "no other cores are online");
	CPU_EACH(cpu, &little)
		TRY(take_offline(tweaks, cpu));
	return NULL;
}

struct tally_error *plan_other_sockets(struct tweaks *tweaks, const char *value)
{
	(void)value;
	struct cpus online = cpus_in(tweaks, CPU_FOLDER "/online");
	const char *first = NULL;
	CPU_EACH(cpu, &online) {
		const char *socket =
			topology_place(tweaks->misread, tweaks->arena, cpu, SCOPE_SOCKET, 0);
		TRY_ALLOC(socket);
		first = first ?: socket;
		if (!text_equal(socket, first))
			TRY(take_offline(tweaks, cpu));
	}
	return first ? NULL : error_new(TALLY_ERROR_UNSUPPORTED, "sysfs does not list the CPUs");
}
