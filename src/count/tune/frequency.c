/* The settings of cpufreq, which has a policy for each set of CPUs that share a clock. */
#include <errno.h>
#include <inttypes.h>

#include "count/tune/settings.h"
#include "host/files.h"

#define NO_TURBO_FILE CPU_FOLDER "/intel_pstate/no_turbo"

struct policy {
	const char *folder;
	int cpu; /* the first */
	struct misread *misread;
};

typedef VEC(struct policy) policy_vec;

/* Those with a CPU that is online, and is not among @leaving. */
static struct tally_error *list_policies(struct tweaks *tweaks, const struct cpus *leaving,
					 policy_vec *policies)
{
	struct arena *arena = tweaks->arena;
	string_vec names = { 0 };
	host_list(tweaks->misread, arena, &names, CPUFREQ_FOLDER);
	VEC_EACH(name, &names) {
		char list[HOST_LINE_MAX], *end;
		struct policy policy = { arena_printf(arena, CPUFREQ_FOLDER "/%s", *name), -1,
					 tweaks->misread };
		TRY_ALLOC(policy.folder);
		if (!text_after(*name, "policy"))
			continue;
		/* One whose CPUs are all offline is busy. */
		if (!host_read(tweaks->misread, list, sizeof(list), "%s/affected_cpus",
			       policy.folder)) {
			if (errno == EBUSY)
				continue;
			return error_system(errno, "cannot read %s/affected_cpus", policy.folder);
		}
		for (char *at = list; policy.cpu < 0; at = end) {
			int cpu = (int)strtol(at, &end, 10);
			if (end == at)
				break;
			policy.cpu = leaving && cpus_has(leaving, cpu) ? -1 : cpu;
		}
		TRY_ALLOC(policy.cpu < 0 || VEC_PUSH(arena, policies, policy));
	}
	return NULL;
}

static struct tally_error *need_policies(struct tweaks *tweaks, policy_vec *policies)
{
	TRY(list_policies(tweaks, &tweaks->leaving, policies));
	if (!policies->count)
		return error_new(TALLY_ERROR_UNSUPPORTED, "this kernel sets no frequency");
	return NULL;
}

static int64_t kilohertz_in(const struct policy *policy, const char *file)
{
	int64_t number = 0;
	host_read_number(policy->misread, &number, "%s/%s", policy->folder, file);
	return number;
}

struct tally_error *plan_turbo(struct tweaks *tweaks, const char *value)
{
	bool on = text_equal(value, "on"), inverted = host_exists(tweaks->misread, NO_TURBO_FILE);
	if (!inverted && !host_exists(tweaks->misread, CPUFREQ_FOLDER "/boost"))
		return error_new(TALLY_ERROR_UNSUPPORTED,
				 "turbo is not under this kernel's control");
	policy_vec policies = { 0 };
	TRY(list_policies(tweaks, NULL, &policies));
	VEC_EACH(policy, &policies) {
		/* Without turbo it reads lower, and whoever puts that back would leave it so. */
		if (!on)
			TRY(tweaks_add(tweaks, NULL, "%s/scaling_max_freq", policy->folder));
		TRY(tweaks_add(tweaks, NULL, "%s/boost", policy->folder));
	}
	return tweaks_add(tweaks, on != inverted ? "1" : "0", "%s",
			  inverted ? NO_TURBO_FILE : CPUFREQ_FOLDER "/boost");
}

struct tally_error *plan_governor(struct tweaks *tweaks, const char *value)
{
	policy_vec policies = { 0 };
	TRY(need_policies(tweaks, &policies));
	VEC_EACH(policy, &policies) {
		char known[HOST_LINE_MAX];
		if (host_read(tweaks->misread, known, sizeof(known),
			      "%s/scaling_available_governors", policy->folder) &&
		    !word_is_listed(known, value))
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "CPU %d has no governor '%.40s'", policy->cpu,
						      value),
					    "one of: %s", known);
		/* A change of governor can reset these two. */
		TRY(tweaks_add(tweaks, NULL, "%s/energy_performance_preference", policy->folder));
		if (kilohertz_in(policy, "scaling_setspeed"))
			TRY(tweaks_add(tweaks, NULL, "%s/scaling_setspeed", policy->folder));
		TRY(tweaks_add(tweaks, value, "%s/scaling_governor", policy->folder));
	}
	return NULL;
}

