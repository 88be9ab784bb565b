#!/usr/bin/env bats
# A program that is not ours, from counts to findings, on every x86 model.
# machines: skylake@newest icelake@6.1 icelake-guest@6.12 sapphire@6.12 alderlake@newest
# machines: zen2@newest zen4@6.1 zen5@6.12
# shellcheck disable=SC2016,SC2034,SC2154

load record

setup_file() {
	LAB_PERF=1 lab_start
	lab 'sysctl -qw kernel.perf_event_paranoid=2; seq 25000 >numbers'
	export gzip="taskset 1 /bin/gzip -kf numbers" user="as-nobody"
	lab "chown nobody numbers"
	# perf is the judge of what gzip does.
	instructions=$(lab "$user perf stat --no-scale -x, -e instructions:u $gzip 2>&1" | awk -F, '{ sum += $1 } END { print sum }')
	export instructions
}

setup() {
	[[ $LAB_MACHINE != alderlake ]] || on_core=cpu_core/
}

@test "stat counts what perf does" {
	via=$user count -e instructions,cycles,branches,branch-misses "$gzip"
	holds 'all_are("exact")'
	near "$(value instructions:u)" "$instructions" $((instructions / 1000))
}

@test "topdown drills" {
	# Zen 2's tree is of whole cycles, and has no node for work that was thrown away.
	local nodes=4
	[[ $LAB_MACHINE != zen2 ]] || nodes=3
	run -0 --separate-stderr lab "perftally topdown --drill --format json $gzip 2>/dev/null >drill; cat drill >&2"
	holds '[.nodes[] | select(.level == 1 and .value != null)] | length >= '$nodes
}

@test "the first recording after a boot is not throttled, as the kernel learns what samples cost" {
	via=$user record -o user.data "$gzip"
	holds '.status == "exact"' '.samples > 200'
	[[ $LAB_MACHINE == icelake-guest ]] || return 0
	# Its traps make each sample slow.
	holds "says(\"from 100000 to $(lab sysctl -n kernel.perf_event_max_sample_rate) Hz.*rate=100000\")"
	local lowerings
	lowerings=$(lab dmesg | grep -c 'lowering kernel.perf_event_max_sample_rate')
	restore_settings
	record -o root.data "$gzip"
	holds '.samples > 200' 'says("lowered its limit") | not'
	[[ $(lab sysctl -n kernel.perf_event_max_sample_rate) == 100000 ]]
	(($(lab dmesg | grep -c 'lowering kernel.perf_event_max_sample_rate') > lowerings))
}

@test "record's samples stand for all of gzip, and lead to its hottest loop" {
	via=$user record -o user.data -g "$gzip"
	holds '.status == "exact"' '.samples > 100' '.stacks == "auto"'
	lab 'cp user.data perf.data'
	near "$(periods cycles)" "$instructions" $((instructions / 20))
	shows report
	holds '.functions[0] | .module == "gzip" and .self > 35' 'says("^([1-9]|[0-9]{2})[0-9.]*% of the stacks are broken") | not'
	local hottest
	hottest=$(jq .functions[0].name <<<"$stderr")
	shows loops
	holds ".loops[0].function == $hottest"
	shows annotate
	holds ".functions[0].name == $hottest"
}

@test "loads are sampled, or refused where the machine cannot" {
	if [[ $LAB_MACHINE == icelake-guest ]]; then
		refuses "neither Intel's PEBS*virtual machines" --loads "$gzip"
		refuses "no such branch records" -b "$gzip"
		return
	fi
	record --loads -F 9001 "$gzip"
	holds '.status == "exact"' 'warns("") | not'
	shows report "${on_core:+--event cpu_core}"
	holds '.latencies[0] | .module == "gzip" and .latency == 100'
}

@test "profile does every step whole, and finds gzip's hot spot" {
	run -0 --separate-stderr lab "$user perftally profile -q -r 1 -o profile --skip timeline --format json $gzip >&2"
	holds 'any(.findings[]; .module == "gzip")' 'warns("had a counter|stand for only|kind of core") | not'
	run -0 --separate-stderr lab 'cat profile/manifest.json >&2'
	holds 'all(.steps[]; .state != "failed")'
	run -0 --separate-stderr lab 'cat profile/*-record.json >&2'
	intervals
	holds 'length >= 1' 'all(.[]; .status == "exact" and .samples > 100)'
}
