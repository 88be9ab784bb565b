#!/usr/bin/env bats
# perftally kernel, and doctor --self-test. tests/lab/kernel.bats has them on a PMU.
# shellcheck disable=SC2016,SC2154

load common

on_x86() {
	[[ $(uname -m) == x86_64 ]] || skip "these instructions are for x86-64"
}

# measured ARGUMENT...: leaves the report for `holds`.
measured() {
	run -0 --separate-stderr perftally kernel run --format json --rounds 1 "$@"
	stderr=$output
}

# fails STATUS PATTERN ARGUMENT...
fails() {
	run "-$1" --separate-stderr perftally kernel "${@:3}"
	echo "$stderr"
	[[ $output == "" && $stderr == perftally:\ *$2* ]]
}

# built ARGUMENT...: makes ./k
built() {
	perftally kernel "$@" >k.c
	cc -std=c99 -Wall -Wextra -Werror -o k k.c
}

# The lines of the innermost loop, joined by '|'.
body() {
	perftally kernel --arch "${arch-x86-64}" "$@" | sed -n 's/^\t" *\(.*\)\\n"$/\1/p' |
		sed '1,/_loop0:/d; /^add \(\$1,%r9\|x9,\)/,$d' | paste -sd'|'
}

# executes COUNT ARGUMENT...: that is computed for an iteration, and is what Valgrind sees.
executes() {
	measured --simulate --iterations 16 --events instructions:u "${@:2}"
	holds "row(\"instructions:u\") | is(\"simulated\") and (.computed | near($1; 0.001))" \
		"value(\"instructions:u\") | near($1; 0.001)"
}

@test "repeats, chains, padding, rotation and offsets are written out" {
	[[ $(body) == 'PAUSE|PAUSE|PAUSE' ]]
	[[ $(body -n1 -i 'a;b#2' 'c#0' -i NOP2 PAD:31) == 'a|b|a|b|.byte 0x66,0x90|'*0x2e*'|'*0x2e*'|.byte 0x90' ]]
	[[ $(body -n1 -r2 --registers-max 4 -i 'v @-1,@,@+11') == 'v 3,0,3|v 0,1,0' ]]
	[[ $(body -n2 -o 2 -i a) == 'nop|a|nop|nop|a' ]]
	[[ $(arch=arm64 body -n1 -i 'add x0, x0, #2' 'mov x1,x2,lsl#3' 'mov x0,#1#2' NOP8) == \
		'add x0, x0, #2|mov x1,x2,lsl#3|mov x0,#1|mov x0,#1|nop|nop' ]]
	[[ $(body -i a JMP -n2 jumpy-seq --label-prefix X) == 'X00000:|a|jmp X00001|X00001:|a|jmp X00002|X00002:' ]]
	printf '\xef\xbb\xbfa\r\n\r\n # why\r\n b#2' >words.txt
	[[ $(body -n1 -i words.txt) == 'a|b|b' ]]
}

@test "a random chain visits every block once, in an order that the seed decides" {
	local blocks
	for blocks in 1 2 3 200; do
		body jumpy-random -i JMP -n "$blocks" | tr '|' '\n' | awk -v n="$blocks" '
			/^jmp/ { next_of[count++] = substr($2, 4) + 0 }
			END { for (at = 0; at != n && steps <= n; at = next_of[at]) steps++; exit steps != n }'
	done
	[[ $(body jumpy-random -n 20) == "$(body jumpy-random -n 20 --seed 1)" ]]
	[[ $(body jumpy-random -n 20) != "$(body jumpy-random -n 20 --seed 2)" ]]
}

@test "each NOP has its length, and is one instruction" {
	on_x86
	local words=() i
	for i in {1..15}; do words+=("at$i:" "NOP$i"); done
	built -n1 -i "${words[@]}" at16:
	nm -n -td k | awk '/ at[0-9]/ { if (n && $1 - last != n) exit 1; last = $1; n++ } END { if (n != 16) exit 1 }'
	executes 18 --program ./k
}

@test "computed counts are those that Valgrind sees" {
	on_x86
	executes 12 -i NOP 'test %rax,%rax' 'jle Lbl_end'
	executes 2003 jumpy-seq -i JG -a 6 -n 2000
	executes 1027 jumpy-random -a 6 -i JMP -n 1024
	executes 39 jumpy-random -i PF+NOP#2+JL -n 10 -o 3 --mode-args prefetch=2,rate=3 --label-prefix ''
	# Runs of 2 and 16 in each loop: 4088 more innermost iterations, and 266 outer ones.
	executes '12 + 6 * 266 / 4088' -l 3 -a 5 -i RMW 'lock; incl (%rbx,%rcx,4)' LCP -p NOP#5 -e MOVLG
}

@test "registers start out usable, and the loop keeps clear of those that are named" {
	on_x86
	built -i 'mov (%rax),%rax' 'mov %rbx,(%rsi,%rdi,8)' 'cmpq $0,(%rsp)' 'jne Lbl_end' \
		'xor %r9d,%r9d' 'mov $7,%r10b' 'dec %R8' 'divsd %xmm3,%xmm4' 'ucomisd %xmm4,%xmm5' \
		'jne Lbl_end' 'jp Lbl_end' 'cvttss2si %xmm6,%ebp' 'cmp $1,%ebp' 'jne Lbl_end' \
		'cmp $-5,%r14' 'jne Lbl_end' --init-regs r14=-5 rcx -e 'push %rax' 'div %rcx' std
	./k 1000
	built -r8 -i 'xor %r@+8,%r@+8' cpuid -n1
	./k 10
	if grep -qw avx /proc/cpuinfo; then
		built -i 'vmulpd %ymm@-1,%ymm@,%ymm@' -r16 -n10
		./k 1000
	fi
	fails 125 "need 2 general registers" -r8 -i 'xor %r@+8,%r@+8' cpuid movsb
}

