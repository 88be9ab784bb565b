#include "events/arm.h"

#include "host/files.h"

const struct arm_event arm_events[] = {
	{ 0x00, "sw_incr", "Increments that software asked for" },
	{ 0x01, "l1i_cache_refill", "Refills of the level 1 instruction cache" },
	{ 0x02, "l1i_tlb_refill", "Refills of the level 1 instruction TLB" },
	{ 0x03, "l1d_cache_refill", "Refills of the level 1 data cache" },
	{ 0x04, "l1d_cache", "Accesses to the level 1 data cache" },
	{ 0x05, "l1d_tlb_refill", "Refills of the level 1 data TLB" },
	{ 0x06, "ld_retired", "Loads that completed" },
	{ 0x07, "st_retired", "Stores that completed" },
	{ 0x08, "inst_retired", "Instructions that completed" },
	{ 0x09, "exc_taken", "Exceptions and interrupts taken" },
	{ 0x0a, "exc_return", "Returns from exceptions" },
	{ 0x0b, "cid_write_retired", "Writes to the context ID register" },
	{ 0x0c, "pc_write_retired", "Branches taken" },
	{ 0x0d, "br_immed_retired", "Direct branches that completed" },
	{ 0x0e, "br_return_retired", "Function returns that completed" },
	{ 0x0f, "unaligned_ldst_retired", "Unaligned loads and stores that completed" },
	{ 0x10, "br_mis_pred", "Branches predicted wrongly or not at all, wrong paths included" },
	{ 0x11, "cpu_cycles", "Core clock cycles" },
	{ 0x12, "br_pred", "Branches that could be predicted, wrong paths included" },
	{ 0x13, "mem_access", "Accesses to data memory" },
	{ 0x14, "l1i_cache", "Accesses to the level 1 instruction cache" },
	{ 0x15, "l1d_cache_wb", "Write-backs from the level 1 data cache" },
	{ 0x16, "l2d_cache", "Accesses to the level 2 data cache" },
	{ 0x17, "l2d_cache_refill", "Refills of the level 2 data cache" },
	{ 0x18, "l2d_cache_wb", "Write-backs from the level 2 data cache" },
	{ 0x19, "bus_access", "Transfers over the core's bus" },
	{ 0x1a, "memory_error", "Parity or ECC errors in the core's memories" },
	{ 0x1b, "inst_spec", "Instructions issued, wrong paths included" },
	{ 0x1c, "ttbr_write_retired", "Switches of page table" },
	{ 0x1d, "bus_cycles", "Cycles of the bus clock" },
	{ 0x1f, "l1d_cache_allocate",
	  "Lines allocated in the level 1 data cache without a refill" },
	{ 0x20, "l2d_cache_allocate",
	  "Lines allocated in the level 2 data cache without a refill" },
	{ 0x21, "br_retired", "Branches that completed" },
	{ 0x22, "br_mis_pred_retired", "Completed branches that were predicted wrongly" },
	{ 0x23, "stall_frontend", "Cycles lost for want of decoded instructions" },
	{ 0x24, "stall_backend", "Cycles lost waiting for data or execution units" },
	{ 0x25, "l1d_tlb", "Accesses to the level 1 data TLB" },
	{ 0x26, "l1i_tlb", "Accesses to the level 1 instruction TLB" },
	{ 0x27, "l2i_cache", "Accesses to the level 2 instruction cache" },
	{ 0x28, "l2i_cache_refill", "Refills of the level 2 instruction cache" },
	{ 0x29, "l3d_cache_allocate",
	  "Lines allocated in the level 3 data cache without a refill" },
	{ 0x2a, "l3d_cache_refill", "Refills of the level 3 data cache" },
	{ 0x2b, "l3d_cache", "Accesses to the level 3 data cache" },
	{ 0x2c, "l3d_cache_wb", "Write-backs from the level 3 data cache" },
	{ 0x2d, "l2d_tlb_refill", "Refills of the level 2 data TLB" },
	{ 0x2e, "l2i_tlb_refill", "Refills of the level 2 instruction TLB" },
	{ 0x2f, "l2d_tlb", "Accesses to the level 2 data TLB" },
	{ 0x30, "l2i_tlb", "Accesses to the level 2 instruction TLB" },
	{ 0x31, "remote_access", "Accesses to another socket" },
	{ 0x32, "ll_cache", "Accesses to the last-level cache" },
	{ 0x33, "ll_cache_miss", "Misses in the last-level cache" },
	{ 0x34, "dtlb_walk", "Data accesses that walked the page tables" },
	{ 0x35, "itlb_walk", "Instruction fetches that walked the page tables" },
	{ 0x36, "ll_cache_rd", "Reads of the last-level cache" },
	{ 0x37, "ll_cache_miss_rd", "Read misses in the last-level cache" },
	{ 0x38, "remote_access_rd", "Reads from another socket" },
	{ 0x39, "l1d_cache_lmiss_rd", "Slow read misses in the level 1 data cache" },
	{ 0x3a, "op_retired", "Micro-operations that completed" },
	{ 0x3b, "op_spec", "Micro-operations issued, wrong paths included" },
	{ 0x3c, "stall", "Cycles in which nothing was issued" },
	{ 0x3d, "stall_slot_backend", "Issue slots lost to the back end" },
	{ 0x3e, "stall_slot_frontend", "Issue slots lost to the front end" },
	{ 0x3f, "stall_slot", "Issue slots left empty" },
	{ 0x40, "l1d_cache_rd", "Reads of the level 1 data cache" },
	{ 0x41, "l1d_cache_wr", "Writes to the level 1 data cache" },
	{ 0x42, "l1d_cache_refill_rd", "Refills of the level 1 data cache for reads" },
	{ 0x43, "l1d_cache_refill_wr", "Refills of the level 1 data cache for writes" },
	{ 0x44, "l1d_cache_refill_inner", "Level 1 data refills from inside the cluster" },
	{ 0x45, "l1d_cache_refill_outer", "Level 1 data refills from outside the cluster" },
	{ 0x46, "l1d_cache_wb_victim", "Level 1 data lines written back to make room" },
	{ 0x47, "l1d_cache_wb_clean", "Level 1 data lines written back for cleaning or coherency" },
	{ 0x48, "l1d_cache_inval", "Level 1 data lines invalidated" },
	{ 0x4c, "l1d_tlb_refill_rd", "Refills of the level 1 data TLB for reads" },
	{ 0x4d, "l1d_tlb_refill_wr", "Refills of the level 1 data TLB for writes" },
	{ 0x4e, "l1d_tlb_rd", "Reads of the level 1 data TLB" },
	{ 0x4f, "l1d_tlb_wr", "Writes to the level 1 data TLB" },
	{ 0x50, "l2d_cache_rd", "Reads of the level 2 data cache" },
	{ 0x51, "l2d_cache_wr", "Writes to the level 2 data cache" },
	{ 0x52, "l2d_cache_refill_rd", "Refills of the level 2 data cache for reads" },
	{ 0x53, "l2d_cache_refill_wr", "Refills of the level 2 data cache for writes" },
	{ 0x56, "l2d_cache_wb_victim", "Level 2 data lines written back to make room" },
	{ 0x57, "l2d_cache_wb_clean", "Level 2 data lines written back for cleaning or coherency" },
	{ 0x58, "l2d_cache_inval", "Level 2 data lines invalidated" },
	{ 0x5c, "l2d_tlb_refill_rd", "Refills of the level 2 data TLB for reads" },
	{ 0x5d, "l2d_tlb_refill_wr", "Refills of the level 2 data TLB for writes" },
	{ 0x5e, "l2d_tlb_rd", "Reads of the level 2 data TLB" },
	{ 0x5f, "l2d_tlb_wr", "Writes to the level 2 data TLB" },
	{ 0x60, "bus_access_rd", "Reads over the core's bus" },
	{ 0x61, "bus_access_wr", "Writes over the core's bus" },
	{ 0x62, "bus_access_shared", "Bus transfers of cacheable memory that is shared" },
	{ 0x63, "bus_access_not_shared", "Bus transfers of anything else" },
	{ 0x64, "bus_access_normal", "Bus transfers of ordinary memory" },
	{ 0x65, "bus_access_periph", "Bus transfers to or from devices" },
	{ 0x66, "mem_access_rd", "Reads of data memory" },
	{ 0x67, "mem_access_wr", "Writes to data memory" },
	{ 0x68, "unaligned_ld_spec", "Unaligned loads issued, wrong paths included" },
	{ 0x69, "unaligned_st_spec", "Unaligned stores issued, wrong paths included" },
	{ 0x6a, "unaligned_ldst_spec", "Unaligned loads and stores issued, wrong paths included" },
	{ 0x6c, "ldrex_spec", "Exclusive loads issued, wrong paths included" },
	{ 0x6d, "strex_pass_spec", "Exclusive stores that succeeded" },
	{ 0x6e, "strex_fail_spec", "Exclusive stores that failed" },
	{ 0x6f, "strex_spec", "Exclusive stores issued, wrong paths included" },
	{ 0x70, "ld_spec", "Loads issued, wrong paths included" },
	{ 0x71, "st_spec", "Stores issued, wrong paths included" },
	{ 0x72, "ldst_spec", "Loads and stores issued, wrong paths included" },
	{ 0x73, "dp_spec", "Integer operations issued, wrong paths included" },
	{ 0x74, "ase_spec", "Vector operations issued, wrong paths included" },
	{ 0x75, "vfp_spec", "Floating-point operations issued, wrong paths included" },
	{ 0x76, "pc_write_spec", "Branches issued, wrong paths included" },
	{ 0x77, "crypto_spec", "Cryptographic operations issued, wrong paths included" },
	{ 0x78, "br_immed_spec", "Direct branches issued, wrong paths included" },
	{ 0x79, "br_return_spec", "Function returns issued, wrong paths included" },
	{ 0x7a, "br_indirect_spec", "Indirect branches issued, wrong paths included" },
	{ 0x7c, "isb_spec", "ISB barriers issued, wrong paths included" },
	{ 0x7d, "dsb_spec", "DSB barriers issued, wrong paths included" },
	{ 0x7e, "dmb_spec", "DMB barriers issued, wrong paths included" },
	{ 0x81, "exc_undef", "Synchronous exceptions of no other kind" },
	{ 0x82, "exc_svc", "System calls" },
	{ 0x83, "exc_pabort", "Faults in fetching instructions" },
	{ 0x84, "exc_dabort", "Faults in accessing data, and system errors" },
	{ 0x86, "exc_irq", "Interrupts" },
	{ 0x87, "exc_fiq", "Fast interrupts" },
	{ 0x88, "exc_smc", "Calls to the secure monitor" },
	{ 0x8a, "exc_hvc", "Calls to the hypervisor" },
	{ 0x8b, "exc_trap_pabort", "Instruction faults that went to a higher level" },
	{ 0x8c, "exc_trap_dabort", "Data faults that went to a higher level" },
	{ 0x8d, "exc_trap_other", "Other exceptions that went to a higher level" },
	{ 0x8e, "exc_trap_irq", "Interrupts that went to a higher level" },
	{ 0x8f, "exc_trap_fiq", "Fast interrupts that went to a higher level" },
	{ 0x90, "rc_ld_spec", "Acquiring loads issued, wrong paths included" },
	{ 0x91, "rc_st_spec", "Releasing stores issued, wrong paths included" },
	{ 0xa0, "l3d_cache_rd", "Reads of the level 3 data cache" },
	{ 0xa1, "l3d_cache_wr", "Writes to the level 3 data cache" },
	{ 0xa2, "l3d_cache_refill_rd", "Refills of the level 3 data cache for reads" },
	{ 0xa3, "l3d_cache_refill_wr", "Refills of the level 3 data cache for writes" },
	{ 0xa6, "l3d_cache_wb_victim", "Level 3 data lines written back to make room" },
	{ 0xa7, "l3d_cache_wb_clean", "Level 3 data lines written back for cleaning or coherency" },
	{ 0xa8, "l3d_cache_inval", "Level 3 data lines invalidated" },
	{ 0x4000, "sample_pop", "Operations that statistical profiling could have chosen" },
	{ 0x4001, "sample_feed", "Operations that statistical profiling chose" },
	{ 0x4002, "sample_filtrate", "Profiling samples that passed the filters" },
	{ 0x4003, "sample_collision", "Profiling samples lost to one in progress" },
	{ 0x4004, "cnt_cycles", "Cycles at the system counter's fixed frequency" },
	{ 0x4005, "stall_backend_mem", "Cycles lost waiting for memory" },
	{ 0x4006, "l1i_cache_lmiss", "Slow misses in the level 1 instruction cache" },
	{ 0x4009, "l2d_cache_lmiss_rd", "Slow read misses in the level 2 data cache" },
	{ 0x400a, "l2i_cache_lmiss", "Slow misses in the level 2 instruction cache" },
	{ 0x400b, "l3d_cache_lmiss_rd", "Slow read misses in the level 3 data cache" },
	{ 0x8002, "sve_inst_retired", "SVE instructions that completed" },
	{ 0x8006, "sve_inst_spec", "SVE instructions issued, wrong paths included" },
};
const size_t arm_event_count = COUNT_OF(arm_events);

