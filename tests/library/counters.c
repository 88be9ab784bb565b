/* The public calls on sets of counters, with the host's software events. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../unit/unit.h"
#include "../workloads/workload.h"
#include "pool.h"

/* A sanitizer takes page faults of its own. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SLACK 60
#else
#define SLACK 0
#endif

#define assert_faults(value, expected) assert_in_range(value, expected, (expected) + SLACK)

enum {
	THREADS = 4
};

static struct tally_counters *open_with(const char *events, uint64_t flags)
{
	struct tally_counters *counters;
	struct tally_options options = { sizeof(options), flags };
	assert_succeeds(tally_counters_open_with(events, &options, &counters));
	return counters;
}

static uint64_t exact_value(struct tally_counters *counters)
{
	uint64_t values[4];
	assert_int_equal(tally_counters_read(counters, values), TALLY_EXACT);
	return values[0];
}

/* Where perf events are forbidden, the kernel's accounts stand in, and others cannot read those. */
static void needs_perf_events(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_SOFTWARE };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0)
		skip();
	close(fd);
}

static void run_threads(void *(*function)(void *), void *arguments, size_t size)
{
	pthread_t threads[THREADS];
	for (size_t i = 0; i < THREADS; i++)
		assert_false(
			pthread_create(&threads[i], NULL, function, (char *)arguments + i * size));
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static size_t open_descriptors(int *without_cloexec)
{
	size_t count = 0;
	*without_cloexec = 0;
	for (int fd = 0; fd < 1024; fd++) {
		int flags = fcntl(fd, F_GETFD);
		count += flags >= 0;
		*without_cloexec += flags == 0;
	}
	return count;
}

TEST(values_are_in_the_order_asked_and_count_from_the_open)
{
	struct tally_counters *counters;
	uint64_t values[4];
	touch_pages(50);
	assert_succeeds(
		tally_counters_open("major-faults,wall-time,page-faults,task-clock", &counters));
	touch_pages(1000);
	usleep(20000);
	assert_int_equal(tally_counters_read(counters, values), TALLY_EXACT);
	assert_int_equal(tally_counters_size(counters), 4);
	assert_in_range(values[0], 0, 5);
	assert_true(values[1] >= 20000000 && values[3] > 100000 && values[3] < values[1]);
	assert_in_range(values[2], 1000, 1005 + SLACK);
	tally_counters_close(counters);
}

TEST(a_read_with_a_size_stays_in_its_array)
{
	struct tally_counters *counters = open_with("page-faults,major-faults", 0);
	uint64_t values[3] = { 1, 2, 3 };
	touch_pages(100);
	assert_int_equal(tally_counters_read_n(counters, values, 1), TALLY_NOT_COUNTED);
	assert_true(values[0] == TALLY_NO_VALUE && values[1] == 2);
	for (size_t count = 2; count <= 3; count++) {
		assert_int_equal(tally_counters_read_n(counters, values, count), TALLY_EXACT);
		assert_in_range(values[0], 100, 110 + SLACK);
		assert_int_equal(values[2], 3);
	}
	assert_int_equal(tally_counters_read_n(counters, NULL, 1), TALLY_NOT_COUNTED);
	assert_int_equal(tally_counters_read_n(NULL, values, 3), TALLY_NOT_COUNTED);
	tally_counters_close(counters);
}

TEST(pauses_and_stops_are_left_out_and_a_start_is_from_zero)
{
	static const char *const lists[] = { "page-faults", "page-faults,wall-time" };
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		struct tally_counters *counters = open_with(lists[i], TALLY_STOPPED);
		touch_pages(10);
		uint64_t values[2];
		assert_int_equal(tally_counters_read(counters, values), TALLY_NOT_COUNTED);
		assert_true(values[0] == TALLY_NO_VALUE);
		tally_counters_start(counters);
		touch_pages(100);
		tally_counters_pause(counters);
		tally_counters_pause(counters);
		touch_pages(1000);
		assert_faults(exact_value(counters), 100);
		tally_counters_resume(counters);
		touch_pages(200);
		tally_counters_resume(counters);
		assert_faults(exact_value(counters), 300);
		tally_counters_stop(counters);
		touch_pages(1000);
		tally_counters_resume(counters);
		touch_pages(400);
		assert_faults(exact_value(counters), 700);
		tally_counters_start(counters);
		touch_pages(70);
		assert_faults(exact_value(counters), 70);
		tally_counters_close(counters);
	}
}

