#!/usr/bin/env bats
# How bench ends when a command, a file or the user does not play along.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load bench

# third_run ACTION: a command that does this in its third run. In it, $tool is perftally's pid.
third_run() {
	echo 'echo >>runs; [ $(wc -l <runs) -lt 3 ] ||
		{ echo $$ >pid; tool=$(cut -d" " -f4 /proc/$PPID/stat); '"$1; }"
}

@test "a failing command is named, with its status and its last output" {
	bench -3 true 'seq 5000; echo last words >&2; exit 7'
	[[ $output == "" && $complaint == *"exit 7' exited with status 7"*$'5000\nlast words'* ]]
	((${#complaint} < 3000))
}

@test "a command that ends at once keeps its status and its time" {
	bench -r 500 -i false
	holds '[.runs[].exit_status] == [range(500) | 1]' 'all(.runs[]; .["wall-time"] > 20000)' \
		'warns("500 runs failed")'
	via='env --ignore-signal=CHLD' bench -3 'exit 7'
	[[ $complaint == *"status 7"* ]]
}

@test "a fatal signal is named" {
	ulimit -c 0
	for signal in SEGV KILL; do
		bench -3 "kill -$signal \$\$"
		[[ $complaint == *"killed by SIG$signal"* ]]
	done
	bench -r 1 -i --export-json export 'kill -KILL $$'
	holds '.runs[0].exit_status == 137'
	jq -e '.results[0].exit_codes == [null]' export
}

@test "a command that cannot run has a cause and no results, even with -i" {
	touch plain
	bench -3 -i true no-such-command
	[[ $output == "" && $complaint == *"cannot run 'no-such-command': No such file"* ]]
	bench -3 ./plain
	[[ $output == "" && $complaint == *"Permission denied" ]]
}

@test "earlier files survive a typo, and a baseline or export any failure" {
	echo earlier | tee report saved json csv markdown
	files=(--save saved --export-json json --export-csv csv --export-markdown markdown)
	bench -3 -o report "${files[@]}" true ture
	bench -3 -w 0 -r 5 "${files[@]}" "$(third_run 'exit 1')"
	[[ $(sort -u report saved json csv markdown) == earlier ]]
}

@test "an interrupt ends the command, and prints and saves the whole rounds" {
	for call in "INT 0" 'INT $tool' 'TERM $tool' 'HUP $tool'; do
		rm -f runs report saved export
		run -0 --separate-stderr ending perftally bench -w 0 -r 50 --format json -o report \
			--save saved --export-json export -c 'echo >>cleaned' \
			"$(third_run "kill -$call; exec sleep 100")"
		[[ $output == "-$(kill -l "${call% *}")" && $(wc -l <runs) == 3 ]]
		has_ended "$(<pid)"
		cmp report saved
		stderr=$(<report)
		holds '.rounds == 2' 'all(.summaries[]; .status == "partial")' 'warns("interrupted")'
		jq -e '.results[0].times | length == 2' export
	done
	[[ $(wc -l <cleaned) == 4 ]]
}

@test "an interrupt before the first round keeps the earlier file, and ends children" {
	echo earlier >saved
	run -0 --separate-stderr ending perftally bench --save saved \
		'sleep 100 & echo $! >pid; kill -TERM $(cut -d" " -f4 /proc/$PPID/stat); wait'
	[[ $output == -15 && $stderr == *"no results"* && $(<saved) == earlier ]]
	has_ended "$(<pid)"
}

@test "SIGKILL takes the command along, and leaves the earlier file" {
	echo earlier >saved
	run -0 ending perftally bench --save saved "$(third_run 'kill -KILL $tool; exec sleep 100 3>&-')"
	[[ $output == -9 && $(<saved) == earlier && $(ls -A) == $'pid\nruns\nsaved' ]]
	eventually has_ended "$(<pid)"
}

@test "a full device is an error, and does not cost the other files" {
	bench -125 -r 2 --save /dev/full --export-csv csv true
	[[ $complaint == *"No space left"* && -s csv ]]
	holds '.rounds == 2'
	run -125 sh -c 'perftally bench -r 2 true >/dev/full'
}

@test "a file that could not be written is refused before the runs" {
	for option in -o --save --export-json --export-csv --export-markdown --output --input; do
		bench_refuses missing/file "$option" missing/file
	done
}

@test "a command that cannot start leaves the file for its output as it was" {
	echo earlier >out
	: >plain
	bench -3 -r 2 --output out 'echo new' no-such-command
	[[ $complaint == *"cannot run 'no-such-command'"* && $(<out) == earlier ]]
	bench -3 -r 2 --output out --prepare true ./plain
	[[ $complaint == *"Permission denied"* && $(<out) == earlier ]]
	bench -3 -r 2 --output absent no-such-command
	[[ ! -e absent ]]
	bench -r 2 --output out --setup 'cp /bin/echo made' './made new'
	[[ $(<out) == new ]]
}

@test "a closed results stream is a failure, before the runs" {
	run -125 sh -c 'perftally bench "touch ran" >&-'
	[[ ! -e ran ]]
}

@test "a reader that has gone is no error to report" {
	run -0 --separate-stderr bash -c \
		'perftally bench -r 1 "until [ -e gone ]; do sleep 0.01; done" |
		{ exec <&-; : >gone; }; echo ${PIPESTATUS[0]}'
	[[ $output == 141 && $stderr == "" ]]
}

@test "processes that are left running make all but the wall time partial" {
	bench -w 0 -r 2 true 'setsid sleep 100 3>&- & echo $! >>pids'
	xargs kill <pids
	holds 'measured("wall-time").status == "exact"' 'warns("left processes running")' \
		'compared("user-time") | .status == "partial" and .verdict == "inconclusive"'
}

@test "a daemon from the warm-up does not pass for part of a later run" {
	bench -r 1 -p '[ ! -e pid ] || { kill $(cat pid)
		until grep -q "^State:.Z" /proc/$(cat pid)/status; do sleep 0.01; done; }' \
		'[ -e pid ] || { sleep 100 3>&- & echo $! >pid; }'
	holds 'measured("user-time").status == "partial"'
}

@test "every run gets the same input" {
	head -c 1000 /dev/zero >input
	bench -r 3 --input input --sum 'bytes=[0-9]+' 'wc -c'
	holds 'values_of(0; "bytes") == [1000, 1000, 1000]'
	bench -r 3 --sum 'bytes=[0-9]+' 'wc -c' <input
	holds 'values_of(0; "bytes") == [0, 0, 0]'
	bench_refuses "only once" --input <(echo)
}

@test "a failure in a later round stops the runs, and is not averaged in" {
	bench -3 -w 0 -r 5 "$(third_run 'exit 9')"
	[[ $complaint == *"status 9 in round 3"* && $(wc -l <runs) == 3 ]]
	holds '[.runs[].exit_status] == [0, 0]' 'all(.summaries[]; .status == "partial")'
}

@test "a failing hook is named, and the cleanup still runs" {
	for hook in setup prepare conclude; do
		bench -3 -i -r 1 "--$hook" 'exit 5' -c 'echo >>cleaned' true
		[[ $complaint == *"the $hook command 'exit 5' exited with status 5"* ]]
	done
	[[ $(wc -l <cleaned) == 3 ]]
	bench -3 -r 1 -c false true
}

@test "zero runs, and other wrong calls, are refused" {
	for option in -r -m -M; do
		bench_refuses runs "$option" 0
	done
	bench_refuses "above --max-runs" -m 5 -M 4
	bench_refuses "fixed number" -r 5 --budget 1
	bench_refuses empty ""
	bench_refuses "never closed" "echo 'a"
	bench_refuses "more names" -n a -n b
	bench_refuses "once for each" -p a -p b -p c true
	bench_refuses "something to compare" --fail-above 1%
	bench_refuses "not measured" --fail-above nothing=1% true
	for limit in 1 -1% nan% %; do
		bench_refuses "no limit" --fail-above "$limit" true
	done
	bench_refuses "two parameters" -L a 1 -L a 2
	bench_refuses "least value first" -P a 2 1
	bench_refuses "more than 1000" -P a 1 5000
	bench_refuses "must be followed" --phase x
	bench_refuses taken --count wall-time=x
	bench_refuses "sends elsewhere" --count n=x --show-output
	bench_refuses "" --count 'n=('
	run -125 perftally bench
}
