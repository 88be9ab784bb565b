#!/usr/bin/env bats
# perftally holders on this machine's kernel, with software events.
# alone: it lists everybody's events
# shellcheck disable=SC2016,SC2154

bats_require_minimum_version 1.5.0

setup() {
	BUILD=${BUILD:-$BATS_TEST_DIRNAME/../../build}
	PATH=$BUILD:$BUILD/tests/workloads:$PATH
	cd "$BATS_TEST_TMPDIR" || return
	pids=()
	start keep descriptor || skip "this user may not open perf events"
}

teardown() {
	((!${#pids[@]})) || kill "${pids[@]}"
}

# start COMMAND...: for one that prints the pid of what it leaves running.
start() {
	pid=$("$@" 3>&-) && pids+=("$pid")
}

needs_bpf() {
	if ((EUID)) || [[ ! -e /sys/kernel/btf/vmlinux ]] ||
		! start keep link 2>/dev/null; then
		skip "BPF is not available to this user"
	fi
}

without_bpf() {
	if ((EUID)); then "$@"; else setpriv --bounding-set -sys_admin,-bpf "$@"; fi
}

# holds FILTER [WRAPPER]: the last process started is listed once, and passes the filter.
holds() {
	"${@:2}" perftally holders --format json >report.json
	jq --argjson pid "$pid" '[.holders[] | select(.pid == $pid)]' report.json | tee holder.json
	jq -e "length == 1 and (.[0] | $1)" holder.json
}

@test "a holder has its pid, user, command line, cgroup and events" {
	start keep -n 3 descriptor two words
	holds '.comm == "keep" and .user == "'"$(id -un)"'" and (.cgroup | startswith("/")) and
		.command == "keep -n 3 descriptor two words" and .event_count == 3 and
		(.events | length) == 3'
}

@test "BPF names each event and its target, and calls no software event hardware" {
	needs_bpf
	start keep -e 1:2 descriptor
	holds '.hardware_count == 0 and .remedy == null and (.events[0] | .name == "page-faults:u" and
		.hardware == false and .pinned == false and .cpu == null and .target_pid == '"$pid)"
	jq -e '.source == "bpf" and .unreadable == 0' report.json
}

@test "BPF finds an event however it is kept, and once" {
	needs_bpf
	for way in twice:descriptor mapping:mapping link:bpf-link map:bpf-map socket:other; do
		start keep "${way%:*}"
		holds '[.events[].kept_by] == [["'"${way#*:}"'"]]'
	done
	start keep -c 0 socket
	holds '[.events[] | .cpu, .target, .state] == [0, "all", "active"]'
}

@test "BPF finds an event of the kernel's own" {
	needs_bpf
	start keep ptrace || skip "this machine has no breakpoint registers"
	perftally holders --format json | jq -e '.holders[] | select(.comm == "ptrace") |
		.pid == null and any(.events[]; .kept_by == ["kernel"] and (.name | test("^mem:")))'
}

@test "BPF makes room for thousands of events" {
	needs_bpf
	for _ in 1 2 3; do start keep -n 900 descriptor; done
	holds '.event_count == 900 and ([.events[].id] | unique | length) == 900'
}

@test "without BPF it uses procfs, and says so" {
	start keep mapping
	holds '[.events[] | .kept_by, .pinned] == [["mapping"], null]' without_bpf
	jq -e '.source == "procfs" and any(.notes[]; .text | test("procfs"))' report.json
}

@test "without BPF, fdinfo names the events" {
	grep -qs perf_event_attr "/proc/$pid/fdinfo/"* || skip "this kernel's fdinfo has no events"
	holds '[.events[] | .name, .hardware] == ["cpu-clock", false]' without_bpf
}

@test "a process whose first thread has ended is still found" {
	start keep thread
	holds '.event_count == 1 and .command == "keep thread"'
	holds '.event_count == 1' without_bpf
}

@test "others' processes are counted as unreadable" {
	((!EUID)) || skip "needs root, to be two users"
	exec {program}<"$BUILD/perftally"
	run -0 as-nobody "/proc/self/fd/$program" holders
	[[ $output == *" processes could not be read"* && $output != *" $pid "* ]]
}

@test "perftally does not list itself" {
	for wrapper in env without_bpf; do
		"$wrapper" sh -c 'echo $$ >own; exec keep exec perftally holders --format json' >report.json
		jq -e --argjson own "$(<own)" '.holders | length > 0 and all(.pid != $own)' report.json
	done
}

@test "a command line is users' text in every format" {
	start keep descriptor $'\e[31m<b>|"\xff\nend'
	holds '.command | endswith("\u001b[31m<b>|\"\ufffd\nend")'
	for format in text csv markdown html; do
		perftally holders --format "$format" -o report
		grep -q "$pid" report
		run -1 env LC_ALL=C grep $'[\e\xff]' report
		[[ $format == text || $format == csv ]] || run -1 grep '<b>' report
	done
}

@test "an operand is a wrong call" {
	run -125 perftally holders 1
	[[ $output == *"unexpected '1'"* ]]
}
