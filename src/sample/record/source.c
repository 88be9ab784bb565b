#include "sample/record/source.h"

enum {
	IBS_SOFTWARE_FILTER = 1, /* swfilt, in config2 */
	IBS_PERIOD_STEP = 16,
	X86_STACK_POINTER = 1 << 7, /* of the kernel's perf_regs.h */
};

struct perf_event_attr source_attr(const struct source *source)
{
	struct perf_event_attr attr = source->attr;
	if (!source_uses_ibs(source)) {
		/* Or the kernel would join a PEBS record's address to the interrupt's registers. */
		if (attr.precise_ip && attr.sample_regs_user &&
		    !pmu_ignores_precision(source->pmu)) {
			attr.sample_type |= PERF_SAMPLE_REGS_INTR;
			attr.sample_regs_intr = X86_STACK_POINTER;
		}
		return attr;
	}
	if (source->ibs_filters_modes && (attr.exclude_kernel || attr.exclude_user))
		attr.config2 |= IBS_SOFTWARE_FILTER;
	/* The driver rounds it without a word, and samples of a fixed period do not state it. */
	if (!attr.freq && attr.sample_period > IBS_PERIOD_STEP)
		attr.sample_period -= attr.sample_period % IBS_PERIOD_STEP;
	return attr;
}

bool source_runs_on(const struct source *source, int cpu)
{
	const struct pmu *pmu = source->pmu;
	return !pmu || pmu->assumed || (!pmu->core && !pmu->system_wide) ||
	       cpus_has(&pmu->cpus, cpu);
}

bool source_uses_ibs(const struct source *source)
{
	if (!source->beside_ibs)
		return false;
	return source->pmu->core ? source->attr.precise_ip > 0
				 : text_after(source->pmu->name, "ibs_") != NULL;
}

bool source_takes_whole_cpus(const struct source *source)
{
	return source->ibs_lacks_threads && source_uses_ibs(source);
}
