#!/usr/bin/env bats
# The library as a user gets it: installed, and found by pkg-config or CMake.
# shellcheck disable=SC2016,SC2046,SC2154

bats_require_minimum_version 1.5.0
load ../report

setup_file() {
	export ROOT=$BATS_TEST_DIRNAME/../.. PREFIX=$BATS_FILE_TMPDIR/prefix
	if grep -qE '__[at]san_init' "${BUILD:-$ROOT/build}/perftally"; then
		return
	fi
	# CI has just built a clone for installing.
	local tree=$ROOT
	[[ ! -d ${PERFTALLY_CLONE-} ]] || tree=$PERFTALLY_CLONE
	make -C "$tree" install PREFIX="$PREFIX" >"$BATS_FILE_TMPDIR/log" 2>&1 ||
		{ tail -n 30 "$BATS_FILE_TMPDIR/log" && false; }
	export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LC_ALL=C
}

setup() {
	[[ -d $PREFIX ]] || skip "the installed library is the same with and without sanitizers"
	cd "$BATS_TEST_TMPDIR" || return
}

strict=(-O2 -Wall -Wextra -Wpedantic -Wshadow -Werror)

counts_faults() {
	run -0 "$@"
	[[ $output =~ ^[1-9][0-9]*\ page\ faults.*status:\ exact$ ]]
}

@test "both libraries define the header's names, and no others" {
	grep -oE 'tally_[a-z_]+[(;]' "$PREFIX/include/perftally.h" | tr -d '(;' | sort -u >declared
	nm -g --defined-only "$PREFIX/lib/libperftally.a" | awk 'NF == 3 { print $3 }' | sort >static
	nm -D --defined-only "$PREFIX/lib/libperftally.so" | sed -n 's/.* \(.*\)@@PERFTALLY_.*$/\1/p' |
		sort >shared
	diff static shared
	[[ $(nm -D --defined-only "$PREFIX/lib/libperftally.so" | grep -vc PERFTALLY_) == 0 ]]
	[[ $(comm -13 declared static) == "" ]]
	[[ $(comm -23 declared static | xargs) == \
		"tally_counters tally_region_begin tally_region_end" ]]
}

@test "the command and the shared library need only the C library" {
	for file in bin/perftally lib/libperftally.so; do
		[[ $(readelf -d "$PREFIX/$file" | grep NEEDED | grep -v ld-linux) == *"[libc.so.6]" ]]
		[[ $(readelf -d "$PREFIX/$file" | grep NEEDED | grep -vc ld-linux) == 1 ]]
	done
}

@test "every public name is in a manual page, and every function has one" {
	while read -r name; do
		grep -rqE -- "$name\b" "$PREFIX/share/man/man3" || { echo "no $name" && false; }
	done < <(grep -oE '\b(tally|TALLY)_[A-Za-z_]+' "$PREFIX/include/perftally.h" | sort -u |
		grep -vE 'TALLY_(API|MUST_CHECK)')
	for name in $(nm -D --defined-only "$PREFIX/lib/libperftally.so" |
		sed -n 's/.* T \(.*\)@@.*/\1/p'); do
		[[ -s $PREFIX/share/man/man3/$name.3 ]] || { echo "no page for $name" && false; }
	done
}

@test "pkg-config's flags link C programs, shared and static, beside names like our own" {
	echo 'int error_new, arena_free, plan_build, group_open;' >names.c
	cc -std=c99 "${strict[@]}" "$ROOT/examples/count.c" names.c -o shared \
		$(pkg-config --cflags --libs perftally)
	counts_faults env LD_LIBRARY_PATH="$PREFIX/lib" ./shared
	cc -std=c99 "${strict[@]}" -static "$ROOT/examples/count.c" names.c -o static \
		$(pkg-config --static --cflags --libs perftally)
	counts_faults ./static
}

@test "the command and the library find the installed catalog" {
	local catalog=$PREFIX/share/perftally/perftally.catalog
	[[ -e $catalog ]] || skip "the build could not make a catalog"
	unset PERFTALLY_CATALOG
	run -0 "$PREFIX/bin/perftally" catalog show --cpu-model GenuineIntel-6-6A
	[[ $output == *icelakex*"$PREFIX"/*share/perftally/perftally.catalog* ]]

	# Whatever this CPU is, a damaged catalog shows where the library looks.
	sed 's/"page-faults,task-clock"/"SOME.VENDOR_EVENT"/' "$ROOT/examples/count.c" >vendor.c
	cc vendor.c -o vendor $(pkg-config --cflags --libs perftally)
	mv "$catalog" whole && echo damaged >"$catalog"
	run env LD_LIBRARY_PATH="$PREFIX/lib" ./vendor
	mv whole "$catalog"
	[[ $status == 1 && $output == *"$catalog"* ]]
}

@test "the C++ header needs neither exceptions nor more than C++11" {
	echo '#include <perftally.hpp>
		int main(int, char **argv) {
			tally::Counters first(argv[1]), counters(std::move(first));
			return counters.measure([] {})[0].status + first.size();
		}' >small.cpp
	c++ -std=c++11 "${strict[@]}" -O0 -fno-exceptions small.cpp -Wl,-rpath,"$PREFIX/lib" \
		$(pkg-config --cflags --libs perftally)
	./a.out page-faults
	run -134 ./a.out no-such-event
	[[ $output == "perftally: "*no-such-event* ]]
}

@test "CMake builds the examples, and they run" {
	cmake -G Ninja -S "$ROOT/examples" -B . -DCMAKE_PREFIX_PATH="$PREFIX"
	ninja
	counts_faults ./count
	counts_faults ./count-static
	[[ $(readelf -d count) == *libperftally.so.0* && $(readelf -d count-static) != *perftally.so* ]]
	run -0 ./passes task-clock,faults
	[[ $output == *task-clock*exact*faults*exact*"passes: 1" ]]
	run -0 ./capacity
	[[ $output == *counters* ]]
	run -0 --separate-stderr "$PREFIX/bin/perftally" stat --regions --format json ./regions
	holds '[.regions[] | [.region, .calls]] == [["round", 5], ["round/fill", 5], ["round/sort", 5]]'
	PERFTALLY_REGIONS=1 run -0 ./scopes-static
	[[ $output == *"page-faults: exact, "[1-9]* && $output == *main*"  fill"* ]]
	run -0 ./sort-benchmark --benchmark_min_time=0.001
	[[ $output == *sort_reversed/threads:2*task-clock=* ]]
}

@test "Google Benchmark gets counts an iteration, with threads and pauses" {
	c++ -std=c++11 "${strict[@]}" -Wno-pedantic -O1 "$ROOT/tests/library/gbench.cpp" -o gbench \
		-Wl,-rpath,"$PREFIX/lib" $(pkg-config --cflags --libs perftally benchmark)
	json() { ./gbench "$@" --benchmark_filter=faults --benchmark_format=json >&2 2>/dev/null; }
	run -0 --separate-stderr json page-faults,page-faults 200
	holds '.benchmarks[0]["page-faults"] | near(10; 0.05)' \
		'.benchmarks[1] | .threads == 4 and (.["page-faults#2"] | near(25; 0.05))' \
		'all(.benchmarks[]; .coverage == 1 and .label == null)'
	run -0 --separate-stderr json page-faults,peak-memory 10
	holds 'all(.benchmarks[]; .coverage == 0 and .label == "unsupported: peak-memory" and
		(has("peak-memory") | not))'
	run -0 --separate-stderr json no-such-event 10
	holds '.benchmarks | length == 2 and all(.error_message | test("no-such-event"))'
}
