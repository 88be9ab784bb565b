#!/usr/bin/env bats
# What the kernel's copies of our events add at each birth. The truth is the count with no event to
# copy, which perf's counts with one event and with five give by extrapolation. The x86 lab will not do:
# it counts each byte of a page that is cleared, so a thread's count moves by a fifth from run to run.
# machines: single@6.12 single@newest
# shellcheck disable=SC2016

load stat

setup_file() {
	LAB_PERF=1 lab_start
	# Until the kernel has freed what its boot left, and has threads' memory to use again.
	lab 'churn threads 300; usleep 200000'
}

threads='churn threads 150'

# truth_of COMMAND
truth_of() {
	local one five theirs ours
	# perf's child gives up more memory at its exec, and new kernels count that.
	theirs=$(lab 'perf stat -r 5 -x, -e instructions spin 1 2>&1') || return
	ours=$(lab 'perftally stat -r 5 --format json -e instructions spin 1 2>&1' |
		jq -e '.counts[0].value | floor') || return
	one=$(lab "perf stat -r 5 -x, -e instructions $1 2>&1") || return
	five=$(lab "perf stat -r 5 -x, -e $(repeated 5 instructions) $1 2>&1") || return
	one=${one%%,*} five=${five%%,*}
	echo $((one - (five - one) / 4 - (${theirs%%,*} - ours)))
}

# agrees_with TRUTH PERCENT: each count of instructions in the report is so close, and its interval holds it.
agrees_with() {
	echo "truth $1"
	holds 'is("instructions"; "estimated")' \
		"all(.counts[] | select(.event == \"instructions\"); .low <= $1 and $1 <= .high)" \
		"all(.counts[] | select(.event == \"instructions\"); .value | near($1; $1 * $2 / 100))"
}

@test "the count of short threads or processes does not depend on what else is counted" {
	local work truth
	for work in "$threads" 'churn processes 40' 'threads idle=100'; do
		truth=$(truth_of "$work")
		count -r 5 -e instructions "$work"
		holds 'is("instructions"; "estimated")' "value(\"instructions\") | near($truth; $truth / 6)"
		count -r 5 "$work"
		agrees_with "$truth" 30
		holds 'says("instructions.*copies our events")' 'is("page-faults"; "exact")'
	done
}

@test "nor on whether the other events take turns, or have runs of their own" {
	local truth
	truth=$(truth_of "$threads")
	count -r 5 -e "$(repeated 14 instructions)" "$threads"
	holds '.turns > 0'
	agrees_with "$truth" 40
	count -r 5 --passes -e "$(repeated 14 instructions)" "$threads"
	agrees_with "$truth" 30
}

@test "what the copies cost in time is taken off too" {
	local few
	count -r 5 -e task-clock "$threads"
	few=$(value task-clock)
	count -r 5 -e "task-clock,$(repeated 12 page-faults)" "$threads"
	holds 'is("task-clock"; "estimated")' 'is("wall-time"; "estimated")' \
		"row(\"task-clock\") | .low <= $few and $few <= .high and (.value | near($few; $few / 4))"
}

@test "the count of a program that keeps faulting does not include the counting of its faults" {
	local alone options
	lab 'touch-pages 5000'
	count -r 3 -e instructions touch-pages 5000
	holds 'is("instructions"; "exact")'
	alone=$(value instructions)
	count -r 3 touch-pages 5000
	agrees_with "$alone" 2.5
	holds 'says("count faults and switches")' 'is("page-faults"; "exact")'
	for options in '-r 3' '--timeout 60000' '-I 60000'; do
		# shellcheck disable=SC2086
		count $options -e instructions,peak-memory touch-pages 5000
		agrees_with "$alone" 2.5
	done
	count -e instructions,page-faults touch-pages 5000
	holds 'all_are("exact")' "value(\"instructions\") > 1.03 * $alone"
}

@test "user mode stays exact, and so does a run whose births are a small part of it" {
	count -e instructions:u,instructions:k "$threads"
	holds 'is("instructions:u"; "exact")' 'is("instructions:k"; "estimated")'
	count -e instructions,cycles,task-clock,wall-time threads storm=2 spin=30000000 join
	holds 'all_are("exact")'
	count -e instructions,cycles,task-clock,wall-time spin 1
	holds 'all_are("exact")'
}

@test "a run with too few births to matter starts no threads to measure them" {
	local forks='grep ^processes /proc/stat | cut -d" " -f2'
	run -0 --separate-stderr lab "a=\$($forks); perftally stat -o report -e instructions threads spin=30000000 join
		b=\$($forks); perftally stat -o report -e instructions threads spin=1 join
		c=\$($forks); echo \$((b - a)) \$((c - b))"
	((${output% *} < 10 && ${output#* } > 50))
}

@test "--strict minds the correction only in an event that was named" {
	count --strict "$threads"
	count -125 --strict -e instructions "$threads"
}

@test "only the intervals with births are corrected, and they add up to the truth" {
	local work='threads storm=150 sleep=50 spin=20000000 join' truth
	truth=$(truth_of "$work")
	count -I 10 -e "instructions,$(repeated 12 page-faults)" "$work"
	intervals
	holds 'first | is("instructions"; "estimated")' 'last | is("instructions"; "exact")' \
		"map(value(\"instructions\")) | add | near($truth; 2000000)"
}

@test "the births in a process that runs already are corrected" {
	local truth
	truth=$(truth_of 'threads sleep=100 storm=150')
	via='threads sleep=100 storm=150 & usleep 20000;' \
		count -e "instructions,$(repeated 12 page-faults)" -p '$!'
	agrees_with "$truth" 35
}

@test "the cost goes to the thread that started the others" {
	# The other thread is there first: whether a late one gets counters in time is up to the scheduler.
	via='threads steady=10 sleep=100 storm=50 & usleep 20000;' count --per-thread -e instructions -p '$!'
	holds 'rows_of("threads")[] | select(.tid == .pid) | is("estimated")' \
		'of("steady"; "instructions") | is("exact") and .value > 0'
}

@test "a gate on the instructions of programs that fork passes and fails" {
	local gate='perftally bench --seed 1 --format json -e instructions --fail-above 15%'
	run -0 --separate-stderr lab "$gate 'churn processes 20' 'churn processes 20' >&2"
	holds 'measured("instructions").status == "estimated"'
	run -1 --separate-stderr lab "$gate 'churn processes 20' 'churn processes 30' >&2"
	holds 'compared("instructions").verdict == "worse"'
}

@test "bench takes off as much as stat" {
	local truth
	truth=$(truth_of "$threads")
	run -0 --separate-stderr lab \
		"perftally bench -r 5 --format json -e instructions,$(repeated 12 page-faults) '$threads' >&2"
	holds "values_of(0; \"instructions\") | add / length | near($truth; $truth / 4)"
}

@test "births in a process with too many threads to follow leave an interval that allows for them" {
	lab 'ulimit -n 20000; threads idle=520 ready wait storm=100 ready wait >pid &'
	lab 'until [ -s pid ]; do sleep 0.01; done'
	count -e instructions,instructions:u -p '$(head -n 1 pid)' \
		"sh -c 'kill -USR1 \$(cat pid); until [ \$(wc -l <pid) = 2 ]; do sleep 0.01; done'"
	lab 'kill $(head -n 1 pid)'
	holds '.counts[0] | is("estimated") and .low < 0.95 * .value' 'is("instructions:u"; "exact")'
}
