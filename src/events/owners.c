/* Which PMUs count a name: those that have it in sysfs, in the catalog, or by architecture. */
#include <fnmatch.h>

#include "events/arm.h"
#include "events/resolve.h"
#include "events/vendor.h"

/* Events that the kernel offers where the hardware has them, and their names in formulas. */
static const struct kernel_event {
	char alias[22], vendor_name[32];
	char device[4]; /* empty for a core */
} kernel_events[] = {
	{ "tsc", "", "msr" },
	{ "slots" },
	{ "topdown-retiring", "PERF_METRICS.RETIRING" },
	{ "topdown-bad-spec", "PERF_METRICS.BAD_SPECULATION" },
	{ "topdown-fe-bound", "PERF_METRICS.FRONTEND_BOUND" },
	{ "topdown-be-bound", "PERF_METRICS.BACKEND_BOUND" },
	{ "topdown-heavy-ops", "PERF_METRICS.HEAVY_OPERATIONS" },
	{ "topdown-br-mispredict", "PERF_METRICS.BRANCH_MISPREDICTS" },
	{ "topdown-fetch-lat", "PERF_METRICS.FETCH_LATENCY" },
	{ "topdown-mem-bound", "PERF_METRICS.MEMORY_BOUND" },
	{ "cycles-t" },
	{ "cycles-ct" },
	{ "tx-start" },
	{ "el-start" },
};

static const struct kernel_event *kernel_event(const char *name)
{
	for (size_t i = 0; *name && i < COUNT_OF(kernel_events); i++)
		if (text_equal_any_case(name, kernel_events[i].alias) ||
		    text_equal_any_case(name, kernel_events[i].vendor_name))
			return &kernel_events[i];
	return NULL;
}

struct tally_error *resolver_define(struct resolver *resolver, struct pmu *pmu, const char *name,
				    struct definition *definition)
{
	struct machine *machine = resolver->machine;
	const struct kernel_event *kernel = kernel_event(name);
	/* Small cores have events of the metrics' names, but not the metrics' register. */
	if (kernel && machine_find_alias(machine, pmu, "slots"))
		name = kernel->alias;
	bool arm = pmu_is_arm_core(pmu);
	*definition = (struct definition){ machine_find_alias(machine, pmu, name),
					   .arm = arm ? arm_event_by_name(name) : NULL };
	if (kernel || (definition->alias && !arm))
		return NULL;

	const struct vendor_tables *vendor;
	struct tally_error *error = vendor_open(resolver->list, machine, &vendor);
	/* Arm's own events count without the catalog, which only adds their errata. */
	if (error && !definition_exists(definition))
		return error;
	if (error) {
		tally_error_free(error);
		return NULL;
	}
	definition->vendor = vendor_find(vendor, name, pmu->name);
	/* If only another kind of core is said to have it, this one's 0 would hide in the sum. */
	if (!definition->vendor.name && vendor_knows_core(vendor, pmu) &&
	    vendor_find(vendor, name, NULL).name)
		definition->arm = NULL;
	return NULL;
}

struct tally_error *resolver_knows(struct resolver *resolver, const char *name, bool *known)
{
	const struct vendor_tables *vendor;
	*known = kernel_event(name);
	if (*known)
		return NULL;
	TRY(vendor_open(resolver->list, resolver->machine, &vendor));
	*known = vendor_find(vendor, name, NULL).name;
	return NULL;
}

bool pmu_answers_to(const char *pmu, const char *typed)
{
	const char *short_name = text_after(pmu, "uncore_") ?: pmu;
	const char *rest = text_after(pmu, typed) ?: text_after(short_name, typed);
	uint64_t number;
	if (rest && *typed)
		return !*rest || (*rest == '_' && text_to_u64(rest + 1, 10, &number));
	return fnmatch(typed, pmu, FNM_CASEFOLD) == 0 ||
	       fnmatch(typed, short_name, FNM_CASEFOLD) == 0;
}

static struct tally_error *add_absent_device(struct resolver *resolver, const char *pmu)
{
	return resolver_add_absent(
		resolver, SOURCE_DEVICE,
		arena_printf(resolver->arena, "the kernel has no PMU '%s' for it here", pmu),
		"virtual machines seldom have such PMUs; on others, the kernel may be too old for "
		"this processor, or lack the driver");
}

/* Without a code, the survey rules it out, and knows whether that is for want of any PMU. */
static struct tally_error *add_absent_core(struct resolver *resolver, const char *kind)
{
	const pmu_vec *cores;
	struct event *event;
	TRY(machine_cores(resolver->machine, &cores));
	if (!kind || cores->items[0]->assumed || !text_equal(cores->items[0]->name, "cpu"))
		return resolver_add(resolver, SOURCE_CORE, &event);
	return resolver_add_absent(resolver, SOURCE_CORE,
				   "its code depends on the kind of core, and the kernel does not "
				   "tell the kinds apart",
				   "that takes Linux 5.13 or later, outside a virtual machine");
}

static struct tally_error *find_cores(struct resolver *resolver, const char *name, pmu_vec *owners)
{
	const pmu_vec *cores;
	TRY(machine_cores(resolver->machine, &cores));
	VEC_EACH(pmu, cores) {
		struct definition definition = { 0 };
		if (!(*pmu)->assumed)
			TRY(resolver_define(resolver, *pmu, name, &definition));
		if (definition_exists(&definition))
			TRY_ALLOC(VEC_PUSH(resolver->arena, owners, *pmu));
	}
	return NULL;
}

