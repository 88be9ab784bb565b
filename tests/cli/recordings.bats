#!/usr/bin/env bats
# Reading what perf and simpleperf write. tests/unit/recordings.c and profiles.c have the details.
# shellcheck disable=SC2034,SC2154

load common

# Works in the first thread, in a second one, and in a child that executes nothing.
build_workers() {
	needs_counting
	cc -O0 -fno-omit-frame-pointer -pthread -o workers -xc - <<-END
		#include <pthread.h>
		#include <sys/wait.h>
		#include <unistd.h>
		void spin(void) { for (volatile long i = 0; i < 20000000; i++); }
		void *work(void *nothing) { spin(); return nothing; }
		int main(void) {
			pthread_t thread;
			pthread_create(&thread, NULL, work, NULL);
			if (!fork()) _exit(work(NULL) != NULL);
			work(NULL);
			wait(NULL);
			return pthread_join(thread, NULL);
		}
	END
}

perf_records() {
	HOME=$PWD perf record -q -N --no-bpf-event -e cpu-clock:u -F 5000 "$@"
}

# Judges the JSON in $output.
all_work_has_whole_stacks() {
	stderr=$output
	holds '.samples > 50' '.functions[0] | .name == "spin" and .self > 80' \
		'any(.functions[]; .name == "work" and .total > 80)' \
		'[.. | strings | capture("(?<share>[0-9.]+)% of the stacks are broken").share] |
			all(tonumber < 20)'
}

@test "perf's compressed stream is read from a pipe, and its copies of the stack unwound" {
	build_workers
	perf version --build-options | grep -q 'zstd: \[ on' || skip "this perf cannot compress"
	run -0 --separate-stderr perftally report --format json -i - \
		< <(perf_records -z --call-graph dwarf,2048 -o - ./workers)
	all_work_has_whole_stacks
}

@test "chains that stop in a C library without names or frame pointers are whole" {
	build_workers
	local libc
	libc=$(ldd workers | awk '$1 == "libc.so.6" { print $3 }')
	[[ $libc ]] || skip "the C library is not glibc"
	# Nothing is left by which to find its debug file.
	objcopy --strip-all -R .note.gnu.build-id -R .gnu_debuglink "$libc" libc.so.6 2>/dev/null
	perf_records -g -- env LD_LIBRARY_PATH="$PWD" ./workers
	run -0 --separate-stderr perftally report --format json
	all_work_has_whole_stacks
	holds 'all(.functions[]; .name != "start_thread")'
}

@test "simpleperf's own symbols name each kind of code, in both of their forms" {
	local case form
	for case in library library-without-offset jit dex-in-memory map-alone map-of-anonymous-memory \
		module module-among-the-kernel formats-inside; do
		for form in plain protobuf; do
			echo "$case, $form"
			"$BATS_TEST_DIRNAME/forge-simpleperf" forged $case $form
			run -0 --separate-stderr perftally report -i forged --format json
			stderr=$output
			holds '.samples == 3' '[.functions[].name] == ["wanted"]'
		done
	done
}
