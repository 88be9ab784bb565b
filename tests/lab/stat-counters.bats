#!/usr/bin/env bats
# stat on counters that the kernel schedules, alone and among rivals.
# kernels: 6.1 newest
# shellcheck disable=SC2016,SC2154

load stat

setup_file() {
	lab_start single
	lab 'mkdir suid && cp /bin/spin suid && chown nobody suid/spin && chmod 4755 suid/spin'
}

@test "a loop's instructions are exact, on counters that stay flexible" {
	counts_the_loop
	holds '.pinned == false' 'says("pinned|hold") | not' 'warns(".") | not'
}

@test "beside a flexible holder of all six counters they are too, pinned, and it is said" {
	lab 'hold --background --group 6'
	counts_the_loop
	holds '.pinned' 'says("pinned.*--no-pin")'
	count -125 --strict --no-pin -e instructions:u spin 1000000
	holds 'all_are("not-counted")' 'warns("--pin")'
}

@test "a command that pins four counters of its own keeps them" {
	for events in "" "-e $(repeated 4 instructions:u)"; do
		count "$events" selfcount 4 1000000
		near "${lines[3]}" 2000000 200
		holds '.pinned == false'
	done
	holds 'all(.counts[]; .status != "exact")'
	run -1 lab "perftally stat --pin $events selfcount 4 1000000"
	[[ $output == *"lost the counters"* ]]
}

@test "counters that a pinned holder takes from a grandchild in mid-run are not exact" {
	for case in --no-pin:estimated --pin:partial; do
		holder=$(lab 'hold --background --pinned --on-signal --after 4 6')
		count -125 --strict "${case%:*}" -e instructions:u,task-clock \
			"sh -c 'kill -USR1 $holder; sh -c \"spin 10000000; :\"; :'"
		holds "is(\"instructions:u\"; \"${case#*:}\")" '.counts[0].coverage | between(0.05; 0.5)' \
			'is("task-clock"; "exact")' "warns(\"${case#*:}: instructions:u\")"
		lab_reset
	done
}

@test "with every counter pinned by others, nothing is made up" {
	lab 'hold --background --pinned 6'
	count -e instructions:u,cycles:u spin 1000000
	holds 'is("instructions:u"; "not-counted")' 'is("cycles:u"; "exact")' 'warns("holders")' \
		'all(.metrics[]; .name != "ipc:u" or .value == null)'
}

# But for the times from ticks, and a peak as small as spin's, which can be that of its starter.
defaults_are_exact='all(.counts[:-2][]; is("exact") or (.event == "peak-memory" and .low == 0 and .high < 6e5))'

@test "the default set is exact, with its ratios" {
	count --strict spin 5000000
	holds "$defaults_are_exact" 'metric("ipc").value | near(1; 0.001)' \
		'metric("ghz").value | near(1; 0.01)' 'metric("frontend-stall-rate") | is("exact")'
}

@test "the default set shrinks rather than take turns" {
	lab 'hold --background --pinned 5'
	count --strict spin 1000000
	holds "$defaults_are_exact" '.passes == 1' 'value("instructions") > 2e6' 'says("left out")'
}

@test "children are counted, and :u and :k add up to the whole" {
	count -e instructions:u,instructions:k,cycles "sh -c 'spin 2000000 & spin 3000000; wait'"
	# The two births are over 0.5% of the kernel's part, and may be under that of the whole.
	holds 'is("instructions:u"; "exact")' 'value("instructions:u") | near(1e7; 2e5)' \
		'metric("instructions").value / value("cycles") | near(1; 0.006)'
}

@test "-r gives a tight interval for work that repeats" {
	count -r 5 -e instructions:u spin 1000000
	holds '.runs == 5' 'all_are("exact")' '.counts[0] | .high - .low | between(0; 200)'
}

@test "one event more than fits does not turn a group into zeros" {
	count -e "{$(repeated 6 instructions:u)}" spin 1000000
	holds 'all_are("exact")' 'all(.counts[]; .value | near(2e6; 3e4))'
	count -125 --strict -e "{$(repeated 7 instructions:u)}" spin 30000000
	holds 'all(.counts[]; .value | near(6e7; 1.5e7))' 'any(.counts[]; is("estimated"))' \
		'all(.counts[]; is("exact") or (.coverage < 1 and .low <= .value and .value <= .high))' \
		'warns("split")'
}

