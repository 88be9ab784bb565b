#!/usr/bin/env bats
# The findings of profiles: of programs with planted problems, and of folders with known contents.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154

load common

FAULT='k/asm_exc_page_fault;k/handle_mm_fault'
CALL='k/entry_SYSCALL_64_after_hwframe;k/do_syscall_64'
THREAD='c/clone3;c/start_thread'

forge() {
	python3 -IS "$BATS_TEST_DIRNAME/forge-profile" "$@"
}

# reports [-STATUS] ARGUMENT...: leaves the JSON for `holds`.
reports() {
	local expected=-0
	if [[ $1 =~ ^-[0-9]+$ ]]; then
		expected=$1
		shift
	fi
	# shellcheck disable=SC2086
	run "$expected" --separate-stderr ${via-} perftally profile --format json "$@"
	stderr=$output
}

# finds 'KIND FUNCTION SHARE, ...' WORD...: all the findings of a folder that is forged of the words.
finds() {
	local found
	rm -rf forged
	forge forged "${@:2}"
	reports --report forged
	found=$(jq -r '[.findings[] | "\(.kind) \(.function // "-") \(.share | round)"] | join(", ")' <<<"$output")
	echo "found: $found"
	[[ $found == "$1" ]]
	holds 'all(.findings[]; .advice != "" and (.evidence | length > 0 and all(.status and .value != null)))'
}

# put FILE MEMBERS
put() {
	jq -n "{schema: 1, $2}" >"forged/$1"
}

planted_problems_come_first() {
	local problem kind function
	export XDG_CACHE_HOME=$PWD/cache
	chmod 777 .
	while read -r problem kind function; do
		reports -q -r 1 --steps counts,annotate,loops,faults,switches -o "$problem" -- planted "$problem" </dev/null
		jq -c '.findings[]' <<<"$output"
		holds ".findings[0] | .kind == \"$kind\" and .function == \"$function\""
	done <<-EOF
		loop hot-loop hot_loop
		faults page-faults fault_storm
		lock lock-contention fight_for_lock
		sleep waiting long_sleep
	EOF
}

@test "a planted problem comes first, with its function" {
	needs_counting
	planted_problems_come_first
}

@test "and so it does for a user who cannot sample the kernel" {
	needs_counting as-nobody
	via=as-nobody planted_problems_come_first
}

@test "overheads are laid at the program's own function and line" {
	finds 'page-faults fill 70, hot-function work 30' page-faults=200000 system-time=700 \
		"main a.c:1;fill a.c:7;c/__memset_avx2 m.S:3;$FAULT 700" 'main a.c:2;work a.c:9 300'
	holds '.findings[0] | .file == "a.c" and .line == 7 and (.title | test("storm")) and .doubt == null'
	finds 'system-calls log 80, hot-function main 20' system-time=500 \
		"main;log;c/__GI___libc_write;$CALL 500" 'main;log;c/__GI___libc_write 300' 'main 200'
	finds 'allocation grow 100' 'main;grow;std::vector<int>::push_back;c/malloc;c/_int_malloc 900'
	finds 'hot-function copy 100' 'main;copy;c/__memmove_evex 900'
	holds '.findings[0] | .callee == "memmove" and (.advice | test("copy less"))'
	finds 'start-up - 60, hot-function main 40' 'c/_start;c/_dl_start;c/dl_main 600' 'main 400'
	finds 'hot-function open_file 50, hot-function freed 30, hot-function reader 20' \
		'main;open_file 500' 'main;freed 300' 'main;reader 200'
}

@test "kernel time without samples is shared out by counts, with a doubt" {
	finds 'page-faults fill 80, hot-function work 20' page-faults=400000 system-time=800 \
		'main;work 200' 'faults:main;fill;c/memset 4000'
	holds '.findings[0] | .doubt != null and .low == null'
	finds 'system-calls log 90, hot-function main 10' system-time=800 'main;log;c/write 100' 'main 100'
}

@test "a healthy program has no storm and no contention" {
	finds 'hot-function work 100' page-faults=20000 system-time=30 "main;work;$FAULT 30" 'main;work 970'
	finds 'hot-function work 100' wall-time=260 context-switches=120 voluntary-switches=100 \
		"$THREAD;work 1000" "switches:$THREAD;work;c/pthread_mutex_lock;c/__lll_lock_wait;$CALL 100"
	finds 'locking add 60, hot-function add 40' 'main;add;c/pthread_mutex_lock 600' 'main;add 400'
}

