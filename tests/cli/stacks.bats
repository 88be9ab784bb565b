#!/usr/bin/env bats
# Stacks that are unwound while recording, and the advice about those that are cut.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154

load common
load ../callers
load ../stacks

SHAPES=$BATS_TEST_DIRNAME/../workloads/stack-shapes.c

setup() {
	mkdir -m 777 "$PLAYGROUND/$BATS_TEST_NUMBER"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
	export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup} HOME=$BATS_TEST_TMPDIR
	needs_counting
}

FOR_EVER=600000 # milliseconds

# read_stacks [STATUS]: leaves the folded stacks in $output, and the report for `holds`.
read_stacks() {
	stderr=$(perftally report --format json || (($? == ${1-0}))) &&
		output=$(perftally report --format folded 2>/dev/null || (($? == ${1-0})))
}

# [how=OPTIONS] stacks_of ARGUMENT...
stacks_of() {
	# shellcheck disable=SC2086
	${via-} perftally record -q -N -e cpu-clock:u ${how--g} "$@" >printed
	read_stacks
}

# A recording that still grows counts as damaged.
shows() {
	read_stacks 1 2>/dev/null && eval "$1" &>/dev/null
}

# stacks_until CHECK ARGUMENT...: for what the recorder reads from a living process, whenever it gets
# a CPU. The process runs until the growing recording passes the check.
stacks_until() {
	rm -f perf.data
	perftally record -q -N -e cpu-clock:u -F 997 -g "${@:2}" &>printed 3>&- &
	local recorder=$!
	ends_with_test $recorder
	eventually shows "$1" || eval "$1"
	kill $recorder
	wait $recorder || true
}

# are_whole PERCENT
are_whole() {
	holds ".events[0] | .stacks > 20 and .broken_stacks <= .stacks * (100 - $1) / 100"
}

# advises PATTERN
advises() {
	holds "[.notes[] | select(.text | test(\"stacks are broken\")) | .remedy // \"\"] | length == 1 and (.[0] | test(\"$1\"))"
}

needs_x86() {
	[[ $(uname -m) == x86_64 ]] || skip "this is about x86-64"
}

@test "stacks lead through the C library, a signal and a JIT's code, with or without tables" {
	for flags in "" "-no-pie -g -fno-asynchronous-unwind-tables" -fno-asynchronous-unwind-tables; do
		# shellcheck disable=SC2086
		cc -O2 -fomit-frame-pointer $flags "$BATS_TEST_DIRNAME/../workloads/callers.c" -o program
		stacks_of -F 4000 ./program 6000000
		mkdir -p root/tmp
		tail -1 printed >"root/tmp/perf-$(head -1 printed).map"
		run -0 --separate-stderr perftally report --format folded --symfs root
		has_the_callers
	done
}

@test "handlers, threads and coroutines are whole, and a leaf without a frame has its caller" {
	for flags in -fomit-frame-pointer -fno-omit-frame-pointer -static; do
		cc -O2 -pthread "$flags" "$SHAPES" -o program
		for shape in handler thread coroutine library; do
			stacks_of ./program $shape 30
			has_shape $shape 100
			are_whole 95
		done
	done
}

@test "the return from a handler has its name, and a jump to nowhere is no start of a thread" {
	needs_x86
	cc -O2 -static -xc - -o program <<-END
		#include <signal.h>
		#include <stdlib.h>
		#include <time.h>
		void handle(int number) { for (long end = clock() + 50000; clock() < end;) for (int i = 0; i < 200000; i++) __asm__(""); _Exit(0); }
		int main(void) { void (*volatile nowhere)(void) = 0; signal(SIGSEGV, handle); nowhere(); }
	END
	stacks_of ./program
	(($(share_of '__restore_rt;handle' ';handle ') == 100))
	holds '.events[0] | .broken_stacks > .stacks / 2'
}

@test "a stack is known to be whole without any name, in the PLT and the vDSO too" {
	for flags in -pie -static; do
		cc -O2 -pthread -s "$flags" "$SHAPES" -o program
		for shape in vdso thread coroutine; do
			stacks_of ./program $shape 40
			are_whole 95
		done
	done
}

