#!/usr/bin/env bats
# Names, lines and callers, from fresh recordings of programs that are built in many ways.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common
load ../callers

SOURCE=$BATS_TEST_DIRNAME/../workloads/callers.c

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
	needs_counting
}

# record [OPTION]... PROGRAM
record() {
	perftally record -q -e cpu-clock:u -F 10000 "$@" 4000000 >printed
}

# report [OPTION]...: leaves the JSON in $output.
report() {
	run -0 --separate-stderr perftally report --format json "$@"
}

has_function() {
	jq -e --arg name "$1" 'any(.functions[]; .name == $name)' <<<"$output" >/dev/null
}

folded() {
	run -0 --separate-stderr perftally report --format folded "$@"
}

has_hot_line() {
	report --sort line "$@"
	jq -e --argjson line "$(grep -n 'volatile long i' "$SOURCE" | cut -d: -f1)" \
		'any(.rows[]; .line == $line and (.file | endswith("/callers.c")))' <<<"$output" >/dev/null
}

@test "stacks lead through the C library, a signal and a JIT's code, from either table" {
	for flags in "" "-no-pie -g -fno-asynchronous-unwind-tables"; do
		# shellcheck disable=SC2086
		cc -O2 -fomit-frame-pointer $flags "$SOURCE" -o program
		record --call-graph dwarf ./program
		mkdir -p root/tmp
		tail -1 printed >"root/tmp/perf-$(head -1 printed).map"
		folded --symfs root
		has_the_callers
	done
}

@test "lines and inlined functions, whatever the compiler and the kind of DWARF" {
	for compiler in "cc -gdwarf-4 -gz" "cc -g -gsplit-dwarf" "clang -gdwarf-5"; do
		$compiler -O2 "$SOURCE" -o program
		record ./program
		has_hot_line
		folded --inline
		[[ $output == *"work;inlined_spin"* ]]
	done
}

@test "C++ names are short, and overloads stay apart" {
	c++ -O1 -xc++ -o program - <<-EOF
		namespace shapes {
		template <class T> struct Box {
			__attribute__((noinline)) void fill(int n) const { for (volatile T i = 0; i < n;) i = i + 1; }
			__attribute__((noinline)) void fill(long n) const { for (volatile T i = n; i;) i = i - 1; }
		};
		}
		int main() { shapes::Box<long> box; box.fill(9000000); box.fill(9000000L); }
	EOF
	record ./program
	report
	[[ $(jq '[.functions[] | select(.name == "shapes::Box<long>::fill")] | length' <<<"$output") == 2 ]]
}

@test "a stripped program has the names of its own debug file, and of no other" {
	for id in sha1 none; do
		cc -O2 -g "-Wl,--build-id=$id" "$SOURCE" -o program
		objcopy --only-keep-debug program symbols
		objcopy --strip-all --add-gnu-debuglink=symbols program
		record ./program
		has_hot_line
		has_function work

		cc -O2 -g -Dwork=wrong "-Wl,--build-id=$id" "$SOURCE" -o symbols
		report
		[[ $output == *"it is stripped"* && $output != *wrong* ]]
	done
}

@test "a stripped program's functions keep their bounds, with or without an index" {
	for flags in -pie -static; do
		cc -O2 "$flags" "$SOURCE" -o whole
		strip whole -o program
		record ./program
		report
		has_function "$(printf %#x "0x$(nm whole | sed -n 's/ t work$//p')")"
	done
}

@test "--symfs has binaries by their paths, and debug files by their build ids" {
	cc -O2 -g "-Wl,--build-id=0xabcdef01" "$SOURCE" -o program
	mkdir -p "root$PWD" root/usr/lib/debug/.build-id/ab
	objcopy --only-keep-debug program root/usr/lib/debug/.build-id/ab/cdef01.debug
	strip program
	record -N ./program
	mv program "root$PWD"
	report
	[[ $output == *"No such file"* ]]
	has_hot_line --symfs root
	has_function work
}

