# The labs: Debian's kernels, with their own drivers, on an emulated Arm, Intel or AMD PMU. One
# instruction takes one cycle and one nanosecond, so counts are known by construction. README.md
# describes the machines.
#
#   load lab
#   setup_file() { lab_start single; }
#   teardown() { lab_reset; }
#   teardown_file() { lab_stop; }
#   @test "..." { run -0 --separate-stderr lab 'perftally stat spin 1000'; }
#
#   LAB_MACHINE  the machine when lab_start names none (default single)
#   LAB_KERNEL   the kernel when lab_start names none: 6.1 (default), 6.12 or newest
#   LAB_PERF     if not empty at lab_start, the guest has Debian's perf; if "newest", also perf-newest
#   LAB_BUILD    the build to take programs from (default build/arm64, or build for x86)
#   LAB_OPTIONS  more arguments for the kernel
#   LAB_SEED     the guest's entropy; the same seed gives the same run (default 1)
#   LAB_TIMEOUT  seconds that a command may take by the guest's clock (default 120); by ours it has
#                three minutes more
# shellcheck shell=bash disable=SC2016

_lab_source=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# lab_can_boot MACHINE: the x86 machines run the host's own build.
lab_can_boot() {
	[[ ! $1 || $1 =~ ^(single|smp|hybrid)$ || $(uname -m) == x86_64 ]]
}

# lab_start [MACHINE [KERNEL]]: boots a guest, which dies with the calling shell at the latest.
# Within a test, a machine that this host cannot boot skips it.
lab_start() {
	[[ ! ${BATS_TEST_NAME-} ]] || lab_can_boot "${1:-${LAB_MACHINE-}}" ||
		skip "the x86 lab needs an x86-64 host"
	LAB_FOLDER=$(mktemp -d "${BATS_FILE_TMPDIR:-${TMPDIR:-/tmp}}/lab.XXXXXX") || return
	mkfifo "$LAB_FOLDER"/{requests,bell} || return
	# bats waits for whoever holds its descriptor 3.
	setpriv --pdeathsig KILL "$_lab_source/boot-guest" "$LAB_FOLDER" \
		"${1:-${LAB_MACHINE:-single}}" "${2:-${LAB_KERNEL:-6.1}}" \
		</dev/null &>"$LAB_FOLDER/log" 3>&- &
	LAB_PID=$!
	disown "$LAB_PID"
	export LAB_FOLDER LAB_PID
	# The first boot may have to download its kernel, and to build QEMU.
	_lab_await boot 600 >/dev/null && return
	lab_stop
	return 125
}

# lab COMMAND: runs a shell command in the guest as root, in /tmp, on empty input, and passes on its
# output, errors and status; 124 after a timeout, 125 if the guest is lost. Put as-nobody before a
# program to run it unprivileged. Files, settings and background processes stay for the next call,
# and the guest stands still until then.
lab() {
	_lab_run /dev/null "$*"
}

# lab_put FILE [PATH]: copies a file into the guest, to /bin by default. `lab cat` is the way back.
lab_put() {
	local target
	printf -v target %q "${2:-/bin/${1##*/}}"
	_lab_run "$1" "cat >$target && chmod $(stat -Lc %a "$1") $target"
}

# Loads those of the drivers for uncore and RAPL that the machine has a use for.
lab_load_drivers() {
	lab 'for module in /lib/modules/*.ko; do insmod $module 2>/dev/null; done; true'
}

# Kills every process that earlier commands left behind, and waits until their counters are free.
lab_reset() {
	LAB_TIMEOUT=0 lab ''
}

lab_stop() {
	[[ ${LAB_FOLDER-} ]] || return 0
	_lab_kill
	rm -rf "$LAB_FOLDER"
	unset LAB_FOLDER LAB_PID
}

# QEMU cannot act on a gentler signal while the guest waits for a request.
_lab_kill() {
	[[ -e $LAB_FOLDER/gone ]] || kill -KILL "$LAB_PID" 2>/dev/null || true
	: >"$LAB_FOLDER/gone"
}

# _lab_await JOB SECONDS: prints the job's result, or gives up on the guest and says why.
_lab_await() {
	local deadline=$((SECONDS + $2)) problem=
	while [[ ! $problem ]]; do
		# The bell carries no news: a read that times out may swallow what it had read.
		read -r -t 0.2 _ || true
		if [[ -s $LAB_FOLDER/$1.status ]]; then
			cat "$LAB_FOLDER/$1.status"
			return
		elif ! kill -0 "$LAB_PID" 2>/dev/null; then
			problem="the guest is not running"
		elif ((SECONDS > deadline)); then
			problem="no answer in $2 seconds; stopping the guest"
		fi
	done <>"$LAB_FOLDER/bell"
	_lab_kill
	echo "lab: $problem" >&2
	tail -qn 40 "$LAB_FOLDER"/{log,console} >&2 2>/dev/null
	return 1
}

# _lab_run INPUT COMMAND: see guest/agent.c for the protocol.
_lab_run() {
	local job seconds=${LAB_TIMEOUT:-120} result
	printf -v job %07d-%05d "$BASHPID" "$RANDOM" # a longer name would take the guest longer
	if [[ ! ${LAB_FOLDER-} || -e $LAB_FOLDER/gone ]]; then
		echo "lab: the guest is not running" >&2
		return 125
	fi
	local files=$LAB_FOLDER/$job
	cat "$1" >"$files.in" || return 125
	printf %s "$2" >"$files.sh"
	echo "$job $seconds" 1<>"$LAB_FOLDER/requests"
	# In a subshell, where bats does not trace every line of the wait.
	result=$(trap - DEBUG && _lab_await "$job" $((seconds + 180))) || return 125
	cat "$files.out"
	cat "$files.err" >&2
	rm -f "$files".{in,sh,out,err,status}
	[[ $result == timeout ]] || return "$result"
	echo "lab: killed after $seconds seconds of guest time: $2" >&2
	return 124
}
