#!/usr/bin/env bats
# bench on counters that the kernel schedules.
# kernels: 6.1 6.12
# shellcheck disable=SC2016,SC2154

load stat

setup_file() {
	lab_start single
}

# [via=WRAPPER] bench -STATUS WORDS: leaves the JSON report for `holds`.
bench() {
	run "$1" --separate-stderr lab "${via-} perftally bench --format json ${*:2} >&2"
}

@test "0.1% more instructions are worse within five rounds, and the same are equivalent" {
	bench -1 "-e instructions:u --fail-above 0.05% 'spin 1000000' 'spin 1001000'"
	holds '.rounds <= 5' 'compared("instructions:u") |
		.verdict == "worse" and .status == "exact" and (.change | near(0.1; 0.005))'
	bench -0 "-e instructions:u --fail-above 0.05% 'spin 1000000' 'spin 1000000'"
	holds '.rounds <= 5' 'compared("instructions:u").verdict == "equivalent"'
}

@test "more events than counters are counted in exact passes" {
	events=$(seq -f 'armv8_pmuv3/event=8,name=i%g/u' -s, 8)
	pmu=$(lab 'cd /sys/bus/event_source/devices && echo armv8*')
	bench -0 "-r 3 -e ${events//armv8_pmuv3/$pmu} 'spin 1000000' 'spin 2000000'"
	holds 'says("in 2 passes")' '[.comparisons[] | select(.metric | test("^i[1-8]")) |
		.status == "exact" and (.difference | near(2000000; 200))] == [range(8) | true]'
}

@test "an unprivileged user gets user-mode counts, which do not compare with root's" {
	lab 'echo 2 >/proc/sys/kernel/perf_event_paranoid'
	via=as-nobody bench -1 "-e instructions --fail-above instructions=0.05% 'spin 1000000' 'spin 1001000'"
	holds '.rounds <= 5' 'compared("instructions:u").verdict == "worse"' 'says("user mode only")'
	bench -0 "-r 3 -e instructions --save saved 'spin 1000'"
	via=as-nobody bench -125 "-e instructions --baseline saved 'spin 1000'"
	[[ $stderr == *"scopes differ"* ]]
}

@test "counts that a rival cuts short decide nothing" {
	lab 'hold --background --pinned --on-signal 6 >holder'
	bench -2 "-r 4 -e instructions:u --fail-above 1% -s 'kill -USR1 \$(cat holder); usleep 50000'" \
		"'spin 1000000' 'spin 2000000'"
	holds 'compared("instructions:u") | .status != "exact" and .verdict == "inconclusive"'
}
