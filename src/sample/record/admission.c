#include "sample/record/admission.h"

#include <errno.h>

#include "host/perf/perf.h"
#include "sample/record/contents.h"
#include "sample/record/pebs.h"

enum {
	SHORT_PERIOD = 127,
};

struct applicant {
	struct survey *survey;
	struct machine *machine;
	struct source *source;
	const struct source *leader;
};

static struct tally_error *refuse(enum tally_error_code code, const char *name, struct reason why)
{
	struct tally_error *error = error_new(code, "cannot sample %.200s: %s", name, why.cause);
	return why.remedy ? error_advise(error, "%s", why.remedy) : error;
}

struct tally_error *cannot_sample(const char *name, struct reason why)
{
	return refuse(TALLY_ERROR_UNSUPPORTED, name, why);
}

struct tally_error *may_not_sample(const char *name, struct reason why)
{
	return refuse(TALLY_ERROR_DENIED, name, why);
}

static int try_at(struct site site, struct perf_event_attr attr, const struct source *leader)
{
	struct perf_event_attr first = leader ? leader->attr : attr;
	first.disabled = 1;
	int fd = host_perf_open(&first, site, -1),
	    member = leader && fd >= 0 ? host_perf_open(&attr, site, fd) : -1,
	    number = fd < 0 || (leader && member < 0) ? errno : 0;
	host_perf_close(member);
	host_perf_close(fd);
	return number;
}

int admit_attr(struct perf_event_attr attr)
{
	return try_at(SITE_SELF, attr, NULL);
}

/* Gives 0 or an errno. */
static int try_source(const struct applicant *applicant, const struct source *source)
{
	const struct pmu *pmu = source->pmu;
	const struct cpus *cpus =
		pmu->system_wide ? &pmu->cpus : machine_online(applicant->machine);
	struct site site = SITE_SELF;
	if (pmu->system_wide || source_takes_whole_cpus(source))
		site = (struct site){ .pid = -1, .cpu = cpus_next(cpus, 0) };
	return try_at(site, source_attr(source), applicant->leader);
}

/* Adds the branches' types where the kernel has them. */
static int try_with_branch_types(const struct applicant *applicant)
{
	struct source *source = applicant->source, typed = *source;
	uint64_t branches = source->attr.branch_sample_type;
	typed.attr.branch_sample_type |= PERF_SAMPLE_BRANCH_TYPE_SAVE;
	if (!branches || branches & PERF_SAMPLE_BRANCH_CALL_STACK || try_source(applicant, &typed))
		return try_source(applicant, source);
	*source = typed;
	return 0;
}

/* Before Linux 6.2, IBS follows no thread. */
static int try_on_whole_cpus(const struct applicant *applicant)
{
	applicant->source->ibs_lacks_threads = true;
	int number = try_source(applicant, applicant->source);
	applicant->source->ibs_lacks_threads =
		!number || (number == EACCES && !host_perf_has_one_context());
	return applicant->source->ibs_lacks_threads ? number : EINVAL;
}

/* @background may be NULL. */
static struct tally_error *refuse_as_denied(const struct applicant *applicant, int paranoid,
					    const char *activity, const char *background)
{
	struct arena *arena = &applicant->survey->arena;
	struct reason why;
	TRY(access_explain(arena, EACCES, paranoid, activity, &why));
	if (background)
		TRY_ALLOC(why.cause = arena_printf(arena, "%s, and %s", background, why.cause));
	return may_not_sample(applicant->source->name, why);
}

static struct tally_error *refuse_whole_cpus(const struct applicant *applicant)
{
	return refuse_as_denied(applicant, 0, "sampling those",
				"before Linux 6.2 IBS takes whole CPUs");
}

static struct tally_error *refuse_ibs_modes(const struct applicant *applicant)
{
	static const char cause[] = "before Linux 6.14 IBS cannot be kept to one mode";
	if (applicant->survey->access.level == ACCESS_KERNEL)
		return cannot_sample(applicant->source->name,
				     (struct reason){ cause, "leave out the u or k" });
	return host_perf_has_one_context()
		       ? refuse_as_denied(applicant, 1, "sampling the kernel", cause)
		       : refuse_whole_cpus(applicant);
}

/* Finds the wish that the kernel refuses, by leaving out one after the other. */
static struct tally_error *explain_refusal(const struct applicant *applicant, int number)
{
	const struct source *source = applicant->source;
	const struct perf_event_attr *attr = &source->attr;
	struct source plainer = *source;
	TRY(survey_shortage(number));
	if (number == EACCES && source_takes_whole_cpus(source))
		return refuse_whole_cpus(applicant);
	if (number == EACCES)
		return refuse_as_denied(applicant, source->pmu->system_wide ? 0 : 1,
					"sampling it in this way", NULL);
	if (number == EINVAL && source_uses_ibs(source) && !source->ibs_filters_modes &&
	    (attr->exclude_kernel || attr->exclude_user))
		return refuse_ibs_modes(applicant);