@test "leaving the loop early, a crash and a rejected instruction are explained" {
	on_x86
	mkdir tmp
	export TMPDIR=$PWD/tmp
	fails 3 "left its loop early, in iteration 7 of" run -n1 -i 'dec %rax' 'jz Lbl_end' --init-regs rax=7
	fails 3 "changed the limit" run -i 'mov $0,%r10' --modify-regs
	fails 132 "SIGILL*lacks one of its instructions" run -i ud2
	fails 125 "rejects 'frob %xmm@#2', as 'frob %xmm0'" run -r2 -i NOP 'frob %xmm@#2'
	CC="clang -g" fails 125 "rejects 'add %zz,%rax'" run -e 'add %zz,%rax'
	fails 125 "rejects 'jmp nowhere'" run -i 'jmp nowhere'
	CC=no-such-cc fails 125 "no-such-cc*--program" run
	[[ $(ls tmp) == "" ]]
}

@test "users' text stays inside its C string" {
	on_x86
	built -e '.pushsection .rodata' '.ascii "a\"b\\??/é%d"' .popsection --reference $'*/ "\n??/'
	grep -qF 'a"b\??/é%d' k
	run -2 ./k
	[[ $output == *$'*/ "\n??/'* ]]
}

@test "wrong calls and excessive sizes are refused" {
	local pattern words
	while IFS='|' read -r pattern words; do
		# shellcheck disable=SC2086
		fails 125 "$pattern" $words
	done <<-'EOF'
		limit of|-i NOP#4000000 -n 2
		limit of|-i PAD:99999999999999
		limit of|jumpy-seq -a 21 -n 100
		limit of|-o 1 -n 100000
		number of repeats|--arch x86-64 -i NOP#x
		1 to 15 bytes|-i NOP16
		multiple of 4|--arch arm64 -i NOP3
		only for x86-64|--arch arm64 -i LCP
		jumpy-seq|-i JMP
		follows the jump|jumpy-seq -i JMP NOP
		repeats the jump|jumpy-seq -i JMP#2
		prefetch=|jumpy-seq -i PF+JMP
		nothing to rotate|-r 2
		above --registers-max|-r 17 -i a@
		comment|-i nop/*
		cannot begin a label|--label-prefix a"b
		general registers|--init-regs rsp
		unexpected 'x'|-n 2 x
		is for 'kernel run'|--simulate
		written as C|--format json
		exists already|--builtin peak -n 2
		kernel list|--builtin none
		64 to 64G|--memory 17179869185G
		cannot read|-i absent.txt
	EOF
}

@test "a program from elsewhere is timed, and its output stays out of the report" {
	printf '#!/bin/sh\necho noise\nexec spin "$1"\n' >foreign
	chmod +x foreign
	measured --program ./foreign --iterations 100000000
	holds '.counts[] | select(.event == "time") | .value | between(0.01; 1000)' \
		'says("did not write")' 'all(.counts[]; has("computed") | not)'
	fails 125 "no longer for more" run --program true
}

@test "people see a margin only where there are several rounds" {
	run -0 perftally kernel run --builtin chain --iterations 8000 --rounds 2
	grep -E '^ +time +-?[0-9.,]+ +\+-[0-9]+\.[0-9]{3} +ns' <<<"$output"
	run -0 perftally kernel run --builtin chain --iterations 8000 --rounds 1
	[[ $output == *time* && $output != *+-* ]]
}

@test "a difference that the start's noise swamps is not exact" {
	needs_counting
	printf '#!/bin/sh\nexec touch-pages $((80000 / $1))\n' >backwards
	chmod +x backwards
	measured --program ./backwards --iterations 80 --events page-faults
	holds '.counts | length == 2 and all(.status == "estimated")' '.counts[0].value < 0' \
		'says("differ too little")'
}

@test "the built-in kernels need no compiler, and do on Valgrind's CPU what is expected" {
	local name
	for name in $(perftally kernel list --format json | jq -r '.kernels[].name'); do
		perftally kernel exec "$name" 100 100000
	done
	! grep -q __asan_init "$(command -v perftally)" || skip "Valgrind cannot run a sanitized build"
	for name in mispredict front-end; do
		CC=false measured --simulate --builtin "$name" --iterations "$([[ $name == mispredict ]] && echo 20000 || echo 16)"
		holds '[.counts[] | select(.expected_high) | .value >= .expected_low and .value <= .expected_high] == [true, true]'
	done
	# A chase that did not go round all its lines would hit.
	measured --simulate --builtin chase-l2 --memory 200K --iterations 4000
	holds 'value("L1-dcache-load-misses:u") | near(16; 0.01)'
}

@test "the self-test does not pass without counters" {
	needs_no_pmu
	run -2 --separate-stderr perftally doctor --self-test --format json
	stderr=$output
	holds '.passed == 0 and .skipped > 10' 'all(.checks[]; .result == "skip" and .value == null)' \
		'says("no PMU")' 'warns("no counter could be checked")'
	run -125 perftally doctor --self-test=luck=cycles
}

@test "the self-test finds that this machine's PMU counts instructions" {
	needs_pmu
	run --separate-stderr perftally doctor --self-test --format json
	stderr=$output
	holds '[.checks[] | select(.event == "instructions:u" and .kernel == "chain") | .result] | unique == ["pass"]'
}