@test "without the stacks of waits, contention is told by frequent sleeps or by spinning" {
	local sleepy=(context-switches=5000 voluntary-switches=5000 "$THREAD;fight 700" "$THREAD;other 300")
	finds 'lock-contention fight 70, hot-function other 30' "${sleepy[@]}" \
		"switches:$THREAD;fight a.c:5;c/pthread_mutex_lock;c/__lll_lock_wait;$CALL 5000"
	holds '.findings[0] | .line == 5 and .doubt != null'
	finds 'hot-function fight 70, hot-function other 30' "${sleepy[@]}" "switches:$THREAD;fight;c/read;$CALL 5000"
	finds 'lock-contention fight 70, hot-function other 30' "${sleepy[@]}" \
		"$THREAD;fight;c/pthread_mutex_lock;c/libc.so.6+0x85f00 4"
	holds '.findings[0].doubt != null'
	# By the ticks, all of the time was the kernel's.
	finds 'lock-contention fight 75, system-calls fight 25' task-clock=1000 user-time=0 system-time=1000 \
		context-switches=5000 voluntary-switches=5000 "$THREAD;fight 600" "$THREAD;fight;c/write 100" \
		"$THREAD;fight;c/pthread_mutex_lock;c/__lll_lock_wait 300"
	finds 'lock-contention fight 100' "$THREAD;fight;c/pthread_spin_lock 800" "$THREAD;fight 200"

	finds 'hot-function fight 70, hot-function other 30' "${sleepy[@]}"
	for instruction in 'text: "call 0x10", target: "pthread_mutex_lock@plt"' 'text: "pause"'; do
		put annotation.json "functions: [{name: \"fight\", share: 70, status: \"estimated\",
			instructions: [{$instruction, share: 50, status: \"estimated\"}]}]"
		reports --report forged
		holds '[.findings[].kind] == ["lock-contention", "hot-function"]'
	done
}

@test "a folder without the times of waits does not guess at them" {
	finds 'hot-function work 100, off-cpu - 80' task-clock=200 context-switches=300 voluntary-switches=200 'main;work 200'
	holds 'all(.findings[]; .doubt != null)'
	jq '(.counts[] | select(.event == "wall-time")) += {value: 2e8, low: 12e7, high: 28e7}' forged/counts.json >new
	mv new forged/counts.json
	reports --report forged
	holds '.findings[0].doubt == null' '.findings[1] | .kind == "noisy-machine" and .share == 40'
}

@test "work without a hot function is laid at the caller that has most of it" {
	local passes=() i
	for i in {1..20}; do passes+=("main;compile;optimise;pass$i 35"); done
	for i in {1..10}; do passes+=("main;compile;parse;rule$i 30"); done
	finds 'flat-profile optimise 100' "${passes[@]}"
	holds '[.findings[0].evidence[].value] == [3.5, 70]'
	finds 'flat-profile compile 100' "${passes[@]/optimise/cc1+0x40}"
	finds 'hot-function hash 9' "${passes[@]}" 'main;hash 100'
}

@test "an interpreter's functions are not for its user to tune" {
	finds 'hot-function lookup 100' 'p/Py_RunMain;p/lookup 900'
	holds '.findings[0].advice | test("cProfile")'
	finds 'hot-function lookup 100' 'p/Py_RunMain;p/lookup dict.c:9 900'
	holds '.findings[0].advice | test("cProfile") | not'
}

@test "what a recording lacks is told, and makes its shares partial" {
	finds 'page-faults fill 80, hot-function work 20' page-faults=400000 system-time=800 \
		'main;work 200' 'faults:main;fill 4000'
	put faults-record.json 'status: "partial", notes: [{level: "warning", text: "only 2% were sampled"}]'
	reports --report forged
	holds 'warns("only 2%")' '.findings[0].evidence[-1] | (.name | test("fill")) and .status == "partial"'
}

@test "a remedy says whose options it names" {
	forge forged 'main 900'
	jq '.notes = [{level: "warning", text: "a", remedy: "record at a lower rate (-F)"},
		{level: "warning", text: "b", remedy: "build with -g"}]' forged/functions.json >new
	mv new forged/functions.json
	reports --report forged
	holds '[.notes[].remedy | test("perftally record")] == [true, false]'
}

@test "few samples give no confident ranking" {
	finds 'hot-function a 60' 'main;a 6' 'main;b 4'
	holds '.findings[0].doubt != null' 'any(.notes[]; .level == "warning" and (.text | test("too few samples")))'
	finds 'start-up - 60' wall-time=1.2 task-clock=1 'main 1'
	finds 'hot-function a 51, hot-function b 49' 'main;a 510' 'main;b 490'
	holds 'any(.notes[]; .text | test("too close"))'
}

@test "a stall takes the place of the hot function that it explains" {
	local work=('main;chase 800' 'main;other 200')
	finds 'mispredicts - 30' cycles=1e9 branches=1e8 branch-misses=2e7
	finds 'hot-function chase 80, hot-function other 20' "${work[@]}" 'bottleneck:main;chase a.c:3 500'
	put loads.json 'latencies: [{name: "chase", wait: 90, status: "estimated", latency: 300, file: "a.c", line: 4}]'
	reports --report forged
	holds '[.findings[] | [.kind, .function, .share]] == [["slow-loads", "chase", 80], ["hot-function", "other", 20]]'
	for certainty in unsound certain; do
		put topdown.json 'nodes: [{name: "backend_bound", level: 1, value: 70, status: "exact"},
			{name: "memory_bound", level: 2, value: 60, status: "exact"}], bottlenecks: [{work: 100,
			path: ["backend_bound", "memory_bound"], advice: "shrink", certainty: "'$certainty'"}]'
		reports --report forged
		holds "(.findings[0].kind == \"bottleneck\") == (\"$certainty\" == \"certain\")"
	done
	holds '[.findings[].function] == ["chase", "other"]' \
		'.findings[0] | .line == 3 and .advice == "shrink" and .share == 80 and any(.evidence[]; .value == 300)'
}