const struct arm_event *arm_event_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(arm_events); i++)
		if (text_equal_any_case(arm_events[i].name, name))
			return &arm_events[i];
	return NULL;
}

const struct arm_event *arm_event_by_code(uint64_t config)
{
	for (size_t i = 0; i < COUNT_OF(arm_events); i++)
		if (arm_events[i].code == (config & ARM_CODE_MASK))
			return &arm_events[i];
	return NULL;
}

static bool is_listed(const struct pmu *pmu, const struct arm_event *event)
{
	return host_exists(pmu->misread, PMU_FOLDER "/%s/events/%s", pmu->name, event->name);
}

enum arm_support arm_support(const struct pmu *pmu, uint64_t config)
{
	/* The CPU has a bit for each code of two ranges; sysfs shows those that are set. */
	const struct arm_event *event = arm_event_by_code(config);
	if (!event || (event->code & ~0x4000) > 0x3f)
		return ARM_UNKNOWN;
	if (is_listed(pmu, event))
		return ARM_IMPLEMENTED;
	/* Every core counts cycles, so without them sysfs is hidden from us. */
	return is_listed(pmu, arm_event_by_code(ARM_CYCLES)) ? ARM_MISSING : ARM_UNKNOWN;
}

#define CACHE(cache, result)                                                                       \
	(PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

bool arm_code_for_generic(const struct pmu *pmu, uint32_t type, uint64_t config, uint64_t *code)
{
	static const struct {
		uint32_t type, config, code;
	} codes[] = {
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, ARM_CYCLES },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, ARM_INSTRUCTIONS },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 0x04 },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 0x03 },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0x21 },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0x0c },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, ARM_BRANCH_MISSES },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, 0x1d },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 0x23 },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 0x24 },
		{ PERF_TYPE_HW_CACHE, CACHE(L1D, ACCESS), 0x04 },
		{ PERF_TYPE_HW_CACHE, CACHE(L1D, MISS), 0x03 },
		{ PERF_TYPE_HW_CACHE, CACHE(L1I, ACCESS), 0x14 },
		{ PERF_TYPE_HW_CACHE, CACHE(L1I, MISS), 0x01 },
		{ PERF_TYPE_HW_CACHE, CACHE(DTLB, ACCESS), 0x25 },
		{ PERF_TYPE_HW_CACHE, CACHE(DTLB, MISS), 0x05 },
		{ PERF_TYPE_HW_CACHE, CACHE(ITLB, ACCESS), 0x26 },
		{ PERF_TYPE_HW_CACHE, CACHE(ITLB, MISS), 0x02 },
		{ PERF_TYPE_HW_CACHE, CACHE(LL, ACCESS), 0x36 },
		{ PERF_TYPE_HW_CACHE, CACHE(LL, MISS), 0x37 },
		{ PERF_TYPE_HW_CACHE, CACHE(BPU, ACCESS), 0x12 },
		{ PERF_TYPE_HW_CACHE, CACHE(BPU, MISS), ARM_BRANCH_MISSES },
	};
	for (size_t i = 0; i < COUNT_OF(codes); i++) {
		if (codes[i].type == type && codes[i].config == config &&
		    arm_support(pmu, codes[i].code) != ARM_MISSING) {
			*code = codes[i].code;
			return true;
		}
	}
	return false;
}