TEST(the_loop_counts_from_zero_each_time_and_ends_stopped)
{
	struct tally_counters *counters = open_with("page-faults", TALLY_PASSES);
	for (int round = 0; round < 2; round++) {
		size_t turns = 0;
		for (; tally_counters_next_pass(counters); turns++)
			touch_pages(100);
		touch_pages(100);
		assert_int_equal(turns, 1);
		assert_faults(exact_value(counters), 100);
	}
	tally_counters_close(counters);
}

static void *count_own_faults(void *result)
{
	uint64_t *pages = result;
	struct tally_counters *counters;
	struct tally_error *error =
		tally_counters_open("page-faults,PERF_COUNT_SW_TASK_CLOCK", &counters);
	uint64_t values[2] = { 0 };
	if (!error) {
		touch_pages(1);
		tally_counters_start(counters);
		touch_pages(*pages);
		*pages = tally_counters_read(counters, values) == TALLY_EXACT ? values[0] : 0;
		tally_counters_close(counters);
	} else {
		*pages = 0;
	}
	tally_error_free(error);
	return NULL;
}

TEST(each_thread_has_its_own_counts)
{
	uint64_t pages[THREADS] = { 1000, 2000, 3000, 4000 };
	run_threads(count_own_faults, pages, sizeof(*pages));
	for (size_t i = 0; i < THREADS; i++)
		assert_faults(pages[i], 1000 * (i + 1));
}

TEST(a_then_b_then_a_again_give_the_same)
{
	struct tally_counters *sets[] = { open_with("page-faults", TALLY_STOPPED),
					  open_with("minor-faults,task-clock", TALLY_STOPPED) };
	for (int i = 0; i < 4; i++) {
		tally_counters_start(sets[i % 2]);
		touch_pages(500);
		tally_counters_stop(sets[i % 2]);
		assert_faults(exact_value(sets[i % 2]), 500);
	}
	tally_counters_close(sets[0]);
	tally_counters_close(sets[1]);
}

static void *touch_a_thousand(void *unused)
{
	touch_pages(1000);
	return unused;
}

