#!/usr/bin/env bats
# Sampling on a counter's overflow, with two kinds of core.
# shellcheck disable=SC2016,SC2154

load record

setup_file() {
	LAB_PERF=1 lab_start hybrid
}

@test "100 million cycles at a period of a million are 100 samples, which perf reads" {
	# On the other CPU, the recorder's own cycles would count too.
	via='taskset 1' record -e cycles:u -c 1000000 spin 50000000
	holds '.samples == 100' '.status == "exact"' '.events[0].coverage == 1'
	run -0 perf_script '-F event,ip,sym | sed "s/ [0-9a-f]* \([a-z_]*\)$/ \1/" | uniq -c'
	[[ $output =~ ^\ *100\ +armv8_cortex_a53/cycles/u:\ +main$ ]]
}

@test "work on both kinds of core is sampled on each" {
	record -e cycles:u -c 1000000 'sh -c "taskset 1 spin 5100000; taskset 2 spin 10100000"'
	holds '.samples | between(30; 33)' '.status == "exact"'
	run -0 perf_script '-F event | sort | uniq -c | xargs'
	[[ $output == 1[01]" armv8_cortex_a53/cycles/u: "2[012]" armv8_cortex_a72/cycles/u:" ]]
}

@test "a short recording whose samples stand for little of the work is partial" {
	record -e cycles:u -c 1000000 'taskset 1 sh -c "spin 1100000; seq 50 | xargs -I{} spin 400000"'
	holds '.samples | between(2; 5)' '.status == "partial"' 'warns("stand for only")'
}

@test "the default is cycles, whose periods add up across the change of rate" {
	record taskset 1 spin 50000000
	holds '.events[0].event == "cycles"' '.events[0].precision == 0' '.first_frequency > 6000' \
		'.status == "exact"'
	run -0 perf_script '-F period | awk "{ sum += \$1 } END { print sum }"'
	near "$output" 100000000 10000000
}

@test "a counter that others hold makes the recording partial" {
	lab 'hold --background --pinned --cpu 0 6'
	record -e instructions:u -c 100000 taskset 1 spin 5000000
	holds '.status == "partial"' 'warns("had a counter for only")'
}

@test "going over the kernel's rate is reported" {
	lab 'sysctl -qw kernel.perf_event_max_sample_rate=1000'
	record -e cycles:u -c 20000 taskset 1 spin 10000000
	holds '.throttled > 0' '.status == "partial"' 'warns("throttled")'
}

@test "branch records are refused where the CPU has none" {
	run -125 lab 'perftally record -b true'
	[[ $output == *"no such branch records"* ]]
}
