#!/usr/bin/env bats
# The x86 lab's own features, judged without perftally.
# shellcheck disable=SC2016

bats_require_minimum_version 1.5.0
load lab
load ../report

teardown() {
	lab_stop
}

# sample FIELDS OPTION...: a line in $lines for each sample of twenty million instructions.
sample() {
	# Reading the kernel's names would take perf seconds.
	lab 'sysctl -qw kernel.kptr_restrict=2'
	run -0 --separate-stderr lab "perf record -N -o data ${*:2} spin 10000000 >&2 &&
		{ perf script -i data -F $1 || true; }"
}

@test "Skylake writes PEBS records only for events that have them, and rdpmc is free" {
	LAB_PERF=1 lab_start skylake 6.1
	sample ip -e cycles:upp -c 100000
	near ${#lines[@]} 200 5
	# 0x412e happens 1936 times in 65536 instructions.
	sample ip -e cache-misses:u -c 10000
	near ${#lines[@]} 59 2
	sample ip -e cache-misses:upp -c 10000
	((${#lines[@]} == 0))
	read -r has_time nanoseconds instructions < <(lab rdpmc-cost)
	((has_time && nanoseconds < 200 && instructions < 10))
}

@test "in the guest, rdpmc takes 2 us that no counter sees, and there is no cap_user_time" {
	lab_start icelake-guest 6.12
	read -r has_time nanoseconds instructions < <(lab rdpmc-cost)
	((!has_time && instructions > 0 && instructions < 10))
	near "$nanoseconds" 2100 100
}

@test "IBS samples ops, a quarter of them loads from memory, and fetches" {
	LAB_PERF=1 lab_start zen4 newest
	sample data_src,weight -d -W -e ibs_op// -c 50000
	near ${#lines[@]} 420 30
	near "$(grep -Ec 'OP LOAD.*RAM.* 100 *$' <<<"$output")" 105 30
	sample ip -e ibs_fetch// -c 50000
	near ${#lines[@]} 105 8
}
