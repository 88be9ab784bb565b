#!/usr/bin/env bats
# perftally record on this machine's kernel. perf is the judge of the files.
# alone: it records whole CPUs
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common

setup() {
	mkdir -m 777 "$PLAYGROUND/$BATS_TEST_NUMBER"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
	export HOME=$BATS_TEST_TMPDIR
	needs_counting
}

# [via=WRAPPER] record [-STATUS] ARGUMENT...: leaves the JSON summary for `holds`.
record() {
	local expected=-0
	if [[ $1 =~ ^-[0-9]+$ ]]; then
		expected=$1
		shift
	fi
	# shellcheck disable=SC2086
	run "$expected" --separate-stderr ${via-} perftally record --format json "$@"
}

# refuses PATTERN OPTION...
refuses() {
	# shellcheck disable=SC2086
	run -125 --separate-stderr ${via-} perftally record "${@:2}" -- echo ran
	[[ $output == "" && $stderr == perftally:\ *$1* && ! -e perf.data ]]
}

# perf_agrees FUNCTION: perf finds as many samples as the summary says, and some in FUNCTION.
perf_agrees() {
	perf script -f -G -F comm,ip,sym >listing 2>complaints
	holds ".samples == $(wc -l <listing)"
	grep -q " $1\$" listing
	perf report -f --stdio -g none 2>>complaints | grep -q " $1 *\$"
	diff /dev/null complaints
}

build_id_of() {
	readelf -n "$(type -P "$1")" | awk '/Build ID/ { print $3 }'
}

# until_it_faults THREAD: a script that ends once that has taken thirty more page faults.
until_it_faults() {
	echo "faults() { cut -d' ' -f10 /proc/$1/task/$1/stat; }; goal=\$((\$(faults) + 30))
		until [ \$(faults) -ge \$goal ]; do sleep 0.01; done"
}

@test "perf reads a plain recording, which only its owner can" {
	echo earlier >perf.data
	exec {reader}<perf.data
	record call-shapes 1000
	holds '.samples > 100' '.lost == 0' '.events | length == 1' '.stacks == "none"'
	perf_agrees work
	[[ $(stat -c %a perf.data) == 600 && $(cat <&"$reader") == earlier ]]
	perf buildid-list | grep -q "^$(build_id_of call-shapes) .*/call-shapes$"
	perf report --header-only | grep -q "^# cmdline : .*record --format json call-shapes 1000"
}

@test "perf inject takes a recording, and keeps its samples and the date of its end" {
	local before ended
	before=$(date +%s%N)
	record call-shapes 1000
	mv perf.data recorded
	perf inject -b -i recorded -o perf.data
	perf_agrees work
	ended=$(perf report --header-only | sed -n 's/^# perf version : perftally .*, ended at //p')
	((before < ended && ended < $(date +%s%N)))
}

@test "a compressed recording has version 0 for Hotspot, and whole pages for perf 7.3" {
	local version buffer
	record -z call-shapes 100
	# The last feature: the version, the type, the level, the ratio and the buffer's size.
	read -r version _ _ _ buffer < <(tail -c 20 perf.data | od -An -tu4 -w20)
	((version == 0 && buffer > 65535 && buffer % 4096 == 0))
}

@test "-g writes call chains and no stack memory, and perf gets from work to main" {
	for program in call-shapes call-shapes-frameless; do
		for packing in "" -z; do
			record -g $packing "$program" 300
			holds '.stacks == "auto"' '.bytes < 20000 + 400 * .samples'
			[[ $(perf evlist -v) == *CALLCHAIN* && $(perf evlist -v) != *_USER* ]]
			perf_agrees work
			perf script --no-inline -F ip,sym >stacks
			(($(grep -c ' main$' stacks) * 10 >= $(grep -c ' work$' stacks) * 9))
			grep -q ' heavy$' stacks
		done
	done
}

