#!/usr/bin/env bats
# perftally report: on forged recordings of known content, on fresh ones, and on real CPUs'.
# shellcheck disable=SC2016,SC2154

load common

# forge SAMPLES [--newer]: makes perf.data from a jq expression.
forge() {
	jq -n "$1" | "$BATS_TEST_DIRNAME/forge-recording" perf.data "${@:2}"
}

# 1,000 samples in two processes. b calls itself, and c is called from two places.
forge_known() {
	forge '[{stack: ["main", "a", "c"], count: 500},
		{stack: ["main", "b", "b", "b"], count: 200, cpu: 1},
		{stack: ["main", "b", "c"], count: 195, tid: 101, comm: "worker"},
		{stack: ["main", "rare"], count: 5},
		{stack: ["other"], count: 100, pid: 2000, tid: 2000, comm: "second"}]' "$@"
}

# shows [-STATUS] OPTION...: runs report on a forged recording.
shows() {
	local expected=-0
	[[ ! ${1-} =~ ^-[0-9]+$ ]] || { expected=$1 && shift; }
	run "$expected" --separate-stderr perftally report --symfs root "$@"
}

# reports [-STATUS] OPTION...: runs report, and leaves its JSON for `holds`.
reports() {
	local expected=-0
	[[ ! ${1-} =~ ^-[0-9]+$ ]] || { expected=$1 && shift; }
	[[ ! -d root ]] || set -- --symfs root "$@"
	run "$expected" --separate-stderr perftally report --format json "$@"
	stderr=$output
}

# perf_records OPTION... COMMAND...
perf_records() {
	needs_counting
	HOME=$PWD perf record -q -N --no-bpf-event -e cpu-clock:u -F 10000 "$@"
}

@test "self and total count recursion once, and carry a status and an interval" {
	forge_known
	reports
	holds '.samples == 1000' \
		'[.functions[] | [.name, .self, .total]] == [["c", 69.5, 69.5], ["b", 20, 39.5],
			["other", 10, 10], ["rare", 0.5, 0.5], ["main", 0, 90], ["a", 0, 50]]' \
		'all(.functions[]; .status == "estimated" and .total_status == "estimated")' \
		'.functions[1] | (.low | near(17.64; 0.01)) and (.high | near(22.59; 0.01))'
	reports --by-total
	holds '.functions[0].name == "main"'
	reports --flat
	holds '[.functions[].self] == [69.5, 20, 10, 0.5]' 'all(.functions[]; .total_status == "partial")'
}

@test "people get the top rows and are told of the rest; machines get all" {
	forge_known
	shows --top 2
	[[ $output == *"estimated from 1000 samples"*"69.50% ±2.92"*" c"$'\n'* && $output != *rare* ]]
	[[ $output == *"4 of 6 rows, with 10.50% of self, left out"* ]]
	shows --top 2 --format csv
	((${#lines[@]} == 7))
}

@test "rows go by any keys, and filters narrow the whole" {
	forge_known
	reports --sort thread
	holds '[.rows[] | [.tid, .comm, .self]] == [[100, "forged", 70.5], [101, "worker", 19.5],
		[2000, "second", 10]]' '.functions[0].self == 69.5'
	reports --sort process
	holds '[.rows[] | [.pid, .comm, .self]] == [[100, "forged", 90], [2000, "second", 10]]'
	reports --sort cpu,function
	holds '[.rows[] | select(.name == "b") | [.cpu, .self, .total]] == [[1, 20, 20], [0, 0, 19.5]]'
	reports --sort module
	holds '[.rows[] | [.module, .self, .total]] == [["perf-100.map", 90, 90], ["perf-2000.map", 10, 10]]'
	local filter
	for filter in --pid=7,2000 --tid=2000 --comm=second --module=perf-2000.map; do
		reports "$filter"
		holds '[.functions[] | [.name, .self]] == [["other", 100]]' 'says("filters keep")'
	done
	reports --comm nobody
	holds '.functions == []' 'warns("no samples of the kind")'
}

@test "each event has its own shares, weighed by period" {
	forge '[{stack: ["a"], count: 100, period: 3}, {stack: ["b"], count: 100, period: 1},
		{stack: ["b"], count: 100, event: 1}]'
	reports
	holds '.samples == 300' '[.functions[] | [.event, .name, .self]] ==
		[["cycles", "a", 75], ["cycles", "b", 25], ["instructions", "b", 100]]'
	shows
	[[ $output == *"cycles: "*"instructions: "* ]]
	reports --event instructions
	holds '[.functions[].self] == [100]'
	shows --format folded
	[[ $(sort <<<"$output") == $'forged;a 300\nforged;b 100' && $stderr == *"--event instructions"* ]]
	shows -125 --event branches
	[[ $stderr == *"no event 'branches'"*"cycles and instructions"* ]]
}

@test "intervals and notes weigh samples by period too" {
	local mixed='{stack: ["a"], count: 300, period: 1}, {stack: ["a"], count: 100, period: 7}'
	forge "[$mixed, {stack: [4096], binary: \"/gone\", count: 100, period: 10}]"
	# 2,000 in all, and 15,200 in squares, are worth 263 samples.
	reports
	holds '.functions[0] | .self == 50 and (.high - 56 | fabs < 0.01)' \
		'warns("no names for 50% of the samples")'
}

@test "the call graph, callers and callees" {
	forge_known
	reports --tree --callers c --callees b --min-share 1
	holds '[.tree[] | [.depth, .name, .total]] == [[0, "main", 90], [1, "a", 50], [2, "c", 50],
		[1, "b", 39.5], [2, "b", 20], [3, "b", 20], [2, "c", 19.5], [0, "other", 10]]' \
		'[.callers[] | [.depth, .name, .total]] == [[0, "c", 69.5], [1, "a", 50], [2, "main", 50],
		[1, "b", 19.5], [2, "main", 19.5]]' \
		'[.callees[] | [.depth, .name, .self]] == [[0, "b", 0], [1, "b", 0], [2, "b", 20], [1, "c", 19.5]]' \
		'says("1 call left out")'
	shows -125 --callers rar
	[[ $stderr == *"no sample is in or under a function 'rar'"*rare* ]]
}