@test "a rebuilt program keeps its recorded names, or the report says that it has changed" {
	cc -O2 -Wl,--build-id "$SOURCE" -o program
	record ./program
	perf buildid-cache --add program
	install -D program old/program
	cc -O2 -Wl,--build-id -Dwork=wrong "$SOURCE" -o program
	for cache in cache .debug; do
		HOME=$([[ $cache == cache ]] || pwd) report
		has_function work
		rm -r "$cache"
	done
	report
	[[ $output == *"it has changed since the recording"* && $output != *wrong* ]]
	[[ $output == *"put the recorded build in a folder"* ]]
	report --symfs old
	has_function work
}

@test "without a build id or a copy, a rebuild is told by its date" {
	cc -O2 -Wl,--build-id=none "$SOURCE" -o program
	cc -O2 -Wl,--build-id=none -Dwork=wrong "$SOURCE" -o other
	perf record -q -N --no-bpf-event -e cpu-clock:u -o theirs.data ./program 4000000 >printed
	record -N ./program
	for file in perf.data theirs.data; do
		report $file
		has_function work
	done
	cp -p other program
	cp perf.data copy.data
	for file in perf.data copy.data theirs.data; do
		report $file
		[[ $output == *"has changed since it ran"* && $output != *wrong* ]]
	done
}

@test "a program without a build id or a copy that is rebuilt during the recording names only its last run" {
	cc -O2 -Wl,--build-id=none "$SOURCE" -o first
	cc -O2 -Wl,--build-id=none -Dwork=later "$SOURCE" -o second
	perftally record -q -N -e cpu-clock:u -F 10000 sh -c \
		'for build in first second; do cp $build program; ./program 4000000; sleep 0.5; done' >printed
	report
	has_function later
	[[ $output == *"has changed since it ran"* ]]
}

@test "a program that another mount namespace has at the same path gets none of this one's names" {
	cc -O2 -Wl,--build-id=none "$SOURCE" -o inner
	for id in none sha1; do
		cc -O2 "-Wl,--build-id=$id" -Dwork=outer "$SOURCE" -o program
		unshare -m mount --bind inner program || skip "cannot mount a file here"
		perftally record -q -N -e cpu-clock:u -F 10000 unshare -m sh -c \
			'mount --bind inner program; ./program 4000000' >printed
		report
		[[ $output == *"saw another at that path"* && $output != *outer* ]]
		[[ $output == *"--symfs a folder that has the recorded build at this path"* ]]
		install -D inner "root$PWD/program"
		report --symfs root
		has_function work
		perftally record -q -N -e cpu-clock:u -F 10000 unshare -m sh -c \
			'./program 4000000; mount --bind inner program; ./program 4000000' >printed
		report
		[[ $output == *"saw another at that path"* ]]
		has_function outer
	done
}

@test "shares equal perf's, in the program, the C library, the vDSO and the kernel" {
	needs_kernel_counting
	perf record -q -N --no-bpf-event -e cpu-clock -F 10000 -- \
		sh -c 'callers 4000000; dd if=/dev/zero of=/dev/null bs=1 count=50000' &>/dev/null
	report
	# perf lists unnamed addresses one by one, and gives PLT entries to their neighbours.
	perf report --stdio -q --sort symbol -t '	' -F sample,symbol |
		awk 'NF && $3 !~ /^0x|@plt$|^_init$/ { count[$3] += $1 } END { for (name in count) print name, count[name] }' |
		sort >theirs
	jq -r '.functions | group_by(.name)[] | "\(.[0].name) \(map(.samples) | add)"' <<<"$output" |
		sort >ours
	grep -q '^work ' theirs
	diff /dev/null <(comm -23 theirs ours)
	jq -e 'any(.functions[]; .module == "[vdso]" and (.name | test("clock_getres")))' <<<"$output"
}