@test "musl has no tables, and its code is followed instead" {
	type -P musl-gcc >/dev/null || skip "there is no musl-gcc"
	musl-gcc -O2 -static -fno-asynchronous-unwind-tables "$SHAPES" -o program
	for shape in handler thread library; do
		stacks_of ./program $shape 30
		has_shape $shape 100
	done
	strip program
	for shape in library thread; do
		stacks_of ./program $shape 30
		are_whole 95
	done
}

@test "32-bit programs are unwound, through their C library, signals and their own vDSO" {
	needs_x86
	[[ -e /usr/lib32/libc.so.6 ]] || skip "there is no 32-bit C library"
	cc -m32 -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-inline -nostdlib -w -o program \
		-xc - -xnone /usr/lib32/libc.so.6 <<-END
			long clock(void);
			void work(void) { for (long end = clock() + 100000; clock() < end;) for (int i = 0; i < 200000; i++) __asm__(""); }
			void handle(int number) { work(); }
			int compare(void) { signal(10, handle); raise(10); return 0; }
			int outer(void) { char pair[2]; qsort(pair, 2, 1, compare); return 0; }
			void _start(void) { do outer(); while (getenv("AGAIN")); _exit(0); }
		END
	./program || skip "this kernel runs no 32-bit programs"
	AGAIN=1 stacks_until '(($(share_of "_start;outer;.*;compare;.*;handle;work" ";work ") >= 90))' ./program
	[[ $(grep ';work ' <<<"$output" | grep ';outer;' | grep -v ';compare;') == "" ]]
}

@test "frames beyond the copy are read from the thread: large, deep, and under another stack" {
	for shape in large deep alternate; do
		stacks_until "has_shape $shape 80" stack-shapes $shape $FOR_EVER
	done
}

@test "a buffer that was never touched hides no callers, though they take turns" {
	cc -O2 -pthread -fomit-frame-pointer -fno-stack-clash-protection -DLARGE=16384 "$SHAPES" -o program
	stacks_until 'are_whole 90 && has_no_false_twin' ./program twins $FOR_EVER
}

@test "callers that the copy cannot tell apart are not guessed, and the advice finds them" {
	cc -O2 -pthread -fomit-frame-pointer "$SHAPES" -o program
	stacks_of ./program twins 300
	has_no_false_twin
	advises '^build program with -fno-omit-frame-pointer$'
	cc -O2 -pthread -fno-omit-frame-pointer "$SHAPES" -o program
	stacks_of ./program twins 100
	has_no_false_twin
	(($(share_of '.*main;twins;caller_.;below_large_frame;callee_.;work' ';work ') == 100))
	are_whole 95
}

@test "code that has no tables and never returns is cut, and the advice mends it" {
	needs_x86
	cat >program.c <<-END
		#include <stdlib.h>
		#include <time.h>
		__attribute__((noinline)) void work(void) { for (int i = 0; i < 200000; i++) __asm__ volatile(""); }
		__attribute__((noinline)) void serve(void) { for (;; work()) if (clock() > 50000) _Exit(0); }
		int main(void) { serve(); }
	END
	cc -O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables program.c -o program
	stacks_of ./program
	advises '^build program with -fasynchronous-unwind-tables$'
	cc -O2 -fomit-frame-pointer -fasynchronous-unwind-tables program.c -o program
	stacks_of ./program
	are_whole 95
}

@test "a caller's frame pointer is not taken for that of code without tables" {
	needs_x86
	cat >program.c <<-END
		#include <stdlib.h>
		#include <time.h>
		#define KEEPS(how) __attribute__((noinline, optimize(how)))
		KEEPS("omit-frame-pointer") void work(void) { for (int i = 0; i < 200000; i++) __asm__ volatile(""); }
		KEEPS(SERVE) void serve(void) { for (;; work()) if (clock() > 50000) _Exit(0); }
		KEEPS("no-omit-frame-pointer") void outer(void) { serve(); }
		int main(void) { outer(); }
	END
	cc -O2 -fno-asynchronous-unwind-tables -DSERVE='"omit-frame-pointer"' program.c -o program
	stacks_of ./program
	(($(share_of 'serve;work' ';work ') == 100))
	advises '^build program with -fasynchronous-unwind-tables$'
	cc -O2 -fno-asynchronous-unwind-tables -DSERVE='"no-omit-frame-pointer"' program.c -o program
	stacks_of ./program
	(($(share_of '(.*;)?main;outer;serve;work' ';work ') == 100))
}

