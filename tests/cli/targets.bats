#!/usr/bin/env bats
# Running processes, threads and CPUs, and rows for each thread.
# alone: it counts every thread of the machine
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

# A command that has $target go on from `wait`, and ends when that has.
release() {
	echo "kill -USR1 $target; while grep -qs '^State:.[^Z]' /proc/$target/status; do sleep 0.01; done"
}

# in_background OPTION...: starts stat as $counter, and returns once it counts.
in_background() {
	mkfifo commands answers
	perftally stat --format json -o report --control fifo:commands,answers "$@" 3>&- &
	counter=$!
	ends_with_test $counter
	echo ping >commands
	read -r -t 30 _ <answers
}

finished() {
	eventually has_ended "$counter"
	wait "$counter"
	stderr=$(<report)
}

# Without the kernel's records of each thread's counts, the lab's tests apply.
needs_exit_records() {
	needs_counting
	perf record -qsN -e page-faults:u -o records threads pages=1 pages=1 pages=1 join
	[[ $(perf report --stats -i records) == *"READ events"* ]] ||
		skip "this kernel does not report the counts of a thread that ends"
}

three_rows() {
	holds 'all_are("exact")' 'of("pages-1000"; "page-faults:u") | exactly(1000; 1020)' \
		'of("pages-2000"; "page-faults:u") | exactly(2000; 2020)' \
		'of("pages-3000"; "page-faults:u") | exactly(3000; 3020)' \
		'of("threads"; "page-faults:u") | exactly(500; 800)' '.counts | length == 4'
}

@test "three late threads of a command get three rows, every time" {
	needs_exit_records
	for _ in 1 2 3 4 5; do
		count --per-thread -e page-faults:u threads touch=500 pages=1000 pages=2000 pages=3000 join
		three_rows
	done
	holds '[.counts[].thread] == ["pages-3000", "pages-2000", "pages-1000", "threads"]' \
		'[.counts[].pid] | unique | length == 1'
}

@test "three late threads of a running process get three rows" {
	needs_exit_records
	start_threads ready wait touch=500 pages=1000 pages=2000 pages=3000 join
	count --per-thread -p "$target" -e page-faults:u sh -c "$(release)"
	three_rows
}

@test "threads of grandchildren get rows, under their last names" {
	needs_exit_records
	count --per-thread -e page-faults:u sh -c 'sh -c "threads pages=1000 join; touch-pages 2000; :"; :'
	holds 'all_are("exact")' 'of("pages-1000"; "page-faults:u") | exactly(1000; 1020)' \
		'of("touch-pages"; "page-faults:u") | exactly(2000; 2300)' 'rows_of("sh") | length == 2'
}

@test "a late thread that lives on leaves its creator exact, and alone it gets the rest" {
	needs_exit_records
	wait_for='until [ $(cat /proc/$0/task/*/comm | grep -c hold) = $1 ] && ! grep -q "^State:.R" /proc/$0/task/*/status; do sleep 0.01; done'
	start_threads ready wait touch=500 hold=3000 wait touch=500 hold=1000 hold=2000 wait
	count --per-thread -p "$target" -e page-faults:u sh -c "kill -USR1 \$0; $wait_for" "$target" 1
	holds 'of("threads"; "page-faults:u") | exactly(500; 600)' \
		'of("hold-3000"; "page-faults:u") | is("partial") and (.value | between(1; 3020))'
	count --per-thread -p "$target" -e page-faults:u sh -c "kill -USR1 \$0; $wait_for" "$target" 3
	holds 'of("threads"; "page-faults:u") | exactly(500; 600)' 'warns("with -I")' \
		'of("hold-1000"; "page-faults:u") | is("not-counted")' \
		'of("hold-2000"; "page-faults:u") | is("not-counted")'
}

@test "with -p and -I, a late thread that is still alive has its own row from the next interval" {
	needs_exit_records
	start_threads ready wait touch=500 steady=10 steady=10 wait
	count_intervals --per-thread -p "$target" -I 50 --summary -e page-faults:u "kill -USR1 $target
		until [ \$(cat /proc/$target/task/*/comm | grep -c steady) = 2 ]; do sleep 0.01; done; pass 10"
	# One that is born just as an interval ends has to wait for the next.
	holds '.[:-1] | map(rows_of("steady")[]) | group_by(.tid) | length == 2 and all(.[];
			all(.[2:][]; is("exact")) and (.[2:] | map(.value) | add > 0))' \
		'.[-1] | (of("threads"; "page-faults:u") | exactly(500; 600)) and all(rows_of("steady")[]; is("partial"))'
}

@test "threads that are born between two intervals are not missed" {
	needs_counting
	for _ in {1..150}; do steps+=(hold=1 sleep=1); done
	count_intervals --per-thread -I 1 --summary -e page-faults:u "mkfifo ready
		threads ${steps[*]} ready wait >ready & read pid <ready
		until [ \$(cat /proc/\$pid/task/*/comm | grep -c hold) = 150 ]; do sleep 0.01; done
		pass 4; kill -USR1 \$pid; wait"
	holds '.[-1] | rows_of("hold-1") | length == 150' 'any(.[]; rows_of("hold-1") | map(select(is("exact"))) | length == 150)'
}

