/* A whole recording on a machine that we do not have: 256 CPUs, a kernel module and branch records.
 */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "fixture.h"
#include "host/perf/perf.h"
#include "host/sched.h"
#include "sample/record/record.h"
#include "sample/samples/load.h"
#include "unit.h"

enum {
	CPUS = 256,
	RING_SIZE = 1 << 17,
	BRANCHES = 32,
};

#define IN_KERNEL UINT64_C(0xffffffff81000110)
#define IN_MODULE UINT64_C(0xffffffffc0002090)

/* As the kernel lays out the fields that -b asks for. */
struct branch_sample {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time, cpu, period, count;
	struct perf_branch_entry branches[BRANCHES];
};

static int rings[CPUS];

/* One sample, of the module on odd CPUs, which wraps around the ring's end. */
static void put_sample(int cpu)
{
	struct branch_sample sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
					  sizeof(sample) },
					cpu % 2 ? IN_MODULE : IN_KERNEL,
					.time = 1000,
					.cpu = cpu,
					.period = cpu + 1,
					.count = BRANCHES };
	for (unsigned i = 0; i < BRANCHES; i++)
		sample.branches[i] = (struct perf_branch_entry){ IN_MODULE + i, IN_KERNEL,
								 .mispred = i % 2, .cycles = cpu };
	size_t first = (size_t)(cpu % 64 + 1) * sizeof(uint64_t);
	struct perf_event_mmap_page page = { .data_tail = RING_SIZE - first,
					     .data_head = RING_SIZE - first + sizeof(sample) };
	REQUIRE(pwrite(rings[cpu], &page, sizeof(page), 0) > 0 &&
			pwrite(rings[cpu], &sample, first, getpagesize() + (off_t)page.data_tail) >
				0 &&
			pwrite(rings[cpu], (char *)&sample + first, sizeof(sample) - first,
			       getpagesize()) > 0,
		"cannot fill a ring");
}

/* An event is a file in memory. The first of each CPU's has its ring. */
int __wrap_host_perf_open(const struct perf_event_attr *attr, struct site site, int leader);
int __wrap_host_perf_open(const struct perf_event_attr *attr, struct site site, int leader)
{
	(void)leader;
	if (attr->precise_ip) {
		errno = EOPNOTSUPP;
		return -1;
	}
	int fd = memfd_create("event", MFD_CLOEXEC);
	REQUIRE(!ftruncate(fd, getpagesize() + RING_SIZE), "cannot make an event");
	if (site.cpu < 0)
		return fd;
	rings[site.cpu] = rings[site.cpu] ?: fd;
	if (attr->branch_sample_type) {
		assert_int_equal(attr->sample_type, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							    PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
							    PERF_SAMPLE_PERIOD |
							    PERF_SAMPLE_BRANCH_STACK);
		put_sample(site.cpu);
	}
	return fd;
}

bool __wrap_ring_event_id(int fd, uint64_t *id);
bool __wrap_ring_event_id(int fd, uint64_t *id)
{
	*id = (uint64_t)fd;
	return true;
}

/* Stands for ring_share() and host_bell_add(). */
bool agree(int first, int second);
bool agree(int first, int second)
{
	return first >= 0 && second >= 0;
}
bool __wrap_ring_share(int fd, int owner) __attribute__((alias("agree")));
bool __wrap_host_bell_add(int bell, int fd) __attribute__((alias("agree")));

static struct machine *use_server(void)
{
	struct machine *machine = fixture_use_empty();
	fixture_put("0-255", "/sys/devices/system/cpu/online");
	fixture_put("4", PMU_FOLDER "/cpu/type");
	fixture_put("play 4096 0 - Live 0xffffffffc0002000", "/proc/modules");
	fixture_put("live", "/sys/module/play/initstate");
	fixture_put("ffffffff81000000 T _text\nffffffff81000100 T schedule\n"
		    "ffffffff81000200 T _etext\nffffffffc0002080 t play_sound\t[play]",
		    "/proc/kallsyms");
	return machine;
}

static struct tally_error *check_branches(void *listener, struct sample_sums *sums,
					  const struct sample *sample, uint32_t stack)
{
	(void)listener, (void)sums, (void)stack;
	assert_int_equal(sample->branch_count, BRANCHES);
	for (unsigned i = 0; i < BRANCHES; i++) {
		assert_int_equal(sample->branches[i].from, IN_MODULE + i);
		assert_int_equal(sample->branches[i].mispred, i % 2);
		assert_int_equal(sample->branches[i].cycles, sample->cpu);
	}
	return NULL;
}

TEST(every_cpus_sample_arrives_with_its_branches_and_its_name)
{
	AUTO(record_outcome_free) struct record_outcome outcome = { 0 };
	AUTO(sample_sums_free) struct sample_sums sums = { 0 };
	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	char path[] = "/tmp/perftally-test-XXXXXX";
	close(mkstemp(path));
	struct record_request request = { (char *[]){ NULL },
					  use_server(),
					  path,
					  .target.kind = TARGET_CPUS,
					  .sampling.branches = PERF_SAMPLE_BRANCH_ANY,
					  .duration = MILLISECOND,
					  .ring_pages = RING_SIZE / getpagesize(),
					  .keeps_no_binaries = true };
	struct tally_error *error = supervisor_start(&supervisor) ?: record_run(&request, &supervisor, &outcome)
		?: sample_sums_load(&sums, path, &(struct sample_sums_request){ .cpus = true, .on_sample = check_branches });
	unlink(path);
	assert_succeeds(error);
	assert_int_equal(outcome.samples, CPUS);
	assert_int_equal(sums.buckets.count, CPUS);
	VEC_EACH(bucket, &sums.buckets) {
		uint32_t function =
			sums.places.items[sums.stacks.items[bucket->stack].place].function;
		assert_int_equal(bucket->period, bucket->cpu + 1);
		assert_string_equal(function_name(&sums.functions.items[function]),
				    bucket->cpu % 2 ? "play_sound" : "schedule");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_cpus_sample_arrives_with_its_branches_and_its_name),
	};
	return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