@test "without libdw stacks follow frame pointers, and the advice gets the rest" {
	without libdw.so.1
	run -0 --separate-stderr perftally record -N -e cpu-clock:u -g stack-shapes library 30
	[[ $stderr == *"stacks follow only frame pointers"*"install the package libdw1"* ]]
	rm -r hidden
	stacks_of stack-shapes library 30
	has_shape library 100
}

@test "Rust is advised in rustc's words, and they help" {
	needs_x86
	type -P rustc >/dev/null || skip "there is no rustc"
	cat >program.rs <<-END
		use std::ptr::{read_volatile, write_volatile};
		extern "C" { fn clock() -> i64; fn _exit(status: i32) -> !; }
		#[inline(never)] fn work() { let mut x = 0; for i in 0..200000 { unsafe { write_volatile(&mut x, i) } } }
		#[inline(never)] fn large() { let room = [0u8; 1 << 17]; work(); unsafe { read_volatile(&room[clock() as usize & 255]); } }
		#[inline(never)] fn caller<const N: i64>() -> i64 { large(); unsafe { clock() + N } }
		#[inline(never)] fn serve() -> ! { loop { work(); unsafe { if clock() > 100000 { _exit(0) } } } }
		fn main() {
			if std::env::args().count() > 1 { serve() }
			let mut turn = 1u32;
			while (if turn >> 31 == 0 { caller::<0>() } else { caller::<1>() }) < 300000 { turn = turn.wrapping_mul(69069) | 1 }
		}
	END
	rustc -O program.rs
	stacks_of ./program
	advises "^build program with rustc's -C force-frame-pointers=yes$"
	rustc -O -C force-frame-pointers=yes program.rs
	stacks_of ./program
	(($(share_of '.*program::main;program::caller[^;]*;program::large;program::work' ';program::work ') == 100))
	rustc -O -C panic=abort -C force-unwind-tables=no program.rs
	stacks_of ./program serve
	advises "^build program with rustc's -C force-unwind-tables=yes$"
	rustc -O -C panic=abort -C force-unwind-tables=yes program.rs
	stacks_of ./program serve
	are_whole 95
}

@test "the explicit ways are told of -g, which does better" {
	for pair in fp:library dwarf,65528:alternate dwarf:large; do
		how="--call-graph ${pair%:*}" stacks_of stack-shapes "${pair#*:}" 40
		advises "record -g"
		stacks_until "has_shape ${pair#*:} 80" stack-shapes "${pair#*:}" $FOR_EVER
	done
	how="--call-graph dwarf" stacks_of stack-shapes coroutine 40
	are_whole 95
}

@test "where nothing would help, nothing is advised" {
	cc -O0 -fno-omit-frame-pointer -xc - -o program <<-END
		#include <time.h>
		void down(int n) { if (n) down(n - 1); else while (clock() < 60000) for (int i = 0; i < 200000; i++); }
		int main(void) { down(20000); }
	END
	stacks_of ./program
	advises '^$'
}

@test "a JIT that has no way to keep frame pointers gets no advice" {
	needs_x86
	cc -O2 -fomit-frame-pointer -xc - -o program <<-'END'
		#include <string.h>
		#include <sys/mman.h>
		#include <time.h>
		int main(void) {
			/* push rbp; xor ebp, ebp; 1: dec edi; jnz 1b; pop rbp; ret */
			void (*spin)(int) = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			memcpy(spin, "\x55\x31\xed\xff\xcf\x75\xfc\x5d\xc3", 9);
			while (clock() < 60000) spin(200000);
		}
	END
	stacks_of ./program
	advises '^$'
	holds '.events[0] | .broken_stacks > .stacks / 2'
}

