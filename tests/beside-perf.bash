# Runs perf and perftally with the same words, on the host or in the lab, and compares what they
# print. The caller defines `at SCRIPT`, which runs a shell script there.
# shellcheck shell=bash disable=SC2034

_beside_perf=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
their_perf=perf ours_as=

# Prints the folder of the newest perf. Fails if that cannot be had.
fetch_newest_perf() {
	"$_beside_perf/../scripts/fetch-packages" host perf-newest
}

# beside_perf_73 PERF: compares with that from now on, or skips the test if it is another version.
beside_perf_73() {
	local version
	version=$(at "$1 version") || skip "the newest perf does not run here"
	[[ $version == "perf version 7.3"* ]] || skip "the newest is $version, and not 7.3"
	their_perf=$1 ours_as=PERFTALLY_PERF_VERSION=7.3
}

# prepare_work CPU: writes of a size that nobody else uses count the same on every run, also for a
# whole machine. A guest has nobody else, and must get the same words each time.
prepare_work() {
	size=$((20001 + 2 * (RANDOM % 20000)))
	[[ ! ${LAB_FOLDER-} ]] || size=20001
	events="-e task-clock -e syscalls:sys_enter_write --filter 'count == $size'"
	work="taskset -c $1 dd if=/dev/zero of=/dev/null bs=$size count=7 status=none"
}

# Starts a process that copies, as $copier. $work then has it make seven such writes.
prepare_copier() {
	prepare_work 0
	copier=$(at "rm -f in out; mkfifo in out
		dd bs=$size iflag=fullblock 0<>in 1<>out 2>/dev/null 3>&- & echo \$!")
	work="sh -c 'head -c $((7 * size)) /dev/zero >in & head -c $((7 * size)) <out >/dev/null; wait'"
	at "$work"
}

# Every line without its numbers. The installed perf may be any version, and those differ in blanks,
# in quotes and in a missing metric.
_shape() {
	local any_version='s/"\(null\)"/""/; s/("metric-value" : )"([^"]*)"/\1\2/'
	[[ ! $ours_as ]] || any_version='/^Warning:$|^workload .* specified without/d'
	sed -E -e '/^libtraceevent|^ +\[syscalls:/d' -e "$any_version" \
		-e 's/[0-9]+(\.[0-9]+)?/N/g; s|[KMG]/sec|/sec|; s/ +/ /g; s/ $//' \
		-e 's/\( \+- ?N% \)/(noise)/; /^$/d' -e '/seconds time/!s/ \(noise\)//'
}

# The tracepoint's lines as far as its name, without the time. Beside 7.3, with all their blanks.
_counts() {
	local squeeze='s/ +/ /g'
	[[ ! $ours_as ]] || squeeze=
	sed -En "/\[syscalls:/d; s/[0-9]+\.[0-9]{9}/TIME/; $squeeze
		s/(sys_enter_write).*/\1/p"
}

# agrees_with_perf OPTIONS: in its three layouts.
agrees_with_perf() {
	local layout both="" work=$work
	# With -I, perf prints nothing if the command ends before perf has begun to wait for it.
	[[ $1 != *-I* ]] ||
		work="sh -c 'until grep -q ^State:.S /proc/\$PPID/status; do :; done; exec \"\$@\"' - $work"
	for layout in -B '-x,' -j; do
		both+="$their_perf stat $layout $events $1 -- $work 2>&1 && echo == &&
			$ours_as perftally stat $layout $events $1 -- $work 2>&1 && echo == && "
	done
	both=$(at "$both true")
	echo "with $1:"
	for layout in 1 2 3; do
		local theirs=${both%%==$'\n'*} ours
		both=${both#*==$'\n'}
		ours=${both%%==*}
		both=${both#*==$'\n'}
		diff <(_shape <<<"$theirs") <(_shape <<<"$ours")
		diff <(_counts <<<"$theirs") <(_counts <<<"$ours")
		_counts <<<"$ours" | grep -Eq '(^|[ ,"])7(\.0+)?[ ,"]'
	done
}

# What does not depend on chance or on perf's order of shares. perf has no value for a metric whose
# events missed their turn, nor for a command's CPUs_utilized.
_default_shape() {
	local all
	all=$(sed -E -e 's/, "metric-threshold" : "[a-z]+"//; s/ +\([0-9.]+%\)$//; s/<not counted>|nan/0/g' \
		-e 's/,,([^,]+  [^,]+|[a-z_]+_idle)$/,0,\1/' | _shape)
	grep -v 'tma_\|TopdownL' <<<"$all"
	grep -Eo 'TopdownLN( \([a-z_]+\))?' <<<"$all" || true
	grep -Eo '% tma_[a-z_]+' <<<"$all" | sort
}

# has_defaults_of_perf OPTIONS: the same events and metrics of $work, in its three layouts.
has_defaults_of_perf() {
	local layout theirs ours
	for layout in -B '-x,' -j; do
		echo "with $layout $1:"
		theirs=$(at "$their_perf stat $layout $1 -- $work 2>&1")
		ours=$(at "$ours_as perftally stat $layout $1 -- $work 2>&1")
		[[ $ours == *page_faults_per_second* ]]
		diff <(_default_shape <<<"$theirs") <(_default_shape <<<"$ours")
	done
}
