#!/usr/bin/env bats
# perftally profile of what runs already: processes, and the whole machine.
# alone: it samples whole CPUs
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

FOLDER=perftally-profile

setup() {
	setup_for_profiles
	needs_counting
	mkfifo -m 666 go finished
}

# [via=WRAPPER] serve SCRIPT: leaves a shell as $target, which runs the script at each word on `go`.
serve() {
	# shellcheck disable=SC2086
	read -r target < <(exec ${via-} sh -c 'echo $$; while read -r _ <go; do eval "$0"; echo >finished; done' "$1" 3>&-)
	ends_with_test "$target"
}

REQUEST='echo >go; read -r _ <finished'

# [via=WRAPPER] profile -STATUS ARGUMENT...: leaves the findings for `holds`.
profile() {
	# shellcheck disable=SC2086
	run "$1" --separate-stderr ${via-} perftally profile -q --format json "${@:2}"
	stderr=${output:-$stderr}
}

# has FILE CONDITION...
has() {
	stderr=$(<"$FOLDER/$1") holds "${@:2}"
}

one_window_has_it_all() {
	serve 'touch-pages 5000; planted loop 300'
	profile -0 -p "$target" -- sh -c "$REQUEST"
	holds ".target == \"processes\" and .processes == \"$target\"" 'any(.findings[]; .function == "hot_loop")' \
		'warns("interrupted|child processes") | not'
	has manifest.json '.runs == 1 and (.process | startswith("sh -c echo"))' \
		'[.steps[] | select(.state == "done") | .name] - ["branches"] == ["samples", "annotate", "loops", "counts", "timeline", "setup"]'
	has counts.json '[.counts[] | select(.event | startswith("page-faults"))][0] | .status == "exact" and (.value | between(5000; 6000))' \
		'(.times | map({(.event): .value}) | add) as $times | $times["user-time"] > $times["system-time"] and
			($times["user-time"] + $times["system-time"] - value("task-clock") | fabs) < 10'
	[[ $(jq -s '[.[].counts[0].value] | add' $FOLDER/timeline.jsonl) == "$(jq '.counts[0].value' $FOLDER/counts.json)" ]]
	grep -q "Profile of: process $target (sh -c" $FOLDER/index.html
}

@test "a process is sampled and counted in one window, with all that it starts" {
	one_window_has_it_all
}

@test "and so it is by its own user, but by no other" {
	needs_counting as-nobody
	via=as-nobody one_window_has_it_all
	((EUID == 0)) || return 0
	cp -a $FOLDER before
	via=as-nobody profile -125 -p $$ --duration 100
	[[ $stderr == *"another user's"* ]]
	diff -r before $FOLDER
}

@test "the process gets no signal, whether the time is up or the profile is interrupted" {
	read -r target < <(exec bash -c 'for name in HUP INT QUIT TERM CONT USR1; do trap "echo $name >>signals" $name; done
		echo $$; until read -r _ <go; do :; done; echo >finished' 3>&-)
	ends_with_test "$target"
	profile -0 -p "$target" --duration 0.05
	holds 'all(.steps[]; .state != "failed")' '.counts[] | select(.name == "wall-time") | .value >= 5e7'
	local duration pid status
	for duration in '' '--duration 1000'; do
		rm -r $FOLDER
		# shellcheck disable=SC2086
		perftally profile -q --format json -p "$target" $duration >report 3>&- &
		pid=$! status=0
		ends_with_test $pid
		eventually test -s $FOLDER/samples.data
		kill -TERM $pid
		wait $pid || status=$?
		((status == 143))
		# Without a duration, that is how the window is meant to end.
		stderr=$(<report) holds "warns(\"interrupted\") == (\"$duration\" != \"\")" \
			"any(.steps[]; .state == \"failed\") == (\"$duration\" != \"\")" 'any(.counts[]; .name == "task-clock")'
	done
	eval "$REQUEST"
	[[ ! -e signals ]]
}

@test "the window ends with the process" {
	serve 'exec planted loop 200'
	perftally profile -q --format json -p "$target" >report 3>&- &
	local pid=$!
	ends_with_test $pid
	eventually test -s $FOLDER/samples.data
	echo >go
	wait $pid
	stderr=$(<report) holds 'any(.findings[]; .function == "hot_loop")' 'all(.steps[]; .state != "failed")' \
		'.counts[] | select(.name == "task-clock") | .status == "exact" and .value > 1e7'
}

@test "children that were there before are named, and the advice takes them in" {
	read -r parent target < <(exec sh -c 'sh -c "read -r _ <go; planted loop 100; echo >finished" & echo $$ $!; wait' 3>&-)
	ends_with_test "$target"
	profile -0 -p "$parent" --duration 0.01
	local advice
	advice=$(jq -r '.notes[] | select(.text | test("child processes")) | .remedy' <<<"$output")
	[[ $advice == "-p $parent,$target" ]]
	# shellcheck disable=SC2086
	profile -0 $advice -- sh -c "$REQUEST"
	holds 'any(.findings[]; .function == "hot_loop")' 'warns("child processes") | not'
}

@test "without samples, the first step has the window" {
	serve 'touch-pages 5000'
	profile -0 -p "$target" --steps faults,loads -- sh -c "$REQUEST"
	has faults.json '.events[0].period > 2500'
	profile -0 -p "$target" --skip samples -- sh -c "$REQUEST"
	holds '.counts[] | select(.name | startswith("page-faults")) | .value >= 5000'
	has manifest.json '.runs == 1'
}

@test "the whole machine has no samples of idling or of perftally, and nothing about starts or sleep" {
	needs_whole_cpus
	profile -0 -a -- sh -c 'planted loop 300; sleep 0.2'
	holds '.target == "machine"' 'any(.notes[]; .text | test("CPU time that was used.*% of what"))' \
		'all(.findings[]; .kind | IN("waiting", "busy-machine", "off-cpu") | not)'
	jq -e 'any(.functions[]; .name == "hot_loop" and .self > 0)' $FOLDER/functions.json
	grep -q '^planted;' $FOLDER/stacks.folded
	run -1 grep -E '^(swapper|perftally);' $FOLDER/stacks.folded
	has counts.json '.counts[0] | .event == "task-clock" and .status == "estimated"'
	grep -q 'Profile of: the whole machine, during sh' $FOLDER/index.html
}

@test "--duration alone ends a command, which runs once" {
	profile -0 --duration 0.1 -- sleep 100
	holds 'all(.steps[]; .state != "failed")' 'any(.counts[]; .name == "wall-time" and .value >= 1e8)'
	has manifest.json '.runs == 1'
	# On a busy machine it may not have got as far as to tell its id.
	has_ended "$(perftally report --format json $FOLDER/samples.data | jq '.threads[0].pid // empty')"
}

@test "wrong calls are refused" {
	local call
	for call in "-a -p $$" "-r 2 -p $$" '-p 0' '--duration 1' '-a --duration 0' '--report -a' '-p no-such-name-anywhere'; do
		# shellcheck disable=SC2086
		profile -125 $call
		[[ $stderr == perftally:* && ! -e $FOLDER ]]
	done
}