@test "folded stacks and speedscope hold every sample" {
	forge_known
	shows --format folded -o folded
	diff <(sort folded) - <<-'END'
		forged;main;a;c 500
		forged;main;b;b;b 200
		forged;main;rare 5
		second;other 100
		worker;main;b;c 195
	END
	shows --format speedscope
	jq -e '."$schema" == "https://www.speedscope.app/file-format-schema.json" and
		all(.profiles[]; .type == "sampled" and .unit == "none" and
			.endValue - .startValue == (.weights | add))' <<<"$output"
	jq -r '.shared.frames as $frames | .profiles[] | (.name | split(":")[0]) as $thread
		| [.samples, .weights] | transpose[]
		| "\([$thread, $frames[.[0][]].name] | join(";")) \(.[1] / 1000)"' <<<"$output" |
		sort | diff - <(sort folded)
	run -125 perftally report --format folded -o /dev/full
	[[ $output == *"No space left"* ]]
}

@test "latency by function, memory level and cache line" {
	# Hits in L1 and in RAM, as older kernels give them.
	forge '[{stack: ["near"], count: 90, latency: 10, address: 4096, source: 322},
		{stack: ["far"], count: 5, latency: 200, address: 8200, source: 4162},
		{stack: ["far"], count: 5, latency: 340, address: 8248, source: 4162, tid: 101}]'
	reports
	holds '[.latencies[] | [.name, .wait, .share, .latency, .longest]] ==
		[["far", 75, 10, 270, 340], ["near", 25, 90, 10, 10]]' \
		'[.levels[] | [.level, .wait]] == [["RAM", 75], ["L1", 25]]' \
		'[.addresses[] | [.address, .samples, .name]] == [["0x2000", 10, "far"], ["0x1000", 90, "near"]]'
	reports --tid 101
	holds '[.latencies[] | [.name, .wait, .latency]] == [["far", 100, 340]]'
}

@test "names stay text in every format" {
	forge '[{stack: ["=1+1", "</pre></script><img src=x>;|\"\u001b[2J\tz"], comm: "<b>\n\u001b;"}]'
	local format
	for format in text csv markdown html folded speedscope; do
		perftally report --symfs root --sort comm,function --format $format -o $format 2>/dev/null
		grep -q 'img src=x' $format
		run -1 grep $'\e' $format
	done
	run -1 grep -E '<img|<b>' html markdown
	[[ $(grep -c '</script>' html) == 1 && $(<csv) == *",\"'=1+1\""* && $(<markdown) == *';\|'* ]]
	[[ $(<folded) == '<b>\x0a\x1b:;=1+1;</pre></script><img src=x>:|"\x1b[2J\x09z 1' ]]
	jq -e '.shared.frames[-1].name | endswith(";|\"\u001b[2J\tz")' speedscope
}