@test "a ratio of events that took turns is sane, and not exact" {
	count -e "cycles:u,$(repeated 8 instructions:k),instructions:u" phased 40 500000 2000
	holds 'metric("ipc:u") | is("estimated") and (.value | between(0.5; 2))'
}

@test "a filter that Arm lacks is unsupported, not denied" {
	count -e cycles,cycles:I spin 1000
	holds 'is("cycles"; "exact")' 'is("cycles:I"; "unsupported")' 'says("paranoid") | not'
}

@test "codes that the CPU does not implement are unsupported, however they are spelt" {
	count -e r03,r10,rc0,l1d_cache_refill,cpu/event=0x3/,cache-misses,L1-dcache-loads spin 1000
	holds 'all_are("unsupported")'
}

@test "every spelling of an implemented event gives one count" {
	pmu=$(lab 'basename /sys/bus/event_source/devices/armv8*')
	count -e "instructions:u,r08:u,INST_RETIRED:U,$pmu/inst_retired/u,cpu/event=0x8/u" \
		-e PERF_COUNT_HW_INSTRUCTIONS:u spin 1000000
	holds 'all_are("exact")' '[.counts[].value] | min > 2e6 and max - min < 10'
}

@test "list shows the events that the CPU has, and they all count" {
	list hardware pmu "'*-load*'"
	names=$(jq -r '[.events[] | select(.kind != "tracepoint").event] | join(",")' <<<"$stderr")
	[[ $names == *instructions*/inst_retired/* && $names != *cache* ]]
	count --passes -e "$names" spin 1000
	holds 'all_are("exact")'
}

@test "a set-user-ID command is partial, however short" {
	for turns in 1 5000000; do
		count -125 --strict -e instructions:u,page-faults,user-time suid/spin $turns
		holds 'is("instructions:u"; "partial") and is("page-faults"; "partial")' \
			'is("user-time"; "estimated")' 'warns("set-user-ID")'
	done
}

@test "a short set-user-ID program under a shell is partial, also where the kernel is counted" {
	for event in instructions:u instructions; do
		count -e $event "sh -c 'switches 500; suid/spin 1; :'"
		holds 'all_are("partial")' 'warns("set-user-ID")'
		count -e $event "sh -c 'spin 1; spin 1; :'"
		holds 'warns("set-user-ID") | not'
	done
}

@test "a script with a set-user-ID interpreter is partial" {
	lab 'cp /bin/busybox suid/sh && chown nobody suid/sh && chmod 4755 suid/sh'
	lab 'echo "#!$PWD/suid/sh" >script && chmod 755 script'
	count -e instructions ./script
	holds 'all_are("partial")' 'warns("set-user-ID")'
}

@test "a set-user-ID program that changes no identity is exact" {
	lab 'cp /bin/spin suid/own && chmod 4755 suid/own'
	count -e instructions:u suid/own 1000000
	holds 'all_are("exact")' 'value("instructions:u") > 2e6'
}

@test "work that is hard on the kernel is not taken for lost counters" {
	for work in "processes 100" "threads 200" "handovers 500" "megabytes 50" \
		"large-processes 5" "file-megabytes 20"; do
		count -e instructions,instructions:u churn "$work"
		holds 'is("instructions:u"; "exact")' 'row("instructions") | is("exact") or is("estimated")'
	done
}

@test "topdown drills into a user's own tree, and says when the architecture's events read zero" {
	cat >"$BATS_TEST_TMPDIR/tree" <<-'END'
		program = instructions:u / instructions
			parent: root
		kernel = instructions:k / instructions
			parent: root
		loop = min(4e6, cycles:u) / cycles
			parent: program
		rest = program - loop
			parent: program
		entries = kernel
			parent: kernel
	END
	lab_put "$BATS_TEST_TMPDIR/tree" /tmp/tree
	run -0 --separate-stderr lab 'perftally topdown --format json --formulas tree --drill --strict spin 10000000 >&2'
	holds '.runs == 2' '[.nodes[].name] == ["program", "loop", "rest", "kernel"]' \
		'.nodes[0].value + .nodes[3].value | near(100; 0.01)' \
		'.nodes[1].value / .nodes[0].value | near(0.2; 0.002)' '.bottlenecks[0].path == ["program", "rest"]'
	# QEMU has the events for stalls, and never stalls.
	run -0 --separate-stderr lab 'perftally topdown --format json spin 1000000 >&2'
	holds .builtin '.nodes[0] | .name == "frontend_stall_cycles" and .value == 0 and (.reason | test("read 0: stall_frontend"))'
}