@test "in a storm of threads, exact rows add up to the total" {
	needs_tracepoints
	count --per-thread -e syscalls:sys_enter_exit threads storm=3000
	holds '[.counts[] | select(.tid != .pid)] | length > 100 and all(.[]; (is("exact") | not) or .value >= 1)' \
		'.counts[] | select(.tid == .pid) | exactly(0; 0)' \
		'(all_are("exact") | not) or ([.counts[].value] | add == 3000)'
}

@test "--no-inherit leaves out what is started" {
	needs_counting
	count --no-inherit -e page-faults:u threads touch=500 pages=3000 join
	holds '.counts[0] | exactly(500; 800)'
	count -i --per-thread -e page-faults:u threads touch=500 pages=3000 join
	holds '[.counts[].thread] == ["threads"]'
}

@test "--sort orders the rows" {
	needs_exit_records
	sorted() { count --per-thread --sort "$1" -e page-faults:u threads name=b pages=1000 name=c pages=3000 name=a pages=2000 join; }
	for case in comm:abc count:cab count_per_thread:cab; do
		sorted "${case%:*}"
		holds "[.counts[].thread] | add == \"${case#*:}threads\""
	done
	sorted pid,tid
	holds '[.counts[].tid] | . == sort'
	count --per-thread -A --sort cpu -e page-faults:u threads pages=1000 pages=2000 join
	holds '[.counts[].cpu] | . == sort' 'rows_of("pages-2000") | map(.value) | add | between(2000; 2020)'
	refuses "cannot sort by 'size'" --sort size
}

@test "-p takes ids and patterns, and -t counts one thread" {
	needs_counting
	cp "$(type -P threads)" "named-$$-with-a-long-name"
	read -r first < <(exec "./named-$$-with-a-long-name" idle=2 ready wait 3>&-)
	ends_with_test "$first"
	start_threads steady=10 ready wait
	count --per-thread -p "^named-$$-.*name\$,$target" -e page-faults:u true
	holds "[.counts[].pid] | sort == ([$first, $first, $first, $target, $target] | sort)"
	count --per-thread -p "$first $target $first" -e page-faults:u true
	holds '.counts | length == 5'
	count -t "$target" -e page-faults:u sleep 0.1
	holds '.counts[0] | exactly(0; 5)'
	refuses "no process has a name" -p "nobody-$$-is-called-so"
	refuses "no thread id" -t name
	refuses "cannot go with -a" -a -p "$target"
}

@test "counting ends with the process" {
	needs_counting
	start_threads ready wait pages=2000 join
	in_background -p "$target" -e page-faults:u
	kill -USR1 "$target"
	finished
	holds '.counts[0] | exactly(2000; 2100)'
}

@test "a zombie has ended, and cannot be attached to" {
	needs_counting
	for option in -p -t; do
		rm -f pid commands answers
		sh -c 'threads ready wait touch=2000 >pid & exec sleep 100' 3>&- &
		ends_with_test $!
		eventually test -s pid
		in_background $option "$(<pid)" -e page-faults:u
		kill -USR1 "$(<pid)"
		finished
		holds '.counts[0] | exactly(2000; 2100)'
		grep -q '^State:.Z' "/proc/$(<pid)/status"
		refuses zombie $option "$(<pid)"
	done
}

@test "a process that is gone is said not to exist" {
	refuses "process 4194999 does not exist" -p 4194999
	refuses "thread 4194999 does not exist" -t 4194999
	refuses "process 0 does not exist" -p 0
}

@test "threads that come and go do not stop an attach" {
	needs_counting
	start_threads flicker flicker ready wait
	for split in --scale --per-thread; do
		for _ in {1..15}; do
			perftally stat -x, $split -p "$target" -e "$(repeated 30 page-faults:u)" --duration 0.002 2>out
			grep -Eq '(^|,)[0-9]+,,page-faults:u' out
		done
	done
}

