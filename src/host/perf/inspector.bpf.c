/*
 * Runs in the kernel, and records every perf event wherever it sees one. It changes nothing, takes
 * no lock, and uses no kernel variable: many kernels keep only functions in their symbol table.
 */
#include "host/perf/inspector_types.h"
#include "host/perf/sighting.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The kernel lets only GPL-compatible programs read its memory. */
char licence[] SEC("license") = "Dual MIT/GPL";

enum {
	LONGEST_LIST = 1 << 20,
	MOST_PMUS = 4096,
};

#define KERNEL_OWNER ((struct task_struct *)-1L) /* TASK_TOMBSTONE */
#define AT(pointer, offset) ((void *)((char *)(pointer) + (offset)))
#define OFFSET(type, field) bpf_core_field_offset(((struct type *)0)->field)
#define HAS(type, field) bpf_core_field_exists(((struct type *)0)->field)

/* The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sighting));
} sightings SEC(".maps");

/* Counts also those that found no room. The only variable, so that the loader can read it. */
__u32 sighted;

static void *pointer_at(const void *address)
{
	void *pointer;
	bpf_probe_read_kernel(&pointer, sizeof(pointer), address);
	return pointer;
}

static struct task_struct *this_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static bool is_ours(struct task_struct *task)
{
	struct task_struct *self = this_task();
	return BPF_CORE_READ(task, group_leader) == BPF_CORE_READ(self, group_leader);
}

/* The number that @task has in our PID namespace, or 0. */
static __noinline int number_of(struct task_struct *task)
{
	struct task_struct *self = this_task();
	struct pid *ours = BPF_CORE_READ(self, thread_pid), *its = BPF_CORE_READ(task, thread_pid);
	unsigned level = BPF_CORE_READ(ours, level);
	long offset = OFFSET(pid, numbers) + level * bpf_core_type_size(struct upid);
	struct upid *our_number = AT(ours, offset), *its_number = AT(its, offset);
	if (BPF_CORE_READ(its, level) < level ||
	    BPF_CORE_READ(its_number, ns) != BPF_CORE_READ(our_number, ns))
		return 0;
	return BPF_CORE_READ(its_number, nr);
}

static void describe_task(struct task_struct *task, struct sighted_task *described)
{
	if (!task)
		return;
	described->pid = number_of(BPF_CORE_READ(task, group_leader));
	described->tid = number_of(task);
	BPF_CORE_READ_STR_INTO(&described->comm, task, comm);
}

static void describe_trace(struct trace_event_call *call, struct sighting *sighting)
{
	if (!call)
		return;
	/* The flag that tells these apart changes its value; only real tracepoints have a probe. */
	const char *name = BPF_CORE_READ(call, class, probe) ? BPF_CORE_READ(call, tp, name)
							     : BPF_CORE_READ(call, name);
	bpf_probe_read_kernel_str(sighting->trace_name, sizeof(sighting->trace_name), name);
	bpf_probe_read_kernel_str(sighting->trace_system, sizeof(sighting->trace_system),
				  BPF_CORE_READ(call, class, system));
}

/* How an event was reached. */
struct way {
	struct task_struct *holder;
	__u32 place, bpf_id;
};

