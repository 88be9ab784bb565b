#include "count/tune/settings.h"

#include <errno.h>

#include "host/files.h"
#include "host/layout.h"
#include "host/machine/tenants.h"

struct tally_error *tweaks_add(struct tweaks *tweaks, const char *value, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct knob_change change = { arena_vprintf(tweaks->arena, format, arguments),
				      .value = value };
	va_end(arguments);
	TRY_ALLOC(change.path);
	change.old = knob_read(tweaks->misread, tweaks->arena, change.path);
	if (change.old)
		TRY_ALLOC(VEC_PUSH(tweaks->arena, &tweaks->changes, change));
	else if (value && errno == ENOENT)
		return error_new(TALLY_ERROR_UNSUPPORTED, "this kernel has no %s", change.path);
	else if (value && errno == EACCES && geteuid() != 0)
		return error_advise(
			error_new(TALLY_ERROR_DENIED, "only root can read %s", change.path),
			"run perftally with sudo");
	else if (errno != ENOENT)
		return error_system(errno, "cannot read %s", change.path);
	return NULL;
}

bool tweaks_change_something(const struct tweaks *tweaks)
{
	VEC_EACH(change, &tweaks->changes)
		if (change_is_real(change))
			return true;
	return false;
}

/* 0 is off. Of the several ways to be on, one that is in force stays. */
static struct tally_error *plan_switch(struct tweaks *tweaks, const char *value, const char *on,
				       const char *path)
{
	TRY(tweaks_add(tweaks, "0", "%s", path));
	struct knob_change *change = VEC_LAST(&tweaks->changes);
	if (text_equal(value, "on"))
		change->value = text_equal(change->old, "0") ? on : change->old;
	return NULL;
}

/* A process can switch it off for itself, but not on. */
static struct tally_error *plan_aslr(struct tweaks *tweaks, const char *value)
{
	return tweaks->for_command && text_equal(value, "off")
		       ? NULL
		       : plan_switch(tweaks, value, "2", SYSCTL_FOLDER "/randomize_va_space");
}

static struct tally_error *plan_hugepages(struct tweaks *tweaks, const char *value)
{
	return tweaks_add(tweaks, value, HUGEPAGES_FILE);
}

static struct tally_error *plan_watchdog(struct tweaks *tweaks, const char *value)
{
	return plan_switch(tweaks, value, "1", SYSCTL_FOLDER "/nmi_watchdog");
}

static struct tally_error *plan_paranoid(struct tweaks *tweaks, const char *value)
{
	return tweaks_add(tweaks, value, SYSCTL_FOLDER "/perf_event_paranoid");
}

static struct tally_error *plan_user_access(struct tweaks *tweaks, const char *value)
{
	/* A hybrid's PMUs show one and the same switch. */
	static const char files[][56] = { PMU_FOLDER "/cpu/rdpmc", PMU_FOLDER "/cpu_core/rdpmc",
					  SYSCTL_FOLDER "/perf_user_access" };
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (host_exists(tweaks->misread, "%s", files[i]))
			return plan_switch(tweaks, value, "1", files[i]);
	return error_new(TALLY_ERROR_UNSUPPORTED, "no PMU here has a switch for direct reads");
}

/* Qualcomm's mem_latency governor keeps several counters of every CPU for itself. */
static struct tally_error *plan_devfreq(struct tweaks *tweaks, const char *value)
{
	(void)value;
	string_vec devices = { 0 };
	if (!host_exists(tweaks->misread, DEVFREQ_FOLDER))
		return error_new(TALLY_ERROR_UNSUPPORTED, "this kernel has no devfreq");
	TRY_ALLOC(tenants_latency_devices(tweaks->misread, tweaks->arena, &devices));
	VEC_EACH(device, &devices)
		TRY(tweaks_add(tweaks, "performance", DEVFREQ_FOLDER "/%s/governor", *device));
	return NULL;
}

const struct setting tune_settings[] = {
	{ "aslr", "on|off", "", "", plan_aslr },
	{ "hugepages", "always|madvise|never", "other", "", plan_hugepages },
	{ "nmi-watchdog", "on|off", "", "", plan_watchdog },
	{ "paranoid", "-1|0|1|2|3|4", "other", "", plan_paranoid },
	{ "user-access", "on|off", "", "", plan_user_access },
	{ "devfreq", "off", "on", "", plan_devfreq },
	{ "prefetchers", "on|off", "mixed", "", plan_prefetchers },
	{ "governor", "NAME", "", "", plan_governor, read_governor },
	{ "frequency", "base|2.4GHz|800MHz", "", "", plan_frequency, read_frequency },
	{ "turbo", "on|off", "", "", plan_turbo, .gates = true },
	{ "smt", "off|on", "partly on", SUBJECT_CPUS, plan_smt, .gates = true },
	{ "e-cores", "off", "on", SUBJECT_CPUS, plan_e_cores, .gates = true },
	{ "other-sockets", "off", "on", SUBJECT_CPUS, plan_other_sockets, .gates = true },
};
const size_t tune_setting_count = COUNT_OF(tune_settings);

struct tally_error *setting_find(const char *name, const struct setting **setting)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec names = { 0 };
	for (*setting = tune_settings; *setting < tune_settings + tune_setting_count; ++*setting) {
		if (text_equal(name, (*setting)->name))
			return NULL;
		TRY_ALLOC(VEC_PUSH(&scratch, &names, (*setting)->name));
	}
	struct tally_error *error = error_new(TALLY_ERROR_INVALID, "unknown setting '%.40s'", name);
	const char *nearest = text_nearest(&scratch, name, &names);
	return nearest ? error_advise(error, "did you mean %s?", nearest)
		       : error_advise(error, "'perftally tune status' lists the settings");
}

struct tally_error *setting_check_value(const struct setting *setting, const char *value)
{
	if (setting->read ? *value && !strpbrk(value, " |\t\n")
			  : word_is_listed(setting->values, value))
		return NULL;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s cannot be '%.40s'", setting->name, value),
		"%s=%s%s", setting->name, setting->values,
		text_equal(setting->values, "off") ? "; 'perftally tune restore' undoes that" : "");
}

/* A setting has the value for which nothing would have to change. */
struct tally_error *setting_read(struct misread *misread, const struct setting *setting,
				 struct arena *arena, const char **value)
{
	if (setting->read)
		return setting->read(&(struct tweaks){ arena, misread }, value);
	char *choices = arena_copy(arena, setting->values);
	TRY_ALLOC(choices);
	while ((*value = strsep(&choices, "|"))) {
		struct tweaks tweaks = { arena, misread };
		TRY(setting->plan(&tweaks, *value));
		if (!tweaks_change_something(&tweaks))
			break;
	}
	*value = setting->plan == plan_aslr && host_layout_is_fixed() ? "off"
								      : *value ?: setting->otherwise;
	return NULL;
}