@test "the HTML page holds the flame graph, and needs no other file" {
	forge_known
	shows --format html
	[[ $output == *'class="flame"'*$'<pre hidden>0 0 1000000\n1 1 900000\n2 2 500000\n'* ]]
	[[ $output != *http* && $output != *src=* && $output != *href=* ]]
}

@test "a newer perf's attrs, records and features are skipped by their sizes" {
	forge_known
	reports
	local plain=$output
	forge_known --newer
	reports
	[[ $output == "$plain" ]]
}

@test "no samples, and too few, are said plainly" {
	forge '[]'
	reports
	holds '.samples == 0' '.functions == []' 'warns("has no samples")'
	local format
	for format in text csv markdown html folded speedscope; do
		shows --format $format
		[[ $output$stderr == *"has no samples"* ]]
	done
	forge '[{}]'
	reports
	holds '.functions[0] | .self == 100 and .low < 25' 'warns("too few samples")'
	forge '[{count: 500, period: 1}, {period: 1000000, stack: ["late"]}]'
	reports
	holds 'warns("too few samples.*carry most")'
}

@test "a cut recording is refused in its header, and later reported as far as it is whole" {
	# On one CPU, or the maps could be in the half that is cut off.
	taskset -pc "$(taskset -pc $$ | grep -o '[0-9]*$')" $BASHPID
	perf_records -g -o whole call-shapes 1000
	local at start size samples
	read -r start size < <(od -An -tu8 -j40 -N16 whole)
	samples=$(perftally report -i whole --format json | jq .samples)
	for at in 0 7 60 200; do
		head -c $at whole >perf.data
		run -125 perftally report
		[[ $output =~ empty|cut|truncated ]]
	done
	for at in $((start + size / 2)) $((start + size - 101)) $((start + size - 9)); do
		head -c $at whole >perf.data
		reports -1
		holds ".samples | between($samples / 3; $samples)" 'warns("damaged")' \
			'.functions[0] | .name == "work" and .status == "partial" and .low == null'
	done
	for at in $((start + size)) $((start + size + 20)) $((start + size + 600)) -1; do
		head -c $at whole >perf.data
		reports -1
		holds ".samples == $samples" 'warns("damaged")' '.functions[0].name == "work"'
	done
	run -1 --separate-stderr perftally report --format folded
	[[ $output == *";main;light;work "* && $stderr == *damaged* ]]
}

# agrees_with_perf: on perf.data, for each function of the workload, in self and in total.
agrees_with_perf() {
	local theirs
	theirs=$(HOME=$PWD perf report --stdio -q --children -g none --sort sym | jq -Rn '[inputs
		| capture("(?<total>[0-9.]+)% +(?<self>[0-9.]+)% +\\[.\\] (?<name>work|alone|heavy|light|main) *$")
		| {name, self: (.self | tonumber), total: (.total | tonumber)}]')
	reports
	holds '.samples > 100' "$theirs"' + .functions | group_by(.name) | map(select(any(.status | not)))
		| length == 5 and all(length == 2 and (.[0].self - .[1].self | fabs) <= 0.1
			and (.[0].total - .[1].total | fabs) <= 0.1)'
}

@test "shares are perf report's, on perf's recording" {
	perf_records -g call-shapes 2000
	agrees_with_perf
	holds 'warns("stacks are broken") | not'
}

@test "shares are perf report's, on our recording" {
	needs_counting
	HOME=$PWD perftally record -e cpu-clock:u -F 10000 -g -- call-shapes 2000
	agrees_with_perf
}

@test "source lines and inlined functions" {
	perf_records -g call-shapes 1000
	local line
	line=$(grep -n 'the hot line' "$BATS_TEST_DIRNAME/../workloads/call-shapes.c" | cut -d: -f1)
	reports --sort line
	holds ".rows[0] | .line == $line and (.file | endswith(\"call-shapes.c\")) and .self > 50"
	reports --inline
	holds '.functions[0] | .name == "stir" and .inlined' \
		'.functions[] | select(.name == "work") | .self < 5 and .total > 50'
	run -0 perftally report --inline --format folded
	[[ $output == *";main;light;work;stir [inlined] "* ]]
}