@test "a copied stack takes the room that it needs, not all that was asked for" {
	via="env -i PATH=$PATH" record -N --call-graph dwarf,60000 call-shapes 300
	holds '.samples > 10' '.bytes / .samples < 20000'
}

@test "several events keep their names and samples, in a file and through a pipe" {
	record -e cpu-clock:u,page-faults:u -c 100000 call-shapes 300
	perf_agrees work
	record -e '{cpu-clock,software/config=2,period=10,name=faults/}:u' -d touch-pages 2000
	holds '.events[1] | .period == 10 and (.samples | between(195; 215))'
	holds ".events[1].samples == $(perf script -F event,addr | grep -Ec 'faults:u: +[0-9a-f]{6}')"
	perftally record --format json --summary summary -z -o - -e cpu-clock:u,page-faults:u \
		sh -c 'echo noise; call-shapes 100' 2>noise | perf script -i - -F event,ip,sym >listing
	stderr=$(<summary)
	holds ".events | map(.samples) == [$(grep -c clock listing), $(grep -c faults listing)]"
	grep -q ' work$' listing
	[[ $(<noise) == noise* ]]
}

@test "perf reads tracepoints' fields, and a filter holds" {
	needs_tracepoints
	record -e 'syscalls:sys_enter_dup[23]' --filter 'newfd == 7' bash -c 'exec 6>&1 7>&1 8>&1'
	holds '.samples == 1'
	[[ $(perf script -F event,trace) == *sys_enter_dup?": oldfd: 0x00000001, newfd: 0x00000007"* ]]
}

@test "running processes and threads get their names and maps" {
	start_threads name=busy steady=10 ready wait
	eventually grep -q busy /proc/"$target"/task/*/comm
	busy=$(grep -l busy /proc/"$target"/task/*/comm | cut -d/ -f5)
	for option in "-p$target" "-t$busy"; do
		record "$option" -e page-faults:u -c 1 sh -c "$(until_it_faults "$busy")"
		holds '.status == "exact"'
		perf script -F comm,ip,dso | grep -q '^ *busy .*/threads)$'
		perf buildid-list | grep -q "^$(build_id_of threads) "
	done
}

@test "-p ends with the process" {
	start_threads ready wait
	{ eventually test -s perf.data && kill -USR1 "$target"; } 3>&- &
	record -p "$target"
	holds '.status == "exact"' 'warns("too few samples")'
}

@test "-a has what ran before, what starts meanwhile, and the kernel; -C only its CPUs" {
	needs_whole_cpus
	start_threads name=busy spin=100000000000 ready wait
	record -N -a sh -c 'call-shapes 200; touch-pages 20000
		ticks() { cut -d" " -f14 /proc/$0/stat; }; goal=$(($(ticks) + 3))
		until [ $(ticks) -ge $goal ]; do sleep 0.01; done' "$target"
	perf_agrees work
	grep -q '^ *busy ' listing
	perf script -F ip,sym,dso | grep -q ' [a-z_]* (\[kernel.kallsyms\])$'
	record -N -a -g stack-shapes library 100
	perf script -F ip,sym | grep -A2 ' compare$' | grep -q sort
	stderr=$(perftally report --format folded | grep '^stack-shapes;.*;work [0-9]')
	[[ $stderr && $(grep -v ';_start;.*;main;library;.*;compare;keep_working;work ' <<<"$stderr") == "" ]]
	record -N -C 0 taskset 1 call-shapes 300
	[[ $(perf script -F cpu | sort -u) == "[000] " ]]
}