	plainer.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	plainer.attr.branch_sample_type = 0;
	if (attr->branch_sample_type && !try_source(applicant, &plainer))
		return cannot_sample(
			source->name,
			source_uses_ibs(source)
				? (struct reason){ "its precise samples come from IBS, "
						   "which has no branch records",
						   "leave out the p" }
				: contents_no_branches());
	plainer.attr.precise_ip = 0;
	if (attr->precise_ip && !try_source(applicant, &plainer))
		return cannot_sample(
			source->name,
			(struct reason){ "this CPU does not offer that precision for it",
					 "leave out the p: the highest that works is taken" });
	plainer.attr.sample_period = plainer.attr.freq = 0;
	struct reason why = { "it can be counted, but its PMU takes no samples at this rate",
			      "count it with 'perftally stat', or sample cpu-clock" };
	if (try_source(applicant, &plainer)) {
		why.remedy = NULL;
		TRY_ALLOC(why.cause = arena_printf(&applicant->survey->arena,
						   "the kernel refuses it (%s)", strerror(number)));
	}
	return cannot_sample(source->name, why);
}

static struct tally_error *refuse_without_pebs(const struct applicant *applicant, const char *twin)
{
	struct reason why = { "on this CPU it writes no precise (PEBS) records",
			      "leave out the p" };
	if (twin)
		TRY_ALLOC(why.remedy = arena_printf(&applicant->survey->arena,
						    "leave out the p, or sample %s", twin));
	return cannot_sample(applicant->source->name, why);
}

/*
 * From Golden Cove on, the highest precision has no period under 128. The kernel refuses such a
 * period, but where a frequency calls for one, it states that and waits for 128 all the same.
 */
static bool has_least_period(const struct applicant *applicant)
{
	struct source probe = *applicant->source;
	/* Running code always has plenty of these. */
	bool is_steady = word_is_listed("cycles instructions ref-cycles bus-cycles", probe.meaning);
	if (!probe.attr.freq || probe.most_precision < HIGHEST_PRECISION || is_steady)
		return false;
	probe.attr.precise_ip = HIGHEST_PRECISION;
	probe.attr.freq = 0;
	probe.attr.sample_period = SHORT_PERIOD;
	return try_source(applicant, &probe) == EINVAL;
}

/* What is worth trying: that a precision opens does not show that it gives samples. */
static struct tally_error *bound_precision(struct sources *sources,
					   const struct applicant *applicant, unsigned asked)
{
	struct source *source = applicant->source;
	source->least_precision = source->most_precision = asked;
	source->precision_is_asked = asked;
	if (!source->pmu->core || pmu_ignores_precision(source->pmu))
		return NULL;
	struct pebs_verdict pebs;
	TRY(pebs_judge(sources, applicant->machine, source, &pebs));
	if (asked && pebs.support == PEBS_LACKING && !pebs_replace_instructions(source, &pebs))
		return refuse_without_pebs(applicant, pebs.twin);
	/* An operation that IBS picks has retired long before its interrupt copies the stack. */
	if (asked || (source->beside_ibs && source->attr.sample_stack_user))
		return NULL;
	source->least_precision = pebs.support == PEBS_NEEDED;
	source->most_precision = pebs.support >= PEBS_OFFERED ? HIGHEST_PRECISION : 0;
	return NULL;
}

struct tally_error *admit_source(struct sources *sources, const struct record_request *request,
				 struct source *source, unsigned modifiers,
				 const struct source *leader)
{
	struct machine *machine = request->machine;
	const struct applicant applicant = { &sources->survey, machine, source, leader };
	struct pmu *ibs;
	TRY(machine_pmu(machine, "ibs_op", &ibs));
	source->beside_ibs = ibs;
	source->ibs_filters_modes = ibs && machine_find_format(machine, ibs, "swfilt");
	source->wants_most_precision = modifiers & MODIFIER_MOST_PRECISE;
	TRY(bound_precision(sources, &applicant,
			    (unsigned)__builtin_popcount(modifiers & MODIFIER_PRECISE)));
	source->has_least_period = has_least_period(&applicant);
	if (source->has_least_period && !source->precision_is_asked)
		source->most_precision--;
	for (;; source->most_precision--) {
		source->attr.precise_ip = source->most_precision;
		int number = try_with_branch_types(&applicant);
		if (!number)
			return NULL;
		bool is_last = source->most_precision == source->least_precision;
		if (number == EINVAL && source_uses_ibs(source) &&
		    (is_last || request->target.kind == TARGET_CPUS))
			number = try_on_whole_cpus(&applicant);
		if (!number || is_last)
			return number ? explain_refusal(&applicant, number) : NULL;
	}
}