@test "a chain of threads is never missed and called exact" {
	needs_counting
	start_threads relay ready wait
	for _ in {1..5}; do
		count -p "$target" -e task-clock sh -c 'was=$(ls /proc/$0/task); until now=$(ls /proc/$0/task) &&
			[ "$now" != "$was" ] && [ "$(ls /proc/$0/task)" != "$now" ]; do :; done' "$target"
		holds '.counts[0] | is("partial") or .value > 0'
	done
}

@test "an interrupt is the proper end of counting a process" {
	needs_counting
	start_threads ready wait
	in_background -p "$target" -e page-faults:u
	kill -TERM "$counter"
	wait "$counter" || [[ $? == 143 ]]
	stderr=$(<report)
	holds 'all_are("exact")'
}

@test "a soft limit of 64 files is raised, and not for the command" {
	needs_counting
	start_threads idle=300 ready wait pages=1000 join
	via="prlimit --nofile=64:" count -r 3 -e "$(repeated 100 page-faults:u)" sh -c 'ulimit -n'
	[[ $output == $'64\n64\n64' ]]
	holds 'all_are("exact")'
	via="prlimit --nofile=64:" count -p "$target" -e page-faults:u,task-clock sh -c "$(release)"
	holds 'all_are("exact")' 'value("page-faults:u") | between(1000; 1100)'
}

@test "a hard limit of 64 files is explained" {
	needs_counting
	via="prlimit --nofile=64:64" refuses "ulimit -n" -e "$(repeated 100 page-faults:u)"
	for threads in 200 300; do
		start_threads idle=$threads ready wait
		via="prlimit --nofile=64:64" refuses "ulimit -n" -p "$target" -e page-faults:u
	done
}

@test "each of many threads gets its counters, also with too few files to follow new ones" {
	needs_counting
	start_threads idle=299 ready wait
	# Each thread has to run in order to stop.
	via="prlimit --nofile=400:400" count --per-thread -p "$target" -e task-clock sh -c \
		'kill -STOP $0; while grep -q "^State:.[^T]" /proc/$0/task/*/status; do sleep 0.01; done' "$target"
	holds 'all_are("exact")' '.counts | length == 300 and all(.[]; .value > 0)' 'warns("next interval")'
}

@test "another user's process is refused, with the remedy" {
	[[ $EUID == 0 ]] || skip "needs root"
	needs_counting as-nobody
	start_threads idle=300 ready wait
	via=as-nobody refuses "no permission to count process $target*sudo" -p "$target" -e page-faults:u
}

@test "-a and -C count the time of each CPU" {
	needs_whole_cpus
	count -a -A -e cpu-clock --duration 0.1
	holds 'all_are("exact")' ".counts | length == $(getconf _NPROCESSORS_ONLN)" \
		'value("wall-time") as $wall | all(.counts[]; .value > 0.99 * $wall)' '.pinned == false'
	cpu=$(jq '.counts[-1].cpu' <<<"$stderr")
	count --cpu "$cpu" -A -e cpu-clock true
	holds "[.counts[].cpu] == [$cpu]"
	refuses "CPU 4000 is offline, or does not exist" -C 4000
	refuses "no list of CPUs" -C 1-
}

@test "-a --per-thread shows the threads that ran" {
	needs_whole_cpus
	[[ $EUID == 0 ]] || skip "needs root"
	start_threads name=busy steady=10 name=asleep hold=0 ready wait
	eventually grep -q '(asleep) S' /proc/"$target"/task/*/stat
	eventually grep -q '(threads) S' "/proc/$target/stat"
	count -a --per-thread -e page-faults sh -c "$(until_faults "$target" 20)"
	holds "[.counts[] | select(.pid == $target and .value > 0).thread] == [\"busy\"]" \
		'rows_of("asleep") == []'
}

@test "a command's time on another CPU is not lost coverage" {
	needs_counting
	count -A -e page-faults:u threads pages=1000 pages=2000 join
	holds 'all_are("exact")' 'all(.counts[]; .coverage == 1)' '[.counts[].value] | add | between(3000; 3300)'
}

@test "--filter is for the tracepoints of the last -e" {
	needs_tracepoints
	event=syscalls:sys_enter_write
	count -e $event -e $event --filter 'count > 100' --filter 'count < 300' \
		sh -c 'for size in 50 200 400; do dd if=/dev/zero of=/dev/null bs=$size count=5 status=none; done'
	holds '[.counts[].value] == [15, 5]'
	refuses "must follow" -e page-faults --filter 'count > 1'
	refuses "refuses the filter" -e $event --filter 'nothing > 1'
}