@test "stacks that break for want of frame pointers are told, with a remedy" {
	perf_records -g call-shapes-frameless 1000
	reports
	holds '.events[0] | .broken_stacks > 0.9 * .stacks' 'warns("% of the stacks are broken.*record -g")'
}

@test "a binary without names is told of" {
	cp "$(command -v call-shapes)" stripped
	strip stripped
	perf_records ./stripped 500
	reports
	holds 'warns("no names for [0-9.]+% of the samples, in .*/stripped: .*stripped")'
	run -0 --separate-stderr perftally report --format folded
	[[ $output == *"stripped;stripped+0x"* ]]
	forge '[{stack: ["caller", "callee"], count: 100}]'
	reports
	holds 'says("no names") | not'
}

@test "every recording from a real CPU gives its sample count" {
	[[ -d ${PERFTALLY_CORPUS-}/perfdata ]] || skip "PERFTALLY_CORPUS names no corpus"
	local file count seen=0
	while IFS='| ' read -r _ file count _; do
		echo "$file"
		perftally report -i "$PERFTALLY_CORPUS/perfdata/$file" --format json >report.json
		jq -e ".samples == $count and ([.functions[].samples] | add) == ([.events[].samples] | add) and
			all(.functions | group_by(.event)[]; map(.self) | add - 100 | fabs < 1e-6)" report.json
		seen=$((seen + 1))
	done < <(grep -E '^\| [^ ]+\.data \| [0-9]+ ' "$PERFTALLY_CORPUS/README.md")
	[[ $seen == $(find "$PERFTALLY_CORPUS/perfdata/" -name '*.data' | wc -l) ]]
}

@test "wrong calls are refused, and an earlier report survives them" {
	forge_known
	echo earlier >kept
	local call
	for call in '--sort colour' '--pid x' '--min-share 101' '--flat --tree' 'one two' '-i missing' \
		'--format folded --callers c' '--format pdf' '--callees nothing'; do
		# shellcheck disable=SC2086
		shows -125 $call -o kept
		[[ $stderr == perftally:* && $(<kept) == earlier ]]
	done
}

@test "-o does not replace a recording" {
	forge_known
	cp perf.data copy
	local call
	for call in report annotate loops 'diff perf.data perf.data' 'report --format folded'; do
		# shellcheck disable=SC2086
		run -125 perftally $call -o copy
		[[ $output == *"copy is a recording"* ]]
		cmp perf.data copy
	done
}

@test "a lack of memory is an error, and never passes for a missing or damaged binary" {
	needs_plain_build "the sanitizers reserve terabytes of addresses"
	needs_counting
	echo 'int main(void) { for (volatile int i = 0; i < 30000000; i++); }' | "${CC:-cc}" -xc -o wide -
	head -c 32M /dev/urandom >>wide # a file that is nearly all holes is not read
	truncate -s 1G wide
	perftally record -q -N -e cpu-clock:u ./wide
	reports
	holds '.functions[0].name == "main"'
	local format
	for format in text folded; do
		run -125 prlimit --as=$((512 << 20)) perftally report --format "$format"
		[[ $output == "perftally: out of memory" ]]
	done
}

@test "whichever allocation fails, a report is an error or has all its names" {
	needs_plain_build "the sanitizers have an allocator of their own"
	local cc=${CC:-cc} nth=0 errors=0 start
	"$cc" -shared -fPIC -o fail.so "$BATS_TEST_DIRNAME/../workloads/fail-allocation.c"
	echo 'void f(void) __asm__("_ZN1a4spinEv"); void f(void) {} int main(void) { f(); }' |
		"$cc" -xc -fPIE -pie -o program -
	start=$((0x$(nm program | sed -n 's/ T _ZN1a4spinEv//p')))
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	forge "[{binary: \"$PWD/program\", stack: [$start], count: 100}]"
	perftally report --format folded >whole
	grep -q ';a::spin 100$' whole
	while FAIL_ALLOCATION=$((nth++)) LD_PRELOAD=$PWD/fail.so perftally report --format folded \
		>out 2>err 3>failed && status=0 || status=$?; [[ -s failed ]]; do
		if ((status)); then
			grep -qi memory err
			((++errors))
		else
			cmp whole out
		fi
	done
	((errors > 20))
}
