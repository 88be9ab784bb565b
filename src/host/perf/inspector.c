/* Loads and runs inspector.bpf.c, through libbpf. */
#include "host/perf/inspector.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>

#include "base/library.h"
#include "host/perf/perf.h"

#define LIBBPF_FUNCTIONS(X)                                                                        \
	X(libbpf_set_print)                                                                        \
	X(bpf_object__open_mem)                                                                    \
	X(bpf_object__load)                                                                        \
	X(bpf_object__close)                                                                       \
	X(bpf_object__find_map_by_name)                                                            \
	X(bpf_object__find_program_by_name)                                                        \
	X(bpf_map__set_max_entries)                                                                \
	X(bpf_map__fd)                                                                             \
	X(bpf_map_lookup_elem)                                                                     \
	X(bpf_program__fd)                                                                         \
	X(bpf_prog_test_run_opts)                                                                  \
	X(bpf_link_create)                                                                         \
	X(bpf_iter_create)

LIBRARY_DEFINE(libbpf, LIBBPF_FUNCTIONS, "libbpf.so.1", "libbpf1", "looking inside events")

enum {
	FIRST_ROOM = 2048, /* in sightings; the kernel clears all of it, which takes time */
	MOST_ROOM = 1 << 21,
};

static const unsigned char program[] __attribute__((aligned(8))) = {
#include "inspector.bpf.inc"
};

struct inspector {
	struct libbpf call;
	libbpf_print_fn_t printer; /* that of the program around us */
	struct bpf_object *object;
	const struct bpf_map *sightings;
};

static void inspector_free(struct inspector *inspector)
{
	inspector->call.bpf_object__close(inspector->object);
	inspector->call.libbpf_set_print(inspector->printer);
	library_close(inspector->call.handle);
}

static struct tally_error *check_preconditions(struct misread *misread)
{
	const uint64_t admin = 1ULL << CAP_SYS_ADMIN, both = 1ULL << CAP_BPF | 1ULL << CAP_PERFMON;
	char status[2 * HOST_LINE_MAX] = "";
	host_read(misread, status, sizeof(status), "/proc/self/status");
	uint64_t effective = strtoull(host_field(status, "CapEff") ?: "", NULL, 16);
	bool has_btf = host_exists(misread, "/sys/kernel/btf/vmlinux");
	TRY(misread_check(misread, NULL));
	if (!(effective & admin) && (effective & both) != both)
		return error_advise(error_new(TALLY_ERROR_DENIED, "BPF needs privilege"),
				    "sudo perftally holders");
	if (!has_btf)
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "this kernel has no BTF"),
				    "use a kernel built with CONFIG_DEBUG_INFO_BTF");
	return NULL;
}

static struct tally_error *load(struct inspector *inspector, uint32_t room)
{
	const struct libbpf *call = &inspector->call;
	call->bpf_object__close(inspector->object);
	inspector->object = call->bpf_object__open_mem(program, sizeof(program), NULL);
	if (!inspector->object)
		return error_system(errno, "libbpf cannot read perftally's BPF program");
	struct bpf_map *map = call->bpf_object__find_map_by_name(inspector->object, "sightings");
	inspector->sightings = map;
	int number = -(call->bpf_map__set_max_entries(map, room)
			       ?: call->bpf_object__load(inspector->object));
	if (!number)
		return NULL;
	return error_advise(
		error_system(number, "the kernel refuses perftally's BPF program"), "%s",
		number == EPERM ? "run it outside containers, on a kernel that is not locked down"
				: "use Linux 5.19 or later");
}

static int program_named(const struct inspector *inspector, const char *name)
{
	return inspector->call.bpf_program__fd(
		inspector->call.bpf_object__find_program_by_name(inspector->object, name));
}

static struct tally_error *iterate(const struct inspector *inspector, const char *name)
{
	AUTO_CLOSE int link = inspector->call.bpf_link_create(program_named(inspector, name), 0,
							      BPF_TRACE_ITER, NULL);
	AUTO_CLOSE int iterator = link < 0 ? -1 : inspector->call.bpf_iter_create(link);
	/* The programs write nothing here. The kernel pauses with EAGAIN every million objects. */
	char nothing;
	while (iterator >= 0) {
		if (read(iterator, &nothing, 1) >= 0)
			return NULL;
		if (errno != EAGAIN && errno != EINTR)
			break;
	}
	return error_system(errno, "BPF cannot go through the %s", name);
}

/* A CPU's list of events is reached through an event of our own on it, which never starts. */
static bool walk_cpu(const struct inspector *inspector, int cpu)
{
	int fd = host_perf_open(&idle_event, (struct site){ .pid = -1, .cpu = cpu }, -1);
	if (fd < 0)
		return errno == ENODEV; /* it went offline */
	uint64_t argument = (uint64_t)fd;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));
	int failed = inspector->call.bpf_prog_test_run_opts(program_named(inspector, "cpu"), &run);
	host_perf_close(fd);
	return !failed && run.retval == CPU_WALKED;
}

static struct tally_error *walk_contexts(const struct inspector *inspector,
					 const struct cpus *online, bool *all_cpus)
{
	CPU_EACH(cpu, online)
		*all_cpus &= walk_cpu(inspector, cpu);
	return iterate(inspector, "threads");
}

static struct tally_error *look(const struct inspector *inspector, const struct cpus *online,
				bool *all_cpus, uint32_t *count)
{
	static const char keepers[][12] = { "descriptors", "mappings", "links", "maps" };
	const struct libbpf *call = &inspector->call;
	*all_cpus = true;
	TRY(walk_contexts(inspector, online, all_cpus));
	for (size_t i = 0; i < COUNT_OF(keepers); i++)
		TRY(iterate(inspector, keepers[i]));
	TRY(walk_contexts(inspector, online, all_cpus));

	int variables =
		call->bpf_map__fd(call->bpf_object__find_map_by_name(inspector->object, ".bss"));
	if (call->bpf_map_lookup_elem(variables, &(uint32_t){ 0 }, count))
		return error_system(errno, "cannot read the count of events from BPF");
	return NULL;
}

static struct tally_error *collect(const struct inspector *inspector, uint32_t count,
				   struct arena *arena, struct inspection *inspection)
{
	if (!count)
		return NULL;
	size_t size = count * sizeof(struct sighting);
	TRY_ALLOC(ARENA_NEW(arena, inspection->sightings.items, count));
	void *map = mmap(NULL, size, PROT_READ, MAP_SHARED,
			 inspector->call.bpf_map__fd(inspector->sightings), 0);
	if (map == MAP_FAILED)
		return error_system(errno, "cannot read the events from BPF");
	memcpy(inspection->sightings.items, map, size);
	munmap(map, size);
	inspection->sightings.count = inspection->sightings.capacity = count;
	return NULL;
}

struct tally_error *host_inspect(struct misread *misread, struct arena *arena,
				 const struct cpus *online, struct inspection *inspection)
{
	*inspection = (struct inspection){ 0 };
	TRY(check_preconditions(misread));
	struct libbpf call;
	TRY(libbpf_bind(&call));
	AUTO(inspector_free) struct inspector inspector = { call, call.libbpf_set_print(NULL) };

	for (uint32_t room = FIRST_ROOM, count; room <= MOST_ROOM; room = count + count / 4) {
		TRY(load(&inspector, room));
		TRY(look(&inspector, online, &inspection->all_cpus, &count));
		if (count <= room)
			return collect(&inspector, count, arena, inspection);
	}
	return error_new(TALLY_ERROR_LIMIT, "there are too many events for BPF to list");
}
