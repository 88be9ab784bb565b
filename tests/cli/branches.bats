#!/usr/bin/env bats
# Branch stacks: true ones from single-stepping branch-shapes, and real CPUs' from the corpus.
# shellcheck disable=SC2016,SC2154

load common

# traced VARIANT: leaves the report of that recording for `holds`.
traced() {
	if [[ ! -e ../any.data ]]; then
		run env -C .. "$(realpath "${BUILD:-$BATS_TEST_DIRNAME/../../build}")/tests/unit/trace-branches" branch-shapes
		((status != 77)) || skip "$output"
		((status == 0))
	fi
	stderr=$(perftally loops -i "../$1.data" --format json)
}

line_of() {
	grep -n "$1" "$BATS_TEST_DIRNAME/../workloads/branch-shapes.c" | cut -d: -f1
}

@test "trip counts and cycles are those of the program, however long the loop" {
	traced any
	holds '.loops[] | select(.function == "five") | [.trips, .trips_basis] == [5, "constant"]' \
		'.loops[] | select(.function == "three_calls") | [.trips, .trips_basis] == [3, "constant"]' \
		'.loops[] | select(.function == "one_to_eight") | .trips_basis == "ratio" and (.trips - 4.5 | fabs) < 0.3' \
		'.loops[] | select(.function == "two_hundred") | .trips_basis == "age" and .trips_low < 200 and .trips_high > 200 and .trips_high < 280' \
		'.loops[] | select(.function == "endless") | .trips_status == "partial" and .trips == 32' \
		'.loops[] | select(.function == "five") | .cycles == .instructions and .cycles_status == "estimated"' \
		'.loops[] | select(.function == "three_calls") | .cycles > .instructions'
}

@test "branches have their kinds, lines, rates and targets" {
	traced any
	holds '[.branch_kinds[].kind] | contains(["conditional", "call", "indirect call", "return"]) and index("unknown") == null' \
		".indirect[0] | .function == \"dispatch\" and .line == $(line_of 'three in four')" \
		'.indirect[0].targets | map(.function) == ["common", "rare"] and (.[0].share - 75 | fabs) < 5' \
		'.indirect[0] | (.missed_when_taken - 50 | fabs) < 5' \
		".mispredicted[] | select(.function == \"choose\") | .line == $(line_of 'three times in four')" \
		'.mispredicted[] | select(.function == "five") | (.taken_rate - 80 | fabs) < 2 and (.missed_when_taken - 25 | fabs) < 2 and .missed_rate_status == "partial"'
	local decoded
	decoded=$(jq -c '.branch_kinds' <<<"$stderr")
	traced typed
	holds ".branch_kinds == $decoded"
	for format in text csv markdown html; do
		[[ $(perftally loops -i ../any.data --format "$format") == *dispatch*rare* ]]
	done
}

@test "without the binary, loops come from backward branches, and calls are not taken for them" {
	for variant in missing typed; do
		traced "$variant"
		holds '[.branch_loops[] | select(.trips_basis == "constant") | .trips] | sort == [3, 5]' \
			'[.branch_loops[] | select(.trips_basis == "age") | .trips_low < 200 and .trips_high > 200] == [true]' \
			'.branch_loops | length <= 6 and all(.function == null and .line == null)'
	done
}

@test "filtered stacks give no trip counts, and call stacks nothing" {
	traced calls
	holds '.branch_filter == "kinds"' '.loops | length > 0 and all(.trips == null and .cycles == null)' \
		'[.branch_kinds[].kind] == ["call", "indirect call"]' '.indirect[0].target_count == 2'
	traced call-stack
	holds '.branch_filter == "call-stack"' '.loops | all(.trips == null)' \
		'[.branch_kinds, .mispredicted, .indirect] == [null, null, null]'
}

@test "real CPUs' stacks have the branches and the misses that perf sees" {
	[[ -d ${PERFTALLY_CORPUS-}/perfdata ]] || skip "PERFTALLY_CORPUS is not set"
	command -v perf >/dev/null || skip "perf is not installed"
	for file in "$PERFTALLY_CORPUS"/perfdata/quipper-*branch*.data; do
		perf script -f -i "$file" -F brstack 2>/dev/null | tr -s ' ' '\n' | grep '^0x' | grep -Ev '(^|/)0x0/' >entries
		stderr=$(perftally loops -i "$file" --format json)
		holds ".branches == $(wc -l <entries)" \
			".mispredicted[0].mispredicted == $(grep /M/ entries | cut -d/ -f1 | sort | uniq -c | sort -n | awk 'END { print $1 }')"
	done
	stderr=$(perftally loops -i "$PERFTALLY_CORPUS/perfdata/simpleperf-perf_lbr.data" --format json)
	holds '.branch_loops[0] | [.function, .trips, .trips_status] == ["main", 32, "partial"]'
}
