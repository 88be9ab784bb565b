#!/usr/bin/env bats
# Files that version 0.1.0 stored open whole. `write` made them, but for faults.data. Never edit them.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154

load ../cli/common

STORED=$BATS_TEST_DIRNAME/0.1.0
SIM_BUILD=${BUILD:-$BATS_TEST_DIRNAME/../../build}/tests/sim

# simulated ARGUMENT...: on an Ice Lake, or on the folder $machine.
simulated() {
	PERFTALLY_SIM_MACHINE=${machine:-icelake} "$SIM_BUILD/perftally-sim" "$@"
}

# imports FILE: leaves its counts as the metrics c and i.
imports() {
	reported 0 topdown --import "$STORED/$1" --formula c=cycles --formula i=instructions
}

@test "the JSON of stat, of its intervals and of merge is imported" {
	imports stat.json
	holds '[.metrics[] | [.name, .value, .status]] == [["c", 2e7, "exact"], ["i", 4e7, "exact"]]'
	imports intervals.json
	holds '[.metrics[] | select(.name == "c").value] == [20002080, 20000000, 9997920]'
	imports merged.json
	holds '[.metrics[].value] == [6e6, 6e6]'
}

@test "ranks merge to what that version made of them" {
	reported 0 merge "$STORED/ranks"
	local part
	for part in ranks expected_ranks hosts program counts metrics slowest_hosts machine; do
		holds ".$part == $(jq -c ".$part" "$STORED/merged.json")"
	done
}

@test "the JSON of topdown merges" {
	reported 0 merge "$STORED/topdown.json"
	holds '[.nodes[] | [.name, .mean, .critical_ranks]] == [["frontend_bound", 20, 0],
		["bad_speculation", 10, 0], ["backend_bound", 30, 1], ["retiring", 40, 0]]' \
		'all(.nodes[]; .status == "exact")'
}

@test "a baseline gates" {
	local sized=(-r 4 --file-size made --primary file-size)
	perftally bench "${sized[@]}" --save here 'truncate -s 10000 made'
	jq --slurpfile here here '.machine = $here[0].machine' "$STORED/baseline.json" >old
	run -1 --separate-stderr deny-perf perftally bench --format json "${sized[@]}" --baseline old \
		--fail-above 1% 'truncate -s 10500 made'
	stderr=$output
	holds 'compared("file-size").change | near(5; 1e-6)'
}

@test "a saved plan gives each pass its events" {
	local pass
	for pass in 1 2; do
		run -0 --separate-stderr simulated stat --format json --use-plan "$STORED/plan.json" --pass $pass \
			-- work time=1ms
		holds "[.counts[] | select(.status == \"exact\" and (.event | test(\"^r..9c\"))).event] ==
			$(jq -c "[.events[] | select(.pass == $pass).event]" "$STORED/plan.json")"
	done
}

@test "a profile's folder gives the findings that it had, and can be compared and merged" {
	# Shares are worked out anew, and now include the overheads at a function's lines.
	local summary='[.findings[] | [.kind, .function, .file, .line, (.share | round)]], .samples, .command'
	reported 0 profile --report "$STORED/profile"
	holds "[$summary] == $(jq -c "[$summary]" "$STORED/profile/findings.json")" \
		'.findings[0] | .function == "hot_loop" and .line == 30' 'warns("damaged|cannot") | not'
	reported 0 profile --compare "$STORED/profile" "$STORED/profile"
	holds '.counts[0] | .name == "task-clock" and .before == 51228440 and .change == 0'
	reported 0 merge "$STORED/profile"
	holds '.counts[0] | .event == "task-clock" and .sum == 51228440'
}

@test "a catalog gives its encodings, formulas and descriptions" {
	export PERFTALLY_CATALOG=$STORED/perftally.catalog XDG_DATA_HOME=$PWD/data
	reported 0 catalog show --cpu-model GenuineIntel-6-6A
	holds '.matches[0] | .model == "madeup" and .events == 2 and .metrics == 1'
	# An event happens as many times a microsecond as its code says.
	run -0 --separate-stderr simulated stat --format json -e apples.ripe -M ripeness -- work time=1ms
	holds '.counts[0].value == 668000' 'metric("ripeness").value | near(668 / 412; 1e-9)'
	run -0 simulated list apples
	[[ $output == *"The ripe ones"* ]]
}

# The numbers are those of perf script.
@test "compressed recordings open whole" {
	reported 0 report -i "$STORED/perf.data"
	holds '.samples == 50 and .lost == 0' '.events[0] | .name == "cycles:u" and .stacks == 50 and .period == 5e7' \
		'[.functions[].module] == ["planted"]'
	# From `record -z -e faults:u -c 1 true`.
	reported 0 report -i "$STORED/faults.data"
	holds '.samples == 47' '.events[0].name == "faults:u"' \
		'[.functions[] | select(.module == "libc.so.6").samples] | add == 17'
}

@test "tune puts back what a journal has" {
	((EUID == 0)) || skip "only root can have a journal"
	local machine=$PWD/machine settings=machine/proc/sys/kernel
	"$SIM_BUILD/sim-machine" icelake machine
	install -Dm 600 "$STORED/perftally.journal" machine/run/perftally.journal
	echo 0 | tee $settings/{randomize_va_space,nmi_watchdog}
	simulated tune restore
	[[ $(<$settings/randomize_va_space) == 2 && $(<$settings/nmi_watchdog) == 1 ]]
	[[ ! -s machine/run/perftally.journal ]]
}