static struct tally_error *parse_frequency(const struct policy *policy, const char *value,
					   int64_t *kilohertz)
{
	if (text_equal(value, "base")) {
		*kilohertz = kilohertz_in(policy, "base_frequency");
		return *kilohertz ? NULL
				  : error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
							   "CPU %d does not say its base frequency",
							   policy->cpu),
						 "give one, as frequency=2GHz");
	}
	char *unit;
	double number = strtod(value, &unit);
	number *= text_equal_any_case(unit, "GHz")   ? 1e6
		  : text_equal_any_case(unit, "MHz") ? 1e3
						     : text_equal_any_case(unit, "kHz");
	if (!(number >= 1 && number < 1e9))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "'%.40s' is no frequency", value),
			"write it as 2.4GHz, 800MHz or base");
	*kilohertz = (int64_t)(number + 0.5);
	return NULL;
}

/* The kernel would take any frequency, and silently use another. */
static struct tally_error *check_frequency(const struct policy *policy, int64_t wanted,
					   const char *digits)
{
	int64_t least = kilohertz_in(policy, "cpuinfo_min_freq"),
		most = kilohertz_in(policy, "cpuinfo_max_freq");
	char steps[HOST_LINE_MAX];
	if (wanted < least || wanted > most)
		return error_new(TALLY_ERROR_INVALID, "CPU %d runs at %.7g to %.7g MHz",
				 policy->cpu, (double)least / 1e3, (double)most / 1e3);
	if (host_read(policy->misread, steps, sizeof(steps), "%s/scaling_available_frequencies",
		      policy->folder) &&
	    !word_is_listed(steps, digits))
		return error_advise(error_new(TALLY_ERROR_INVALID, "CPU %d has no step of %skHz",
					      policy->cpu, digits),
				    "one of these, in kHz: %s", steps);
	return NULL;
}

struct tally_error *plan_frequency(struct tweaks *tweaks, const char *value)
{
	policy_vec policies = { 0 };
	TRY(need_policies(tweaks, &policies));
	VEC_EACH(policy, &policies) {
		int64_t wanted;
		TRY(parse_frequency(policy, value, &wanted));
		const char *digits = arena_printf(tweaks->arena, "%" PRId64, wanted);
		TRY_ALLOC(digits);
		TRY(check_frequency(policy, wanted, digits));
		/* The least must never be above the most, on the way there or back. */
		bool down = wanted < kilohertz_in(policy, "scaling_min_freq");
		TRY(tweaks_add(tweaks, digits, "%s/scaling_%s_freq", policy->folder,
			       down ? "min" : "max"));
		TRY(tweaks_add(tweaks, digits, "%s/scaling_%s_freq", policy->folder,
			       down ? "max" : "min"));
	}
	return NULL;
}

static const char *governor_of(struct arena *arena, const struct policy *policy)
{
	char name[64] = "unknown";
	host_read(policy->misread, name, sizeof(name), "%s/scaling_governor", policy->folder);
	return arena_copy(arena, name);
}

static const char *range_of(struct arena *arena, const struct policy *policy)
{
	int64_t least = kilohertz_in(policy, "scaling_min_freq"),
		most = kilohertz_in(policy, "scaling_max_freq");
	return least == most ? arena_printf(arena, "%.7gMHz", (double)most / 1e3)
			     : arena_printf(arena, "%.7g-%.7gMHz", (double)least / 1e3,
					    (double)most / 1e3);
}

/* Each of the different things that @describe says of the policies. */
static struct tally_error *
read_policies(struct tweaks *tweaks, const char *(*describe)(struct arena *, const struct policy *),
	      const char **value)
{
	struct arena *arena = tweaks->arena;
	policy_vec policies = { 0 };
	TRY(need_policies(tweaks, &policies));
	*value = "";
	VEC_EACH(policy, &policies) {
		const char *word = describe(arena, policy);
		TRY_ALLOC(word);
		if (!word_is_listed(*value, word))
			TRY_ALLOC(*value = arena_printf(arena, "%s%s%s", *value, **value ? " " : "",
							word));
	}
	return NULL;
}

struct tally_error *read_governor(struct tweaks *tweaks, const char **value)
{
	return read_policies(tweaks, governor_of, value);
}

struct tally_error *read_frequency(struct tweaks *tweaks, const char **value)
{
	return read_policies(tweaks, range_of, value);
}
