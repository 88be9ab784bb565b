#!/usr/bin/env bats
# perftally profile on this machine's kernel: its runs, its folder, and what it finds.
# alone: it counts whole CPUs
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

FOLDER=perftally-profile

setup() {
	setup_for_profiles
	needs_counting
}

# [via=WRAPPER] profile -STATUS ARGUMENT...
profile() {
	# shellcheck disable=SC2086
	run "$1" --separate-stderr ${via-} perftally profile "${@:2}"
}

# has FILE CONDITION...: each is true of that file in the folder.
has() {
	stderr=$(<"$FOLDER/$1") holds "${@:2}"
}

# step NAME CONDITION
step() {
	has manifest.json ".steps[] | select(.name == \"$1\") | $2"
}

@test "the runs are no more than it said, get the same input, and are heard once" {
	run -0 --separate-stderr bash -c 'seq 20000 |
		perftally profile -- sh -c "cksum >>sums; echo spoken; echo shouted >&2; sleep 0.03"'
	[[ $(sort -u sums) == "$(seq 20000 | cksum)" ]]
	[[ $(grep -cx spoken <<<"$output") == 1 && $(grep -cx shouted <<<"$stderr") == 1 ]]
	[[ $stderr =~ ^Profiling\ sh\ in\ at\ most\ ([0-9]+)\ runs ]]
	local runs
	runs=$(wc -l <sums)
	has manifest.json ".runs == $runs and .runs >= 5 and .runs <= ${BASH_REMATCH[1]}" \
		'.runs == ([.steps[].runs] | add)' '.exit_status == 0' '.command[0] == "sh"'
	[[ $(grep -c '^\[[0-9]*/[0-9]*\] ' <<<"$stderr") == "$runs" ]]
	has counts.json '.runs == 3'
	[[ $(jq -s length $FOLDER/timeline.jsonl) -ge 1 && $(stat -c %a $FOLDER) == 700 ]]
	jq -e '.schema == 1' $FOLDER/{setup,functions,lines,annotation,loops,findings}.json
	[[ -s $FOLDER/index.html && -s $FOLDER/samples.data ]]
}

@test "every run gets the signal state, limits and descriptors that the shell would give" {
	local look='exec >>"$0"; echo $(grep "^Sig[BI]" /proc/self/status; ulimit -n; ls /proc/self/fd)'
	ulimit -Sn 300
	run -0 --separate-stderr bash -c "$look" plain
	profile -0 --steps counts,samples,timeline -- bash -c "$look" seen
	[[ $(wc -l <seen) -ge 5 && $(sort -u seen) == "$(<plain)" ]]
	# make leaves the C library's own signals ignored.
	make -sf - <<<'all:; grep ^SigI /proc/self/status >made; perftally profile -q --steps counts,samples \
		sh -c "grep ^SigI /proc/self/status >>made"'
	[[ $(wc -l <made) -ge 5 && $(sort -u made | wc -l) == 1 ]]
}

@test "--steps brings what a step needs, --skip wins, and a new profile leaves nothing of the old" {
	profile -0 --steps loops,faults -- touch-pages 10
	has manifest.json '[.steps[] | select(.state == "done") | .name] == ["samples", "loops", "faults"]' \
		'.runs == 2'
	echo mine >$FOLDER/notes.txt
	profile -0 --steps loops,counts --skip samples -r 2 --format json -- echo spoken
	jq -e '.schema == 1' <<<"$output"
	step loops '.state == "skipped" and (.reason | test("needs the step samples"))'
	[[ $(cd $FOLDER && echo *) == "counts.json findings.json index.html manifest.json notes.txt" ]]
	run -0 perftally profile --help
	for name in $(jq -r '.steps[].name' $FOLDER/manifest.json); do
		grep "^  $name " <<<"$output"
	done
}

@test "--once runs the command once, for samples and counts, even if it fails" {
	profile -3 --once -- sh -c 'echo >>runs; touch-pages 3000; planted loop 20; exit 3'
	[[ $(wc -l <runs) == 1 ]]
	has counts.json 'value("page-faults") | between(3000; 4000)' '.counts[0].status == "estimated"' \
		'.exit_status == 3'
	has loops.json 'any(.loops[]; .function == "hot_loop")'
	step counts '.state == "done"'
	step timeline '.reason | test("--once")'
}