static __noinline int record(struct perf_event *event, const struct way *way)
{
	__u32 index = sighted++;
	struct sighting *sighting = bpf_map_lookup_elem(&sightings, &index);
	if (!sighting)
		return 0;
	struct perf_event *leader = BPF_CORE_READ(event, group_leader);
	struct task_struct *owner = BPF_CORE_READ(event, owner), *holder = way->holder;
	sighting->id = BPF_CORE_READ(event, id);
	sighting->place = way->place;
	sighting->bpf_id = way->bpf_id;
	if (holder)
		sighting->holder = number_of(BPF_CORE_READ(holder, group_leader));

	bpf_core_read(sighting->attr, sizeof(sighting->attr), &event->attr);
	bpf_core_read(sighting->leader_attr, sizeof(sighting->leader_attr), &leader->attr);
	/* Since Linux 6.4 the software clocks overwrite the type that was asked for. */
	if (HAS(perf_event, orig_type))
		bpf_core_read(sighting->attr, sizeof(__u32), &event->orig_type);
	sighting->pmu_type = BPF_CORE_READ(event, pmu, type);
	sighting->cpu = BPF_CORE_READ(event, cpu);
	sighting->state = BPF_CORE_READ(event, state);
	sighting->leader_state = BPF_CORE_READ(leader, state);
	void *copies = AT(event, OFFSET(perf_event, child_list));
	sighting->has_copies = pointer_at(copies) != copies;
	struct task_struct *target = BPF_CORE_READ(event, hw.target);
	sighting->has_target = target != NULL;
	describe_task(target, &sighting->target);

	if (HAS(perf_event, cgrp))
		sighting->has_cgroup =
			bpf_probe_read_kernel_str(
				sighting->cgroup, sizeof(sighting->cgroup),
				BPF_CORE_READ(event, cgrp, css.cgroup, kn, name)) > 0;
	if (HAS(perf_event, tp_event))
		describe_trace(BPF_CORE_READ(event, tp_event), sighting);
	if (owner == KERNEL_OWNER) {
		static const char by_name[] = "%ps";
		__u64 handler = (__u64)BPF_CORE_READ(event, overflow_handler);
		sighting->of_kernel = true;
		bpf_snprintf(sighting->handler, sizeof(sighting->handler), by_name, &handler,
			     sizeof(handler));
	} else {
		describe_task(owner, &sighting->opener);
	}
	return 0;
}

/* Events where they count. */

struct walk {
	void *head, *at; /* of a list_head, whose first field leads to the next */
	long cpu_offset;
};

static long visit_listed(__u32 index, struct walk *walk)
{
	(void)index;
	walk->at = pointer_at(walk->at);
	struct perf_event *event = AT(walk->at, -(long)OFFSET(perf_event, event_entry));
	/* The list may change under us; what does not point back to it is no event of it. */
	if (walk->at == walk->head ||
	    AT(BPF_CORE_READ(event, ctx), OFFSET(perf_event_context, event_list)) != walk->head)
		return 1;
	if (!BPF_CORE_READ(event, parent) && !is_ours(BPF_CORE_READ(event, owner)))
		record(event, &(struct way){ .place = SEEN_IN_CONTEXT });
	return 0;
}

static void visit_context(struct perf_event_context *context)
{
	if (!context)
		return;
	void *head = AT(context, OFFSET(perf_event_context, event_list));
	bpf_loop(LONGEST_LIST, visit_listed, &(struct walk){ head, head }, 0);
}

SEC("iter/task")
int threads(struct task_arguments *arguments)
{
	struct task_struct *task = arguments->task;
	struct task_struct___split *split = (void *)task;
	if (!task)
		return 0;
	if (bpf_core_field_exists(split->perf_event_ctxp)) {
		visit_context(BPF_CORE_READ(split, perf_event_ctxp[0]));
		visit_context(BPF_CORE_READ(split, perf_event_ctxp[1]));
	} else {
		visit_context(BPF_CORE_READ(task, perf_event_ctxp));
	}
	return 0;
}

static long visit_pmu(__u32 index, struct walk *walk)
{
	(void)index;
	walk->at = pointer_at(walk->at);
	struct pmu *pmu = AT(walk->at, -(long)OFFSET(pmu, entry));
	struct perf_event_context *context =
		AT(BPF_CORE_READ(pmu, pmu_cpu_context), walk->cpu_offset);
	/* This passes over the list's own head, and over PMUs that share another's context. */
	if (BPF_CORE_READ(context, pmu) == pmu)
		visit_context(context);
	return walk->at == walk->head;
}

