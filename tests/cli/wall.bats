#!/usr/bin/env bats
# record --wall on this machine's kernel, and what report and diff make of it. The truth is what the
# workloads read from their own clocks, so load changes it as it changes the recording.
# alone: it records whole CPUs, and the switches of all threads
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common
load ../wall

setup() {
	mkdir -m 777 "$PLAYGROUND/$BATS_TEST_NUMBER"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
	export HOME=$BATS_TEST_TMPDIR TMPDIR=$PWD
	needs_counting
}

# The nanoseconds for which a hypervisor has held back the CPUs.
stolen_so_far() {
	awk -v rate="$(getconf CLK_TCK)" '$1 == "cpu" { printf "%.0f", $9 * 1e9 / rate }' /proc/stat
}

# [via=WRAPPER] record ARGUMENT...: leaves the summary for `holds`, and the command's output in $truth.
record() {
	rm -f perf.data
	stolen=$(stolen_so_far)
	# shellcheck disable=SC2086
	run -0 --separate-stderr ${via-} perftally record --wall -N --format json "$@"
	truth=$output stolen=$(($(stolen_so_far) - stolen))
}

# record_storm COMMAND...: only a recorder that outranks it keeps up under any load.
record_storm() {
	nice -n -40 nice | grep -qx -- -20 || skip "cannot raise a priority"
	record "$@"
	holds '.status == "exact"' '.lost == 0'
	reported 0 report
}

needs_another_user() {
	((EUID == 0)) || skip "only root can be two users"
	needs_counting as-nobody
	! perf_counts page-faults:k as-nobody || skip "any user may count in the kernel here"
}

# forge FILE SCRIPT: see forge-waits.
forge() {
	python3 -IS "$BATS_TEST_DIRNAME/forge-waits" "$1" <<<"$2"
}