@test "a make that has work only once has firm findings, from two runs" {
	printf 'made:\n\tplanted loop 200\n\ttouch made\n' >Makefile
	profile -0 -- sh -c 'echo >>runs; exec make -s'
	[[ $(wc -l <runs) == 2 ]]
	has findings.json 'warns("does not do the same work.*only the run that was sampled")' \
		'warns("severalfold") | not' '.findings[0] | .function == "hot_loop" and .share > 70 and .doubt == null'
	has counts.json ".runs == 1 and value(\"task-clock\") == $(jq .cpu_time $FOLDER/samples-record.json)"
	step counts '.state == "done"'
	step timeline '.state == "skipped" and .needless and .runs == 0'
	# The advice: made anew each time, it gets all of its runs.
	profile -0 --steps counts,samples -- sh -c 'rm -f made; exec make -s'
	has counts.json '.runs == 3'
	has manifest.json '.other_work == null'
}

@test "nothing is kept of a run that does other work, whichever step made it" {
	local first='[ -e made ] || touch-pages 30000; : >made' name
	for name in faults timeline; do
		rm -f made
		profile -0 --steps samples,$name -- sh -c "$first"
		has manifest.json '.other_work != null and .runs == 2'
		step $name '.state == "skipped" and .runs == 1'
		run ! compgen -G "$FOLDER/$name*"
	done
	# The third run for the counts does far more.
	profile -0 --steps counts,samples -- sh -c 'echo >>runs; [ $(wc -l <runs) -lt 4 ] || planted loop 300'
	has counts.json '.runs == 1'
	has findings.json 'warns("does not do the same work")' 'all(.findings[]; .doubt // "" | test("different work") | not)'
}

@test "--once says so if the command leaves processes running" {
	mkfifo gate
	profile -0 --once -- sh -c 'planted loop 20; cat gate >/dev/null 2>&1 3>&- &'
	: >gate
	has findings.json 'warns("left processes running.*not sampled")' 'any(.findings[].evidence[]; (.name | test("^samples")) and .status == "partial")' \
		'all(.counts[]; .status == "partial")' 'all(.findings[]; .status == "partial" and .doubt)'
}

@test "waits come with the samples, and switches are sampled only if that is asked for" {
	needs_kernel_counting
	profile -0 -r 1 --skip switches,timeline,system -- sleep 0.01
	has asleep.json '.events[] | select(.name == "asleep-time") | .period > 0'
	[[ -s $FOLDER/asleep-stacks.json ]]
	profile -0 -r 1 --skip timeline,system -- sleep 0.01
	step switches '.state == "skipped" and .needless and .runs == 0'
	profile -0 --steps switches -- sleep 0.01
	has switches.json '.samples >= 1'
}

@test "a failing command stops the runs, and its samples and counts are kept" {
	profile -7 -- sh -c 'echo >>runs; planted loop 50; exit 7'
	[[ $(wc -l <runs) == 1 && $output == *"status 7, so"* && -s $FOLDER/index.html ]]
	has findings.json '.findings[0].function == "hot_loop"' 'any(.counts[]; .name == "task-clock" and .value > 0)'
	step samples '.state == "failed" and .reason == "the command exited with status 7"'
	step counts '.state == "done" and .runs == 0'
	step timeline '.state == "skipped" and (.reason | test("status 7"))'
	# As mkdir does, this fails only when it is run again.
	profile -1 --steps counts,samples -- sh -c 'mkdir once 2>/dev/null && planted loop 200'
	has manifest.json '.runs == 2 and .exit_status == 1 and .other_work == null'
	has counts.json ".runs == 1 and value(\"task-clock\") == $(jq .cpu_time $FOLDER/samples-record.json)"
	has findings.json 'warns("status 1 when it was run again")' '.findings[0] | .function == "hot_loop" and .doubt == null'
	profile -7 --steps counts,timeline --ignore-failure -- sh -c 'exit 7'
	has manifest.json '.runs == 4'
	profile -139 --steps counts -- sh -c 'ulimit -c 0; kill -SEGV $$'
}

