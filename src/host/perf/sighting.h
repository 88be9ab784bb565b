/* What the BPF program in inspector.bpf.c tells of an event. Compiled for both sides. */
#pragma once

#include <stdint.h>

/* Where an event was seen. */
enum sighting_place {
	SEEN_IN_CONTEXT, /* on the list of a CPU or thread that it counts */
	SEEN_IN_DESCRIPTOR,
	SEEN_IN_MAPPING,
	SEEN_IN_BPF_LINK,
	SEEN_IN_BPF_MAP,
};

/* The kernel's states. Lower ones differ between versions, and all mean that the event is over. */
enum {
	KERNEL_STATE_ERROR = -2,
	KERNEL_STATE_OFF = -1,
	KERNEL_STATE_INACTIVE = 0,
	KERNEL_STATE_ACTIVE = 1,
};

struct sighted_task {
	int32_t pid, tid; /* 0 outside our PID namespace */
	char comm[16];
};

struct sighting {
	uint64_t id;	  /* the same in all sightings of one event */
	uint64_t attr[9]; /* struct perf_event_attr, as far as config2 */
	uint64_t leader_attr[6];
	uint32_t place, bpf_id;
	int32_t pmu_type, cpu, state, leader_state;
	int32_t holder; /* the process whose descriptor or mapping led here, or 0 */
	uint8_t of_kernel, has_copies, has_target, has_cgroup;
	struct sighted_task opener, target;
	char cgroup[64];  /* the last part of its path */
	char handler[48]; /* the function that a kernel's event calls on overflow */
	char trace_system[24], trace_name[64];
};

/* What the program that walks a CPU's events returns. */
enum {
	CPU_WALKED = 1,
};
