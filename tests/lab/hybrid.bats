#!/usr/bin/env bats
# Two kinds of core, each with a PMU of its own.
# kernels: 6.1 6.12
# shellcheck disable=SC2016,SC2154

load stat

setup_file() {
	lab_start hybrid
}

on_both='sh -c "taskset 1 spin 4000000; taskset 2 spin 8000000"'

# loops INSTRUCTIONS: a condition on a count. QEMU's Arm counters add whatever the other CPU runs
# meanwhile, so here a count has no less, and is short of the 8e6 more that scaling or the other
# kind's work would bring. estimates-hybrid.bats has the close bounds.
loops() {
	echo "between($1; $1 + 7e6)"
}

@test "counters measures each kind of core" {
	run -0 --separate-stderr lab 'perftally counters --format json >&2'
	holds '[.pmus[] | [.name, .cpus, .general, .fixed, .free]] ==
		[["armv8_cortex_a53", "0", 6, 1, 6], ["armv8_cortex_a72", "1", 6, 1, 6]]'
}

@test "work on both kinds is summed, never scaled, and exact" {
	for pinning in --no-pin --pin; do
		count $pinning -e instructions:u "$on_both"
		holds 'all_are("exact")' '.counts[0].coverage == 1' "value(\"instructions:u\") | $(loops 24e6)"
	done
}

@test "--per-pmu gives each kind its share" {
	count --per-pmu -e instructions:u "$on_both"
	holds 'all_are("exact")' "value(\"armv8_cortex_a53/instructions/u\") | $(loops 8e6)" \
		"value(\"armv8_cortex_a72/instructions/u\") | $(loops 16e6)"
}

@test "an event of one kind is exact, though the work ran on the other too" {
	count -e armv8_cortex_a53/inst_retired/u "$on_both"
	holds 'all_are("exact")' ".counts[0].value | $(loops 8e6)"
}

@test "passes are exact on both kinds" {
	count --passes -e "$(repeated 8 instructions:u)" "$on_both"
	holds '.runs == 2' 'all_are("exact")' "all(.counts[].value; $(loops 24e6))"
}

@test "a kind of core whose events fit counts them all the time, while the other's take turns" {
	count -e "armv8_cortex_a72/inst_retired/u,$(repeated 12 armv8_cortex_a53/inst_retired/u)" "$on_both"
	holds '.counts[0] | is("exact")' ".counts[0].value | $(loops 16e6)" 'all(.counts[1:][]; .coverage < 1)'
}

@test "a holder of one kind's counters does not go unnoticed" {
	lab 'hold --background --pinned --cpu 0 6'
	count -e instructions:u "$on_both"
	holds '.counts[0].status != "exact"'
}

@test "the library adds up both kinds of core, and gives the thread its CPUs back" {
	lab 'sysctl -qw kernel.perf_user_access=1'
	run -0 --separate-stderr lab 'count-self o instructions:u cpu=0 start spin=3000000 cpu=1 spin=2000000'
	holds '.same_cpus == 1' '.direct == 1' 'all_are("exact")' ".counts[0].value | $(loops 1e7)"
	count --regions -e instructions:u "sh -c 'for cpu in 0 1; do taskset -c \$cpu mark-regions loop=1000; done'"
	holds '.counts[0] | is("exact") and .calls == 2 and all(.min, .max; near(2000; 40))'
}

@test "what counting the faults costs comes off the kind of core that had them" {
	via='taskset 1' count -e armv8_cortex_a53/inst_retired/,armv8_cortex_a72/inst_retired/,peak-memory \
		taskset 2 touch-pages 20000
	holds '.counts[0].value > 50000' '.counts[1] | is("estimated") and (.cause | test("faults"))'
}