@test "-a has the command lines of this user and of the one who ran sudo, and -p has anybody's" {
	needs_whole_cpus
	((!EUID)) || skip "only root can start another user's process"
	read -r other < <(exec as-nobody threads ready wait theirs 3>&-)
	ends_with_test "$other"
	start_threads ready wait ours
	commands() { perf script --show-mmap-events | sed -n 's|.*//perftally/command threads ready wait ||p' | grep -Ex 'ours|theirs' | sort | xargs; }
	SUDO_UID='' record -N -a true
	[[ $(commands) == ours ]]
	SUDO_UID=65534 record -N -a true
	[[ $(commands) == "ours theirs" ]]
	SUDO_UID='' record -N -p "$other" true
	[[ $(commands) == theirs ]]
}

@test "an unprivileged user gets user mode, says so once, and fits the limit of locked memory" {
	needs_counting as-nobody
	! perf_counts page-faults:k as-nobody || skip "every user may sample the kernel here"
	via='prlimit --memlock=0 as-nobody' record -N --call-graph dwarf call-shapes 300
	holds '.events[0].event | endswith(":u")' '.samples > 10' \
		'[.notes[] | select(.text | test("only user mode"))] | length == 1'
	rm perf.data
	via='prlimit --memlock=0 as-nobody' refuses "cannot lock*ulimit -l" -m 4096
	via=as-nobody refuses "perf_event_paranoid*whole CPUs" -a
	via=as-nobody refuses "perf_event_paranoid" -e cpu-clock:k
	((EUID)) || via=as-nobody refuses "another user's" -p $$
}

@test "without a PMU the clock stands in, and what needs one is refused" {
	needs_no_pmu
	record true
	holds '.events[0].event | startswith("cpu-clock")' 'says("no PMU.*cpu-clock")'
	rm perf.data
	refuses "no PMU*cpu-clock" -e cycles
	refuses "branch records" -b
	refuses "branch records" --call-graph lbr
	refuses "neither" --loads
}

@test "wrong calls are refused before the command runs" {
	refuses "cannot go together" -F 10 -c 10
	refuses "unknown way" --call-graph frames
	refuses "from 1 to 65528" --call-graph dwarf,70000
	refuses "unknown kind of branch" -j any,calls
	refuses "no event" -e wall-time
	refuses "(S)" -e '{cpu-clock,page-faults}:S'
	refuses "cannot write to missing/file" -o missing/file
	via=deny-perf refuses "cannot sample anything"
}

@test "the frequency is held to the kernel's limit" {
	record -F 2000000000 true
	holds 'says("held to .*perf_event_max_sample_rate")' \
		".events[0].frequency >= $(</proc/sys/kernel/perf_event_max_sample_rate)" \
		'.events[0].frequency < 2e9'
}

@test "the start is sampled faster, children slow down too, and the periods say so" {
	# CPUs slow down one by one. On a single one, the recorder also gets its turn before the end.
	via="taskset -c $(taskset -pc $$ | grep -o '[0-9]*$')" record -e cpu-clock:u sh -c 'call-shapes 3000; :'
	[[ $(jq .first_frequency <<<"$stderr") != null ]] || skip "the kernel's limit is too low"
	local first steady
	read -r first steady < <(jq -r '[1e9 / (.first_frequency, .events[0].frequency) | floor] | @tsv' <<<"$stderr")
	[[ $(perf script -F period | uniq | xargs) == "$first $steady" ]]
	record true
	holds 'warns("too few samples")' '.exit_status == 0'
}

@test "records that are lost are counted to the last, and perf sees the loss" {
	record -e page-faults:u -c 1 -m 1 sh -c 'kill -STOP $PPID; touch-pages 5000; kill -CONT $PPID'
	holds '.status == "partial"' 'warns("lost")' '.lost > 4000' '.lost + .samples | between(5000; 5500)'
	perf report --stats 2>&1 | grep -q 'LOST events'
}

@test "in user mode, threads that end unsampled are told from time in the kernel" {
	record -e cpu-clock:u -F 2000 threads storm=6000
	holds '.status == "partial"' 'warns("stand for only")'
	record -e cpu-clock:u -F 2000 dd if=/dev/zero of=/dev/null bs=1M count=5000 status=none
	holds 'warns("stand for only") | not'
}

