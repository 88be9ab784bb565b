#!/usr/bin/env bats
# When stat counts: intervals, limits, delays, the control channel and hooks.
# shellcheck disable=SC2016,SC2154

load common

@test "no interval comes early, and an idle one is 0" {
	needs_counting
	start_threads ready wait
	eventually grep -q '^State:.S' "/proc/$target/status"
	run -0 perftally stat -x, -I 1 --interval-count 2000 -p "$target" -e page-faults:u
	((${#lines[@]} == 2000))
	awk -F, '$1 * 1000 < NR || $2 != "0" { exit 1 }' <<<"$output"
}

@test "intervals are JSON lines that add up to the summary, or else running totals" {
	needs_counting
	work='touch-pages 1000; pass 2; touch-pages 1000; pass 2; touch-pages 1000'
	count_intervals -I 20 --summary -e page-faults:u "$work"
	holds "length == $(wc -l <lines)" 'length > 4 and .[-1].summary' 'all(.[]; all_are("exact"))' \
		'(.[:-1] | map(value("page-faults:u")) | add) == (.[-1] | value("page-faults:u"))'
	count_intervals -I 20 --cumulative -e page-faults:u "$work"
	holds 'map(value("page-faults:u")) | . == sort and .[0] < .[-1] - 1000 and .[-1] > 3000'
}

@test "intervals have one CSV header, and --interval-clear wipes the screen for each" {
	needs_counting
	run -0 --separate-stderr perftally stat --format csv -I 5 --interval-count 3 -e page-faults:u sleep 100
	[[ $(cut -d, -f2 <<<"$stderr" | xargs) == "event page-faults:u page-faults:u page-faults:u" ]]
	for layout in --scale -B; do
		run -0 perftally stat $layout -I 5 --interval-count 3 --interval-clear -e page-faults:u sleep 100
		[[ $(grep -c $'\e\\[2J' <<<"$output") == 3 ]]
	done
}

@test "when the reader quits, the command is stopped and nothing is said" {
	needs_counting
	run -0 --separate-stderr bash -c 'perftally stat -I 5 -x, --log-fd 1 -e page-faults:u \
		sh -c "echo \$\$ >pid; exec sleep 100" | { until [ -s pid ]; do read -r; done; }; echo "${PIPESTATUS[0]}"'
	[[ $output == 141 && ! $stderr ]]
	has_ended "$(<pid)"
}

@test "--duration and --timeout end the command, and what was counted is exact" {
	needs_counting
	for limit in --duration=0.2 --timeout=200; do
		count $limit -e page-faults:u threads ready wait
		holds 'all_are("exact")' 'value("wall-time") | between(2e8; 2e10)' 'says("was stopped")'
		[[ ! $output ]] || has_ended "$output"
	done
	count -I 20 --duration 0.1 -e page-faults:u sleep 100
	intervals
	holds 'length | between(1; 5)'
	refuses "above 0" --duration 0
}

@test "-D leaves out the start" {
	needs_counting
	count -D 60000 -e page-faults:u touch-pages 3000
	holds '.counts[0].value == 0'
	count_intervals -D 1 -I 1 --summary -e page-faults:u 'until [ -s lines ]; do :; done; exec touch-pages 3000'
	holds '.[-1].counts[0] | (is("exact") or (.cause | test("held up"))) and (.value | between(3000; 3300))'
}

@test "a delay that ends while perftally is stopped leaves the counts partial" {
	needs_counting
	count -D 1000 -e page-faults:u sh -c 'kill -STOP $PPID; sleep 1.2; touch-pages 3000; kill -CONT $PPID'
	holds '.counts[0] | is("partial") or exactly(3000; 4000)'
}

# Counts only the second of three pieces of work. perf's answer is five bytes.
marked_work='say() { echo $1 >&$ctl; [ "$(head -c 5 <&$ack | od -An -c | tr -d " ")" = "ack\\n\\0" ] || exit 9; }
	touch-pages 5000; say enable; touch-pages 3000; say ping; say disable; touch-pages 5000'

@test "--control works on descriptors that the command inherits" {
	needs_counting
	mkfifo commands answers
	export ctl=7 ack=8
	count --delay=-1 --control=fd:7,8 -e page-faults:u bash -c "$marked_work" 7<>commands 8<>answers
	holds '.counts[0] | exactly(3000; 7900)'
}

@test "--control works on FIFOs, from outside, and stop ends the run" {
	needs_counting
	mkfifo commands answers
	coproc WORK { exec threads ready wait touch=5000 ready wait touch=3000 ready wait 3>&-; }
	read -r target <&"${WORK[0]}"
	ends_with_test "$target"
	perftally stat --format json -o report -D -1 --control fifo:commands,answers -p "$target" \
		-e page-faults:u 3>&- &
	exec 7<>commands 8<>answers
	say() { echo "$1" >&7 && timeout 30 head -c 5 <&8 >/dev/null; }
	step() { kill -USR1 "$target" && read -r _ <&"${WORK[0]}"; }
	say ping && step && say enable && step && say 'disable page-faults:u' && say stop
	kill -USR1 "$target"
	wait $!
	stderr=$(<report)
	holds '.counts[0] | exactly(3000; 3020)' 'warns("had no effect")'
	refuses "cannot understand" --control pipe:1
	refuses "cannot use 99" --control fd:99
}

@test "--pre and --post run around each run, uncounted, and a failure stops it" {
	needs_counting
	count -r 2 --pre 'echo pre; touch-pages 9000' --post 'echo post' -e page-faults:u echo run
	[[ $(xargs <<<"$output") == "pre run post pre run post" ]]
	holds 'value("page-faults:u") < 5000'
	refuses "'exit 3' exited with status 3" --pre 'exit 3'
}