/* The argument is our descriptor of an event on a whole CPU, which leads to the others there. */
SEC("raw_tp")
int cpu(struct bpf_raw_tracepoint_args *arguments)
{
	struct task_struct *self = this_task();
	struct file *file = pointer_at(BPF_CORE_READ(self, files, fdt, fd) + arguments->args[0]);
	struct perf_event *event = BPF_CORE_READ(file, private_data);
	struct perf_event_context *context = BPF_CORE_READ(event, ctx);
	if (!is_ours(BPF_CORE_READ(event, owner)))
		return 0;
	if (HAS(pmu, pmu_cpu_context)) {
		struct pmu *pmu = BPF_CORE_READ(event, pmu);
		void *head = AT(pmu, OFFSET(pmu, entry));
		long cpu_offset = (long)context - (long)BPF_CORE_READ(pmu, pmu_cpu_context);
		bpf_loop(MOST_PMUS, visit_pmu, &(struct walk){ head, head, cpu_offset }, 0);
	} else {
		visit_context(context);
	}
	return CPU_WALKED;
}

/* Events where they are kept alive. */

static void visit_link(struct bpf_link *link, struct task_struct *holder)
{
	if (BPF_CORE_READ(link, type) == BPF_LINK_TYPE_PERF_EVENT)
		record(BPF_CORE_READ((struct bpf_perf_link *)link, perf_file, private_data),
		       &(struct way){ holder, SEEN_IN_BPF_LINK, BPF_CORE_READ(link, id) });
}

struct slots {
	void **first;
	struct way way;
};

static long visit_slot(__u32 index, struct slots *slots)
{
	struct bpf_event_entry *entry = pointer_at(slots->first + index);
	if (entry)
		record(BPF_CORE_READ(entry, event), &slots->way);
	return 0;
}

static void visit_map(struct bpf_map *map, struct task_struct *holder)
{
	if ((int)BPF_CORE_READ(map, map_type) != BPF_MAP_TYPE_PERF_EVENT_ARRAY)
		return;
	struct slots slots = { AT(map, OFFSET(bpf_array, ptrs)),
			       { holder, SEEN_IN_BPF_MAP, BPF_CORE_READ(map, id) } };
	bpf_loop(BPF_CORE_READ(map, max_entries), visit_slot, &slots, 0);
}

/* Only the kernel names anonymous files, so no path can pass for one. */
static __always_inline void visit_file(struct file *file, struct task_struct *task, __u32 place)
{
	static const char perf_event[] = "[perf_event]", link[] = "bpf_link", map[] = "bpf-map";
	if (!file || !task || file->f_inode->i_sb->s_magic != ANON_INODE_FS_MAGIC || is_ours(task))
		return;
	char name[16];
	bpf_probe_read_kernel_str(name, sizeof(name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	void *object = BPF_CORE_READ(file, private_data);
	if (bpf_strncmp(name, sizeof(name), perf_event) == 0)
		record(object, &(struct way){ task, place });
	else if (place != SEEN_IN_DESCRIPTOR)
		return;
	else if (bpf_strncmp(name, sizeof(name), link) == 0)
		visit_link(object, task);
	else if (bpf_strncmp(name, sizeof(name), map) == 0)
		visit_map(object, task);
}

SEC("iter/task_file")
int descriptors(struct file_arguments *arguments)
{
	visit_file(arguments->file, arguments->task, SEEN_IN_DESCRIPTOR);
	return 0;
}

SEC("iter/task_vma")
int mappings(struct mapping_arguments *arguments)
{
	struct vm_area_struct *vma = arguments->vma;
	if (vma)
		visit_file(vma->vm_file, arguments->task, SEEN_IN_MAPPING);
	return 0;
}

/* These two find what is pinned in the BPF filesystem, and so has no process. */

SEC("iter/bpf_link")
int links(struct object_arguments *arguments)
{
	struct bpf_link *link = arguments->object;
	if (link)
		visit_link(link, NULL);
	return 0;
}

SEC("iter/bpf_map")
int maps(struct object_arguments *arguments)
{
	struct bpf_map *map = arguments->object;
	if (map)
		visit_map(map, NULL);
	return 0;
}