static void in_child(void (*function)(struct tally_counters *), struct tally_counters *counters)
{
	int status;
	pid_t child = fork();
	if (!child) {
		function(counters);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void touch_many(struct tally_counters *counters)
{
	(void)counters;
	touch_pages(20000);
}

TEST(later_threads_count_only_on_request_and_processes_never)
{
	needs_perf_events();
	struct tally_counters *own = open_with("page-faults", 0),
			      *all = open_with("page-faults", TALLY_LATER_THREADS);
	run_threads(touch_a_thousand, own, 0);
	in_child(touch_many, NULL);
	assert_in_range(exact_value(all) - exact_value(own), 3900 - 2 * SLACK, 4100 + 30 * SLACK);
	tally_counters_close(own);
	tally_counters_close(all);
}

static volatile uint64_t watched;

__attribute__((no_sanitize("thread"))) static void write_watched(void)
{
	watched = 1;
}

TEST(threads_born_during_a_start_or_a_stop_follow_it)
{
	needs_perf_events();
	char events[100];
	snprintf(events, sizeof(events), "mem:%p/8:w:u,page-faults,task-clock", (void *)&watched);
	struct tally_counters *counters = open_with(events, TALLY_LATER_THREADS);
	uint64_t values[3];
	if (tally_counters_read(counters, values) == TALLY_UNSUPPORTED) {
		tally_counters_close(counters);
		skip();
	}
	for (int round = 0; round < 100; round++) {
		struct pool pool;
		pool_start(&pool, write_watched);
		tally_counters_stop(counters);
		uint64_t before = exact_value(counters);
		pool_finish(&pool);
		assert_int_equal(exact_value(counters), before);

		pool_start(&pool, write_watched);
		if (round % 2)
			tally_counters_start(counters);
		else
			tally_counters_resume(counters);
		size_t workers = pool_finish(&pool);
		assert_int_equal(exact_value(counters), workers + (round % 2 ? 0 : before));
	}
	tally_counters_close(counters);
}

TEST(the_accounts_of_one_thread_are_not_given_for_later_threads)
{
	struct tally_counters *counters =
		open_with("voluntary-switches,user-time,system-time", TALLY_LATER_THREADS);
	struct tally_value values[3];
	tally_counters_explain(counters, values, sizeof(*values));
	for (size_t i = 0; i < COUNT_OF(values); i++)
		assert_int_equal(values[i].status, TALLY_UNSUPPORTED);
	tally_counters_close(counters);
}

struct visit {
	struct tally_counters *counters;
	bool sound;
};

static void *read_often(void *argument)
{
	struct visit *visit = argument;
	uint64_t last = 0, values[2];
	visit->sound = true;
	for (int i = 0; i < 2000; i++) {
		visit->sound &= tally_counters_read(visit->counters, values) == TALLY_EXACT &&
				values[0] >= MAX(last, 1000);
		last = values[0];
	}
	return NULL;
}

TEST(any_threads_may_read_one_set_at_once)
{
	static const char *const lists[] = { "page-faults,task-clock", "page-faults,wall-time" };
	needs_perf_events();
	for (size_t list = 0; list < COUNT_OF(lists); list++) {
		struct visit visits[THREADS];
		pthread_t threads[THREADS];
		struct tally_counters *counters = open_with(lists[list], 0);
		touch_pages(1000);
		for (size_t i = 0; i < THREADS; i++) {
			visits[i].counters = counters;
			assert_false(i &&
				     pthread_create(&threads[i], NULL, read_often, &visits[i]));
		}
		read_often(visits);
		for (size_t i = 0; i < THREADS; i++) {
			assert_false(i && pthread_join(threads[i], NULL));
			assert_true(visits[i].sound);
		}
		tally_counters_close(counters);
	}
}

static void *explain(void *argument)
{
	static struct tally_value value;
	tally_counters_explain(argument, &value, sizeof(value));
	return &value;
}

TEST(another_thread_does_not_get_its_own_accounts_for_ours)
{
	struct tally_counters *counters = open_with("user-time", 0);
	pthread_t thread;
	void *result;
	assert_false(pthread_create(&thread, NULL, explain, counters));
	pthread_join(thread, &result);
	const struct tally_value *value = result;
	assert_int_equal(value->status, TALLY_NOT_COUNTED);
	assert_contains(value->cause, "only that thread");
	tally_counters_close(counters);
}

TEST(user_and_system_time_are_estimates)
{
	struct tally_counters *counters = open_with("user-time,system-time", 0);
	uint64_t values[2];
	assert_int_equal(tally_counters_read(counters, values), TALLY_ESTIMATED);
	tally_counters_close(counters);
}

static void use_and_close(struct tally_counters *counters)
{
	uint64_t value;
	touch_pages(20000);
	if (tally_counters_read(counters, &value) != TALLY_EXACT || value < 1000 || value > 10000)
		_exit(1);
	tally_counters_stop(counters);
	tally_counters_start(counters);
	if (tally_counters_read(counters, &value) != TALLY_NOT_COUNTED)
		_exit(2);
	tally_counters_close(counters);
}

TEST(a_forked_child_reads_the_parents_counts_and_cannot_stop_them)
{
	needs_perf_events();
	struct tally_counters *counters = open_with("page-faults", 0);
	touch_pages(1000);
	in_child(use_and_close, counters);
	uint64_t before = exact_value(counters);
	touch_pages(1000);
	assert_in_range(exact_value(counters) - before, 1000, 1010 + SLACK);
	tally_counters_close(counters);
}

TEST(what_cannot_be_counted_has_a_status_and_no_value)
{
	struct tally_counters *counters = open_with("page-faults,peak-memory", 0);
	struct tally_value details[2];
	uint64_t values[2];
	touch_pages(100);
	assert_int_equal(tally_counters_read(counters, values), TALLY_UNSUPPORTED);
	assert_true(values[0] >= 100 && values[0] < 200 && values[1] == TALLY_NO_VALUE);
	tally_counters_explain(counters, details, sizeof(*details));
	assert_true(details[0].status == TALLY_EXACT && !details[0].cause);
	assert_string_equal(details[1].event, "peak-memory");
	assert_contains(details[1].remedy, "perftally stat");
	tally_counters_close(counters);
}

TEST(there_is_no_cap_on_events)
{
	enum {
		MANY = 300
	};
	static char events[MANY * sizeof("faults")];
	static uint64_t values[MANY];
	for (size_t i = 0; i < MANY; i++)
		memcpy(events + i * sizeof("faults"), i + 1 < MANY ? "faults," : "faults",
		       sizeof("faults"));
	memset(values, 1, sizeof(values));
	struct tally_counters *counters = open_with(events, 0);
	touch_pages(1000);
	assert_int_equal(tally_counters_read(counters, values), TALLY_EXACT);
	for (size_t i = 0; i < MANY; i++)
		assert_faults(values[i], 1000);
	tally_counters_close(counters);
}

static void assert_refused(const char *events, const void *options, enum tally_error_code code,
			   const char *part)
{
	int unused;
	size_t descriptors = open_descriptors(&unused);
	struct tally_counters *counters = NULL;
	struct tally_error *error = tally_counters_open_with(events, options, &counters);
	REQUIRE(error, "%s was not refused", part);
	assert_int_equal(error->code, code);
	assert_contains(error->cause, part);
	assert_null(counters);
	assert_int_equal(open_descriptors(&unused), descriptors);
	tally_error_free(error);
}

TEST(wrong_calls_are_errors_and_leak_nothing)
{
	struct tally_options options[2] = { { 0 } };
	assert_refused(NULL, NULL, TALLY_ERROR_INVALID, "NULL");
	assert_refused("", NULL, TALLY_ERROR_INVALID, "missing");
	assert_refused("task-clock,page-fualts", NULL, TALLY_ERROR_INVALID, "page-fualts");
	assert_refused("faults", options, TALLY_ERROR_INVALID, "size");
	*options = (struct tally_options){ sizeof(*options), TALLY_PIN | TALLY_NO_PIN };
	assert_refused("faults", options, TALLY_ERROR_INVALID, "together");
	options->flags = TALLY_REQUIRE_ALL;
	assert_refused("faults,peak-memory", options, TALLY_ERROR_UNSUPPORTED, "peak-memory");

	uint64_t value;
	assert_int_equal(tally_counters_read(NULL, &value), TALLY_NOT_COUNTED);
	assert_false(tally_counters_next_pass(NULL));
	tally_counters_close(NULL);
}

TEST(structs_of_other_versions_are_understood)
{
	assert_int_equal(tally_api_version(), TALLY_API_VERSION);
	struct tally_options options[2] = { { sizeof(options), 1 << 30 } };
	assert_refused("faults", options, TALLY_ERROR_UNSUPPORTED, "option");
	options[0].flags = 0;
	options[1].flags = 1;
	assert_refused("faults", options, TALLY_ERROR_UNSUPPORTED, "option");
	options[1].flags = 0;
	struct tally_counters *counters;
	assert_succeeds(tally_counters_open_with("faults,task-clock", options, &counters));

	const char *names[3] = { [2] = "untouched" };
	tally_counters_explain(counters, (struct tally_value *)names, sizeof(*names));
	assert_string_equal(names[1], "task-clock");
	assert_string_equal(names[2], "untouched");
	struct tally_value wide[4];
	memset(wide, 0xff, sizeof(wide));
	tally_counters_explain(counters, wide, 2 * sizeof(*wide));
	assert_string_equal(wide[2].unit, "ns");
	assert_null(wide[3].event);
	tally_counters_close(counters);
}

TEST(running_out_of_descriptors_at_any_point_leaks_none)
{
	needs_perf_events();
	struct rlimit limit;
	int unused, lowest = dup(0);
	close(lowest);
	getrlimit(RLIMIT_NOFILE, &limit);
	size_t descriptors = open_descriptors(&unused), failures = 0;
	for (bool opened = false; !opened; failures += !opened) {
		struct tally_counters *counters = NULL;
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest + failures, limit.rlim_max });
		struct tally_error *error = tally_counters_open("faults,cs,task-clock", &counters);
		setrlimit(RLIMIT_NOFILE, &limit);
		opened = !error;
		tally_error_free(error);
		tally_counters_close(counters);
		assert_int_equal(open_descriptors(&unused), descriptors);
	}
	assert_true(failures >= 3);
}

