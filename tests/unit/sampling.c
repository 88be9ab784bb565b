/* What `record` asks of PMUs that we do not have. The kernel here is a stand-in with their rules.
 */
#include <errno.h>
#include <fcntl.h>

#include "count/counters/trial.h"
#include "fixture.h"
#include "host/perf/perf.h"
#include "sample/record/sources.h"
#include "unit.h"

enum {
	LOADS = 0x1cd,
	LOADS_LEADER = 0x8203,
	TYPE_IBS = 11,
};

static struct rules {
	unsigned highest_precision;
	bool no_interrupts, no_branches, no_branch_types, needs_loads_leader, host_only, old;
} kernel;

static int refusal(const struct perf_event_attr *attr, uint64_t leader)
{
	if (kernel.old && (attr->build_id || attr->read_format & PERF_FORMAT_LOST))
		return EINVAL;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return 0;
	if (attr->precise_ip > kernel.highest_precision ||
	    (kernel.host_only && !attr->exclude_guest) ||
	    (attr->sample_period && kernel.no_interrupts) ||
	    (attr->branch_sample_type && kernel.no_branches))
		return EOPNOTSUPP;
	if ((attr->type == TYPE_IBS && !attr->sample_period) ||
	    (attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE && kernel.no_branch_types))
		return EINVAL;
	return kernel.needs_loads_leader && attr->config == LOADS &&
			       attr->sample_type & PERF_SAMPLE_DATA_SRC && leader != LOADS_LEADER
		       ? ENODATA
		       : 0;
}