/* Instances of one kind of device add up; different kinds do not. */
static struct tally_error *add_device(struct resolver *resolver, struct word name, struct pmu *pmu,
				      pmu_vec *owners)
{
	const char *first = owners->count ? owners->items[0]->name : pmu->name;
	if (strncmp(first, pmu->name,
		    strcspn(first, "0123456789") + !strpbrk(first, "0123456789")) != 0)
		return resolver_blame(
			resolver, name,
			error_advise(error_new(TALLY_ERROR_INVALID,
					       "both %s and %s have this event", first, pmu->name),
				     "name the PMU, as in %s/%s/", first, name.text));
	TRY_ALLOC(VEC_PUSH(resolver->arena, owners, pmu));
	return NULL;
}

/* By the catalog, or without one by sysfs, which takes reading every PMU's folder. */
static struct tally_error *find_devices(struct resolver *resolver, struct word name,
					const struct vendor_tables *vendor, pmu_vec *owners)
{
	struct machine *machine = resolver->machine;
	VEC_EACH(known, machine_pmu_names(machine)) {
		struct pmu *pmu = NULL;
		if (!vendor || vendor_find(vendor, name.text, *known).name)
			TRY(machine_pmu(machine, *known, &pmu));
		if (pmu && !pmu->core && (vendor || machine_find_alias(machine, pmu, name.text)))
			TRY(add_device(resolver, name, pmu, owners));
	}
	return NULL;
}

static struct tally_error *resolve_amended(struct resolver *resolver, struct word name,
					   struct word terms)
{
	const struct kernel_event *kernel = kernel_event(name.text);
	if (kernel && *kernel->device) {
		struct pmu *pmu;
		TRY(machine_pmu(resolver->machine, kernel->device, &pmu));
		return pmu ? resolve_on(resolver, &(pmu_vec){ &pmu, 1, 1 }, name, terms, false)
			   : add_absent_device(resolver, kernel->device);
	}
	pmu_vec owners = { 0 };
	TRY(find_cores(resolver, name.text, &owners));
	if (owners.count)
		return resolve_on(resolver, &owners, name, terms, true);
	if (kernel)
		return add_absent_core(resolver, NULL);

	const struct vendor_tables *vendor;
	TRY(vendor_open(resolver->list, resolver->machine, &vendor));
	struct vendor_event known = vendor_find(vendor, name.text, NULL);
	if (known.name && vendor_is_core_event(&known))
		return add_absent_core(resolver, known.pmu);
	if (known.name)
		TRY(find_devices(resolver, name, vendor, &owners));
	/* A newer device than the catalog knows may have the name in sysfs. */
	if (!owners.count && (!known.name || known.compatible))
		TRY(find_devices(resolver, name, NULL, &owners));
	if (!owners.count && known.name)
		return add_absent_device(resolver, known.pmu);
	return owners.count ? resolve_on(resolver, &owners, name, terms, false) : NULL;
}

struct tally_error *resolve_owned(struct resolver *resolver, struct word name)
{
	/* Where sysfs is hidden, only libpfm can encode a name. */
	if (strchr(name.text, ':') || !machine_pmu_names(resolver->machine)->count)
		return NULL;
	return resolve_amended(resolver, name, NO_WORD);
}

/* Whether some machines have such a PMU, so that its name is no mistake. */
static bool is_usual_device(const char *typed)
{
	const char *devices[] = { "msr", "power", "cstate_core", "cstate_module", "cstate_pkg" };
	return texts_find_any_case(&(string_vec){ devices, COUNT_OF(devices) }, typed);
}

/* @name is none of this machine's PMUs: an event, as in EVENT/cmask=1/, or a missing PMU. */
static struct tally_error *resolve_without_pmu(struct resolver *resolver, struct word name,
					       struct word terms)
{
	if (pmu_name_is_tracer(name.text))
		return resolver_refuse_trace(resolver, name.text);
	if (is_usual_device(name.text))
		return add_absent_device(resolver, name.text);
	size_t before = resolver->list->events.count;
	TRY(resolve_amended(resolver, name, terms));
	if (resolver->list->events.count > before)
		return NULL;
	TRY(resolve_builtin(resolver, name));
	if (resolver->list->events.count > before)
		return resolver_annotate(resolver, terms);
	const struct vendor_tables *vendor;
	TRY(vendor_open(resolver->list, resolver->machine, &vendor));
	const char *missing = vendor_find_pmu(vendor, name.text);
	if (missing)
		return text_after(missing, "cpu_") ? add_absent_core(resolver, missing)
						   : add_absent_device(resolver, name.text);
	return resolver_unknown(resolver, name, "PMU", machine_pmu_names(resolver->machine),
				"the PMUs of this machine are the folders in " PMU_FOLDER);
}

struct tally_error *resolve_terms(struct resolver *resolver, struct word name, struct word terms)
{
	struct machine *machine = resolver->machine;
	pmu_vec pmus = { 0 };
	VEC_EACH(known, machine_pmu_names(machine)) {
		struct pmu *pmu = NULL;
		if (pmu_answers_to(*known, name.text))
			TRY(machine_pmu(machine, *known, &pmu));
		if (pmu && (!pmus.count || pmu->core == pmus.items[0]->core))
			TRY_ALLOC(VEC_PUSH(resolver->arena, &pmus, pmu));
	}
	if (pmus.count)
		return resolve_on(resolver, &pmus, NO_WORD, terms, false);
	if (!text_equal_any_case(name.text, "cpu"))
		return resolve_without_pmu(resolver, name, terms);

	/* "cpu" is whatever the cores have: several PMUs, one of another name, or none. */
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	return cores->items[0]->assumed ? add_absent_core(resolver, NULL)
					: resolve_on(resolver, cores, NO_WORD, terms, true);
}