@test "threads that end before their first sample do not go unremarked" {
	needs_kernel_counting
	record -e cpu-clock -F 2000 threads storm=6000
	holds '.status == "partial"' 'warns("stand for only")'
}

@test "the command's end is passed on" {
	record -7 sh -c 'exit 7'
	holds 'warns("exited with status 7")' '.exit_status == 7'
	record -137 sh -c 'kill -KILL $$'
	holds 'warns("killed by SIGKILL")'
	# The command has the pipe for as long as it lives.
	record --duration 0.05 sleep 100000
	holds '.wall_time >= 5e7'
}

@test "a command that does not start leaves the earlier recording" {
	printf '#!/no/such/shell\n' >orphan
	touch plain
	chmod +x orphan
	echo earlier >perf.data
	run -127 perftally record no-such-command
	run -127 perftally record ./orphan
	run -126 perftally record ./plain
	[[ $(<perf.data) == earlier && $(ls -A) == $'orphan\nperf.data\nplain' ]]
}

@test "an interrupt ends the command, and the file is whole" {
	for blow in 'INT 0' 'INT $PPID' 'TERM $PPID'; do
		run -0 --separate-stderr ending perftally record --format json \
			sh -c "echo \$\$ >pid; call-shapes 50; kill -$blow; exec sleep 100"
		[[ $output == "-$(kill -l "${blow% *}")" ]]
		holds '.status == "partial"' "warns(\"interrupted by SIG${blow% *}\")"
		has_ended "$(<pid)"
		perf_agrees work
	done
}

@test "a killed recorder takes the command along, and leaves what it had" {
	run -0 ending perftally record -e cpu-clock:u -F 1000 \
		sh -c 'echo $$ >pid; until [ -s perf.data ] && [ $(wc -c <perf.data) -gt 20000 ]; do call-shapes 1000; done
			kill -KILL $PPID; exec sleep 100 >&- 2>&- 3>&-'
	[[ $output == -9 ]]
	eventually has_ended "$(<pid)"
	run -1 --separate-stderr perftally report --format json
	[[ $output == *cpu-clock:u* ]]
	stderr=$output holds '.samples > 10' '.functions[0].name == "work"'
}

@test "a full disk is an error, ends the command, and leaves whole records to read" {
	run -125 perftally record -o /dev/full sleep 100
	[[ $output == *"No space left on device" ]]
	for packing in "" -z; do
		rm -f perf.data
		run -125 prlimit --fsize=10001 perftally record $packing -g call-shapes 10000000
		[[ $output == *"File too large"*"last whole record" ]]
		run -1 --separate-stderr perftally report --format json
		stderr=$output holds '.samples > 10'
	done
}

@test "the command gets what the shell would have given it" {
	local probe='ls /proc/$$/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; cat /proc/$$/limits; env -u _'
	ulimit -Sn 200
	env --ignore-signal=USR2 sh -c "$probe" >alone
	env --ignore-signal=USR2 perftally record -z sh -c "$probe" >recorded
	diff alone recorded
}

@test "a binary that was hit outlives being overwritten, unless -N says no" {
	for option in -N ""; do
		cat "$(type -P call-shapes)" >program
		chmod +x program
		record $option ./program 300
		holds "(.binaries_kept == 0) == (\"$option\" == \"-N\")"
		cat "$(type -P spin)" >program
		stderr=$(perftally report --format json)
		holds "(.functions[0].name == \"work\") == (\"$option\" == \"\")"
	done
}

@test "the summary comes in every format" {
	for format in text csv markdown html; do
		run -0 perftally record --format $format -e 'software/config=0,name=<b>/u' true
		[[ $output == *samples* && ($format != html || $output == *'&lt;b&gt;'*) ]]
	done
	run -0 perftally record -q -e page-faults:u -c 1 true
	[[ $output == "" ]]
}
