/* libpfm's names, as Google Benchmark and PAPI take them. */
#include <pthread.h>

#include "base/library.h"
#include "events/nominal.h"
#include "events/resolve.h"
#include "events/vendor.h"

/* After the kernel's perf_event.h, so that it does not bring its own copy. */
#include <perfmon/pfmlib_perf_event.h>

#define PFM_FUNCTIONS(X)                                                                           \
	X(pfm_initialize)                                                                          \
	X(pfm_strerror)                                                                            \
	X(pfm_get_os_event_encoding)                                                               \
	X(pfm_get_pmu_info)                                                                        \
	X(pfm_get_event_info)                                                                      \
	X(pfm_get_event_next)

LIBRARY_DEFINE(pfm, PFM_FUNCTIONS, "libpfm.so.4", "libpfm4", "vendor event names")

/* libpfm keeps its state in globals. Held from load() to pfm_release(). */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct tally_error *load(struct resolver *resolver)
{
	struct pfm *pfm;
	TRY_ALLOC(ARENA_NEW(resolver->arena, pfm, 1));
	TRY(pfm_bind(pfm));
	pthread_mutex_lock(&lock);
	resolver->pfm = pfm;
	int result = pfm->pfm_initialize();
	if (result != PFM_SUCCESS)
		return error_new(TALLY_ERROR_UNSUPPORTED, "libpfm cannot start: %s",
				 pfm->pfm_strerror(result));
	return NULL;
}

/*
 * Unloading matters: a forked command's peak memory would include libpfm's tables. It is not
 * terminated, because the program around us may be using it too.
 */
void pfm_release(struct pfm *pfm)
{
	if (!pfm)
		return;
	library_close(pfm->handle);
	pthread_mutex_unlock(&lock);
}

static struct tally_error *add_for_pmu(struct resolver *resolver, uint32_t type,
				       const uint64_t config[3])
{
	struct event *event;
	VEC_EACH(name, machine_pmu_names(resolver->machine)) {
		struct pmu *pmu;
		TRY(machine_pmu(resolver->machine, *name, &pmu));
		if (!pmu || pmu->type != type)
			continue;
		TRY(resolver_add(resolver, pmu->core ? SOURCE_CORE : SOURCE_DEVICE, &event));
		return resolver_add_code(
			resolver, event,
			(struct event_code){ pmu, type,
					     .config = { config[0], config[1], config[2] } });
	}
	/* A code for a core PMU that is not here: left without one, it is ruled out later. */
	return resolver_add(resolver, SOURCE_CORE, &event);
}

struct tally_error *resolve_pfm(struct resolver *resolver, struct word name)
{
	if (resolver->quiet && !strpbrk(name.text, "_:"))
		return NULL;
	/* A name in the catalog's style that neither knows is better served by its suggestions. */
	const struct vendor_tables *vendor = resolver->list->vendor;
	bool catalog_explains = vendor && vendor->tables.count && !strchr(name.text, ':');
	if (!resolver->pfm) {
		struct tally_error *error = load(resolver);
		/* Without libpfm, a mistyped generic name should still get its suggestions. */
		if (error && strpbrk(name.text, "_.") && !resolver->closed_tracefs &&
		    !catalog_explains)
			return resolver_blame(resolver, name, error);
		tally_error_free(error);
		if (error)
			return NULL;
	}
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	int result = resolver->pfm->pfm_get_os_event_encoding(name.text, PFM_PLM0 | PFM_PLM3,
							      PFM_OS_PERF_EVENT, &request);
	if (result == PFM_ERR_NOTFOUND ||
	    (result != PFM_SUCCESS && (catalog_explains || !strchr(name.text, '_'))))
		return NULL;
	if (result != PFM_SUCCESS)
		return resolver_blame(resolver, name,
				      error_new(TALLY_ERROR_INVALID, "libpfm refuses '%.80s': %s",
						name.text, resolver->pfm->pfm_strerror(result)));

	const pmu_vec *cores;
	TRY(machine_cores(resolver->machine, &cores));
	const uint64_t config[3] = { attr.config, attr.config1, attr.config2 };
	/* A raw code is for one kind of core only, except where the architecture defines it. */
	bool for_one_pmu =
		attr.type >= PERF_TYPE_MAX || (attr.type == PERF_TYPE_RAW && cores->count > 1 &&
					       !pmu_is_arm_core(cores->items[0]));
	TRY((for_one_pmu ? add_for_pmu : resolve_numbers)(resolver, attr.type, config));
	if (attr.exclude_user != attr.exclude_kernel)
		VEC_LAST(&resolver->list->events)->modifiers =
			attr.exclude_user ? MODIFIER_KERNEL : MODIFIER_USER;
	return NULL;
}

void pfm_add_names(struct resolver *resolver, string_vec *names)
{
	const struct pfm *pfm = resolver->pfm;
	for (int id = PFM_PMU_NONE; pfm && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		if (pfm->pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int at = pmu.first_event; at >= 0; at = pfm->pfm_get_event_next(at)) {
			pfm_event_info_t event = { .size = sizeof(event) };
			if (pfm->pfm_get_event_info(at, PFM_OS_NONE, &event) == PFM_SUCCESS &&
			    !VEC_PUSH(resolver->arena, names, event.name))
				return;
		}
	}
}

struct tally_error *pfm_nominal_counters(struct arena *arena, nominal_vec *models)
{
	struct resolver resolver = { .arena = arena };
	struct tally_error *error = load(&resolver);
	for (int id = PFM_PMU_NONE; !error && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		if (resolver.pfm->pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS ||
		    !pmu.is_present || pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		struct nominal_counters model = { arena_copy(arena, pmu.desc), pmu.num_cntrs,
						  pmu.num_fixed_cntrs };
		if (!model.model || !VEC_PUSH(arena, models, model))
			error = error_no_memory();
	}
	pfm_release(resolver.pfm);
	return error;
}
