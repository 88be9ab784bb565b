#!/usr/bin/env bats
# diff, on two versions of a program that are built under different names in different folders.
# shellcheck disable=SC2016,SC2154

load common

# The new version has lines inserted at the top and in the middle of grows(), where it gains a loop.
# Its work has gone from dropped() to added(), and from one static helper() to the other.
build_versions() {
	[[ ! -e ../new/app-2 ]] || return 0
	mkdir ../old ../new
	cat >../old/main.c <<-'END'
		#define KEPT __attribute__((noinline))
		static volatile unsigned long sink;
		void other(unsigned long turns);
		KEPT static void helper(unsigned long turns)
		{
			while (turns--) sink += 3;
		}
		KEPT void grows(unsigned long turns)
		{
			sink = 0;
			for (unsigned long i = 0; i < turns; i++) sink *= 77;
			sink = 1;
		}
		KEPT void dropped(unsigned long turns)
		{
			while (turns--) sink ^= 5;
		}
		int main(int argc, char **argv)
		{
			unsigned long turns = 8000000UL * argc;
			grows(turns);
			dropped(turns);
			helper(turns);
			if (!argc) other(turns);
		}
	END
	sed -n '1,2p; 4,7p' ../old/main.c >../old/other.c
	echo 'void other(unsigned long turns) { helper(turns); }' >>../old/other.c
	cp ../old/other.c ../new
	sed -e '1i /* new */\n' -e 's/dropped/added/; s/helper(turns)/if (!argc) &/; s/if (!argc) other/other/' \
		-e '/sink = 0/a for (unsigned long i = 0; i < 4 * turns; i++) sink = (sink >> 1) - i;' \
		../old/main.c >../new/main.c
	env -C ../old "${CC:-cc}" -O1 -g -o app-1 main.c other.c
	env -C ../new "${CC:-cc}" -O1 -g -o app-2 other.c main.c
}

record_versions() {
	build_versions
	[[ ! -e ../new.data ]] || return 0
	perftally record -e cpu-clock:u -F 10000 -o ../old.data ../old/app-1 2>/dev/null
	perftally record -e cpu-clock:u -F 10000 -o ../new.data ../new/app-2 2>/dev/null
}

compare() {
	stderr=$(perftally diff --format json "$@" 2>warnings)
}

setup() {
	mkdir "$PLAYGROUND/$BATS_TEST_NUMBER"
	cd "$PLAYGROUND/$BATS_TEST_NUMBER" || return
	export HOME=$PLAYGROUND TMPDIR=$PWD
	needs_counting
}

@test "diff names the function that gained a loop" {
	build_versions
	compare -e cpu-clock:u -w 0 ../old/app-1 ../new/app-2
	holds '.changes[0] | [.function, .verdict, .unit] == ["grows", "more", "ns"] and .low > 0' \
		'.changes[0] | [.module_before, .module, .file] == ["app-1", "app-2", "main.c"]' \
		'[.runs, .intervals] == [10, "between-runs"]'
	[[ $(ls) == warnings ]]
}

@test "runs keep one rate, and unsampled work leaves nothing judged" {
	build_versions
	for warm_ups in 0 1; do
		compare -e cpu-clock:u -r 2 -w $warm_ups ../old/app-1 ../new/app-2
		# A timer that is late can put several periods into one sample.
		holds '[.changes[] | select(.samples_after > 9) | .after / .samples_after] | max / min < 2'
	done
	compare -e cpu-clock:u -r 1 -w 0 ../old/app-1 'sleep 100 3>&- & echo $! >pid'
	ends_with_test "$(<pid)"
	holds '.total[0].status == "partial"' 'warns("left processes running")'
	[[ $stderr != *"with -a"* ]]
}