int __wrap_host_perf_open(const struct perf_event_attr *attr, struct site site, int leader);
int __wrap_host_perf_open(const struct perf_event_attr *attr, struct site site, int leader)
{
	static uint64_t last_leader;
	(void)site;
	errno = refusal(attr, leader < 0 ? 0 : last_leader);
	last_leader = leader < 0 ? attr->config : last_leader;
	return errno ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Who gets a counter is for the labs to show, with the kernel's own scheduler. */
struct tally_error *__wrap_trial_watch(int leader, size_t count, enum trial_result *result);
struct tally_error *__wrap_trial_watch(int leader, size_t count, enum trial_result *result)
{
	(void)leader, (void)count;
	*result = TRIAL_RAN;
	return NULL;
}

static struct machine *machine;
static struct sources sources;
static struct record_outcome outcome;

static void forget(void)
{
	record_sources_free(&sources);
	record_outcome_free(&outcome);
	sources = (struct sources){ 0 };
	outcome = (struct record_outcome){ 0 };
}

static void use_x86(struct rules rules)
{
	forget();
	kernel = rules;
	machine = fixture_use_empty();
	fixture_put("100000", "/proc/sys/kernel/perf_event_max_sample_rate");
	fixture_put("4", PMU_FOLDER "/cpu/type");
	fixture_put("config:0-7", PMU_FOLDER "/cpu/format/event");
	fixture_put("config:8-15", PMU_FOLDER "/cpu/format/umask");
	fixture_put("config1:0-15", PMU_FOLDER "/cpu/format/ldlat");
}

static struct tally_error *choose(const char *events, struct sampling sampling)
{
	forget();
	struct record_request request = { .machine = machine,
					  .events = events ? fixture_parse(events) : NULL,
					  .sampling = sampling };
	return record_sources_choose(&sources, &request, &outcome);
}

static const struct perf_event_attr *chosen(const char *events, struct sampling sampling)
{
	assert_succeeds(choose(events, sampling));
	return &VEC_LAST(&sources.all)->attr;
}

static void assert_refused(const char *events, struct sampling sampling, const char *why)
{
	struct tally_error *error = choose(events, sampling);
	REQUIRE(error, "no error says: %s", why);
	assert_contains(error->cause, why);
	tally_error_free(error);
}

#define PLAIN ((struct sampling){ 0 })

TEST(apples_cores_are_sampled_without_guests_only_if_they_must_be)
{
	for (int host_only = 0; host_only < 2; host_only++) {
		forget();
		kernel = (struct rules){ .highest_precision = 3, .host_only = host_only };
		machine = fixture_use_empty();
		fixture_put("100000", "/proc/sys/kernel/perf_event_max_sample_rate");
		fixture_put("0-1", CPU_FOLDER "/online");
		fixture_put("8", PMU_FOLDER "/apple_icestorm_pmu/type");
		fixture_put("0", PMU_FOLDER "/apple_icestorm_pmu/cpus");
		fixture_put("9", PMU_FOLDER "/apple_firestorm_pmu/type");
		fixture_put("1", PMU_FOLDER "/apple_firestorm_pmu/cpus");
		chosen(NULL, PLAIN);
		assert_int_equal(sources.all.count, 2);
		VEC_EACH(source, &sources.all) {
			assert_int_equal(source->attr.type, source->pmu->type);
			assert_int_equal(source->attr.config, 0x02);
			assert_int_equal(source->attr.exclude_guest, host_only);
			assert_int_equal(source->attr.precise_ip, 0);
		}
	}
}

TEST(the_highest_precision_that_opens_is_taken)
{
	for (unsigned highest = 0; highest <= 3; highest++) {
		use_x86((struct rules){ .highest_precision = highest });
		assert_int_equal(chosen(NULL, PLAIN)->precise_ip, highest);
		assert_string_equal(outcome.events.items[0].name, "cycles");
		assert_int_equal(chosen("cycles:P", PLAIN)->precise_ip, highest);
	}
}

TEST(a_precision_that_is_asked_for_is_kept_or_refused)
{
	use_x86((struct rules){ .highest_precision = 2 });
	assert_int_equal(chosen("cycles:p", PLAIN)->precise_ip, 1);
	assert_int_equal(chosen("{cycles,cpu/event=0xc0/}:upp", PLAIN)->precise_ip, 2);
	assert_refused("cycles:ppp", PLAIN, "precision");
}

TEST(a_pmu_that_only_counts_gives_way_to_the_clock)
{
	use_x86((struct rules){ .no_interrupts = true });
	assert_int_equal(chosen(NULL, PLAIN)->type, PERF_TYPE_SOFTWARE);
	assert_int_equal(sources.all.count, 1);
	assert_contains(outcome.choices.items[0].cause, "takes no samples");
	assert_refused("cycles", PLAIN, "can be counted");
}

TEST(branches_have_their_types_where_the_kernel_can)
{
	struct sampling any = { .branches = PERF_SAMPLE_BRANCH_ANY };
	use_x86((struct rules){ .highest_precision = 3 });
	assert_int_equal(chosen(NULL, any)->branch_sample_type,
			 PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE);
	assert_true(chosen(NULL, (struct sampling){ .stacks = STACKS_LBR })->branch_sample_type &
		    PERF_SAMPLE_BRANCH_CALL_STACK);
	assert_false(chosen("cycles,page-faults", any)->sample_type & PERF_SAMPLE_BRANCH_STACK);
	kernel.no_branch_types = true;
	assert_int_equal(chosen(NULL, any)->branch_sample_type, PERF_SAMPLE_BRANCH_ANY);
	assert_int_equal(outcome.events.items[0].precision, 3);
	kernel.no_branches = true;
	assert_refused(NULL, any, "no such branch records");
}

TEST(intel_loads_get_their_leader_where_there_is_one)
{
	for (int needed = 0; needed <= 1; needed++) {
		use_x86((struct rules){ .highest_precision = 2, .needs_loads_leader = needed });
		fixture_put("event=0xcd,umask=0x1,ldlat=3", PMU_FOLDER "/cpu/events/mem-loads");
		if (needed)
			fixture_put("event=0x03,umask=0x82",
				    PMU_FOLDER "/cpu/events/mem-loads-aux");
		const struct perf_event_attr *attr =
			chosen(NULL, (struct sampling){ .loads = true });
		uint64_t fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
		assert_int_equal(attr->config, LOADS);
		assert_int_equal(attr->config1, 30);
		assert_int_equal(attr->precise_ip, 2);
		assert_int_equal(attr->sample_type & fields, fields);
		assert_int_equal(sources.all.count, 1 + needed);
		assert_int_equal(sources.written, 1);
	}
	chosen("{cpu/mem-loads-aux/,cpu/mem-loads/}", (struct sampling){ .addresses = true });
	assert_int_equal(sources.all.count, 2);
	assert_int_equal(sources.all.items[0].attr.config, LOADS_LEADER);
	assert_int_equal(sources.all.items[0].group, sources.all.items[1].group);
}

TEST(amd_loads_come_from_ibs)
{
	struct sampling loads = { .loads = true };
	use_x86((struct rules){ 0 });
	assert_refused(NULL, loads, "neither");
	use_x86((struct rules){ 0 });
	fixture_put("11", PMU_FOLDER "/ibs_op/type");
	assert_int_equal(chosen(NULL, loads)->type, TYPE_IBS);
}

TEST(rates_follow_terms_then_options_then_the_limit)
{
	use_x86((struct rules){ 0 });
	const struct perf_event_attr *attr =
		chosen("cpu/event=0x3c,period=5000/", (struct sampling){ .frequency = 99 });
	assert_false(attr->freq);
	assert_int_equal(attr->sample_period, 5000);
	assert_int_equal(chosen("cpu/event=0x3c,freq=7/", PLAIN)->sample_freq, 7);
	assert_int_equal(outcome.first_frequency, 0);

	fixture_put("1500", "/proc/sys/kernel/perf_event_max_sample_rate");
	assert_int_equal(chosen(NULL, PLAIN)->sample_freq, 750);
	assert_int_equal(outcome.first_frequency, 0);
	assert_int_equal(chosen(NULL, (struct sampling){ .frequency = 2000 })->sample_freq, 1500);
	assert_contains(outcome.choices.items[0].cause, "held to 1500 Hz");
}

TEST(the_start_is_faster_only_where_periods_make_up_for_it)
{
	use_x86((struct rules){ 0 });
	const struct sampling kinds[] = { PLAIN,
					  { .one_rate = true },
					  { .branches = PERF_SAMPLE_BRANCH_ANY },
					  { .latencies = true } };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		chosen(NULL, kinds[i]);
		assert_int_equal(outcome.first_frequency, i ? 0 : 19997);
	}
}

