#!/usr/bin/env bats
# record --wall on each kernel, where clocks leave nothing to chance and settings may change.
# kernels: 6.1 6.12 newest
# shellcheck disable=SC2016,SC2154

load record
load ../wall

setup_file() {
	LAB_PERF=1 lab_start single
}

teardown() {
	restore_settings
	lab_reset
}

# [via=WRAPPER] record_waits WORDS: leaves the report for `holds`, and the command's output in $truth.
record_waits() {
	lab 'rm -f perf.data'
	record --wall -e cpu-clock -F 99 "$@"
	holds '.lost == 0'
	truth=$output
	shows report
}

# The recorder can take the CPU for 5 ms in a place but outside its clocks, so that must be little of it.
@test "in a storm of switches, each place has its time to 5%" {
	record_waits waits storm 15000
	places_agree "$truth" brief longer seldom once
	holds 'all(.threads[]; .status == "exact")'
}

@test "places that differ only far up the stack have their times too" {
	record_waits waits storm 15000 deep
	places_agree "$truth" brief longer seldom once
}

@test "sleep, the queue for a CPU and the waker are told apart, and perf reads them" {
	record_waits waits crowd
	places_agree "$truth" once
	times_hold 'time("asleep"; "once") == 0'
	record_waits waits lock
	places_agree "$truth" once
	times_hold 'time("queued"; "once") < 1e6' "[.threads[].asleep] | add == $(periods asleep-time)"
	shows report --event waking-time
	times_hold 'time("waking"; "hold_lock") | within(5; 1e8)'
}

@test "a running process and the whole machine have their waits" {
	lab 'waits parked >pid & until [ -s pid ]; do sleep 0.01; done'
	record_waits '-p $(cat pid) --duration 0.2'
	times_hold 'time("asleep"; "once") | within(1; 2e8)'
	lab 'kill $(cat pid)'
	record_waits -a waits lock
	places_agree "$truth" once
}

@test "a user has the times and the long sleeps, and with a lower setting the short ones" {
	via=as-nobody record_waits waits storm 2000
	threads_agree "$truth"
	places_agree "$truth" once
	holds 'says("estimated from the scheduler.s sums")'
	via=as-nobody record_waits waits crowd
	times_hold "[.threads[].queued] | add | within(5; $(jq .places.once.blocked <<<"$truth"))"

	lab 'sysctl -qw kernel.perf_event_paranoid=1'
	via=as-nobody record_waits waits naps 100
	places_agree "$truth" brief longer seldom once
}