@test "an interrupt ends the command and the runs, and even the first gives findings" {
	local stop='echo $$ >pid; kill -INT $PPID; exec sleep 60'
	run -0 --separate-stderr ending perftally profile -- sh -c "planted loop 100; $stop"
	[[ ${lines[-1]} == -2 && $output == *interrupted* && -s $FOLDER/index.html ]]
	has_ended "$(<pid)"
	has manifest.json '.runs == 1 and .interrupted'
	has findings.json 'any(.findings[]; .function == "hot_loop")'
	step samples '.state == "failed"'
	# The second run is one for more samples, and what the first has stays.
	run -0 --separate-stderr ending perftally profile -- sh -c "[ -e second ] || exec touch second; $stop"
	has manifest.json '.runs == 2 and .interrupted and .other_work == null'
	has samples-record.json '.exit_status == 0'
	has counts.json '.counts[0].status == "estimated"'
	[[ $(echo $FOLDER/*.data*) == "$FOLDER/samples.data" ]]
}

@test "an earlier profile survives a failed start, and other folders are never touched" {
	printf '#!/no/such/shell\n' >broken
	chmod +x broken
	profile -127 -- ./broken
	[[ ! -e $FOLDER ]]
	profile -0 --steps counts,samples,timeline -- sleep 0.02
	cp -a $FOLDER before
	profile -127 -- no-such-command
	profile -126 -- ./before
	for first in counts samples timeline; do
		profile -127 --steps $first,setup -- ./broken
	done
	profile -125 --steps counts --skip counts -- true
	diff -r before $FOLDER
	profile -125 --steps counts -r 1 -- perftally profile -- true
	[[ $stderr == *"another profile is being made"* ]]
	mkdir hidden foreign
	touch hidden/.keep plain
	echo '{"name": "a web app"}' >foreign/manifest.json
	for path in hidden foreign plain missing/below; do
		profile -125 -o $path -- touch ran
		[[ $stderr == *"name a new folder with -o" && ! -e ran ]]
	done
	[[ $(ls -A hidden) == .keep && $(<foreign/manifest.json) == *"web app"* ]]
}

@test "wrong calls are refused" {
	local call
	for call in '' '--steps sample true' '--skip , true' '--once -r 2 true' '--compare a' \
		'--report a b' '--report --once' '--report missing' '-o - true'; do
		# shellcheck disable=SC2086
		profile -125 $call
		[[ $stderr == perftally:* && ! -e $FOLDER ]]
	done
}

@test "a command line of 4,000 characters changes no file's name" {
	profile -0 -o short --steps counts,loops -- true
	profile -0 --steps counts,loops -- true "$(printf 'a/b %.0s' {1..1000})"
	local waits=(-I "asleep*" -I "queued*" -I "waking*") # which a run need not have
	[[ $(ls "${waits[@]}" short) == "$(ls "${waits[@]}" $FOLDER)" ]]
	has manifest.json '.command[1] | length == 4000'
	((${#output} < 4000))
}

@test "a command of 3 ms is sampled fast enough to find its function" {
	profile -0 -- planted loop 2
	has manifest.json 'all(.steps[]; .state != "failed")'
	has samples-record.json '.file | endswith("/samples.data")'
	has functions.json '.samples >= 20' '.functions[0].name == "hot_loop"'
	has samples-record.json ".events[0].frequency >= ([20000, $(</proc/sys/kernel/perf_event_max_sample_rate) / 2] | min)"
}

@test "what needs root is found out first and skipped, and the rest is done" {
	needs_counting as-nobody
	if as-nobody perf stat -a -e cpu-clock true 2>/dev/null; then skip "anyone may count CPUs here"; fi
	via=as-nobody profile -0 -- planted loop 5
	[[ ${stderr_lines[1]} == "Not possible here: "*system* && $output == *perf_event_paranoid* ]]
	step system '.state == "skipped" and .runs == 0 and (.reason | test("paranoid")) and .remedy != null'
	step loops '.state == "done"'
	via=as-nobody profile -125 --steps system -- touch ran
	[[ $stderr == *paranoid* && ! -e ran && -e $FOLDER/loops.json ]]
}

@test "with no perf events at all, the kernel's accounts still give counts" {
	via=deny-perf profile -0 -- touch-pages 5000
	has counts.json 'value("page-faults") >= 5000'
	step samples '.state == "skipped" and .runs == 0 and (.remedy | test("perf_event"))'
}
