#!/usr/bin/env bats
# The host's static command, from `make static`. The lab runs the one for arm64 all the time.
# shellcheck disable=SC2154

load common
load ../installed

root=$BATS_TEST_DIRNAME/../..

setup() {
	[[ ${BUILD:-$root/build} -ef $root/build ]] || skip "the static command has no sanitizers"
	cd "$BATS_TEST_TMPDIR" || return
	cp "$root/build/static/perftally-$([[ $HOSTTYPE == aarch64 ]] && echo arm64 || echo x86-64)" perftally
	cp "$root/build/static/perftally.catalog" .
}

# opens_no_library ARGUMENT...: there may be none where it runs.
opens_no_library() {
	strace -o opened -e trace=open,openat ./perftally "$@" >shown
	! grep -E '\.so|gconv' opened
}

@test "both are static, and each is for its machine" {
	[[ $(readelf -h "$root/build/static/perftally-arm64") == *AArch64* ]]
	for file in "$root"/build/static/perftally-*; do
		[[ $(readelf -ld "$file") != *@(INTERP|NEEDED)* ]]
	done
}

@test "it counts, and analyses saved counts with the catalog beside it" {
	needs_counting
	counts ./perftally
	imports ./perftally
}

@test "it needs no shared library for UTF-16, JSON, statistics or users' names" {
	saved_counts | iconv -t UTF-16 >wide
	imports ./perftally wide
	opens_no_library topdown --import wide --cpu-model GenuineIntel-6-5E --format json
	opens_no_library bench -r 3 true true
	opens_no_library holders
}

@test "it compresses a recording, and finds names, lines and instructions in it" {
	needs_counting
	./perftally record -qz -e cpu-clock:u -c 100000 -- "$(type -P callers)" 1000000 >/dev/null
	./perftally report --format json >static
	perftally report --format json | diff - static
	jq -e '.samples > 0' static
	./perftally annotate --format json >static
	perftally annotate --format json | diff - static
}
