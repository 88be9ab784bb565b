#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016

load common
load loops

# Leaves ./code, built from src/f.c, with samples all over it.
small_program() {
	mkdir src
	printf '\xef\xbb\xbfint f(int a, int b) { /* first */\r\n\treturn a<b; /* <b>bold</b> */\r\n}' >src/f.c
	gcc -g -shared -fPIC -o code src/f.c
	everywhere code
}

@test "samples are shown on their lines and instructions" {
	local compiler
	for compiler in gcc aarch64-linux-gnu-gcc; do
		needs_program "$compiler"
		shapes "$compiler" -O2
		everywhere shapes
		json annotate --all inlines straight
		holds '[.functions[].name] == ["inlines", "straight"]' \
			'all(.functions[]; ([.instructions[].share] | add | near(100; 0.001))
				and ([.instructions[].samples] | add) == .samples)' \
			".functions[0].lines | any(.line == $(line_of square) and .inlined == \"square\"
				and (.source | contains(\"x * x + 1\")))" \
			".functions[0].lines | any(.line == $(line_of stirs) and .with_inlined > .share)" \
			'.functions[0].instructions | any(.inlined == "square" and .loop_depth == 1
				and (.text | test("mul|madd")))' \
			'.functions[0].instructions | any(.target // "" | startswith("+0x"))' \
			'.functions[1].instructions | any(.target // "" | test("abort|straight.cold"))' \
			'.precise == false'
	done
}

@test "a real recording shows the hottest function, with a word on skid" {
	needs_counting
	shapes gcc -O1
	perftally record -e cpu-clock:u -o perf.data ./shapes 8000000 2>/dev/null
	run -0 perftally annotate
	[[ ${lines[0]} == "two_loops, in shapes: "* && $output == *"/* long-body */"*mul*"not precise"* ]]
	run -0 perftally annotate --no-disassembly two_l
	[[ $output == *"/* long-body */"* && $output != *address* ]]
	run -125 perftally annotate two_lops
	[[ $output == *"did you mean two_loops?"* ]]
}

@test "cold stretches are folded, and keep their samples" {
	assemble gcc <<<$'.rept 200\nnop\n.endr'
	forge code '.f | {stack: [.start + .size / 2], count: 995}, {stack: [.start], count: 5}'
	run -0 perftally annotate
	[[ $output == *"0.5%"*"... 97 instructions"*"99.5%"*"... 96 instructions"* ]]
	[[ $(perftally annotate --all | grep -c ' nop$') == 200 ]]
}

@test "instructions that capstone does not know derail nothing" {
	needs_program x86_64-linux-gnu-gcc
	assemble x86_64-linux-gnu-gcc <<-'END'
		vpdpbusd 64(%rdi,%rax,4), %zmm1, %zmm0; vpternlogd $0x96, %ymm16, %ymm17, %ymm18
		vaddpd {rz-sae}, %zmm2, %zmm1, %zmm0; vaddph 0x12345(%rip), %ymm1, %ymm0
		vgf2p8affineqb $1, (%rsp), %ymm1, %ymm2; gf2p8mulb (%rax), %xmm1; kmovq %rax, %k1
		vpshldw $3, %zmm1, %zmm2, %zmm3; tileloadd (%rax,%rbx), %tmm1; rdpkru
		.byte 0x06
		ret
	END
	everywhere code
	json annotate
	diff <(jq -r '.functions[0].instructions[].address' <<<"$stderr") \
		<(x86_64-linux-gnu-objdump -d --no-show-raw-insn code | sed -n 's/^ *\([0-9a-f]*\):\t.*/0x\1/p')
	holds '.functions[0].instructions[-2:] | map([.text, .decoded]) ==
		[["(undecoded) 06", false], ["ret", true]]'
	holds 'any(.notes[].text; contains("cannot decode"))'
}

@test "sources are found elsewhere, and a newer one is warned of" {
	small_program
	json annotate f
	holds '[.functions[0].lines[].source] ==
		["int f(int a, int b) { /* first */", "\treturn a<b; /* <b>bold</b> */", "}"]'
	[[ $stderr != *newer* ]]
	mv src moved
	run -0 perftally annotate f
	[[ $output == *"source is not found: $PWD/src/f.c"*"--source"* ]]
	touch -d '1 hour' moved/f.c
	run -0 perftally annotate f --source moved
	[[ $output == *"return a<b"*"warning: the source is newer"*moved/f.c* ]]
	run -125 perftally annotate --source nowhere
}

@test "every format has the source, as text" {
	small_program
	run -0 perftally annotate f --format html
	[[ $output == *"a&lt;b"* && $output != *"<b>bold"* ]]
	perftally annotate f --format markdown | grep -q '^| .*return a'
	perftally annotate f --format csv | grep -q ',f,.*f\.c,2,'
	rm code
	run -0 perftally annotate
	[[ $output == *"left out: its code is not at hand"* ]]
}
