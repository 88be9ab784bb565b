#!/usr/bin/env bats
# For what the simulator lacks, strace fails the real command's system calls in turn: see fail-each.
# alone: it records whole CPUs
# shellcheck disable=SC2154

load common

# LeakSanitizer cannot work in a process that is traced.
export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0

# each OPTION... perftally ARGUMENT...
each() {
	! grep -q __asan_init "$PLAYGROUND/bin/perftally" || skip "AddressSanitizer's own calls would fail"
	strace -o /dev/null true || skip "strace cannot trace here"
	"$BATS_TEST_DIRNAME/fail-each" --strace --most 1 "$@"
}

@test "stat, whose command must be told to start, and stat on a process" {
	needs_counting
	each --steady 'counts page-faults' --within 0.2 perftally stat --format json -e page-faults touch-pages 2000
	start_threads ready wait
	each --calls openat,getdents64,ioctl,perf_event_open --steady counts \
		perftally stat --format json -e page-faults -p "$target" --timeout 10
}

@test "record" {
	needs_counting
	each --steady nothing perftally record --format json -e page-faults -c 10 touch-pages 200
}

@test "profile of a process" {
	needs_counting
	start_threads ready wait
	each --calls pipe2,socketpair,clone3,recvfrom --steady nothing \
		perftally profile -q --format json --steps counts,samples -p "$target" --duration 0.01
}

@test "bench and kernel run" {
	each --calls sendto,recvfrom,socketpair,clone,mmap --steady 'page-faults.* mean' --within 0.2 \
		perftally bench --format json --runs 2 -N 'touch-pages 2000'
	each --calls sched_setaffinity,sendto,clone,perf_event_open --steady nothing \
		perftally kernel run --format json --builtin peak --iterations 16 --rounds 1
}

@test "a recording whose events could not be started is not exact" {
	needs_whole_cpus
	strace -o calls -e trace=ioctl perftally record -a -e cpu-clock true || skip "strace cannot trace here"
	# The last event's first start: any birth on the machine has the starts repeated.
	nth=$(grep ^ioctl calls | awk '/IOC_ENABLE/ && !seen[$1]++ { nth = NR } END { print nth }')
	run -0 --separate-stderr strace -o calls -e "inject=ioctl:error=EIO:when=$nth" \
		perftally record --format json -a -e cpu-clock true
	holds '.status != "exact"'
}
