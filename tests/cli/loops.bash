# What the tests of loops and annotate share.
# shellcheck shell=bash disable=SC2154,SC2034

SHAPES=$(realpath "$BATS_TEST_DIRNAME/../workloads/loop-shapes.c")
needs_program() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

# line_of WORD: the line of the shapes that is marked so.
line_of() {
	grep -n "/\* $1 \*/" "$SHAPES" | cut -d: -f1
}

# shapes COMPILER OPTION...: leaves ./shapes, whose addresses are its offsets. Each is built once.
shapes() {
	local built="$PLAYGROUND/shapes $*"
	[[ -e $built ]] || "$@" -g -fPIE -pie -o "$built" "$SHAPES"
	cp -p "$built" shapes
}

# forge BINARY JQ: writes perf.data. JQ makes its samples from {NAME: {start, size}} of BINARY.
forge() {
	nm -S -t d --defined-only "$1" |
		jq -Rn --arg binary "$PWD/$1" '
			[inputs | split(" ") | select(length == 4 and (.[2] | IN("t", "T")))
			 | {(.[3]): {start: (.[0] | tonumber), size: (.[1] | tonumber)}}] | add
			| ['"$2"' | .binary = $binary]' |
		"$BATS_TEST_DIRNAME/forge-recording" perf.data
}

# everywhere BINARY: a sample at every byte of every function.
everywhere() {
	forge "$1" '.[] | range(.start; .start + .size) | {stack: [.]}'
}

# assemble COMPILER: leaves ./code, with the function f from standard input.
assemble() {
	{
		printf '.text\n.globl f\n.type f, %%function\nf:\n'
		cat
		printf '.size f, . - f\n'
	} | "$@" -x assembler -nostdlib -shared -o code -
}

# json COMMAND ARGUMENT...: leaves its report for `holds`.
json() {
	stderr=$(perftally "$@" --format json)
}
