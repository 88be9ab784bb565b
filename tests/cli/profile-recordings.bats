#!/usr/bin/env bats
# perftally profile --report and --compare, of plain recordings.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

setup() {
	mkdir -p "$PLAYGROUND/$BATS_TEST_NUMBER/scratch"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
	export XDG_CACHE_HOME=$PLAYGROUND/cache TMPDIR=$PWD/scratch
}

notes() {
	echo "any(.notes[]; .text | test(\"$1\"))"
}

@test "our recordings and perf's have findings, with stacks and without, and nothing is left behind" {
	needs_counting
	perftally record -q -o flat.data planted loop 100
	perftally record -q -g -o stacks.data planted loop 100
	perf record -q -N -e cpu-clock -o perf.data planted loop 100
	perf record -q -N -e cpu-clock --call-graph dwarf -F 1000 -o dwarf.data -- planted loop 200
	local before name
	before=$(find . | sort)
	for name in flat stacks perf dwarf; do
		reported 0 profile --report $name.data
		holds '.findings[0] | .function == "hot_loop" and (.file | endswith("planted.c")) and .share > 70' \
			'.command[:2] == ["planted", "loop"] and .target == "command"' "$(notes 'has no waits')"
	done
	for name in text markdown csv html; do
		run -0 perftally profile --report stacks.data --format $name
		[[ $output == *"A hot loop"* && $output != *"$TMPDIR"* ]]
	done
	[[ $output == *'class="flame"'* && $output == *"Hottest loops"* && $output == *"planted loop 100, in stacks.data"* ]]
	[[ $(find . | sort) == "$before" ]]
}

@test "the advice to record waits gives the findings that a profile has" {
	needs_counting
	perftally record -q --wall planted sleep 300
	reported 0 profile --report perf.data
	holds '.findings[0].kind == "waiting"' "$(notes 'has no waits') | not" \
		'.counts[] | select(.name == "wall-time") | .value >= 3e8'
}

@test "a profile's own recording gives the same functions and loops as its folder" {
	needs_counting
	perftally profile -q --once -o folder -- planted loop 100
	# The last digit of a share depends on the ticks of system time, which only the folder has.
	local same places='[.findings[] | select(.kind | startswith("hot-")) |
		[.kind, .function, .line, (.evidence[0] | (.[] | numbers) |= (. * 1e6 | round))]]'
	same=$(jq -c "$places" folder/findings.json)
	reported 0 profile --report folder/samples.data
	holds "$places == $same and (.findings | length > 0)"
	# What is read once for the folder is what each command reads for itself.
	local event
	event=$(jq -r '.functions[0].event' folder/functions.json)
	same() {
		[[ $(jq -S ".$2" "folder/$1") == "$(perftally "${@:3}" -i folder/samples.data --event "$event" --format json | jq -S ".$2")" ]]
	}
	same functions.json functions report
	same annotation.json functions annotate
	same loops.json loops loops
}

@test "of a whole machine, neither idling nor the recorder is a finding" {
	"$BATS_TEST_DIRNAME/forge-recording" machine.data <<-'EOF'
		[{"pid": 0, "tid": 0, "comm": "swapper", "count": 9000},
		 {"pid": 7, "tid": 7, "comm": "perf", "count": 700},
		 {"pid": 8, "tid": 8, "comm": "server", "count": 300}]
	EOF
	reported 0 profile --report machine.data
	holds '.target == "machine" and .samples == 300' '.findings | length == 1 and .[0].share == 100'
}

@test "samples of another event give no share of time" {
	needs_counting
	perftally record -q -g -e page-faults -c 10 touch-pages 5000
	reported 0 profile --report perf.data
	holds '.findings | length > 0 and all(.[]; .doubt | test("page-faults.*not of time"))'
	perftally record -q -g -e page-faults,cpu-clock planted loop 100
	reported 0 profile --report perf.data
	holds '.findings[0] | .function == "hot_loop" and (.doubt // "" | test("not of time") | not)'
}

@test "two recordings are compared, and one with a folder" {
	needs_counting
	perftally record -q -g -e cpu-clock -o old.data planted loop 400
	perftally record -q -g -e cpu-clock -o new.data planted loop 40
	reported 0 profile --compare old.data new.data
	holds '.functions[0] | .name == "hot_loop" and .change < -50'
	perftally profile -q --once -o folder planted loop 40
	reported 0 profile --compare old.data folder
	holds '.functions[0] | .name == "hot_loop" and .change < -50' 'warns("numbers of CPUs") | not'
}

@test "a damaged recording gives status 1, another file an error, and neither is replaced" {
	"$BATS_TEST_DIRNAME/forge-recording" whole.data <<<'[{"count": 500}]'
	head -c 20000 whole.data >cut.data
	reported 1 profile --report cut.data
	holds 'warns("damaged")' '.findings | length == 1'
	echo text >notes
	run -125 perftally profile --report notes
	cp whole.data copy
	run -125 perftally profile --report whole.data -o whole.data
	cmp whole.data copy
	[[ $(ls scratch) == "" ]]
}

@test "recordings from other machines, by perf and simpleperf, are reported" {
	[[ ${PERFTALLY_CORPUS-} ]] || skip "PERFTALLY_CORPUS is not set"
	local file
	for file in "$PERFTALLY_CORPUS"/perfdata/*.data; do
		run perftally profile --report "$file" --format html
		echo "$file: $status"
		((status <= 1))
	done
	reported 0 profile --report "$PERFTALLY_CORPUS/perfdata/simpleperf-two_process_perf.data"
	holds '.findings[0].function == "Loop"'
	reported 0 profile --report "$PERFTALLY_CORPUS/perfdata/quipper-callgraph-3.8.data"
	holds '.target == "machine" and .findings[0].module == "chrome"'
}