first_cpu() {
	awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

# build FLAG...: makes `phases [MS]`, which sleeps in warm_up() and then, for MS, in fetch().
build() {
	cat >phases.c <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		#include <time.h>
		#include <unistd.h>
		#ifndef TEXT
		#define TEXT 300
		#endif
		#define KEPT __attribute__((noinline))
		static long long now(void)
		{
			struct timespec time;
			clock_gettime(CLOCK_MONOTONIC, &time);
			return time.tv_sec * 1000000000LL + time.tv_nsec;
		}
		KEPT void warm_up(void)
		{
			for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
				for (volatile int i = 0; i < 100000; i++) continue;
			printf("{\"slept\": %d, ", usleep(300000));
		}
		KEPT int fetch(int length)
		{
			char text[TEXT];
			snprintf(text, sizeof(text), "%d", length);
			return usleep(atoi(text) * 1000) + 1;
		}
		int main(int argc, char **argv)
		{
			int length = argc > 1 ? atoi(argv[1]) : 300;
			warm_up();
			long long start = now();
			volatile int done = fetch(length);
			printf("\"start\": %lld, \"took\": %lld}\n", start, now() - start);
		}
	END
	"${CC:-cc}" -g "${@:--O1}" -o phases phases.c
}

@test "each place of a storm of switches has its time to 5%" {
	needs_tracepoints
	# Woken from another CPU, a thread's CPU clock starts before the thread does.
	record_storm taskset -c "$(first_cpu)" waits storm 20000
	places_agree "$truth" brief longer seldom once
	holds 'all(.threads[]; .status == "exact")'
}

@test "each place at which sixteen threads nap has its time to 5%" {
	needs_tracepoints
	record_storm waits naps 500
	places_agree "$truth" brief longer seldom once
	# A nap of 2 ms lasts at least that long, however long the wait for a CPU after it.
	times_hold 'time("asleep"; "seldom") >= 0.95 * 38 * 2e6'
}

@test "the recorder keeps up with a hundred threads, and no command gets its priority" {
	needs_tracepoints
	record_storm sh -c 'for i in 1 2 3 4 5 6; do waits naps 500 & done; wait'
	places_agree "$(jq -s '{places: {brief: {blocked: map(.places.brief.blocked) | add}}}' <<<"$truth")" brief
	run -0 perftally diff -r 2 -w 0 'nice >>niceness' 'nice >>niceness; true'
	[[ $(sort -u niceness) == "$(nice)" ]]
}

@test "a wait for a CPU is no sleep" {
	needs_tracepoints
	record waits crowd
	holds '.running_time >= 0.95 * 2e8'
	reported 0 report
	places_agree "$truth" once
	times_hold 'time("asleep"; "once") < time("queued"; "once") / 20'
}

@test "a wait for a lock is laid at the waiter, and its end at the holder" {
	needs_tracepoints
	record waits lock
	reported 0 report
	places_agree "$truth" once
	holds '[.functions[] | select(.event == "asleep-time" and .self > 0).name] - ["main"] | .[:2] | sort ==
		["hold_lock", "want_lock"]'
	reported 0 report --event waking-time
	times_hold 'time("waking"; "hold_lock") >= 0.95 * 1e8'
}

@test "report --wall has a thread's whole time in one tree" {
	needs_kernel_counting
	build
	record ./phases
	reported 0 report --wall
	times_hold "time(\"wall\"; \"fetch\") | within(5; $(jq .took <<<"$truth"))" \
		'time("wall"; "warm_up") >= 0.95 * 4e8' \
		'(.threads[0] | .running + .asleep + .queued) as $all |
			[.functions[].self_time] | add | within(0.1; $all)'
	perftally report --wall --format folded 2>/dev/null | grep -q ';main;fetch;usleep;.*;\[asleep\] '
}

@test "perf reads the waits, with their stacks and their times" {
	needs_tracepoints
	record waits lock
	local asleep
	asleep=$(perf script -G -F event,period 2>complaints |
		awk '$2 == "asleep-time:" { sum += $1 } END { printf "%.0f", sum }')
	holds ".asleep_time == $asleep"
	perf report --stdio -g none 2>>complaints >listing
	sed -n "/of event 'asleep-time'/,/of event 'queued-time'/p" listing | grep -q ' want_lock *$'
	diff /dev/null complaints
}

@test "waits go through a pipe, compressed too" {
	needs_kernel_counting
	for packing in "" -z; do
		stderr=$(perftally record -q -N --wall $packing -o - waits lock 2>truth |
			perftally report --format json -i -)
		places_agree "$(grep '^{' truth)" once
	done
}

@test "a process that sleeps throughout is found where it is, by any user" {
	for user in "" as-nobody; do
		needs_counting $user
		read -r target < <(exec $user waits parked 3>&-)
		ends_with_test "$target"
		eventually grep -q '^State:.S' "/proc/$target/status"
		# Yama shows a process's memory only to its ancestors and to root.
		$user cat "/proc/$target/syscall" >/dev/null || skip "cannot look into a process here"
		via=$user record -p "$target" --duration 0.2
		reported 0 report
		times_hold '.threads | length == 1' '.threads[0] | .running == 0 and .asleep >= 0.95 * 2e8' \
			'time("asleep"; "once") == .threads[0].asleep' 'time("asleep"; "main") > 0'
	done
}

@test "a container's own clock changes no time" {
	unshare -Tf --monotonic 1 true || skip "cannot make a namespace of time"
	read -r target < <(exec waits parked 3>&-)
	ends_with_test "$target"
	for offset in -5 1000; do
		via="unshare -Tf --monotonic=$offset" record sleep 0.1
		holds '.running_time + .asleep_time + .queued_time >= 1e8'
		via="unshare -Tf --monotonic=$offset" record -p "$target" waits lock
		holds '.wall_time as $all | .running_time + .asleep_time + .queued_time | between(1e8; $all)'
	done
}

@test "the whole machine is recorded from a container, whose threads have other ids" {
	needs_tracepoints
	needs_whole_cpus
	unshare -pf --mount-proc true || skip "cannot make a namespace of processes"
	via='unshare -pf --mount-proc' record -a waits lock
	reported 0 report --comm waits
	places_agree "$truth" once
	reported 0 report --event waking-time
	times_hold 'time("waking"; "hold_lock") >= 0.95 * 1e8'
}

@test "without privilege the times are there, and the advice gives what is missing" {
	needs_tracepoints
	needs_another_user
	via=as-nobody record waits crowd
	holds 'says("may not see stacks at switches.*who ended the sleep is not known run perftally with sudo")'
	reported 0 report
	times_hold "[.threads[].queued] | add >= 0.95 * $(jq .places.once.blocked <<<"$truth") - $stolen" \
		'all(.threads[]; .status == "estimated")' 'blocked("once") == 0' \
		'warns("in the queue for a CPU has no stack record with sudo")'
	reported 125 report --event waking-time
	[[ $stderr == *"does not tell who ended the sleeps"*"record with sudo"* ]]
	run -125 as-nobody perftally diff -r 2 -w 0 -e waking-time true true
	[[ $output == *"the first run "*" does not tell who ended the sleeps"* ]]

	record waits crowd
	holds 'says("sudo") | not'
	reported 0 report
	places_agree "$truth" once
	holds 'all(.threads[]; .status == "exact")' 'says("with sudo") | not'
}

@test "without privilege a long sleep has its callers, with frame pointers too" {
	needs_another_user
	for flags in -O0 -O2 '-O2 -fno-omit-frame-pointer'; do
		# shellcheck disable=SC2086
		build $flags
		via=as-nobody record ./phases 1000
		reported 0 report
		times_hold "blocked(\"fetch\") | within(5; $(jq .took <<<"$truth"))" \
			'time("asleep"; "main") >= time("asleep"; "fetch")'
	done
}

@test "root without tracepoints has the places, and the advice gives the wakers" {
	needs_tracepoints
	unshare -m umount /sys/kernel/tracing || skip "cannot hide tracefs"
	cat >confined <<-'END'
		umount /sys/kernel/tracing /sys/kernel/debug/tracing /sys/kernel/debug 2>/dev/null
		exec setpriv --bounding-set "$@"
	END
	via='unshare -m sh confined -sys_admin' record waits lock
	holds 'says("tracepoints are not at hand.* give the container CAP_SYS_ADMIN")'
	reported 0 report
	places_agree "$truth" once
	holds 'says("estimated from the scheduler.s sums.*give a container CAP_SYS_ADMIN")'

	via='unshare -m sh confined +sys_admin' record waits lock
	holds 'says("tracepoints") | not'
	reported 0 report --event waking-time
	times_hold 'time("waking"; "hold_lock") > 0'
}

@test "lost switches make the times partial, and larger buffers keep them" {
	needs_tracepoints
	local script='kill -STOP $PPID; waits storm 500; kill -CONT $PPID'
	record -F 99 -m 32 sh -c "$script"
	holds '.status == "partial"' 'warns("records of switches are missing")' \
		'warns("were lost enlarge the buffers with -m")'
	reported 0 report
	holds 'all(.threads[]; .status == "partial")' 'warns("the kernel lost")' \
		'all(.functions[] | select(.event == "asleep-time"); .status == "partial")'
	record -F 99 -m 4096 sh -c "$script"
	holds '.status == "exact"'
}

@test "Python's sleep and a shell's wait for it take what Python's clock says" {
	needs_kernel_counting
	record sh -c 'python3 -ISc "import time
start = time.monotonic_ns()
time.sleep(1)
print(time.monotonic_ns() - start)"; true'
	reported 0 report --wall -g --min-share 0
	holds "[.tree[] | select(.name | test(\"^(__)?clock_nanosleep\")).total_time] | add |
		near($truth; $truth / 20)" 'first(.threads[] | select(.comm == "sh")) | .asleep + .queued >= 1e9'
}

@test "a sleep under a large frame that was never touched has its callers" {
	needs_kernel_counting
	for flags in -O0 -O2; do
		build $flags -fno-stack-clash-protection -DTEXT=20000
		record ./phases 1000
		reported 0 report
		times_hold 'time("asleep"; "fetch") > 9e8' 'time("asleep"; "main") >= time("asleep"; "fetch")'
	done
}

@test "a sleep whose callers are out of reach is not called exact" {
	needs_tracepoints
	build -O2 -fomit-frame-pointer -DTEXT=200000
	record ./phases 10
	reported 0 report --event asleep-time
	times_hold 'time("asleep"; "fetch") > 0' 'says("asleep has stacks that stop short")' \
		'all(.functions[]; .total_status == "estimated")'
}

@test "the time of a set-user-ID program is known to be missing, from the file alone" {
	needs_tracepoints
	((EUID == 0)) || skip "only root can give a file away"
	install -m 4755 -o 65534 "$(type -P id)" theirs
	[[ $(./theirs -u) == 65534 ]] || skip "set-user-ID has no effect here"
	record sh -c 'sleep 0.01; ./theirs'
	reported 0 report --event asleep-time
	holds 'all(.threads[], .functions[]; .status == "partial")' 'warns("set-user-ID")'
	perf script 2>&1 >/dev/null | diff /dev/null -
	reported 0 diff -r 2 -w 0 'sh -c ./theirs' 'sleep 0.1'
	holds 'all(.sleeps[], .total[]; .verdict == "unjudged")'
	reported 0 diff perf.data perf.data
	holds 'all(.sleeps[], .total[]; .verdict == "unjudged")'
}

@test "--module keeps the waits that its functions have in the tables, and no part of a thread's time" {
	forge perf.data 'thread(1, run(10, "main:1") + sleep(20, "fetch:2;c/read") + sleep(30, "c/exit"))'
	reported 0 report --module program
	times_hold 'time("asleep"; "fetch") == 2e7' 'time("asleep"; "exit") == 0' '.threads == null'
}

@test "diff does not judge the sleeps of processes that are left running" {
	reported 0 diff -r 2 -w 0 'sleep 100 >&- 2>&- 3>&- & echo $! >>'"$BATS_TEST_TMPDIR/started" 'sleep 0.1'
	holds 'all(.sleeps[], .sleeps_total[]; .verdict == "unjudged")' 'warns("left processes running")'
}

@test "in wall time, diff knows that samples vary by chance and that waits do not" {
	forge old.data 'thread(1, run(10, "work:1") + sleep(10, "fetch:2")); ran(1, 10)'
	forge new.data 'thread(1, run(13, "work:1") + sleep(13, "fetch:2")); ran(1, 13)'
	reported 0 diff -e wall-time old.data new.data
	holds '.changes | map([.function, .verdict]) == [["fetch", "more"], ["work", "inconclusive"]]'
}

@test "diff sees a longer sleep, in commands and in recordings" {
	needs_kernel_counting
	build
	local longer='.sleeps[0] | [.function, .verdict, .unit] == ["fetch", "more", "ns"] and .change > 4e8'
	reported 0 diff -r 3 -w 0 './phases 10' './phases 810'
	holds "$longer" '.sleeps_total[0].verdict == "more"'
	record -o old.data ./phases 10
	record -o new.data ./phases 810
	reported 0 diff old.data new.data
	holds "$longer"
	reported 0 diff --by line new.data old.data
	holds ".sleeps[0] | .verdict == \"less\" and .line == $(grep -n 'usleep(atoi' phases.c | cut -d: -f1)"
	reported 0 diff new.data new.data
	holds 'all(.sleeps[]; .verdict == "inconclusive")'
}

@test "diff compares the kind of wait that is asked for, even if the first run has none" {
	needs_tracepoints
	reported 0 diff -r 2 -w 0 -e waking-time true 'waits lock'
	holds '.event == "waking-time"' '.changes[0] | .function == "hold_lock" and .before == 0 and .after > 9e7'
}

@test "--time leaves out a warm-up, from samples and from waits" {
	needs_kernel_counting
	build
	record ./phases
	reported 0 report
	times_hold 'any(.functions[]; .name == "warm_up" and .self > 0)' 'time("asleep"; "warm_up") > 0'
	local start first
	start=$(jq .start <<<"$truth")
	first=$(perf script -G --ns -F time | tr -d ' .:' | sort -n | sed -n '1s/^0*//p')
	for range in "$((start - first))ns-" "$(printf '%d.%09d,' $((start / 10 ** 9)) $((start % 10 ** 9)))"; do
		reported 0 report --time "$range"
		times_hold 'all(.functions[]; .name != "warm_up")' 'says("this is only")' \
			"blocked(\"fetch\") | within(5; $(jq .took <<<"$truth"))"
	done
}

@test "--time cuts a sleep at its ends, in each of its forms" {
	forge perf.data 'thread(1, sleep(400, "early:1") + sleep(600, "late:2"))'
	local range early late
	while read -r range early late; do
		reported 0 report --time="$range"
		times_hold "[time(\"asleep\"; \"early\", \"late\") / 1e6] == [$early, $late]"
	done <<-END
		100ms-0.5s 300 100
		-200ms 200 0
		0-100ms,50ms-150ms,0.5s-550000us 150 50
		30%-50% 100 100
		25%/2 150 100
		80%- 0 200
	END
}

@test "--time keeps the roll calls of goroutines that were made within it" {
	forge perf.data 'thread(1, sleep(200))
goroutines(1, 100, ["early:1"] * 1000)
goroutines(1, 100, ["late:2"] * 1000, start=100)'
	reported 0 report --event parked-time --time 150ms-
	times_hold 'time("parked"; "early") == 0' 'time("parked"; "late") == 1000 * 5e7'
}

@test "--time takes the samples that perf's does, in perf's recording too" {
	perf record -q -N -e cpu-clock:u -F 5000 call-shapes 500
	local times range
	mapfile -t times < <(perf script --ns -F time | tr -d ' :')
	range=${times[${#times[@]} / 4]},${times[${#times[@]} / 2]}
	reported 0 report --time "$range"
	holds "[.functions[].samples] | add == $(perf script --time "$range" -F time | wc -l)" \
		"[.functions[].samples] | add < ${#times[@]} / 2"
}

@test "what --wall and --time cannot do is refused" {
	perftally record -q -N true 2>/dev/null
	for option in --wall --event=asleep-time; do
		reported 125 report $option
		[[ $stderr == *"does not have waits"*"record with --wall"* ]]
	done
	reported 125 diff --time soon 'touch ran' true
	[[ $stderr == *"is no range of time"* && ! -e ran ]]
	record sleep 0.01
	reported 125 report --wall --event asleep-time
	[[ $stderr == *"leave out --event"* ]]
	for range in 5 soon 2s-1s 1s-2x 150%- 10%/0 1.2.3s- 9,8 ''; do
		reported 125 report --time "$range"
		[[ $stderr == *"is no range of time"* ]]
	done
	reported 125 report --time 100m-
	[[ $stderr == *"is outside the recording"* ]]
	needs_whole_cpus
	reported 125 record --wall -C "$(first_cpu)" true
	[[ $stderr == *"leave out -C or --wall"* ]]
	reported 125 record --wall -e context-switches true
	[[ $stderr == *"--wall takes its stacks from that event"* ]]
}
