#!/usr/bin/env bats
# Runs the examples of the README and the manual as they are printed. manual/ has what they need.
# alone: some of them count and record the whole host
# shellcheck disable=SC2154

bats_require_minimum_version 1.5.0
load lab
load ../textfile

setup_file() {
	export ROOT=$BATS_TEST_DIRNAME/../.. LC_ALL=C
	export BUILD=${BUILD:-$ROOT/build} EXAMPLES=$BATS_FILE_TMPDIR/examples
	mkdir "$EXAMPLES"
	awk -v folder="$EXAMPLES" -f "$BATS_TEST_DIRNAME/manual/extract.awk" "$ROOT"/{README,docs/*}.md
	find_prometheus
	lab_start single
	export HOME=$BATS_FILE_TMPDIR/home
	mkdir "$HOME"
	(cd "$HOME" && source "$BATS_TEST_DIRNAME/manual/props.bash")
}

teardown_file() {
	lab_stop
}

setup() {
	cd "$HOME" || return
	export EVENTS=slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound
	EVENTS+=,int_misc.uop_dropping,int_misc.clears_count,r01d1,r02d1,r04d1,r08d1,r10d1
	export XDG_DATA_HOME=$HOME/data PATH=$BATS_TEST_DIRNAME/manual/bin:$HOME/bin:$PATH
}

# run_all FILE...: each is a script, whose every line must succeed.
run_all() {
	local script
	for script; do
		echo "== ${script##*/}"
		! grep -q -- '-o out/' "$script" || rm -rf out
		timeout 600 bash -eo pipefail "$script" >output 2>&1 3>&- || { tail -n 20 output && false; }
	done
}

@test "no command hides in a block that is not run" {
	run -1 grep -E '^(\$ |sudo |perftally |make )' "$EXAMPLES"/*.text
	[[ $(cd "$EXAMPLES" && printf '%s\n' * | sed 's/.*\.//' | sort -u | xargs) == \
		"c cpp formulas ini layers promql sh synopsis text" ]]
}

@test "the commands succeed" {
	local scripts
	mapfile -t scripts < <(grep -LE '\b(adb|apt|tune)\b' "$EXAMPLES"/*.sh)
	((${#scripts[@]} > 25))
	run_all "${scripts[@]}"
}

@test "the commands that tune succeed, on a folder that stands for a machine" {
	((EUID == 0)) || skip "only root can have a journal"
	run_all "$EXAMPLES"/tune-*.sh
}

@test "the commands for Android, apt and systemd succeed" {
	skip "they need a device, or change the system; make check-packages installs the packages"
}

@test "the files of formulas make trees" {
	for file in "$EXAMPLES"/*.formulas; do
		PERFTALLY_SIM_MACHINE=neoverse "$BUILD/tests/sim/perftally-sim" topdown --formulas "$file" \
			--strict --passes -- work time=10ms
	done
}

@test "the queries are PromQL" {
	jq -Rs '{groups: [{name: "manual", rules: split("\n\n") | map({alert: "example", expr: .})}]}' \
		"$EXAMPLES"/*.promql >rules.json
	run -0 promtool check rules --lint=none rules.json
	[[ $output =~ [1-9]\ rules\ found ]]
}

@test "the C and C++ fragments compile and run" {
	for file in "$EXAMPLES"/*.{c,cpp}; do
		echo "== ${file##*/}"
		local compiler=(cc) language=${file##*.}
		[[ $language == c ]] || compiler=(c++)
		"${compiler[@]}" -DFRAGMENT="\"$file\"" -I"$ROOT/include" -o fragment \
			"$BATS_TEST_DIRNAME/manual/fragment.$language" -L"$BUILD/lib" -lperftally -lbenchmark
		LD_LIBRARY_PATH=$BUILD/lib ./fragment --benchmark_min_time=0.01
	done
}
