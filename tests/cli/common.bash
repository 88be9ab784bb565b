# What the command-line tests share. Each starts in an empty folder, with the build on its PATH.
# shellcheck shell=bash disable=SC2154

bats_require_minimum_version 1.5.0
load ../report

export XDG_CACHE_HOME=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/cache
# Only a test's own servers are asked, and only its own cache.
unset "${!DEBUGINFOD_@}"

# Copies, in a place that as-nobody can reach wherever the build is. The programs that link the
# library come from LIBRARY_BUILD, if that is set.
setup_file() {
	local build=${BUILD:-$BATS_TEST_DIRNAME/../../build}
	PLAYGROUND=$(mktemp -d)
	mkdir "$PLAYGROUND/bin"
	find "$build/perftally" "$build/tests/workloads" \
		"${LIBRARY_BUILD:-$build}"/tests/library/{count-self,mark-regions} \
		-maxdepth 1 -type f -executable -exec cp -t "$PLAYGROUND/bin" {} +
	chmod -R a+rX "$PLAYGROUND"
	export PLAYGROUND PATH=$PLAYGROUND/bin:$PATH LC_ALL=C
}

teardown_file() {
	chmod -R u+rwX "$PLAYGROUND"
	rm -rf "$PLAYGROUND"
}

setup() {
	mkdir -m 755 "$PLAYGROUND/$BATS_TEST_NUMBER"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
}

# For profiles: a folder that anyone can write to, and one cache for the file, since copying the C
# library takes longer than most tests.
setup_for_profiles() {
	mkdir -m 777 "$PLAYGROUND/$BATS_TEST_NUMBER"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
	export XDG_CACHE_HOME=$PLAYGROUND/cache
}

# [via=WRAPPER] count [-STATUS] ARGUMENT...: runs stat, and leaves its JSON report for `holds`.
count() {
	local expected=-0
	if [[ $1 =~ ^-[0-9]+$ ]]; then
		expected=$1
		shift
	fi
	# shellcheck disable=SC2086
	run "$expected" --separate-stderr ${via-} perftally stat --format json "$@"
}

# count_intervals OPTION... SCRIPT: counts a shell, and leaves the intervals for `holds`. In the script,
# `pass N` waits until so many more have been reported.
count_intervals() {
	# shellcheck disable=SC2016
	local pass='pass() { n=$(($(wc -l <lines) + $1)); until [ $(wc -l <lines) -ge $n ]; do sleep 0.01; done; }'
	perftally stat --format json "${@:1:$#-1}" sh -c "$pass; ${*: -1}" 2>lines
	stderr=$(<lines)
	intervals
}

# reported STATUS COMMAND ARGUMENT...: leaves any other command's JSON report, or its error, there too.
reported() {
	run "-$1" --separate-stderr perftally "$2" --format json "${@:3}"
	stderr=${output:-$stderr}
}

# refuses PATTERN OPTION...: stat fails with a message that matches, and does not run the command.
refuses() {
	# shellcheck disable=SC2086
	run -125 --separate-stderr ${via-} perftally stat "${@:2}" -- echo ran
	[[ $output == "" && $stderr == perftally:\ *$1* ]]
}

# ending COMMAND...: runs it in a session of its own, and prints its exit status or minus its
# signal, which a shell cannot tell apart.
ending() {
	env --default-signal python3 -ISc 'import subprocess, sys
print(subprocess.call(sys.argv[1:], start_new_session=True, timeout=60))' "$@"
}

# eventually COMMAND...: the deadline is only for what never happens.
eventually() {
	local deadline=$((SECONDS + 120))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.02
	done
}

# has_ended PID: a zombie has, since not every container's first process reaps them.
has_ended() {
	[[ $1 ]] && ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# The needs_ functions ask perf, so that a fault of perftally's cannot switch its own tests off.

# perf_counts EVENT [WRAPPER]
perf_counts() {
	# shellcheck disable=SC2086
	${2-} perf stat -x, -e "$1" true 2>&1 | grep -Eq "^[0-9.]+,[a-z]*,$1,"
}

needs_counting() {
	perf_counts page-faults:u "$@" || skip "perf cannot count here"
}

needs_kernel_counting() {
	perf_counts page-faults:k || skip "perf cannot count in the kernel here"
}

needs_tracepoints() {
	perf_counts syscalls:sys_enter_getppid || skip "perf cannot count system calls here"
}

needs_pmu() {
	perf_counts instructions:u || skip "perf cannot count instructions here"
}

needs_no_pmu() {
	[[ $(perf stat -x, -e instructions:u,cycles:u true 2>&1 | grep -c '^<not supported>') == 2 ]] ||
		skip "perf does not say that the PMU is missing"
}

needs_whole_cpus() {
	perf stat -x, -a -e cpu-clock true 2>&1 | grep -q '^[0-9]' || skip "perf cannot count CPUs here"
}

# Sets $python to one that can name its functions for a profiler, as those from 3.12 on do.
# shellcheck disable=SC2034
needs_python_with_trampolines() {
	local check='import sys, sysconfig; assert sysconfig.get_config_var("PY_HAVE_PERF_TRAMPOLINE"); print(sys.executable)'
	python=$(python3 -c "$check" 2>/dev/null) ||
		python=$("$BATS_TEST_DIRNAME/../../scripts/fetch-packages" host python-newest)/bin/python3 ||
		skip "python3 is older than 3.12, and Debian 13's cannot be fetched"
}

# without LIBRARY: hides it from the commands that follow.
without() {
	mkdir -p hidden
	: >"hidden/$1"
	export LD_LIBRARY_PATH=$PWD/hidden
}

# start_threads STEP...: leaves `threads` running as $target. The steps must include `ready`.
start_threads() {
	read -r target < <(exec threads "$@" 3>&-)
	ends_with_test "$target"
}

# until_faults PID COUNT: prints a script that waits until that process has had so many more.
until_faults() {
	echo "faults() { cut -d' ' -f10 /proc/$1/stat; }; enough=\$((\$(faults) + $2))
		until [ \$(faults) -ge \$enough ]; do sleep 0.01; done"
}

# ends_with_test PID
ends_with_test() {
	echo "$1" >>"$BATS_TEST_TMPDIR/started"
}

teardown() {
	local pid
	[[ -e $BATS_TEST_TMPDIR/started ]] || return 0
	while read -r pid; do
		has_ended "$pid" || kill -KILL "$pid" || true
	done <"$BATS_TEST_TMPDIR/started"
}

needs_plain_build() {
	[[ $(ldd "$PLAYGROUND/bin/perftally") != *libasan* ]] || skip "$1"
}