TEST(an_older_kernel_is_not_asked_for_what_it_lacks)
{
	use_x86((struct rules){ .old = true });
	assert_false(chosen(NULL, PLAIN)->read_format & PERF_FORMAT_LOST);
	assert_int_equal(refusal(&sources.tracker, 0), 0);
	kernel.old = false;
	chosen(NULL, PLAIN);
	assert_true(sources.tracker.build_id);
}

static int teardown(void **state)
{
	forget();
	return fixture_teardown(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(apples_cores_are_sampled_without_guests_only_if_they_must_be),
		cmocka_unit_test(the_highest_precision_that_opens_is_taken),
		cmocka_unit_test(a_precision_that_is_asked_for_is_kept_or_refused),
		cmocka_unit_test(a_pmu_that_only_counts_gives_way_to_the_clock),
		cmocka_unit_test(branches_have_their_types_where_the_kernel_can),
		cmocka_unit_test(intel_loads_get_their_leader_where_there_is_one),
		cmocka_unit_test(amd_loads_come_from_ibs),
		cmocka_unit_test(rates_follow_terms_then_options_then_the_limit),
		cmocka_unit_test(the_start_is_faster_only_where_periods_make_up_for_it),
		cmocka_unit_test(an_older_kernel_is_not_asked_for_what_it_lacks),
	};
	return cmocka_run_group_tests(tests, NULL, teardown);
}
