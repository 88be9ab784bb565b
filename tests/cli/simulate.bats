#!/usr/bin/env bats
# --simulate, on stat and on bench.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load bench

needs_valgrind() {
	command -v valgrind || skip "Valgrind is not installed"
}

# instructions COMMAND...: prints how many it takes.
instructions() {
	count --simulate -e instructions "$@"
	holds 'all_are("simulated")' >&2 && value instructions
}

@test "stat has simulated counts and the command's status, and no time" {
	needs_valgrind
	mkdir temporary
	TMPDIR=$PWD/temporary count -7 --simulate sh -c 'echo out; exit 7'
	[[ $output == out && $(ls -A temporary) == "" ]]
	holds 'all_are("simulated")' 'all(.counts[]; .value > 0)' '.times // [] | all(.value == null)' \
		'all(.metrics[]; .status == "simulated")' 'says("nothing of time")'
}

@test "0.1% more instructions are worse within five rounds, and no metric is a time" {
	needs_valgrind
	bench -1 --simulate --budget 100 -e instructions --fail-above 0.05% 'spin 2000000' 'spin 2002100'
	holds '.rounds <= 5' '[.metrics[].name] == ["instructions"]' \
		'compared("instructions") | .verdict == "worse" and .status == "simulated" and
			(.change | near(0.1; 0.01)) and (.difference | near(4200; 10))'
}

@test "children, subshells and what comes before an exec are each counted once" {
	needs_valgrind
	script='spin $0; (spin $0; :); spin $0 | spin $0; exec spin $0'
	near $(($(instructions sh -c "$script" 2000000) - $(instructions sh -c "$script" 1000000))) \
		10000000 1000
	work='i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done'
	alone=$(instructions sh -c "$work")
	near "$(instructions sh -c "$work; (:); (:); exec spin 1")" "$alone" $((alone / 20))
}

@test "counts do not follow the number or the size of environment variables" {
	needs_valgrind
	# A shell's own work on its variables does follow their names a little.
	for case in "100 spin 1000" "40000 sh -c :"; do
		read -r tolerance command <<<"$case"
		# shellcheck disable=SC2086
		bare=$(via="env -i PATH=$PATH" instructions $command)
		for more in "$(seq -f 'VARIABLE_%g=1' -s ' ' 100)" "LONG=$(repeated 5000 x)"; do
			# shellcheck disable=SC2086
			near "$(via="env -i PATH=$PATH $more" instructions $command)" "$bare" "$tolerance"
		done
	done
}

@test "a killed process makes the counts partial" {
	needs_valgrind
	count --simulate -e instructions sh -c 'mkfifo up; sh -c "echo >up; exec sleep 100" &
		read -r _ <up; kill -KILL $!; wait'
	holds 'all_are("partial")' 'warns("killed")'
	count --simulate -e instructions sh -c 'sh -c "/bin/kill -KILL \$\$; :" 2>&-; :'
	holds 'all_are("partial")'
}

@test "simulated results are a baseline for simulated ones only" {
	needs_valgrind
	bench --simulate -w 0 -r 3 -e instructions --save saved 'spin 1000000'
	ANOTHER=variable bench -1 --simulate -w 0 -r 3 -e instructions --baseline saved \
		--fail-above 0.5% 'spin 1010000'
	bench_refuses "has no wall-time" --baseline saved
}

@test "time, the kernel and repeats are refused" {
	for event in task-clock wall-time cycles instructions:k; do
		refuses "cannot be simulated" --simulate -e $event
		bench_refuses "cannot be simulated" --simulate -e $event
	done
	refuses "no -r" --simulate -r 2
	bench_refuses "does not measure" --simulate --export-json export
}

@test "without Valgrind, the package is named" {
	for command in stat bench; do
		run -125 env PATH="$PLAYGROUND/bin" perftally $command --simulate spin
		[[ $output == *"install the package valgrind"* ]]
	done
}
