#include "cli/compat/perf_version.h"

#include "base/text.h"

#define VARIABLE "PERFTALLY_PERF_VERSION"

static const struct perf_version versions[] = {
	{
		"6.1",
		{ [SCOPE_CPU] = 10,
		  [SCOPE_CORE] = 15,
		  [SCOPE_CLUSTER] = 20,
		  [SCOPE_CACHE] = 22,
		  [SCOPE_DIE] = 12,
		  [SCOPE_SOCKET] = 6,
		  [SCOPE_NODE] = 6 },
		.tid_width = 8,
		.metric_width = 35,
		.name_width_without_count = 25,
		.least_time_decimals = 2,
		.heads_summary = true,
		.titles_places = true,
		.cpu_title = "CPU",
		.sum_title = "cpus",
		.sum_key = "aggregate-number",
		.csv_time_title = " time",
		.csv_time_width = 16,
		.text_without_value = "",
		.json_without_value = "",
	},
	{
		"7.3",
		{ [SCOPE_CPU] = 6,
		  [SCOPE_CORE] = 18,
		  [SCOPE_CLUSTER] = 20,
		  [SCOPE_CACHE] = 22,
		  [SCOPE_DIE] = 12,
		  [SCOPE_SOCKET] = 6,
		  [SCOPE_NODE] = 6 },
		.tid_width = 7,
		.cgroup_width = 16,
		.metric_width = 38,
		.name_width_without_count = 32,
		.least_time_decimals = 9,
		.cpu_title = "cpu",
		.sum_title = "ctrs",
		.sum_key = "counters",
		.csv_time_title = "time",
		.quotes_metric = true,
		.text_without_value = "nan",
		.json_without_value = "none",
		.has_default_metrics = true,
		.splits_kinds_of_core = true,
		.no_merge_is_no_aggr = true,
		.topdown_is_metric_only = true,
	},
};

struct tally_error *perf_version_find(const struct perf_version **version)
{
	const char *wanted = getenv(VARIABLE);
	for (size_t i = 0; i < COUNT_OF(versions); i++) {
		const char *rest = wanted && *wanted ? text_after(wanted, versions[i].name) : "";
		if (rest && (!*rest || *rest == '.')) {
			*version = &versions[i];
			return NULL;
		}
	}
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      VARIABLE " is '%.40s', and perftally has no layouts of "
					       "that version of perf",
				      wanted),
			    "set it to %s, which is the default, or to %s", versions[0].name,
			    versions[1].name);
}
