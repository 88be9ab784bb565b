#!/usr/bin/env bats
# Kernels that are built here and counted there, and the self-test on a PMU.
# shellcheck disable=SC2034,SC2154

load stat

setup_file() {
	lab_start single
}

# built ARGUMENT...: puts the kernel in the guest, as k.
built() {
	"${BUILD:-$BATS_TEST_DIRNAME/../../build}/perftally" kernel --arch arm64 "$@" |
		aarch64-linux-gnu-gcc -O2 -Wall -Wextra -Werror -static -s -xc -o "$BATS_TEST_TMPDIR/k" -
	lab_put "$BATS_TEST_TMPDIR/k"
}

# executes COUNT ITERATIONS ARGUMENT...: COUNT is computed for an iteration, and is measured.
executes() {
	built "${@:3}"
	run -0 --separate-stderr lab "perftally kernel run --program k --iterations $2 --rounds 1 --format json"
	stderr=$output
	holds "row(\"instructions:u\") | is(\"exact\") and (.computed | near($1; 0.001))" \
		"value(\"instructions:u\") | near($1; 0.02)"
}

@test "measured instructions equal the computed count" {
	executes 27 100000 -i NOP 'cmp x0, #0' 'b.le Lbl_end' 'ldr x9, [x9]' 'str x1, [x2, x10, lsl #3]' \
		'fdiv d0, d0, d1' 'fcmp d0, d2' 'b.ne Lbl_end'
	executes 147 20000 jumpy-random -a 6 -i PF+JL -n 100 --mode-args prefetch=3,rate=3 -o 11
	executes '51 + 6 * 350 / 157500' 400 -l 2 -r 16 -i 'fmul v@.4s, v@-1.4s, v@.4s'
	# Too long for a conditional branch to close it.
	executes 604 4000 jumpy-seq -i JG -a 11 -n 600
}

@test "a kernel that leaves its loop early is reported" {
	built -n1 -i 'subs x0, x0, #1' 'b.eq Lbl_end' --init-regs x0=70000
	run -3 lab 'perftally kernel run --program k --iterations 100000'
	[[ $output == *"left its loop early, in iteration 70000 of"* ]]
}

@test "the self-test passes, and shows what it skips" {
	run -0 --separate-stderr lab 'perftally doctor --self-test --format json'
	stderr=$output
	holds '.passed == 6 and .failed == 0' 'says("no such event")' \
		'[.checks[] | select(.event == "branches:u") | .result] == ["skip", "skip"]'
}

@test "the self-test fails on events that count something else" {
	# The emulator has r23, stalls of the front end, and never counts one. r08 is instructions.
	run -1 --separate-stderr lab 'perftally doctor --self-test=cycles=r23:u --self-test=branches=r08:u --format json'
	stderr=$output
	holds '[.checks[] | select(.result == "fail") | "\(.kernel) \(.event)"] == ["peak r08:u", "peak r23:u", "chain r23:u"]' \
		'warns("do not count what their names say")'
}
