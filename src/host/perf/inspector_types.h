/*
 * As much of the kernel's types as inspector.bpf.c reads. libbpf finds each field by its name in
 * the running kernel's BTF, so order and gaps mean nothing. A suffix after ___ is ignored.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* libbpf's headers want these, and <linux/types.h> needs an architecture's own folder. */
typedef uint8_t __u8;
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef int32_t __s32;
typedef int64_t __s64;
typedef uint64_t __u64;

/* Numbers of the kernel's ABI. */
enum {
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
	BPF_F_MMAPABLE = 1 << 10,
	ANON_INODE_FS_MAGIC = 0x09041934,
};
enum bpf_link_type {
	BPF_LINK_TYPE_PERF_EVENT = 7,
};
enum bpf_map_type {
	BPF_MAP_TYPE_UNSPEC,
};
enum perf_event_state {
	PERF_EVENT_STATE_INACTIVE,
};

struct bpf_raw_tracepoint_args {
	__u64 args[1];
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct task_struct {
	char comm[16];
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct files_struct *files;
	struct perf_event_context *perf_event_ctxp;
};

/* Before Linux 6.2, hardware and software events had a context each. */
struct task_struct___split {
	struct perf_event_context *perf_event_ctxp[2];
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	struct super_block *i_sb;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct inode *f_inode;
	struct path f_path;
	void *private_data;
};

struct vm_area_struct {
	struct file *vm_file;
};

struct kernfs_node {
	const char *name;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct perf_cgroup {
	struct cgroup_subsys_state css;
};

struct tracepoint {
	const char *name;
};

struct trace_event_class {
	const char *system;
	void *probe;
};

struct trace_event_call {
	struct trace_event_class *class;
	char *name; /* these two are a union */
	struct tracepoint *tp;
};

struct pmu {
	struct list_head entry;
	int type;
	struct perf_cpu_context *pmu_cpu_context; /* before Linux 6.2 */
};

struct perf_event_context {
	struct list_head event_list;
	struct pmu *pmu; /* before Linux 6.2 */
};

struct perf_event_attr {
	__u32 type;
};

struct hw_perf_event {
	struct task_struct *target;
};

struct perf_event {
	struct list_head event_entry, child_list;
	struct perf_event *group_leader, *parent;
	struct perf_event_context *ctx;
	struct pmu *pmu;
	enum perf_event_state state;
	struct perf_event_attr attr;
	struct hw_perf_event hw;
	int cpu;
	struct task_struct *owner;
	__u64 id;
	void *overflow_handler;
	struct trace_event_call *tp_event;
	struct perf_cgroup *cgrp;
	__u32 orig_type;
};

struct bpf_link {
	__u32 id;
	enum bpf_link_type type;
};

struct bpf_perf_link {
	struct file *perf_file;
};

struct bpf_map {
	enum bpf_map_type map_type;
	__u32 id, max_entries;
};

struct bpf_event_entry {
	struct perf_event *event;
};

struct bpf_array {
	void *ptrs[1];
};

#pragma clang attribute pop

/* The arguments of iterators, one in each eight bytes. */

struct task_arguments {
	void *meta;
	struct task_struct *task;
};

struct file_arguments {
	void *meta;
	struct task_struct *task;
	__u64 fd;
	struct file *file;
};

struct mapping_arguments {
	void *meta;
	struct task_struct *task;
	struct vm_area_struct *vma;
};

struct object_arguments {
	void *meta, *object;
};
