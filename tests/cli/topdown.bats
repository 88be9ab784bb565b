#!/usr/bin/env bats
# topdown on the host, with a tree of software events.
# shellcheck disable=SC2016,SC2154

load common

write_tree() {
	cat >tree <<-'END'
		faulting = minor-faults / page-faults
			parent: root
			sample: minor-faults
		reading = major-faults / page-faults
			parent: root
		quick = faulting
			parent: faulting
			description: Faults <b>without</b> I/O.
		slow = reading
			parent: reading
	END
}

@test "without a PMU it says what to do, and runs nothing" {
	needs_no_pmu
	run -125 --separate-stderr perftally topdown -- echo ran
	[[ $output == "" && $stderr == *"no hardware counters"*--import*--simulate* ]]
}

@test "a drill gives every run the same input, and keeps the command's status" {
	needs_counting
	write_tree
	echo words | perftally topdown --formulas tree --drill --format json -o report -- sh -c 'cat >>seen'
	[[ $(cat seen) == $'words\nwords' ]]
	jq -e '.runs == 2 and [.nodes[].name] == ["faulting", "quick", "reading"] and
		(.bottlenecks[0] | .path == ["faulting", "quick"] and .sample_event == "minor-faults")' report
	run -7 perftally topdown --formulas tree -- sh -c 'exit 7'
	run -127 perftally topdown --formulas tree -- no-such-program
}

@test "every format draws the tree on standard output, and users' text stays text" {
	needs_counting
	write_tree
	shown() {
		run -0 --separate-stderr perftally topdown --formulas tree --formula 'twice=2*faulting' -l 2 --format "$1" true
	}
	shown text
	[[ $output == *$'\n  faulting '*█*'<=='*$'\n    quick '*'<== bottleneck'*twice*'bottleneck: faulting > quick'* ]]
	shown markdown
	[[ $output == *'| &emsp;quick |'*'&lt;b&gt;without'* ]]
	shown html
	[[ $output == *'<i></i>quick'*'<div class="bar">'*'&lt;b&gt;without'* && $output != *http* ]]
	shown csv
	[[ ${lines[0]} == pmu,level,name,parent,value,* && ${lines[2]} == *,2,quick,faulting,* && ${#lines[@]} == 6 ]]
	shown json
	jq -e '(.nodes | length == 4) and .nodes[0].parent == null and .nodes[0].value > 90 and .metrics[0].name == "twice"' <<<"$output"
}

@test "a running process is measured, over time too" {
	needs_counting
	printf 'busy = task-clock / duration_time\nparent: root\nidle = 1 - busy\nparent: root\n' >tree
	start_threads ready sleep=60000
	run -0 --separate-stderr perftally topdown --formulas tree -p "$target" -I 20 --interval-count 2 --format json
	jq -es 'length == 2 and all(.[]; .time > 0 and .bottlenecks[0].name == "idle")' <<<"$output"
}

@test "wrong calls are refused, and --help has what is borrowed from stat" {
	write_tree
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086
		run -125 --separate-stderr perftally topdown --formulas tree $options </dev/null
		[[ $output == "" && $stderr == *"$message"* && $stderr != *"perftally stat --help"* ]]
	done <<-'END'
		-l 7 true|from 1 to 6
		--drill -I 10 true|cannot go with -I
		--drill -a|needs a command
		--import saved -a|--all-cpus cannot go with --import
		--import saved true|run no command
		--nodes quick/9 true|a level from 1 to 6
		--nodes -* true|leaves no node
		-I 10 --format html true|HTML
		|no command to count
	END
	run -0 perftally topdown --help
	[[ $output == *"-p, --pid LIST"*"--no-pin"* ]]
}

@test "--list shows any CPU's tree" {
	run -0 perftally topdown --list --cpu-model GenuineIntel-6-6A --format json
	jq -e '([.nodes[].level] | max == 6) and any(.nodes[]; .name == "dram_bound" and .parent == "memory_bound")' <<<"$output"
}

@test "saved counts of the topdown-* events alone get our own formulas" {
	printf '%s,,%s,1000,100.00,,\n' 1000 slots 100 topdown-retiring 200 topdown-bad-spec \
		300 topdown-fe-bound 400 topdown-be-bound >saved
	for catalog in "$PERFTALLY_CATALOG" ""; do
		PERFTALLY_CATALOG=$catalog run -0 perftally topdown --import saved --cpu-model GenuineIntel-6-6A --format json
		jq -e '.builtin and [.nodes[].value | round] == [30, 20, 40, 10]' <<<"$output"
	done
}
