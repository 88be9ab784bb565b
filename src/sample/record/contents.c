#include "sample/record/contents.h"

#include "sample/unwinding/registers.h"

enum {
	KEPT_STACK_SIZE = 16 * 1024,
	UNWOUND_STACK_SIZE = 60 * 1024, /* with all else, a record has at most 64 KiB */
};

struct tally_error *contents_settle(struct sampling *sampling, struct record_outcome *outcome)
{
	if (sampling->stacks == STACKS_AUTO && !USER_REGISTERS)
		sampling->stacks = STACKS_FRAME_POINTERS;
	if (sampling->stacks == STACKS_DWARF && !USER_REGISTERS)
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "DWARF stacks are only for x86-64 and arm64"),
				    "--call-graph fp");
	outcome->stacks = sampling->stacks;
	sampling->stack_size = sampling->stacks == STACKS_AUTO ? UNWOUND_STACK_SIZE : sampling->stack_size ?: KEPT_STACK_SIZE;
	sampling->addresses |= sampling->loads;
	sampling->latencies |= sampling->loads;
	return NULL;
}

bool contents_copy_stacks(const struct sampling *sampling)
{
	return sampling->stacks == STACKS_AUTO || sampling->stacks == STACKS_DWARF;
}

bool contents_need_branches(const struct sampling *sampling)
{
	return sampling->branches || sampling->stacks == STACKS_LBR;
}

struct reason contents_no_branches(void)
{
	return (struct reason){
		"it has no such branch records; they take a hardware event on a CPU that keeps "
		"them (Intel's LBR, AMD's from Zen 4 on, Arm's BRBE), and few virtual machines do",
		"leave out -b, -j and --call-graph lbr; -g and 'perftally loops' do without them",
	};
}

void contents_apply(const struct sampling *sampling, enum event_source source,
		    struct perf_event_attr *attr)
{
	attr->sample_type = CONTENTS_OF_ALL | PERF_SAMPLE_IP |
			    (source == SOURCE_TRACEPOINT ? PERF_SAMPLE_RAW : 0) |
			    (sampling->stacks ? PERF_SAMPLE_CALLCHAIN : 0) |
			    (sampling->addresses ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0) |
			    (sampling->latencies ? PERF_SAMPLE_WEIGHT : 0);
	/* Newer kernels refuse their frames to those who may not sample them. */
	attr->exclude_callchain_kernel = sampling->stacks && attr->exclude_kernel;
	if (contents_copy_stacks(sampling)) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = USER_REGISTERS;
		attr->sample_stack_user = sampling->stack_size;
		attr->exclude_callchain_user = sampling->stacks == STACKS_DWARF;
	}
	if (source == SOURCE_CORE && contents_need_branches(sampling)) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = sampling->branches
						   ?: PERF_SAMPLE_BRANCH_USER |
							      PERF_SAMPLE_BRANCH_CALL_STACK |
							      PERF_SAMPLE_BRANCH_NO_CYCLES |
							      PERF_SAMPLE_BRANCH_NO_FLAGS;
	}
}
