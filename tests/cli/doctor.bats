#!/usr/bin/env bats
# perftally doctor on this machine.
# alone: it takes every counter to see how many are free
# shellcheck disable=SC2016,SC2154

bats_require_minimum_version 1.5.0

setup() {
	BUILD=${BUILD:-$BATS_TEST_DIRNAME/../../build}
	PATH=$BUILD:$BUILD/tests/workloads:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

# finds CHECK FILTER [WRAPPER]...
finds() {
	"${@:3}" perftally doctor --format json | tee report.json
	jq -e --arg check "$1" "any(.checks[]; .check == \$check and $2)" report.json
}

@test "it makes every check, and has a fix for each that is not ok" {
	perftally doctor --format json >report.json
	jq -e '([.checks[].check] | unique) == (["permissions", "container", "PMU", "watchdog",
		"holders", "user reads", "limits", "governor", "turbo", "SMT", "ASLR", "errata"] | sort)
		and all(.checks[]; .status == "ok" or .fix != null)' report.json
}

@test "the text is a line a check, and one for each fix" {
	run -0 perftally doctor
	expected=$(perftally doctor --format json | jq '[.checks[] | .check, .fix // empty] | length')
	((${#lines[@]} == expected && expected <= 24))
}

@test "every format has the findings" {
	for format in csv markdown html; do
		perftally doctor --format "$format" -o "report.$format"
		grep -q watchdog "report.$format"
	done
	[[ $(head -1 report.csv) == status,check,finding,fix ]]
}

@test "it agrees with stat on whether there is a PMU" {
	status=$(perftally stat -e cycles --format json -o - true | jq -r '.counts[0].status')
	[[ $status != denied ]] || skip "this user may not count"
	if [[ $status == unsupported ]]; then
		finds PMU '.status == "problem"'
	else
		finds PMU '.status != "problem"'
	fi
}

@test "it names a seccomp filter" {
	finds permissions '.status == "problem" and (.finding | test("seccomp")) and
		(.fix | test("PERFMON"))' deny-perf
}

@test "it sees a low limit on descriptors" {
	finds limits '(.finding | test("only 200 descriptors"))' prlimit --nofile=100:200
}

@test "its fix for ASLR satisfies it" {
	setarch -R true || skip "ASLR cannot be switched off here"
	finds ASLR '.status == "ok"' setarch -R
}

@test "a capture has the files' lines, and nothing else" {
	run -0 perftally doctor --capture machine.txt
	[[ $output == *machine.txt* ]]
	run -1 grep -vE '^(#|/(proc|sys)/([^:\\]|\\.)+:)' machine.txt
	for file in /sys/bus/event_source/devices/*/{type,format/*} /sys/devices/system/cpu/online \
		/proc/sys/kernel/perf_event_paranoid /sys/devices/system/cpu/cpu0/topology/core_id; do
		[[ ! -e $file ]] || grep -qxF "${file//:/\\:}:$(<"$file")" machine.txt
	done
	(($(grep -c ^/proc/cpuinfo: machine.txt) == $(wc -l </proc/cpuinfo)))
	run -1 grep -E '^/proc/([0-9]|self|version|cmdline)|hostname|/ppin:' machine.txt
}

@test "a capture that cannot be written fails, and an earlier one survives" {
	run -125 perftally doctor --capture missing/machine.txt
	[[ $output == *missing/machine.txt* ]]
	echo earlier >machine.txt
	run -125 bash -c 'trap "" XFSZ; ulimit -f 1; perftally doctor --capture machine.txt'
	[[ $(<machine.txt) == earlier && -z $(find . -name '.perftally*') ]]
}