struct process_state {
	struct sigaction actions[NSIG];
	sigset_t mask;
	struct rlimit files, locked;
	cpu_set_t cpus;
	int subreaper, without_cloexec;
};

static void take_state(struct process_state *state)
{
	memset(state, 0, sizeof(*state));
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction action = { 0 };
		sigaction(signal, NULL, &action);
		state->actions[signal].sa_handler = action.sa_handler;
	}
	pthread_sigmask(SIG_BLOCK, NULL, &state->mask);
	getrlimit(RLIMIT_NOFILE, &state->files);
	getrlimit(RLIMIT_MEMLOCK, &state->locked);
	sched_getaffinity(0, sizeof(state->cpus), &state->cpus);
	prctl(PR_GET_CHILD_SUBREAPER, &state->subreaper);
	open_descriptors(&state->without_cloexec);
}

TEST(the_process_is_left_as_it_was)
{
	static struct process_state before, after;
	take_state(&before);
	struct tally_counters *counters = open_with("faults,cycles,instructions", 0);
	struct tally_pmus *pmus;
	struct tally_holders *holders;
	assert_succeeds(tally_pmus_measure(&pmus));
	assert_succeeds(tally_holders_find(&holders));
	take_state(&after);
	assert_memory_equal(&before, &after, sizeof(before));
	tally_holders_free(holders);
	tally_pmus_free(pmus);
	tally_counters_close(counters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_are_in_the_order_asked_and_count_from_the_open),
		cmocka_unit_test(a_read_with_a_size_stays_in_its_array),
		cmocka_unit_test(pauses_and_stops_are_left_out_and_a_start_is_from_zero),
		cmocka_unit_test(the_loop_counts_from_zero_each_time_and_ends_stopped),
		cmocka_unit_test(each_thread_has_its_own_counts),
		cmocka_unit_test(a_then_b_then_a_again_give_the_same),
		cmocka_unit_test(what_cannot_be_counted_has_a_status_and_no_value),
		cmocka_unit_test(there_is_no_cap_on_events),
		cmocka_unit_test(any_threads_may_read_one_set_at_once),
		cmocka_unit_test(another_thread_does_not_get_its_own_accounts_for_ours),
		cmocka_unit_test(user_and_system_time_are_estimates),
		cmocka_unit_test(wrong_calls_are_errors_and_leak_nothing),
		cmocka_unit_test(structs_of_other_versions_are_understood),
		cmocka_unit_test(running_out_of_descriptors_at_any_point_leaks_none),
		cmocka_unit_test(the_process_is_left_as_it_was),
		/* After a fork, each page that is written takes a fault again. */
		cmocka_unit_test(later_threads_count_only_on_request_and_processes_never),
		cmocka_unit_test(threads_born_during_a_start_or_a_stop_follow_it),
		cmocka_unit_test(the_accounts_of_one_thread_are_not_given_for_later_threads),
		cmocka_unit_test(a_forked_child_reads_the_parents_counts_and_cannot_stop_them),
	};
	/* The first use of a page of code is a page fault too. */
	if (!SLACK)
		mlockall(MCL_CURRENT);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
