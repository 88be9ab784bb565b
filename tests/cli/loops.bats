#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016

load common
load loops

# For conditions: the hottest loop of a function.
OF='def of($f): first(.loops[] | select(.function == $f)) // error("no loop in \($f)");'

# check_shapes COMPILER OPTION...
check_shapes() {
	echo "built by $*"
	shapes "$@"
	everywhere shapes
	json loops --top 0
	holds "$OF of(\"chase\") | .limit == \"loads\" and .chain_through_load" \
		"$OF of(\"multiply\") | .limit == \"chain\" and (.chain_through_load | not)" \
		"$OF of(\"multiply\") | .line == $(line_of multiply) and (.chain | any(test(\"mul\")))" \
		"$OF of(\"sums\") | .limit == \"throughput\" and .line == $(line_of sums)" \
		"$OF of(\"chase\").line == $(line_of chase)" \
		"[.loops[] | select(.function == \"two_loops\") | .line] | unique ==
			[$(line_of long), $(line_of short)]" \
		"[.loops[] | select(.function == \"nested\") | [.line, .depth]] | unique ==
			[[$(line_of outer), 1], [$(line_of inner), 2]]" \
		"[.loops[] | select(.function == \"inlines\") | [.line, .inlined]] | unique ==
			[[$(line_of stir), \"stir\"], [$(line_of asks), null]]" \
		"[.loops[] | select(.function == \"interpret\") ]
			| any(.divisions > 0) and (map(.line // empty) | unique) == [$(line_of interpret)]" \
		'[.loops[] | select(.function == "threaded") | .divisions] | add > 0' \
		"[.loops[] | select(.function == \"mostly\")]
			| any(.line == $(line_of mostly)) and (\"$1\" != \"gcc\" or any(.calls > 0))" \
		'all(.loops[]; .function | IN("straight", "mostly.cold") | not)' \
		'all(.loops[]; .undecoded == 0 and .status == "estimated")'
}

@test "two loops that do 3:1 work get their own lines and shares" {
	needs_counting
	local compiler level
	for compiler in gcc clang; do
		for level in -O0 -O1 -O2; do
			echo "$compiler $level"
			shapes "$compiler" "$level"
			perftally record -e cpu-clock:u -F 10000 -o perf.data ./shapes 6000000 2>/dev/null
			json loops
			holds "[.loops[:2][] | [.function, .line]] ==
					[[\"two_loops\", $(line_of long)], [\"two_loops\", $(line_of short)]]" \
				'.loops[0].file | endswith("loop-shapes.c")' \
				'.loops[0].self / (.loops[0].self + .loops[1].self) | near(0.75; 0.1)' \
				'.loops[0].self + .loops[1].self > 90'
		done
	done
}

@test "a chase, a serial multiply, sums and other shapes are told apart" {
	check_shapes gcc -O0
	check_shapes gcc -O1
	check_shapes gcc -O2
	holds 'all(.notes[].text; contains("guess") | not)'
	check_shapes clang -O0
	check_shapes clang -O2
}

@test "and in arm64 code, on any host" {
	needs_program aarch64-linux-gnu-gcc
	check_shapes aarch64-linux-gnu-gcc -O0
	check_shapes aarch64-linux-gnu-gcc -O2 -march=armv8-a -mno-outline-atomics
	holds "$OF of(\"counts\").locks == 1"
	check_shapes clang --target=aarch64-linux-gnu -O2
}

@test "the mix is counted, and samples choose the way round" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<-'END'
		1: test %rdx, %rdx; jz 2f
		imul %rax, %rax; jmp 3f
		2: mov (%rsi), %rsi
		3: vaddps (%rdi), %ymm1, %ymm0; vmovups %ymm0, (%r8); prefetcht0 64(%rdi)
		dec %rcx; jnz 1b
		lock incl (%rdi); ret
	END
	forge code '{stack: [.f.start + 9], count: 200}'
	json loops
	holds '.loops | length == 1' \
		'.loops[0] | [.instructions, .loads, .stores, .locks, .prefetches] == [10, 2, 1, 0, 1]' \
		'.loops[0] | [.vectors, .vector_bits, .fusible_pairs, .branches] == [2, 256, 2, 2]' \
		'.loops[0] | [.limit, .chain, .file, .line] == ["chain", ["imul rax, rax"], null, null]'
	forge code '{stack: [.f.start + 14], count: 200}'
	json loops
	holds '.loops[0] | .limit == "loads" and .chain_cycles == 5'
	run -0 perftally loops
	[[ $output == *"fewer misses"*"from a model"* ]]
}

# chain_of COMPILER CODE: leaves the report on the loop at the start of CODE.
chain_of() {
	assemble "$1" <<<"$2"
	forge code '{stack: [.f.start], count: 200}'
	json loops
}

@test "a chain is followed from an array's element to the next, and to no other" {
	needs_program x86_64-linux-gnu-gcc
	needs_program aarch64-linux-gnu-gcc
	local case
	for case in -4:8 0:1 4:1; do
		chain_of x86_64-linux-gnu-gcc "1: mov ${case%:*}(%rdi,%rcx,4), %eax; imul %eax, %eax
			mov %eax, (%rdi,%rcx,4); add \$1, %rcx; cmp %rcx, %rsi; jne 1b; ret"
		holds ".loops[0].chain_cycles == ${case#*:}"
	done
	for case in -4:7 0:1; do
		chain_of aarch64-linux-gnu-gcc "1: ldr w2, [x0, ${case%:*}]; mul w2, w2, w2
			str w2, [x0], 4; cmp x0, x1; b.ne 1b; ret"
		holds ".loops[0].chain_cycles == ${case#*:}"
	done
}

@test "a loop does not take the line of one inside it" {
	printf 'void f(int n, volatile int *p) {\nfor (int i = 0; i < n; i++) while (*p) --*p;\n}\n' >f.c
	gcc -g -shared -fPIC -o code f.c
	everywhere code
	json loops
	holds '[.loops[] | select(.function == "f") | [.depth, .line]] | sort == [[1, null], [2, 2]]'
}

@test "totals count inner loops and calls, and each sample once" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<-'END'
		1: call *%rbx
		2: dec %ecx; jnz 2b
		dec %edx; jnz 1b
		ret
	END
	forge code '.f.start as $f | {stack: [$f + 4], count: 100}, {stack: [$f + 6], count: 40},
		{stack: [$f + 2, $f + 2, $f + 10], count: 50}, {stack: [$f + 10], count: 10}'
	json loops
	holds '[.loops[] | [.self, .total, .depth]] == [[50, 50, 2], [20, 95, 1]]' \
		'.loops[0].outer == .loops[1].address'
	json loops --total --top 1
	holds '[.loops[] | [.total, .limit]] == [[95, "inner-loops"]]'
}

@test "time at one load, or in faults, is not put down to the amount of work" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<<$'1: mov (%rdi), %rax\n.rept 20\nmov %rax, %rdx\n.endr\nadd %rsi, %rdi; jnz 1b; ret'
	forge code '{stack: [.f.start + 3], count: 100}'
	json loops
	holds '.loops[0].limit == "slow-load"'
	forge code '{stack: [.f.start + 3], count: 40}, {stack: [.f.start + 3, .f.start + 68], count: 60}'
	json loops
	holds '.loops[0].limit == "kernel"'
}

@test "a walk down a tree is a chase, though no one way round has enough of its samples" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<-'END'
		1: mov (%rdx,%rdi), %eax
		cmp %eax, %esi; jb 2f
		mov 8(%rdi), %rdi; jmp 3f
		2: mov 16(%rdi), %rdi; nop
		3: .rept 40; add $1, %r8; add $1, %r9; add $1, %r10; add $1, %r11; .endr
		dec %rcx; jnz 1b; ret
	END
	forge code '{stack: [.f.start + 3], count: 45}, {stack: [.f.start + 11], count: 28}, {stack: [.f.start + 17], count: 27}'
	json loops
	holds '.loops[0].limit == "loads"'
	run -0 perftally loops
	[[ $(xargs <<<"$output") == *"55% of the samples are there"* ]]
}

@test "of two chases, the one that has the samples gives the verdict" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<-'END'
		1: mov (%rdi), %rdi; nop
		mov (%rsi), %rsi; mov (%rsi), %rsi
		.rept 20; add $1, %r8; add $1, %r9; add $1, %r10; add $1, %r11; .endr
		dec %rcx; jnz 1b; ret
	END
	forge code '{stack: [.f.start + 3], count: 40}, (range(60) as $i | {stack: [.f.start + 14 + 4 * $i]})'
	json loops
	holds '.loops[0].limit == "loads"'
}

@test "samples that pile up at a few loads are no matter of the amount of work, and spread ones are" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<-'END'
		1: .rept 3; mov (%rdi), %rax; .rept 20; mov %rax, %rdx; .endr; .endr
		add %rsi, %rdi; jnz 1b; ret
	END
	forge code '(range(3) as $i | {stack: [.f.start + 3 + 63 * $i], count: 30}), {stack: [.f.start + 30], count: 10}'
	json loops
	holds '.loops[0].limit == "slow-load"'
	run -0 perftally loops
	[[ $(xargs <<<"$output") == *"90% of its samples are at a few loads"* ]]
	forge code 'range(63) as $i | {stack: [.f.start + 3 * $i], count: 3}'
	json loops
	holds '.loops[0].limit == "throughput"'
}

@test "a binary search waits for the load that decides it, unless the samples are at its chain" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<-'END'
		1: lea (%rsi,%rcx), %eax; sar %eax; movslq %eax, %r8
		cmp %edx, (%rdi,%r8,4); jge 2f
		lea 1(%rax), %ecx; cmp %ecx, %esi; jg 1b
		2: ret
	END
	forge code '{stack: [.f.start + 12], count: 100}'
	json loops perf.data
	holds '.loops[0].limit == "slow-load"'
	forge code '{stack: [.f.start + 5], count: 100}'
	json loops
	holds '.loops[0].limit == "chain"'
}

@test "multiplying or dividing by a byte leaves rdx alone" {
	needs_program x86_64-linux-gnu-gcc
	local case
	for case in 'div %r8b:1' 'mulb (%rsi):1' 'div %r8d:17'; do
		chain_of x86_64-linux-gnu-gcc "1: mov %edx, %eax; ${case%:*}; inc %rdx; jnz 1b; ret"
		holds ".loops[0].chain_cycles == ${case#*:}"
	done
}

@test "what cannot be decoded or found is said" {
	needs_program aarch64-linux-gnu-gcc
	assemble aarch64-linux-gnu-gcc <<<'1: .inst 0x02000000; subs x0, x0, 1; b.ne 1b; ret'
	everywhere code
	json loops
	holds '.loops[0] | [.instructions, .undecoded, .limit, .chain_complete] == [3, 1, "unknown", false]'
	holds 'any(.notes[].text; contains("cannot decode 1 instruction"))'
	assemble aarch64-linux-gnu-gcc < <(printf '%s: nop\n' {1..101} && printf 'b.ne %sb\n' {101..1})
	everywhere code
	json loops
	holds '.loops == [] and any(.notes[].text; contains("deeper than the limit"))'
	rm code
	json loops
	holds '.loops == [] and .unsearched == 100'
}

@test "a stripped binary has loops, and every format shows them" {
	shapes gcc -O2
	forge shapes '.multiply | range(.start; .start + .size) | {stack: [.]}'
	strip shapes
	touch perf.data
	json loops
	holds '.loops[0] | (.function | startswith("0x")) and .line == null and .limit == "chain"'
	local format
	for format in text markdown html; do
		perftally loops --format "$format" | grep -q "more parallel work"
	done
	perftally loops --format csv | grep -q ',chain'
	truncate -s -4 perf.data
	run -1 perftally loops
	[[ $output == *"more parallel work"*damaged* ]]
}