@test "two recordings: new and vanished rows, namesakes apart, and a word on sampling error" {
	record_versions
	compare ../old.data ../new.data
	holds '[.changes[] | select(.function == "helper") | [.file, .verdict]] | sort == [["main.c", "vanished"], ["other.c", "new"]]' \
		'[.changes[] | select(.function == ("added", "dropped")) | .function + " " + .verdict] | sort == ["added new", "dropped vanished"]' \
		'([.changes[].after] | add) == .total[0].after' '.intervals == "sampling"'
	[[ $stderr == *'only sampling error'* ]]
	for format in text csv markdown html; do
		[[ $(perftally diff --format "$format" ../old.data ../new.data 2>&1) == *grows*total* ]]
	done
	compare ../new.data ../new.data
	holds '.changes | length > 2 and all(.change == 0)'
}

@test "lines and loops that have only moved still match" {
	record_versions
	for by in line loop; do
		compare --by "$by" ../old.data ../new.data
		holds '.changes[0] | [.function, .line, .line_before, .verdict] == ["grows", 13, null, "new"]' \
			'.changes[] | select(.line == 14 and .function == "grows") | .line_before == 11 and .before > 0 and .after > 0'
	done
}

# gcc gives the head of such a function a line, and clang does not.
@test "the same source matches line for line, whichever compiler built it" {
	command -v clang >/dev/null || skip "clang is not installed"
	cat >walk.c <<-'END'
		__attribute__((noinline)) int walk(int *next, int steps) { int at = 0;
			for (int i = 0; i < steps; i++) at = next[at];
			return at; }
		int main(int argc, char **argv) { int next = 0; return walk(&next, argc * 20000000); }
	END
	gcc -O2 -g -o by-gcc walk.c
	clang -O2 -g -o by-clang walk.c
	for by in line loop; do
		compare -e cpu-clock:u -r 1 -w 0 --by "$by" ./by-gcc ./by-clang
		holds 'any(.changes[]; [.line, .line_before] == [2, 2] and .before > 0 and .after > 0)'
	done
}

# The two are dropped(), which is added() now, and helper().
@test "functions of stripped builds match by their code" {
	build_versions
	strip -o app-1 ../old/app-1
	strip -o app-2 ../new/app-2
	compare -e cpu-clock:u -r 1 -w 0 -F 10000 ./app-1 ./app-2
	holds '[.changes[] | select(.module == "app-2" and .module_before == "app-1" and .samples_before > 10 and .samples_after > 10)] | length == 2'
	[[ $stderr == *"functions without names"* ]]
}

@test "different events and wrong calls are refused, and damage leaves nothing judged" {
	record_versions
	perftally record -e page-faults:u -c 1 -o faults.data true 2>/dev/null
	run -125 perftally diff ../old.data faults.data
	[[ $output == *"different events"* ]]
	for call in '../old.data' '../old.data true' '-r 3 ../old.data ../new.data' '--by file true true' 'no.data ../old.data'; do
		# shellcheck disable=SC2086
		run -125 perftally diff $call
	done
	head -c "$(($(stat -c %s ../new.data) / 2))" ../new.data >cut.data
	run -1 --separate-stderr perftally diff --format json ../old.data cut.data
	stderr=$output
	holds '.changes | length > 0 and all(.status == "partial" and .verdict == "unjudged")'
}

@test "every run gets the same input, its output stays out of the report, and failures end it" {
	compare -r 2 -e page-faults:u 'cat >>seen' 'tee -a seen' < <(echo once)
	holds '.total[0].unit == "events"'
	[[ $(uniq -c seen) == *" 6 once" ]]
	run -3 perftally diff true 'exit 3'
	[[ $output == *"exited with status 3"*--ignore-failure* ]]
	run -127 perftally diff true no-such-program
	compare -r 1 --ignore-failure true false
	holds '.runs == 1'
	[[ $(ls) == seen?warnings ]]
}

@test "no run is wasted if the library for statistics cannot be loaded" {
	echo >libm.so.6
	LD_LIBRARY_PATH=$PWD run perftally diff -r 1 'touch ran' true
	[[ $status != 0 && $output == *libm.so.6* && ! -e ran ]]
}
