#!/usr/bin/env bats
# Names and callers on arm64, in the static build.
# shellcheck disable=SC2016,SC2154

bats_require_minimum_version 1.5.0
load lab
load ../callers
load ../stacks

setup_file() {
	lab_start single
}

teardown_file() {
	lab_stop
}

@test "stacks lead through the C library, a signal and a JIT's code" {
	lab 'perftally record -q -e cycles:u -c 50000 --call-graph dwarf callers 100000 >printed
		mkdir -p root/tmp; tail -1 printed >"root/tmp/perf-$(head -1 printed).map"'
	run -0 --separate-stderr lab 'perftally report --format folded --symfs root'
	has_the_callers
	run -0 --separate-stderr lab 'perftally report --format folded --inline'
	[[ $output == *"work;inlined_spin"* ]]
}

@test "-g unwinds through the C library, a signal and a JIT's code" {
	lab 'perftally record -q -e cycles:u -c 200000 -g callers 400000 >printed
		mkdir -p root/tmp; tail -1 printed >"root/tmp/perf-$(head -1 printed).map"'
	run -0 --separate-stderr lab 'perftally report --format folded --symfs root'
	has_the_callers
}

@test "-g has handlers, threads, coroutines, and the frames beyond its copy" {
	for pair in handler:100 thread:100 coroutine:100 large:10 alternate:10; do
		lab "perftally record -q -N -e cycles:u -c 1000003 -g stack-shapes ${pair%:*} $((${pair#*:} == 100 ? 10 : 80))"
		run -0 --separate-stderr lab 'perftally report --format folded'
		has_shape "${pair%:*}" "${pair#*:}"
	done
}

@test "the kernel has names, unless it hides its addresses" {
	lab 'perftally record -q -N -e cycles:k -c 20000 touch-pages 2000'
	run -0 lab 'echo 2 >/proc/sys/kernel/kptr_restrict; perftally report'
	[[ $output == *"kernel.kptr_restrict is 2"* ]]
	run -0 lab 'echo 0 >/proc/sys/kernel/kptr_restrict; perftally report'
	[[ $output == *clear_page* ]]
}