@test "perf reads the chains, and the file has no stack memory" {
	stacks_of stack-shapes library 50
	[[ $(perf evlist -v) == *CALLCHAIN* && $(perf evlist -v) != *STACK_USER* ]]
	run -0 --separate-stderr perf script --no-inline -F ip,sym
	output=$(awk -v RS= '$2 == "work" { for (i = NF; i > 0; i -= 2) printf ";%s", $i; print " 1" }' <<<"$output")
	has_shape library 100
}

@test "Python's trampolines are crossed" {
	needs_python_with_trampolines
	stacks_of "$python" -X perf -c 'import os
def leaf(n): return n + 1
def middle(): return sum(map(leaf, range(1500000)))
middle(); print(os.getpid())'
	rm "/tmp/perf-$(<printed).map"
	(($(share_of '_start;.*middle.*leaf[^;]*' 'leaf') >= 95))
	are_whole 97
}

@test "Go is crossed by its frame pointers, and its leaves have their callers" {
	type -P go >/dev/null || skip "there is no Go"
	cat >program.go <<-END
		package main
		//go:noinline
		func leaf(n int) (sum int) { for i := 0; i < n; i++ { sum ^= i * sum + i }; return }
		//go:noinline
		func caller() int { return leaf(100000000) + 1 }
		func main() { println(caller()) }
	END
	GOCACHE=$PWD/go go build -ldflags=-w program.go
	stacks_of ./program
	(($(share_of 'runtime.goexit[^;]*;runtime.main;main.main;main.caller;main.leaf' ';main.leaf ') >= 95))
}

@test "node's interpreter is crossed, and a handler without a frame has the function that it runs" {
	needs_x86
	type -P node >/dev/null || skip "there is no node"
	stacks_of node --no-opt --no-sparkplug --perf-basic-prof --interpreted-frames-native-stack -e '
		function leaf(point) { let sum = 0; for (let i = 0; i < 3e6; i++) sum = sum + point.x * i; return sum }
		function caller() { return leaf({ x: 0.5 }) + 1 }
		caller(); console.log(process.pid)'
	rm "/tmp/perf-$(<printed).map"
	are_whole 97
	(($(share_of '.*caller[^;]*;[^;]*leaf[^;]*' 'caller') >= 85))
}

@test "a JVM without frame pointers is told how to keep them" {
	needs_x86
	type -P javac >/dev/null || skip "there is no Java"
	cat >Spin.java <<-END
		class Spin {
			static long mix(long x) { for (int i = 0; i < 1000; i++) x = x * 31 + (x >>> 7); return x; }
			public static void main(String[] a) { long x = 1; for (int i = 0; i < 300000; i++) x = mix(x); System.out.println(x); }
		}
	END
	javac -J-XX:TieredStopAtLevel=1 Spin.java
	stacks_of java -XX:TieredStopAtLevel=1 Spin
	advises 'java -XX:.PreserveFramePointer$'
	stacks_of java -XX:TieredStopAtLevel=1 -XX:+PreserveFramePointer Spin
	are_whole 95
}

@test "programs that we did not write are whole" {
	seq 60000 | rev >numbers
	stacks_of -F 997 sh -c 'cc -O2 -g -c "$0"; sort numbers | gzip -9 >packed
		python3 -c "import json, unittest; [json.dumps([i] * 20) for i in range(50000)]"' "$SHAPES"
	are_whole 97
}

@test "a process that runs already is unwound, and so are its forks, by any user" {
	sh -c 'echo >ready; while :; do (i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done); done' 3>&- &
	ends_with_test $!
	eventually test -s ready
	local target=$!
	stacks_until 'are_whole 90 && holds ".events[0].stacks > 200"' -p $target
	kill $target
	needs_counting as-nobody
	rm perf.data
	# Small rings, which need nothing of what the user's other recordings share.
	via="prlimit --memlock=$((516 * 1024 * $(getconf _NPROCESSORS_ONLN))) as-nobody" stacks_of stack-shapes library 100
	has_shape library 100
}
