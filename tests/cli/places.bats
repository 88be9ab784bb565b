#!/usr/bin/env bats
# Time in a library is laid at the line that called it, and the advice for that call helps.
# shellcheck disable=SC2016,SC2154

load common

SOURCE=$(realpath "$BATS_TEST_DIRNAME/../field/habits.cpp")

# built LEVEL: prints the path of the program, compiled with -OLEVEL.
built() {
	local program=$PLAYGROUND/habits-$1
	[[ -e $program ]] || g++ -g "-O$1" -o "$program" "$SOURCE" || return
	echo "$program"
}

# advised HABIT ROUNDS ADVICE [LEVEL]
advised() {
	needs_kernel_counting
	run -0 --separate-stderr perftally profile -q --format json --once -o profile -- \
		"$(built "${4-2}")" "$1" "$2"
	stderr=$output
	holds ".findings[0] | (.file | endswith(\"/habits.cpp\")) and (.advice | test(\"$3\"))" \
		".findings[0].line | IN($(grep -n "// $1\$" "$SOURCE" | cut -d: -f1 | paste -sd,))"
}

# halves 'STAT OPTIONS' 'BEFORE' 'AFTER': both commands print the same, and the second counts under half.
halves() {
	local before answer
	# shellcheck disable=SC2086
	count $1 -- $2
	before=$(jq -e '.counts[0].value' <<<"$stderr") answer=$output
	# shellcheck disable=SC2086
	count $1 -- $3
	[[ $output == "$answer" ]]
	holds ".counts[0].value | . > 0 and 2 * . < $before"
}

# helps HABIT ROUNDS ADVICE [STAT OPTIONS]
helps() {
	advised "$1" "$2" "$3"
	[[ $4 ]] || command -v valgrind >/dev/null || skip "valgrind is not installed"
	local command
	command="$(built 2) $1 $(($2 / 50))"
	halves "${4:---simulate -e instructions}" "$command" "$command mended"
}

@test "the length of a string is kept" {
	helps length 1500 'keep its length'
}

@test "a list is sorted once" {
	helps sorting 500 'sort once'
}

@test "a pattern is compiled once" {
	helps pattern 100 'compile the pattern once'
}

@test "a failure is returned, and not thrown" {
	helps throwing 1000 'report common failures by a value'
}

@test "a hash table takes the place of a tree" {
	helps tree 500 'use a hash table if the order'
}

@test "numbers take the place of long keys" {
	helps hashing 300 'keys that are cheaper'
}

@test "a queue takes the place of a vector" {
	helps shifting 200 'use a queue'
}

@test "a hash table takes the place of a search" {
	helps search 50 'search through a list'
}

@test "numbers are converted without a stream" {
	helps streams 600 'convert numbers directly'
}

@test "a reference takes the place of a copy" {
	helps copying 200 'pass a reference'
}

@test "a program is built with optimisation" {
	advised indexing 400 'build with -O2' 0
	command -v valgrind >/dev/null || skip "valgrind is not installed"
	halves '--simulate -e instructions' "$(built 0) indexing 8" "$(built 2) indexing 8"
}

@test "a file is flushed once" {
	needs_tracepoints
	helps flushing 200 'flush once' '-e syscalls:sys_enter_write'
}

@test "a file is kept open" {
	needs_tracepoints
	helps opening 200 'keep the file open' '-e syscalls:sys_enter_openat'
}

@test "less of a file is read" {
	[[ -e /proc/self/io ]] || skip "the kernel does not count reads"
	advised reading 30 'read or write less of it'
	bytes_read() {
		sh -c '"$@" >/dev/null; sed -n "s/^rchar: //p" /proc/$$/io' - "$(built 2)" reading 1 "$@"
	}
	((2 * $(bytes_read mended) < $(bytes_read)))
}
