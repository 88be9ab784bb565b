#!/usr/bin/env bats
# libperftally on counters that the kernel schedules, and that a thread reads from their registers.
# kernels: 6.1 6.12
# shellcheck disable=SC2016,SC2046,SC2154

load stat
load library

setup_file() {
	# The costs of system calls are judged with Debian's default.
	LAB_OPTIONS=kpti=1 lab_start single
}

setup() {
	lab 'sysctl -qw kernel.perf_user_access=1 kernel.perf_event_paranoid=2'
}

# Builds as docs/library.md says to, for a board.
cross() {
	"aarch64-linux-gnu-$1" -O1 "${@:2}" $(PKG_CONFIG_PATH=$build/meson-uninstalled \
		pkg-config --static --cflags --libs perftally)
}

root=$BATS_TEST_DIRNAME/../..
build=${LAB_BUILD:-$root/build/arm64}
nine=$(repeated 9 instructions:u)

@test "2,000 instructions read 2,000 within 5, in every way of counting them" {
	for access in 1 0; do
		lab "sysctl -qw kernel.perf_user_access=$access"
		for events in instructions:u,cycles:u instructions:u,page-faults; do
			self o "$events" between=1000 span=1000 read=1 passes=1000 read=2 more=1000 more=1000
			holds ".direct == $access" 'all_are("exact")' '.between | near(2000; 5)' \
				'.read1.value | near(2000; 5)' '.read2.value | near(2000; 5)' \
				'.counts[0].value | near(6000; 15)'
			# In all modes, a call that a tick interrupts has the kernel's work too.
			count --regions -e "${events//:u/}" mark-regions repeat=10 loop=1000
			holds '.counts[0] | is("exact") and (.min | near(2000; 5))'
		done
	done
}

@test "two counters are read in at most 100 instructions, by anybody" {
	via=as-nobody self - instructions:u,cycles:u cost=0
	holds '.direct == 1' '.cost <= 100'
	self - instructions,instructions cost=0
	holds '.direct == 1' '.cost <= 100'
}

@test "without user access, a read is within 5% of a bare grouped read()" {
	self k instructions,instructions cost=0 bare=0
	holds '.direct == 0' '.cost <= 1.05 * .bare'
	lab 'sysctl -qw kernel.perf_user_access=0'
	self - instructions,instructions cost=0 bare=0
	holds '.direct == 0' '.cost <= 1.05 * .bare'
}

@test "an unmeasured region costs a load and a branch at each end" {
	lab_put "$build/bench/reads"
	run -0 lab 'reads region'
	# And the loop that times it takes two.
	near "${output%.*}" 6 1
}

@test "most of what a region costs is taken off the one around it" {
	count --regions -e instructions:u mark-regions +all loop=1000 -all +all loop=1000 -all \
		+none spin=1000 -none
	holds '(region("all"; "instructions:u").min - region("none"; "instructions:u").min) | near(0; 150)'
}

@test "direct reads stay right across sleeps, and past the kernel's own reads" {
	self o instructions:u,cycles:u sleep=2 thread=10 between=5000000 start spin=1000000 sleep=1 \
		spin=1000000 read=1
	holds '.direct == 1' '.between | near(1e7; 5)' '.read1.status == "exact"' \
		'.read1.value | near(4e6; 5000)'
}

@test "another thread, and a forked child, read the counted thread's values" {
	self - instructions:u start spin=1000000 thread=5000000 fork=5000000 spin=1000000
	holds '.thread.status == "exact"' '.thread.value | near(2e6; 5e4)' \
		'.child.value | near(2e6; 5e4)' 'is("instructions:u"; "exact")' '.counts[0].value | near(4e6; 5e4)'
}

@test "later threads count on request, pinned or not, and later processes do not" {
	for flags in t tp; do
		self "$flags" instructions:u start thread=1000000 fork=5000000
		holds '.direct == 0' 'all_are("exact")' '.counts[0].value | near(2e6; 5e4)'
	done
}

@test "a direct read notices that its counter was away, though it is back" {
	for case in -:estimated p:partial tp:partial; do
		holder=$(lab 'hold --background --pinned --on-signal 6')
		self "${case%:*}" instructions:u start spin=1000000 read=1 "signal=$holder" sleep=20 \
			spin=2000000 read=2 "kill=$holder" sleep=50 spin=1000000 read=3 read=4 span=1000
		holds '.read1.status == "exact"' '.read2.status != "exact"' \
			".read3.status == \"${case#*:}\"" ".read4.status == \"${case#*:}\"" 'all_are("exact")'
		[[ $case == *partial ]] || holds '.read3.value | near(8e6; 1e6)'
		[[ $case != *partial ]] || holds '.read3.value | between(2e6; 4.1e6)'
	done
}

@test "a region whose counter was away is not exact, and the next one is" {
	holder=$(lab 'hold --background --pinned --on-signal 6')
	count --regions -e instructions:u mark-regions +a spin=1000000 "signal=$holder" sleep=20 \
		spin=2000000 "kill=$holder" sleep=50 spin=1000000 -a loop=1000
	holds 'region("a"; "instructions:u") | is("estimated") and (.coverage | between(0.3; 0.7))' \
		'region("loop"; "instructions:u") | is("exact") and (.value | near(2000; 5))'
}