@test "on a simulated Ice Lake, a memory-bound program is told so first" {
	local sim=${BUILD:-$BATS_TEST_DIRNAME/../../build}/tests/sim
	"$sim/sim-machine" icelake machine
	run -0 --separate-stderr env PERFTALLY_SIM_MACHINE="$PWD/machine" "$sim/perftally-sim" profile -q \
		--format json -- work time=30ms,bound=latency
	stderr=$output
	holds '.findings[0] | .kind == "bottleneck" and (.title | test("memory_bound > dram_bound > mem_latency")) and .doubt == null'
	grep -q 'Top-down tree' perftally-profile/index.html
}

@test "a row without a function's name does not stop the report" {
	forge nameless 'main;work 700'
	echo '{"schema": 1, "loops": [{"self": 50, "total": 50, "status": "exact", "limit": "", "address": ""}]}' \
		>nameless/loops.json
	run -0 perftally profile --report nameless
}

@test "what is whole in a damaged folder is reported, with status 1" {
	forge whole 'main;work 700' 'main;rest 300'
	local damage
	for damage in 'truncate -s 40 counts.json' 'truncate -s 40 manifest.json' 'rm stacks.json; sed -i 1d stacks.folded' \
		'rm stacks.json; truncate -s -5 stacks.folded' 'truncate -s -5 stacks.json' \
		'sed -i "s/, -1]/, 0]/" stacks.json' 'mkfifo loops.json' 'truncate -s 9 timeline.jsonl' \
		'sed -i s/exact/odd/ counts.json' 'sed -i "s/schema.: 1/schema\": 2/" counts.json'; do
		rm -rf forged && cp -r whole forged && (cd forged && eval "$damage")
		reports -1 --report forged
		holds '.findings[0].function == "work"' "any(.notes[]; .level == \"warning\" and (.text | test(\"${damage##* }\")))"
	done
	reports -1 --compare whole forged
	sed -i 's/"version": 1/"version": 2/' forged/manifest.json
	run -125 perftally profile --report forged
	[[ $output == *newer* ]]

	rm whole/stacks.json
	reports --report whole
	local clean=$output
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' whole/{counts.json,stacks.folded}
	reports --report whole
	[[ $output == "$clean" ]]
}

@test "every format has the findings and the skipped steps, and users' text stays text" {
	forge forged $'main;=<script>\033[1m&x 900'
	jq '.command = ["<img src=x>"] | .steps = [{name: "loads", state: "skipped", reason: "no <b>PMU"}]' \
		forged/manifest.json >new
	mv new forged/manifest.json
	put annotation.json 'functions: [{name: "<u>", share: 100, status: "estimated",
		lines: [{file: "<s>.c", line: 1, source: "\t</table><em>", share: 100, status: "estimated"}]}]'
	for format in text markdown html; do
		run -0 perftally profile --report forged --format $format
		[[ $output == *"A hot function"* && $output == *"loads skipped: no "* && $output != *$'\033'* ]]
	done
	[[ $output == *'class="flame"'* && $output == *'    &lt;/table&gt;'* && ! $output =~ =\<script|\<(img|u\>|s\>|em\>)|\<b\>PMU|https?: ]]
	run -0 perftally profile --report forged --format csv
	[[ ${lines[1]} == 1,hot-function,*\"\'=\<script* ]]
}

@test "two profiles are set side by side, without a verdict" {
	forge old 'main;work 800' 'main;gone 200'
	forge new wall-time=500 task-clock=500 'main;work 500'
	reports --compare old new
	holds '.counts[] | select(.name == "wall-time") | .change == -50 and .low < -50 and .high > -50' \
		'.functions[0] | .name == "work" and .before == 8e8 and .after == 5e8 and .change == -37.5' \
		'.functions[1] | .name == "gone" and .after == null and .change == null' \
		'.findings[0] | .detail == "work" and .change == 20' \
		'all(.notes[]; .level == "note") and any(.notes[]; .remedy | test("bench"))'
	sed -i 's/"here"/"there"/; s/"program"/"other"/' new/manifest.json
	for format in text markdown html csv; do
		run -0 perftally profile --compare old new --format $format
		[[ $output == *-37.5* && $output == *"commands differ"* && $output == *"machines differ"* ]]
	done
}