@test "beside a flexible holder of all counters, they are pinned and still read directly" {
	lab 'hold --background --group 6'
	self o instructions:u span=1000000
	holds '.direct == 1' 'all_are("exact")' '.counts[0].value | near(2e6; 5)'
	count --regions -e instructions:u mark-regions loop=1000
	holds '.pinned' '.counts[0] | is("exact") and (.value | near(2000; 5))'
	self n instructions:u spin=1000
	holds 'all_are("not-counted")'
	run -0 lab example-capacity
	[[ $output == *"0 of 6 counters free"*"hold (pid "*") wants 6, such as instructions"* ]]
}

@test "more events than counters rotate as estimates, or are exact in passes" {
	self - "$nine" spin=30000000
	holds '.passes == 2' 'all_are("estimated")' 'all(.counts[]; .value | near(6e7; 1e6))' \
		'all(.counts[]; .coverage | between(0.3; 0.7))'
	for flags in Po Pop; do
		self "$flags" "$(repeated 40 instructions:u),page-faults" passes=1000
		holds '.passes == 7' 'all_are("exact")' 'all(.counts[:40][]; .value | near(2000; 5))'
	done
	run -15 lab "count-self p $nine"
	[[ $output == *"does not rotate pinned"* ]]
}

@test "a set that is resumed after its passes is partial in all but the last" {
	self Po "$nine" passes=1000 more=1000
	holds '.counts[0] | is("partial")' '.counts[8] | is("exact") and (.value | near(4000; 10))'
}

@test "regions rotate, or are exact in passes, too" {
	count --regions -e "$nine" mark-regions repeat=1500 loop=10000
	holds 'all_are("estimated")' 'all(.counts[]; .value | near(3e7; 1e6))' 'warns("--passes")'
	count --regions --passes -r 2 -e "{cycles:u,instructions:u},$nine,faults" mark-regions repeat=3 loop=1000
	holds '.runs == 4' 'all_are("exact")' 'all(.counts[:11][]; .calls == 3 and (.mean | near(2000; 5)))' \
		'.metrics[0] | .name == "ipc:u" and (.value | near(1; 0.01))' '.notes == []'
	count --regions --passes -e "$nine" "sh -c 'echo >>n; mark-regions repeat=\$(wc -l <n) loop=1'"
	holds 'warns("did not do the same work.*loop")'
}

@test "a stopped set leaves the counters to another, and then counts as before" {
	self o "$(repeated 6 instructions:u)" alternate=1000
	holds 'all(.read0, .read1, .read2; .status == "exact" and (.value | near(2000; 5)))'
}

@test "without privilege, nothing that is narrowed passes for the whole" {
	via=as-nobody self - instructions,page-faults,context-switches,cpu-migrations start touch=100 sleep=1
	holds '.counts[0] | .event == "instructions:u" and .user_only == 1 and (.cause | test("paranoid"))' \
		'.counts[1] | is("exact") and .user_only == 0 and (.value | near(100; 5))' \
		'.counts[2] | is("exact") and .value >= 1' 'is("cpu-migrations"; "denied")'
	via=as-nobody self t page-faults,context-switches touch=100
	holds 'is("page-faults:u"; "partial")' 'is("context-switches"; "denied")'
	run -14 lab 'as-nobody count-self r instructions'
	run -0 lab 'PERFTALLY_REGIONS=instructions as-nobody mark-regions loop=1000'
	[[ $output == *instructions:u*"narrowed to user mode"* ]]
}

@test "a static program links with pkg-config's flags for the build folder" {
	cross gcc -static "$root/examples/passes.c" -o "$BATS_TEST_TMPDIR/passes"
	lab_put "$BATS_TEST_TMPDIR/passes"
	run -0 lab "passes $nine,INST_RETIRED"
	[[ $(grep -c exact <<<"$output") == 10 && $output == *"passes: 2" ]]
}

@test "Debian's Google Benchmark gets more events than counters, with threads and pauses" {
	local benchmark file
	benchmark=$("$root/scripts/fetch-packages" arm64 benchmark)
	# It comes only as a shared library.
	cross g++ -I"$benchmark/include" "$root/tests/library/gbench.cpp" "$benchmark"/lib/libbenchmark.so.* \
		-o "$BATS_TEST_TMPDIR/gbench"
	lab 'mkdir -p /lib'
	for file in ld-linux-aarch64.so.1 libc.so.6 libm.so.6 libstdc++.so.6 libgcc_s.so.1; do
		lab_put "$(aarch64-linux-gnu-g++ -print-file-name=$file)" "/lib/$file"
	done
	for file in "$benchmark"/lib/*; do lab_put "$file" "/lib/${file##*/}"; done
	lab_put "$BATS_TEST_TMPDIR/gbench"
	gbench() { run -0 --separate-stderr lab "gbench $* --benchmark_format=json >&2 2>/dev/null"; }

	gbench instructions:u,cycles:u 100 "--benchmark_filter='loop|paused'"
	holds '.benchmarks | length == 3' \
		'all(.benchmarks[]; .coverage == 1 and (.["instructions:u"] | near(2000; 25)))'
	gbench "$nine" 15000 --benchmark_filter=loop
	holds 'all(.benchmarks[]; .label | startswith("estimated: "))' \
		'all(.benchmarks[]; .["instructions:u", "instructions:u#9"] | near(2000; 40))' \
		'all(.benchmarks[]; .coverage | between(0.2; 0.6))'
}
